"""Which requests the fixtures cover, the untested rates, and requests that contradict fixtures."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from miner.evidence.traffic import Traffic, requests_of
from miner.records import (
    Cluster,
    Contradiction,
    Decision,
    Expectation,
    Gap,
    Phrase,
    Rate,
    Rates,
    Top,
    failure_of,
    match_of,
)
from miner.text.keys import keys_of

if TYPE_CHECKING:
    import pandas as pd

    from miner.database import Columns

_KEYS_AT_ONCE = 20_000  # bounds the score matrix

_Test = tuple[str, str]  # the route that a fixture phrase expects, and its key
_Finding = tuple[Expectation, str | None, Literal["route", "confidence"]]

# `tested` is `phrases` plus the column `covered`. `once` has the requests by week, and counts a
# request with several skills only once.
_TABLES = """
    WITH tested AS (SELECT *, row IN (FROM covered_rows) AS covered FROM phrases),
    once AS (
        SELECT week, route <> '' AS is_routed, recurs, covered, weekly.requests
        FROM weekly JOIN tested USING (row) WHERE unit IS NULL
        UNION ALL
        SELECT week, true, bool_or(recurs), bool_or(covered), max(weekly.requests)
        FROM weekly JOIN tested USING (row) WHERE unit IS NOT NULL GROUP BY unit, week)
