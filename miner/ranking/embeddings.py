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
            os.utime(self._path)  # the cache evicts files that have not been used recently
            for phrase in phrases:
                key = _key(phrase)
                query = "SELECT CAST(sealed AS BLOB) FROM vectors WHERE key = ?"
                for (stored,) in database.execute(query, [key]):
                    if stored and stored == _with_checksum(key, stored[_CHECKSUM_BYTES:]):
                        found[phrase] = stored[_CHECKSUM_BYTES:]
        return found

    def save(self, vectors: Mapping[str, bytes]) -> None:
        keyed = {_key(phrase): vector for phrase, vector in vectors.items()}
        rows = [(key, _with_checksum(key, vector)) for key, vector in keyed.items()]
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
            # Delete a corrupt database so that it is rebuilt, but not one that another run has
            # locked.
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                self._path.unlink(missing_ok=True)
            raise sqlite3.DatabaseError from error


def _key(phrase: str) -> bytes:
    return xxhash.xxh3_128_digest(phrase.encode(errors="surrogatepass"))


def _with_checksum(key: bytes, vector: bytes) -> bytes:
    """The vector with a checksum in front, since SQLite does not detect corruption in a value."""
    return xxhash.xxh3_64_digest(key + vector) + vector


# Increase this whenever a change to encoder.py changes the vectors.
ENCODER_VERSION = 2
_SAVE_BATCH = 1024  # so an interrupted run keeps its work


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
        self._cache = Cache(persistent=use_cache)
        path = self._cache.path(self.identity, ".vectors")
        self._store = VectorStore(path)
        if not path.exists():
            # Load now, so that a broken model fails while the caller can still fall back.
            _ = self._encoder

    @cached_property
    def _encoder(self) -> "Encoder":
        """Loaded on first use, since loading takes longer than a review with all vectors cached."""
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
        for start in range(0, len(new), _SAVE_BATCH):
            progress("Embedding new phrases", start / len(new))
            part = new[start : start + _SAVE_BATCH]
            fresh = dict(zip(part, map(bytes, self._encoder.encode(part)), strict=True))
            self._store.save(fresh)
            vectors |= fresh
        joined = b"".join(vectors[phrase] for phrase in phrases)
        return np.frombuffer(joined, np.float32).reshape(len(phrases), -1)
