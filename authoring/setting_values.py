"""Checking the value of a setting, whether it comes from trigmine.yaml, an option or a keyword."""

import glob
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from authoring.files import FileError
from miner.agents import AGENTS, CLIS
from miner.errors import TrigmineError
from miner.query import ENCODING_ADVICE, MAPPED_FIELDS, text_encoding

QUOTE_HINT = r"Put a regex or a Windows path in single quotes, as in 'CUST-\d+'."


class ConfigError(FileError):
    """A trigmine.yaml that cannot be used."""


@dataclass(frozen=True)
class SettingValue(ABC):
    name: str  # as the user wrote it

    @abstractmethod
    def error(self, message: str) -> TrigmineError: ...

    @abstractmethod
    def text(self, expected: str = "one value", *, may_be_empty: bool = False) -> str: ...

    @abstractmethod
    def items(self) -> Sequence["SettingValue"]:
        """The members of a list; a single value is a list of one."""

    @property
    @abstractmethod
    def is_mapping(self) -> bool: ...

    @abstractmethod
    def entries(self) -> Sequence[tuple["SettingValue", "SettingValue"]]:
        """The (key, value) pairs of a mapping. Each value's `name` is its key."""

    @property
    @abstractmethod
    def folder(self) -> Path:
        """The folder that relative paths start from."""

    @abstractmethod
    def path(self) -> Path: ...


@dataclass(frozen=True)
class GivenValue(SettingValue):
    """A value from a command-line option or a keyword argument."""

    value: object
    start: Path

    def error(self, message: str) -> TrigmineError:
        return TrigmineError(message, code="invalid_option")

    def text(self, expected: str = "one value", *, may_be_empty: bool = False) -> str:
        if not isinstance(self.value, str | os.PathLike | int | float):
            raise self.error(f"{self.name} must be {expected}, not {self.value!r}.")
        text = str(os.fspath(self.value) if isinstance(self.value, os.PathLike) else self.value)
        # An unset shell variable must not turn into "the working folder" or "every tenant".
        if not (text or may_be_empty):
            raise self.error(f"{self.name} is empty. Give it {expected}, or leave it out.")
        return text

    def items(self) -> list["GivenValue"]:
        if isinstance(self.value, Iterable) and not isinstance(self.value, str):
            return [replace(self, value=item) for item in self.value]
        return [self]

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, Mapping)

    def entries(self) -> list[tuple["GivenValue", "GivenValue"]]:
        if not isinstance(self.value, Mapping):
            raise self.error(f"{self.name} must be a dict, not {self.value!r}.")
        return [
            (replace(self, value=key), replace(self, name=str(key), value=item))
            for key, item in self.value.items()
        ]

    @property
    def folder(self) -> Path:
        return self.start

    def path(self) -> Path:
        if isinstance(self.value, int | float):
            raise self.error(f"{self.name} must be a path, not {self.value!r}.")
        return located(self.text("a path"), self.start)


@dataclass(frozen=True)
class YamlValue(SettingValue):
    """A value from trigmine.yaml.

    It holds a YAML node, which has a line number and keeps `3.10` and `no` as the text typed.
    """

    node: yaml.Node
    file: Path

    @property
    def is_empty(self) -> bool:
        return self.is_unquoted and self.node.value in ("", "~", "null")

    @property
    def is_unquoted(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode) and self.node.style is None

    def error(self, message: str) -> ConfigError:
        return ConfigError(message, self.file, self.node.start_mark.line + 1)

    def text(self, expected: str = "one value", *, may_be_empty: bool = False) -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error(
                f"{self.name} must be {expected}, not a list or a mapping. "
                "Put it in single quotes if it starts with [ or {."
            )
        if self.is_empty or not (self.node.value.strip() or may_be_empty):
            raise self.error(f"{self.name} is empty. Give it {expected}, or remove the line.")
        return str(self.node.value)

    def items(self) -> list["YamlValue"]:
        nodes = self.node.value if isinstance(self.node, yaml.SequenceNode) else [self.node]
        return [replace(self, node=node) for node in nodes]

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def entries(self) -> list[tuple["YamlValue", "YamlValue"]]:
        if not self.is_mapping:
            raise self.error(f"{self.name} must hold `key: value` lines, such as `logs: logs`.")
        entries = []
        first_lines: dict[str, int] = {}
        for key_node, value_node in self.node.value:
            key = YamlValue("a key", key_node, self.file)
            name = key.text("a name")
            if name in first_lines:
                raise key.error(f"{name!r} is already set on line {first_lines[name]}. Keep one.")
            first_lines[name] = key_node.start_mark.line + 1
            entries.append((key, YamlValue(name, value_node, self.file)))
        return entries

    @property
    def folder(self) -> Path:
        return self.file.parent

    def path(self) -> Path:
        text = self.text("a path")
        try:
            return self.folder / Path(text).expanduser()
        except RuntimeError as error:
            raise self.error(
                f"{text!r} has an unknown home folder. Write the path in full."
            ) from error


def located(path: str | Path, folder: Path) -> Path:
    """`path` joined to `folder`, or unchanged if `folder` is the current directory."""
    return Path(path) if folder == Path.cwd() else folder / path


