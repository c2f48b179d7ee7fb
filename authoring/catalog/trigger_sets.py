"""Read other tools' trigger sets.

A set holds lists of queries. A query's label is a field of its item, or the key of its list. It
says whether the set's skill must trigger, or names the skill that must.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from authoring.catalog.set_documents import TriggerSetError, is_json, load_document
from authoring.catalog.skills import Skill
from authoring.masking import BUILT_IN_MASK, Mask, masked_name
from miner.logs.json_lines import text_at
from miner.records import Expectation
from miner.store.spelling import Spelling

LONG_PROMPT_TOKENS = 2000
_SHAPES = (
    'Expected [{"query": "...", "should_trigger": true}], or "expected_skill" for the label, '
    'or such lists under "evals", "queries", or "train" and "validation".'
)
_LIST_KEYS = ("evals", "queries", "train", "validation")
_SKILL_KEYS = ("skill_name", "skill")  # the skill that a set, a group or a flag is about
_EXPECTED = re.compile(r"expect(?:ed)?[-_ ]?(?:skills?|route|intent)", re.IGNORECASE)
_NO_SKILL = ("", "none", "null", "nil", "~", "-", "n/a", "no_skill", "no-skill")
_FLAG_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MAX_GROUP_DEPTH = 3
TEXT_KEYS = (
    *("query", "prompt", "input", "text", "question", "utterance", "phrase", "request"),
    *("user_prompt", "user_input", "message", "intent"),
)
_FLAG_KEYS = ("should_trigger", "shouldTrigger", "should-trigger")
WORD_KEYS = ("type", "expected", "label")  # whose value is a label such as should-not-trigger
_SHOULD = r"should[-_ ]?(not[-_ ]?)?trigger"
_LABEL = re.compile(rf"{_SHOULD}(?:[-_]?(?:queries|prompts))?", re.IGNORECASE)


class NotATriggerSetError(TriggerSetError):
    """The file can be parsed, but has none of the known shapes of a trigger set."""


class OtherEvalsError(NotATriggerSetError):
    """The file is another kind of eval: the results of a run, or tests of what a skill does."""


@dataclass(frozen=True, slots=True, kw_only=True)
class TriggerQuery(Expectation):
    """One query of a trigger set. Unlike a fixture row, it has no minimum confidence."""

    number: int  # its place in the file, from 1
    id: str | int | None = None
    named: tuple[str, ...] = ()  # the skills that `is_positive` is about, if the set names them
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
    is_editable: bool = False  # plain JSON lists about one skill, which trigmine can add to
    names_skills: bool = False  # its queries say which skill they are about

    @property
    def very_long(self) -> list[TriggerQuery]:
        return [query for query in self.queries if query.tokens > LONG_PROMPT_TOKENS]


def read_trigger_set(
    path: Path, skill: str = "", mask: Mask = BUILT_IN_MASK, known: Collection[str] = ()
) -> TriggerSet:
    """Read every item as an expectation of `skill`. An invalid item is an error, not skipped.

    `known` are the catalog's names, which a set may use as keys. If the set names skills, pass it
    on to `for_skill`.
    """
    found = read_unmasked(path, skill, known)
    return replace(found, queries=tuple(masked_query(query, mask) for query in found.queries))


def read_unmasked(path: Path, skill: str = "", known: Collection[str] = ()) -> TriggerSet:
    document = load_document(path, _SHAPES, (*TEXT_KEYS, *_FLAG_KEYS, *_LIST_KEYS))
    return set_of(path, document, skill, known)


def for_skill(found: TriggerSet, skill: Skill, *, is_own: bool) -> TriggerSet:
    """The queries that test this skill.

    In its own set, a query for another skill is a negative. In a set for the whole catalog, that
    query is left to the other skill's test, so that it is judged once.
    """
    spelling = Spelling(dict.fromkeys(skill.names, skill.id))
    queries = []
    for query in found.queries:
        # Other tools may put any plugin's name before a skill that is in none here.
        names = (name if skill.plugin else name.rpartition(":")[2] for name in query.named)
        is_for_any = is_own or not (found.names_skills and query.is_positive)
        if any(spelling.of(name) in skill.names for name in names) or (
            is_for_any and not query.named
        ):
            queries.append(replace(query, skill=skill.id))
        elif is_own and (query.is_positive or query.target):
            queries.append(replace(query, skill=skill.id, is_positive=False, target=query.named[0]))
    return replace(found, queries=tuple(_without_own_target(query, skill) for query in queries))


def _without_own_target(query: TriggerQuery, skill: Skill) -> TriggerQuery:
    is_other = query.target and query.target.rpartition(":")[2] not in skill.names
    return query if is_other else replace(query, target=None)


def masked_query(query: TriggerQuery, mask: Mask) -> TriggerQuery:
    item_id = mask(query.id) if isinstance(query.id, str) else query.id
    target, named = query.target and masked_name(query.target), map(masked_name, query.named)
    return replace(
        query, phrase=mask.phrase(query.phrase), id=item_id, target=target, named=tuple(named)
    )


def set_of(
    path: Path, document: object, skill: str = "", known: Collection[str] = ()
) -> TriggerSet:
    items = list(_grouped_items(document, known))
    is_grouped = any(group for *_, group in items)
    lists = {} if is_grouped else query_lists(path, document)
    if not is_grouped:
        items = [(item, label_in(key), None) for key, some in lists.items() for item in some]
        if items and all(label is None and _is_task_eval(item) for item, label, _ in items):
            raise OtherEvalsError(
                f'its items have a "prompt" and no "should_trigger", so they test what a '
                f"skill does, not when it triggers. {_SHAPES}",
                path,
            )
    queries = tuple(_query(path, skill, number, *item) for number, item in enumerate(items, 1))
    name = _skill_name(path, document)
    if is_grouped or any(_expected_key(item) for item, *_ in items):
        return TriggerSet(path, "expected-skill", name, queries, names_skills=True)
    if isinstance(document, dict):
        shape = "trigger-evals" if list(lists) == ["evals"] else "/".join(lists)
    else:
        shape = "evals" if any(query.id is not None for query in queries) else "skill-creator"
    return TriggerSet(path, shape, name, queries, is_editable=is_json(path))


def _skill_name(path: Path, document: object) -> str | None:
    fields = document if isinstance(document, dict) else {}
    if not isinstance(name := fields.get("skill_name"), str | None):
        raise TriggerSetError(f'"skill_name" is {_kind(name)}. Write the name as text.', path)
    return name or text_at(fields, "skill") or None


def _grouped_items(
    value: object, known: Collection[str], group: str | None = None, depth: int = 0
) -> Iterator[tuple[object, bool | None, str | None]]:
    """The items of a set with a group for each skill, each with its list's label and its skill."""
    if isinstance(value, dict) and depth <= _MAX_GROUP_DEPTH:
        if depth:
            group = next(filter(None, (text_at(value, k) for k in (*_SKILL_KEYS, "name"))), group)
        for key, inner in value.items():
            label = label_in(key)
            if isinstance(inner, list) and group and (label is not None or key in _LIST_KEYS):
                yield from ((item, label, group) for item in inner)
            elif not group and (key in known or key == "skills" or depth):
                yield from _grouped_items(inner, known, None if key == "skills" else key, depth + 1)
    elif isinstance(value, list) and group:
        yield from ((item, None if _is_labelled(item) else True, group) for item in value)
    elif isinstance(value, list) and depth <= _MAX_GROUP_DEPTH:
        for item in value:
            if isinstance(item, dict) and item.keys().isdisjoint(TEXT_KEYS):
                yield from _grouped_items(item, known, None, depth + 1)


