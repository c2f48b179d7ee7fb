"""Reads all of a query's log files into the cache, and returns SQL that selects their requests."""

import gc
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
from miner.logs.conversation import INVOKED_BY_NAME
from miner.logs.discover import LogFile
from miner.logs.formats import adapter_named
from miner.logs.sql import file_list, identifier, literal, text_list
from miner.query import LogQuery, Progress, ReadOptions
from miner.store.cache import Cache, digest
from miner.store.checksums import checksum
from miner.store.ingester import Ingested, Ingester
from miner.store.segments import Segment, stored_columns
from miner.text.masking import Masker

_COLUMNS = ", ".join(identifier(name) for name in REQUEST_COLUMNS if name != "reason")
_NO_ROWS = ", ".join(
    f"NULL::{kind} AS {identifier(name)}" for name, kind in REQUEST_COLUMNS.items()
)
# Strings are cut to one character over the limit for a phrase. A phrase that is too long is still
# rejected, and every line of the temporary events file stays short.
_MAX_CHARACTERS = MAX_PHRASE_CHARACTERS + 1
# With more segments than this, those under `_FEW_ROWS` are merged into one row set, since a query
# for each would cost more than reading their rows.
_MANY_SEGMENTS = 16
_FEW_ROWS = 20_000
# Files are read in bundles of limited size, which bounds the disk space for temporary copies.
_BUNDLE_BYTES = 16 * 2**20
BUNDLE_FILES = 1000
# Reading this many bytes of transcripts takes about as long as starting a worker process.
BYTES_PER_WORKER = 100 * 2**20

_Bundle = tuple[LogFile, ...]


@dataclass(frozen=True, slots=True)
class RowSet:
    """A set of request rows that is queried, and whose counts are cached, as one unit."""

    name: str  # changes when its rows do
    rows: int
    scan: str  # a SELECT of the request columns except `reason`, plus `LogFile.source`


@dataclass(frozen=True, slots=True)
class IngestResult:
    logs: list[Ingested]  # one for each file, in order
    row_sets: list[RowSet]  # together they hold every usable row once; never empty
    # A SELECT of the turns with an agent and the rows that invoke a skill by name, whether they
    # are requests or not. It has the request columns, and a `place` that orders a log's turns.
    turns: str


def ingest_all(
    db: Database, files: Sequence[LogFile], query: LogQuery, cache: Cache, progress: Progress
) -> IngestResult:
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
                if log.problem and masker.matches_user_pattern(
                    log.problem
                ):  # it may quote log text
                    log = replace(log, problem=masker.mask(log.problem))
                logs[file] = log
                done += file.size
                # DuckDB already reads a table on every core.
                if ahead is None and log.is_read and not log.is_table:
                    new = [later for later in bundles[number:] if not ingester.has_cached(later[0])]
                    workers = _reading_ahead(new, cache, query.reading, threads_of(db))
                    ahead = stack.enter_context(workers)
    row_sets = _table_row_sets(cache, logs)
    _join_across_files(list(logs.values()), query.reading)
    turns = [f"SELECT {_NO_ROWS}, 0 AS place WHERE false", *_named_in_tables(cache, logs)]
    if not row_sets or any(log.reading.records for log in logs.values()):
        row_sets.append(_event_row_set(db, cache, logs))
        # A turn with `named` and no conversation is a script's, or from another project.
        turns.append(f"""
            SELECT {_COLUMNS}, reason, rowid AS place FROM events
            WHERE conversation NOT NULL OR (reason = '{INVOKED_BY_NAME}' AND named IS NULL)""")
    return IngestResult(list(logs.values()), row_sets, union(turns))


def union(scans: Sequence[str]) -> str:
    return " UNION ALL BY NAME ".join(f"({scan})" for scan in scans)


def _named_in_tables(cache: Cache, logs: dict[LogFile, Ingested]) -> Iterator[str]:
    segments = ((file.source, s) for file, log in logs.items() for s in log.segments)
    if named := [(source, one) for source, one in segments if INVOKED_BY_NAME in one.left_out]:
        rows = _table_row_set(cache, named, f"reason = '{INVOKED_BY_NAME}'").scan
        yield f"SELECT {_COLUMNS}, '{INVOKED_BY_NAME}' AS reason FROM ({rows})"


def _bundles(files: Sequence[LogFile]) -> Iterator[_Bundle]:
    start = size = 0
    for end, file in enumerate(files):
        if end > start and (size + file.size > _BUNDLE_BYTES or end - start == BUNDLE_FILES):
            yield tuple(files[start:end])
            start, size = end, 0
        size += file.size
    if files:
        yield tuple(files[start:])


