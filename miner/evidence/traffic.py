"""The requests in a window: rolled up, masked, keyed and clustered."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from miner.evidence.records import Cluster, Source, Variant
from miner.evidence.tables import Flags, Ints, key_ids
from miner.query import DEFAULT_SIMILARITY
from miner.store.array_file import Arrays
from miner.store.cache import Cache, digest
from miner.store.snapshot import Snapshot
from miner.store.window import week_name
from miner.text.keys import key_of
from miner.text.similar import Similarity

if TYPE_CHECKING:
    from miner.store.details import Details

OpenDetails = Callable[[], AbstractContextManager["Details"]]


class Traffic:
    def __init__(
        self,
        snapshot: Snapshot,
        similar: Similarity,
        details: OpenDetails | None = None,
        cache: Cache | None = None,
        cache_key: str = "",
    ) -> None:
        self.rows, self.clusters = snapshot.rows, snapshot.clusters
        self.weekly, self.shared = snapshot.weekly, snapshot.shared
        self.similar = similar
        summary = snapshot.summary
        self.routes = summary.routes
        self.sources = tuple(summary.sources)
        self.has_users = summary.has_users
        self.personas = {skill: frozenset(names) for skill, names in summary.personas.items()}
        self.requests = sum(source.requests for source in self.sources)
        left_out = sum((Counter(source.left_out) for source in self.sources), Counter[str]())
        self.left_out = dict(sorted(left_out.items()))
        self.warnings = (
            *(cache.warnings if cache else ()),
            *(warning for source in self.sources for warning in _warnings(source)),
            *([summary.why_empty] if summary.why_empty else ()),
        )
        self._route_index = {route: index for index, route in enumerate(self.routes)}
        self._details = details
        self._cache, self._cache_key = cache, cache_key
        self._described: dict[tuple[int, ...], Cluster] = {}

    @classmethod
    def empty(cls) -> "Traffic":
        return cls(Snapshot.empty(), Similarity(DEFAULT_SIMILARITY))

    def route_index(self, route: str | None) -> int | None:
        return self._route_index.get(route)

    def rows_of(self, route: str | None) -> slice:
        index = self.route_index(route)
        if index is None:
            return slice(0, 0)
        return slice(*np.searchsorted(self.rows.route, [index, index + 1]).tolist())

    def rows_with_keys(self, keys: Iterable[str]) -> list[int]:
        ids = key_ids(list(keys))
        # Their last bits rule out nearly every row, far sooner than a search would.
        ends = np.zeros(2**16, np.bool_)
        ends[ids.astype(np.uint16)] = True
        maybe, wanted = np.flatnonzero(ends[self.rows.key_id.astype(np.uint16)]), set(ids.tolist())
        found = zip(maybe.tolist(), self.rows.key_id[maybe].tolist(), strict=True)
        return [row for row, key in found if key in wanted]

    def members(self, cluster: int) -> Ints:
        """The cluster's rows, most used first."""
        order, starts = self._by_cluster
        return order[starts[cluster] : starts[cluster + 1]]

    @cached_property
    def _by_cluster(self) -> tuple[Ints, Ints]:
        sizes = np.bincount(self.rows.cluster, minlength=len(self.clusters.leader))
        return np.argsort(self.rows.cluster, kind="stable"), np.concatenate([[0], sizes.cumsum()])

    def find(self, phrase: str) -> list[Cluster]:
        """The requests with exactly this masked phrase: one entry a route, most used first."""
        rows = [r for r in self.rows_with_keys([key_of(phrase)]) if self.rows.phrase[r] == phrase]
        return self.describe([[row] for row in sorted(rows, key=lambda r: -self.rows.requests[r])])

    def describe(self, groups: Sequence[Sequence[int]]) -> list[Cluster]:
        """Each group is rows of one route, its phrase first. One scan a call, so ask in bulk."""
        asked = [tuple(map(int, group)) for group in groups]
        if new := [group for group in dict.fromkeys(asked) if group not in self._described]:
            with self.details() as details:
                answers = details.context(new)
            for group, answer in zip(new, answers, strict=True):
                self._described[group] = self._cluster(group, *answer)
        return [self._described[group] for group in asked]

    def latest_decisions(
        self, keys: Iterable[str]
    ) -> dict[str, tuple[tuple[str, ...], float | None]]:
        """The skills and confidence of the newest request with each key that the logs hold."""
        groups: dict[str, list[int]] = {}
        for row in self.rows_with_keys(keys):
            groups.setdefault(self.rows.key[row], []).append(row)
        if not groups:
            return {}
        with self.details() as details:
            decisions = details.latest(list(groups.values()))
        return {
            key: (tuple(filter(None, (self.routes[route] for route in routes))), confidence)
            for key, (routes, confidence) in zip(groups, decisions, strict=True)
        }

    def users_of_rows(self, rows: Iterable[int]) -> Ints:
        """Distinct users of each row; 0 where its requests name none."""
        groups = [[int(row)] for row in rows]
        if not groups or not self.has_users:
            return np.zeros(len(groups), np.int64)
        with self.details() as details:
            return np.array(details.users(groups), np.int64)

    def may_show(self, min_users: int) -> Flags:
        """Rows that enough people typed. The rule does not apply to logs without users."""
        shown = np.ones(len(self.rows.key), np.bool_)
        if min_users > 1 and self.has_users:
            every_row = range(len(shown))
            users = self.remember("users", lambda: {"n": self.users_of_rows(every_row)})["n"]
            shown = (users == 0) | (users >= min_users)
        return shown

    def details(self) -> AbstractContextManager["Details"]:
        assert self._details, "traffic without logs has no rows to ask about"
        return self._details()

    def remember(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """Cache a result with this traffic. `name` must cover every other input."""
        arrays = self.recall(name)
        if arrays is None:
            arrays = compute()
            self.keep(name, arrays)
        return arrays

    def recall(self, name: str) -> Arrays | None:
        return self._cache.load_arrays(digest(self._cache_key, name)) if self._cache else None

    def keep(self, name: str, arrays: Arrays) -> None:
        if self._cache:
            self._cache.save_arrays(digest(self._cache_key, name), arrays)

    def mean_confidence(self, rows: Sequence[int]) -> float:
        """Over these rows' requests; NaN if none has a confidence."""
        confidence, requests = self.rows.confidence[list(rows)], self.rows.requests[list(rows)]
        scored = ~np.isnan(confidence)
        if not scored.any():
            return float("nan")
        return round(float(confidence[scored] @ requests[scored] / requests[scored].sum()), 6)

    def variant(self, row: int) -> Variant:
        rows = self.rows
        return Variant(row, rows.phrase[row], rows.key[row], int(rows.requests[row]))

    def _cluster(
        self, group: tuple[int, ...], users: int, logs: tuple[str, ...], previous: str | None
    ) -> Cluster:
        rows, members = self.rows, np.array(group)
        confidence = self.mean_confidence(group)
        spans = np.searchsorted(self.weekly.row, [members, members + 1]).T.tolist()
        weeks = {week for start, end in spans for week in self.weekly.week[start:end].tolist()}
        return Cluster(
            variants=tuple(map(self.variant, group)),
            route=self.routes[rows.route[group[0]]],
            confidence=None if np.isnan(confidence) else confidence,
            users=users or None,
            weeks=tuple(map(week_name, sorted(weeks))),
            hesitated=int(rows.hesitated[members].sum()),
            logs=logs,
            previous=previous,
        )


def _warnings(source: Source) -> Iterable[str]:
    path = Path(source.path)
    name = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else path
    if source.problem:
        yield f"{name}: {source.problem}."
    if source.first_bad_line:
        others = source.left_out.get("broken_line", 1) - 1
        more = f", like {others:,} more" if others else ""
        yield (
            f"{name}:{source.first_bad_line}: this line is broken and was left out{more}. "
            "The rest was read; mend or remove the line to silence this."
        )
