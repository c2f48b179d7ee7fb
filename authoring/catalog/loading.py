"""Builds a catalog from the places that hold skills: one entry for each skill, under one id."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from authoring.catalog.folders import SkillFolder, skill_folders
from authoring.catalog.offered import Switches, as_offered, locked_names, switches_of
from authoring.catalog.plugins import plugin_folders
from authoring.catalog.skills import (
    Catalog,
    CatalogError,
    Skill,
    body_of,
    load_skill,
    with_target_ids,
)
from authoring.masking import BUILT_IN_MASK, Mask, masked_name
from miner.errors import Diagnostic

_PLUGIN_DEPTH = 4  # the most folder levels between a skill and the manifest that declares it
_MIN_TELLING_BODY = 100  # characters; two skills may share a shorter body by chance
_LONGEST_COMMAND_TITLE = 100


def load_catalog(
    root: Path,
    places: Iterable[SkillFolder] | None = None,
    mask: Mask = BUILT_IN_MASK,
    agents: tuple[str, ...] = (),
    project: Path | None = None,
) -> Catalog:
    """Load every folder with a SKILL.md or a fixture, in `places` or else under `root`.

    With `agents`, the catalog is what they offer their models in `project`. A file that cannot be
    read gives a warning, and does not stop the rest from loading.
    """
    if not os.path.isdir(root):  # noqa: PTH112 (`is_dir` raises on a forbidden parent)
        raise CatalogError("there is no such folder. Name the catalog with --skills DIR.", root)
    loader = _Loader(mask, agents, project or root)
    places = [SkillFolder(root)] if places is None else places
    found = [(place, skill) for place in places for skill in loader.skills_in(place)]
    loaded = _without_copies((place, skill) for place, skill in found if not skill.why_unloaded)
    by_id = defaultdict(list)
    for skill in _with_masked_ids(list(_with_plugin_prefixes(loaded))):
        by_id[skill.id].append(skill)
    skills, hidden = {}, list[Skill]()
    warnings = [Diagnostic("folder_unreadable", cause, folder) for folder, cause in loader.unopened]
    for name in sorted(by_id):
        chosen, *others = sorted(
            by_id[name],
            key=lambda s: (s.is_from_agent, s.fixture is None, s.fixture_error is None),
        )
        skills[name] = chosen
        # An agent often holds a copy of the project's skill, or the same one in two places.
        hidden += (other for other in others if not other.is_from_agent)
        if chosen.takes_tests:
            warnings.extend(chosen.warnings)
    unloaded = tuple(_with_masked_ids([skill for _, skill in found if skill.why_unloaded]))
    catalog = Catalog(
        root, skills, tuple(warnings), tuple(hidden), unloaded, tuple(loader.unopened), mask, agents
    )
    return replace(
        catalog, skills={name: with_target_ids(s, catalog) for name, s in skills.items()}
    )


class _Loader:
    def __init__(self, mask: Mask, agents: tuple[str, ...], project: Path) -> None:
        self.unopened: list[tuple[Path, str]] = []
        self._mask, self._agents = mask, agents
        self._switches: dict[str, Switches] = {name: switches_of(name, project) for name in agents}
        self._locked = cache(locked_names)
        self._seen: set[tuple[int, int]] = set()
        self._declared_in: Callable[[Path], dict[Path, str]] = cache(plugin_folders)

    def skills_in(self, place: SkillFolder) -> Iterator[Skill]:
        switches = {name: self._switches[name] for name in place.agents or self._agents}
        for skill in self._commands(place) if place.holds_commands else self._skills(place):
            yield as_offered(replace(skill, is_from_agent=bool(place.agents)), switches)

    def _skills(self, place: SkillFolder) -> Iterator[Skill]:
        below = skill_folders(place.path, self.unopened, self._seen)
        for folder in [place.path] if place.is_single else below:
            skill = load_skill(folder, self._mask, place.agents or self._agents)
            if place.plugin:
                is_deep = "claude" in place.agents and place.path not in (folder, folder.parent)
                # A plugin that is one skill is in a folder named after its version.
                name = skill.declared_name if place.is_single else skill.id
                skill = _in_plugin(replace(skill, id=name), place.plugin, is_deep=is_deep)
            else:
                skill = self._in_declared_plugin(skill)
            is_built_in = bool(place.agents) and ".system" in folder.parts
            if is_built_in or skill.id in self._locked(folder.absolute().parent):
                skill = replace(skill, is_installed=True)
            yield skill

    def _in_declared_plugin(self, skill: Skill) -> Skill:
        folder = Path(os.path.abspath(skill.folder))  # noqa: PTH100 (a link is the plugin's too)
        ancestors = [folder, *folder.parents][: _PLUGIN_DEPTH + 1]
        for owner in ancestors[1:]:
            for depth, inner in enumerate(ancestors):
                if name := self._declared_in(owner).get(inner):
                    is_deep = depth > 1 and (owner / ".claude-plugin").is_dir()
                    return _in_plugin(skill, name, is_deep=is_deep)
        return skill

    def _commands(self, place: SkillFolder) -> Iterator[Skill]:
        top = place.path if place.path.is_dir() else place.path.parent
        for path in sorted(top.rglob("*.md")) if top == place.path else [place.path]:
            folder = path.with_suffix("")
            skill = load_skill(folder, self._mask, place.agents, path)
            name = ":".join(folder.relative_to(top).parts)
            title = "" if skill.description else body_of(skill).partition("\n")[0].lstrip("# ")
            yield replace(
                skill,
                id=name,
                declared_name=name,
                description=skill.description or title[:_LONGEST_COMMAND_TITLE],
                plugin=place.plugin,
                is_command=True,
            )


def _in_plugin(skill: Skill, plugin: str, *, is_deep: bool) -> Skill:
    """Claude Code looks one level below each folder that a plugin declares, wherever that is."""
    others = skill.too_deep_for - {"claude"}
    return replace(skill, plugin=plugin, too_deep_for=others | {"claude"} if is_deep else others)


def _without_copies(found: Iterable[tuple[SkillFolder, Skill]]) -> list[Skill]:
    """Merges each copy of a project's skill into it. Originals must come before their copies."""
    by_id: dict[str, list[tuple[SkillFolder, Skill]]] = defaultdict(list)
    for place, skill in found:
        earlier = by_id[skill.id]
        for index, (first_place, first) in enumerate(earlier):
            if not first.is_from_agent and (merged := _merged(first, skill, place == first_place)):
                earlier[index] = first_place, merged
                break
        else:
            earlier.append((place, skill))
    return [skill for some in by_id.values() for _, skill in some]


