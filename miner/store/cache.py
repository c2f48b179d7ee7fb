"""The disposable cache. Files appear whole or not at all, and go when their logs change."""

import os
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import xxhash

from miner.drafts import temporary_folder
from miner.logs.discover import LogFile
from miner.store.runs import Run, changing_register, entries_in, remove
from miner.store.seals import checksum, read_sealed, write_sealed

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


def _lasting_folder() -> Path:
    """A sub-folder of our own, as deleting must never meet the user's files."""
    return cache_home() / "mined"


def forget_changed_logs() -> None:
    """For a run that opens no lasting `Cache`, which would do this itself."""
    with suppress(OSError), changing_register(_lasting_folder()) as register:
        register.drop_changed(())


@cache
def _code_version() -> str:
    """Results of other code, or of another DuckDB (its hashes may differ), are never reused."""
    duckdb = find_spec("duckdb")
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    files += [Path(duckdb.origin)] if duckdb and duckdb.origin else []
    return digest([(info.st_size, info.st_mtime_ns) for info in map(Path.stat, files)])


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
    """Where a method is given a `log`, the entry is of that file alone, and outlives the others."""

    def __init__(
        self, files: Sequence[LogFile] = (), name: str = "", *, lasting: bool = True
    ) -> None:
        """What is kept may come only from `files`. Runs with one `name` share their results."""
        self.warnings: list[str] = []
        self.folder = _lasting_folder()
        if lasting:
            try:
                self._open(files, name)
            except OSError as error:
                lasting = False
                self.warnings.append(
                    f"{self.folder}: cannot keep a cache here ({error.strerror}), so every run "
                    "reads all logs. Set TRIGMINE_CACHE_DIR to a folder that you can write to."
                )
        if not lasting:
            forget_changed_logs()
            self.folder = temporary_folder()
            self._scratch = self.folder / ".runs"
            self._tag, self._log_tags = "", {file.path: "" for file in files}

    def _open(self, files: Sequence[LogFile], name: str) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with changing_register(self.folder) as register:
            register.drop_changed(files)
            self._tag, self._log_tags = register.add(name, files)
            run = Run(self.folder, {self._tag, *self._log_tags.values()})
            weakref.finalize(self, run.end)
        self._scratch = run.folder
        (self.folder / ".gitignore").write_text("*\n")

    @property
    def scratch(self) -> Path:
        """For this run's temporary files. The user may delete the cache at any time."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._scratch.mkdir(parents=True, exist_ok=True)
        return self._scratch

    def path(self, key: str, suffix: str, log: LogFile | None = None) -> Path:
        tag = self._log_tags[log.path] if log else self._tag
        return self.folder / f"{tag}-{digest(_code_version(), key)}{suffix}"

    def may_use(self, table: TableFile, log: LogFile) -> bool:
        """A table that the log shares with another group's logs can go during this run."""
        return table.path.name.startswith((self._tag, self._log_tags[log.path]))

    def has(self, key: str, log: LogFile | None = None) -> bool:
        return self.path(key, ".result", log).exists()

    def load(self, key: str, log: LogFile | None = None) -> Any:
        """None if absent or damaged."""
        path = self.path(key, ".result", log)
        with suppress(OSError):
            os.utime(path)
        return read_sealed(path)

    def save(self, key: str, value: object, log: LogFile | None = None) -> None:
        # A full disk costs the next run its head start, and nothing else.
        with suppress(OSError):
            write_sealed(self.path(key, ".result", log), value)

    def prune(self) -> None:
        """Drop what has not been used for two weeks, and the oldest files of a large cache."""
        entries = []
        for path in map(self.folder.joinpath, entries_in(self.folder)):
            with suppress(OSError):
                info = path.stat()
                entries.append((time.time() - info.st_mtime, info.st_size, path))
        kept = 0
        for age, size, path in sorted(entries):
            kept += size
            if age > _KEEP_SECONDS or (kept > _KEEP_BYTES and age > _MAY_BE_IN_USE_SECONDS):
                remove(path)
