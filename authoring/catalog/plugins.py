"""Read plugin manifests, to find installed plugins, their skill folders and a skill's plugin."""

import os
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from authoring.catalog.folders import SkillFolder, is_skill
from authoring.files import FileError, load_json
from miner.logs.json_lines import JsonObject, object_at, objects_at, objects_of, text_at

_MANIFESTS = (
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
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
    # A plugin has a manifest for each agent that it supports.
    for manifest in [*_objects(folder, _MANIFESTS)] or [{}] * (folder.parent.name == "plugins"):
        found = _declared(folder, manifest) | found
    for marketplace in _objects(folder, _MARKETPLACES):
        base = _inside(folder, object_at(marketplace, "metadata").get("pluginRoot")) or folder
        for entry in objects_at(marketplace, "plugins"):
            # A source that is not a path inside this folder is an external repository.
            sources = filter(None, (_inside(one, entry.get("source")) for one in (base, folder)))
            if source := next(filter(os.path.isdir, sources), None):
                found |= _declared(source, _first_object(source, _MANIFESTS), entry)
    return found


def _declared(
    plugin: Path, manifest: JsonObject, entry: JsonObject | None = None
) -> dict[Path, str]:
    """A manifest's folders add to `skills`. Those of the marketplace's `entry` replace it."""
    chosen = [*filter(os.path.isdir, _paths(plugin, entry or {}, "skills"))]
    folders = [*(chosen or [plugin / "skills"]), *_paths(plugin, manifest, "skills")]
    name = text_at(entry or {}, "name") or text_at(manifest, "name") or plugin.name
    return dict.fromkeys(filter(os.path.isdir, folders), name)


def _paths(plugin: Path, manifest: JsonObject, key: str) -> list[Path]:
    listed = manifest.get(key)
    paths = (_inside(plugin, path) for path in (listed if isinstance(listed, list) else [listed]))
    return list(filter(None, paths))


def _inside(folder: Path, path: object) -> Path | None:
    """Join a manifest's path to `folder`. Return None if it is not text or could lead outside."""
    if not isinstance(path, str) or Path(path).anchor or ".." in Path(path).parts:
        return None
    return folder / path


def _first_object(folder: Path, names: Iterable[str]) -> JsonObject:
    return next(_objects(folder, names), {})


def _objects(folder: Path, names: Iterable[str]) -> Iterator[JsonObject]:
    """Those of these files that hold a JSON object, parsed.

    A broken manifest is skipped, so its plugin is named after its folder.
    """
    for name in names:
        if os.path.lexists(folder / name):
            try:
                fields = load_json(folder / name, FileError, "", single=())
            except FileError:
                continue
            if isinstance(fields, dict):
                yield fields


def is_in_cache(folder: Path) -> bool:
    parts = Path(os.path.realpath(folder)).parts
    return not _CACHES.isdisjoint(pairwise(parts))


def installed_plugins(
    home: Path, pattern: str, project: Path, turned_off: Collection[str]
) -> Iterator[SkillFolder]:
    """The places of the plugins that match `pattern` in an agent's home and apply to `project`."""
    register = _first_object(home, ["plugins/installed_plugins.json"]).get("plugins")
    for plugin in sorted(filter(os.path.isdir, home.glob(pattern))):
        name, market = plugin.name, plugin.parent.name
        if f"{name}@{market}" in turned_off:
            continue
        current: Path | None = plugin
        if pattern.startswith("plugins/cache"):  # a folder for each version that was ever fetched
            installs = _installs(register, f"{name}@{market}", project)
            current = _current_version(plugin, installs)
        if current:
            catalogs = (current, home / "plugins/marketplaces" / market)
            listed = (objects_at(_first_object(one, _MARKETPLACES), "plugins") for one in catalogs)
            entry = next((one for some in listed for one in some if one.get("name") == name), {})
            yield from _places_in(
                current, {"name": name} | _first_object(current, _MANIFESTS), entry
            )


def _installs(register: object, plugin_id: str, project: Path) -> list[JsonObject] | None:
    """The plugin's entries in Claude Code's register that apply here; None without a register."""
    if not isinstance(register, dict):
        return None
    entries = objects_of(register.get(plugin_id)) or filter(None, [object_at(register, plugin_id)])
    return [
        one for one in entries if project.is_relative_to(text_at(one, "projectPath") or project)
    ]


def _current_version(plugin: Path, installs: list[JsonObject] | None) -> Path | None:
    """Claude Code writes `.orphaned_at` into a version that it has replaced or uninstalled.

    Version names may be hashes, which have no order, so the modification time breaks ties.
    """
    named = {Path(text_at(one, "installPath")).name for one in installs or ()}
    versions = [one for one in plugin.glob("*/") if not os.path.lexists(one / ".orphaned_at")]
    newest = max(versions, key=lambda one: (one.name in named, one.stat().st_mtime), default=None)
    return None if installs == [] else newest


def _places_in(plugin: Path, manifest: JsonObject, entry: JsonObject) -> Iterator[SkillFolder]:
    name, folders = text_at(manifest, "name") or plugin.name, _declared(plugin, manifest, entry)
    if is_skill(plugin) and folders.keys() <= {plugin}:
        yield SkillFolder(plugin, name, is_single=True)
    else:
        yield from (SkillFolder(folder, name) for folder in folders)
    # Unlike its skills, the commands that a manifest lists replace the default folder.
    commands = _paths(plugin, manifest | entry, "commands") or [plugin / "commands"]
    for path in filter(os.path.exists, commands):
        yield SkillFolder(path, name, holds_commands=True)
