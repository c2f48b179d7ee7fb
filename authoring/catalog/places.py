"""Find a project's root, its skills and its logs."""

import glob
import os
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from authoring.catalog.folders import SKILL_FILES, SkillFolder, holds_a_skill, is_skill
from authoring.catalog.plugins import plugin_folders
from authoring.git import ignored
from miner.agents import AGENTS

_CATALOG_NAMES = ("skills", "skill")
_MAX_DEPTH = 5  # of a skill or a skills folder below the project; inside one there is no limit
_SAMPLES = ("example", "examples", "samples", "template", "templates", "dist")
# A SKILL.md in these is someone else's, a build's copy, or a sample. This does not hold inside a
# skills folder, where a skill may have any name.
_NOT_SEARCHED = {
    *("node_modules", "site-packages", "vendor", "third_party", "venv", "logs", "tmp"),
    *("build", "out", "target", "archive", "deprecated"),
    *("test", "tests", "testdata", "fixtures", "evals", "acceptance"),
    *("assets", "references", *_SAMPLES),
}
LOG_PLACE = "logs"

# In the home folder these hold a person's own skills and conversations, not a project's.
_AGENT_FOLDERS = (
    *(".claude", ".agents", ".codex", ".cursor", ".gemini", ".opencode", ".github"),
    *(".copilot", ".pi"),
)


@dataclass(frozen=True, slots=True)
class Places:
    root: Path
    skills_owner: Path  # the folder whose skills are the project's
    logs: Path | None
    is_project: bool  # a repository, or a folder with trigmine.yaml or skills


def find_places(start: Path, config_folder: Path | None = None) -> Places:
    """Search upward from `start`, as far as the git root or the folder of trigmine.yaml."""
    folders = [start, *start.parents]
    top = next((f for f in folders if f == config_folder or (f / ".git").exists()), None)
    if top:
        folders = folders[: folders.index(top) + 1]
    # From inside `.claude/skills`, the project is the folder above `.claude`.
    owners = [folder for folder in folders if not folder.name.startswith(".") or folder == top]
    owner = _find_owner(owners, top)

    if not top:
        # Outside a repository, a `logs` folder above the skills belongs to something else.
        folders = folders[: folders.index(owner or start) + 1]
    logs = next((f / LOG_PLACE for f in folders if _is_usable(f / LOG_PLACE)), None)
    root = config_folder or owner or top or start
    # The home folder is not a project, though many users keep it in git or have `skills` in it.
    is_project = bool(top or owner) and not _is_home_or_above(root)
    return Places(root, owner or root, logs, is_project)


def _find_owner(folders: list[Path], top: Path | None) -> Path | None:
    """The folder that owns the skills.

    That is the nearest with skills in a usual place; failing that, the nearest that is itself a
    skill; failing that, the nearest with an empty skills folder.
    """
    for folder in folders:
        # `skills` may be a package of source code, next to the real catalog.
        if any(map(holds_a_skill, _usual_places(folder))) or _in_plugins(folder):
            return folder
    for folder in folders:
        # In a repository, a skill is a project of its own only if reviews were saved in it.
        is_project = top in (None, folder) or (folder / ".trigmine").is_dir()
        if is_project and is_skill(folder) and _is_usable(folder):
            return folder
    return next((folder for folder in folders if _usual_places(folder)), None)


def project_skills(project: Path, agents: Collection[str] = ()) -> list[SkillFolder]:
    """The places in which the project keeps skills. Where two have one skill, the source is first.

    With `agents`, the folders of other agents are left out.
    """
    if not _is_usable(project):
        return []
    usual = _usual_places(project)
    others = [] if _is_home_or_above(project) else list(_search(project))
    unwanted = ignored(project, others) if others else set()
    found = dict.fromkeys([*usual, *(f for f in others if f not in unwanted)])
    plugins = _in_plugins(project)
    # A plugin may hold built copies, so the project's other folders come first.
    folders = [f for f in found if f in usual or f not in plugins] + plugins
    offered = {place for name in agents for place in AGENTS[name].project_skills}
    places = [
        SkillFolder(folder)
        for folder in dict.fromkeys(folders)
        if folder != project
        and not (offered and _is_agents(folder) and not any(map(folder.match, offered)))
        and holds_a_skill(folder)
    ]
    if is_skill(project):
        places.append(SkillFolder(project, is_single=True))
    return places or [SkillFolder(folder) for folder in usual if not holds_a_skill(folder)][:1]


def _is_agents(folder: Path) -> bool:
    return folder.parent.name.startswith(".") and folder.name in _CATALOG_NAMES


def _usual_places(folder: Path) -> list[Path]:
    plain = [folder / "modules/skill", folder / "skills"]
    return [*filter(_is_usable, plain), *_in_agent_folders(folder)]


def _in_agent_folders(folder: Path) -> list[Path]:
    """Each agent has its own folder, such as .claude/skills or .cursor/skills."""
    found = (Path(path) for path in glob.glob(f"{glob.escape(str(folder))}/.*/skill*"))  # noqa: PTH207 (skips unreadable folders)
    usable = (path for path in found if path.name in _CATALOG_NAMES and _is_usable(path))
    return sorted(usable, key=lambda path: (path.parent.name != ".claude", path))


def _search(project: Path) -> Iterator[Path]:
    """Every skill and every skills folder below the project, the nearest first."""
    waiting = deque([(project, 1)])
    while waiting:
        folder, depth = waiting.popleft()
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in scan}
        except OSError:
            continue
        if folder != project:
            if ".git" in entries or "pyvenv.cfg" in entries:  # another project, or its packages
                continue
            has_file = any(name in entries for name in SKILL_FILES)
            if folder.name in _CATALOG_NAMES or (has_file and is_skill(folder)):
                yield folder
                continue
        for name in sorted(name for name, is_folder in entries.items() if is_folder):
            if name.startswith(".") and (folder / name / "skills").is_dir():
                yield from filter(_is_usable, [folder / name / "skills"])
            elif depth <= _MAX_DEPTH and name[0] not in "._":
                is_skipped = name.lower() in _NOT_SEARCHED
                # A skill may be called `build` or `test`, though a template is no skill.
                if not is_skipped or (name not in _SAMPLES and is_skill(folder / name)):
                    waiting.append((folder / name, depth + 1))


def _in_plugins(owner: Path) -> list[Path]:
    folders = [*plugin_folders(owner)]
    folders += (f for plugin in sorted(owner.glob("plugins/*")) for f in plugin_folders(plugin))
    return [f for f in dict.fromkeys(folders) if _is_usable(f) and holds_a_skill(f)]


def _is_home_or_above(folder: Path) -> bool:
    return Path.home().resolve().is_relative_to(folder)


def _is_usable(folder: Path) -> bool:
    """False for a folder that does not exist, or is one of the home's agent folders."""
    if not os.path.isdir(folder):  # noqa: PTH112 (`is_dir` raises on a forbidden parent)
        return False
    home = Path.home()
    if _is_agents(folder) and folder.parent.parent.resolve() == home.resolve():
        return False
    return not any(folder.resolve().is_relative_to((home / n).resolve()) for n in _AGENT_FOLDERS)
