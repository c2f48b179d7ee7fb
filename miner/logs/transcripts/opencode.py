"""OpenCode's database, exports and older files. A row is a message with its parts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from miner.errors import UnreadableError
from miner.logs.adapter import BROKEN, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.conversation import COMMAND
from miner.logs.json_lines import JsonObject, object_at, objects_at, parse_object, text_at
from miner.logs.times import nanoseconds
from miner.logs.transcripts.session import INJECTED, SUBAGENT, SUMMARY, Session, whole_document
from miner.logs.typed import typed_part
from miner.query import ReadOptions

# A session's own fields, and its messages in order: {"info": ..., "parts": [...]}.
_SavedSession = tuple[JsonObject, list[JsonObject]]

_SQLITE = b"SQLite format 3\0"
_EXPORT = re.compile(
    rb"(?:Exporting session[^{]*)?\s*\{\s*"
    rb'"(?:info"\s*:\s*\{.*?|messages".*?"sessionID"\s*:\s*)"ses_',
    re.DOTALL,
)
_OLDER_FILE = re.compile(rb'\s*\{.*?"id"\s*:\s*"(ses|msg|prt)_', re.DOTALL)


def _reader_for(content: Content) -> Callable[[Content], Iterator[_SavedSession]] | None:
    if content.head.startswith(_SQLITE):
        return _database
    if _EXPORT.match(content.head):
        return _export
    store = content.original.parent.parent.name
    if store in ("session", "message", "part") and _OLDER_FILE.match(content.head):
        # Message and part files are read, and counted, together with their session's file.
        return _older_session if store == "session" else lambda _: iter(())
    return None


def _export(content: Content) -> Iterator[_SavedSession]:
    export = whole_document(content)
    yield object_at(export, "info"), objects_at(export, "messages")


def _database(content: Content) -> Iterator[_SavedSession]:
    import sqlite3

    with content.original.open("rb") as file:
        is_plain = file.read(len(_SQLITE)) == _SQLITE
    path = (content.original if is_plain else content.path).resolve()
    # Even a read-only connection would leave -wal and -shm files behind where there were none.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as db:
            db.text_factory = lambda text: text.decode(errors="replace")
            db.row_factory = sqlite3.Row
            db.execute("BEGIN")  # read one snapshot, even if OpenCode is writing
            parts = defaultdict(list)
            for message, data in db.execute("SELECT message_id, data FROM part ORDER BY id"):
                parts[message].append(_without_output(_parsed(data)))
            messages = defaultdict(list)
            in_order = "SELECT id, session_id, time_created, data FROM message ORDER BY 3, 1"
            for key, session, time, data in db.execute(in_order):
                metadata = _parsed(data)
                metadata = metadata and {"time": {"created": time}} | metadata | {"id": key}
                messages[session].append({"info": metadata, "parts": parts[key]})
            sessions = {row["id"]: dict(row) for row in db.execute("SELECT * FROM session")}
    except (sqlite3.Error, IndexError) as error:
        raise UnreadableError(
            f"cannot be read as an OpenCode database ({error}). Copy it again with its -wal "
            "file, or export another database's table as CSV"
        ) from error
    for key, saved in messages.items():
        row = sessions.get(key, {})
        rules = _parsed(f'{{"permission": {row.get("permission")}}}')
        yield rules | {"parentID": row.get("parent_id"), "directory": row.get("directory")}, saved


def _parsed(data: object) -> JsonObject:
    return (parse_object(data) if isinstance(data, str | bytes) else None) or {}


def _without_output(part: JsonObject) -> JsonObject:
    """The part without tool input and output, which is most of a database and is not needed."""
    if part.get("type") == "text" or part.get("tool") == "skill":
        return part
    return {"type": part.get("type")}


def _older_session(content: Content) -> Iterator[_SavedSession]:
    info, storage = whole_document(content), content.original.parents[2]
    message_infos = _objects_of(storage / "message", info)
    message_infos.sort(
        key=lambda metadata: nanoseconds(object_at(metadata, "time").get("created")) or 0
    )
    yield (
        info,
        [
            {"info": metadata, "parts": _objects_of(storage / "part", metadata)}
            for metadata in message_infos
        ],
    )


def _objects_of(store: Path, owner: JsonObject) -> list[JsonObject]:
    name = text_at(owner, "id")
    files = sorted((store / name).glob("*.json")) if re.fullmatch(r"\w{1,99}", name) else []
    try:
        return [_parsed(file.read_bytes()) for file in files]
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}. Check that the file is readable"
        raise UnreadableError(problem) from error


# A skill run as a command is saved as its body, these two lines, and then what was typed.
_SKILL_BODY_END = re.compile(r"^Base directory for this skill: (.+)\nRelative paths .*", re.M)
# /init is saved as its expanded prompt, with nothing to show that it was a command.
_INIT = (
    "Create or update `AGENTS.md` for this repository.\n",
    "Please analyze this codebase and create an AGENTS.md file containing:\n",
)
# `opencode run` has nobody to ask, so it starts its sessions with these turned off.
_DENIED_WHEN_HEADLESS = {"question", "plan_enter", "plan_exit"}


def _read(sessions: Iterable[_SavedSession], options: ReadOptions) -> Reading:
    reading = Reading()
    for info, messages in sessions:
        session = Session("opencode", options, reading)
        session.set_working_folder(text_at(info, "directory"))
        rules = objects_at(info, "permission")
        denied = {text_at(rule, "permission") for rule in rules if rule.get("action") == "deny"}
        agent = None
        for message in messages:
            metadata, parts = object_at(message, "info"), objects_at(message, "parts")
            if not metadata:
                session.end_turn()
                session.skip(BROKEN)
            elif info.get("parentID"):
                session.skip(SUBAGENT)
            elif metadata.get("role") == "user":
                if agent == "plan" and metadata.get("agent") != agent:
                    session.end_turn()  # OpenCode itself may have sent this, to start on the plan
                agent = metadata.get("agent")
                _user(session, metadata, parts, headless=denied >= _DENIED_WHEN_HEADLESS)
            else:
                _reply(session, metadata, parts)
        session.finish()
    return reading


def _user(
    session: Session, metadata: JsonObject, parts: list[JsonObject], *, headless: bool
) -> None:
    kinds = [part.get("type") for part in parts]
    typed = [
        text_at(part, "text")
        for part in parts
        if part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored"))
    ]
    if "compaction" in kinds:
        session.unload_skills()
    if not typed and "file" not in kinds:
        session.skip(
            SUMMARY if "compaction" in kinds else SUBAGENT if "subtask" in kinds else INJECTED
        )
        return
    text, named = "\n".join(typed).strip(), []
    if body := _SKILL_BODY_END.search(text):
        named = [re.split(r"[/\\]", body[1].strip().rstrip("/\\"))[-1]]
        text = f"/{named[0]} {text[body.end() :].strip()}".strip()
    if text.startswith(_INIT):
        session.skip_program_task(COMMAND)
    elif text and not typed_part(text):
        session.skip(INJECTED)
    else:
        time = object_at(metadata, "time").get("created")
        session.ask(
            typed_part(text), text_at(metadata, "id"), time, headless=headless
        ).named = named


def _reply(session: Session, metadata: JsonObject, parts: list[JsonObject]) -> None:
    if metadata.get("summary") is True:
        session.unload_skills()
        session.skip(SUMMARY)
        return
    used = False
    for part in parts:
        state = object_at(part, "state")
        if part.get("type") == "tool" and state.get("status") != "error":
            used |= session.activations.call(text_at(part, "tool"), state.get("input"))
    error = object_at(metadata, "error")
    if error.get("name") == "MessageAbortedError":
        session.interrupt()
    elif error:
        session.mark_api_error()
    session.count(used=used or bool(error))


def _recognises(content: Content) -> bool:
    return _reader_for(content) is not None


def _read_any_store(content: Content, options: ReadOptions) -> Reading:
    sessions_in = _reader_for(content)
    return _read(sessions_in(content) if sessions_in else (), options)


OPENCODE = EventAdapter("opencode", _recognises, _read_any_store)
