"""Bringing each log file's segments up to date, reading no more than what changed."""

import json
import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from miner.errors import UnreadableError
from miner.logs.adapter import BROKEN, EventAdapter, Reading, TableAdapter
from miner.logs.content import Content, open_content
from miner.logs.discover import LogFile
from miner.logs.formats import adapter_named, recognise
from miner.query import ReadOptions
from miner.store.cache import Cache, digest
from miner.store.database import Database
from miner.store.segments import Segment, checksum, is_json_object, write_segment

_CHUNK = 2**20
# Every segment is one more file to open, so a log that grew this often is read afresh.
_MOST_SEGMENTS = 64


@dataclass(frozen=True, slots=True)
class Ingested:
    """What the cache holds of one log file."""

    stamp: str
    format: str
    segments: tuple[Segment, ...] = ()
    problem: str | None = None
    size: int = 0
    checksum: str | None = None  # of those `size` bytes, if more can be appended to them
    reading: Reading = field(default_factory=Reading)  # of an EventAdapter, which has no segments

    @property
    def is_read(self) -> bool:
        return self.format not in ("unknown", "empty")

    @property
    def mapping(self) -> dict[str, str]:
        return self.segments[0].mapping if self.segments else self.reading.mapping

    @property
    def left_out(self) -> Counter[str]:
        return sum((Counter(segment.left_out) for segment in self.segments), +self.reading.left_out)

    @property
    def first_bad_line(self) -> int | None:
        lines = (self.reading.first_bad_line, *(s.first_bad_line for s in self.segments))
        return min(filter(None, lines), default=None)


class Ingester:
    def __init__(self, db: Database, cache: Cache, options: ReadOptions) -> None:
        self._options = options
        self._db = db
        self._cache = cache

    def ingest(self, file: LogFile) -> Ingested:
        record = self._cache.path(digest(file.path, self._options), ".json")
        known = self._load(record)
        if known and known.stamp == file.stamp:
            return known
        try:
            with self._cache.scratch() as scratch:
                fresh = (known and self._append(file, known, scratch)) or self._read(file, scratch)
        except UnreadableError as error:
            return Ingested(file.stamp, "unknown", problem=str(error))
        except OSError as error:
            if error.filename != str(file.path):
                raise
            problem = f"{error.strerror}. Check that the file is there and readable"
            return Ingested(file.stamp, "unknown", problem=problem)
        with self._cache.writing(record) as draft:
            text = json.dumps(fresh, default=_fields_of)
            draft.write_text(f"{digest(text)}\n{text}")
        return fresh

    def _load(self, record: Path) -> Ingested | None:
        try:
            seal, text = record.read_text().split("\n", 1)
            os.utime(record)
        except (OSError, ValueError):
            return None
        if seal != digest(text):
            return None
        fields = json.loads(text)
        segments = tuple(Segment(**segment) for segment in fields.pop("segments"))
        intact = all(segment.is_intact(self._cache) for segment in segments)
        reading = Reading(**fields.pop("reading"))
        reading.left_out = Counter(reading.left_out)
        return Ingested(segments=segments, reading=reading, **fields) if intact else None

    def _write(self, adapter: TableAdapter, content: Content) -> Segment:
        return write_segment(self._db, self._cache, adapter, content, self._options)

    def _read(self, file: LogFile, scratch: Path) -> Ingested:
        if not file.path.is_file() and file.path.exists():
            raise UnreadableError("not a regular file. Save the stream to a file first")
        content = open_content(file.path, scratch)
        if not content.path.stat().st_size:
            return Ingested(file.stamp, "empty", problem=content.problem)
        adapter = recognise(content)
        if isinstance(adapter, EventAdapter):
            reading = adapter.read(content, self._options)
            return Ingested(file.stamp, adapter.name, problem=content.problem, reading=reading)
        segment = self._write(adapter, content)
        if not adapter.line_by_line or content.path != file.path:
            return Ingested(file.stamp, adapter.name, (segment,), content.problem)
        seal = checksum(file.path, file.size)
        if LogFile.at(file.path).stamp != file.stamp:
            # It was written to meanwhile, so where the scan ended is unknown. A copy holds still.
            content = _part(file, 0, scratch)
            segment = self._write(adapter, content)
            seal = checksum(content.path)
        return Ingested(file.stamp, adapter.name, (segment,), None, file.size, seal)

    def _append(self, file: LogFile, known: Ingested, scratch: Path) -> Ingested | None:
        """None unless the file is the known bytes and then more."""
        if not known.checksum or file.size < known.size or len(known.segments) >= _MOST_SEGMENTS:
            return None
        if checksum(file.path, known.size) != known.checksum:
            return None
        if file.size == known.size:
            return replace(known, stamp=file.stamp)
        *earlier, last = known.segments
        start, unfinished, following = _around_last_line(file.path, known.size)
        if is_json_object(unfinished):
            if following not in b"\r\n":
                return None
            start = known.size
        elif unfinished.strip():
            last = _without_last_broken_line(last)  # it is read again, with its other half
        seal = checksum(file.path, file.size)
        part = _part(file, start, scratch)
        adapter = adapter_named(known.format)
        assert isinstance(adapter, TableAdapter)
        added = self._write(adapter, part)
        if added.first_bad_line:
            lines_before = _count_lines(file.path, start)
            added = replace(added, first_bad_line=lines_before + added.first_bad_line)
        segments = (*earlier, last, added)
        return Ingested(file.stamp, known.format, segments, None, file.size, seal)


def _fields_of(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__slots__}


def _without_last_broken_line(segment: Segment) -> Segment:
    left_out = Counter(segment.left_out) - Counter({BROKEN: 1})
    first_bad_line = segment.first_bad_line if left_out[BROKEN] else None
    return replace(segment, left_out=dict(left_out), first_bad_line=first_bad_line)


def _around_last_line(path: Path, end: int) -> tuple[int, bytes, bytes]:
    """Where the line open at `end` starts, its bytes so far, and the byte that follows."""
    with path.open("rb") as file:
        start = end
        while start:
            step = min(start, _CHUNK)
            file.seek(start - step)
            newline = file.read(step).rfind(b"\n")
            start += newline + 1 - step
            if newline >= 0:
                break
        file.seek(start)
        return start, file.read(end - start), file.read(1)


def _part(file: LogFile, start: int, scratch: Path) -> Content:
    part = scratch / "part"
    with file.path.open("rb") as source, part.open("wb") as target:
        source.seek(start)
        while chunk := source.read(min(_CHUNK, file.size - source.tell())):
            target.write(chunk)
    return Content(part, file.path)


def _count_lines(path: Path, end: int) -> int:
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(min(_CHUNK, end - file.tell())), b"")
        return sum(chunk.count(b"\n") for chunk in chunks)
