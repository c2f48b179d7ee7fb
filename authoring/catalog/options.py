"""The shared options as a program passes them, checked and turned into fields of `Config`."""

import glob
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from authoring.catalog.config import parse_similarity
from authoring.workspace import located
from miner.agents import AGENTS
from miner.errors import TrigmineError
from miner.query import ENCODING_ADVICE, MAPPED_FIELDS, text_encoding


def checked_root(root: str | Path | None) -> Path:
    return _folder("root", "." if root is None else root, Path.cwd()).resolve()


def checked_options(folder: Path, **given: Any) -> dict[str, Any]:
    """Relative paths start at `folder`. An option that is None is left to trigmine.yaml."""
    fields: dict[str, Any] = {}
    for name, value in given.items():
        if value is None:
            continue
        match name:
            case "skills":
                value = _folder(name, value, folder)
            case "logs":
                value = tuple(_log_path(_text(name, path), folder) for path in _several(value))
            case "from_":
                name, value = "agents", tuple(_one_of(name, a, AGENTS) for a in _several(value))
            case "map":
                value = _mapping(value)
            case "no_route":
                value = tuple(map(str, _several(value)))
            case "include_headless" | "project" | "all_projects":
                value = bool(value)
            case "encoding":
                if not (known := text_encoding(_text(name, value))):
                    raise _unusable(name, value, ENCODING_ADVICE)
                value = known
            case "similarity":
                if (number := parse_similarity(str(value))) is None:
                    raise _unusable(name, value, "Give a number above 0 and at most 1, as 0.8.")
                value = number
            case "min_users":
                value = checked_count(name, value)
            case _:
                value = _text(name, value)
        fields[name] = value
    return fields


def checked_count(name: str, value: int, least: int = 1) -> int:
    if type(value) is not int or value < least:
        raise _unusable(name, value, f"Give a whole number of {least} or more.")
    return value


def _several(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _text(name: str, value: object) -> str:
    # An unset variable must not turn into "the working folder" or "every tenant".
    if not isinstance(value, str | os.PathLike) or value == "":
        raise _unusable(name, value, "Give text that is not empty, or leave the option out.")
    return str(os.fspath(value))


def _one_of(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise _unusable(name, value, f"Use {', '.join(choices)}.")
    return value


def _mapping(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, Mapping):
        raise _unusable("map", value, "Give a column for each field, as in {'phrase': 'text'}.")
    return tuple((_one_of("map", f, MAPPED_FIELDS), _text("map", c)) for f, c in value.items())


def _folder(name: str, value: object, start: Path) -> Path:
    folder = located(_text(name, value), start)
    if not folder.is_dir():
        raise TrigmineError(f"{name}: {folder} is not a folder. Check the path.")
    return folder


def _log_path(text: str, folder: Path) -> str:
    path = located(text, folder)
    if path == Path(text) or text.startswith("~"):
        return text
    if glob.escape(text) == text or os.path.lexists(path):
        return str(path)
    # Only what the caller wrote is a pattern; the project's own folder may be called `app[2]`.
    return str(Path(glob.escape(str(folder))) / text)


def _unusable(name: str, value: object, advice: str) -> TrigmineError:
    return TrigmineError(f"{name}: cannot use {value!r}. {advice}")
