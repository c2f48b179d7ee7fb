"""Opening an agent's SQLite database without changing it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from miner.errors import UnreadableError
from miner.logs.content import Content

if TYPE_CHECKING:
    import sqlite3

_HEADER = b"SQLite format 3\0"


def is_database(content: Content) -> bool:
    return content.head.startswith(_HEADER)


@contextmanager
def open_database(content: Content) -> Iterator["sqlite3.Connection"]:
    import sqlite3

    with content.original.open("rb") as file:
        is_plain = file.read(len(_HEADER)) == _HEADER
    path = (content.original if is_plain else content.path).resolve()
    # Even a read-only connection would leave -wal and -shm files behind where there were none.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as db:
            db.text_factory = lambda text: text.decode(errors="replace")
            db.row_factory = sqlite3.Row
            db.execute("BEGIN")  # read one snapshot, even if the agent is writing
            yield db
    except (sqlite3.Error, IndexError) as error:
        raise UnreadableError(
            f"cannot be read as an OpenCode or OpenClaw database ({error}). Copy it again with "
            "its -wal file, or export another database's table as CSV"
        ) from error


def tables_of(db: "sqlite3.Connection") -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
