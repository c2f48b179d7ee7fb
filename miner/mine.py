"""The way in: from a query to the traffic that it describes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from miner.evidence.traffic import Traffic
from miner.logs.sources import files_for
from miner.query import LogQuery, Progress, no_progress
from miner.store.cache import Cache, digest, temporary_folder
from miner.store.snapshot import Snapshot
from miner.store.window import parse_window
from miner.text.masking import Masker
from miner.text.similar import Similarity

if TYPE_CHECKING:
    from miner.store.details import Details
    from miner.store.requests import RequestStore


def mine(query: LogQuery, progress: Progress = no_progress) -> Traffic:
    """Raises `LogError` if no log can be read; a bad file among good ones is a warning."""
    parse_window(query.since, query.until)  # a mistyped date should not wait for the scan
    run = _Run(query, progress)
    return Traffic(
        run.snapshot,
        Similarity(query.similarity, query.skill_names),
        run.details,
        run.cache,
        run.key,
    )


class _Run:
    """Imports DuckDB only when the cached snapshot cannot answer."""

    def __init__(self, query: LogQuery, progress: Progress) -> None:
        self._query = query
        self._files = files_for(query, temporary_folder, progress)
        self._store: RequestStore | None = None
        self._details: Details | None = None
        # What Loki returns is new on every run, so none of it is kept.
        self.cache = Cache(lasting=query.use_cache and not query.loki)
        self.key = digest(self._files, replace(query, paths=()))
        cached = self.cache.load_arrays(self.key)
        self.snapshot = Snapshot.from_arrays(cached) if cached else self._build(progress)

    def _build(self, progress: Progress) -> Snapshot:
        from miner.store.build import build_snapshot
        from miner.store.database import plain_errors
        from miner.store.requests import RequestStore

        with plain_errors(self.cache.folder):
            self._store = RequestStore(self._files, self._query, self.cache, progress)
            snapshot = build_snapshot(self._store, self._query, progress)
        self.cache.save_arrays(self.key, snapshot.to_arrays())
        self.cache.prune()
        return snapshot

    @contextmanager
    def details(self) -> Iterator["Details"]:
        from miner.store.database import plain_errors
        from miner.store.details import Details
        from miner.store.requests import RequestStore

        with plain_errors(self.cache.folder):
            repeats = self.snapshot.summary.has_repeats
            self._store = self._store or RequestStore(
                self._files, self._query, self.cache, no_progress, may_repeat=repeats
            )
            self._details = self._details or Details(
                self._store, self.snapshot, Masker(self._query.mask_patterns)
            )
            yield self._details
