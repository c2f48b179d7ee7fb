"""Add queries to a JSON trigger set or remove them, and keep every other byte."""

import json
import re
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from authoring.catalog.set_documents import TriggerSetError
from authoring.catalog.trigger_sets import (
    TEXT_KEYS,
    WORD_KEYS,
    TriggerQuery,
    TriggerSet,
    label_in,
    label_key_of,
    masked_query,
    query_lists,
    read_unmasked,
    set_of,
)
from authoring.files import BOM, update_file
from authoring.fixtures.edit import comparable
from authoring.git import conflict_sides
from authoring.masking import Mask
from authoring.wording import without_hidden


def add_query(found: TriggerSet, query: str, should_trigger: bool) -> bool:
    """Append the query in the file's own shape and layout. Return False if it is already there."""
    query = without_hidden(query)

    def change(text: str) -> str:
        for existing in read_unmasked(found.path).queries:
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
    queries = iter(set_of(path, document).queries)
    for key, items in query_lists(path, document).items():
        kept = [not is_unwanted(masked_query(next(queries), mask)) for _ in items]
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
            found = set_of(path, json.loads(side.lstrip(BOM))) if side else None
        except (ValueError, RecursionError) as error:
            raise refusal from error
        if found and not found.is_editable:
            raise refusal
        return {query.phrase: query.is_positive for query in found.queries} if found else {}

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
    lists = query_lists(path, json.loads(text.lstrip(BOM)))
    fitting = [key for key in lists if label_in(key) in (None, label)]
    if not fitting:
        raise TriggerSetError("it has no list for a query with this label. Add one.", path)
    key = "train" if "train" in fitting else fitting[0]  # a validation list stays held out
    every_item = [item for items in lists.values() for item in items]
    new = _item_like(lists[key] or every_item, every_item, query, label, label_in(key))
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
    item[next(key for key in TEXT_KEYS if key in template)] = query
    if (key := label_key_of(template)) in WORD_KEYS:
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
