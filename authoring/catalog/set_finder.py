"""Finds each skill's trigger sets: in its folder, and among the project's tests."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from authoring.catalog.folders import is_skill
from authoring.catalog.set_documents import (
    LABEL_COLUMN,
    LABEL_KEY,
    SET_SUFFIXES,
    TABLES,
    YAML,
    TriggerSetError,
    is_json,
)
from authoring.catalog.skills import Catalog, Skill, file_stem
from authoring.catalog.trigger_sets import (
    NotATriggerSetError,
    OtherEvalsError,
    TriggerSet,
    for_skill,
    read_trigger_set,
)
from authoring.files import FileError, read_text
from authoring.wording import abbreviated_list
from miner.errors import Diagnostic
from miner.store.spelling import Spelling

PROJECT_SETS = Path("tests", "evals", "triggers")
DEFAULT_TRIGGER_SET = Path("evals", "evals.json")
_TEST_FOLDERS = ("evals", "eval", "tests", "test")  # of a project, for sets that cover all skills
_RESULT_FOLDERS = ("node_modules", "results", "runs")
# A skill's folder can hold any amount of data, and every run of `gaps` looks through it.
_MAX_SEARCH_DEPTH = 3
_BYTES_SNIFFED = 64 * 1024
_MAX_NAMED = 5
_SET_PATH = re.compile(r"trigger.*(eval|test)|(eval|test).*trigger", re.IGNORECASE)


class SetFinder:
    def __init__(self, project: Path, catalog: Catalog, warn: Callable[[str], None]) -> None:
        self._project, self._catalog, self._warn = project, catalog, warn
        self._names = {name: s.id for s in catalog.skills.values() for name in s.names}

    def read(self, path: Path, skill: Skill) -> TriggerSet:
        """The queries in this file that test the skill."""
        return queries_for(skill, self.read_whole(path))

    def read_whole(self, path: Path) -> TriggerSet:
        return read_trigger_set(path, mask=self._catalog.mask, known=self._names)

    def skills_in(self, found: TriggerSet) -> list[Skill]:
        """The catalog's skills that the set names. Warns of the names that are none of them."""
        spelling, ids, unknown = Spelling(self._names), set(), []
        for name in sorted({name for query in found.queries for name in query.named}):
            spellings = (spelling.of(name), spelling.of(name.rpartition(":")[2]))
            if known := next(filter(None, map(self._catalog.id_of, spellings)), None):
                ids.add(known)
            else:
                unknown.append(name)
        if unknown:
            self._warn(
                f"{found.path}: the queries for {abbreviated_list(unknown, _MAX_NAMED)} are left "
                "out, since the catalog has no such skill. Correct the name."
            )
        return [self._catalog.skills[name] for name in sorted(ids)]

    def find(self, skill: Skill) -> tuple[list[TriggerSet], dict[Path, Diagnostic]]:
        """The skill's trigger sets and, by path, the reason for each set that was left out.

        Sets in the skill's folder come first, then the project's tests/evals/triggers/NAME.json,
        then those for the whole catalog.
        """
        in_project = self._by_stem.get(file_stem(skill.id), [])
        default = skill.folder / DEFAULT_TRIGGER_SET
        files = list(_data_files(skill.folder))
        likely = {*in_project, *(path for path in files if _may_be_set(path, skill.folder))}
        paths = dict.fromkeys([*(p for p in files if p == default or p in likely), *in_project])
        sets, refusals = [], {}
        for path in paths:
            try:
                found = self.read(path, skill)
            except TriggerSetError as error:
                is_unknown = path in likely and not isinstance(error, OtherEvalsError)
                if path in in_project or is_unknown or not isinstance(error, NotATriggerSetError):
                    refusals[path] = _left_out(error)
                continue
            if found.skill_name in (None, *skill.names):
                sets.append(found)
            else:
                message = (
                    f"its skill_name is {found.skill_name!r}, so it is left out for "
                    f"{skill.id}. Correct the name, or move the file."
                )
                refusals[path] = Diagnostic("other_skill", message, path)
        for path, (ids, shared) in self._shared.items():
            if skill.id in ids and path not in paths:
                if isinstance(shared, TriggerSet):
                    sets.append(for_skill(shared, skill, is_own=shared.skill_name is not None))
                else:
                    refusals[path] = shared
        return sets, refusals

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in _data_files(self._project / PROJECT_SETS, _MAX_SEARCH_DEPTH):
            found.setdefault(path.stem, []).append(path)
        return found

    @cached_property
    def _shared(self) -> dict[Path, tuple[set[str], TriggerSet | Diagnostic]]:
        """The project's sets that say which skills they test, each with those skills' ids."""
        stems = set(map(file_stem, self._catalog.skills)) & self._by_stem.keys()
        own = {path for stem in stems for path in self._by_stem[stem]}
        folders = dict.fromkeys((self._project, self._catalog.root))
        files = [path for folder in folders for path in _data_files(folder, _MAX_SEARCH_DEPTH)]
        files += (p for f in folders for name in _TEST_FOLDERS for p in _data_files(f / name, 1))
        shared: dict[Path, tuple[set[str], TriggerSet | Diagnostic]] = {}
        for path in (path for path in files if path not in own and has_labels(path)):
            try:
                found = self.read_whole(path)
            except NotATriggerSetError:
                continue
            except TriggerSetError as error:
                shared[path] = self._mentioned_in(path), _left_out(error)
                continue
            if found.skill_name:
                shared[path] = {self._catalog.id_of(found.skill_name) or ""}, found
            else:
                shared[path] = {skill.id for skill in self.skills_in(found)}, found
        return shared

    def _mentioned_in(self, path: Path) -> set[str]:
        """The skills that a broken set may be about."""
        with suppress(FileError):
            words = set(re.findall(r"[\w:-]*\w", read_text(path)))
            return {self._names[word] for word in words & self._names.keys()}
        return set(self._catalog.skills)


