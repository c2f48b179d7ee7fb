"""trigmine.yaml, read strictly: a mistyped `mask` that was ignored would leak."""

import glob
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from authoring.files import FileError, read_text
from miner.agents import AGENTS
from miner.errors import did_you_mean
from miner.query import DEFAULT_SIMILARITY, ENCODING_ADVICE, MAPPED_FIELDS, text_encoding

CONFIG_NAME = "trigmine.yaml"
FIELD_OF_KEY = {"from": "agents"}  # `from` cannot name a Python field
QUOTE_HINT = r"Put a regex or a Windows path in single quotes, as in 'CUST-\d+'."


class ConfigError(FileError):
    """A trigmine.yaml that cannot be used."""


@dataclass(frozen=True, slots=True)
class Config:
    path: Path | None = None  # the file that was read
    skills: Path | None = None
    logs: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    loki: str | None = None
    query: str | None = None
    map: tuple[tuple[str, str], ...] = ()  # (field, column)
    no_route: tuple[str, ...] = ()
    aliases: tuple[tuple[str, str], ...] = ()  # (name in the logs, name in the catalog)
    ignore_skills: tuple[str, ...] = ()
    include_headless: bool = False
    project: bool = False  # keep only this project's conversations, also of transcripts in `logs`
    all_projects: bool = False  # with `from`, keep those of other projects too
    encoding: str | None = None
    since: str | None = None
    until: str | None = None
    tenant: str | None = None
    similarity: float = DEFAULT_SIMILARITY
    min_users: int = 1
    classifier_version: str | None = None
    router: tuple[str, ...] = ()
    models: tuple[tuple[str, str], ...] = ()  # (agent, model)
    mask: tuple[tuple[str, str], ...] = ()  # (name, regex)
    ledger: Path | None = None
    floors: tuple[tuple[str, int], ...] = ()  # ("positive" or "negative", phrases needed)
    lint_ignore: tuple[str, ...] = ()  # checked by lint, which knows the codes
    semantic: bool | None = None  # None: by meaning if the model is there
    semantic_model: str | Path | None = None  # a name on the model hub, or a folder


def find_config(start: Path) -> Config:
    """The nearest trigmine.yaml in `start` or above it, or the defaults."""
    for folder in (start, *start.parents):
        path = folder / CONFIG_NAME
        if os.path.lexists(path):
            return read_config(path)
        if (misnamed := path.with_suffix(".yml")).exists():
            raise ConfigError(f"{misnamed} would be ignored. Rename it to {CONFIG_NAME}.")
    return Config()


def read_config(path: Path) -> Config:
    document = _compose(path)
    if document is None or Value(path, "", document).is_empty:
        return Config(path)
    settings = {}
    for key, value in Value(path, "the file", document).entries():
        if value.name not in READERS:
            guess = did_you_mean(value.name, READERS, most=1)
            raise key.error(f"unknown key {value.name!r}. {guess}Keys: {', '.join(READERS)}.")
        if not value.is_empty:
            settings[FIELD_OF_KEY.get(value.name, value.name)] = READERS[value.name](value)
    return Config(path, **settings)


def _compose(path: Path) -> yaml.Node | None:
    # Nodes keep their lines and repeated keys, and leave `3.10` and `no` as they were typed.
    text = read_text(path)
    try:
        node: yaml.Node | None = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = _syntax_hint(text, str(error.problem))
        raise ConfigError(f"not valid YAML: {error.problem}. {hint}", path, line) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ConfigError(
            "holds a control character. Remove it, and save the file as UTF-8.", path, line
        ) from error
    except RecursionError as error:
        raise ConfigError("nested too deeply. Write `key: value` lines.", path) from error
    return node


def _syntax_hint(text: str, problem: str) -> str:
    if r"'\t'" in problem:
        return "Indent with spaces, not tabs."
    if "'`'" in problem:
        return "Remove the Markdown backticks."
    if "\N{NO-BREAK SPACE}" in text:
        return "The file holds no-break spaces; replace them with ordinary ones."
    return f"Write `key: value` lines. {QUOTE_HINT}"


@dataclass(frozen=True, slots=True)
class Value:
    """A YAML node that knows its file, its line and the key above it."""

    file: Path
    name: str
    node: yaml.Node

    @property
    def is_empty(self) -> bool:
        node = self.node
        is_plain = isinstance(node, yaml.ScalarNode) and node.style is None
        return is_plain and node.value in ("", "~", "null")

    def error(self, message: str) -> ConfigError:
        return ConfigError(f"{message}", self.file, self.node.start_mark.line + 1)

    def text(self, expected: str = "one value") -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error(
                f"{self.name} must be {expected}, not a list or a mapping. "
                "Put it in single quotes if it starts with [ or {."
            )
        if self.is_empty or not self.node.value.strip():
            raise self.error(f"{self.name} is empty. Give it {expected}, or remove the line.")
        return str(self.node.value)

    def items(self) -> list["Value"]:
        """The members of a list; a single value is a list of one."""
        nodes = self.node.value if isinstance(self.node, yaml.SequenceNode) else [self.node]
        return [Value(self.file, self.name, node) for node in nodes]

    def entries(self) -> list[tuple["Value", "Value"]]:
        if not isinstance(self.node, yaml.MappingNode):
            raise self.error(f"{self.name} must hold `key: value` lines, such as `logs: logs`.")
        entries = []
        first_lines: dict[str, int] = {}
        for key_node, value_node in self.node.value:
            key = Value(self.file, "a key", key_node)
            name = key.text("a name")
            if name in first_lines:
                raise key.error(f"{name!r} is already set on line {first_lines[name]}. Keep one.")
            first_lines[name] = key_node.start_mark.line + 1
            entries.append((key, Value(self.file, name, value_node)))
        return entries


def parse_similarity(text: str) -> float | None:
    """The threshold that `text` spells, if it is above 0 and at most 1."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and 0 < number <= 1 else None


def _encoding(value: Value) -> str:
    if not (name := text_encoding(value.text("a name"))):
        raise value.error(f"{value.text()!r} is no encoding. {ENCODING_ADVICE}")
    return name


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
    "project": _flag,
    "all_projects": _flag,
    "encoding": _encoding,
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
    "semantic": _flag,
    "semantic_model": _model,
}