def query_lists(path: Path, document: object) -> dict[str, list[Any]]:
    """The lists of queries by their keys, in the file's order. A bare list has the empty key."""
    if isinstance(document, list):
        return {"": document}
    fields = document if isinstance(document, dict) else {}
    lists = {
        key: items
        for key, items in fields.items()
        if isinstance(items, list)
        and key != "results"
        and (key in _LIST_KEYS or label_in(key) is not None or any(map(_is_labelled, items)))
    }
    if not lists and "results" in fields:
        raise OtherEvalsError("these are the results of a run. Give its trigger set.", path)
    if not lists:
        raise NotATriggerSetError(f"not a trigger set. {_SHAPES}", path)
    return lists


def label_in(words: object) -> bool | None:
    """The label in a list's key or an item's type, such as False for should_not_trigger.

    Returns None if the words are not a label.
    """
    match = _LABEL.fullmatch(words) if isinstance(words, str) else None
    return not match[1] if match else None


def label_key_of(item: object) -> str | None:
    fields = item if isinstance(item, dict) else {}
    worded = (key for key in WORD_KEYS if label_in(fields.get(key)) is not None)
    return next((key for key in _FLAG_KEYS if key in fields), None) or next(worded, None)


def _expected_key(item: object) -> str | None:
    """The field that names the item's skill."""
    fields = item if isinstance(item, dict) else {}
    named = (key for key in _SKILL_KEYS if key in fields)
    return next(filter(_EXPECTED.fullmatch, fields), None) or next(named, None)