"""


def rate_columns(among: str = "true", requests: str = "requests") -> str:
    """SQL for the two numbers of a `Rate`."""
    return (
        f"coalesce(sum({requests}) FILTER ({among}), 0)::BIGINT, "
        f"coalesce(sum({requests}) FILTER ({among} AND NOT covered), 0)::BIGINT"
    )


class Coverage:
    def __init__(
        self,
        traffic: Traffic,
        expectations: Sequence[Expectation],
        *,
        also: Sequence[Expectation] = (),
    ) -> None:
        """`also` are tests from outside the fixtures, which cover requests too."""
        self.traffic, self._also = traffic, also
        self.expectations = tuple(_as_routed(row, traffic) for row in expectations)
        self.tests = rows = [*self.expectations, *also]
        keys = keys_of([row.phrase for row in rows])
        self._tests = [(row.route or "", key) for row, key in zip(rows, keys, strict=True)]
        self._matches = _matches(traffic, self._tests)
        self.covered_rows = sorted(set[int]().union(*self._matches.values()))

    def with_added(self, expectations: Sequence[Expectation]) -> Coverage:
        return Coverage(self.traffic, [*self.expectations, *expectations], also=self._also)

    @property
    def given(self) -> dict[str, Columns]:
        """The extra tables that a query built by `sql` needs."""
        return {"covered_rows": {"row": self.covered_rows}}

    def sql(self, select: str) -> str:
        """Wraps `select` so that it can use the tables `tested` and `once`."""
        return f"{_TABLES} FROM ({select})"

    def ask(self, select: str, **given: Columns) -> list[tuple[Any, ...]]:
        return self.traffic.store.ask(self.sql(select), **self.given, **given)

    @cached_property
    def overall(self) -> Rates:
        columns = ", ".join(map(rate_columns, ("true", "is_routed", "recurs")))
        return _rates(self.ask(f"SELECT {columns} FROM once")[0])

    def rates(self, route: str | None) -> Rates:
        return self._by_route.get(route or "") or _rates([0] * 6)

    @cached_property
    def _by_route(self) -> dict[str, Rates]:
        columns = ", ".join(map(rate_columns, ("true", "route <> ''", "recurs")))
        found = self.ask(f"SELECT route, {columns} FROM tested GROUP BY route")
        return {route: _rates(counts) for route, *counts in found}

    def untyped(self) -> list[int]:
        """The indexes of the `expectations` that cover no request: phrases that nobody typed."""
        return [n for n in range(len(self.expectations)) if not self._matches[self._tests[n]]]

    @cached_property
    def tested_clusters(self) -> list[tuple[Expectation, int, str | None]]:
        """Each test, with each cluster in which it covers a request, and that cluster's route."""
        found = self.ask("SELECT row, cluster, route FROM tested WHERE covered")
        cluster_of = {row: (cluster, route) for row, cluster, route in found}
        return [
            (test, cluster, route or None)
            for test, name in zip(self.tests, self._tests, strict=True)
            for cluster, route in sorted({cluster_of[row] for row in self._matches[name]})
        ]

    def offerable_requests(self, min_users: int) -> dict[int, int]:
        """For each cluster with covered or hidden requests, how many others it has to offer."""
        sql = """
            SELECT cluster, sum(if(covered OR row IN (FROM hidden), 0, requests)) AS open
            FROM tested GROUP BY cluster HAVING open < sum(requests)"""
        return dict(self.ask(sql, hidden=self.traffic.hidden(min_users)))

    def describe(self, clusters: Sequence[tuple[int, bool]], min_users: int) -> list[Cluster]:
        """Describes each cluster, without the rows that `min_users` hides.

        Each item is a cluster's id and a flag. If the flag is set, covered rows are left out too.
        """
        found = self.ask(
            """SELECT list(row ORDER BY row) FROM parts JOIN tested USING (cluster)
            WHERE row NOT IN (FROM hidden) AND NOT (covered AND only_open = 1)
            GROUP BY place ORDER BY place""",
            parts={
                "place": list(range(len(clusters))),
                "cluster": [cluster for cluster, _ in clusters],
                "only_open": [only_open for _, only_open in clusters],
            },
            hidden=self.traffic.hidden(min_users),
        )
        return self.traffic.describe([rows for (rows,) in found])

    def gaps(
        self, limit: int, min_users: int = 1, variants: int = 0
    ) -> dict[str | None, list[Gap]]:
        """Each route's largest uncovered clusters, under the most used phrase that may be shown."""
        found = self.ask(
            f"""
            WITH open AS MATERIALIZED (
                SELECT route, cluster, row, requests, row NOT IN (FROM hidden) AS may_show
                FROM tested WHERE NOT covered),
            largest AS (
                SELECT route, cluster, sum(requests) AS untested, count(*) AS spellings,
                    unnest(min(row, {max(variants, 1):d}) FILTER (may_show)) AS row
                FROM open GROUP BY route, cluster HAVING bool_or(may_show)
                QUALIFY {limit:d} >= row_number()
                    OVER (PARTITION BY route ORDER BY untested DESC, cluster))
            SELECT largest.route, untested, spellings, list((phrase, requests) ORDER BY row)
            FROM largest JOIN phrases USING (row) GROUP BY largest.cluster, 1, 2, 3
            ORDER BY untested DESC, largest.cluster""",
            hidden=self.traffic.hidden(min_users),
        )
        gaps: dict[str | None, list[Gap]] = defaultdict(list)
        for route, untested, spellings, shown in found:
            phrases = tuple(Phrase(text, requests, route or None) for text, requests in shown)
            top = Top(phrases, spellings, untested) if variants else Top[Phrase]((), 0)
            gaps[route or None].append(Gap(phrases[0].phrase, untested, top))
        return dict(gaps)

    def recurring_unrouted(self, limit: int, min_users: int = 1) -> Top[Phrase]:
        """Clusters of two or more uncovered requests that no skill took."""
        clusters = """
            SELECT cluster, sum(requests) AS total FROM tested WHERE route = '' AND NOT covered
            GROUP BY cluster HAVING total >= 2"""
        return self.top_clusters(clusters, limit, min_users)

    def top_clusters(self, clusters: str, limit: int, min_users: int) -> Top[Phrase]:
        """The largest clusters, by their leaders. `clusters` is SQL for `cluster` and `total`."""
        ((count, requests, listed),) = self.ask(
            f"""
            SELECT count(*), coalesce(sum(total), 0),
                arg_min((phrase, total, nullif(route, '')), (-total, row), {max(limit, 1):d})
                    FILTER (row NOT IN (FROM hidden))
            FROM ({clusters}) AS chosen JOIN phrases ON row = chosen.cluster""",
            hidden=self.traffic.hidden(min_users),
        )
        return Top(tuple(Phrase(*line) for line in (listed or ())[:limit]), count, requests)

    def phrase_table(self, min_users: int) -> pd.DataFrame:
        """A line for each phrase and route, most used first."""
        return self._table(
            """SELECT phrase, nullif(route, '') AS route, requests, confidence, hesitated,
                runner_up, covered, cluster
            FROM tested ANTI JOIN hidden USING (row) ORDER BY requests DESC, row""",
            min_users,
        )

    def cluster_table(self, min_users: int) -> pd.DataFrame:
        """A line for each cluster, under its most used phrase that may be shown, largest first."""
        return self._table(
            """SELECT arg_min(phrase, row) FILTER (row NOT IN (FROM hidden)) AS phrase,
                nullif(route, '') AS route, sum(requests)::BIGINT AS requests,
                sum(if(covered, 0, requests))::BIGINT AS untested, count(*) AS variants,
                round(weighted_avg(confidence, requests), 6) AS confidence, cluster
            FROM tested GROUP BY cluster, tested.route HAVING bool_or(row NOT IN (FROM hidden))
            ORDER BY 3 DESC, cluster""",
            min_users,
        )

    def _table(self, select: str, min_users: int) -> pd.DataFrame:
        hidden = self.traffic.hidden(min_users)
        return self.traffic.store.frame(self.sql(select), **self.given, hidden=hidden)

    def contradictions(self) -> list[Contradiction]:
        """Requests that have a fixture phrase's key and would fail its test, most common first."""
        store = self.traffic.store
        keys = [key for _, key in self._tests[: len(self.expectations)]]
        like = self.traffic.keys_like(keys)
        logged = {"key": [each for some in like.values() for each in some]}
        decisions: dict[str, list[tuple[Decision, int, list[int], dict[str, int]]]]
        decisions = defaultdict(list)
        for key, routes, lowest, requests, rows, loaded in store.ask(_DECISIONS, asked=logged):
            decision = Decision(tuple(filter(None, routes)), lowest)
            decisions[key].append((decision, requests, rows, dict(loaded or ())))
        found = Counter[_Finding]()
        low_confidence: set[tuple[Expectation, int]] = set()
        for expectation, key in dict.fromkeys(zip(self.expectations, keys, strict=True)):
            for decision, requests, rows, loaded in (d for k in like[key] for d in decisions[k]):
                failure = failure_of(expectation, decision)
                if failure == "came here":
                    found[expectation, expectation.skill, "route"] += requests
                elif failure == "went astray":
                    excused = loaded.get(match_of(expectation.route, loaded) or "", 0)
                    found[expectation, decision.route, "route"] += requests - excused
                elif failure:
                    low_confidence.add(
                        (expectation, rows[decision.skills.index(str(expectation.route))])
                    )
        confidences: dict[int, list[tuple[float, int]]] = defaultdict(list)
        if (
            low_confidence
        ):  # counting those under the minimum confidence needs the individual requests
            asked = {"row": sorted({row for _, row in low_confidence})}
            floor = max(expectation.min_confidence for expectation, _ in low_confidence)
            for row, confidence, requests in store.ask(_CONFIDENCES.format(floor), asked=asked):
                confidences[row].append((confidence, requests))
        for expectation, row in low_confidence:
            found[expectation, expectation.route, "confidence"] += sum(
                requests
                for score, requests in confidences[row]
                if score < expectation.min_confidence
            )
        contradictions = [
            Contradiction(expectation.phrase, expectation.skill, route, kind, requests)
            for (expectation, route, kind), requests in found.items()
            if requests
        ]
        return sorted(contradictions, key=lambda c: (-c.requests, c.skill, c.phrase, c.route or ""))


