"""Taking all of a query's files into the cache, and offering their requests as parts."""

import json
import os
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from miner.database import Database, connect, threads_of
from miner.logs.adapter import (
    MAX_PHRASE_CHARACTERS,
    REQUEST_COLUMNS,
    Batch,
    EventAdapter,
    Reading,
    Selection,
)
from miner.logs.content import Content
from miner.logs.discover import LogFile
from miner.logs.formats import adapter_named
from miner.logs.sql import file_list, identifier, literal, text_list
from miner.query import LogQuery, Progress, ReadOptions
from miner.store.cache import Cache, digest
from miner.store.ingester import Ingested, Ingester
from miner.store.seals import checksum
from miner.store.segments import Segment, stored_columns
from miner.text.masking import Masker

_COLUMNS = ", ".join(identifier(name) for name in REQUEST_COLUMNS if name != "reason")
# One over the limit on a phrase is enough to refuse it, and keeps every line of events short.
_MOST_CHARACTERS = MAX_PHRASE_CHARACTERS + 1
# Among more segments than this, the small ones make one part: a query costs more than their rows.
_MANY_SEGMENTS = 16
_FEW_ROWS = 20_000
# Files are taken a bundle at a time, which bounds the room that their copies need.
_BUNDLE_BYTES = 16 * 2**20
_BUNDLE_FILES = 1000
_WORTH_A_PROCESS = 100 * 2**20  # bytes of transcripts that take as long to read as one to start

_Bundle = tuple[LogFile, ...]


@dataclass(frozen=True, slots=True)
class Part:
    name: str  # changes when its rows do
    rows: int
    scan: str  # a SELECT of the request columns, less `reason`, and `LogFile.source`


@dataclass(frozen=True, slots=True)
class Intake:
    logs: list[Ingested]  # one for each file, in order
    parts: list[Part]  # every usable row, once; at least one part


def ingest_all(
    db: Database, files: Sequence[LogFile], query: LogQuery, cache: Cache, progress: Progress
) -> Intake:
    ingester, masker = Ingester(db, cache, query.reading), Masker(query.mask_patterns)
    logs: dict[LogFile, Ingested] = {}
    bundles, total, done = list(_bundles(files)), sum(file.size for file in files), 0
    ahead: dict[_Bundle, Future[None]] | None = None
    with ExitStack() as stack:
        for number, bundle in enumerate(bundles, 1):
            progress(f"Reading {bundle[0].path.name}", done / total if done else None)
            if ahead and bundle in ahead and not ahead[bundle].cancel():
                wait([ahead[bundle]])
            for file, log in zip(bundle, ingester.ingest(bundle), strict=True):
                if log.problem and masker.has_own_match(log.problem):  # it may quote the file
                    log = replace(log, problem=masker.mask(log.problem))
                logs[file] = log
                done += file.size
                # DuckDB already reads a table on every core.
                if ahead is None and log.is_read and not log.is_table:
                    new = [later for later in bundles[number:] if not ingester.has_met(later[0])]
                    helping = _reading_ahead(new, cache, query.reading, threads_of(db))
                    ahead = stack.enter_context(helping)
    parts = _table_parts(cache, logs)
    _join_across_files(list(logs.values()), query.reading)
    if not parts or any(log.reading.records for log in logs.values()):
        parts.append(_event_part(db, cache, logs))
    return Intake(list(logs.values()), parts)


def _bundles(files: Sequence[LogFile]) -> Iterator[_Bundle]:
    start = size = 0
    for end, file in enumerate(files):
        if end > start and (size + file.size > _BUNDLE_BYTES or end - start == _BUNDLE_FILES):
            yield tuple(files[start:end])
            start, size = end, 0
        size += file.size
    if files:
        yield tuple(files[start:])


