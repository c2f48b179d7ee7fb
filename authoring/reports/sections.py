"""The gap report as titled tables, worded once for the terminal and for Markdown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from authoring.reports.baseline import Change, Comparison
from authoring.reports.model import (
    FEW_REQUESTS,
    TEST_KINDS,
    Confusion,
    FixtureState,
    GapReport,
    RouteGaps,
)
from authoring.terminal import percent, plural, rate_text
from miner.evidence.records import Contradiction, Rate

# `foreign` cells hold text from logs or skills, which a form must keep from being interpreted.
Kind = Literal["foreign", "words", "number"]
Column = tuple[str, Kind]

BARS = "·▁▂▃▄▅▆▇█"  # the first is a week with no data
_SPARK_WEEKS = 12
_LEAST_SPARK_SPAN = 0.2  # so that noise does not look like a trend
_FEWEST_ROUTES = 10  # even a short report shows a small catalog whole
_LONGEST_PHRASE = 160  # a pasted document would fill the screen; --json has the whole phrase
_FIXTURE_HEADINGS: dict[FixtureState, str] = {
    "missing": "Skills with traffic and no fixture",
    "unreadable": "Skills whose fixture cannot be read",
    "not in catalog": "Routes that are not in the catalog",
}


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[str]]
    note: str = ""


def route_name(route: str | None) -> str:
    return "(no route)" if route is None else route


def sparkline(weekly: Sequence[Rate], bars: str = BARS) -> str:
    fractions = [rate.fraction for rate in weekly[-_SPARK_WEEKS:]]
    known = [fraction for fraction in fractions if fraction is not None]
    low, high = min(known, default=0), max(known, default=0)
    span = max(high - low, _LEAST_SPARK_SPAN)
    floor = min(max((low + high - span) / 2, 0), 1 - span)
    return "".join(
        bars[0 if f is None else 1 + round((f - floor) / span * (len(bars) - 2))] for f in fractions
    )


def few(route: RouteGaps) -> str:
    return " (few requests)" if route.has_few_requests else ""


def headline_facts(report: GapReport, bars: str = BARS) -> list[tuple[str, str]]:
    facts = (
        [] if report.skill else [("among requests with a route", rate_text(report.rates.routed))]
    )
    facts.append(("among recurring requests", rate_text(report.rates.recurring)))
    if len(report.weeks) > 1:
        weeks = report.weeks[-_SPARK_WEEKS:]
        trend = f"{sparkline(report.weekly, bars)} last {rate_text(report.weekly[-1])}"
        facts.append((f"{weeks[0]} to {weeks[-1]}", trend))
    return facts


def no_data(report: GapReport) -> str:
    where = "was routed to this skill" if report.skill else "was found"
    return f"No request in the window {where}."


def overview(report: GapReport, limit: int, bars: str = BARS) -> list[Section]:
    sections = [_routes(report, max(limit, _FEWEST_ROUTES), bars), _gaps(report, limit)]
    return [section for section in sections if section.rows or section.note]


def details(report: GapReport, limit: int) -> list[Section]:
    sections = [
        _new_phrasings(report),
        _changed_routes(report),
        _confusions(report, limit),
        _contradictions(report, limit),
        *_without_fixture(report, limit),
        _missing(report, limit),
    ]
    if report.rates.all.requests:  # without traffic, "not contradicted" says nothing
        sections.append(_trust(report, limit))
    sections.append(_inventory(report, limit))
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
    title = f"Since the baseline{_of(limit, len(moved), 'route')}"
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
        f"Requests that no fixture covers, by route{_of(limit, len(routes))}",
        columns,
        list(zip(*cells, strict=True)),
        f"An asterisk marks few requests (under {FEW_REQUESTS})." if has_few else "",
    )


def _gaps(report: GapReport, limit: int) -> Section:
    gaps = [(gap, route.skill) for route in report.routes for gap in route.gaps]
    gaps.sort(key=lambda pair: -pair[0].requests)
    rows = [(f"{g.requests:,}", route_name(skill), _quoted(g.phrase)) for g, skill in gaps[:limit]]
    columns: list[Column] = [("requests", "number"), ("route", "foreign"), ("phrase", "foreign")]
    hides = report.min_users > 1 and report.has_phrases and report.rates.all.untested
    step = 2 if report.skill else 1  # one skill needs no route column
    return Section(
        "Largest uncovered clusters",
        columns[::step],
        [row[::step] for row in rows],
        f"Phrases typed by fewer than {report.min_users} users are not listed." if hides else "",
    )


def _new_phrasings(report: GapReport) -> Section:
    new = report.new_phrasings
    rows = [(f"{p.requests:,}", route_name(p.route), _quoted(p.phrase)) for p in new.items]
    week = report.weeks[-1] if report.weeks else ""
    return Section(
        f"New in {week}: {plural(new.count, 'phrasing')}, {plural(new.requests, 'request')}",
        [("", "number"), ("", "foreign"), ("", "foreign")],
        rows,
        _hidden(new.count, rows),
    )


def _changed_routes(report: GapReport) -> Section:
    changed = report.changed_routes
    rows = [
        (
            c.week,
            f"{_quoted(c.phrase)} from {route_name(c.before)} ({c.requests_before:,}) "
            f"to {route_name(c.after)} ({c.requests_after:,})",
        )
        for c in changed.items
    ]
    title = f"Changed route: {plural(changed.count, 'phrase')}"
    return Section(title, [("", "words"), ("", "foreign")], rows, _hidden(changed.count, rows))


def _confusions(report: GapReport, limit: int) -> Section:
    def pair(c: Confusion) -> str:
        example = f": {_quoted(c.examples[0].phrase)}" if c.examples else ""
        return f"{route_name(c.route)} over {route_name(c.rival)}{example}"

    return Section(
        f"Who takes requests from whom{_of(limit, len(report.confusions), 'pair')}",
        [("requests", "number"), ("route over rival", "foreign"), ("chief sign", "words")],
        [(f"{c.requests:,}", pair(c), _chief_sign(c)) for c in report.confusions[:limit]],
    )


def _chief_sign(confusion: Confusion) -> str:
    signs = {
        "ratified": confusion.ratified_corrections,
        "contradicted": confusion.contradictions,
        "corrected": confusion.user_corrections,
        "hesitated": confusion.hesitations,
        "close": confusion.close_runners_up,
    }
    sign = max(signs, key=signs.__getitem__)
    return f"{signs[sign]:,} {sign}"


def _contradictions(report: GapReport, limit: int) -> Section:
    def what_happened(c: Contradiction) -> str:
        phrase = _quoted(c.phrase) if c.phrase else "a phrase"
        if c.kind == "confidence":
            return f"{phrase} was under min_confidence"
        return f"{phrase} went to {c.route}" if c.route else f"{phrase} had no route"

    found = report.contradictions
    return Section(
        f"Contradictions: real requests that would fail a fixture{_of(limit, len(found))}",
        [("", "number"), ("", "foreign"), ("", "foreign")],
        [(f"{c.requests:,}", c.skill, what_happened(c)) for c in found[:limit]],
    )


def _without_fixture(report: GapReport, limit: int) -> Iterator[Section]:
    for state, heading in _FIXTURE_HEADINGS.items():
        routes = report.routes_with(state)
        rows = [(route_name(r.skill), plural(r.rates.all.requests, "request")) for r in routes]
        title = heading + _of(limit, len(rows))
        yield Section(title, [("", "foreign"), ("", "number")], rows[:limit])


def _missing(report: GapReport, limit: int) -> Section:
    unrouted, untyped, idle = report.unrouted, report.untyped, report.never_fired
    lists = [
        (
            f"{plural(unrouted.count, 'cluster')} that no skill takes",
            unrouted.count,
            [f"{_quoted(p.phrase)} ({p.requests:,})" for p in unrouted.items],
        ),
        (
            f"{plural(len(idle), 'skill')} that never fired",
            # With no traffic at all, every skill is idle and none is to blame.
            len(idle) if report.rates.all.requests else 0,
            [route_name(route.skill) for route in idle[:limit]],
        ),
        (
            f"{plural(untyped.count, 'fixture phrase')} nobody typed",
            untyped.count,
            [_quoted(p.phrase) + ("" if report.skill else f" ({p.skill})") for p in untyped.items],
        ),
    ]
    rows = [
        ("" if place else label, item)
        for label, count, items in lists
        if count
        for place, item in enumerate(items[: limit if report.skill else limit // 2 or 1] or [""])
    ]
    return Section("What is missing", [("", "words"), ("", "foreign")], rows)


def _trust(report: GapReport, limit: int) -> Section:
    total = sum(report.sources.values())
    shares = [f"{s} {percent(n / total)} ({n:,})" for s, n in report.sources.items() if n]
    judged = [(route, route.stability) for route in report.every_route if route.stability]
    unstable = [(route_name(r.skill), "; ".join(s.reasons)) for r, s in judged if s.reasons]
    return Section(
        f"Trust: {len(judged) - len(unstable):,} of {plural(len(judged), 'skill')} routing-stable",
        [("", "foreign"), ("", "words")],
        unstable[:limit],
        f"{plural(total, 'fixture phrase')}: {', '.join(shares)}" if total else "",
    )


def _inventory(report: GapReport, limit: int) -> Section:
    inventory = report.inventory
    every, rows = inventory["skills"], []
    for kind, label in TEST_KINDS.items():
        having = inventory[kind]
        lacking = [name for name in every if name not in having]
        # The shorter list says more.
        word, names = ("not ", lacking) if len(lacking) < len(having) else ("", having)
        more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
        listed = f"{word}{', '.join(names[:limit])}{more}" if names else ""
        rows.append((label, f"{len(having):,} of {len(every):,}", listed))
    columns: list[Column] = [("", "words"), ("", "number"), ("", "foreign")]
    return Section("Inventory: skills with each kind of test", columns, rows if every else [])


def _of(limit: int, count: int, noun: str = "") -> str:
    whole = plural(count, noun) if noun else f"{count:,}"
    return f" (top {limit:,} of {whole})" if count > limit else ""


def _hidden(count: int, rows: Sequence[object]) -> str:
    return "The phrases are hidden." if count and not rows else ""


def _share(rate: Rate) -> str:
    return _aligned([rate])[0]


def _aligned(rates: Sequence[Rate]) -> list[str]:
    counts = [f"{r.untested:,}/{r.requests:,}" for r in rates]
    width = max(map(len, counts), default=0)
    return [
        f"{percent(rate.fraction)} {count:>{width}}" if rate.requests else percent(None)
        for rate, count in zip(rates, counts, strict=True)
    ]


def _quoted(phrase: str) -> str:
    return f'"{phrase}"' if len(phrase) <= _LONGEST_PHRASE else f'"{phrase[:_LONGEST_PHRASE]}"…'
