"""Read and edit other tools' trigger sets.

A set holds JSON lists of queries. A query's label is a field of its item, or the key of its list.
"""

import json
import os
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from authoring.catalog.skills import Skill, file_stem, is_skill
from authoring.files import BOM, load_json, update_file
from authoring.fixtures.edit import comparable
from authoring.git import conflict_sides
from authoring.masking import BUILT_IN_MASK, Mask
from authoring.wording import without_hidden
from miner.errors import Diagnostic, TrigmineError
from miner.records import Expectation

PROJECT_SETS = Path("tests", "evals", "triggers")
LONG_PROMPT_TOKENS = 2000
DEFAULT_TRIGGER_SET = Path("evals", "evals.json")
# A skill's folder can hold any amount of data, and every run of `gaps` looks through it.
_MAX_SEARCH_DEPTH = 3
_BYTES_SNIFFED = 64 * 1024
_SHAPES = (
    'Expected [{"query": "...", "should_trigger": true}], '
    'or such lists under "evals", "queries", or "train" and "validation".'
)
_LIST_KEYS = ("evals", "queries", "train", "validation")
_TEXT_KEYS = ("query", "prompt", "input", "text")
_FLAG_KEYS = ("should_trigger", "shouldTrigger", "should-trigger")
_WORD_KEYS = ("type", "expected", "label")  # whose value is a label such as should-not-trigger
_SHOULD = r"should[-_ ]?(not[-_ ]?)?trigger"
_LABEL = re.compile(rf"{_SHOULD}(?:[-_]?(?:queries|prompts))?", re.IGNORECASE)
_QUOTED_LABEL = re.compile(f'"{_SHOULD}'.encode(), re.IGNORECASE)
_SET_PATH = re.compile(r"trigger.*(eval|test)|(eval|test).*trigger", re.IGNORECASE)


class TriggerSetError(TrigmineError):
    """A trigger set that cannot be used."""


class NotATriggerSetError(TriggerSetError):
    """The file is valid JSON, but has none of the known shapes of a trigger set."""


class OtherEvalsError(NotATriggerSetError):
    """The file is another kind of eval: the results of a run, or tests of what a skill does."""


@dataclass(frozen=True, slots=True, kw_only=True)
class TriggerQuery(Expectation):
    """One query of a trigger set. Unlike a fixture row, it has no target or minimum confidence."""

    number: int  # its place in the file, from 1
    id: str | int | None = None
    unmasked_phrase: str = field(repr=False)

    @property
    def tokens(self) -> float:
        """The estimated token count. Across scripts, bytes predict it better than characters."""
        return len(self.unmasked_phrase.encode()) / 4


@dataclass(frozen=True, slots=True)
class TriggerSet:
    path: Path
    shape: str  # skill-creator, evals or trigger-evals; else its lists' keys, as train/validation
    skill_name: str | None
    queries: tuple[TriggerQuery, ...]

    @property
    def very_long(self) -> list[TriggerQuery]:
        return [query for query in self.queries if query.tokens > LONG_PROMPT_TOKENS]


def read_trigger_set(path: Path, skill: str = "", mask: Mask = BUILT_IN_MASK) -> TriggerSet:
    """Read every item as an expectation of `skill`. An invalid item is an error, not skipped."""
    found = _read_unmasked(path, skill)
    return replace(found, queries=tuple(_masked(query, mask) for query in found.queries))


def _read_unmasked(path: Path, skill: str = "") -> TriggerSet:
    document = load_json(path, TriggerSetError, _SHAPES, (*_TEXT_KEYS, *_FLAG_KEYS, *_LIST_KEYS))
    return _set_of(path, document, skill)


def _masked(query: TriggerQuery, mask: Mask) -> TriggerQuery:
    item_id = mask(query.id) if isinstance(query.id, str) else query.id
    return replace(query, phrase=mask.phrase(query.phrase), id=item_id)


