"""Building the coverage gap report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from authoring.project.scenario_files import scenarios_of
from authoring.reports import fixture_trust
from authoring.reports.confusions import find_confusions
from authoring.reports.model import (
    BEST_PICKS,
    SOURCES,
    ChangedRoute,
    Confusion,
    FixtureState,
    Gap,
    GapReport,
    Inventory,
    Phrase,
    RouteGaps,
    Top,
    UntypedPhrase,
)
from miner.evidence.records import Rate
from miner.evidence.tables import NO_ROUTE, Ints
from miner.evidence.trends import new_clusters, route_changes, weekly_trend

if TYPE_CHECKING:
    from authoring.project.catalog import Skill
    from authoring.project.workspace import Workspace

# In ranking where to start. An untested request is a risk; a misrouted one has already gone wrong.
MISTAKE_WEIGHT = 3


def build_gap_report(
    workspace: Workspace,
    skill: str | None = None,
    *,
    limit: int,
    variants: int = 0,
    phrases: bool = True,
) -> GapReport:
    """`skill` is a name or a path. Lists of phrases hold `limit`, and gaps `variants`, at most."""
    return _Builder(workspace, skill, limit if phrases else 0, variants).report()


class _Builder:
    def __init__(self, workspace: Workspace, skill: str | None, limit: int, variants: int) -> None:
        self._workspace, self._asked, self._limit, self._variants = (
            workspace,
            skill,
            limit,
            variants,
        )
        self._only = None if skill is None else workspace.skill(skill).id
        self._coverage = workspace.coverage()
        self._traffic = self._coverage.traffic
        self._skills = workspace.catalog.skills
        self._min_users = workspace.config.min_users if self._traffic.has_users else 1
        self._may_show = self._traffic.may_show(self._min_users) & bool(limit)
        self._trend = weekly_trend(self._coverage)
        self._gaps = self._coverage.gaps(max(limit, BEST_PICKS), self._min_users)
        self._contradictions = self._coverage.contradictions()
        self._confusions = find_confusions(
            workspace, self._coverage, self._contradictions, self._may_show
        )
        self._mistakes = _requests_by_skill(self._confusions)

    def report(self) -> GapReport:
        names = dict.fromkeys([*self._traffic.routes, *self._skills])
        described = [self._describe(name) for name in names if self._concerns(name)]
        busy = [route for route in described if route.rates.all.requests]
        busy.sort(key=lambda route: (-route.rates.all.untested, route.skill or ""))
        left_out = sorted(self._traffic.left_out.items(), key=lambda item: (-item[1], item[0]))
        config = self._workspace.config
        return GapReport(
            skill=self._only,
            rates=described[0].rates if self._only else self._coverage.overall,
            routes=tuple(described if self._only else busy),
            never_fired=tuple(
                r for r in described if r.skill in self._skills and not r.rates.all.requests
            ),
            start=_most_in_need(described),
            weeks=self._trend.weeks,
            weekly=described[0].weekly if self._only else self._trend.overall,
            new_phrasings=self._new_phrasings(),
            changed_routes=self._changed_routes(),
            confusions=tuple(c for c in self._confusions if self._concerns(c.route, c.rival)),
            contradictions=tuple(
                c if self._limit else replace(c, phrase="")
                for c in self._contradictions
                if self._concerns(c.skill, c.route)
            ),
            unrouted=self._unrouted(),
            untyped=self._untyped(),
            sources={source: sum(r.sources[source] for r in described) for source in SOURCES},
            left_out={reason: rows for reason, rows in left_out if rows},
            min_users=self._min_users,
            has_phrases=bool(self._limit),
            settings={"tenant": config.tenant, "similarity": config.similarity},
        )

    def _concerns(self, *routes: str | None) -> bool:
        return self._only is None or self._only in routes

    def _describe(self, route: str | None) -> RouteGaps:
        skill = self._skills.get(route) if route else None
        state = None if route is None else _fixture_state(skill)
        gaps = self._gaps.get(route, [])
        command = None
        if route and state in ("present", "missing"):
            verb = "suggest" if state == "present" else "init"
            # A skill outside the catalog can be found again only by its path.
            command = self._workspace.command_line(verb, self._asked or route)
        return RouteGaps(
            skill=route,
            fixture=state,
            rates=self._coverage.rates(route),
            weekly=self._trend.by_route.get(route, (Rate(0, 0),) * len(self._trend.weeks)),
            gaps=tuple(self._gap(gap.row, gap.requests) for gap in gaps[: self._limit]),
            best_picks_cover=sum(gap.requests for gap in gaps[:BEST_PICKS]),
            likely_mistakes=self._mistakes[route],
            command=command,
            sources=fixture_trust.count_sources(skill),
            stability=fixture_trust.stability(skill, self._contradictions) if skill else None,
            inventory=self._inventory(skill) if skill else None,
        )

    def _inventory(self, skill: Skill) -> Inventory:
        return Inventory(
            fixture=skill.fixture is not None,
            eval_sets=len(self._workspace.trigger_sets(skill)),
            scenarios=len(scenarios_of(skill, self._workspace.root, self._skills)),
        )

    def _gap(self, row: int, requests: int) -> Gap:
        variants = Top[Phrase]((), 0)
        if self._variants:
            rows = self._coverage.open_rows(self._traffic.rows.cluster[row])
            shown = rows[self._may_show[rows]][: self._variants]
            variants = Top(
                self._phrases(shown, self._traffic.rows.requests[shown]), len(rows), requests
            )
        return Gap(self._traffic.rows.phrase[row], requests, variants)

    def _phrases(self, rows: Ints, requests: Ints) -> tuple[Phrase, ...]:
        table, routes = self._traffic.rows, self._traffic.routes
        return tuple(
            Phrase(table.phrase[row], count, routes[table.route[row]])
            for row, count in zip(rows.tolist(), requests.tolist(), strict=True)
        )

    def _top_clusters(self, clusters: Ints, requests: Ints) -> Top[Phrase]:
        leaders = self._traffic.clusters.leader[clusters]
        shown = np.flatnonzero(self._may_show[leaders])[: self._limit]
        return Top(
            self._phrases(leaders[shown], requests[shown]), len(clusters), int(requests.sum())
        )

    def _new_phrasings(self) -> Top[Phrase]:
        new, clusters = new_clusters(self._traffic), self._traffic.clusters
        if self._only:
            new = new[clusters.route[new] == self._traffic.route_index(self._only)]
        return self._top_clusters(new, clusters.requests[new])

    def _unrouted(self) -> Top[Phrase]:
        untested = self._coverage.untested_by_cluster
        is_wanted = (self._traffic.clusters.route == NO_ROUTE) & (untested >= 2) & (not self._only)
        found = np.flatnonzero(is_wanted)
        found = found[np.argsort(-untested[found], kind="stable")]
        return self._top_clusters(found, untested[found])

    def _changed_routes(self) -> Top[ChangedRoute]:
        changes = [c for c in route_changes(self._traffic) if self._concerns(c.before, c.after)]
        shown = [change for change in changes if self._may_show[change.row]][: self._limit]
        phrase = self._traffic.rows.phrase
        items = tuple(
            ChangedRoute(
                phrase[c.row], c.before, c.after, c.week, c.requests_before, c.requests_after
            )
            for c in shown
        )
        return Top(items, len(changes), sum(change.requests_after for change in changes))

    def _untyped(self) -> Top[UntypedPhrase]:
        skills = [skill for skill in self._skills.values() if self._concerns(skill.id)]
        # Coverage has masked every fixture row already, and masking is slow.
        rows = zip(self._workspace.catalog.expectations(), self._coverage.expectations, strict=True)
        masked = {written.phrase: row.phrase for written, row in rows}
        untyped = fixture_trust.untyped_phrases(skills, self._coverage, masked)
        return Top(tuple(untyped[: self._limit]), len(untyped))


def _requests_by_skill(confusions: Iterable[Confusion]) -> Counter[str | None]:
    requests = Counter[str | None]()
    for confusion in confusions:
        requests.update(dict.fromkeys((confusion.route, confusion.rival), confusion.requests))
    return requests


def _most_in_need(routes: Iterable[RouteGaps]) -> tuple[RouteGaps, ...]:
    def need(route: RouteGaps) -> int:
        return route.rates.all.untested + MISTAKE_WEIGHT * route.likely_mistakes

    needy = (route for route in routes if route.command and need(route))
    return tuple(sorted(needy, key=lambda route: (-need(route), route.skill)))


def _fixture_state(skill: Skill | None) -> FixtureState:
    if skill is None:
        return "not in catalog"
    if skill.fixture_error:
        return "unreadable"
    return "missing" if skill.fixture is None else "present"
