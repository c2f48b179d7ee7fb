"""The sections that say how much is untested: overall, by route, and since a baseline."""

from collections.abc import Sequence

from authoring.reports.baseline import Change, Comparison
from authoring.reports.model import (
    FEW_REQUESTS,
    GapReport,
)
from authoring.reports.sections import Column, Section, quoted, route_name, top_of
from authoring.reports.sparklines import BARS, SPARK_WEEKS, sparkline
from authoring.terminal import percent, plural, rate_text
from miner.evidence.records import Rate

_FEWEST_ROUTES = 10  # even a short report shows a small catalog whole


def headline_facts(report: GapReport, bars: str = BARS) -> list[tuple[str, str]]:
    facts = (
        [] if report.skill else [("among requests with a route", rate_text(report.rates.routed))]
    )
    facts.append(("among recurring requests", rate_text(report.rates.recurring)))
    if len(report.weeks) > 1:
        weeks = report.weeks[-SPARK_WEEKS:]
        trend = f"{sparkline(report.weekly, bars)} last {rate_text(report.weekly[-1])}"
        facts.append((f"{weeks[0]} to {weeks[-1]}", trend))
    return facts


def no_data(report: GapReport) -> str:
    where = "was routed to this skill" if report.skill else "was found"
    return f"No request in the window {where}."


def overview(report: GapReport, limit: int, bars: str = BARS) -> list[Section]:
    sections = [_routes(report, max(limit, _FEWEST_ROUTES), bars), _gaps(report, limit)]
    return [section for section in sections if section.rows or section.note]


def changes(comparison: Comparison, report: GapReport, limit: int) -> Section:
    def row(name: str, change: Change) -> tuple[str, ...]:
        return name, _share(change.before), _share(change.after), change.text

    rows = [row("all requests", comparison.all)]
    if not report.skill:
        rows.append(row("with a route", comparison.routed))
    rows.append(row("recurring", comparison.recurring))
    moved = () if report.skill else comparison.routes
    rows += [row(route_name(name), change) for name, change in moved[:limit]]
    columns: list[Column] = [("", "foreign"), ("before", "number"), ("now", "number")]
    title = f"Since the baseline{top_of(limit, len(moved), 'route')}"
    return Section(title, [*columns, ("change", "words")], rows)


def left_out(report: GapReport) -> str:
    reasons = (f"{rows:,} {reason.replace('_', ' ')}" for reason, rows in report.left_out.items())
    return f"Left out: {plural(sum(report.left_out.values()), 'log row')} ({', '.join(reasons)})"


def _routes(report: GapReport, limit: int, bars: str) -> Section:
    routes = () if report.skill else report.routes
    shown = routes[:limit]
    # A route's routed rate is its untested rate, so it needs no column.
    columns: list[Column] = [("route", "foreign"), ("untested", "number"), ("recurring", "number")]
    cells = [
        [route_name(r.skill) + (" *" if r.has_few_requests else "") for r in shown],
        _aligned([route.rates.all for route in shown]),
        _aligned([route.rates.recurring for route in shown]),
    ]
    if len(report.weeks) > 1:
        columns.append(("by week", "words"))
        cells.append([sparkline(route.weekly, bars) for route in shown])
    has_few = any(route.has_few_requests for route in shown)
    return Section(
        f"Requests that no fixture covers, by route{top_of(limit, len(routes))}",
        columns,
        list(zip(*cells, strict=True)),
        f"An asterisk marks few requests (under {FEW_REQUESTS})." if has_few else "",
    )


def _gaps(report: GapReport, limit: int) -> Section:
    gaps = [(gap, route.skill) for route in report.routes for gap in route.gaps]
    gaps.sort(key=lambda pair: -pair[0].requests)
    rows = [(f"{g.requests:,}", route_name(skill), quoted(g.phrase)) for g, skill in gaps[:limit]]
    columns: list[Column] = [("requests", "number"), ("route", "foreign"), ("phrase", "foreign")]
    hides = report.min_users > 1 and report.has_phrases and report.rates.all.untested
    step = 2 if report.skill else 1  # one skill needs no route column
    return Section(
        "Largest uncovered clusters",
        columns[::step],
        [row[::step] for row in rows],
        f"Phrases typed by fewer than {report.min_users} users are not listed." if hides else "",
    )


def _share(rate: Rate) -> str:
    return _aligned([rate])[0]


def _aligned(rates: Sequence[Rate]) -> list[str]:
    counts = [f"{r.untested:,}/{r.requests:,}" for r in rates]
    width = max(map(len, counts), default=0)
    return [
        f"{percent(rate.fraction)} {count:>{width}}" if rate.requests else percent(None)
        for rate, count in zip(rates, counts, strict=True)
    ]