def _set_of(path: Path, document: object, skill: str = "") -> TriggerSet:
    lists = _lists(path, document)
    items = [(item, _label_in(key)) for key, some in lists.items() for item in some]
    if items and all(label is None and _is_task_eval(item) for item, label in items):
        raise OtherEvalsError(
            f'its items have a "prompt" and no "should_trigger", so they test what a '
            f"skill does, not when it triggers. {_SHAPES}",
            path,
        )
    queries = tuple(_query(path, skill, number, *item) for number, item in enumerate(items, 1))
    if not isinstance(document, dict):
        has_ids = any(query.id is not None for query in queries)
        return TriggerSet(path, "evals" if has_ids else "skill-creator", None, queries)
    name = document.get("skill_name")
    if not isinstance(name, str | None):
        raise TriggerSetError(f'"skill_name" is {_kind(name)}. Write the name as text.', path)
    shape = "trigger-evals" if list(lists) == ["evals"] else "/".join(lists)
    return TriggerSet(path, shape, name or None, queries)


def _lists(path: Path, document: object) -> dict[str, list[Any]]:
    """The lists of queries by their keys, in the file's order. A bare list has the empty key."""
    if isinstance(document, list):
        return {"": document}
    fields = document if isinstance(document, dict) else {}
    lists = {
        key: items
        for key, items in fields.items()
        if isinstance(items, list)
        and key != "results"
        and (key in _LIST_KEYS or _label_in(key) is not None or any(map(_label_key, items)))
    }
    if not lists and "results" in fields:
        raise OtherEvalsError("these are the results of a run. Give its trigger set.", path)
    if not lists:
        raise NotATriggerSetError(f"not a trigger set. {_SHAPES}", path)
    return lists


def add_query(found: TriggerSet, query: str, should_trigger: bool) -> bool:
    """Append the query in the file's own shape and layout. Return False if it is already there."""
    query = without_hidden(query)

    def change(text: str) -> str:
        for existing in _read_unmasked(found.path).queries:
            if comparable(existing.unmasked_phrase) == comparable(query):
                if existing.is_positive == should_trigger:
                    return text
                raise TriggerSetError(
                    f"item {existing.number} has this query with the opposite label. "
                    "Correct or remove that item.",
                    found.path,
                )
        return _with_query(found.path, text, query, should_trigger)

    before, after = update_file(found.path, change)
    return before != after


def remove_queries(
    text: str, is_unwanted: Callable[[TriggerQuery], bool], path: Path, mask: Mask
) -> str:
    """The set's text with the unwanted items removed and nothing else changed."""
    document = json.loads(text.lstrip(BOM))
    queries = iter(_set_of(path, document).queries)
    for key, items in _lists(path, document).items():
        kept = [not is_unwanted(_masked(next(queries), mask)) for _ in items]
        if not all(kept):
            start, end = _span_of(path, text, key, items)
            text = text[:start] + _filter_array(text[start:end], kept) + text[end:]
    return text


def merge_sets(text: str, path: Path) -> str:
    """Resolve a merge conflict by keeping both sides' queries, if each side only added queries."""
    refusal = TriggerSetError(
        "the two sides of this merge did more than add queries, so it is left as it is. "
        "Resolve it by hand.",
        path,
    )

    def labels(side: str | None) -> dict[str, bool]:
        try:
            queries = _set_of(path, json.loads(side.lstrip(BOM))).queries if side else ()
        except (ValueError, RecursionError) as error:
            raise refusal from error
        return {query.phrase: query.is_positive for query in queries}

    if not (sides := conflict_sides(text, path)):
        raise refusal
    ours, theirs, base = map(labels, (sides.ours, sides.theirs, sides.base))
    added = {query: label for query, label in theirs.items() if ours.get(query) != label}
    if (ours.items() ^ theirs.items()) & base.items() or ours == theirs == base:
        raise refusal
    text = sides.ours
    for query, label in added.items():
        text = _with_query(path, text, query, label)
    return text


