"""Getting rows and values out of loosely typed telemetry, and --map for such rows."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from miner.database import connect
from miner.errors import UnreadableError
from miner.logs.adapter import (
    BROKEN,
    MAX_PHRASE_CHARACTERS,
    OTHER_KIND,
    ROUTE_SEPARATOR,
    Batch,
    Reading,
)
from miner.logs.content import Content
from miner.logs.json_lines import MAX_LINE_BYTES, JsonObject, objects_of
from miner.logs.tables.columns import FIELDS
from miner.logs.tables.delimited import find_header
from miner.logs.tables.json_rows import JSON_LINES
from miner.query import ReadOptions

SKILL_TOOLS = ("skill", "activate_skill")
_SKILL_KEYS = ("skill", "skill_name", "name", "command")
_TEXT_KEYS = ("messages", "query", "prompt", "question", "input", "message", "text", "content")
_MAX_NESTING = 8


def as_text(value: Any) -> str | None:
    is_scalar = isinstance(value, str | int | float) and not isinstance(value, bool)
    return str(value) or None if is_scalar else None


def decoded(value: Any) -> Any:
    """Parses the value if it is a JSON string. Some exporters write structures that way."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            return orjson.loads(value)
        except orjson.JSONDecodeError:
            return value
    return value


def at_path(value: Any, path: str, null: Any = None) -> Any:
    """Follows a dotted path, also into JSON strings and through keys that hold dots."""
    value = decoded(value)
    if isinstance(value, list):
        value = {str(place): item for place, item in enumerate(value)}
    if not isinstance(value, dict):
        return None
    if path in value:
        return null if value[path] is None else value[path]
    keys = (key for key in value if path.startswith(f"{key}."))
    inner = (at_path(value[key], path[len(key) + 1 :], null) for key in keys)
    return next((found for found in inner if found is not None), None)


def user_text(value: Any, depth: int = 0) -> str | None:
    """Plain text, or the last thing that the user said in a list of messages."""
    if depth > _MAX_NESTING:
        return None
    inner = decoded(value) if not depth else value
    if isinstance(inner, dict):
        keys = (key for key in (*_TEXT_KEYS, "parts") if key in inner)
        return next(filter(None, (user_text(inner[key], depth + 1) for key in keys)), None)
    if not isinstance(inner, list):
        return inner or None if isinstance(inner, str) else None
    items = objects_of(inner)
    if any("role" in item for item in items):
        said = (user_text(item, depth + 1) for item in items[::-1] if item.get("role") == "user")
        return next(filter(None, said), None)
    parts = (user_text(item, depth + 1) for item in items if item.get("type", "text") == "text")
    return "\n".join(filter(None, parts)) or None


def skill_in(arguments: Any) -> str | None:
    """The skill that a call of the skill tool names."""
    arguments = decoded(arguments)
    if isinstance(arguments, dict):
        return next(filter(None, (as_text(arguments.get(key)) for key in _SKILL_KEYS)), None)
    # Exporters cut long values, and half a JSON object is not a name.
    name = as_text(arguments)
    return name if name and not name.startswith(("{", "[", "<")) else None


def is_skill_tool(name: Any, chosen: str | None) -> bool:
    return isinstance(name, str) and name.lower() in ((chosen.lower(),) if chosen else SKILL_TOOLS)


_DOCUMENT_START = re.compile(rb"\s*(\[|\{[^\n]*(?<=[\[{,])[ \t\r]*\n\s+[\"{]|\{[ \t\r]*\n)")
_SPACE = re.compile(r"\s*")


def is_document(content: Content) -> bool:
    return bool(_DOCUMENT_START.match(content.head))


def objects_in(content: Content, reading: Reading) -> Iterator[JsonObject]:
    """The file's JSON objects. Broken input is counted here; the caller counts the rest."""
    return _documents(content, reading) if is_document(content) else reading.objects_in(content)


def rows_in(content: Content, reading: Reading) -> Iterator[JsonObject]:
    """The rows of a CSV file, or otherwise the same as `objects_in`."""
    is_csv = len(csv_header(content)) > 1 and not content.first_objects
    return _csv_rows(content, reading) if is_csv else objects_in(content, reading)