def checked_count(name: str, value: int, least: int = 1) -> int:
    """Return the argument `value` of a `Project` method, if it is an int of at least `least`."""
    if type(value) is not int or value < least:
        raise TrigmineError(
            f"{name}: cannot use {value!r}. Give a whole number of {least} or more."
        )
    return value


def read_one(value: SettingValue) -> str:
    return value.text()


def read_several(value: SettingValue) -> tuple[str, ...]:
    return tuple(item.text() for item in value.items())


def read_routes(value: SettingValue) -> tuple[str, ...]:
    return tuple(item.text(may_be_empty=True) for item in value.items())


def read_pairs(value: SettingValue) -> tuple[tuple[str, str], ...]:
    return tuple((entry.name, entry.text()) for _, entry in value.entries())


def read_flag(value: SettingValue) -> bool:
    text = value.text("true or false")
    if text.lower() not in ("true", "yes", "1", "false", "no", "0"):
        raise value.error(f"{value.name} must be true or false, not {text!r}.")
    return text.lower() in ("true", "yes", "1")


def read_count(value: SettingValue) -> int:
    text = value.text("a whole number")
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", text):
        raise value.error(f"{value.name} must be a whole number of 1 or more, not {text!r}.")
    return int(text)


def read_fraction(value: SettingValue) -> float:
    text = value.text("a number")
    with suppress(ValueError):
        if 0 < float(text) <= 1:
            return float(text)
    raise value.error(f"{value.name} must be above 0 and at most 1, such as 0.8, not {text!r}.")


def read_encoding(value: SettingValue) -> str:
    if not (name := text_encoding(text := value.text("a name"))):
        raise value.error(f"{value.name}: {text!r} is not an encoding. {ENCODING_ADVICE}")
    return name


def read_path(value: SettingValue) -> Path:
    return value.path()


def read_folder(value: SettingValue) -> Path:
    """A folder's path. An option or a keyword must name a folder that exists.

    A folder in trigmine.yaml is checked only when it is used, since an option may override it.
    """
    folder = value.path()
    if isinstance(value, GivenValue) and not folder.is_dir():
        raise value.error(f"{value.name}: {folder} is not a folder. Check the path.")
    return folder


def read_log_paths(value: SettingValue) -> tuple[str, ...]:
    return tuple(map(_log_path, value.items()))


def _log_path(value: SettingValue) -> str:
    path, text = value.path(), value.text()
    if path == Path(text) or text.startswith("~"):
        return text if isinstance(value, GivenValue) else str(path)
    if glob.escape(text) == text or os.path.lexists(path):
        return str(path)
    # Only what the user wrote is a pattern; the project's own folder may be called `app[2]`.
    return str(Path(glob.escape(str(value.folder))) / text)


def read_model(value: SettingValue) -> str | Path:
    text, folder = value.text("a model's name or folder"), value.path()
    could_be_name = re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", text)
    return text if could_be_name and not os.path.lexists(folder) else folder


def read_floors(value: SettingValue) -> tuple[tuple[str, int], ...]:
    kinds = ("positive", "negative")
    if not value.is_mapping:
        return tuple((kind, _floor(value)) for kind in kinds)
    for key, entry in value.entries():
        if entry.name not in kinds:
            raise key.error(f"floors has no {entry.name!r}. Use positive and negative.")
    return tuple((entry.name, _floor(entry)) for _, entry in value.entries())


def _floor(value: SettingValue) -> int:
    if (count := read_count(value)) < 3:
        raise value.error(f"floors can only raise the convention's 3, not lower it to {count}.")
    return count


def read_agents(value: SettingValue) -> tuple[str, ...]:
    _require_agents(value.name, value.items(), AGENTS)
    return read_several(value)


def read_agent_models(value: SettingValue) -> tuple[tuple[str, str], ...]:
    _require_agents(value.name, [key for key, _ in value.entries()], CLIS)
    return read_pairs(value)


def _require_agents(setting: str, names: Iterable[SettingValue], known: Collection[str]) -> None:
    for name in names:
        if name.text() not in known:
            raise name.error(f"{setting}: unknown agent {name.text()!r}. Use {', '.join(known)}.")


def read_columns(value: SettingValue) -> tuple[tuple[str, str], ...]:
    for key, entry in value.entries():
        if entry.name not in MAPPED_FIELDS:
            raise key.error(
                f"{value.name} has no field {entry.name!r}. Fields: {', '.join(MAPPED_FIELDS)}."
            )
    return read_pairs(value)


def read_masks(value: SettingValue) -> tuple[tuple[str, str], ...]:
    if isinstance(value, YamlValue) and getattr(value.node, "flow_style", False):
        # YAML reads the bare regex `[A-Z]` as a list that holds `A-Z`.
        for bare in (item for item in value.items() if item.is_unquoted):
            raise bare.error(f"mask has an unquoted pattern inside [ ]. {QUOTE_HINT}")
    patterns = []
    for item in value.items():
        if item.is_mapping:
            patterns += [(named.name, _regex(named)) for _, named in item.entries()]
        else:
            patterns.append(("custom", _regex(item)))
    return tuple(patterns)


def _regex(value: SettingValue) -> str:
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
