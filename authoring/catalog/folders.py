"""Which folders are skills, and which of those an agent would not find."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from authoring.files import FileError, read_text
from miner.agents import AGENTS

SKILL_FILE = "SKILL.md"
SKILL_FILES = (SKILL_FILE, "skill.md")
FIXTURE_FILE = Path("acceptance", "TRIGGER_TESTS.md")
# The only folders starting with a dot that are searched for skills.
_GROUPS = (".curated", ".experimental", ".system")


@dataclass(frozen=True, slots=True)
class SkillFolder:
    """A place to look for skills."""

    path: Path
    plugin: str | None = None  # set if the plugin is known without looking for a manifest
    agents: tuple[str, ...] = ()  # the --from agents that it is in the catalog for
    is_single: bool = False  # a project that is itself a skill; its other folders are not searched
    holds_commands: bool = False  # each Markdown file is a skill, as Claude Code's commands are


def skill_file(folder: Path) -> Path:
    upper_case, lower_case = (folder / name for name in SKILL_FILES)
    if not os.path.lexists(upper_case):
        # A page of documentation may be called skill.md too, and has no frontmatter.
        with suppress(FileError):
            if os.path.lexists(lower_case) and read_text(lower_case).lstrip().startswith("---"):
                return lower_case
    return upper_case


def is_skill(folder: Path) -> bool:
    return os.path.lexists(skill_file(folder)) or os.path.lexists(folder / FIXTURE_FILE)


def holds_a_skill(folder: Path) -> bool:
    return any(os.path.lexists(skill_file(found)) for found in skill_folders(folder, [], set()))


def skill_folders(
    root: Path, unopened: list[tuple[Path, str]], seen: set[tuple[int, int]]
) -> Iterator[Path]:
    """Yield the skill folders under `root`, breadth first and with symlinks last.

    Each real folder is visited once: `seen` holds the folders visited so far.
    """
    real_root = Path(os.path.realpath(root))
    # A link to a folder above the catalog would pull in everything beside it.
    above = {_identity(parent) for parent in real_root.parents}
    folders, links = deque([root]), deque[Path]()
    while folders or links:
        folder = (folders or links).popleft()
        try:
            if (identity := _identity(folder)) in seen or identity in above:
                continue
            seen.add(identity)
            with os.scandir(folder) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except NotADirectoryError:  # a link to a file
            continue
        except OSError as error:
            cause = (
                f"cannot be opened ({error.strerror}), so skills in it are left out. "
                "Check its permissions, or where it links to."
            )
            unopened.append((folder, cause))
            continue
        names = {entry.name for entry in entries}
        if names & {*SKILL_FILES, FIXTURE_FILE.parts[0]} and is_skill(folder):
            yield folder
        for entry in entries:
            is_private = entry.name.startswith(("_", ".")) and entry.name not in _GROUPS
            if is_private or entry.name == "node_modules":
                continue
            if entry.is_symlink():
                if not entry.name.endswith(".md"):
                    links.append(folder / entry.name)
            elif entry.is_dir():
                folders.append(folder / entry.name)


def _identity(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino


def folder_of(path: Path) -> Path:
    if path.name in SKILL_FILES:
        return path.parent
    if path.name == FIXTURE_FILE.name:
        return path.absolute().parent.parent
    return path


def too_deep_for(folder: Path) -> frozenset[str]:
    """The agents that have the skill in one of their folders, and do not look that far down."""
    path, agents = os.path.abspath(folder), set()  # noqa: PTH100 (agents follow links)
    for name, agent in AGENTS.items():
        for place in agent.project_skills if agent.search != "everywhere" else ():
            above, found, below = path.replace(os.sep, "/").rpartition(f"/{place}/")
            # Claude Code keeps an account's skills under `synced`.
            if found and "/" in below.removeprefix("synced/") and place.startswith("."):
                top = Path(above + found)
                between = (top / step for step in Path(below).parents[:-1])
                is_linked = (top / folder.name).resolve() == folder.resolve()
                if not is_linked and (agent.search == "one level" or any(map(is_skill, between))):
                    agents.add(name)
    return frozenset(agents)
