"""GitHub Copilot CLI's session events."""

from miner.logs.adapter import OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.transcripts.activation import Effect
from miner.logs.transcripts.fields import Row, object_at, text_at
from miner.logs.transcripts.session import (
    INJECTED,
    REPLAYED,
    SUBAGENT,
    SUMMARY,
    TOOL_RESULT,
    Session,
)
from miner.query import ReadOptions

_KINDS = ("session.start", "session.resume", "user.message", "assistant.turn_start")


def _recognises(content: Content) -> bool:
    return any(
        row.get("type") in _KINDS and isinstance(row.get("data"), dict) and "id" in row
        for row in content.first_objects
    )


def _read(content: Content, options: ReadOptions) -> Reading:
    # Ephemeral events are never saved, so this is the output of a headless run.
    headless = any(row.get("ephemeral") for row in content.first_objects)
    reader = _Reader(Session("copilot", options), headless=headless)
    for row in reader.session.rows_in(content, reader.lose_prompt):
        reader.take(row)
    return reader.session.finish()


class _Reader:
    def __init__(self, session: Session, *, headless: bool) -> None:
        self.session = session
        self._headless = headless
        self._seen: set[str] = set()
        self._is_answered = True
        self._named_ahead: list[str] = []  # invoked by hand before the message was saved

    def take(self, row: Row) -> None:
        session, kind, data = self.session, text_at(row, "type"), object_at(row, "data")
        event, call = text_at(row, "id"), text_at(data, "toolCallId")
        session.ran_in(text_at(object_at(data, "context"), "cwd"))
        self._is_answered |= kind.startswith(("assistant.message", "tool."))
        if row.get("agentId") or data.get("parentToolCallId"):
            session.skip(SUBAGENT)
        elif kind == "user.message":
            self._message(row, data, event)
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
            session.skip(SUMMARY if kind == "session.compaction_complete" else OTHER_KIND)

    def lose_prompt(self) -> None:
        self.session.end_turn()
        self._named_ahead, self._is_answered = [], False

    def _message(self, row: Row, data: Row, event: str) -> None:
        source = text_at(data, "source")
        if source.startswith("agent-"):
            self.session.skip(SUBAGENT)
        elif source not in ("", "user") or data.get("isAutopilotContinuation"):
            self.session.skip(INJECTED)
        elif event and event in self._seen:
            self.session.end_turn()
            self.session.skip(REPLAYED)
        else:
            self._seen.add(event)
            text = text_at(data, "content").strip()
            turn = self.session.ask(text, event, row.get("timestamp"), headless=self._headless)
            turn.named, self._named_ahead, self._is_answered = self._named_ahead, [], False

    def _invoked(self, skill: str, trigger: object) -> None:
        session = self.session
        if trigger == "context-load":
            session.skip(INJECTED)
            return
        if trigger != "user-invoked":
            session.activations.add(Effect(loaded=[skill]))
        elif (
            not self._is_answered
            or f"/{skill}" in session.turn.text
            or skill in session.activations.skills
        ):
            session.turn.named.append(skill)
        else:
            self._named_ahead.append(skill)
        session.count(used=True)


COPILOT = EventAdapter("copilot", _recognises, _read)
