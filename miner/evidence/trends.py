"""How the traffic moves from week to week, against today's fixtures."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from miner.evidence.coverage import Coverage
from miner.evidence.records import Rate
from miner.evidence.tables import NO_WEEK, Flags, Ints
from miner.evidence.traffic import Traffic
from miner.store.array_file import Arrays
from miner.store.window import week_name

MOST_WEEKS = 104  # one stray old timestamp must not draw decades of empty weeks
# A change of route needs this many requests before and after, and this share on the route of each.
_LEAST_REQUESTS = 2
_LEAST_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class Trend:
    weeks: tuple[str, ...]  # without gaps; a week with no traffic has a rate of no requests
    overall: tuple[Rate, ...]
    by_route: dict[str | None, tuple[Rate, ...]]


@dataclass(frozen=True, slots=True)
class RouteChange:
    row: int  # of the phrase, on its new route
    before: str | None
    after: str | None
    week: str  # the first on the new route
    requests_before: int
    requests_after: int


def weekly_trend(coverage: Coverage) -> Trend:
    traffic, weekly, shared = coverage.traffic, coverage.traffic.weekly, coverage.traffic.shared
    if not len(weekly.week):
        return Trend((), (), {})
    last = int(weekly.week.max())
    recent = weekly.week > last - MOST_WEEKS
    first = int(weekly.week[recent].min())
    span, row = last - first + 1, weekly.row[recent]
    cell = traffic.rows.route[row] * span + weekly.week[recent] - first
    size = len(traffic.routes) * span
    requests, untested = (
        np.bincount(cell, weekly.requests[recent] * counted, size).reshape(-1, span)
        for counted in (1, ~coverage.covered[row])
    )
    # A request with several skills is in each one's row: take it out, and put it back once.
    timed = (shared.week != NO_WEEK) & (shared.week >= first)
    is_first = np.diff(shared.unit, prepend=-1) != 0
    is_open = (np.bincount(shared.unit, coverage.covered[shared.row]) == 0)[shared.unit]
    surplus, surplus_untested = (
        np.bincount(shared.week[timed] - first, (shared.requests * times)[timed], span)
        for times in (~is_first, ~coverage.covered[shared.row] & ~(is_first & is_open))
    )

    def rates(total: Ints, uncovered: Ints) -> tuple[Rate, ...]:
        return tuple(map(Rate, total.astype(int).tolist(), uncovered.astype(int).tolist()))

    return Trend(
        tuple(map(week_name, range(first, last + 1))),
        rates(requests.sum(axis=0) - surplus, untested.sum(axis=0) - surplus_untested),
        {route: rates(requests[n], untested[n]) for n, route in enumerate(traffic.routes)},
    )


def new_clusters(traffic: Traffic) -> Ints:
    """Those first seen in the last week, on any route, largest first. A first week has none."""
    return _history(traffic)["new"]


def route_changes(traffic: Traffic) -> list[RouteChange]:
    """Phrases that went to one route and, from some week on, to another. Busiest first."""
    return [
        RouteChange(row, traffic.routes[old], traffic.routes[new], week_name(week), before, after)
        for row, old, new, week, before, after in _history(traffic)["changes"].tolist()
    ]


def _history(traffic: Traffic) -> Arrays:
    def compute() -> Arrays:
        _, key = np.unique(traffic.rows.key_id, return_inverse=True)
        changes = np.array(_changes(traffic, key), np.int64).reshape(-1, 6)
        return {"new": _new_clusters(traffic, key), "changes": changes}

    return traffic.remember("history", compute)


def _new_clusters(traffic: Traffic, key: Ints) -> Ints:
    weekly, clusters = traffic.weekly, traffic.clusters
    earlier = weekly.week < weekly.week.max(initial=0)
    if not earlier.any():
        return clusters.leader[:0]
    in_last_week = np.bincount(weekly.row, weekly.requests * ~earlier, len(key))
    seen_before = np.bincount(key, in_last_week < traffic.rows.requests)[key]
    new = np.flatnonzero(np.bincount(traffic.rows.cluster, seen_before) == 0)
    return new[np.argsort(-clusters.requests[new], kind="stable")]


def _changes(traffic: Traffic, key: Ints) -> list[tuple[int, ...]]:
    rows, weekly = traffic.rows, traffic.weekly
    watched = _on_several_routes(traffic, key)
    watched[traffic.shared.row] = False  # a second skill beside the first is no change of route
    entries = np.flatnonzero(watched[weekly.row])
    history: dict[int, dict[int, Counter[int]]] = defaultdict(lambda: defaultdict(Counter))
    top_row: dict[tuple[int, int], int] = {}
    for row, week, requests in np.c_[weekly.row, weekly.week, weekly.requests][entries].tolist():
        history[key[row]][week][rows.route[row]] += requests
        top_row.setdefault((key[row], rows.route[row]), row)
    changes = [
        (top_row[place, change[1]], *change)
        for place, weeks in history.items()
        if (change := _clearest_change(weeks))
    ]
    return sorted(changes, key=lambda change: (-change[-1], change[0]))


def _on_several_routes(traffic: Traffic, key: Ints) -> Flags:
    """Rows of keys with enough requests on each of two routes."""
    routes = len(traffic.routes)
    pairs, pair = np.unique(key * routes + traffic.rows.route, return_inverse=True)
    is_busy = np.bincount(pair, traffic.rows.requests) >= _LEAST_REQUESTS
    several: Flags = (np.bincount(pairs // routes, is_busy) >= 2)[key]
    return several


def _clearest_change(weeks: dict[int, Counter[int]]) -> tuple[int, ...] | None:
    """Old route, new route, the week of the change, and requests before and after."""
    before, after = Counter[int](), sum(weeks.values(), Counter[int]())
    best, most = None, 0
    for week in sorted(weeks):
        if before:
            (old, then), (new, now) = before.most_common(1)[0], after.most_common(1)[0]
            is_clear = then >= _LEAST_SHARE * before.total() and now >= _LEAST_SHARE * after.total()
            if old != new and is_clear and min(then, now) >= _LEAST_REQUESTS and then + now > most:
                best, most = (old, new, week, then, now), then + now
        before += weeks[week]
        after -= weeks[week]
    return best
