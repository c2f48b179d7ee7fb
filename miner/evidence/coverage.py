"""Which requests the fixtures cover, and the rates that follow."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from miner.evidence.contradictions import find_contradictions
from miner.evidence.records import Contradiction, Expectation, Rate, Rates, Variant, match_of
from miner.evidence.tables import NO_ROUTE, Flags, Ints
from miner.evidence.traffic import Traffic
from miner.store.cache import digest
from miner.text.keys import keys_of

_ROWS_AT_ONCE = 20_000  # bounds the score matrix


class Coverage:
    def __init__(
        self,
        traffic: Traffic,
        expectations: Sequence[Expectation],
        *,
        also: Sequence[Expectation] = (),
        beyond: "Coverage | None" = None,
    ) -> None:
        """`also` covers requests but is no fixture's. `beyond` is an earlier coverage to add to."""
        self.traffic = traffic
        expectations = [_as_routed(expectation, traffic) for expectation in expectations]
        self.expectations: tuple[Expectation, ...] = (
            *(beyond.expectations if beyond else ()),
            *expectations,
        )
        self.covered: Flags
        expectations = [*expectations, *also]
        if beyond:
            self.covered = beyond.covered | _covered_rows(traffic, expectations)
        else:
            self.covered = _covered_rows(traffic, expectations, cached=True)

    def with_added(self, expectations: Sequence[Expectation]) -> "Coverage":
        return Coverage(self.traffic, expectations, beyond=self)

    @cached_property
    def untested_by_cluster(self) -> Ints:
        rows, size = self.traffic.rows, len(self.traffic.clusters.leader)
        return np.bincount(rows.cluster, rows.requests * ~self.covered, size).astype(np.int64)

    @cached_property
    def _recurs(self) -> Flags:
        return self.traffic.clusters.requests[self.traffic.rows.cluster] >= 2

    @cached_property
    def overall(self) -> Rates:
        route = self.traffic.rows.route
        return Rates(
            all=self._counted_once(np.ones(len(route), np.bool_)),
            routed=self._counted_once(route != NO_ROUTE),
            recurring=self._counted_once(self._recurs),
        )

    def rates(self, route: str | None) -> Rates:
        span = self.traffic.rows_of(route)
        requests, covered = self.traffic.rows.requests[span], self.covered[span]
        every, recurs = _rate(requests, covered), self._recurs[span]
        routed = Rate(0, 0) if route is None else every
        return Rates(every, routed, _rate(requests[recurs], covered[recurs]))

    def _counted_once(self, among: Flags) -> Rate:
        """A request with several skills counts once, and is covered if it is under any."""
        shared, alone = self.traffic.shared, self.traffic.rows.requests.copy()
        np.subtract.at(alone, shared.row, shared.requests)
        requests = np.zeros(len(shared.unit) and shared.unit[-1] + 1, np.int64)
        np.maximum.at(requests, shared.unit, shared.requests * among[shared.row])
        covered = np.bincount(shared.unit, self.covered[shared.row]) > 0
        return _rate(np.append(alone * among, requests), np.append(self.covered, covered))

    def open_rows(self, cluster: int) -> Ints:
        members = self.traffic.members(cluster)
        return members[~self.covered[members]]

    def contradictions(self) -> list[Contradiction]:
        return find_contradictions(self.traffic, self.expectations)

    def gaps(self, limit: int, min_users: int = 1) -> dict[str | None, list[Variant]]:
        """Each route's largest uncovered clusters: the phrase, and the requests not covered."""
        traffic, untested = self.traffic, self.untested_by_cluster
        open_rows = np.flatnonzero(~self.covered & traffic.may_show(min_users))
        clusters, first = np.unique(traffic.rows.cluster[open_rows], return_index=True)
        routes = traffic.clusters.route[clusters]
        order = np.lexsort((-untested[clusters], routes))
        place_in_route = np.arange(len(order)) - np.searchsorted(routes, routes)
        gaps: dict[str | None, list[Variant]] = {route: [] for route in traffic.routes}
        for index in order[place_in_route < limit].tolist():
            row, requests = int(open_rows[first[index]]), int(untested[clusters[index]])
            gap = Variant(row, traffic.rows.phrase[row], traffic.rows.key[row], requests)
            gaps[traffic.routes[routes[index]]].append(gap)
        return gaps


def _as_routed(expectation: Expectation, traffic: Traffic) -> Expectation:
    route = match_of(expectation.target, traffic.routes)
    return (
        expectation if route in (None, expectation.target) else replace(expectation, target=route)
    )


def _rate(requests: Ints, covered: Flags) -> Rate:
    return Rate(int(requests.sum()), int(requests[~covered].sum()))


def _covered_rows(
    traffic: Traffic, expectations: Sequence[Expectation], *, cached: bool = False
) -> Flags:
    keys = keys_of([expectation.phrase for expectation in expectations])
    expected: dict[str | None, set[str]] = defaultdict(set)
    for expectation, key in zip(expectations, keys, strict=True):
        expected[expectation.route].add(key)
    tests = [sorted(expected[route]) for route in traffic.routes]
    # An edit to one fixture leaves nearly every route with the tests that it had last time.
    digests = np.array(list(map(digest, tests)))
    last = traffic.recall("similar") if cached else None
    covered = last["rows"] if last else np.zeros(len(traffic.rows.key), np.bool_)
    changed = np.flatnonzero(digests != last["tests"]).tolist() if last else range(len(tests))
    for route in changed:
        span = traffic.rows_of(traffic.routes[route])
        covered[span] = _similar_rows(traffic, span, tests[route])
    if cached and changed:
        traffic.keep("similar", {"rows": covered, "tests": digests})
    covered[traffic.rows_with_keys(keys)] = True
    return covered


def _similar_rows(traffic: Traffic, span: slice, tested: list[str]) -> Flags:
    similar = np.zeros(span.stop - span.start, np.bool_)
    for start in range(0, len(similar) if tested else 0, _ROWS_AT_ONCE):
        first = span.start + start
        typed = traffic.rows.key[first : min(span.stop, first + _ROWS_AT_ONCE)]
        test, row, _ = traffic.similar.close_pairs(tested, typed)
        for one, other in zip(test.tolist(), row.tolist(), strict=True):
            if not similar[start + other]:
                similar[start + other] = traffic.similar.similar(tested[one], typed[other])
    return similar
