"""The requests that a label, a test or a user's correction shows to be misrouted.

A label is about the phrases that the person saw, and the rest of a cluster that one of them leads.
A test is about the requests with its key, and a correction only about those that were corrected.
Where they differ, a label counts before a test, and a test before a correction.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from miner.evidence.coverage import Coverage
from miner.evidence.traffic import requests_of
from miner.records import Expectation, Label, match_of
from miner.store.cache import digest
from miner.text.keys import KEY_DIGEST_SQL, key_of, keys_of, one_line
from miner.text.masking import Masker


@dataclass(frozen=True)
class OnRecord:
    """What the project has recorded, apart from the tests themselves."""

    labels: Sequence[Label] = ()
    # Each test that was picked in a review, with the key digests of the requests it came from.
    picks: Sequence[tuple[Expectation, Sequence[str]]] = ()
    passing: Sequence[Expectation] = ()  # the tests that a live router is known to pass


class Misrouted(NamedTuple):
    """Requests of one row of `phrases` that belong elsewhere."""

    row: int
    cluster: int
    phrase: str
    route: str | None
    belongs: str | None  # None if they belong to no skill, or are only known not to belong here
    part: int  # the same under each route of requests that went to several skills
    requests: int
    by_label: bool
    by_test: bool
    corrected: int


@dataclass(frozen=True)
class Misroutes:
    open: list[Misrouted] = field(default_factory=list)
    fixed: list[Misrouted] = field(default_factory=list)  # their tests pass now
    right_rows: list[int] = field(default_factory=list)  # routed rightly, then or by now


class _Part(NamedTuple):
    """Those of a row's requests that went to the same set of skills."""

    id: int
    requests: int
    routes: list[str]  # empty unless there are several
    loaded: list[tuple[str, int]] | None  # each skill that was already loaded, and how often


class _Row(NamedTuple):
    row: int
    cluster: int
    phrase: str
    key: str
    route: str | None
    corrected_to: str | None
    corrected: int
    parts: list[_Part]


_WITH_DIGESTS = f"SELECT digest, row FROM phrases JOIN asked ON {KEY_DIGEST_SQL} = digest"
_ROWS = """
    WITH chosen AS MATERIALIZED (
        FROM phrases WHERE corrected > 0 OR row IN (FROM asked) OR cluster IN (FROM labelled)),
    parts AS (
        SELECT row, unit, coalesce(-unit, row) AS part, sum(requests)::BIGINT AS requests
        FROM weekly SEMI JOIN chosen USING (row) GROUP BY ALL),
    together AS (
        SELECT -unit AS part, list(route ORDER BY route) AS routes
        FROM (FROM weekly SEMI JOIN parts USING (unit)) JOIN phrases USING (row) GROUP BY ALL),
    held AS (
        SELECT row, part, list((skill, requests) ORDER BY skill) AS skills
        FROM (SELECT row, coalesce(-unit, row) AS part, skill, sum(requests)::BIGINT AS requests
              FROM loaded SEMI JOIN chosen USING (row) GROUP BY ALL) GROUP BY ALL)
    SELECT row, cluster, phrase, key, nullif(route, ''), corrected_to, coalesce(corrected, 0),
        list((part, parts.requests, coalesce(routes, []), skills) ORDER BY part)
    FROM chosen JOIN parts USING (row) LEFT JOIN together USING (part)
    LEFT JOIN held USING (row, part) GROUP BY ALL ORDER BY row"""
_ON_SEVERAL_ROUTES = """
    SELECT key FROM phrases SEMI JOIN asked USING (key)
    GROUP BY key HAVING count(DISTINCT route) > 1 ORDER BY key"""
_BEFORE_LATEST = f"""
    SELECT place, first(previous ORDER BY "time" DESC NULLS LAST, previous)
    FROM {requests_of("(SELECT *, key AS place FROM phrases SEMI JOIN asked USING (key))")}
    GROUP BY place ORDER BY place"""


def confirmed_misroutes(coverage: Coverage, record: OnRecord) -> Misroutes:
    if not coverage.traffic.requests:
        return Misroutes()
    labels = [(sorted(label.members), label.belongs) for label in record.labels]
    inputs = digest("misroutes", coverage.tests, labels, record.picks, record.passing)
    return coverage.traffic.store.remember(inputs, lambda: _Finder(coverage, record).misroutes())


def count_once(misrouted: Iterable[Misrouted]) -> int:
    """The number of requests, in which one that went to several skills counts once."""
    return sum({(one.part, one.belongs): one.requests for one in misrouted}.values())


