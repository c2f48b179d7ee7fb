"""OpenCode's database, exports and older files, as sessions in the layout of its 1.x exports."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from miner.errors import UnreadableError
from miner.logs.content import Content
from miner.logs.json_lines import JsonObject, object_at, objects_at, parse_object, text_at
from miner.logs.times import nanoseconds
from miner.logs.transcripts.session import whole_document
from miner.logs.transcripts.sqlite import is_database, open_database, tables_of

if TYPE_CHECKING:
    import sqlite3

# A session's own fields, and its messages in order: {"info": ..., "parts": [...]}.
SavedSession = tuple[JsonObject, list[JsonObject]]

_EXPORT = re.compile(
    rb"(?:Exporting session[^{]*)?\s*\{\s*"
    rb'"(?:info"\s*:\s*\{.*?|messages".*?"sessionID"\s*:\s*)"ses_',
    re.DOTALL,
)
_OLDER_FILE = re.compile(rb'\s*\{.*?"id"\s*:\s*"(ses|msg|prt)_', re.DOTALL)


def reader_for(content: Content) -> Callable[[Content], Iterator[SavedSession]] | None:
    if is_database(content):
        return _database
    if _EXPORT.match(content.head):
        return _export
    store = content.original.parent.parent.name
    if store in ("session", "message", "part") and _OLDER_FILE.match(content.head):
        # Message and part files are read, and counted, together with their session's file.
        return _older_session if store == "session" else lambda _: iter(())
    return None


def _export(content: Content) -> Iterator[SavedSession]:
    export = whole_document(content)
    info, messages = object_at(export, "info"), objects_at(export, "messages")
    if "location" in info or any("type" in message for message in messages):
        info |= {"directory": object_at(info, "location").get("directory")}
        messages = list(map(_from_version_2, messages))
    yield info, messages


def _database(content: Content) -> Iterator[SavedSession]:
    """An upgrade to OpenCode 2 copies each message to new tables, under the same id.

    OpenCode 1 may go on writing to the old ones, so both are read. Only the old have every mark.
    """
    with open_database(content) as db:
        tables = tables_of(db)
        is_new = "session_v2" in tables
        sessions: dict[str, JsonObject] = {}
        messages: dict[str, dict[str, JsonObject]] = defaultdict(dict)
        if is_new:
            sessions |= _sessions(db, "session_v2")
        if "part" in tables or not is_new:
            for session, key, message in _messages_of_version_1(db):
                messages[session][key] = message
            sessions |= _sessions(db, "session")
        if is_new:
            for row in db.execute("SELECT * FROM session_message ORDER BY session_id, seq"):
                if row["id"] not in messages[row["session_id"]]:
                    data = _parsed(row["data"])
                    fields = {"id": row["id"], "type": row["type"]}
                    data = data and {"time": {"created": row["time_created"]}} | data | fields
                    messages[row["session_id"]][row["id"]] = _from_version_2(data)
    for key, saved in messages.items():
        yield sessions.get(key, {}), list(saved.values())


def _sessions(db: "sqlite3.Connection", table: str) -> dict[str, JsonObject]:
    return {
        row["id"]: _parsed(f'{{"permission": {row.get("permission")}}}')
        | {key: row.get(key) for key in ("id", "directory", "title")}
        | {
            "parentID": row.get("parent_id"),
            "fork": row.get("fork_session_id"),
            "time": {"created": row.get("time_created")},
        }
        for row in map(dict, db.execute(f"SELECT * FROM {table}"))
    }


def _messages_of_version_1(db: "sqlite3.Connection") -> Iterator[tuple[str, str, JsonObject]]:
    """Each message, after the id of its session and its own."""
    parts = defaultdict(list)
    for message, data in db.execute("SELECT message_id, data FROM part ORDER BY id"):
        parts[message].append(_without_output(_parsed(data)))
    in_order = "SELECT id, session_id, time_created, data FROM message ORDER BY 3, 1"
    for key, session, time, data in db.execute(in_order):
        metadata = _parsed(data)
        metadata = metadata and {"time": {"created": time}} | metadata | {"id": key}
        yield session, key, {"info": metadata, "parts": parts[key]}


def _from_version_2(message: JsonObject) -> JsonObject:
    """A message of OpenCode 2, which has its role as `type` and its parts as `content`."""
    kind = text_at(message, "type")
    kept = ("id", "time", "agent", "finish", "error")
    info = {key: message[key] for key in kept if key in message} | {"role": kind}
    parts = [
        _without_output(part | {"tool": part.get("name")})
        for part in objects_at(message, "content")
    ]
    if kind == "user":
        parts = [{"type": "text", "text": message.get("text")}]
        info["skills"] = [skill.get("id") for skill in objects_at(message, "skills")]
    elif kind == "skill":  # the person chose it from a menu
        info |= {"role": "user", "skills": [message.get("skill")]}
        parts = [{"type": "text", "text": f"/{text_at(message, 'skill')}"}]
    elif kind in ("compaction", "synthetic"):
        info["role"], parts = "user", [{"type": kind}]
    elif kind == "idle":
        info["outcome"] = message.get("outcome")
    return {"info": info if message else {}, "parts": parts}


def _parsed(data: object) -> JsonObject:
    return (parse_object(data) if isinstance(data, str | bytes) else None) or {}


def _without_output(part: JsonObject) -> JsonObject:
    """The part without tool input and output, which is most of a database and is not needed."""
    if part.get("type") == "text" or part.get("tool") == "skill":
        return part
    return {"type": part.get("type")}


def _older_session(content: Content) -> Iterator[SavedSession]:
    info, storage = whole_document(content), content.original.parents[2]
    message_infos = _objects_of(storage / "message", info)
    message_infos.sort(key=time_created)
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


def time_created(info: JsonObject) -> int:
    """When a session or a message was made, in nanoseconds, or 0 if it does not say."""
    return nanoseconds(object_at(info, "time").get("created")) or 0
