"""Reading trigmine.yaml. Unknown keys are errors: ignoring a mistyped `mask` would leak data."""

import os
from pathlib import Path

import yaml

from authoring.files import read_text
from authoring.setting_values import QUOTE_HINT, ConfigError, YamlValue
from authoring.settings import SETTINGS, Settings
from miner.errors import did_you_mean

CONFIG_NAME = "trigmine.yaml"


def find_config(start: Path) -> Settings:
    """The nearest trigmine.yaml in `start` or above it, or the defaults."""
    for folder in (start, *start.parents):
        path = folder / CONFIG_NAME
        if os.path.lexists(path):
            return read_config(path)
        if (misnamed := path.with_suffix(".yml")).exists():
            raise ConfigError(f"this file would be ignored. Rename it to {CONFIG_NAME}.", misnamed)
    return Settings()


def read_config(path: Path) -> Settings:
    document = _compose(path)
    if document is None or (whole := YamlValue("the file", document, path)).is_empty:
        return Settings(path)
    names = {one.key: name for name, one in SETTINGS.items() if one.in_file}
    found = {}
    for key, value in whole.entries():
        if value.name not in names:
            guess = did_you_mean(value.name, names, most=1)
            raise key.error(f"unknown key {value.name!r}. {guess}Keys: {', '.join(names)}.")
        if not value.is_empty:
            found[names[value.name]] = SETTINGS[names[value.name]].read(value)
    return Settings(path, **found)


def _compose(path: Path) -> yaml.Node | None:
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
