"""Tables in JSON Lines, and in documents: an array, pretty-printed objects, or an envelope."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import duckdb

from miner.errors import UnreadableError
from miner.logs.adapter import NO_FIELDS, Batch, Selection, TableAdapter, any_layout, shared
from miner.logs.content import Content
from miner.logs.sql import literal
from miner.logs.tables.columns import Column, columns_by_name
from miner.logs.tables.selection import Table, pointer, select_table

_ENVELOPE = re.compile(
    r'"(data|rows|results|items|records|logs|events|requests|entries)"\s*:\s*\[(?=\s*\{)'
)
_KEY = "key "  # the prefix of the entries in `Selection.surveys` that record a field's name
_BETWEEN_ROWS = re.compile(r"[\s,\[]*")


def is_document(content: Content) -> bool:
    is_pretty = re.match(rb'\s*\{[ \t\r]*\n\s*"', content.head)
    return bool(content.is_array or is_pretty or _envelope(content))


def _head(content: Content) -> str:
    return content.head.decode(errors="replace")


def _envelope(content: Content) -> re.Match[str] | None:
    """Matches the start of the list of rows, if the first object is a wrapper and not a row."""
    text = _head(content)
    if not text.lstrip().startswith("{") or not (found := _ENVELOPE.search(text)):
        return None
    try:
        before = json.loads(text[: found.end()] + "]}")
    except (ValueError, RecursionError):
        return None
    fields = (content.first_objects or [before])[0]
    is_row = "kind" in fields or (
        columns_by_name("phrase", fields) and columns_by_name("route", fields)
    )
    return None if is_row else found


def first_rows(content: Content) -> Iterator[dict[str, Any]]:
    text, envelope = _head(content), _envelope(content)
    index = envelope.end() if envelope else 0
    while gap := _BETWEEN_ROWS.match(text, index):
        try:
            row, index = json.JSONDecoder().raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            return
        if isinstance(row, dict):
            yield row


def as_lines(batch: Batch) -> Batch:
    return replace(batch, contents=[_as_lines(batch, content) for content in batch.contents])


def _as_lines(batch: Batch, content: Content) -> Content:
    envelope, lines = _envelope(content), content.next_copy()
    row = f"unnest(json_extract(json, '$.{envelope[1]}[*]'))" if envelope else "json"
    layout = "array" if content.is_array else "unstructured"
    scan = replace(batch, contents=[content]).json_values(layout)
    # Both steps are safe: JSON has line breaks only between values, and no raw control character
    # that could clash with the delimiter.
    rows = f"SELECT translate(row, chr(10) || chr(13), '') FROM (SELECT {row} AS row FROM {scan})"
    try:
        batch.db.execute(
            f"COPY ({rows}) TO {literal(str(lines.path))} "
            "(FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01')"
        )
    except duckdb.InvalidInputException as error:
        if "maximum_object_size" in str(error):
            raise
        raise UnreadableError(
            "the JSON is malformed or cut off. Export it again, or as JSON Lines, "
            "where only the broken rows are left out"
        ) from error
    return lines


def _select(batch: Batch) -> Selection:
    scan = batch.json_values()
    keys = [{entry for entry in batch.earlier if entry.startswith(_KEY)} for _ in batch.contents]
    # Scan every row, since a field can first appear anywhere.
    found = f"SELECT DISTINCT {batch.place}, unnest(json_keys(json)) FROM {scan}"
    for index, name in batch.db.execute(found).fetchall():
        keys[index].add(_KEY + name)
    key_entries = dict.fromkeys(shared([tuple(sorted(file_keys)) for file_keys in keys]), 1)
    names = [entry.removeprefix(_KEY) for entry in key_entries]
    selection = select_table(Table(scan, names, _text, _reason), batch)
    return replace(selection, surveys=[{**survey, **key_entries} for survey in selection.surveys])


def _text(name: str, inside: tuple[str, ...]) -> str:
    if not inside:
        return f"(json ->> {pointer((name,))})"
    # Exports often hold an object as a string of JSON.
    return f"(try_cast(json ->> {pointer((name,))} AS JSON) ->> {pointer(inside)})"


def _reason(chosen: dict[str, Column]) -> str:
    phrase = chosen["phrase"]
    kinds = (f"json_type(json, {pointer((name, *phrase.inside))})" for name in phrase.spellings)
    texts = ", ".join(_text(name, phrase.inside) for name in phrase.spellings)
    return f"""CASE coalesce({", ".join(kinds)}, if(coalesce({texts}) IS NULL, '', 'text'))
        WHEN '' THEN '{NO_FIELDS}'
        WHEN 'OBJECT' THEN 'phrase_not_text' WHEN 'ARRAY' THEN 'phrase_not_text' END"""


JSON = TableAdapter(
    "json",
    is_document,
    lambda batch: replace(_select(as_lines(batch)), has_lines=False),
    layout=any_layout,
)
JSON_LINES = TableAdapter(
    "jsonl",
    lambda content: any(content.first_objects),
    _select,
    line_by_line=True,
    layout=any_layout,
)
