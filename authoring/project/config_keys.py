"""What each key of trigmine.yaml may hold."""

import glob
import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from authoring.project.config_nodes import QUOTE_HINT, Value
from miner.query import AGENTS, MAPPED_FIELDS


def parse_similarity(text: str) -> float | None:
    """The threshold that `text` spells, if it is above 0 and at most 1."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and 0 < number <= 1 else None


def _path(value: Value) -> Path:
    text = value.text("a path")
    try:
        return value.file.parent / Path(text).expanduser()
    except RuntimeError as error:
        raise value.error(f"{text!r} names no home folder. Write the path in full.") from error


def _log_path(value: Value) -> str:
    path, text = _path(value), value.text()
    if glob.escape(text) == text or text.startswith("~") or os.path.lexists(path):
        return str(path)
    # Only what the user wrote is a pattern; the project's own folder may be called `app[2]`.
    return str(Path(glob.escape(str(value.file.parent))) / text)


def _model(value: Value) -> str | Path:
    text, folder = value.text("a model's name or folder"), _path(value)
    could_be_name = re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", text)
    return text if could_be_name and not os.path.lexists(folder) else folder


def _similarity(value: Value) -> float:
    text = value.text("a number")
    if (number := parse_similarity(text)) is None:
        raise value.error(f"similarity must be above 0 and at most 1, such as 0.8, not {text!r}.")
    return number


def _count(value: Value) -> int:
    text = value.text("a whole number")
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", text):
        raise value.error(f"{value.name} must be a whole number of 1 or more, not {text!r}.")
    return int(text)


def _floors(value: Value) -> tuple[tuple[str, int], ...]:
    kinds = ("positive", "negative")
    if not isinstance(value.node, yaml.MappingNode):
        return tuple((kind, _floor(value)) for kind in kinds)
    for key, entry in value.entries():
        if entry.name not in kinds:
            raise key.error(f"floors has no {entry.name!r}. Use positive and negative.")
    return tuple((entry.name, _floor(entry)) for _, entry in value.entries())


def _floor(value: Value) -> int:
    if (count := _count(value)) < 3:
        raise value.error(f"floors can only raise the convention's 3, not lower it to {count}.")
    return count


def _texts(value: Value) -> tuple[str, ...]:
    return tuple(item.text() for item in value.items())


def _pairs(value: Value) -> tuple[tuple[str, str], ...]:
    return tuple((entry.name, entry.text()) for _, entry in value.entries())


def _flag(value: Value) -> bool:
    text = value.text("true or false")
    if text.lower() not in ("true", "yes", "false", "no"):
        raise value.error(f"{value.name} must be true or false, not {text!r}.")
    return text.lower() in ("true", "yes")


def _agents(value: Value) -> tuple[str, ...]:
    for item in value.items():
        if item.text() not in AGENTS:
            raise item.error(f"unknown agent {item.text()!r}. Use {', '.join(AGENTS)}.")
    return _texts(value)


def _agent_models(value: Value) -> tuple[tuple[str, str], ...]:
    for key, entry in value.entries():
        if entry.name not in AGENTS:
            raise key.error(f"unknown agent {entry.name!r}. Use {', '.join(AGENTS)}.")
    return _pairs(value)


def _mapping(value: Value) -> tuple[tuple[str, str], ...]:
    for key, entry in value.entries():
        if entry.name not in MAPPED_FIELDS:
            raise key.error(f"cannot map {entry.name!r}. Fields: {', '.join(MAPPED_FIELDS)}.")
    return _pairs(value)


def _masks(value: Value) -> tuple[tuple[str, str], ...]:
    if isinstance(value.node, yaml.SequenceNode) and value.node.flow_style:
        # YAML reads the bare regex `[A-Z]` as a list that holds `A-Z`.
        for item in value.items():
            if isinstance(item.node, yaml.ScalarNode) and item.node.style is None:
                raise item.error(f"mask has an unquoted pattern inside [ ]. {QUOTE_HINT}")
    patterns = []
    for item in value.items():
        if isinstance(item.node, yaml.MappingNode):
            patterns += [(named.name, _regex(named)) for _, named in item.entries()]
        else:
            patterns.append(("custom", _regex(item)))
    return tuple(patterns)


def _regex(value: Value) -> str:
    pattern = value.text("a regex").rstrip("\n")  # the line break that ends a `|` block
    if "\b" in pattern:
        raise value.error(rf"in double quotes, \b is a backspace. {QUOTE_HINT}")
    try:
        matches_nothing = re.fullmatch(pattern, "")
    except (re.error, OverflowError, RecursionError) as error:
        raise value.error(f"{pattern!r} is not a valid regex: {error}. Correct it.") from error
    if matches_nothing:
        raise value.error(f"{pattern!r} matches empty text. Make it need one character or more.")
    return pattern


READERS: dict[str, Callable[[Value], Any]] = {
    "skills": _path,
    "logs": lambda value: tuple(map(_log_path, value.items())),
    "from": _agents,
    "loki": Value.text,
    "query": Value.text,
    "map": _mapping,
    "no_route": _texts,
    "aliases": _pairs,
    "ignore_skills": _texts,
    "include_headless": _flag,
    "since": Value.text,
    "until": Value.text,
    "tenant": Value.text,
    "similarity": _similarity,
    "min_users": _count,
    "classifier_version": Value.text,
    "router": _texts,
    "models": _agent_models,
    "mask": _masks,
    "floors": _floors,
    "lint_ignore": _texts,
    "ledger": _path,
    "semantic_model": _model,
}
