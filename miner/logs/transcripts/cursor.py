"""Cursor's transcripts: messages only, with no ids, folders or tool results."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from miner.logs.adapter import OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.json_lines import JsonObject, object_at, objects_at, text_at, text_of
from miner.logs.transcripts.conversations import join_conversations
from miner.logs.transcripts.lines import LineReader, read_lines
from miner.logs.transcripts.session import INJECTED, Session, text_digest
from miner.logs.typed import typed_part
from miner.query import ReadOptions

_FOLDER = "agent-transcripts"
_TIME = re.compile(r"<timestamp>\w+, (.{1,40}?) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")
_ATTACHED = re.compile(r"^Skill Name: (\S+)", re.MULTILINE)
# Cursor sends these as queries when a subagent ends.
_NOTICES = ("The beginning of the above subagent result", "Briefly inform the user about the task")


def _recognises(content: Content) -> bool:
    is_marked = _FOLDER in content.original.parts or b"<user_query>" in content.head
    return any(
        row.keys() == {"role", "message"}
        and "content" in object_at(row, "message")
        and (is_marked or objects_at(row["message"], "content"))
        for row in content.first_objects
    )


def _read(content: Content, options: ReadOptions) -> Reading:
    session, path = Session("cursor", options), content.original
    session.id = path.stem
    if path.parent.name == "subagents":
        session.parent = path.parent.parent.name
    session.set_working_folder(_working_folder(path, options.project_folders))
    return read_lines(content, _CursorReader(session))


def _working_folder(path: Path, candidates: tuple[str, ...]) -> str:
    """Cursor files a transcript under its workspace's path, with hyphens for the punctuation."""
    filed_under = next((one.parent.name for one in path.parents if one.name == _FOLDER), "")
    return next((one for one in candidates if _words(one) == _words(filed_under)), "")


def _words(path: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", path.lower())


class _CursorReader(LineReader):
    def take(self, row: JsonObject) -> None:
        message = object_at(row, "message")
        if row.get("role") == "user":
            self._user(text_of(message.get("content")))
        elif row.get("role") == "assistant":
            self._reply(objects_at(message, "content"))
        else:
            if row.get("type") == "turn_ended" and row.get("status") in ("aborted", "error"):
                self.session.mark_failed()
            self.session.skip(OTHER_KIND)

    def _user(self, whole: str) -> None:
        session = self.session
        context, opened, rest = whole.rpartition("<user_query>")
        text = rest.partition("</user_query>")[0].strip()
        text = text if opened else typed_part(_TIME.sub("", text))
        session.time = _time_in(context or whole) or session.time
        if text.startswith(_NOTICES) or (whole and not text and not opened):
            session.skip(INJECTED)
            return
        turn = session.ask(text, "")
        turn.named = _ATTACHED.findall(context.partition("<manually_attached_skills>")[2])
        if session.parent is not None:
            turn.delegated = [text_digest(text)]

    def _reply(self, parts: list[JsonObject]) -> None:
        session, used = self.session, False
        for call in (part for part in parts if part.get("type") == "tool_use"):
            used |= session.activations.call(text_at(call, "name"), call.get("input"))
            # The times are too coarse to say which turn started a subagent, but its task says.
            if task := text_at(object_at(call, "input"), "prompt").strip():
                session.turn.delegated.append(text_digest(task))
        session.count(used=used)


def _time_in(text: str) -> str | None:
    """The time that newer releases put before a query, in ISO 8601."""
    if found := _TIME.search(text):
        offset = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
        with suppress(ValueError):
            time = datetime.strptime(found[1], "%b %d, %Y, %I:%M %p")
            return time.replace(tzinfo=timezone(-offset if found[2] == "-" else offset)).isoformat()
    return None


CURSOR = EventAdapter("cursor", _recognises, _read, join_conversations)