@contextmanager
def _reading_ahead(
    bundles: Sequence[_Bundle], cache: Cache, options: ReadOptions, cores: int
) -> Iterator[dict[_Bundle, Future[None]]]:
    """Starts workers that cache bundles from the last backwards, while the caller reads forwards.

    The main process itself reads any bundle that the workers did not finish or failed on.
    """
    size = sum(file.size for bundle in bundles for file in bundle)
    futures = {}
    with ExitStack() as stack:
        if workers := min(cores - 1, len(bundles), size // BYTES_PER_WORKER):
            from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
            from multiprocessing import get_context

            # A daemon process may not start child processes, and some hosts have no semaphores.
            cannot_spawn = (OSError, BrokenExecutor, AssertionError, NotImplementedError)
            with _isolated_spawning(), suppress(*cannot_spawn):
                pool = ProcessPoolExecutor(workers, get_context("spawn"), _init_worker)
                stack.callback(pool.shutdown, cancel_futures=True)
                for bundle in reversed(bundles):
                    futures[bundle] = pool.submit(_fill_cache, bundle, cache, options)
        yield futures


@contextmanager
def _isolated_spawning() -> Iterator[None]:
    """Keeps new processes from rerunning the caller's script or importing from the cwd."""
    main, safe_path = sys.modules["__main__"], os.environ.get("PYTHONSAFEPATH")
    sys.modules["__main__"], os.environ["PYTHONSAFEPATH"] = ModuleType("__main__"), safe_path or "1"
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        if not safe_path:
            del os.environ["PYTHONSAFEPATH"]


def _init_worker() -> None:
    """Makes a worker ignore Ctrl-C, which its parent handles, and exit if the parent dies."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    gc.freeze()  # or each collection, and the exit that the parent waits for, visits every module


_connect_once = lru_cache(connect)


def _fill_cache(bundle: _Bundle, cache: Cache, options: ReadOptions) -> None:
    Ingester(_connect_once(cache.scratch), cache, options).ingest(bundle)


def _table_row_sets(cache: Cache, logs: dict[LogFile, Ingested]) -> list[RowSet]:
    segments = [(file.source, s) for file, log in logs.items() for s in log.segments]
    least = _FEW_ROWS if len(segments) > _MANY_SEGMENTS else 0
    groups = [[(source, segment)] for source, segment in segments if segment.rows >= least]
    groups.append([(source, segment) for source, segment in segments if segment.rows < least])
    return [_table_row_set(cache, group) for group in groups if group]


def _table_row_set(
    cache: Cache, segments: Sequence[tuple[str, Segment]], among: str = "reason IS NULL"
) -> RowSet:
    """The rows of these segments, each given with its log's source.

    They are selected by `place`, since a stored file may also hold rows of logs that have changed
    since or are not in this query.
    """
    files = {file: n for n, file in enumerate(dict.fromkeys(s.file for _, s in segments))}
    paths = file_list(file.path for file in files)
    stored = f"read_parquet({paths}, hive_partitioning = false) WHERE {among}"
    if len(segments) == 1:
        ((source, segment),) = segments
        rows = f"{literal(source)} AS source FROM {stored} AND place = {segment.place}"
    else:
        wanted = text_list(f"{files[s.file]} {s.place}" for _, s in segments)
        sources = text_list(source for source, _ in segments)
        rows = f"""source FROM (SELECT *, concat(file_index, ' ', place) AS key FROM {stored})
            JOIN (SELECT unnest({wanted}) AS key, unnest({sources}) AS source) USING (key)"""
    # Named by path and not by checksum, since two appends to a log may have identical bytes.
    name = digest([(source, segment.file.path, segment.place) for source, segment in segments])
    return RowSet(name, sum(segment.rows for _, segment in segments), f"SELECT {_COLUMNS}, {rows}")


def _event_row_set(db: Database, cache: Cache, logs: dict[LogFile, Ingested]) -> RowSet:
    """The requests that event adapters assembled in Python, loaded into the table `events`.

    Unusable requests are added to the `left_out` counts of their log.
    """
    readings = {file.source: log.reading for file, log in logs.items() if log.reading.records}
    with TemporaryDirectory(prefix="trigmine-", dir=cache.scratch) as scratch:
        path = Path(scratch, "events.jsonl")
        # A string cut in the middle of an emoji holds half a surrogate pair, which is not UTF-8.
        with path.open("w", encoding="utf-8", errors="replace") as file:
            for place, reading in enumerate(readings.values()):
                for record in reading.records:
                    row = {
                        name: value[:_MAX_CHARACTERS] if isinstance(value, str) else value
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
    return RowSet(name, usable, f"SELECT {_COLUMNS}, source FROM events WHERE reason IS NULL")


def _join_across_files(logs: Sequence[Ingested], options: ReadOptions) -> None:
    readings: dict[Callable[[list[Reading], ReadOptions], None], list[Reading]] = defaultdict(list)
    for log in logs:
        adapter = adapter_named(log.format) if log.is_read else None
        if isinstance(adapter, EventAdapter) and adapter.join:
            readings[adapter.join].append(log.reading)
    for join, together in readings.items():
        join(together, options)