# Each set of routes that requests with these keys took, and for each skill, how many of those
# requests were made while it was already loaded. `part` groups the rows of a request with several
# skills.
_DECISIONS = """
    SELECT key, list(route ORDER BY row), min(lowest), max(requests), list(row ORDER BY row),
        first(held ORDER BY row)
    FROM (SELECT key, row, route, coalesce(-unit, row) AS part, min(lowest_confidence) AS lowest,
              sum(weekly.requests) AS requests
          FROM (FROM phrases SEMI JOIN asked USING (key)) JOIN weekly USING (row) GROUP BY ALL)
    LEFT JOIN (
        SELECT row, coalesce(-unit, row) AS part, list((skill, requests) ORDER BY skill) AS held
        FROM (SELECT row, unit, skill, sum(requests) AS requests FROM loaded GROUP BY ALL)
        GROUP BY ALL) USING (row, part)
    GROUP BY key, part ORDER BY ALL"""

_CONFIDENCES = f"""
    SELECT row, confidence, sum(weight)
    FROM {requests_of("(SELECT *, 0 AS place FROM phrases SEMI JOIN asked USING (row))")}
    WHERE confidence < '{{}}'::DOUBLE GROUP BY ALL"""


def _rates(counts: Sequence[int]) -> Rates:
    return Rates(*map(Rate, counts[::2], counts[1::2]))


def _as_routed(expectation: Expectation, traffic: Traffic) -> Expectation:
    route = match_of(expectation.target, traffic.routes)
    return (
        expectation if route in (None, expectation.target) else replace(expectation, target=route)
    )


def _matches(traffic: Traffic, tests: Sequence[_Test]) -> dict[_Test, list[int]]:
    """The rows that each test covers. Cached, so after an edit only new phrases are searched."""
    store = traffic.store
    name = store.key_for("matches")
    known: dict[_Test, list[int]] = store.cache.load(name) or {}
    if new := sorted(set(tests) - known.keys()):
        found = _search(traffic, new)
        known |= {test: found[test] for test in new}
        store.cache.save(name, known)
    return {test: known[test] for test in tests}


def _search(traffic: Traffic, tests: list[_Test]) -> dict[_Test, list[int]]:
    from miner.text.similar import Similarity  # loads numpy, which a cached run does not need

    similarity = Similarity(traffic.store.query.similarity, traffic.store.query.skill_names)
    equal = traffic.rows_with(key for _, key in tests)
    found = {(route, key): [*equal[key]] for route, key in tests}
    tested: dict[str, list[str]] = defaultdict(list)
    for route, key in tests:
        tested[route].append(key)
    asked = {"route": list(tested)}
    on_routes = "FROM phrases SEMI JOIN asked USING (route)"
    typed = traffic.store.arrays(f"SELECT row, key {on_routes} ORDER BY row", asked=asked)
    sizes = f"SELECT route, count(*) {on_routes} GROUP BY route ORDER BY route"
    end = 0
    for route, size in traffic.store.ask(sizes, asked=asked):
        end += size
        for start in range(end - size, end, _KEYS_AT_ONCE):
            keys = typed["key"][start : min(end, start + _KEYS_AT_ONCE)].tolist()
            for test, place in similarity.similar_pairs(tested[route], keys):
                found[route, tested[route][test]].append(int(typed["row"][start + place]))
    return found
