"""pi's sessions, in which a skill is activated by reading it. OpenClaw saves the same rows."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from miner.logs.adapter import BROKEN, OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content, unpacked_row
from miner.logs.conversation import COMMAND
from miner.logs.json_lines import JsonObject, object_at, objects_at, parse_object, text_at, text_of
from miner.logs.listing import xml_entries
from miner.logs.transcripts.conversations import join_conversations
from miner.logs.transcripts.lines import LineReader, read_lines
from miner.logs.transcripts.session import INJECTED, SUMMARY, TOOL_RESULT, Session
from miner.logs.transcripts.sqlite import is_database, open_database, tables_of
from miner.logs.typed import typed_part
from miner.query import ReadOptions

# /skill:name is saved as the skill's text, and then what was typed after the name.
_NAMED = re.compile(r'<skill name="([^"]+)"[^>]*>.*?</skill>\s*', re.DOTALL)
_OPENCLAW_NAMED = re.compile(
    r'/skill[ :]([\w.:-]+)\s*|Use the "([^"]+)" skill for this request\.\s*'
)
# What OpenClaw puts around a message: blocks about the chat and its sender, the time, an id.
_OPENCLAW_ADDITIONS = re.compile(
    r"^[^\n]{0,80}(?:\(untrusted[^()\n]*\):|⟦openclaw:ctx⟧)\n```json\n.*?\n```\s*"
    r"|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"
    r"|^System(?: \(untrusted\))?: \[\d{4}-[^\n]*"
    r"|^\[[^\[\]\n]{0,200}\b\d{4}-\d\d-\d\d \d\d:\d\d[^\[\]\n]{0,30}\] *|^\[message_id: [^\]\n]*\]",
    re.MULTILINE | re.DOTALL,
)
# The openings of tasks that OpenClaw gives itself, which older releases do not mark.
_OPENCLAW_TASKS = (
    *("Read HEARTBEAT.md", "[OpenClaw heartbeat", "[cron:", "[Subagent Context]"),
    *("A new session was started via /new", "Pre-compaction memory flush", "[Queued announce"),
)


def _is_session(content: Content) -> bool:
    return any(
        (row.get("type") == "session" and {"id", "cwd"} <= row.keys())
        or (
            row.get("type") == "message"
            and "parentId" in row
            and "role" in object_at(row, "message")
        )
        for row in content.first_objects
    )


def _is_openclaw(content: Content) -> bool:
    if is_database(content):
        with open_database(content) as db:
            return "transcript_events" in tables_of(db)
    if content.original.name.endswith(".trajectory.jsonl"):  # a trace of the session beside it
        return b"openclaw" in content.head
    in_its_folder = content.original.match("agents/*/sessions/*")
    return _is_session(content) and (in_its_folder or b'"__openclaw"' in content.head)


def _read(agent: str, content: Content, options: ReadOptions) -> Reading:
    if not is_database(content):
        return read_lines(content, _PiReader(Session(agent, options)))
    reading = Reading()
    for (_, parent), events in groupby(_events(content), key=lambda event: event[:2]):
        reader = _PiReader(Session(agent, options, reading))
        reader.session.parent = parent
        for *_, row in events:
            if row is None:
                reading.left_out[BROKEN] += 1
            else:
                reader.take(row)
        reader.finish()
    return reading


def _events(content: Content) -> Iterator[tuple[str, str | None, JsonObject | None]]:
    """The rows in OpenClaw's database, each after its session's id and any parent's."""
    with open_database(content) as db:
        windows = list(map(dict, db.execute("SELECT * FROM session_windows ORDER BY created_at")))
        for window in windows:
            parent = None
            if spawner := window.get("spawned_by"):
                before = (w for w in reversed(windows) if w["created_at"] <= window["created_at"])
                parent = next((w["session_id"] for w in before if w["session_key"] == spawner), "")
            events = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq"
            for event in map(dict, db.execute(events, [window["session_id"]])):
                text = event["event_json"] or unpacked_row(event.get("event_zstd") or b"")
                yield window["session_id"], parent, parse_object(text)


class _PiReader(LineReader):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._is_working = False  # the model's last reply asked for a tool
        # By the id of each row, the skills that were loaded before the prompt that followed it.
        self._loaded_after: dict[str, list[str]] = {}

    def take(self, row: JsonObject) -> None:
        session, message = self.session, object_at(row, "message")
        session.time = row.get("timestamp")
        match row.get("type"), message.get("role"):
            case "message", "user":
                self._user(row, message)
            case "message", "assistant":
                self._reply(message)
            case "message", "toolResult":
                if message.get("isError"):
                    session.activations.fail(text_at(message, "toolCallId"))
                session.skip(TOOL_RESULT)
            case "message", "bashExecution":
                session.skip(COMMAND)
            case "message", "system":
                prompt = text_at(object_at(message, "sections"), "skills")
                if (entries := xml_entries(prompt or text_of(message.get("content")))) is not None:
                    session.list_skills(entries)
                session.skip(INJECTED)
            case "compaction" | "reset", _:
                session.unload_skills()
                session.skip(SUMMARY)
            case kind, _:
                if kind == "session":
                    session.id = text_at(row, "id")
                    session.set_working_folder(text_at(row, "cwd"))
                session.skip(OTHER_KIND)

    def _user(self, row: JsonObject, message: JsonObject) -> None:
        session, whole = self.session, text_of(message.get("content"))
        text = _OPENCLAW_ADDITIONS.sub("", whole).strip()
        sender = text_at(object_at(message, "provenance"), "kind")
        named = _NAMED.match(text) or _OPENCLAW_NAMED.match(text)
        skills = list(filter(None, named.groups())) if named else []
        text = f"/{skills[0]} {text[named.end() :]}".strip() if named else typed_part(text)
        if sender not in ("", "external_user") or text.startswith(_OPENCLAW_TASKS):
            session.skip_program_task()
        elif whole and not text:
            session.skip(INJECTED)
        else:
            parent = text_at(row, "parentId")
            if parent in self._loaded_after:  # the person went back to an earlier point
                session.unload_skills(keep=self._loaded_after[parent])
            # A fork copies each row with its id and time.
            row_id = text_at(row, "id") and f"{row['id']}:{session.time}"
            turn = session.ask(text, row_id, mid_turn=self._is_working)
            turn.named = skills
            if parent:
                self._loaded_after[parent] = turn.loaded

    def _reply(self, message: JsonObject) -> None:
        session, ending = self.session, message.get("stopReason")
        calls = [part for part in objects_at(message, "content") if part.get("type") == "toolCall"]
        self._is_working = bool(calls) and ending not in ("aborted", "error")
        used = False
        for call in calls:
            tool, arguments = text_at(call, "name"), call.get("arguments")
            used |= session.activations.call(tool, arguments, text_at(call, "id"))
        if ending == "aborted":
            session.interrupt()
        elif ending == "error":
            session.mark_failed()
        session.count(used=used)


PI = EventAdapter("pi", _is_session, partial(_read, "pi"), join_conversations)
OPENCLAW = EventAdapter("openclaw", _is_openclaw, partial(_read, "openclaw"), join_conversations)
