"""Read plugin manifests, to find installed plugins, their skill folders and a skill's plugin."""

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
# Parent and child folder names under which an agent keeps plugin copies that an update overwrites.
_CACHES = {
    ("plugins", "cache"),
    (".gemini", "extensions"),
    (".copilot", "installed-plugins"),
    ("plugins", "marketplaces"),
}


def plugin_folders(folder: Path) -> dict[Path, str]:
    """The folders of skills that `folder` declares, each with the name of its plugin.

    `folder` may be a marketplace, a plugin, or both.
    """
    found: dict[Path, str] = {}
    if manifest := _first_object(folder, _MANIFESTS):
        found |= _declared(folder, manifest)
    elif folder.parent.name == "plugins":
        found |= _declared(folder, {})
    listed = _first_object(folder, _MARKETPLACES).get("plugins")
    for entry in listed if isinstance(listed, list) else ():
        # A source that is not a path inside this folder is an external repository.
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
    """Join a manifest's path to `folder`. Return None if it is not text or could lead outside."""
    if not isinstance(path, str) or Path(path).anchor or ".." in Path(path).parts:
        return None
    return folder / path


def _first_object(folder: Path, names: tuple[str, ...]) -> dict[str, Any]:
    """The first of these files that holds a JSON object, parsed, or an empty dict.

    A broken manifest is skipped, so its plugin is named after its folder.
    """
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
    """Yield (skills folder, plugin name) for the plugins matching `pattern` in an agent's home."""
    for plugin in sorted(filter(os.path.isdir, home.glob(pattern))):
        name = plugin.name
        if pattern.startswith("plugins/cache"):  # a folder for each version that was ever fetched
            plugin = max(plugin.glob("*/"), key=_recency, default=plugin)
        yield from _declared(plugin, {"name": name} | _first_object(plugin, _MANIFESTS)).items()


def _recency(version: Path) -> tuple[bool, float]:
    """A sort key that puts a plugin's current version last.

    Claude Code writes `.orphaned_at` into a version that it has replaced. Version names may be
    hashes, which have no order, so the modification time breaks ties.
    """
    return not os.path.lexists(version / ".orphaned_at"), version.stat().st_mtime
