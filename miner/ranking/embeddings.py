"""Phrases as unit vectors from an ONNX sentence model, each computed once."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xxhash
from numpy.typing import NDArray

from miner.query import Progress, no_progress
from miner.ranking.model_files import DEFAULT_MODEL, find_model
from miner.store.cache import Cache, digest

if TYPE_CHECKING:
    from miner.ranking.encoder import Encoder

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


# Raise it when encoder.py would give other numbers.
ENCODER_VERSION = 1
_SAVED_AT_ONCE = 1024  # so an interrupted run keeps its work


class Embedder:
    def __init__(
        self,
        model: str | Path | None = None,
        *,
        use_cache: bool = True,
        progress: Progress = no_progress,
    ) -> None:
        """`model` is a name on the hub or, as a `Path`, a folder."""
        self._files = find_model(model or DEFAULT_MODEL, progress)
        self.identity = digest(ENCODER_VERSION, version("onnxruntime"), self._files.digest())
        self._cache = Cache(lasting=use_cache)
        path = self._cache.path(self.identity, ".vectors")
        self._store = VectorStore(path)
        if not path.exists():
            _ = self._encoder  # a broken model fails here, where the caller can still do without

    @cached_property
    def _encoder(self) -> "Encoder":
        """Loading the model takes longer than a review whose phrases are all stored."""
        from miner.ranking.encoder import Encoder

        return Encoder(self._files)

    def __call__(
        self, phrases: Sequence[str], progress: Progress = no_progress
    ) -> NDArray[np.float32]:
        if not phrases:
            return self([""])[:0]
        distinct = list(dict.fromkeys(phrases))
        vectors = self._store.load(distinct)
        new = [phrase for phrase in distinct if phrase not in vectors]
        new.sort(key=len)  # phrases of one length are encoded together
        for start in range(0, len(new), _SAVED_AT_ONCE):
            progress("Embedding new phrases", start / len(new))
            part = new[start : start + _SAVED_AT_ONCE]
            fresh = dict(zip(part, map(bytes, self._encoder.encode(part)), strict=True))
            self._store.save(fresh)
            vectors |= fresh
        joined = b"".join(vectors[phrase] for phrase in phrases)
        return np.frombuffer(joined, np.float32).reshape(len(phrases), -1)
