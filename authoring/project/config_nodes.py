"""trigmine.yaml as YAML nodes, so that every complaint about it can name a line."""

import codecs
from dataclasses import dataclass
from pathlib import Path

import yaml

from miner.errors import TrigmineError

QUOTE_HINT = r"Put a regex or a Windows path in single quotes, as in 'CUST-\d+'."


class ConfigError(TrigmineError):
    """A trigmine.yaml that cannot be used."""


def compose(path: Path) -> yaml.Node | None:
    # Nodes keep their lines and repeated keys, and leave `3.10` and `no` as they were typed.
    text = _read_text(path)
    try:
        node: yaml.Node | None = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = _syntax_hint(text, str(error.problem))
        raise ConfigError(f"{path}:{line}: not valid YAML: {error.problem}. {hint}") from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ConfigError(
            f"{path}:{line}: holds a control character. Remove it, and save the file as UTF-8."
        ) from error
    except RecursionError as error:
        raise ConfigError(f"{path}: nested too deeply. Write `key: value` lines.") from error
    return node


def _syntax_hint(text: str, problem: str) -> str:
    if r"'\t'" in problem:
        return "Indent with spaces, not tabs."
    if "'`'" in problem:
        return "Remove the Markdown backticks."
    if "\N{NO-BREAK SPACE}" in text:
        return "The file holds no-break spaces; replace them with ordinary ones."
    return f"Write `key: value` lines. {QUOTE_HINT}"


def _read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Make it a readable file.") from error
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        # A guessed encoding could turn a mask pattern into one that matches nothing.
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}:{line}: not UTF-8 text. Save the file as UTF-8.") from error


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
        return ConfigError(f"{self.file}:{self.node.start_mark.line + 1}: {message}")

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
