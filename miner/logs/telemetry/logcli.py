"""`logcli query --output=jsonl`, which is also how an answer from Loki is saved."""

import json

from miner.errors import UnreadableError
from miner.logs import obs
from miner.logs.adapter import ROUTE_SEPARATOR, EventAdapter, Reading, Selection, TableAdapter
from miner.logs.content import Content
from miner.logs.sql import json_lines, literal
from miner.logs.telemetry.mapping import mapped_columns, paths_in, skills_at
from miner.logs.telemetry.records import Collector
from miner.logs.telemetry.turns import join
from miner.logs.telemetry.values import Row, decoded, time_ns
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


def _select_obs(content: Content, options: ReadOptions) -> Selection:
    structure = literal(json.dumps(obs.FIELDS))
    return obs.select_from(f"""(
        SELECT unnest(from_json(if(json_valid(line), line, '{{}}'), {structure}))
        FROM {json_lines(content, {"line": "VARCHAR"})})""")


def _read(content: Content, options: ReadOptions) -> Reading:
    rows = Collector(options)
    for entry in rows.reading.objects_in(content):
        rows.add_log(entry.get("line"), _labels(entry), time_ns(entry.get("timestamp")))
    return rows.finish() if rows.is_recognised else _read_mapped(content, options)


def _read_mapped(content: Content, options: ReadOptions) -> Reading:
    """Any other router's lines. A path names a field of the line, or else a label."""
    reading, rows = Reading(), []
    for entry in reading.objects_in(content):
        line = decoded(entry.get("line"))
        rows.append(entry | _labels(entry) | (line if isinstance(line, dict) else {}))
    reading.mapping = paths = {"time": "timestamp"} | paths_in(rows, options)
    if not {"phrase", "route"} <= paths.keys():
        raise UnreadableError(
            "Loki lines with no Claude Code events or OBS rows. Change the query, or name the "
            "fields of the line or the labels with --map phrase=FIELD,route=FIELD"
        )
    reading.records = [
        mapped_columns(row, paths)
        | {"routes": ROUTE_SEPARATOR.join(skills_at(row, paths["route"]))}
        for row in rows
    ]
    return reading


def _labels(entry: Row) -> Row:
    labels = entry.get("labels")
    return labels if isinstance(labels, dict) else {}


LOGCLI_OBS = TableAdapter("logcli-obs", _holds_only_obs, _select_obs)
LOGCLI = EventAdapter("logcli", _is_logcli, _read, join)
