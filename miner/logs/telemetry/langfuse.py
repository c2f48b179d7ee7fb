"""Langfuse traces and observations, from its API or a blob export. A trace is one turn."""

import csv
import re
from collections.abc import Collection, Iterator

from miner.errors import UnreadableError
from miner.logs.adapter import BROKEN, OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.json_lines import MAX_LINE_BYTES, parse_object
from miner.logs.sql import file_literal
from miner.logs.telemetry.documents import is_document, objects_in
from miner.logs.telemetry.mapping import mapped_columns, paths_in, skills_in
from miner.logs.telemetry.signals import Signal
from miner.logs.telemetry.turns import join
from miner.logs.telemetry.values import (
    Row,
    at_path,
    is_skill_tool,
    objects_of,
    skill_in,
    text_of,
    time_ns,
    user_text,
)
from miner.query import ReadOptions

_PARQUET = b"PAR1"
# Both spellings: the API's and the blob export's.
_OBSERVATION_FIELDS = (
    {"id", "traceId", "startTime", "type"},
    {"id", "trace_id", "start_time", "parent_observation_id"},
)
_TRACE_FIELDS = (
    {"id", "timestamp", "input", "observations"},
    {"id", "timestamp", "htmlPath"},
    {"id", "timestamp", "input", "project_id", "session_id", "release"},
)


def _fits(names: Collection[str], shapes: tuple[set[str], ...]) -> bool:
    return any(all(name in names for name in shape) for shape in shapes)


def _recognises(content: Content) -> bool:
    shapes = _OBSERVATION_FIELDS + _TRACE_FIELDS
    if content.head.startswith(_PARQUET):
        return _fits(_words_in_footer(content), shapes)
    if is_document(content):
        keys = re.findall(r'(?<!\\)"(\w+)"\s*:', content.head.decode(errors="replace"))
        return _fits(set(keys), shapes)
    rows = (row for value in content.first_objects for row in _unpaged(value))
    return _fits(_header(content), shapes) or any(_fits(row, shapes) for row in rows)


def _words_in_footer(content: Content) -> set[str]:
    """Parquet spells out its column names there, which spares opening it with DuckDB."""
    size = content.path.stat().st_size
    with content.path.open("rb") as file:
        file.seek(max(0, size - 8))
        length = int.from_bytes(file.read(4), "little")
        file.seek(max(0, size - 8 - length))
        return set(re.findall(r"[A-Za-z_]+", file.read(2**16).decode("latin-1")))


def _header(content: Content) -> list[str]:
    line = content.head.partition(b"\n")[0].decode(errors="replace")
    return [] if line.startswith("{") else [name.strip('"\r') for name in line.split(",")]


def _unpaged(value: Row) -> list[Row]:
    is_page = isinstance(value.get("data"), list) and "id" not in value
    return objects_of(value["data"]) if is_page else [value]


def _rows(content: Content, reading: Reading) -> Iterator[Row]:
    if content.head.startswith(_PARQUET):
        return _parquet_rows(content)
    if not is_document(content) and "id" in _header(content):
        return _csv_rows(content, reading)
    return (row for value in objects_in(content, reading) for row in _unpaged(value))


def _parquet_rows(content: Content) -> Iterator[Row]:
    import duckdb

    from miner.store.cache import temporary_folder
    from miner.store.database import connect

    scan = f"read_parquet({file_literal(content.path)}, hive_partitioning = false)"
    try:
        with connect(temporary_folder()) as db:
            rows = db.execute(f"SELECT to_json(exported) FROM {scan} AS exported").fetchall()
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        raise UnreadableError("the Parquet file is damaged. Copy it again") from error
    return (parse_object(text) or {} for (text,) in rows)


def _csv_rows(content: Content, reading: Reading) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE_BYTES)
    with content.path.open(encoding="utf-8", errors="replace", newline="") as file:
        lines = csv.reader(file)
        names = next(lines)
        for cells in filter(None, lines):
            if len(cells) == len(names):
                yield dict(zip(names, cells, strict=True))
            else:
                reading.left_out[BROKEN] += 1
                reading.first_bad_line = reading.first_bad_line or lines.line_num


def _read(content: Content, options: ReadOptions) -> Reading:
    reading, tool = Reading(), dict(options.mapping).get("tool")
    rows = list(_rows(content, reading))
    paths = paths_in(rows, options)
    for row, columns in zip(rows, mapped_columns(rows, paths, reading), strict=True):
        if _fits(row, _OBSERVATION_FIELDS):
            reading.records.append(_from_observation(row, columns, paths, tool))
        elif _fits(row, _TRACE_FIELDS):
            reading.records.append(_from_trace(row, columns, paths, tool))
        else:
            reading.left_out[OTHER_KIND] += 1
    if not reading.records:
        raise UnreadableError(
            "no Langfuse trace or observation at the top level. Save the API's answer unchanged"
        )
    has_calls = any(signal["role"] == "call" or signal.get("skills") for signal in reading.records)
    route = {"tool": tool or "Skill"} if has_calls and "route" not in paths else {}
    reading.mapping = {"phrase": "input"} | route | paths
    return reading


def _from_trace(row: Row, columns: Row, paths: dict[str, str], tool: str | None) -> Signal:
    signal = _prompt(row, columns, text_of(row["id"]), time_ns(row["timestamp"]), paths)
    if "route" not in paths:
        steps = sorted(objects_of(row.get("observations")), key=lambda s: str(s.get("startTime")))
        calls = [step for step in steps if is_skill_tool(step.get("name"), tool)]
        signal["skills"] = [skill_in(call.get("input")) for call in calls]
        # A list of traces has only the ids of their observations, and a blob export not even those.
        signal["needs_steps"] = not steps and row.get("observations") != []
    return signal


def _from_observation(row: Row, columns: Row, paths: dict[str, str], tool: str | None) -> Signal:
    trace, time = (
        _field(row, "traceId", "trace_id"),
        time_ns(_field(row, "startTime", "start_time")),
    )
    signal = Signal(role="step", origin="langfuse", turn=trace, time=time, row=text_of(row["id"]))
    is_root = str(row.get("is_root_observation")).lower() in ("true", "1")
    if "route" not in paths and is_skill_tool(row.get("name"), tool):
        signal["role"], signal["skill"] = "call", skill_in(row.get("input"))
    elif is_root or not _field(row, "parentObservationId", "parent_observation_id"):
        signal = _prompt(row, columns, trace, time, paths)
        signal["is_fallback"] = True
    elif skills := skills_in(columns):
        signal["role"], signal["skill"] = "call", skills[0]
    return signal


def _prompt(
    row: Row, columns: Row, trace: str | None, time: int | None, paths: dict[str, str]
) -> Signal:
    session = text_of(at_path(row, paths["conversation"])) if "conversation" in paths else None
    return Signal(
        role="prompt",
        origin="langfuse",
        turn=trace,
        row=text_of(row["id"]),
        session=session or _field(row, "sessionId", "session_id"),
        text=user_text(at_path(row, paths.get("phrase", "input"))),
        reason=columns.pop("reason", None),
        id=columns.pop("id", trace),
        time=columns.pop("time", time),
        user=columns.pop("user", _field(row, "userId", "user_id")),
        skills=[*skills_in(columns)],
        columns=columns,
    )


def _field(row: Row, api_name: str, export_name: str) -> str | None:
    return text_of(row.get(api_name, row.get(export_name)))


LANGFUSE = EventAdapter("langfuse", _recognises, _read, join)
