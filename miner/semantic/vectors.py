"""One model's vectors on disk, by phrase. Whatever goes wrong here costs only time."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import xxhash

_CHECKSUM_BYTES = 8


class VectorStore:
    def __init__(self, path: Path) -> None:
        self._path = path

    def load(self, phrases: Sequence[str]) -> dict[str, bytes]:
        """The vectors that are stored and intact."""
        found = {}
        with suppress(OSError, sqlite3.Error), self._connected() as database:
            os.utime(self._path)  # the cache drops what has not been used
            for phrase in phrases:
                key = _key(phrase)
                query = "SELECT CAST(sealed AS BLOB) FROM vectors WHERE key = ?"
                for (sealed,) in database.execute(query, [key]):
                    if sealed and sealed == _sealed(key, sealed[_CHECKSUM_BYTES:]):
                        found[phrase] = sealed[_CHECKSUM_BYTES:]
        return found

    def save(self, vectors: Mapping[str, bytes]) -> None:
        keyed = {_key(phrase): vector for phrase, vector in vectors.items()}
        rows = [(key, _sealed(key, vector)) for key, vector in keyed.items()]
        with suppress(OSError, sqlite3.Error), self._connected() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, sealed)")
                database.execute("BEGIN")
                yield database
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            # Damage is cured by starting afresh; another run's lock is not damage.
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                self._path.unlink(missing_ok=True)
            raise sqlite3.DatabaseError from error


def _key(phrase: str) -> bytes:
    return xxhash.xxh3_128_digest(phrase.encode(errors="surrogatepass"))


def _sealed(key: bytes, vector: bytes) -> bytes:
    """SQLite does not notice a changed byte inside a value."""
    return xxhash.xxh3_64_digest(key + vector) + vector
