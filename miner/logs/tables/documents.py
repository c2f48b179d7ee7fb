"""JSON that is not one row a line: an array, pretty-printed objects, or a list in an envelope."""

import json
import re
from collections.abc import Iterator
from typing import Any

import duckdb

from miner.errors import UnreadableError
from miner.logs.content import Content
from miner.logs.sql import json_values, literal
from miner.logs.tables.columns import usual_columns

_ENVELOPE = re.compile(
    r'"(data|rows|results|items|records|logs|events|requests|entries)"\s*:\s*\[(?=\s*\{)'
)
_BETWEEN_ROWS = re.compile(r"[\s,\[]*")


def is_document(content: Content) -> bool:
    is_pretty = re.match(rb'\s*\{[ \t\r]*\n\s*"', content.head)
    return bool(content.is_array or is_pretty or _envelope(content))


def _text(content: Content) -> str:
    return content.head.decode(errors="replace")


def _envelope(content: Content) -> re.Match[str] | None:
    """Where the list of rows opens, if the first object is no row itself."""
    text = _text(content)
    if not text.lstrip().startswith("{") or not (found := _ENVELOPE.search(text)):
        return None
    try:
        before = json.loads(text[: found.end()] + "]}")
    except (ValueError, RecursionError):
        return None
    fields = (content.first_objects or [before])[0]
    is_row = "kind" in fields or (
        usual_columns("phrase", fields) and usual_columns("route", fields)
    )
    return None if is_row else found


def first_rows(content: Content) -> Iterator[dict[str, Any]]:
    text, envelope = _text(content), _envelope(content)
    place = envelope.end() if envelope else 0
    while gap := _BETWEEN_ROWS.match(text, place):
        try:
            row, place = json.JSONDecoder().raw_decode(text, gap.end())
        except (ValueError, RecursionError):
            return
        if isinstance(row, dict):
            yield row


def as_lines(content: Content) -> Content:
    envelope, lines = _envelope(content), content.next_copy()
    row = f"unnest(json_extract(json, '$.{envelope[1]}[*]'))" if envelope else "json"
    scan = json_values(content, "array" if content.is_array else "unstructured")
    # JSON has line breaks only between values, and no raw control character to clash with.
    rows = f"SELECT translate(row, chr(10) || chr(13), '') FROM (SELECT {row} AS row FROM {scan})"
    try:
        content.db.execute(
            f"COPY ({rows}) TO {literal(str(lines.path))} "
            "(FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01')"
        )
    except duckdb.InvalidInputException as error:
        if "maximum_object_size" in str(error):
            raise
        raise UnreadableError(
            "the JSON is malformed or cut off. Export it again, or as JSON Lines, "
            "where a broken row costs only itself"
        ) from error
    return lines