class _Finder:
    def __init__(self, coverage: Coverage, record: OnRecord) -> None:
        self._coverage, self._traffic, self._record = coverage, coverage.traffic, record
        self._labels = {
            row: label.belongs for label in record.labels for row in self._rows_of(label.members)
        }
        self._tests = self._by_row(coverage.tests)
        self._passing = self._by_row(record.passing)
        self._picks: defaultdict[int, list[Expectation]] = defaultdict(list)
        passing = {(test.skill, test.phrase, test.route) for test in record.passing}
        for pick, members in record.picks:
            for row in self._rows_of(members):
                self._picks[row].append(pick)
                if (pick.skill, pick.phrase, pick.route) in passing:
                    self._passing[row].append(pick)

    def misroutes(self) -> Misroutes:
        asked = {"row": sorted({*self._labels, *self._tests, *self._picks})}
        labelled = {"row": sorted(self._labels)}
        rows = [
            _Row._make([*facts, [_Part(*part) for part in parts]])
            for *facts, parts in self._traffic.store.ask(_ROWS, asked=asked, labelled=labelled)
        ]
        wrong = {row.row: list(self._misrouted(row)) for row in rows}
        latest = self._latest_routes([row for row in rows if wrong[row.row]])
        key_of_row = {row.row: row.key for row in rows}
        found, right = Misroutes(), set(self._coverage.covered_rows)
        for row in rows:
            if self._label_of(row):
                right.add(row.row)
            # A rare spelling is seldom typed again or tested, so it goes with its leader.
            leader = row.cluster if wrong.get(row.cluster) else row.row
            now = latest.get(row.key) or latest.get(key_of_row[leader], ())
            for one in wrong[row.row]:
                right.add(row.row)
                if one.belongs not in now:
                    is_fixed = self._passes(row.row, one) or self._passes(leader, one)
                    (found.fixed if is_fixed else found.open).append(one)
        found.right_rows.extend(sorted(right - {one.row for one in found.open}))
        return found

    def _misrouted(self, row: _Row) -> Iterator[Misrouted]:
        label, tests = self._label_of(row), self._tests.get(row.row, [])
        expected = [test.route for test in tests if test.route]

        def one(belongs: str | None, part: int, requests: int) -> Misrouted:
            by_label = bool(label) or (not belongs and _rules_out(self._picks[row.row], row.route))
            by_test = belongs in expected if belongs else _rules_out(tests, row.route)
            corrected = min(row.corrected, requests) if belongs == row.corrected_to else 0
            where = (row.row, row.cluster, row.phrase, row.route, belongs, part)
            return Misrouted(*where, requests, by_label, by_test, corrected)

        if said := label or expected:
            for part in row.parts if row.route not in said else ():
                # A request has not missed a skill that it also went to, or that was loaded.
                loaded = dict(part.loaded or ()).get(said[0] or "", 0)
                if set(said).isdisjoint(part.routes) and part.requests > loaded:
                    yield one(said[0], part.id, part.requests - loaded)
            return
        if row.corrected:
            yield one(row.corrected_to, row.parts[0].id, row.corrected)
        others = sum(part.requests for part in row.parts) - row.corrected
        if others and _rules_out([*tests, *self._picks[row.row]], row.route):
            yield one(None, row.parts[0].id, others)

    def _label_of(self, row: _Row) -> list[str | None]:
        """Where the row's label says that it belongs, or an empty list if it has no label."""
        if row.row in self._labels:
            return [self._labels[row.row]]
        is_tested = any(test.route for test in self._tests.get(row.row, ()))
        return [self._labels[row.cluster]] if row.cluster in self._labels and not is_tested else []

    def _passes(self, row: int, one: Misrouted) -> bool:
        tests = self._passing.get(row, [])
        if one.belongs is None:
            return _rules_out(tests, one.route)
        return any(match_of(test.route, [one.belongs]) for test in tests)

    def _latest_routes(self, rows: Sequence[_Row]) -> dict[str, tuple[str | None, ...]]:
        """Where the newest request went, for each key that has taken several routes."""
        store = self._traffic.store
        if not rows or not any(source.last_time for source in self._traffic.sources):
            return {}
        asked = {"key": sorted({row.key for row in rows})}
        keys = {key for (key,) in store.ask(_ON_SEVERAL_ROUTES, asked=asked)}
        if corrected := sorted(keys & {row.key for row in rows if row.corrected}):
            # Asking again until it works is the correction itself, and no sign of a fix.
            mask = Masker(store.query.mask_patterns).mask
            for key, previous in store.ask(_BEFORE_LATEST, asked={"key": corrected}):
                if previous and key_of(mask(one_line(previous))) == key:
                    keys.remove(key)
        latest = self._traffic.latest_decisions(sorted(keys))
        return {key: decision.skills or (None,) for key, decision in latest.items()}

    def _by_row(self, tests: Sequence[Expectation]) -> defaultdict[int, list[Expectation]]:
        keys = keys_of([test.phrase for test in tests])
        rows = self._traffic.rows_with(sorted(keys)) if keys else {}
        found = defaultdict(list)
        for test, key in zip(tests, keys, strict=True):
            for row in rows[key]:
                found[row].append(test)
        return found

    def _rows_of(self, members: Iterable[str]) -> list[int]:
        return [row for member in members for row in self._rows_by_digest.get(member, ())]

    @cached_property
    def _rows_by_digest(self) -> Mapping[str, list[int]]:
        digests = {member for label in self._record.labels for member in label.members}
        digests.update(member for _, members in self._record.picks for member in members)
        rows = defaultdict(list)
        for member, row in self._traffic.store.ask(
            _WITH_DIGESTS, asked={"digest": sorted(digests)}
        ):
            rows[member].append(row)
        return rows


def _rules_out(tests: Iterable[Expectation], route: str | None) -> bool:
    """Whether a `→ none` says that the phrase does not belong on this route."""
    return any(test.route is None and test.skill == route for test in tests)
