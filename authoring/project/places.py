"""Where a project keeps its skills and logs when nobody has said."""

from dataclasses import dataclass
from pathlib import Path

SKILL_PLACES = ("modules/skill", "skills", ".claude/skills", ".agents/skills")
LOG_PLACE = "logs"

# In the home folder these hold a person's own skills and conversations, not a project's.
_AGENT_FOLDERS = (".claude", ".agents", ".codex", ".cursor", ".gemini")


@dataclass(frozen=True, slots=True)
class Places:
    root: Path
    skills: Path | None
    logs: Path | None


def find_places(start: Path, config_folder: Path | None = None) -> Places:
    """Search upward from `start`, as far as the git root or the folder of trigmine.yaml."""
    folders = [start, *start.parents]
    top = next((f for f in folders if f == config_folder or (f / ".git").exists()), None)
    if top:
        folders = folders[: folders.index(top) + 1]
    # From inside `.claude/skills`, the project is the folder above `.claude`.
    owners = [folder for folder in folders if folder.name not in _AGENT_FOLDERS or folder == top]

    found = [(f, f / place) for f in owners for place in SKILL_PLACES if _is_usable(f / place)]
    # `skills` may be a package of source code, next to the real catalog.
    catalogs = (pair for pair in found if _holds_a_skill(pair[1]))
    owner, skills = next(catalogs, found[0] if found else (None, None))

    if not top:
        # Outside a repository, a `logs` folder above the skills belongs to something else.
        folders = folders[: folders.index(owner or start) + 1]
    logs = next((f / LOG_PLACE for f in folders if _is_usable(f / LOG_PLACE)), None)
    return Places(config_folder or owner or top or start, skills, logs)


def _is_usable(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    private = ((Path.home() / name).resolve() for name in _AGENT_FOLDERS)
    return not any(folder.resolve().is_relative_to(agent_folder) for agent_folder in private)


def _holds_a_skill(folder: Path) -> bool:
    # The first pattern sees skills that are symbolic links, which `rglob` does not enter.
    return any(folder.glob("*/SKILL.md")) or any(folder.rglob("SKILL.md"))