def _with_query(path: Path, text: str, query: str, label: bool) -> str:
    lists = _lists(path, json.loads(text.lstrip(BOM)))
    fitting = [key for key in lists if _label_in(key) in (None, label)]
    if not fitting:
        raise TriggerSetError("it has no list for a query with this label. Add one.", path)
    key = "train" if "train" in fitting else fitting[0]  # a validation list stays held out
    every_item = [item for items in lists.values() for item in items]
    new = _item_like(lists[key] or every_item, every_item, query, label, _label_in(key))
    start, end = _span_of(path, text, key, lists[key])
    return text[:start] + _appended(text[start:end], new) + text[end:]


def _span_of(path: Path, text: str, key: str, items: list[Any]) -> tuple[int, int]:
    """The start and end offsets in `text` of the list under this key."""
    opening = rf"{re.escape(json.dumps(key))}\s*:\s*(?=\[)" if key else r"(?=\[)"
    for match in re.finditer(opening, text):
        found, end = json.JSONDecoder().raw_decode(text, match.end())
        if found == items:
            return match.end(), end
    raise TriggerSetError("the list's key is written with escapes. Edit the set by hand.", path)


def _filter_array(array: str, kept: list[bool]) -> str:
    """The array's text with only the items that are kept, each spaced as it was."""
    pieces, start = [], 1
    for is_kept in kept:
        spacing = len(array[start:]) - len(array[start:].lstrip())
        _, end = json.JSONDecoder().raw_decode(array, start + spacing)
        pieces += [array[start:end]] if is_kept else []
        start = array.find(",", end) + 1
    return f"[{','.join(pieces)}{array[end:]}" if pieces else "[]"


def _item_like(
    siblings: list[Any], every_item: list[Any], query: str, label: bool, list_label: bool | None
) -> str | dict[str, object]:
    template = siblings[-1] if siblings else {"query": "", "should_trigger": True}
    if isinstance(template, str):
        return query
    item: dict[str, object] = {}
    if (last_id := template.get("id")) is not None:
        taken = {str(other.get("id")) for other in every_item if isinstance(other, dict)}
        number = next(n for n in count(len(every_item) + 1) if str(n) not in taken)
        item["id"] = number if isinstance(last_id, int) else str(number)
    item[next(key for key in _TEXT_KEYS if key in template)] = query
    if (key := _label_key(template)) in _WORD_KEYS:
        sep = "_" if "_" in str(template[key]) else "-"
        item[str(key)] = ("should-trigger" if label else "should-not-trigger").replace("-", sep)
    elif key or list_label is None:
        item[key or "should_trigger"] = label
    return item


def _appended(array: str, item: str | dict[str, object]) -> str:
    """The array's text with the item appended, using the same whitespace as the first item."""
    spacing = re.match(r"\[(\s*)(?:\{(\s*))?", array)
    assert spacing
    outer, inner = spacing[1], spacing[2] or ""
    written = json.dumps(item, ensure_ascii=False, separators=(f",{inner or ' '}", ": "))
    if isinstance(item, dict):
        closing = outer if "\n" in inner else inner
        written = f"{{{inner}{written[1:-1]}{closing}}}"
    head = array[:-1].rstrip()
    return head + ("" if head == "[" else f",{outer or ' '}") + written + array[len(head) :]


def sets_of(
    skill: Skill, project_root: Path, warn: Callable[[str], None] = warnings.warn
) -> list[TriggerSet]:
    """The skill's trigger sets. A set that cannot be used is skipped, with a warning."""
    sets, refusals = find_sets(skill, project_root)
    for refusal in refusals.values():
        warn(str(refusal))
    return sets


