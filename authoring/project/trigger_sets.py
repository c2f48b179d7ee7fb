"""Other tools' trigger sets: JSON lists of `query` and `should_trigger`, told apart by shape."""

import json
import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from authoring.project.json_files import load_json
from authoring.project.skill import Skill, is_skill
from miner.errors import TrigmineError
from miner.evidence.records import Expectation

Shape = Literal["skill-creator", "evals", "trigger-evals"]

PROJECT_SETS = Path("tests", "evals", "triggers")
_USUAL_SET = Path("evals", "evals.json")
# A skill's folder can hold any amount of data, and every run of `gaps` looks through it.
_DEEPEST = 3
_BYTES_SNIFFED = 64 * 1024
_SHAPES = (
    'Expected [{"query": "...", "should_trigger": true}], '
    'or that list under "evals" beside "skill_name".'
)


class TriggerSetError(TrigmineError):
    """A trigger set that cannot be used."""


class NotATriggerSetError(TriggerSetError):
    """Valid JSON that is about something else."""


@dataclass(frozen=True, slots=True)
class TriggerQuery:
    number: int  # its place in the file, from 1
    query: str  # as in the file: not masked
    should_trigger: bool
    id: str | int | None = None


@dataclass(frozen=True, slots=True)
class TriggerSet:
    path: Path
    shape: Shape
    skill_name: str | None
    queries: tuple[TriggerQuery, ...]

    def expectations(self, skill: str) -> list[Expectation]:
        """A set names no target and no confidence, so a negative reads as `→ none`."""
        return [Expectation(skill, q.query, q.should_trigger, None, 0.0) for q in self.queries]


def read_trigger_set(path: Path) -> TriggerSet:
    """All of the file or an error: no item is passed over."""
    document = load_json(path, TriggerSetError, _SHAPES, ("query", "should_trigger", "evals"))
    items = document.get("evals") if isinstance(document, dict) else document
    if isinstance(document, dict) and items is None and "results" in document:
        raise NotATriggerSetError(f"{path}: these are the results of a run. Give the set it ran.")
    if not isinstance(items, list):
        raise NotATriggerSetError(f"{path}: not a trigger set. {_SHAPES}")
    if items and all(map(_is_task_eval, items)):
        raise NotATriggerSetError(
            f'{path}: its items have a "prompt" and no "should_trigger", so they test what a '
            f"skill does, not when it triggers. {_SHAPES}"
        )
    queries = tuple(_query(path, number, item) for number, item in enumerate(items, 1))
    if not isinstance(document, dict):
        has_ids = any(query.id is not None for query in queries)
        return TriggerSet(path, "evals" if has_ids else "skill-creator", None, queries)
    name = document.get("skill_name")
    if not isinstance(name, str | None):
        raise TriggerSetError(f'{path}: "skill_name" is {_kind(name)}. Write the name as text.')
    return TriggerSet(path, "trigger-evals", name or None, queries)


def sets_of(
    skill: Skill, project_root: Path, warn: Callable[[str], None] = warnings.warn
) -> list[TriggerSet]:
    """Those in the skill's folder, then tests/evals/triggers/NAME.json. A broken one warns."""
    in_project = project_root / PROJECT_SETS / f"{skill.id}.json"
    usual = skill.folder / _USUAL_SET
    paths = [path for path in _json_files(skill.folder) if path == usual or _may_be_set(path)]
    if os.path.lexists(in_project) and in_project not in paths:
        paths.append(in_project)
    sets = []
    for path in paths:
        try:
            found = read_trigger_set(path)
        except TriggerSetError as error:
            if path == in_project or not isinstance(error, NotATriggerSetError):
                warn(f"{error} Until then this set is left out.")
            continue
        if found.skill_name in (None, skill.id):
            sets.append(found)
        else:
            warn(
                f"{path}: its skill_name is {found.skill_name!r}, so it is left out for "
                f"{skill.id}. Correct the name, or move the file."
            )
    return sets


def _json_files(folder: Path, depth: int = 0) -> Iterator[Path]:
    try:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
    except OSError:  # the catalog warns about a folder that cannot be opened
        return
    for entry in entries:
        name = entry.name
        if name.startswith(".") or name == "node_modules":
            continue
        if name.lower().endswith(".json"):
            yield folder / name
        elif depth < _DEEPEST and entry.is_dir():
            holds_results = (folder.name, name) == ("evals", "workspace")
            if not holds_results and not is_skill(folder / name):
                yield from _json_files(folder / name, depth + 1)


def _may_be_set(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(_BYTES_SNIFFED)
    except OSError:
        return True  # reading it gives the warning
    return b'"should_trigger"' in start.replace(b"\0", b"")  # UTF-16 pads ASCII with NUL


def _is_task_eval(item: object) -> bool:
    return isinstance(item, dict) and "prompt" in item and "should_trigger" not in item


def _query(path: Path, number: int, item: object) -> TriggerQuery:
    def error(problem: str) -> TriggerSetError:
        return TriggerSetError(f"{path}: item {number}: {problem}")

    if not isinstance(item, dict):
        raise error(f"it is {_kind(item)}, not an object. {_SHAPES}")
    for key in ("query", "should_trigger"):
        if key not in item:
            raise error(f'it has no "{key}". Add it, or remove the item.')
    query, label, item_id = item["query"], item["should_trigger"], item.get("id")
    if not isinstance(query, str) or not query.replace("\0", "").strip():
        raise error(f'"query" is {_kind(query)}. Write what a user would ask, or remove the item.')
    if any("\ud800" <= character <= "\udfff" for character in query):
        raise error(r'"query" holds half of a \u pair. Complete or remove that character.')
    if isinstance(label, str):  # spreadsheets write "FALSE"
        label = {"true": True, "false": False}.get(label.strip().lower(), label)
    if not isinstance(label, bool):
        raise error(f'"should_trigger" is {_kind(label)}. Write true or false.')
    if isinstance(item_id, bool) or not isinstance(item_id, str | int | None):
        raise error(f'"id" is {_kind(item_id)}. Write text or a whole number.')
    return TriggerQuery(number, query, label, item_id)


def _kind(value: object) -> str:
    """Never the text itself, which has not been masked."""
    if isinstance(value, str):
        return "other text" if value.strip() else "empty"
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return json.dumps(value) if isinstance(value, bool | None) else "a number"