def _merged(first: Skill, later: Skill, is_same_place: bool) -> Skill | None:
    """The one skill that two of the same name are, or None if they are two."""
    if later.plugin not in (None, first.plugin):
        if later.plugin and _is_built_from(first, later):
            return replace(first, copied_by=(*first.copied_by, later.plugin))
        return None
    # Repositories keep a skill in a folder for each agent, or for each language.
    if is_same_place or later.is_from_agent or _have_other_tests(first, later):
        return None
    if later.has_fixture and not first.has_fixture:
        return replace(later, plugin=first.plugin, copied_by=first.copied_by)
    return first


def _is_built_from(source: Skill, copy: Skill) -> bool:
    if copy.has_fixture and not source.has_fixture:
        return False
    same_description = source.description == copy.description != ""
    same_body = len(body := body_of(source)) >= _MIN_TELLING_BODY and body == body_of(copy)
    if source.plugin:  # two plugins may well have a skill of one name, made from one template
        return same_description and same_body and not _have_other_tests(source, copy)
    # The body alone is enough, so that a copy stays one while its description is being edited.
    return same_description or same_body


def _have_other_tests(first: Skill, second: Skill) -> bool:
    return first.has_fixture and second.has_fixture and first.rows != second.rows


def _with_plugin_prefixes(skills: list[Skill]) -> Iterator[Skill]:
    """Prefix the plugin's name to each id that is also used outside that plugin.

    A skill that the user installed for an agent never changes the id of a project's skill.
    """
    id_plugin_pairs = {(skill.id, skill.plugin) for skill in skills}
    project_pairs = {(skill.id, skill.plugin) for skill in skills if not skill.is_from_agent}
    uses, project_uses = (
        Counter(name for name, _ in some) for some in (id_plugin_pairs, project_pairs)
    )
    for skill in skills:
        counts = project_uses if (skill.id, skill.plugin) in project_pairs else uses
        is_shared = skill.plugin and counts[skill.id] > 1
        yield replace(skill, id=f"{skill.plugin}:{skill.id}") if is_shared else skill


def _with_masked_ids(skills: list[Skill]) -> Iterator[Skill]:
    """Mask emails and secrets in ids, since an id is shown everywhere.

    The unmasked name still finds the skill.
    """
    uses = Counter[str]()
    for skill in skills:
        if (masked := masked_name(skill.id)) == skill.id:
            yield skill
        else:
            uses[masked] += 1
            yield replace(skill, id=masked if uses[masked] == 1 else f"{masked}-{uses[masked]}")
