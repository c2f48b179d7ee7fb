"""Log records and spans, from OTLP or Loki: Claude Code's, GenAI's, or OBS rows as the body.

Attribute names are in Loki's spelling: `_` for `.`.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from miner.logs.adapter import OTHER_KIND, Batch, Reading
from miner.logs.content import Content
from miner.logs.json_lines import JsonObject
from miner.logs.obs import OBS, is_obs_row
from miner.logs.telemetry import genai
from miner.logs.telemetry.rows import as_text, decoded, skill_in
from miner.logs.telemetry.turns import Signal
from miner.logs.times import nanoseconds
from miner.query import ReadOptions

CLAUDE_PREFIX = "claude_code."
_REDACTED = "<REDACTED>"
_SHELL_MODE = ("!", "<bash-input>")
# What Claude Code logs in place of a name when OTEL_LOG_TOOL_DETAILS is off.
_PLACEHOLDERS = ("custom_skill", "custom", "mcp", _REDACTED)


def event_name(body: object, attributes: JsonObject) -> str | None:
    """The name of a Claude Code event; None for any other row.

    Several attributes are checked, because logcli may have removed any label.
    """
    if isinstance(body, str) and body.startswith(CLAUDE_PREFIX):
        return body.removeprefix(CLAUDE_PREFIX).strip()
    name = as_text(attributes.get("event_name")) or ""
    service = as_text(attributes.get("service_name")) or ""
    if (
        name.startswith(CLAUDE_PREFIX)
        or service.startswith("claude-code")
        or "prompt_id" in attributes
    ):
        return name.removeprefix(CLAUDE_PREFIX) or None
    return None


def from_event(name: str, attributes: JsonObject, time: int | None) -> Signal | None:
    signal = Signal(
        role="prompt",
        origin="claude_event",
        turn=as_text(attributes.get("prompt_id")),
        session=as_text(attributes.get("session_id")),
        time=time or nanoseconds(attributes.get("event_timestamp")),
    )
    if name == "user_prompt":
        _add_prompt(signal, attributes, "prompt")
    elif name == "skill_activated":
        trigger = attributes.get("invocation_trigger")
        signal["role"] = "activation"
        signal["skill"] = _unless_hidden(attributes.get("skill_name"))
        signal["by"] = (
            "user" if trigger == "user-slash" else "skill" if trigger == "nested-skill" else "model"
        )
    elif name == "tool_result" and _is_skill_call(attributes):
        signal["role"] = "call"
        signal["skill"] = _unless_hidden(skill_in(attributes.get("tool_parameters")))
    elif name == "compaction":
        signal["role"] = "compaction"
    elif name == "api_request" and (trace := as_text(attributes.get("trace_id"))):
        signal["role"], signal["turn"] = "step", trace
    else:
        return None
    return signal


def from_span(name: str, attributes: JsonObject, time: int | None) -> Signal | None:
    trace, session = as_text(attributes.get("trace_id")), as_text(attributes.get("session_id"))
    signal = Signal(role="prompt", origin="claude_span", turn=trace, session=session, time=time)
    if name == f"{CLAUDE_PREFIX}interaction":
        _add_prompt(signal, attributes, "user_prompt")
    elif name == f"{CLAUDE_PREFIX}tool" and _is_skill_call(attributes):
        signal["role"] = "call"
        signal["skill"] = _unless_hidden(attributes.get("skill_name"))
    elif name == f"{CLAUDE_PREFIX}compaction":
        signal["role"] = "compaction"
    else:
        return None
    return signal


def _add_prompt(signal: Signal, attributes: JsonObject, key: str) -> None:
    text = attributes.get(key)
    signal["text"] = text if isinstance(text, str) and text != _REDACTED else None
    # A transcript has the message's uuid too, so a turn that is in both counts once.
    signal["id"] = as_text(attributes.get("message_uuid")) or signal["turn"]
    signal["user"] = as_text(attributes.get("user_id") or attributes.get("user_email"))
    command = attributes.get("command_name") or _leading_command(signal["text"] or "")
    if (as_text(attributes.get("app_entrypoint")) or "").startswith("sdk"):
        signal["reason"] = "headless"
    elif attributes.get("command_source") == "builtin" or str(text).startswith(_SHELL_MODE):
        signal["reason"] = "command"
    elif command:
        signal["reason"] = "invoked_by_name"
        signal["command"] = _unless_hidden(command)


def _leading_command(text: str) -> str | None:
    """Spans have no `command_name`. A path such as /etc/hosts is not a command."""
    word = text.split(maxsplit=1)[0] if text.startswith("/") else ""
    return word[1:] if "/" not in word[1:] and "." not in word else None


def _is_skill_call(attributes: JsonObject) -> bool:
    failed = attributes.get("success") in ("false", False)
    return attributes.get("tool_name") == "Skill" and not failed


def _unless_hidden(name: object) -> str | None:
    return None if name in _PLACEHOLDERS else as_text(name)


class Collector:
    """Collects one file's log records and spans into a `Reading`, counting each row once."""

    def __init__(self, options: ReadOptions) -> None:
        self.reading = Reading()
        self.is_recognised = False
        self.tool = dict(options.mapping).get("tool")
        self._options = options
        self._calls: dict[object, Signal] = {}  # model calls, by span id
        self._obs_rows: list[bytes] = []

    def add_log(self, body: object, attributes: JsonObject, time: int | None) -> None:
        row, name = decoded(body), as_text(attributes.get("event_name")) or ""
        span = as_text(attributes.get("span_id"))
        identity = f"{name} {span} {time}"
        if isinstance(row, dict) and is_obs_row(row):
            self.is_recognised = True
            self._add_obs(row)
        elif name.startswith(genai.GEMINI_PREFIX):
            self.add(genai.from_gemini_event(attributes, time, self.tool), identity)
        elif name in genai.MESSAGE_EVENTS and span:
            if span in self._calls:
                self.reading.used += 1
            else:
                self._calls[span] = genai.new_prompt(attributes, time)
                self.add(self._calls[span], identity)
            genai.add_message(self._calls[span], name, row, self.tool)
        elif name.startswith("gen_ai."):
            self.add(genai.from_operation(attributes, time, self.tool), identity)
        elif claude_event := event_name(body, attributes):
            self.add(from_event(claude_event, attributes, time))
        else:
            self.skip_other_kind()

    def add(self, signal: Signal | None, row: str | None = None) -> None:
        """Adds a row from a known source. `signal` is None if it is not about routing."""
        self.is_recognised = True
        if signal:
            signal["row"] = row
            self.reading.records.append(signal)
        else:
            self.skip_other_kind()

    def skip_other_kind(self) -> None:
        self.reading.left_out[OTHER_KIND] += 1

    def _add_obs(self, row: JsonObject) -> None:
        try:
            self._obs_rows.append(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
        except orjson.JSONEncodeError:
            self.skip_other_kind()

    def finish(self) -> Reading:
        calls = (s for s in self.reading.records if s["role"] == "call" or s.get("skills"))
        if self.tool and any(not call["origin"].startswith("claude") for call in calls):
            self.reading.mapping["tool"] = self.tool
        if self._obs_rows:
            self.reading.records += self._obs_requests()
        return self.reading

    def _obs_requests(self) -> list[JsonObject]:
        """Converts the OBS rows with the OBS adapter's SQL, to avoid duplicating its rules."""
        from miner.database import connect

        with TemporaryDirectory(prefix="trigmine-") as folder, connect(Path(folder)) as db:
            path = Path(folder, "obs.jsonl")
            with path.open("wb") as file:
                file.writelines(self._obs_rows)
            longest = max(map(len, self._obs_rows)) + 1024
            selection = OBS.select(
                Batch(db, [Content(path, path)], self._options, line_bytes=longest)
            )
            columns = ", ".join(selection.columns.values())
            rows = db.execute(f"SELECT {columns} FROM {selection.source}").fetchall()
        return [dict(zip(selection.columns, row, strict=True)) for row in rows]