def _is_labelled(item: object) -> bool:
    has_text = isinstance(item, dict) and not item.keys().isdisjoint(TEXT_KEYS)
    return bool(label_key_of(item) or (has_text and _expected_key(item)))


def _is_task_eval(item: object) -> bool:
    return isinstance(item, dict) and "prompt" in item and not _is_labelled(item)


def _names_in(value: object) -> tuple[str, ...] | None:
    """The skills in an item's field, without versions. None if it holds something else."""
    values = value if isinstance(value, list) else [] if value in (None, False) else [value]
    if not all(isinstance(one, str) for one in values):
        return None
    names = (name.strip() for one in values for name in re.split("[,;|]", str(one)))
    return tuple(re.sub("(?<=.)@.*", "", n) for n in names if n.lower() not in _NO_SKILL)


def _query(
    path: Path, skill: str, number: int, item: object, list_label: bool | None, group: str | None
) -> TriggerQuery:
    def error(problem: str) -> TriggerSetError:
        return TriggerSetError(f"item {number}: {problem}", path)

    if isinstance(item, str) and list_label is not None:
        item = {"query": item}
    if not isinstance(item, dict):
        raise error(f"it is {_kind(item)}, not an object. {_SHAPES}")
    text_key, label_key = next((key for key in TEXT_KEYS if key in item), None), label_key_of(item)
    expected_key = _expected_key(item)
    if text_key is None or not (label_key or expected_key or list_label is not None):
        missing = "should_trigger" if text_key else "query"
        raise error(f'it has no "{missing}". Add it, or remove the item.')
    query, item_id = item[text_key], item.get("id")
    named = _names_in(item[expected_key]) if expected_key else None
    if expected_key and named is None:
        raise error(f'"{expected_key}" is {_kind(item[expected_key])}. Write a name, or null.')
    label = item[label_key] if label_key else list_label
    if not label_key and expected_key and list_label is not False:
        label = bool(named)
    if label_key in WORD_KEYS:
        label = label_in(label)
    if not isinstance(query, str) or not query.replace("\0", "").strip():
        raise error(f'"query" is {_kind(query)}. Write what a user would ask, or remove the item.')
    if any("\ud800" <= character <= "\udfff" for character in query):
        raise error(r'"query" has a lone \u surrogate. Complete or remove that character.')
    if isinstance(label, str):  # spreadsheets write "FALSE"
        label = _FLAG_WORDS.get(label.strip().lower(), label)
    if not isinstance(label, bool):
        raise error(f'"should_trigger" is {_kind(label)}. Write true or false.')
    if isinstance(item_id, bool) or not isinstance(item_id, str | int | None):
        raise error(f'"id" is {_kind(item_id)}. Write text or a whole number.')
    # A negative's expected skill is where it belongs, unless that is the skill under test.
    target = named[0] if named and not label and expected_key not in _SKILL_KEYS else None
    if group and (not label or not named):
        named = (group,)
    return TriggerQuery(
        skill,
        query,
        label,
        target,
        min_confidence=0.0,
        number=number,
        id=item_id,
        named=named or (),
        unmasked_phrase=query,
    )


def _kind(value: object) -> str:
    """Describe a JSON value for an error message. Text is never quoted, since it is unmasked."""
    if isinstance(value, str):
        return "other text" if value.strip() else "empty"
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return json.dumps(value) if isinstance(value, bool | None) else "a number"
