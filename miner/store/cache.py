"""The disposable cache. Files appear whole or not at all, so runs need no lock to share it."""

import os
import pickle
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import xxhash

from miner.drafts import replacing, temporary_folder

_SEAL_BYTES = 16
_KEEP_SECONDS = 14 * 86_400
_KEEP_BYTES = 2 * 2**30
_MAY_BE_IN_USE_SECONDS = 3600


def digest(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())


def cache_home() -> Path:
    if moved := os.environ.get("TRIGMINE_CACHE_DIR"):
        return Path(moved).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("trigmine")


@cache
def _code_version() -> str:
    """Results of other code, or of another DuckDB (its hashes may differ), are never reused."""
    duckdb = find_spec("duckdb")
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    files += [Path(duckdb.origin)] if duckdb and duckdb.origin else []
    return digest([(info.st_size, info.st_mtime_ns) for info in map(Path.stat, files)])


def checksums(path: Path, *ends: int) -> list[str]:
    """Of the bytes before each end, in one pass."""
    hasher, found = xxhash.xxh3_128(), []
    with path.open("rb", buffering=0) as file:
        buffer = memoryview(bytearray(min(ends[-1], 2**18)))
        for end in ends:
            while count := file.readinto(buffer[: end - file.tell()]):
                hasher.update(buffer[:count])
            found.append(hasher.hexdigest())
    return found


def checksum(path: Path) -> str:
    return checksums(path, path.stat().st_size)[0]


@dataclass(frozen=True, slots=True)
class TableFile:
    """A Parquet file of the cache. DuckDB would not notice a changed byte in it."""

    path: Path
    seal: str

    @classmethod
    def sealed(cls, path: Path) -> Self:
        file = cls(path, checksum(path))
        file._mark_intact(path.stat().st_size)
        return file

    def is_intact(self) -> bool:
        """Hashes the file only if it was written to since it was last found whole."""
        try:
            info = self.path.stat()
            is_marked = info.st_mtime_ns % 10**9 == self._mark(info.st_size)
            if not is_marked and checksum(self.path) != self.seal:
                return False
            self._mark_intact(info.st_size)
        except OSError:
            return False
        return True

    def _mark_intact(self, size: int) -> None:
        """The modified time's seconds keep it from being pruned; any write undoes the fraction."""
        moment = int(time.time() - 1) * 10**9 + self._mark(size)
        os.utime(self.path, ns=(moment, moment))

    def _mark(self, size: int) -> int:
        return (int(self.seal, 16) + size) % 10**9


class Cache:
    def __init__(self, *, lasting: bool = True) -> None:
        self.warnings: list[str] = []
        # A sub-folder of our own, as pruning must never meet the user's files.
        self.folder = cache_home() / "mined"
        if lasting:
            try:
                self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.folder.mkdir(mode=0o700, exist_ok=True)
                (self.folder / ".gitignore").write_text("*\n")
            except OSError as error:
                lasting = False
                self.warnings.append(
                    f"{self.folder}: cannot keep a cache here ({error.strerror}), so every run "
                    "reads all logs. Set TRIGMINE_CACHE_DIR to a folder that you can write to."
                )
        if not lasting:
            self.folder = temporary_folder()

    def path(self, key: str, suffix: str) -> Path:
        return self.folder / f"{digest(_code_version(), key)}{suffix}"

    def has(self, key: str) -> bool:
        return self.path(key, ".result").exists()

    def load(self, key: str) -> Any:
        """None if absent or damaged."""
        path = self.path(key, ".result")
        try:
            os.utime(path)
            sealed = memoryview(path.read_bytes())
        except OSError:
            return None
        seal, data = sealed[:_SEAL_BYTES], sealed[_SEAL_BYTES:]
        return pickle.loads(data) if xxhash.xxh3_128_digest(data) == seal else None

    def save(self, key: str, value: object) -> None:
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        # A full disk costs the next run its head start, and nothing else.
        with suppress(OSError), replacing(self.path(key, ".result")) as draft:
            draft.write_bytes(xxhash.xxh3_128_digest(data) + data)

    def prune(self) -> None:
        """Drop what has not been used for two weeks, and the oldest files of a large cache."""
        entries = []
        for path in self.folder.iterdir():
            with suppress(OSError):
                info = path.stat()
                entries.append((time.time() - info.st_mtime, info.st_size, path))
        kept = 0
        for age, size, path in sorted(entries):
            kept += size
            if age > _KEEP_SECONDS or (kept > _KEEP_BYTES and age > _MAY_BE_IN_USE_SECONDS):
                with suppress(OSError):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
