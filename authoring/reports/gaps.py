"""The coverage gap report as plain values. Each output format renders this one model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from miner.evidence.records import Contradiction, Rate, Rates, Variant

if TYPE_CHECKING:
    from authoring.project.catalog import Skill
    from miner.evidence.coverage import Coverage

FixtureState = Literal["present", "missing", "unreadable", "not in catalog"]

_NO_TRAFFIC = Rates(Rate(0, 0), Rate(0, 0), Rate(0, 0))


@dataclass(frozen=True, slots=True)
class RouteGaps:
    skill: str | None  # None for the requests with no route
    fixture: FixtureState | None
    rates: Rates
    gaps: tuple[Variant, ...]  # the largest uncovered clusters


@dataclass(frozen=True, slots=True)
class GapReport:
    skill: str | None  # the one that was asked for; `rates` are then its own
    rates: Rates
    routes: tuple[RouteGaps, ...]  # most untested requests first
    contradictions: tuple[Contradiction, ...]  # most requests first
    left_out: Mapping[str, int]  # most rows first
    min_users: int  # phrases typed by fewer people are counted but not listed

    def routes_with(self, fixture: FixtureState) -> list[RouteGaps]:
        """Those that have traffic, busiest first."""
        routes = [r for r in self.routes if r.fixture == fixture and r.rates.all.requests]
        return sorted(routes, key=lambda route: -route.rates.all.requests)


def build_gap_report(
    coverage: Coverage,
    skills: Mapping[str, Skill],
    *,
    only: str | None = None,
    limit: int,
    min_users: int = 1,
) -> GapReport:
    """Report on every route with traffic, or on the skill `only`, with `limit` gaps each."""
    traffic = coverage.traffic
    gaps = coverage.gaps(limit, min_users)

    def describe(route: str | None) -> RouteGaps:
        rates = _NO_TRAFFIC if traffic.route_index(route) is None else coverage.rates(route)
        state = None if route is None else _fixture_state(skills.get(route))
        return RouteGaps(route, state, rates, tuple(gaps.get(route, ())))

    if only is None:
        routes = [route for route in map(describe, traffic.routes) if route.rates.all.requests]
        routes.sort(key=lambda route: (-route.rates.all.untested, route.skill or ""))
    else:
        routes = [describe(only)]
    contradictions = sorted(
        (c for c in coverage.contradictions() if only is None or only in (c.skill, c.route)),
        key=lambda c: (-c.requests, c.skill, c.phrase, c.route or "", c.kind),
    )
    left_out = sorted(traffic.left_out.items(), key=lambda item: (-item[1], item[0]))
    return GapReport(
        skill=only,
        rates=coverage.overall if only is None else routes[0].rates,
        routes=tuple(routes),
        contradictions=tuple(contradictions),
        left_out={reason: rows for reason, rows in left_out if rows},
        min_users=min_users if traffic.has_users else 1,
    )


def _fixture_state(skill: Skill | None) -> FixtureState:
    if skill is None:
        return "not in catalog"
    if skill.fixture_error:
        return "unreadable"
    return "missing" if skill.fixture is None else "present"