def queries_for(skill: Skill, found: TriggerSet) -> TriggerSet:
    """The queries that test the skill, which depend on whether the set is its own."""
    is_own = (
        found.skill_name is not None
        or found.path.stem == file_stem(skill.id)
        or found.path.resolve().is_relative_to(skill.folder.resolve())
    )
    return for_skill(found, skill, is_own=is_own)


def _left_out(error: TriggerSetError) -> Diagnostic:
    return error.diagnostic.with_note("Until then this set is left out.")


def _data_files(folder: Path, depth: int = 0) -> Iterator[Path]:
    try:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
    except OSError:  # the catalog warns about a folder that cannot be opened
        return
    for entry in entries:
        name = entry.name
        if name.startswith(".") or name in _RESULT_FOLDERS:
            continue
        if name.lower().endswith(SET_SUFFIXES):
            yield folder / name
        elif depth < _MAX_SEARCH_DEPTH and entry.is_dir():
            holds_results = (folder.name, name) == ("evals", "workspace")
            if not holds_results and not is_skill(folder / name):
                yield from _data_files(folder / name, depth + 1)


def _may_be_set(path: Path, folder: Path) -> bool:
    has_set_name = is_json(path) and _SET_PATH.search(path.relative_to(folder).as_posix())
    is_unreadable = not os.access(path, os.R_OK)  # so that the caller tries, and reports the error
    return path.is_file() and bool(has_set_name or is_unreadable or has_labels(path))


def has_labels(path: Path) -> bool:
    """Whether the file's start has a key or a column that holds a trigger test's answer."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(_BYTES_SNIFFED).replace(b"\0", b"")  # UTF-16 pads ASCII with NUL
    except OSError:
        return False
    text = start.decode("ascii", errors="ignore")
    if path.suffix.lower() in TABLES:
        return LABEL_COLUMN.search(text) is not None
    pattern = rf"{LABEL_KEY}\w*\W?:" if path.suffix.lower() in YAML else f'"{LABEL_KEY}'
    return re.search(pattern, text, re.IGNORECASE) is not None
