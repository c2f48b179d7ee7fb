"""Langfuse traces and observations, from its API or a blob export. A trace is one turn."""

import re
from collections.abc import Collection, Iterator

from miner.errors import UnreadableError
from miner.logs.adapter import OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.json_lines import JsonObject, objects_of, parse_object
from miner.logs.sql import file_literal
from miner.logs.tables.parquet import check_parquet_compression_ratio
from miner.logs.telemetry.rows import (
    as_text,
    at_path,
    csv_header,
    has_path,
    is_document,
    is_skill_tool,
    mapped_columns,
    paths_in,
    rows_in,
    skill_in,
    skills_in,
    user_text,
)
from miner.logs.telemetry.turns import Signal, join
from miner.logs.times import nanoseconds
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
    {"id", "timestamp", "input", "sessionId", "release", "tags"},  # exported from the web UI
)
_METADATA_SKILL_PATHS = ("metadata.skill", "metadata.skill_name")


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
    return _fits(csv_header(content), shapes) or any(_fits(row, shapes) for row in rows)


def _words_in_footer(content: Content) -> set[str]:
    """The words in a Parquet footer. They include the column names, so DuckDB is not needed."""
    size = content.path.stat().st_size
    with content.path.open("rb") as file:
        file.seek(max(0, size - 8))
        length = int.from_bytes(file.read(4), "little")
        file.seek(max(0, size - 8 - length))
        return set(re.findall(r"[A-Za-z_]+", file.read(2**16).decode("latin-1")))


def _unpaged(value: JsonObject) -> list[JsonObject]:
    is_page = isinstance(value.get("data"), list) and "id" not in value
    return objects_of(value["data"]) if is_page else [value]


def _rows(content: Content, reading: Reading) -> Iterator[JsonObject]:
    if content.head.startswith(_PARQUET):
        return _parquet_rows(content)
    return (row for value in rows_in(content, reading) for row in _unpaged(value))


def _parquet_rows(content: Content) -> Iterator[JsonObject]:
    import duckdb

    from miner.database import connect
    from miner.drafts import temporary_folder

    scan = f"read_parquet({file_literal(content.path)}, hive_partitioning = false)"
    try:
        with connect(temporary_folder()) as db:
            check_parquet_compression_ratio(db, [content])
            rows = db.execute(f"SELECT to_json(exported) FROM {scan} AS exported").fetchall()
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        raise UnreadableError("the Parquet file is damaged. Copy it again") from error
    return (parse_object(text) or {} for (text,) in rows)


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
            "no Langfuse trace or observation at the top level. Save the API response unchanged"
        )
    has_calls = any(signal["role"] == "call" or signal.get("skills") for signal in reading.records)
    route = {"tool": tool or "Skill"} if has_calls and "route" not in paths else {}
    reading.mapping = {"phrase": "input"} | route | paths
    return reading


def _from_trace(
    row: JsonObject, columns: JsonObject, paths: dict[str, str], tool: str | None
) -> Signal:
    signal = _prompt(row, columns, as_text(row["id"]), nanoseconds(row["timestamp"]), paths)
    if "route" not in paths:
        steps = sorted(objects_of(row.get("observations")), key=lambda s: str(s.get("startTime")))
        calls = [step for step in steps if is_skill_tool(step.get("name"), tool)]
        signal["skills"] = [skill_in(call.get("input")) for call in calls]
        # A list of traces has only the ids of their observations, and a blob export not even those.
        signal["needs_steps"] = not steps and row.get("observations") != []
        if not calls and (
            path := next((p for p in _METADATA_SKILL_PATHS if has_path(row, p)), None)
        ):
            signal["skills"] = [*filter(None, [as_text(at_path(row, path))])]
            signal["needs_steps"] = False
    return signal


def _from_observation(
    row: JsonObject, columns: JsonObject, paths: dict[str, str], tool: str | None
) -> Signal:
    trace, time = (
        _field(row, "traceId", "trace_id"),
        nanoseconds(_field(row, "startTime", "start_time")),
    )
    signal = Signal(role="step", origin="langfuse", turn=trace, time=time, row=as_text(row["id"]))
    flag = row.get("isRootObservation", row.get("is_root_observation"))
    is_root = str(flag).lower() in ("true", "1")
    if "route" not in paths and is_skill_tool(row.get("name"), tool):
        signal["role"], signal["skill"] = "call", skill_in(row.get("input"))
    elif is_root or not _field(row, "parentObservationId", "parent_observation_id"):
        signal = _prompt(row, columns, trace, time, paths)
        signal["is_fallback"] = True
    elif skills := skills_in(columns):
        signal["role"], signal["skill"] = "call", skills[0]
    return signal


def _prompt(
    row: JsonObject, columns: JsonObject, trace: str | None, time: int | None, paths: dict[str, str]
) -> Signal:
    session = as_text(at_path(row, paths["conversation"])) if "conversation" in paths else None
    return Signal(
        role="prompt",
        origin="langfuse",
        turn=trace,
        row=as_text(row["id"]),
        session=session or _field(row, "sessionId", "session_id"),
        text=user_text(at_path(row, paths.get("phrase", "input"))),
        reason=columns.pop("reason", None),
        id=columns.pop("id", trace),
        time=columns.pop("time", time),
        user=columns.pop("user", _field(row, "userId", "user_id")),
        skills=[*skills_in(columns)],
        columns=columns,
    )


def _field(row: JsonObject, api_name: str, export_name: str) -> str | None:
    return as_text(row.get(api_name, row.get(export_name)))


LANGFUSE = EventAdapter("langfuse", _recognises, _read, join)
