"""Plugins: which one a skill belongs to, where one keeps its skills, and which are installed."""

import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from authoring.files import FileError, load_json

_MANIFESTS = (
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".github/plugin/plugin.json",
    "plugin.json",
    "gemini-extension.json",
)
_MARKETPLACES = (".claude-plugin/marketplace.json", ".github/plugin/marketplace.json")
# Two folders in a row, below which an agent keeps copies that it replaces on an update.
_CACHES = {
    ("plugins", "cache"),
    (".gemini", "extensions"),
    (".copilot", "installed-plugins"),
    ("plugins", "marketplaces"),
}


def plugin_folders(folder: Path) -> dict[Path, str]:
    """The folders of skills that `folder` declares, each with the name of its plugin.

    It may be a marketplace, a plugin, or both.
    """
    found: dict[Path, str] = {}
    if manifest := _first_object(folder, _MANIFESTS):
        found |= _declared(folder, manifest)
    elif folder.parent.name == "plugins":
        found |= _declared(folder, {})
    listed = _first_object(folder, _MARKETPLACES).get("plugins")
    for entry in listed if isinstance(listed, list) else ():
        # Any other source is a repository somewhere else.
        if isinstance(entry, dict) and (source := _inside(folder, entry.get("source"))):
            found |= _declared(source, _first_object(source, _MANIFESTS) | entry)
    return found


def _declared(plugin: Path, manifest: dict[str, Any]) -> dict[Path, str]:
    name, listed = manifest.get("name"), manifest.get("skills")
    paths = ["skills", *(listed if isinstance(listed, list) else [listed])]
    folders = (folder for path in paths if (folder := _inside(plugin, path)))
    name = name if name and isinstance(name, str) else plugin.name
    return dict.fromkeys(filter(os.path.isdir, folders), name)


def _inside(folder: Path, path: object) -> Path | None:
    """A manifest may not lead out of its own folder."""
    if not isinstance(path, str) or Path(path).anchor or ".." in Path(path).parts:
        return None
    return folder / path


def _first_object(folder: Path, names: tuple[str, ...]) -> dict[str, Any]:
    """A broken manifest names nothing; the plugin is then known by its folder."""
    for name in names:
        if os.path.lexists(folder / name):
            try:
                fields = load_json(folder / name, FileError, "", single=())
            except FileError:
                continue
            if isinstance(fields, dict):
                return fields
    return {}


def is_in_cache(folder: Path) -> bool:
    parts = Path(os.path.realpath(folder)).parts
    return not _CACHES.isdisjoint(pairwise(parts))


def installed_in(home: Path, pattern: str) -> Iterator[tuple[Path, str]]:
    """The folders of skills of each plugin that `pattern` finds in an agent's folder."""
    for plugin in sorted(filter(os.path.isdir, home.glob(pattern))):
        name = plugin.name
        if pattern.startswith("plugins/cache"):  # a folder for each version that was ever fetched
            plugin = max(plugin.glob("*/"), key=_currency, default=plugin)
        yield from _declared(plugin, {"name": name} | _first_object(plugin, _MANIFESTS)).items()


def _currency(version: Path) -> tuple[bool, float]:
    """Claude Code marks a version that it has replaced. Versions may be hashes, with no order."""
    return not os.path.lexists(version / ".orphaned_at"), version.stat().st_mtime
