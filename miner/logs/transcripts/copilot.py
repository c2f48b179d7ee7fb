"""GitHub Copilot CLI's session events."""

from miner.logs.adapter import OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.conversation import COMMAND, SUBAGENT
from miner.logs.json_lines import JsonObject, object_at, text_at
from miner.logs.listing import xml_entries
from miner.logs.transcripts.activation import ToolEffect
from miner.logs.transcripts.conversations import join_conversations
from miner.logs.transcripts.lines import LineReader, read_lines
from miner.logs.transcripts.session import (
    INJECTED,
    REPLAYED,
    SUMMARY,
    TOOL_RESULT,
    Session,
    leading_name,
)
from miner.logs.typed import typed_part
from miner.query import ReadOptions

_KINDS = ("session.start", "session.resume", "user.message", "assistant.turn_start")
_UNLOAD_EVENTS = ("session.compaction_complete", "session.truncation", "session.context_cleared")
_TASK_SOURCES = ("schedule-", "command-")  # other sources continue the current turn


def _recognises(content: Content) -> bool:
    return any(
        row.get("type") in _KINDS and isinstance(row.get("data"), dict) and "id" in row
        for row in content.first_objects
    )


def _read(content: Content, options: ReadOptions) -> Reading:
    session = Session("copilot", options)
    # Ephemeral events are never saved, so this is the output of a headless run.
    session.is_headless = any(row.get("ephemeral") for row in content.first_objects)
    starts = (row for row in content.first_objects if row.get("type") == "session.start")
    session.id = text_at(object_at(next(starts, {}), "data"), "sessionId")
    return read_lines(content, _CopilotReader(session))


class _CopilotReader(LineReader):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._seen: set[str] = set()
        self._is_answered = True
        self._is_idle = False
        self._pending_named: list[str] = []  # skills invoked by name before their message was saved

    def take(self, row: JsonObject) -> None:
        session, kind, data = self.session, text_at(row, "type"), object_at(row, "data")
        event, call = text_at(row, "id"), text_at(data, "toolCallId")
        subagent = text_at(row, "agentId") or text_at(data, "parentToolCallId")
        if subagent and session.parent is None:
            self.subagent(subagent, session.id).take(row)
            return
        session.time = row.get("timestamp")
        has_moved = kind == "session.context_changed"
        session.set_working_folder(
            text_at(data if has_moved else object_at(data, "context"), "cwd")
        )
        self._is_answered |= kind.startswith(("assistant.message", "tool."))
        if kind in ("user.message", "assistant.turn_start", "assistant.turn_end", "abort"):
            self._is_idle = kind in ("assistant.turn_end", "abort")
        if kind == "user.message":
            self._message(data, event)
        elif kind == "tool.execution_start":
            tool = text_at(data, "toolName")
            session.count(used=session.activations.call(tool, data.get("arguments"), call))
        elif kind == "tool.execution_complete":
            if data.get("success") is False:
                session.activations.fail(call)
            session.skip(TOOL_RESULT)
        elif kind == "skill.invoked" and text_at(data, "name"):
            self._invoked(data["name"], data.get("trigger"))
        elif kind == "abort":
            session.interrupt()
            session.count(used=True)
        else:
            prompt = text_at(data, "content") if kind == "system.message" else ""
            if (entries := xml_entries(prompt)) is not None:
                session.list_skills(entries, for_turn=not self._is_answered)
            if kind in _UNLOAD_EVENTS and data.get("success") is not False:
                session.unload_skills()
            session.skip(SUMMARY if kind == "session.compaction_complete" else OTHER_KIND)

    def on_broken_prompt(self) -> None:
        self.session.end_turn()
        self._pending_named, self._is_answered = [], False

    def _message(self, data: JsonObject, event: str) -> None:
        source, whole = text_at(data, "source"), text_at(data, "content").strip()
        text = typed_part(whole)
        if source.startswith("agent-"):
            if self.session.parent is not None:  # the start of a subagent's task
                self.session.end_turn()
            self.session.skip(SUBAGENT)
        elif source.startswith(_TASK_SOURCES):
            self._pending_named = []
            self.session.skip_program_task()
        elif (
            source not in ("", "user")
            or data.get("isAutopilotContinuation")
            or (whole and not text)
        ):
            self.session.skip(INJECTED)
        elif event and event in self._seen:
            self.session.end_turn()
            self.session.skip(REPLAYED)
        else:
            self._seen.add(event)
            turn = self.session.ask(text, event, mid_turn=data.get("delivery") == "steering")
            turn.named, self._pending_named, self._is_answered = self._pending_named, [], False
            # A command is saved as typed, and the model is sent a prompt of the CLI's own.
            sent = "\n" + text_at(data, "transformedContent")
            if text.startswith("/") and leading_name(text) and f"\n{text}" not in sent:
                turn.reason = turn.reason or COMMAND

    def _invoked(self, skill: str, trigger: object) -> None:
        session = self.session
        if trigger == "context-load":
            session.skip(INJECTED)
            return
        if trigger != "user-invoked":
            session.activations.add(ToolEffect(loaded=[skill]))
        elif not self._is_idle and (
            not self._is_answered
            or f"/{skill}" in session.turn.text
            or skill in session.activations.skills
        ):
            session.turn.named.append(skill)
        else:
            self._pending_named.append(skill)
        session.count(used=True)


COPILOT = EventAdapter("copilot", _recognises, _read, join_conversations)