def find_sets(skill: Skill, project_root: Path) -> tuple[list[TriggerSet], dict[Path, Diagnostic]]:
    """Return the skill's trigger sets and, by path, the reason for each set that was left out.

    Sets in the skill's folder come first, then the project's tests/evals/triggers/NAME.json.
    """
    in_project = project_root / PROJECT_SETS / f"{file_stem(skill.id)}.json"
    default = skill.folder / DEFAULT_TRIGGER_SET
    files = list(_json_files(skill.folder))
    likely = {in_project, *(path for path in files if _may_be_set(path, skill.folder))}
    paths = [path for path in files if path == default or path in likely]
    if os.path.lexists(in_project) and in_project not in paths:
        paths.append(in_project)
    sets, refusals = [], {}
    for path in paths:
        try:
            found = read_trigger_set(path, skill.id, skill.mask)
        except TriggerSetError as error:
            is_unknown = path in likely and not isinstance(error, OtherEvalsError)
            if path == in_project or is_unknown or not isinstance(error, NotATriggerSetError):
                refusals[path] = error.diagnostic.with_note("Until then this set is left out.")
            continue
        if found.skill_name in (None, *skill.names):
            sets.append(found)
        else:
            message = (
                f"its skill_name is {found.skill_name!r}, so it is left out for "
                f"{skill.id}. Correct the name, or move the file."
            )
            refusals[path] = Diagnostic("other_skill", message, path)
    return sets, refusals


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
        elif depth < _MAX_SEARCH_DEPTH and entry.is_dir():
            holds_results = (folder.name, name) == ("evals", "workspace")
            if not holds_results and not is_skill(folder / name):
                yield from _json_files(folder / name, depth + 1)


def _may_be_set(path: Path, folder: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(_BYTES_SNIFFED)
    except OSError:
        return True  # so that the caller tries to read it, and reports the error
    has_set_name = _SET_PATH.search(path.relative_to(folder).as_posix())
    # UTF-16 pads ASCII with NUL.
    return bool(has_set_name or _QUOTED_LABEL.search(start.replace(b"\0", b"")))


def _label_in(words: object) -> bool | None:
    """The label in a list's key or an item's type, such as False for should_not_trigger.

    Returns None if the words are not a label.
    """
    match = _LABEL.fullmatch(words) if isinstance(words, str) else None
    return not match[1] if match else None


def _label_key(item: object) -> str | None:
    fields = item if isinstance(item, dict) else {}
    worded = (key for key in _WORD_KEYS if _label_in(fields.get(key)) is not None)
    return next((key for key in _FLAG_KEYS if key in fields), None) or next(worded, None)


def _is_task_eval(item: object) -> bool:
    return isinstance(item, dict) and "prompt" in item and not _label_key(item)


def _query(
    path: Path, skill: str, number: int, item: object, list_label: bool | None
) -> TriggerQuery:
    def error(problem: str) -> TriggerSetError:
        return TriggerSetError(f"item {number}: {problem}", path)

    if isinstance(item, str) and list_label is not None:
        item = {"query": item}
    if not isinstance(item, dict):
        raise error(f"it is {_kind(item)}, not an object. {_SHAPES}")
    text_key, label_key = next((key for key in _TEXT_KEYS if key in item), None), _label_key(item)
    if text_key is None or (label_key is None and list_label is None):
        missing = "should_trigger" if text_key else "query"
        raise error(f'it has no "{missing}". Add it, or remove the item.')
    query, item_id = item[text_key], item.get("id")
    label = item[label_key] if label_key else list_label
    if label_key in _WORD_KEYS:
        label = _label_in(label)
    if not isinstance(query, str) or not query.replace("\0", "").strip():
        raise error(f'"query" is {_kind(query)}. Write what a user would ask, or remove the item.')
    if any("\ud800" <= character <= "\udfff" for character in query):
        raise error(r'"query" has a lone \u surrogate. Complete or remove that character.')
    if isinstance(label, str):  # spreadsheets write "FALSE"
        label = {"true": True, "false": False}.get(label.strip().lower(), label)
    if not isinstance(label, bool):
        raise error(f'"should_trigger" is {_kind(label)}. Write true or false.')
    if isinstance(item_id, bool) or not isinstance(item_id, str | int | None):
        raise error(f'"id" is {_kind(item_id)}. Write text or a whole number.')
    return TriggerQuery(
        skill, query, label, min_confidence=0.0, number=number, id=item_id, unmasked_phrase=query
    )


def _kind(value: object) -> str:
    """Describe a JSON value for an error message. Text is never quoted, since it is unmasked."""
    if isinstance(value, str):
        return "other text" if value.strip() else "empty"
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return json.dumps(value) if isinstance(value, bool | None) else "a number"
