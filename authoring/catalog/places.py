"""Find the skills and logs of a project, and the skills that a user has installed for an agent."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from authoring.catalog.plugins import installed_in, plugin_folders
from authoring.catalog.skills import SkillFolder, holds_a_skill, is_skill
from miner.agents import AGENTS

SKILL_PLACES = (
    "modules/skill",
    "skills",
    ".claude/skills",
    ".agents/skills",
    ".github/skills",
    ".codex/skills",
    ".gemini/skills",
    ".opencode/skills",
    ".opencode/skill",
)
LOG_PLACE = "logs"

# In the home folder these hold a person's own skills and conversations, not a project's.
_AGENT_FOLDERS = (".claude", ".agents", ".codex", ".cursor", ".gemini", ".opencode", ".github")


@dataclass(frozen=True, slots=True)
class Places:
    root: Path
    skills: tuple[SkillFolder, ...]
    logs: Path | None
    is_project: bool  # a repository, or a folder with trigmine.yaml or skills


def find_places(start: Path, config_folder: Path | None = None) -> Places:
    """Search upward from `start`, as far as the git root or the folder of trigmine.yaml."""
    folders = [start, *start.parents]
    top = next((f for f in folders if f == config_folder or (f / ".git").exists()), None)
    if top:
        folders = folders[: folders.index(top) + 1]
    # From inside `.claude/skills`, the project is the folder above `.claude`.
    owners = [folder for folder in folders if folder.name not in _AGENT_FOLDERS or folder == top]
    owner, skills = _find_skills(owners)

    if not top:
        # Outside a repository, a `logs` folder above the skills belongs to something else.
        folders = folders[: folders.index(owner or start) + 1]
    logs = next((f / LOG_PLACE for f in folders if _is_usable(f / LOG_PLACE)), None)
    root = config_folder or owner or top or start
    # The home folder is not a project, though many users keep it in git or have `skills` in it.
    is_project = bool(top or owner) and not Path.home().resolve().is_relative_to(root)
    return Places(root, tuple(skills), logs, is_project)


def _find_skills(owners: list[Path]) -> tuple[Path | None, list[SkillFolder]]:
    """Return the folder that owns the skills, and the places to look for them.

    That is the nearest folder with a catalog of skills; failing that, the nearest that is itself a
    skill; failing that, the nearest with an empty skills folder.
    """
    for owner in owners:
        # `skills` may be a package of source code, next to the real catalog.
        standard = next(filter(holds_a_skill, _standard_places(owner)), None)
        found = [standard] if standard else []
        found += (
            folder
            for folder in _in_plugins(owner)
            if not (standard and folder.is_relative_to(standard))
        )
        if found:
            own = [SkillFolder(owner, is_single=True)] if is_skill(owner) else []
            return owner, [*map(SkillFolder, found), *own]
    for owner in owners:
        if is_skill(owner) and _is_usable(owner):
            return owner, [SkillFolder(owner, is_single=True)]
    empty = (
        (owner, [SkillFolder(folder)]) for owner in owners for folder in _standard_places(owner)
    )
    return next(empty, (None, []))


def _standard_places(owner: Path) -> Iterator[Path]:
    return filter(_is_usable, (owner / place for place in SKILL_PLACES))


def _in_plugins(owner: Path) -> list[Path]:
    folders = [*plugin_folders(owner)]
    folders += (f for plugin in sorted(owner.glob("plugins/*")) for f in plugin_folders(plugin))
    return [f for f in dict.fromkeys(folders) if _is_usable(f) and holds_a_skill(f)]


def _is_usable(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    private = ((Path.home() / name).resolve() for name in _AGENT_FOLDERS)
    return not any(folder.resolve().is_relative_to(agent_folder) for agent_folder in private)


def agent_skills(name: str, project: Path) -> list[SkillFolder]:
    """The folders of every skill that the agent would offer its model in `project`.

    They are searched only when `--from` is given.
    """
    agent = AGENTS[name]
    home = agent.home.path
    plain = [project / place for place in agent.project_skills]
    plain += (home / Path(place).expanduser() for place in agent.personal_skills)
    found = [SkillFolder(folder, is_from_agent=True) for folder in filter(os.path.isdir, plain)]
    for pattern in agent.plugins:
        found += (
            SkillFolder(f, plugin, is_from_agent=True) for f, plugin in installed_in(home, pattern)
        )
    return found
