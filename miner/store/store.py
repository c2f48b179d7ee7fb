"""A snapshot of the logs, as tables to query with SQL. In these tables, '' means no route.

phrases    One `row` for each masked phrase and route, numbered by route and then most used first.
           It has the key, requests, hesitated, mean and lowest confidence, the most common
           runner_up, the skill that users most often switched to afterwards and how often
           (corrected_to, corrected), its `cluster` (the row of the leader), and whether that
           cluster has two or more requests (`recurs`).
weekly     A row's requests by week; the week is NULL for requests without a time. A request with
           several skills is counted in one row for each skill, and those entries share a `unit`
           number, so that it can be counted once. For other requests, `unit` is NULL.
loaded     How many of a row's requests (by `week` and `unit`) were made while a `skill` other
           than their route was already loaded. An agent does not load a skill twice, so these
           requests are no evidence that the skill was missed.
originals  A phrase and its unmasked text (`logged`), where masking changed it.
route_of   The routes that each `spelling` in the logs refers to.
requests   The individual requests, unmasked. Every query scans them all, so batch your queries.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import xxhash

from miner.drafts import temporary_folder
from miner.errors import LogError
from miner.logs.discover import files_for
from miner.query import LogQuery, Progress, no_progress
from miner.records import Source
from miner.store.activity import Activity
from miner.store.cache import Cache, TableFile, digest, forget_changed_logs
from miner.store.outlier_times import first_outlier_day
from miner.window import parse_window

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

    from miner.database import Columns, Database
    from miner.store.requests import Requests

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Summary:
    tables: dict[str, TableFile]
    sources: list[Source]
    routes: list[str | None]  # None first; runners-up are among them
    personas: dict[str, frozenset[str]]
    activity: Activity
    has_users: bool
    why_empty: str | None
    by_day: dict[int, int]  # the number of requests, before any filter
    outlier_day: int | None  # timestamps from this day on were ignored as wrong


class Store:
    """Runs SQL on the logs. Results are cached, so a repeated run does not even import DuckDB."""

    def __init__(self, query: LogQuery | None, progress: Progress = no_progress) -> None:
        """With no query the store is empty. Raises `LogError` if no log can be read."""
        self.query = query or LogQuery((), use_cache=False)
        parse_window(self.query.since, self.query.until)  # report a typo before the slow scan
        try:
            self._files = files_for(query, temporary_folder, progress) if query else []
        except LogError:
            forget_changed_logs()
            raise
        name = digest([Path(path).absolute() for path in self.query.paths], self.query.agents)
        # What Loki returns is new on every run, so none of it is kept.
        self.cache = Cache(
            self._files, name, persistent=self.query.use_cache and not self.query.loki
        )
        if project := self.query.reading.project:
            from miner.logs.transcripts.worktrees import worktrees_of

            reading = replace(self.query.reading, worktrees=worktrees_of(project))
            self.query = replace(self.query, reading=reading)
        self._key = digest(self._files, replace(self.query, paths=()))
        self._db: Database | None = None
        self._requests: Requests | None = None
        known: Summary | None = self.cache.load(self._key)
        if known and known.outlier_day != first_outlier_day(known.by_day):
            known = None  # timestamps that were in the future have become plausible
        self.summary = known or self._build(progress)

    def ask(self, sql: str, **given: Columns) -> list[tuple[Any, ...]]:
        """The rows that `sql` returns, cached. `given` are extra tables that it can use."""

        def answer() -> list[tuple[Any, ...]]:
            with self._tables(sql, given) as db:
                return db.execute(sql).fetchall()

        return self.remember((sql, given), answer)

    def arrays(self, sql: str, **given: Columns) -> dict[str, NDArray[Any]]:
        from miner.database import arrays_of

        with self._tables(sql, given) as db:
            return arrays_of(db, sql)

    def frame(self, sql: str, **given: Columns) -> pd.DataFrame:
        with self._tables(sql, given) as db:
            return db.execute(sql).df()

    def remember(self, inputs: object, compute: Callable[[], Result]) -> Result:
        """Caches a result for these logs. `inputs` must include all its other dependencies."""
        key = self.key_for(inputs)
        if (found := self.cache.load(key)) is None:
            self.cache.save(key, found := (compute(),))
        result: Result = found[0]
        return result

    def key_for(self, inputs: Any) -> str:
        # marshal version 2 has no object references, so equal inputs give equal bytes.
        return self._key + xxhash.xxh3_128_hexdigest(
            marshal.dumps((self.summary.outlier_day, inputs), 2)
        )

    @contextmanager
    def _tables(self, sql: str, given: dict[str, Columns]) -> Iterator[Database]:
        from miner.database import plain_errors, registered

        try:
            with plain_errors(self.cache.folder):
                db = self._db or self._open()
                if "FROM requests" in sql and not self._requests:
                    self._read_requests(db, no_progress)
                with registered(db, given):
                    yield db
        except LogError:
            for file in self._files:
                # Raises if the log changed. That deletes its tables, so it is the likelier cause.
                file.has_grown()
            raise

    def _open(self) -> Database:
        from miner.database import connect

        self._db = connect(self.cache.scratch)
        if all(table.is_intact() for table in self.summary.tables.values()):
            _view(self._db, self.summary.tables)
        else:
            self.summary = self._build(no_progress)
        return self._db

    def _read_requests(self, db: Database, progress: Progress) -> Requests:
        from miner.store.requests import Requests

        self._requests = Requests(db, self._files, self.query, self.cache, progress)
        return self._requests

    def _build(self, progress: Progress) -> Summary:
        from miner.database import connect, plain_errors
        from miner.store.activity_counts import count_activity
        from miner.store.rollup import Rollup

        with plain_errors(self.cache.folder):
            db = self._db = self._db or connect(self.cache.scratch)
            requests = self._read_requests(db, progress)
            rollup = Rollup(db, requests.slices, self.cache, self.query, progress)
            tallies = rollup.tallies()
            sources = requests.sources(tallies)
            is_empty = sources and not any(source.requests for source in sources)
            summary = Summary(
                rollup.tables(),
                sources,
                rollup.routes(),
                rollup.personas(),
                count_activity(db, rollup, requests.listings, sources, self.query),
                any(tally.has_users for own in tallies.values() for tally in own.values()),
                requests.why_empty() if is_empty else None,
                requests.by_day,
                requests.outlier_day,
            )
            _view(db, summary.tables)
        self.cache.save(self._key, summary)
        self.cache.prune()
        return summary


def _view(db: Database, tables: dict[str, TableFile]) -> None:
    from miner.store.rollup import scan_of

    for name, table in tables.items():
        db.execute(f"CREATE TEMP VIEW {name} AS FROM {scan_of([table])}")
