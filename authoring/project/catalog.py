"""The skills under a folder."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from authoring.project.skill import FIXTURE_FILE, SKILL_FILE, Skill, is_skill, load_skill
from miner.errors import TrigmineError
from miner.evidence.records import Expectation, SkillProfile

__all__ = ["Catalog", "CatalogError", "Skill", "load_catalog", "load_skill"]

_SUGGESTED_NAMES = 3


class CatalogError(TrigmineError):
    """No such catalog, or no such skill."""


@dataclass(frozen=True, slots=True)
class Catalog:
    root: Path
    skills: dict[str, Skill]  # by id, in order
    warnings: tuple[str, ...] = ()
    hidden: tuple[Skill, ...] = ()  # those whose name another skill took
    unopened: tuple[tuple[Path, str], ...] = ()  # folders that cannot be listed, and why

    def get(self, name_or_path: str | Path) -> Skill:
        """By id, or by the path of a folder, SKILL.md or fixture, inside the catalog or not."""
        if isinstance(name_or_path, str) and name_or_path in self.skills:
            return self.skills[name_or_path]
        path = Path(name_or_path)
        for folder in (_folder_of(path), _folder_of(self.root / path)):
            if name_or_path and is_skill(folder):
                real = os.path.realpath(folder)
                known = (s for s in self.skills.values() if os.path.realpath(s.folder) == real)
                return next(known, None) or load_skill(folder)
        raise CatalogError(
            f"There is no skill '{name_or_path}' in {self.root}. {self._advice(path.name)}"
        )

    def expectations(self) -> list[Expectation]:
        return [row for skill in self.skills.values() for row in skill.expectations()]

    def profiles(self) -> list[SkillProfile]:
        return [SkillProfile(s.id, s.description, s.personas) for s in self.skills.values()]

    def _advice(self, name: str) -> str:
        if not self.skills:
            return f"No folder there holds a {SKILL_FILE}; name the catalog with --skills DIR."
        from rapidfuzz import fuzz, process

        nearest = process.extract(
            name, list(self.skills), scorer=fuzz.WRatio, processor=str.lower, limit=_SUGGESTED_NAMES
        )
        names = ", ".join(match[0] for match in nearest)
        return f"The nearest names: {names}. Use one of them, or the path of a skill's folder."


def load_catalog(root: Path) -> Catalog:
    """Every folder with a SKILL.md or a fixture. One bad file is a warning."""
    if not os.path.isdir(root):  # noqa: PTH112 (`is_dir` raises on a forbidden parent)
        raise CatalogError(f"{root}: there is no such folder. Name the catalog with --skills DIR.")
    unopened: list[tuple[Path, str]] = []
    namesakes: dict[str, list[Skill]] = {}
    for folder in _skill_folders(root, unopened):
        skill = load_skill(folder)
        namesakes.setdefault(skill.id, []).append(skill)
    skills, hidden = {}, []
    warnings = [f"{folder}: {cause}" for folder, cause in unopened]
    for name in sorted(namesakes):
        chosen, *others = sorted(
            namesakes[name], key=lambda s: (s.fixture is None, s.fixture_error is None)
        )
        skills[name] = chosen
        hidden += others
        warnings.extend(chosen.warnings)
        warnings.extend(
            f"{other.folder}: the name '{name}' is also that of {chosen.folder}, which is used. "
            "Rename one, or give this one by its path."
            for other in others
        )
    return Catalog(root, skills, tuple(warnings), tuple(hidden), tuple(unopened))


def _skill_folders(root: Path, unopened: list[tuple[Path, str]]) -> Iterator[Path]:
    """Shallow folders first and symlinks last, each real folder once."""
    real_root = Path(os.path.realpath(root))
    # A link to a folder above the catalog would pull in everything beside it.
    seen = {_identity(parent) for parent in real_root.parents}
    folders, links = deque([root]), deque[Path]()
    while folders or links:
        folder = (folders or links).popleft()
        try:
            if (identity := _identity(folder)) in seen:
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
        if SKILL_FILE in names or (FIXTURE_FILE.parts[0] in names and is_skill(folder)):
            yield folder
        for entry in entries:
            if entry.name.startswith(("_", ".")) or entry.name == "node_modules":
                continue
            if entry.is_symlink():
                if not entry.name.endswith(".md"):
                    links.append(folder / entry.name)
            elif entry.is_dir():
                folders.append(folder / entry.name)


def _identity(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino


def _folder_of(path: Path) -> Path:
    if path.name == SKILL_FILE:
        return path.parent
    if path.name == FIXTURE_FILE.name:
        return path.absolute().parent.parent
    return path