def csv_header(content: Content) -> list[str]:
    return [] if content.is_json else list(find_header(content, ReadOptions()).names)


def _csv_rows(content: Content, reading: Reading) -> Iterator[JsonObject]:
    csv.field_size_limit(MAX_LINE_BYTES)
    with content.path.open(encoding="utf-8", errors="replace", newline="") as file:
        header = find_header(content, ReadOptions())
        lines, names = csv.reader(file, delimiter=header.delimiter), header.names
        for cells in filter(any, islice(lines, header.lines, None)):
            if len(cells) == len(names):
                yield dict(zip(names, cells, strict=True))
            else:
                reading.count_broken(lines.line_num)


def _documents(content: Content, reading: Reading) -> Iterator[JsonObject]:
    if content.path.stat().st_size > MAX_LINE_BYTES:
        raise UnreadableError(
            f"a JSON document is limited to {MAX_LINE_BYTES // 2**20} MB. Write one record a line"
        )
    text = content.path.read_text(encoding="utf-8", errors="replace")
    decoder, end = json.JSONDecoder(), 0
    # `jq .` turns JSON Lines into one document after another.
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, space.end())
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", None) or text.count("\n", 0, space.end()) + 1
            if not end:
                raise UnreadableError(
                    f"the JSON document is broken or cut off at line {line}. Export it again"
                ) from error
            reading.left_out[BROKEN] += 1
            reading.first_bad_line, reading.is_cut_off = line, True
            reading.problem = f"nothing was read past line {line}. Export the file again"
            return
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield item
            else:
                reading.left_out[OTHER_KIND] += 1


def paths_in(rows: Sequence[JsonObject], options: ReadOptions) -> dict[str, str]:
    """The part of --map that these rows have. The rest may be meant for another file."""
    return {
        name: path
        for name, path in options.mapping
        if name != "tool" and any(has_path(row, path) for row in rows)
    }


def has_path(row: JsonObject, path: str) -> bool:
    """Whether the path exists, even with a null value, as a route has when no skill was chosen."""
    return at_path(row, path, null="") is not None


def skills_in(columns: JsonObject) -> list[str]:
    return list(filter(None, (columns.get("routes") or "").split(ROUTE_SEPARATOR)))


def mapped_columns(
    rows: Sequence[JsonObject], paths: dict[str, str], reading: Reading
) -> list[JsonObject]:
    """Each row's request columns, except the phrase. Warns in `reading` about unusable values.

    The rows go through the table reader, so that values are parsed the same way in every format.
    """
    fields = [field for field in FIELDS if field in paths and field != "phrase"]
    if not fields or not rows:
        return [{} for _ in rows]
    with TemporaryDirectory(prefix="trigmine-") as folder, connect(Path(folder)) as db:
        path = Path(folder, "mapped.jsonl")
        with path.open("w", encoding="utf-8", errors="replace") as file:
            for row in rows:
                cells = {field: _cell(at_path(row, paths[field])) for field in fields}
                line = json.dumps({"phrase": "", "route": None} | cells, ensure_ascii=False)
                file.write(line + "\n")
        options = ReadOptions(tuple((field, field) for field in fields))
        selection = JSON_LINES.select(Batch(db, [Content(path, path)], options))
        names = [{"route": "routes", "count": "weight"}.get(field, field) for field in fields]
        names.append("reason")
        wanted = [*(selection.columns[name] for name in names), *selection.unusable.values()]
        found = db.execute(f"SELECT {', '.join(wanted)} FROM {selection.source}").fetchall()
    unusable = Counter(
        warning
        for values in found
        for warning, applies in zip(selection.unusable, values[len(names) :], strict=True)
        if applies
    )
    counted = (f"in {n:,} row{'s' * (n > 1)}, {warning}" for warning, n in unusable.items())
    reading.problem = "; ".join(filter(None, [reading.problem, *counted])) or None
    return [dict(zip(names, values, strict=False)) for values in found]


def _cell(value: object) -> str | None:
    try:
        text = value if value is None or isinstance(value, str) else json.dumps(value)
    except RecursionError:
        return "(nested too deeply)"
    return text and text[:MAX_PHRASE_CHARACTERS]
