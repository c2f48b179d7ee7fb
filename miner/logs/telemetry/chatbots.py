"""Conversation logs of Rasa, Watson Assistant, Amazon Lex and Copilot Studio."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from miner.errors import UnreadableError
from miner.logs.adapter import (
    BROKEN,
    NOT_FROM_USER,
    OTHER_KIND,
    PAYLOAD,
    ROUTE_SEPARATOR,
    EventAdapter,
    Reading,
    Request,
)
from miner.logs.content import Content
from miner.logs.conversation import FOLLOW_UP, INTERRUPTED, INVOKED_BY_NAME
from miner.logs.json_lines import JsonObject, objects_of
from miner.logs.tables.columns import required_fields_in
from miner.logs.tables.json_rows import first_rows
from miner.logs.telemetry.rows import (
    as_text,
    at_path,
    csv_header,
    decoded,
    mapped_columns,
    paths_in,
    rows_in,
)
from miner.logs.times import nanoseconds
from miner.query import ReadOptions

_MAX_NESTING = 4
_BROKEN_CELL = (
    "a cell's JSON is broken or cut off, so its row was left out. "
    "Export it again, and do not save it from a spreadsheet"
)
TEST_CHAT = "test_chat"
# Rasa's commands that continue or end the flow that is running.
_WITHIN_A_FLOW = {"set slot", "correct slot", "skip question", "cancel flow", "repeat"}
# A step of Copilot Studio is AGENT.KIND.NAME; the kinds include topic, action and other agents.
_STUDIO_STEP = re.compile(r"[^.]+\.\w+\.([^:]+)")
# A row, and its request or the reason that it is left out.
_ParsedRows = Iterator[tuple[JsonObject, Request | str]]


@dataclass(frozen=True, slots=True)
class _Platform:
    signatures: tuple[str, ...]  # regexes that all match near the start of only its files
    key: str  # a key that every record has, whatever lists, pages or cells wrap the records
    parse: Callable[[list[JsonObject]], _ParsedRows]


def _first(row: JsonObject, *paths: str) -> str | None:
    return next(filter(None, (as_text(at_path(row, path)) for path in paths)), None)


def _score(row: JsonObject, *paths: str) -> float | None:
    texts = (_first(row, path) or "" for path in paths)
    return next((float(t) for t in texts if re.fullmatch(r"\d+(\.\d+)?(e-\d+)?", t)), None)


def _rasa(events: list[JsonObject]) -> _ParsedRows:
    for event in events:
        text = _first(event, "text") or ""
        is_parsed = event["event"] == "user" or event.get("parse_data")
        if not is_parsed or text.startswith("EXTERNAL: "):
            yield event, NOT_FROM_USER if text else OTHER_KIND
            continue
        request = _rasa_by_commands(event, text) or _rasa_by_intent(event, text)
        if re.fullmatch(PAYLOAD, text):
            request["reason"] = INVOKED_BY_NAME
        request["time"] = nanoseconds(event.get("timestamp"))
        request["user"], request["id"] = _first(event, "sender_id"), _first(event, "message_id")
        yield event, request


def _rasa_by_commands(event: JsonObject, text: str) -> Request | None:
    """The request of an assistant with flows. None if its intent decided, as `noop` also says."""
    commands = objects_of(at_path(event, "parse_data.commands"))
    kinds = {_first(command, "command") for command in commands}
    flows = [_first(one, "flow") or "" for one in commands if one.get("command") == "start flow"]
    if not flows and (not kinds or "noop" in kinds):
        return None
    reason = INTERRUPTED if "error" in kinds else FOLLOW_UP if kinds <= _WITHIN_A_FLOW else None
    return Request(
        reason=None if flows else reason,
        phrase=text,
        routes=ROUTE_SEPARATOR.join(flows),
        hesitated="clarify" in kinds,
    )


def _rasa_by_intent(event: JsonObject, text: str) -> Request:
    route = _first(event, "parse_data.intent.name")
    return Request(
        reason=None,
        phrase=text,
        routes=route,
        confidence=_score(event, "parse_data.intent.confidence") if route else None,
        runner_up=_first(event, "parse_data.intent_ranking.1.name"),
        runner_up_confidence=_score(event, "parse_data.intent_ranking.1.confidence"),
    )


def _watson(entries: list[JsonObject]) -> _ParsedRows:
    users = ("request.user_id", "response.user_id", "request.context.global.system.user_id")
    for entry in entries:
        is_v1 = at_path(entry, "response.intents") is not None
        intents = "response.intents" if is_v1 else "response.output.intents"
        request = Request(
            # When the user clicks an option, the request already contains its intent.
            reason=INVOKED_BY_NAME if at_path(entry, "request.input.intents") else None,
            phrase=_first(entry, "request.input.text") or "",
            routes=_first(entry, f"{intents}.0.intent"),
            confidence=_score(entry, f"{intents}.0.confidence"),
            runner_up=_first(entry, f"{intents}.1.intent"),
            runner_up_confidence=_score(entry, f"{intents}.1.confidence"),
            time=nanoseconds(entry.get("request_timestamp")),
            user=_first(entry, *users, "request.context.metadata.user_id", "customer_id"),
            id=_first(entry, "log_id"),
        )
        yield entry, request


def _lex(entries: list[JsonObject]) -> _ParsedRows:
    awaiting: dict[str | None, str | None] = {}  # by session, the intent that awaits an answer
    for entry in sorted(entries, key=lambda entry: nanoseconds(entry.get("timestamp")) or 0):
        intent = _first(entry, "sessionState.intent.name", "intent")
        session = _first(entry, "sessionId", "userId")
        is_missed = entry["missedUtterance"] in (True, "true") or intent == "FallbackIntent"
        ranked = objects_of(entry.get("interpretations") or entry.get("alternativeIntents"))
        top = next((one for one in ranked if _first(one, "intent.name") == intent), entry)
        scores = ("nluConfidence", "nluConfidence.score", "nluIntentConfidence")
        scored = (one for one in ranked if _score(one, *scores) is not None)
        second = next((one for one in scored if one is not top), {})
        request = Request(
            reason=FOLLOW_UP if intent and awaiting.get(session) == intent else None,
            phrase=_first(entry, "inputTranscript") or "",
            routes=None if is_missed else intent,
            confidence=None if is_missed else _score(top, *scores),
            runner_up=_first(second, "intent.name", "name"),
            runner_up_confidence=_score(second, *scores),
            time=nanoseconds(entry.get("timestamp")),
            user=_first(entry, "userId"),
            id=_first(entry, "requestId"),
        )
        state = _first(entry, "sessionState.dialogAction.type", "dialogState")
        awaiting[session] = intent if session and state in ("ElicitSlot", "ConfirmIntent") else None
        yield entry, request


def _copilot_studio(transcripts: list[JsonObject]) -> _ParsedRows:
    """A message is a routing decision if a later trace says so; otherwise it is a follow-up."""
    for transcript in transcripts:
        request = Request(phrase="")
        activities = objects_of(transcript["activities"])
        is_test = any(at_path(one, "value.isDesignMode") in (True, "true") for one in activities)
        for activity in activities:
            kind = _first(activity, "valueType", "name")
            if activity.get("type") == "message" and _first(activity, "from.role") in ("1", "user"):
                request = Request(
                    reason=FOLLOW_UP,
                    phrase=_first(activity, "text") or "",
                    time=nanoseconds(activity.get("timestamp") or activity.get("timestampMs")),
                    user=_first(activity, "from.id"),
                    id=_first(activity, "id"),
                )
                channel = _first(activity, "channelId")
                if is_test or channel == "pva-studio":
                    yield activity, TEST_CHAT
                else:
                    yield activity, NOT_FROM_USER if channel == "pva-autonomous" else request
                continue
            if kind in ("IntentRecognition", "UnknownIntent", "DynamicPlanReceived"):
                request["reason"] = None
            if kind == "IntentRecognition" and not request.get("routes"):
                request["routes"] = _first(activity, "value.intentTitle", "value.intentName")
                scores = ("value.intentScore.score", "value.intentScore", "value.score")
                request["confidence"] = _score(activity, *scores)
            elif kind == "DynamicPlanStepTriggered" and not request.get("routes"):
                step = _STUDIO_STEP.match(_first(activity, "value.taskDialogId") or "")
                request["reason"], request["routes"] = None, step[1] if step else None
            yield activity, NOT_FROM_USER if activity.get("type") == "message" else OTHER_KIND


def _records(value: Any, key: str, depth: int = 0) -> Iterator[JsonObject]:
    value = decoded(value)
    if isinstance(value, dict) and key in value:
        yield value
    elif isinstance(value, dict) and depth < _MAX_NESTING:
        # Rasa names the user once, outside the events.
        outer = {"sender_id": value["sender_id"]} if "sender_id" in value else {}
        for inner in value.values():
            yield from (outer | record for record in _records(inner, key, depth + 1))
    elif isinstance(value, list) and depth < _MAX_NESTING:
        for item in value:
            yield from _records(item, key, depth + 1)


def _recognises(platform: _Platform, content: Content) -> bool:
    signatures = (re.search(signature.encode(), content.head) for signature in platform.signatures)
    if not all(signatures) or content.is_binary:
        return False
    if not (content.is_json or content.first_objects) and re.search(rb"\n\s*[{[]", content.head):
        return False  # JSON after other text: the CSV reader has the error for that
    # Leave a table with its own phrase and route columns to the table readers, even if another
    # column holds such records.
    names = next(first_rows(content), {}) if content.is_json else csv_header(content)
    is_record = content.is_json and platform.key in names
    return is_record or required_fields_in(tuple(names), ReadOptions()) < 2


def _read(platform: _Platform, content: Content, options: ReadOptions) -> Reading:
    reading, records = Reading(), []
    for row in rows_in(content, reading):
        found = list(_records(row, platform.key))
        records += found
        if not found and any(f'"{platform.key}"' in str(cell) for cell in row.values()):
            reading.left_out[BROKEN] += 1
            reading.problem = _BROKEN_CELL
        elif not found:
            reading.left_out[OTHER_KIND] += 1
    if not records:
        raise UnreadableError(reading.problem or f"no record has `{platform.key}`. Export it again")
    rows = []
    for row, outcome in platform.parse(records):
        if isinstance(outcome, str):
            reading.left_out[outcome] += 1
        else:
            rows.append(row)
            reading.records.append(outcome)
    reading.mapping = paths = paths_in(rows, options)
    mapped = mapped_columns(rows, paths, reading)
    for row, request, columns in zip(rows, reading.records, mapped, strict=True):
        request |= columns | {"reason": columns.get("reason") or request["reason"]}
        if "phrase" in paths:
            request["phrase"] = _first(row, paths["phrase"])
    return reading


# A key's closing quote is doubled in a cell of CSV, and escaped in a string of JSON.
_KEY_END = r'\\?""?\s*:'
_PLATFORMS = {
    "rasa": _Platform(
        (f'"event{_KEY_END}', f'"parse_data{_KEY_END}|"action_listen'), "event", _rasa
    ),
    "watson": _Platform(
        (f'"request_timestamp{_KEY_END}', f'"log_id{_KEY_END}', f'"input{_KEY_END}'),
        "request_timestamp",
        _watson,
    ),
    "lex": _Platform((f'"missedUtterance{_KEY_END}',), "missedUtterance", _lex),
    "copilot-studio": _Platform(
        (f'"activities{_KEY_END}', f'"(?:valueType|channelId){_KEY_END}'),
        "activities",
        _copilot_studio,
    ),
}
CHATBOTS = tuple(
    EventAdapter(name, partial(_recognises, platform), partial(_read, platform))
    for name, platform in _PLATFORMS.items()
)
