"""Which logs the cache was filled from, and whether they still hold all that they held.

Each log has a random tag, and so has each group of logs that a command read together. The name of
a cached file starts with the tag of what it was made from. A log that only grows keeps its tag.
After any other change it loses it, as do its groups, and their files are then deleted.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from miner.logs.discover import LogFile
from miner.store.seals import checksums, read_sealed, write_sealed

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
        # Other versions share the folder, so another layout of this file needs another name.
        self._path = folder / "register"
        self._logs: dict[str, _Log]
        self._groups: dict[str, _Group]
        self._logs, self._groups = read_sealed(self._path) or ({}, {})
        self._saved = dict(self._logs), dict(self._groups)

    def tags(self) -> set[str]:
        return {log.tag for log in self._logs.values()} | {g.tag for g in self._groups.values()}

    def drop_unused(self, used: set[str]) -> None:
        """A log of which nothing is cached need not be watched."""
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
        """The group's tag, and that of each of its files."""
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
                write_sealed(self._path, (self._logs, self._groups))
            except OSError:
                self._path.unlink(missing_ok=True)  # it would vouch for logs that have changed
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