@contextmanager
def _reading_ahead(
    bundles: Sequence[_Bundle], cache: Cache, options: ReadOptions, cores: int
) -> Iterator[dict[_Bundle, Future[None]]]:
    """Other processes fill the cache from the last bundle backwards, while the run reads forwards.

    Whatever they did not finish, or failed at, the run reads itself.
    """
    size = sum(file.size for bundle in bundles for file in bundle)
    futures = {}
    with ExitStack() as stack:
        if workers := min(cores - 1, len(bundles), size // _WORTH_A_PROCESS):
            from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
            from multiprocessing import get_context

            # A daemon may have no children, and some hosts have no semaphores.
            unable = (OSError, BrokenExecutor, AssertionError, NotImplementedError)
            with _spawning_only_ours(), suppress(*unable):
                pool = ProcessPoolExecutor(workers, get_context("spawn"), _follow_parent)
                stack.callback(pool.shutdown, cancel_futures=True)
                for bundle in reversed(bundles):
                    futures[bundle] = pool.submit(_fill_cache, bundle, cache, options)
        yield futures


@contextmanager
def _spawning_only_ours() -> Iterator[None]:
    """A new process would run the caller's script again, and import from the working folder."""
    main, safe_path = sys.modules["__main__"], os.environ.get("PYTHONSAFEPATH")
    sys.modules["__main__"], os.environ["PYTHONSAFEPATH"] = ModuleType("__main__"), safe_path or "1"
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        if not safe_path:
            del os.environ["PYTHONSAFEPATH"]


def _follow_parent() -> None:
    """The run answers Ctrl-C for its workers, and they end even if it is killed."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


_connect_once = lru_cache(connect)


def _fill_cache(bundle: _Bundle, cache: Cache, options: ReadOptions) -> None:
    Ingester(_connect_once(cache.scratch), cache, options).ingest(bundle)


def _table_parts(cache: Cache, logs: dict[LogFile, Ingested]) -> list[Part]:
    segments = [(file.source, s) for file, log in logs.items() for s in log.segments]
    least = _FEW_ROWS if len(segments) > _MANY_SEGMENTS else 0
    groups = [[(source, segment)] for source, segment in segments if segment.rows >= least]
    groups.append([(source, segment) for source, segment in segments if segment.rows < least])
    return [_table_part(cache, group) for group in groups if group]


def _table_part(cache: Cache, segments: Sequence[tuple[str, Segment]]) -> Part:
    """A stored file may also hold rows of logs that have changed since, or are not asked for."""
    files = {file: n for n, file in enumerate(dict.fromkeys(s.file for _, s in segments))}
    paths = file_list(file.path for file in files)
    stored = f"read_parquet({paths}, hive_partitioning = false) WHERE reason IS NULL"
    if len(segments) == 1:
        ((source, segment),) = segments
        rows = f"{literal(source)} AS source FROM {stored} AND place = {segment.place}"
    else:
        wanted = text_list(f"{files[s.file]} {s.place}" for _, s in segments)
        sources = text_list(source for source, _ in segments)
        rows = f"""source FROM (SELECT *, concat(file_index, ' ', place) AS key FROM {stored})
            JOIN (SELECT unnest({wanted}) AS key, unnest({sources}) AS source) USING (key)"""
    # By path, since an append may repeat an earlier one byte for byte.
    name = digest([(source, segment.file.path, segment.place) for source, segment in segments])
    return Part(name, sum(segment.rows for _, segment in segments), f"SELECT {_COLUMNS}, {rows}")


def _event_part(db: Database, cache: Cache, logs: dict[LogFile, Ingested]) -> Part:
    """The requests that Python put together. Those that are unusable are counted in their log."""
    readings = {file.source: log.reading for file, log in logs.items() if log.reading.records}
    with TemporaryDirectory(prefix="trigmine-", dir=cache.scratch) as scratch:
        path = Path(scratch, "events.jsonl")
        # A string cut in the middle of an emoji holds half a surrogate pair, which is not UTF-8.
        with path.open("w", encoding="utf-8", errors="replace") as file:
            for place, reading in enumerate(readings.values()):
                for record in reading.records:
                    row = {
                        name: value[:_MOST_CHARACTERS] if isinstance(value, str) else value
                        for name, value in record.items()
                    }
                    file.write(json.dumps(row | {"place": place}, ensure_ascii=False) + "\n")
        name = digest(checksum(path), *readings)
        batch = Batch(db, [Content(path, path)], ReadOptions())
        scan = batch.json_lines(REQUEST_COLUMNS | {"place": "BIGINT"})
        selection = Selection({name: identifier(name) for name in REQUEST_COLUMNS}, scan)
        rows = stored_columns(selection, "place", f"({text_list(readings)})[place + 1] AS source")
        db.execute(f"CREATE OR REPLACE TABLE events AS {rows}")
    usable, left_out = 0, [reading.left_out for reading in readings.values()]
    tallies = db.execute("SELECT place, reason, count(*) FROM events GROUP BY ALL").fetchall()
    for place, reason, count in tallies:
        if reason:
            left_out[place][reason] += count
        else:
            usable += count
    return Part(name, usable, f"SELECT {_COLUMNS}, source FROM events WHERE reason IS NULL")


def _join_across_files(logs: Sequence[Ingested], options: ReadOptions) -> None:
    readings: dict[Callable[[list[Reading], ReadOptions], None], list[Reading]] = defaultdict(list)
    for log in logs:
        adapter = adapter_named(log.format) if log.is_read else None
        if isinstance(adapter, EventAdapter) and adapter.join:
            readings[adapter.join].append(log.reading)
    for join, together in readings.items():
        join(together, options)
