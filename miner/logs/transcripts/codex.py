"""Codex's rollout files, in which a skill is activated by reading it in the shell."""

import re

from miner.logs.adapter import OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.transcripts.activation import effect_of
from miner.logs.transcripts.fields import Row, object_at, objects_at, text_at, text_of
from miner.logs.transcripts.session import (
    INJECTED,
    REPLAYED,
    SUBAGENT,
    SUMMARY,
    TOOL_RESULT,
    Session,
)
from miner.logs.transcripts.shell import skill_of_file
from miner.query import ReadOptions

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context")
_NOT_TYPED = (
    *("<environment_context>", "# AGENTS.md", "<user_instructions>", "<turn_aborted>"),
    *("<user_shell_command>", "<subagent_notification>"),
)
_NAMED = re.compile(r"<skill>\s*<name>([^<]+)</name>")
_LISTED = re.compile(r"^- (\S+): .*\(file: (.*SKILL\.md)\)$", re.MULTILINE)
# The editor extension puts the open files above this heading, and what was typed below it.
_REQUEST_HEADING = "## My request for Codex:"


def _recognises(content: Content) -> bool:
    return any(
        (row.get("type") in _KINDS and isinstance(row.get("payload"), dict))
        or row == {"record_type": "state"}
        for row in content.first_objects
    )


def _read(content: Content, options: ReadOptions) -> Reading:
    reader = _Reader(Session("codex", options))
    for row in reader.session.rows_in(content):
        reader.take(row)
    return reader.session.finish()


class _Reader:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._meta: Row = {}
        self._turn_id = ""
        self._prompt_kind = ""  # the kind of row that began the turn, until its twin is seen
        self._last_call = ""

    def take(self, row: Row) -> None:
        kind, payload = row.get("type"), object_at(row, "payload")
        if kind == "session_meta":
            self._meta = self._meta or payload  # a fork may go on to repeat its parent's
        self._turn_id = text_at(payload, "turn_id") or self._turn_id
        if "subagent" in object_at(self._meta, "source"):
            self.session.skip(SUBAGENT)
        elif kind == "event_msg":
            self._event(row, payload)
        elif kind == "response_item":
            self._item(row, payload)
        elif "payload" not in row:
            self._item(row, row)  # the earliest files hold bare items
        else:
            self.session.skip(SUMMARY if kind == "compacted" else OTHER_KIND)

    def _event(self, row: Row, event: Row) -> None:
        kind = event.get("type")
        item = object_at(event, "item") if kind == "item_completed" else {}
        if kind == "user_message":
            self._prompt(row, text_at(event, "message"), kind)
        elif item.get("type") == "UserMessage":
            self._prompt(row, text_of(item.get("content")), "UserMessage")
        elif item.get("type") == "CommandExecution":
            self._command(item)
        elif kind == "turn_aborted":
            self.session.interrupt()
            self.session.count(used=True)
        else:
            if kind in ("task_started", "task_complete"):
                self._prompt_kind = ""
            self.session.skip(OTHER_KIND)

    def _command(self, item: Row) -> None:
        effect = effect_of("codex", "CommandExecution", item)
        # In a chain of commands, the one that failed may be another.
        if effect and item.get("exit_code") and len(objects_at(item, "parsed_cmd")) <= 1:
            self.session.activations.fail(self._last_call)
        elif effect:
            self.session.activations.add(effect)
            self._last_call = ""
        self.session.count(used=effect is not None)

    def _item(self, row: Row, item: Row) -> None:
        kind = text_at(item, "type")
        if kind == "message" and item.get("role") != "assistant":
            self._message(row, item)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            tool, call = text_at(item, "name") or "local_shell", text_at(item, "call_id")
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            used = self.session.activations.call(tool, arguments, call)
            self._last_call = call
            self.session.count(used=used)
        else:
            self.session.skip(TOOL_RESULT if kind.endswith("_output") else OTHER_KIND)

    def _message(self, row: Row, item: Row) -> None:
        text = text_of(item.get("content"))
        if item.get("role") != "user" or text.startswith(_NOT_TYPED):
            for name, path in _LISTED.findall(text):
                self.session.names[skill_of_file(path) or name] = name
            self.session.skip(INJECTED)
        elif named := _NAMED.match(text):
            self.session.turn.named.append(named[1].strip())
            self.session.count(used=True)
        elif item is row:
            self._prompt(row, text, "message")
        else:
            self.session.skip(REPLAYED)  # the model's copy of a prompt

    def _prompt(self, row: Row, text: str, kind: str) -> None:
        text = text.split(_REQUEST_HEADING, 1)[-1].strip()
        if text.startswith(_NOT_TYPED):
            self.session.skip(INJECTED)
        elif self._prompt_kind not in ("", kind) and text == self.session.turn.text:
            self._prompt_kind = ""
            self.session.skip(REPLAYED)
        else:
            self._prompt_kind = kind
            time = text_at(row, "timestamp")
            self.session.ran_in(text_at(self._meta, "cwd"))
            headless = self._meta.get("source") in ("exec", "mcp")
            self.session.ask(text, self._turn_id or time, time, headless=headless)


CODEX = EventAdapter("codex", _recognises, _read)
