"""Records which logs the cache was filled from, and detects those whose old content has changed.

Each log has a random tag, and so has each group of logs that a command read together. The name of a
cached file starts with the tag of the log or group that it was made from. A log that is only
appended to keeps its tag. After any other change, the log and its groups lose their tags, and the
cached files with those tags are deleted.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from miner.logs.discover import LogFile
from miner.store.checksums import checksums, read_checksummed, write_checksummed

TAG_LENGTH = 16


class _Log(NamedTuple):
    tag: str
    stamp: str
    beside: str
    size: int
    checksum: str | None  # None if it cannot be read


class _Group(NamedTuple):
    tag: str
    paths: frozenset[str]


class Register:
    def __init__(self, folder: Path) -> None:
        # Other versions of trigmine share the folder, so rename this file if its format changes.
        self._path = folder / "register"
        self._logs: dict[str, _Log]
        self._groups: dict[str, _Group]
        self._logs, self._groups = read_checksummed(self._path) or ({}, {})
        self._saved = dict(self._logs), dict(self._groups)

    def tags(self) -> set[str]:
        return {log.tag for log in self._logs.values()} | {g.tag for g in self._groups.values()}

    def drop_unused(self, used: set[str]) -> None:
        """Stops tracking the logs and groups that have nothing cached under the tags `used`."""
        self._groups = {name: group for name, group in self._groups.items() if group.tag in used}
        grouped = {path for group in self._groups.values() for path in group.paths}
        self._logs = {p: log for p, log in self._logs.items() if p in grouped or log.tag in used}

    def drop_changed(self, just_seen: Sequence[LogFile]) -> None:
        stamps = {str(file.path): file.stamp for file in just_seen}
        for path, log in list(self._logs.items()):
            if stamps.get(path) != log.stamp:
                del self._logs[path]
                if grown := _if_only_grown(Path(path), log):
                    self._logs[path] = grown
        self._groups = {n: g for n, g in self._groups.items() if self._logs.keys() >= g.paths}

    def add(self, name: str, files: Sequence[LogFile]) -> tuple[str, dict[Path, str]]:
        """Registers the files as the group `name`. Returns the group's tag and each file's tag."""
        for file in files:
            if str(file.path) not in self._logs:
                (checksum,) = _checksums(file, file.size)
                log = _Log(_new_tag(), file.stamp, file.beside, file.size, checksum)
                self._logs[str(file.path)] = log
        tag, paths = self._groups.get(name) or (_new_tag(), frozenset[str]())
        self._groups[name] = _Group(tag, paths | {str(file.path) for file in files})
        return tag, {file.path: self._logs[str(file.path)].tag for file in files}

    def save(self) -> None:
        if (self._logs, self._groups) != self._saved:
            try:
                write_checksummed(self._path, (self._logs, self._groups))
            except OSError:
                # The old file would keep the cached results of changed logs valid.
                self._path.unlink(missing_ok=True)
                raise


def _new_tag() -> str:
    return os.urandom(TAG_LENGTH // 2).hex()


def _if_only_grown(path: Path, log: _Log) -> _Log | None:
    if LogFile.stamp_of(path) == log.stamp:
        return log
    now = LogFile.at(path)
    if not log.checksum or now.size < log.size or now.beside != log.beside:
        return None
    before, whole = _checksums(now, log.size, now.size)
    grown = log._replace(stamp=now.stamp, size=now.size, checksum=whole)
    return grown if before == log.checksum else None


def _checksums(file: LogFile, *ends: int) -> Sequence[str | None]:
    try:
        return checksums(file.path, *ends) if file.edges else [None] * len(ends)
    except OSError:
        return [None] * len(ends)
