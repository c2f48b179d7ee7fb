"""Bringing each log file's segments up to date, reading no more than what changed."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from miner.errors import UnreadableError
from miner.logs.adapter import BROKEN, EventAdapter, Reading, TableAdapter
from miner.logs.content import Content, open_content
from miner.logs.discover import LogFile
from miner.logs.encoding import may_be_mended
from miner.logs.formats import recognise
from miner.logs.json_lines import line_at, numbered_lines, parse_object
from miner.query import ReadOptions
from miner.store.cache import Cache, digest, temporary_folder
from miner.store.database import Database
from miner.store.segments import Segment, checksum, write_segment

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

    def has_met(self, file: LogFile) -> bool:
        return self._record_of(file).exists()

    def ingest(self, file: LogFile) -> Ingested:
        record = self._record_of(file)
        known = self._load(record)
        if known and known.stamp == file.stamp:
            return known
        try:
            with self._emptied_scratch() as scratch:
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

    def _record_of(self, file: LogFile) -> Path:
        return self._cache.path(digest(file.path, self._options), ".json")

    @cached_property
    def _scratch(self) -> Path:
        """One for all files: removing a folder can take as long as reading a transcript."""
        return temporary_folder(self._cache.folder)

    @contextmanager
    def _emptied_scratch(self) -> Iterator[Path]:
        try:
            yield self._scratch
        finally:
            for copy in self._scratch.iterdir():
                copy.unlink()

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

    def _write(self, adapter: TableAdapter, content: Content) -> tuple[Segment, Content]:
        return write_segment(self._db, self._cache, adapter, content, self._options)

    def _read(self, file: LogFile, scratch: Path) -> Ingested:
        if not file.path.is_file() and file.path.exists():
            raise UnreadableError("not a regular file. Save the stream to a file first")
        content = open_content(file.path, scratch)
        if content.is_blank:
            return Ingested(file.stamp, "empty", problem=content.problem)
        try:
            return self._read_content(file, content, scratch)
        except UnreadableError as error:
            if content.problem:  # the likelier cause
                raise UnreadableError(f"{content.problem}. Also: {error}") from error
            raise

    def _read_content(self, file: LogFile, content: Content, scratch: Path) -> Ingested:
        adapter = recognise(content)
        if isinstance(adapter, EventAdapter):
            reading = adapter.read(content, self._options)
            problem = ". ".join(filter(None, [content.problem, reading.problem])) or None
            return Ingested(file.stamp, adapter.name, problem=problem, reading=reading)
        may_grow = adapter.line_by_line and content.path == file.path
        with ThreadPoolExecutor(1) as thread:
            sealing = thread.submit(checksum, file.path, file.size if may_grow else 0)
            segment, content = self._write(adapter, content)
        seal = None
        if may_grow and content.path == file.path:
            seal = sealing.result()
            if LogFile.at(file.path).stamp != file.stamp:
                # It was written to meanwhile, so where the scan ended is unknown. A copy is still.
                part = _part(file, 0, scratch)
                segment, content = self._write(adapter, part)
                seal = checksum(part.path) if content.path == part.path else None
        problem = _problem_of([segment], content.problem)
        return Ingested(file.stamp, adapter.name, (segment,), problem, file.size, seal)

    def _append(self, file: LogFile, known: Ingested, scratch: Path) -> Ingested | None:
        """None unless the file is the known bytes and then more, which change nothing in those."""
        if not known.checksum or file.size < known.size or len(known.segments) >= _MOST_SEGMENTS:
            return None
        if checksum(file.path, known.size) != known.checksum:
            return None
        if file.size == known.size:
            return replace(known, stamp=file.stamp)
        whole = Content(file.path, file.path)
        adapter = recognise(whole)
        if adapter.name != known.format or not isinstance(adapter, TableAdapter):
            return None
        *earlier, last = known.segments
        start, unfinished, following = _around_last_line(file.path, known.size)
        if adapter.header and (unfinished or known.left_out[BROKEN]):
            return None  # a quoted cell may still be open
        if unfinished.rstrip().endswith(b"}"):
            if following not in b"\r\n" or parse_object(unfinished) is None:
                return None
            start = known.size
        elif unfinished.strip():
            last = _without_last_broken_line(last)  # it is read again, with its other half
        seal = checksum(file.path, file.size)
        header = adapter.header(whole, self._options) if adapter.header else b""
        part = replace(_part(file, start, scratch, header), earlier=last.survey)
        if any(may_be_mended(line) for _, line in numbered_lines(part.path)):
            return None  # the encoding is judged on the whole file
        try:
            added, _ = self._write(adapter, part)
        except UnreadableError:
            return None  # a full reading words it with the right line numbers
        if (added.mapping, added.warnings) != (last.mapping, last.warnings):
            return None
        if added.first_bad_line:
            if adapter.header:
                return None
            line = line_at(file.path, start) - 1 + added.first_bad_line
            added = replace(added, first_bad_line=line)
        segments = (*earlier, last, added)
        return Ingested(file.stamp, known.format, segments, _problem_of(segments), file.size, seal)


def _problem_of(segments: Sequence[Segment], of_content: str | None = None) -> str | None:
    last = segments[-1]
    rows = {warning: sum(s.unusable.get(warning, 0) for s in segments) for warning in last.unusable}
    counted = [f"in {n:,} row{'s' * (n > 1)}, {warning}" for warning, n in rows.items() if n]
    return "; ".join(filter(None, [of_content, *last.warnings, *counted])) or None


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


def _part(file: LogFile, start: int, scratch: Path, header: bytes = b"") -> Content:
    part = scratch / "part"
    with file.path.open("rb") as source, part.open("wb") as target:
        target.write(header)
        source.seek(start)
        while chunk := source.read(min(_CHUNK, file.size - source.tell())):
            target.write(chunk)
    return Content(part, file.path, scratch=scratch)
