"""The gap report for a spreadsheet: one row for each skill."""

import re

import pandas as pd

from authoring.reports.gaps_json import rate_figures
from authoring.reports.model import SOURCES, GapReport, RouteGaps
from authoring.reports.sections import route_name
from authoring.terminal import visible

# Where semicolons separate cells, a spreadsheet starts a new one after each.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")


def gaps_as_csv(report: GapReport) -> str:
    ranks = {route.skill: rank for rank, route in enumerate(report.start, 1)}
    columns = [
        "skill",
        "fixture",
        "rank",
        *rate_figures(report.rates),
        "few_requests",
        "likely_mistakes",
        "best_picks_cover",
        "routing_stable",
        *(f"phrases_{source}" for source in SOURCES),
        "largest_gap",
        "largest_gap_requests",
        "eval_sets",
        "scenarios",
    ]
    rows = [_row(route, ranks.get(route.skill)) for route in report.every_route]
    # As objects, or a column with an empty cell would turn its counts into floats.
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    return table.to_csv(index=False, lineterminator="\n")


def _row(route: RouteGaps, rank: int | None) -> list[object]:
    gap = route.gaps[0] if route.gaps else None
    return [
        _text(route_name(route.skill)),
        route.fixture,
        rank,
        *rate_figures(route.rates).values(),
        route.has_few_requests,
        route.likely_mistakes,
        route.best_picks_cover,
        route.stability and route.stability.is_stable,
        *(route.sources[source] for source in SOURCES),
        gap and _text(gap.phrase),
        gap and gap.requests,
        route.inventory and route.inventory.eval_sets,
        route.inventory and route.inventory.scenarios,
    ]


def _text(text: str) -> str:
    return _FORMULA.sub(r"\1'", visible(text))
