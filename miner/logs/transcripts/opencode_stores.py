"""OpenCode's database, exports and older files, each brought to the shape of an export."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from miner.errors import UnreadableError
from miner.logs.content import Content
from miner.logs.json_lines import parse_object
from miner.logs.transcripts.fields import (
    Row,
    nanoseconds,
    object_at,
    objects_at,
    text_at,
    whole_document,
)

# A session's own fields, and its messages in order: {"info": ..., "parts": [...]}.
Saved = tuple[Row, list[Row]]

_SQLITE = b"SQLite format 3\0"
_EXPORT = re.compile(rb'(?:Exporting session[^{]*)?\s*\{\s*"info"\s*:\s*\{.*?"ses_', re.DOTALL)
_OLDER_FILE = re.compile(rb'\s*\{.*?"id"\s*:\s*"(ses|msg|prt)_', re.DOTALL)


def reader_for(content: Content) -> Callable[[Content], Iterator[Saved]] | None:
    if content.head.startswith(_SQLITE):
        return _database
    if _EXPORT.match(content.head):
        return _export
    store = content.original.parent.parent.name
    if store in ("session", "message", "part") and _OLDER_FILE.match(content.head):
        # Messages and parts are read, and counted, with their session.
        return _older_session if store == "session" else lambda _: iter(())
    return None


def _export(content: Content) -> Iterator[Saved]:
    export = whole_document(content)
    yield object_at(export, "info"), objects_at(export, "messages")


def _database(content: Content) -> Iterator[Saved]:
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
            db.execute("BEGIN")  # one snapshot, while OpenCode goes on writing
            parts = defaultdict(list)
            for message, data in db.execute("SELECT message_id, data FROM part ORDER BY id"):
                parts[message].append(_without_output(_parsed(data)))
            messages = defaultdict(list)
            in_order = "SELECT id, session_id, time_created, data FROM message ORDER BY 3, 1"
            for key, session, time, data in db.execute(in_order):
                about = _parsed(data)
                about = about and {"time": {"created": time}} | about | {"id": key}
                messages[session].append({"info": about, "parts": parts[key]})
            sessions = {row["id"]: dict(row) for row in db.execute("SELECT * FROM session")}
    except (sqlite3.Error, IndexError) as error:
        raise UnreadableError(
            f"cannot be read as an OpenCode database ({error}). Copy it again with its -wal "
            "file, or export another database's table as CSV"
        ) from error
    for key, saved in messages.items():
        row = sessions.get(key, {})
        rules = _parsed(f'{{"permission": {row.get("permission")}}}')
        yield rules | {"parentID": row.get("parent_id")}, saved


def _parsed(data: object) -> Row:
    return (parse_object(data) if isinstance(data, str | bytes) else None) or {}


def _without_output(part: Row) -> Row:
    """What tools read and wrote is most of a database, and need not be held in memory."""
    if part.get("type") == "text" or part.get("tool") == "skill":
        return part
    return {"type": part.get("type")}


def _older_session(content: Content) -> Iterator[Saved]:
    info, storage = whole_document(content), content.original.parents[2]
    abouts = _objects_of(storage / "message", info)
    abouts.sort(key=lambda about: nanoseconds(object_at(about, "time").get("created")) or 0)
    yield info, [{"info": about, "parts": _objects_of(storage / "part", about)} for about in abouts]


def _objects_of(store: Path, owner: Row) -> list[Row]:
    name = text_at(owner, "id")
    files = sorted((store / name).glob("*.json")) if re.fullmatch(r"\w{1,99}", name) else []
    try:
        return [_parsed(file.read_bytes()) for file in files]
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}. Check that the file is readable"
        raise UnreadableError(problem) from error
