"""trigmine.yaml, read strictly: a mistyped `mask` that was ignored would leak.

To add a key, add a field to `Config` and its reader to `config_keys.READERS`.
"""

import difflib
import os
from dataclasses import dataclass
from pathlib import Path

from authoring.project.config_keys import READERS
from authoring.project.config_nodes import ConfigError, Value, compose
from miner.query import DEFAULT_SIMILARITY

__all__ = ["CONFIG_NAME", "Config", "ConfigError", "find_config", "read_config"]

CONFIG_NAME = "trigmine.yaml"
FIELD_OF_KEY = {"from": "agents"}  # `from` cannot name a Python field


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
    document = compose(path)
    if document is None or Value(path, "", document).is_empty:
        return Config(path)
    settings = {}
    for key, value in Value(path, "the file", document).entries():
        if value.name not in READERS:
            nearest = difflib.get_close_matches(value.name.lower(), READERS, n=1)
            guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
            raise key.error(f"unknown key {value.name!r}. {guess}Keys: {', '.join(READERS)}.")
        if not value.is_empty:
            settings[FIELD_OF_KEY.get(value.name, value.name)] = READERS[value.name](value)
    return Config(path, **settings)
