"""The disposable cache. Its files are written atomically, and deleted when their logs change."""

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
from miner.store.checksums import checksum, read_checksummed, write_checksummed
from miner.store.runs import Run, editing_register, entries_in, remove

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


def _persistent_folder() -> Path:
    """A sub-folder that only trigmine uses, so that cleaning it never deletes the user's files."""
    return cache_home() / "mined"


def forget_changed_logs() -> None:
    """Deletes what was cached from logs that have changed.

    Opening a `Cache` with `persistent=True` does this too, so only other runs need to call it.
    """
    with suppress(OSError), editing_register(_persistent_folder()) as register:
        register.drop_changed(())


@cache
def _code_version() -> str:
    """A digest of the installed miner and DuckDB, so that results of other versions go unused.

    DuckDB is included because its hash function may differ between versions.
    """
    duckdb = find_spec("duckdb")
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    files += [Path(duckdb.origin)] if duckdb and duckdb.origin else []
    return digest([(info.st_size, info.st_mtime_ns) for info in map(Path.stat, files)])


@dataclass(frozen=True, slots=True)
class TableFile:
    """A cached Parquet file and its checksum, since DuckDB would not notice a changed byte."""

    path: Path
    checksum: str

    @classmethod
    def with_checksum(cls, path: Path) -> Self:
        file = cls(path, checksum(path))
        file._record_verified(path.stat().st_size)
        return file

    def is_intact(self) -> bool:
        """Whether the file is undamaged. It is hashed only if written to since the last check."""
        try:
            info = self.path.stat()
            is_verified = info.st_mtime_ns % 10**9 == self._verified_nanoseconds(info.st_size)
            if not is_verified and checksum(self.path) != self.checksum:
                return False
            self._record_verified(info.st_size)
        except OSError:
            return False
        return True

    def _record_verified(self, size: int) -> None:
        """Records in the file's modified time that its checksum was verified.

        The seconds are the current time, which keeps the file from being pruned. The nanoseconds
        are derived from the checksum and the size, and any later write replaces them.
        """
        moment = int(time.time() - 1) * 10**9 + self._verified_nanoseconds(size)
        os.utime(self.path, ns=(moment, moment))

    def _verified_nanoseconds(self, size: int) -> int:
        return (int(self.checksum, 16) + size) % 10**9


class Cache:
    """Cached results and tables for a group of log files.

    Where a method is given a `log`, the entry belongs to that one file, and survives changes to the
    other logs of the group.
    """

    def __init__(
        self, files: Sequence[LogFile] = (), name: str = "", *, persistent: bool = True
    ) -> None:
        """Entries must be derived only from `files`. Runs with the same `name` share results."""
        self.warnings: list[str] = []
        self.folder = _persistent_folder()
        if persistent:
            try:
                self._open(files, name)
            except OSError as error:
                persistent = False
                self.warnings.append(
                    f"{self.folder}: cannot keep a cache here ({error.strerror}), so every run "
                    "reads all logs. Set TRIGMINE_CACHE_DIR to a folder that you can write to."
                )
        if not persistent:
            forget_changed_logs()
            self.folder = temporary_folder()
            self._scratch = self.folder / ".runs"
            self._tag, self._log_tags = "", {file.path: "" for file in files}

    def _open(self, files: Sequence[LogFile], name: str) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with editing_register(self.folder) as register:
            register.drop_changed(files)
            self._tag, self._log_tags = register.add(name, files)
            run = Run(self.folder, {self._tag, *self._log_tags.values()})
            weakref.finalize(self, run.end)
        self._scratch = run.folder
        (self.folder / ".gitignore").write_text("*\n")

    @property
    def scratch(self) -> Path:
        """The folder for this run's temporary files, recreated if the user deleted the cache."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._scratch.mkdir(parents=True, exist_ok=True)
        return self._scratch

    def path(self, key: str, suffix: str, log: LogFile | None = None) -> Path:
        tag = self._log_tags[log.path] if log else self._tag
        return self.folder / f"{tag}-{digest(_code_version(), key)}{suffix}"

    def may_use(self, table: TableFile, log: LogFile) -> bool:
        """Whether the table belongs to this log or this group, and so is kept during this run.

        A table that the log shares with the logs of another group could be deleted at any time.
        """
        return table.path.name.startswith((self._tag, self._log_tags[log.path]))

    def has(self, key: str, log: LogFile | None = None) -> bool:
        return self.path(key, ".result", log).exists()

    def load(self, key: str, log: LogFile | None = None) -> Any:
        """The saved value, or None if it is missing or damaged."""
        path = self.path(key, ".result", log)
        with suppress(OSError):
            os.utime(path)
        return read_checksummed(path)

    def save(self, key: str, value: object, log: LogFile | None = None) -> None:
        # If the disk is full, the only harm is that the next run computes the value again.
        with suppress(OSError):
            write_checksummed(self.path(key, ".result", log), value)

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
