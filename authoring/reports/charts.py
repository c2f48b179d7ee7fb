"""The layout of the HTML page's charts: trend points and heat map cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from miner.records import Confusion, Rate

HEAT_MAP_SIDE = 10  # more skills than this cannot be told apart at a glance
HEAT_LEVELS = 5
_WEEK_LABELS = 5  # as many as a phone has room for


@dataclass(frozen=True, slots=True)
class Point:
    week: str
    rate: Rate
    x: float
    y: float | None  # None for a week without requests
    is_labelled: bool


@dataclass(frozen=True, slots=True)
class Cell:
    confusion: Confusion
    level: int  # 1 to HEAT_LEVELS by its misroutes, or 0 if it has only signs


@dataclass(frozen=True, slots=True)
class HeatMap:
    routes: tuple[str | None, ...]
    rivals: tuple[str | None, ...]
    cells: dict[tuple[str | None, str | None], Cell]


def trend_points(weeks: Sequence[str], weekly: Sequence[Rate]) -> list[Point]:
    step = math.ceil(len(weeks) / _WEEK_LABELS)
    return [
        Point(week, rate, _x(index, len(weeks)), _y(rate), (len(weeks) - 1 - index) % step == 0)
        for index, (week, rate) in enumerate(zip(weeks, weekly, strict=True))
    ]


def trend_path(weekly: Sequence[Rate]) -> str:
    """An SVG path that breaks at weeks without requests. A week on its own is a dot."""
    steps = []
    for index, rate in enumerate(weekly):
        if rate.requests:
            place = f"{_x(index, len(weekly)):g} {_y(rate):g}"
            steps.append(f"L{place}" if index and weekly[index - 1].requests else f"M{place}h0")
    return "".join(steps)


def heat_map(confusions: Sequence[Confusion]) -> HeatMap:
    """A grid of the skills in the largest confusion pairs, with a cell for each pair among them.

    `confusions` must be sorted largest first.
    """
    routes = tuple(dict.fromkeys(c.route for c in confusions))[:HEAT_MAP_SIDE]
    rivals = tuple(dict.fromkeys(c.rival for c in confusions if c.route in routes))[:HEAT_MAP_SIDE]
    cells = {
        (c.route, c.rival): Cell(c, _level(c.requests, confusions[0].requests))
        for c in confusions
        if c.route in routes and c.rival in rivals
    }
    filled = {route for route, _ in cells}
    # One order on both axes, so that a mutual confusion mirrors across the diagonal.
    order = list(dict.fromkeys([*routes, *rivals]))
    return HeatMap(
        tuple(route for route in order if route in filled),
        tuple(rival for rival in order if rival in rivals),
        cells,
    )


def _level(requests: int, most: int) -> int:
    # The square root keeps one huge pair from washing out all the others.
    return math.ceil(HEAT_LEVELS * math.sqrt(requests / max(most, 1)))


def _x(index: int, count: int) -> float:
    return round(100 * (index + 0.5) / count, 2)


def _y(rate: Rate) -> float | None:
    return None if rate.fraction is None else round(100 * (1 - rate.fraction), 1)
