"""OTLP/JSON, as the Collector's file exporter writes it. A row is one log record or span."""

import re
from collections.abc import Iterator
from typing import Any

from miner.errors import NotALogError, UnreadableError
from miner.logs.adapter import EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.json_lines import JsonObject, objects_of
from miner.logs.telemetry import events, genai
from miner.logs.telemetry.events import Collector
from miner.logs.telemetry.rows import as_text, objects_in
from miner.logs.telemetry.turns import join
from miner.logs.times import nanoseconds
from miner.query import ReadOptions

_BATCHES = ("resourceLogs", "resourceSpans", "resourceMetrics")
_START = re.compile(rb'[\s\[]*\{\s*"resource(Logs|Spans|Metrics)"\s*:')
# What follows a frame's length: a protobuf message's first field, zstd's magic, or JSON.
_FRAME_STARTS = (b"\x0a", b"\x28\xb5\x2f\xfd", b'{"resource')
_SCALARS = ("stringValue", "boolValue", "doubleValue", "bytesValue")
_MAX_NESTING = 32


def _is_framed(content: Content) -> bool:
    head = content.head
    fits = 0 < int.from_bytes(head[:4]) <= content.path.stat().st_size - 4
    return head.startswith(b"\0") and fits and head[4:].startswith(_FRAME_STARTS)


def _recognises(content: Content) -> bool:
    if _START.match(content.head) or _is_framed(content):
        return True
    return any(key in row for row in content.first_objects for key in _BATCHES)


def _read(content: Content, options: ReadOptions) -> Reading:
    if _is_framed(content):
        raise UnreadableError(
            "OTLP in length-prefixed frames (protobuf or compressed), which is not read. "
            "Set the file exporter to `format: json`, with no `compression`"
        )
    rows = Collector(options)
    for batch in objects_in(content, rows.reading):
        logs = list(_items(batch, "resourceLogs", "scopeLogs", "logRecords"))
        spans = list(_items(batch, "resourceSpans", "scopeSpans", "spans"))
        for record, attributes in logs:
            attributes.setdefault("event_name", record.get("eventName"))
            time = nanoseconds(record.get("timeUnixNano")) or nanoseconds(
                record.get("observedTimeUnixNano")
            )
            rows.add_log(_plain(record.get("body")), attributes, time)
        for span, attributes in spans:
            _add_span(rows, span, attributes)
        if not logs and not spans:
            rows.skip_other_kind()
    if not rows.is_recognised:
        raise NotALogError(
            "OTLP with no Claude Code, Gemini CLI, GenAI or OBS rows. "
            "Export the agent's logs or traces; metrics hold no phrases"
        )
    return rows.finish()


def _add_span(rows: Collector, span: JsonObject, attributes: JsonObject) -> None:
    name = as_text(span.get("name")) or ""
    time = nanoseconds(span.get("startTimeUnixNano"))
    if name.startswith(events.CLAUDE_PREFIX):
        signal = events.from_span(name, attributes, time)
    elif genai.is_genai(attributes):
        signal = genai.from_operation(attributes, time, rows.tool)
    else:
        rows.skip_other_kind()
        return
    rows.add(signal, as_text(attributes.get("span_id")))


def _items(
    batch: JsonObject, resources: str, scopes: str, items: str
) -> Iterator[tuple[JsonObject, JsonObject]]:
    """Each record or span, with its attributes. These override the attributes of its resource."""
    for resource in objects_of(batch.get(resources)):
        shared = _attributes(resource.get("resource"))
        for scope in objects_of(resource.get(scopes)):
            for item in objects_of(scope.get(items)):
                ids = {"trace_id": item.get("traceId"), "span_id": item.get("spanId")}
                # Outside a trace the ids are empty, or all zeros.
                own = {k: v.lower() for k, v in ids.items() if isinstance(v, str) and v.strip("0")}
                yield item, shared | _attributes(item) | own


def _attributes(owner: Any) -> JsonObject:
    pairs = objects_of(owner.get("attributes")) if isinstance(owner, dict) else []
    return {str(pair.get("key")).replace(".", "_"): _plain(pair.get("value")) for pair in pairs}


def _plain(value: Any, depth: int = 0) -> Any:
    """An AnyValue as ordinary JSON."""
    if not isinstance(value, dict) or not value or depth > _MAX_NESTING:
        return None
    kind, inner = next(iter(value.items()))
    if kind in _SCALARS:
        return inner
    if kind == "intValue":
        return int(inner) if re.fullmatch(r"-?[0-9]{1,19}", str(inner)) else None
    items = objects_of(inner.get("values")) if isinstance(inner, dict) else []
    if kind == "arrayValue":
        return [_plain(item, depth + 1) for item in items]
    return {str(pair.get("key")): _plain(pair.get("value"), depth + 1) for pair in items}


OTLP = EventAdapter("otlp", _recognises, _read, join)
