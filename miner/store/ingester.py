"""Brings the cached contents of each log file up to date, reading only what changed."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from miner.database import Database
from miner.drafts import temporary_folder
from miner.errors import NotALogError, UnreadableError
from miner.logs.adapter import BROKEN, Batch, EventAdapter, MixedBatchError, Reading, TableAdapter
from miner.logs.content import Content, may_need_repair, open_content
from miner.logs.discover import LogFile
from miner.logs.formats import recognise
from miner.logs.json_lines import line_at, parse_object
from miner.logs.limits import refuse_mostly_empty
from miner.query import ReadOptions
from miner.store.cache import Cache, digest
from miner.store.segments import Segment, write_segments

_CHUNK = 2**20
# Every segment is one more file to open, so a log that grew this often is reread in full.
_MAX_SEGMENTS = 64
# Each append takes a query. If more small tables than this grew, one query rereads them in full.
_MAX_APPENDS = 8

_Tables = Sequence[tuple[LogFile, Content]]


@dataclass(frozen=True, slots=True)
class Ingested:
    """What the cache holds of one log file."""

    stamp: str
    format: str
    segments: tuple[Segment, ...] = ()
    problem: str | None = None
    size: int = 0
    is_appendable: bool = False  # lines added after the first `size` bytes can be read alone
    reading: Reading = field(default_factory=Reading)  # of an EventAdapter, which has no segments
    is_incomplete: bool = False  # the file may be a log, and some or all of it was unreadable

    @property
    def is_read(self) -> bool:
        return self.format not in ("unknown", "empty")

    @property
    def is_table(self) -> bool:
        return bool(self.segments)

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

    def has_cached(self, file: LogFile) -> bool:
        return self._cache.has(self._key(file), file)

    def ingest(self, files: Sequence[LogFile]) -> list[Ingested]:
        """The up-to-date cache entry of each file, in order.

        Tables with the same layout are read in one query, so `files` should be either one large
        file or several small ones.
        """
        logs = self._load(files)
        stale = [file for file in files if file not in logs or logs[file].stamp != file.stamp]
        known = {file: logs.pop(file) for file in stale if file in logs}
        if sum(log.is_table for log in known.values()) > _MAX_APPENDS:
            known = {file: log for file, log in known.items() if not log.is_table}
        if stale:
            with self._emptied_scratch():
                logs |= self._read_as_stamped(stale, known)
        for file in stale:
            if logs[file].format != "unknown":
                self._cache.save(self._key(file), logs[file], file)
        return [logs[file] for file in files]

    def _key(self, file: LogFile) -> str:
        return digest("log", file.path, self._options_for(file))

    def _options_for(self, file: LogFile) -> ReadOptions:
        if file.is_named and not self._options.filter_named_logs:
            return replace(self._options, project=None, filter_named_logs=True, worktrees=())
        return self._options

    @cached_property
    def _scratch(self) -> Path:
        """One folder for all files, since removing one can take as long as reading a transcript."""
        return temporary_folder(self._cache.scratch)

    @contextmanager
    def _emptied_scratch(self) -> Iterator[None]:
        try:
            yield
        finally:
            for copy in self._scratch.iterdir():
                copy.unlink()

    def _load(self, files: Sequence[LogFile]) -> dict[LogFile, Ingested]:
        logs = {file: log for file in files if (log := self._cache.load(self._key(file), file))}
        stored = {segment.file for log in logs.values() for segment in log.segments}
        damaged = {table for table in stored if not table.is_intact()}
        return {
            file: log
            for file, log in logs.items()
            if all(
                s.file not in damaged and self._cache.may_use(s.file, file) for s in log.segments
            )
        }

    def _read_as_stamped(
        self, files: Sequence[LogFile], known: dict[LogFile, Ingested]
    ) -> dict[LogFile, Ingested]:
        """Reads each file as it was when its `stamp` was taken, ignoring lines added since.

        Raises `LogError` if a file has changed in any other way.
        """
        try:
            logs = {f: log for f in known if (log := self._append(f, known[f]))}
            rest = [file for file in files if file not in logs]
            copied = {file for file in rest if file.has_grown()}
            logs |= self._read(rest, copied)
            # If a file grew during the scan, it is unknown where the scan ended: reread a copy.
            grew_meanwhile = [file for file in rest if file not in copied and file.has_grown()]
            return logs | self._read(grew_meanwhile, {*grew_meanwhile})
        finally:
            # `has_grown` raises if a file was rewritten. Check after an error too, since a file
            # that changes while it is read can cause any kind of error.
            for file in files:
                file.has_grown()

    def _read(self, files: Sequence[LogFile], to_copy: set[LogFile]) -> dict[LogFile, Ingested]:
        logs = {}
        alike: dict[tuple[TableAdapter, Hashable], list[tuple[LogFile, Content]]] = {}
        for file in files:
            content = None
            try:
                _refuse_unless_regular(file.path)
                path = _copy_from(file, 0, self._scratch).path if file in to_copy else file.path
                content = open_content(path, self._scratch, self._options.encoding, file.path)
                if content.is_blank:
                    logs[file] = _ingested(file, "empty", content, content.problem)
                elif isinstance(adapter := recognise(content), EventAdapter):
                    logs[file] = self._read_events(adapter, file, content)
                else:
                    layout = adapter.layout and adapter.layout(content, self._options)
                    alike.setdefault((adapter, layout or file), []).append((file, content))
            except (UnreadableError, OSError) as error:
                logs[file] = _unreadable(file, content, error)
        for (adapter, _), tables in alike.items():
            logs |= self._read_tables(adapter, tables)
        return logs

    def _read_events(self, adapter: EventAdapter, file: LogFile, content: Content) -> Ingested:
        bookmark = self._cache.path(self._key(file), ".bookmark", file)
        reading = adapter.read(replace(content, bookmark=bookmark), self._options_for(file))
        problem = ". ".join(filter(None, [content.problem, reading.problem])) or None
        return replace(_ingested(file, adapter.name, content, problem), reading=reading)

    def _read_tables(self, adapter: TableAdapter, tables: _Tables) -> dict[LogFile, Ingested]:
        """Reads the tables in one query if possible, and otherwise splits them and tries again.

        A file that differs from the others, or cannot be read, ends up being read alone.
        """
        try:
            return dict(self._read_together(adapter, tables))
        except MixedBatchError as error:
            traits = error.traits
        except (UnreadableError, OSError) as error:
            if len(tables) == 1:
                return {tables[0][0]: _unreadable(*tables[0], error)}
            traits = [place * 2 // len(tables) for place in range(len(tables))]
        groups = defaultdict(list)
        for trait, table in zip(traits, tables, strict=True):
            groups[trait].append(table)
        read = (self._read_tables(adapter, group) for group in groups.values())
        return {file: log for logs in read for file, log in logs.items()}

    def _read_together(
        self, adapter: TableAdapter, tables: _Tables
    ) -> Iterator[tuple[LogFile, Ingested]]:
        written = self._write(adapter, tables)
        for (file, _), (segment, content) in zip(tables, written, strict=True):
            is_appendable = adapter.line_by_line and content.is_verbatim
            log = _ingested(file, adapter.name, content, _problem_of([segment], content.problem))
            yield (
                file,
                replace(log, segments=(segment,), size=file.size, is_appendable=is_appendable),
            )

    def _write(
        self, adapter: TableAdapter, tables: _Tables, earlier: Segment | None = None
    ) -> list[tuple[Segment, Content]]:
        contents = [content for _, content in tables]
        batch = Batch(self._db, contents, self._options, earlier.survey if earlier else {})
        only = tables[0][0] if len(tables) == 1 else None
        path = self._cache.path(os.urandom(16).hex(), ".parquet", only)
        return write_segments(path, adapter, batch)

    def _append(self, file: LogFile, known: Ingested) -> Ingested | None:
        """`known` plus the lines appended since, or None if the whole file must be read again.

        That is needed if the new bytes change how the earlier ones are parsed. The cache has
        already checked that the earlier bytes are unchanged.
        """
        if not (known.is_appendable and file.edges):
            return None
        if file.size < known.size or len(known.segments) >= _MAX_SEGMENTS:
            return None
        try:
            grown = self._with_new_lines(file, known) if file.size > known.size else known
        except (UnreadableError, OSError):
            return None  # a full read reports the error with the right line numbers
        return grown and replace(grown, stamp=file.stamp, size=file.size)

    def _with_new_lines(self, file: LogFile, known: Ingested) -> Ingested | None:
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
            last = _without_last_broken_line(last)  # that line is read again, with its ending
        header = adapter.header(whole, self._options) if adapter.header else b""
        if adapter.header and not header:
            return None  # a few rows may not show which delimiter the file has
        copy = _copy_from(file, start, self._scratch, header)
        refuse_mostly_empty(copy.path)
        with copy.path.open("rb") as new:
            if any(map(may_need_repair, iter(lambda: new.read(_CHUNK) + new.readline(), b""))):
                return None  # the encoding is judged on the whole file
        ((added, _),) = self._write(adapter, [(file, copy)], last)
        if (added.mapping, added.warnings) != (last.mapping, last.warnings):
            return None
        if added.first_bad_line:
            if adapter.header:
                return None
            line = line_at(file.path, start) - 1 + added.first_bad_line
            added = replace(added, first_bad_line=line)
        segments = (*earlier, last, added)
        return replace(known, segments=segments, problem=_problem_of(segments))


def _refuse_unless_regular(path: Path) -> None:
    if path.is_dir():
        raise UnreadableError("this folder cannot be read. Check its permissions")
    if not path.is_file() and path.exists():
        raise UnreadableError("not a regular file. Save the stream to a file first")


def _ingested(file: LogFile, kind: str, content: Content, problem: str | None) -> Ingested:
    return Ingested(file.stamp, kind, problem=problem, is_incomplete=content.is_cut_off)


def _unreadable(
    file: LogFile, content: Content | None, error: UnreadableError | OSError
) -> Ingested:
    if isinstance(error, OSError):
        if error.filename != str(file.path):
            raise error
        step = "Check that it is there and readable"
        if os.path.islink(file.path):  # noqa: PTH114 (`Path` raises without folder access)
            step = "Fix or remove this link"
        problem = f"{error.strerror}. {step}"
    elif content and content.problem:  # the likelier cause
        problem = f"{content.problem}. Also: {error}"
    else:
        problem = str(error)
    is_unrelated_file = isinstance(error, NotALogError) and not (content and content.is_cut_off)
    return Ingested(file.stamp, "unknown", problem=problem, is_incomplete=not is_unrelated_file)


def _problem_of(segments: Sequence[Segment], of_content: str | None = None) -> str | None:
    last = segments[-1]
    rows = {warning: sum(s.unusable.get(warning, 0) for s in segments) for warning in last.unusable}
    counted = [f"in {n:,} row{'s' * (n > 1)}, {warning}" for warning, n in rows.items() if n]
    return "; ".join(filter(None, [of_content, *last.warnings, *counted])) or None


def _without_last_broken_line(segment: Segment) -> Segment:
    left_out = Counter(segment.left_out) - Counter({BROKEN: 1})
    first_bad_line = segment.first_bad_line if left_out[BROKEN] else None
    return replace(segment, left_out=dict(left_out), first_bad_line=first_bad_line)


def _around_last_line(path: Path, end: int) -> tuple[int, bytes, bytes]:
    """For the line that is unfinished at `end`: its offset, its bytes so far, and the next byte."""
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


def _copy_from(file: LogFile, start: int, scratch: Path, header: bytes = b"") -> Content:
    """A temporary copy of the file's bytes from `start` to `file.size`, after `header`."""
    copy = scratch / f"part-{os.urandom(8).hex()}"
    with file.path.open("rb") as source, copy.open("wb") as target:
        target.write(header)
        source.seek(start)
        while chunk := source.read(min(_CHUNK, file.size - source.tell())):
            target.write(chunk)
    return Content(copy, file.path, scratch=scratch)
