"""`logcli query --output=jsonl`, which is also how an answer from Loki is saved."""

import json
from collections import Counter

from miner.errors import UnreadableError
from miner.logs import obs
from miner.logs.adapter import OTHER_KIND, Batch, EventAdapter, Reading, Selection, TableAdapter
from miner.logs.content import Content
from miner.logs.json_lines import JsonObject
from miner.logs.sql import literal
from miner.logs.telemetry.events import Collector
from miner.logs.telemetry.rows import (
    as_text,
    at_path,
    decoded,
    has_path,
    mapped_columns,
    paths_in,
    user_text,
)
from miner.logs.telemetry.turns import join
from miner.logs.times import nanoseconds
from miner.query import ReadOptions


def _is_logcli(content: Content) -> bool:
    return any(
        isinstance(row.get("line"), str) and row.keys() - {"labels"} == {"line", "timestamp"}
        for row in content.first_objects
    )


def _holds_only_obs(content: Content) -> bool:
    return (
        _is_logcli(content)
        and content.contains(b'\\"cuo.')
        and not content.contains(b'"claude_code.')
    )


def _select_obs(batch: Batch) -> Selection:
    structure = literal(json.dumps(obs.FIELDS))
    return obs.select_from(f"""(
        SELECT unnest(from_json(if(json_valid(line), line, '{{}}'), {structure}))
        FROM {batch.json_lines({"line": "VARCHAR"})})""")


def _read(content: Content, options: ReadOptions) -> Reading:
    rows = Collector(options)
    for entry in rows.reading.objects_in(content):
        rows.add_log(entry.get("line"), _labels(entry), nanoseconds(entry.get("timestamp")))
    return rows.finish() if rows.is_recognised else _read_mapped(content, options)


def _read_mapped(content: Content, options: ReadOptions) -> Reading:
    """Reads any other router's lines by --map. A path names a field of the line or a Loki label."""
    reading, rows = Reading(), []
    for entry in reading.objects_in(content):
        line = decoded(entry.get("line"))
        rows.append(entry | _labels(entry) | (line if isinstance(line, dict) else {}))
    reading.mapping = paths = {"time": "timestamp"} | paths_in(rows, options)
    paths.pop("conversation", None)
    if not {"phrase", "route"} <= paths.keys():
        raise UnreadableError(
            "Loki lines with no Claude Code events or OBS rows. Change the query, or name the "
            "fields of the line or the labels with --map phrase=FIELD,route=FIELD"
        )
    requests = [row for row in rows if has_path(row, paths["phrase"])]
    reading.left_out += Counter({OTHER_KIND: len(rows) - len(requests)})
    reading.records = [
        columns | {"phrase": _phrase(at_path(row, paths["phrase"]))}
        for row, columns in zip(requests, mapped_columns(requests, paths, reading), strict=True)
    ]
    return reading


def _phrase(value: object) -> str | None:
    """The text as it was typed or, from a list of chat messages, the last user message."""
    if isinstance(value, str) and not value.startswith("["):
        return value
    return user_text(value) or as_text(value)


def _labels(entry: JsonObject) -> JsonObject:
    labels = entry.get("labels")
    return labels if isinstance(labels, dict) else {}


LOGCLI_OBS = TableAdapter("logcli-obs", _holds_only_obs, _select_obs)
LOGCLI = EventAdapter("logcli", _is_logcli, _read, join)
