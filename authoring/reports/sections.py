"""The gap report's titled tables, shared by the terminal and Markdown output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from authoring.reports.model import (
    FEW_REQUESTS,
    TEST_KINDS,
    FixtureState,
    GapReport,
    RouteGaps,
)
from authoring.wording import abbreviated_list, percent, plural, rate_text
from miner.records import Confusion, Contradiction, Phrase, Rate, Top
from miner.text.gist import gist_of

BARS = "·▁▂▃▄▅▆▇█"  # the first is a week with no data
SPARK_WEEKS = 12
_MIN_TREND_RANGE = 0.05
_MIN_SPARK_SPAN = 0.2  # so that noise does not look like a trend


def sparkline(weekly: Sequence[Rate], bars: str = BARS) -> str:
    fractions = [rate.fraction for rate in weekly[-SPARK_WEEKS:]]
    known = [fraction for fraction in fractions if fraction is not None]
    low, high = min(known, default=0), max(known, default=0)
    span = max(high - low, _MIN_SPARK_SPAN)
    floor = min(max((low + high - span) / 2, 0), 1 - span)
    return "".join(
        bars[0 if f is None else 1 + round((f - floor) / span * (len(bars) - 2))] for f in fractions
    )


# `foreign` cells hold untrusted text from logs or skills, which each output format must escape.
CellKind = Literal["foreign", "words", "number"]
TableColumn = tuple[str, CellKind]

_LONGEST_PHRASE = 160  # a pasted document would fill the screen; --json has the whole phrase


@dataclass(frozen=True, slots=True)
class TitledTable:
    title: str
    columns: Sequence[TableColumn]
    rows: Sequence[Sequence[str]]
    note: str = ""


def route_name(route: str | None) -> str:
    return "(no route)" if route is None else route


def rival_name(rival: str | None) -> str:
    return rival or "no skill"


def few_requests_note(route: RouteGaps) -> str:
    return " (few requests)" if route.few_requests else ""


def quoted(phrase: str, length: int = _LONGEST_PHRASE) -> str:
    return f'"{phrase}"' if len(phrase) <= length else f'"{phrase[:length]}"…'


def top_of(limit: int, count: int, noun: str = "") -> str:
    whole = plural(count, noun) if noun else f"{count:,}"
    return f" (top {limit:,} of {whole})" if count > limit else ""


_MIN_ROUTES_SHOWN = 10  # so that even a short report lists every route of a small catalog
_MIN_RECURRING_SHARE = 0.5  # as a share of all requests


def headline(report: GapReport, skill: str = "") -> str:
    """The report's first line. `skill` is `report.skill`, escaped for the output format."""
    scope, mark = (
        (f" of {skill}", few_requests_note(report.routes[0])) if report.skill else ("", "")
    )
    return f"Untested trigger rate{scope}: {rate_text(report.rates.all)}{mark}"


def headline_facts(report: GapReport, bars: str = BARS) -> list[tuple[str, str]]:
    rates = report.rates
    parts = {"requests with a route": rates.routed, "recurring requests": rates.recurring}
    facts = [
        (f"among {name}", rate_text(rate))
        for name, rate in parts.items()
        if rate.requests and rate.fraction != rates.all.fraction
    ]
    if has_trend(report.weekly):
        weeks = report.weeks[-SPARK_WEEKS:]
        trend = f"{sparkline(report.weekly, bars)} last {rate_text(report.weekly[-1])}"
        facts.append((f"{weeks[0]} to {weeks[-1]}", trend))
    return facts


def has_trend(weekly: Sequence[Rate]) -> bool:
    """Whether a sparkline would be anything but flat."""
    known = [r.untested / r.requests for r in weekly[-SPARK_WEEKS:] if r.requests >= FEW_REQUESTS]
    return max(known, default=0) - min(known, default=0) >= _MIN_TREND_RANGE


def no_data(report: GapReport) -> str:
    where = "was routed to this skill" if report.skill else "was found"
    return f"No request in the window {where}."


_CONFIRMERS = {"label": "a label", "test": "a test", "correction": "a user's correction"}
NOTHING_CONFIRMED = (
    "There may still be many: only a label, a test or a user's correction confirms one. "
    "`trigmine triage` asks about the likeliest."
)


def has_requests(report: GapReport) -> bool:
    """Whether there is anything to say about misroutes. A skill may have only lost requests."""
    return bool(report.rates.all.requests or report.misroutes or report.fixed)


def misroutes_title(report: GapReport, limit: int) -> str:
    if not report.misroutes:
        return f"No {'other ' * bool(report.fixed)}misroute is confirmed yet"
    count = plural(report.misrouted, "request")
    return f"Confirmed misroutes: {count}{top_of(limit, len(report.misroutes), 'pair')}"


def fixed_text(report: GapReport) -> str:
    fixed = plural(report.fixed, "request")
    return f"Fixed and not listed: {fixed}, whose tests passed in `check`." if report.fixed else ""


def misroutes_notes(report: GapReport) -> list[str]:
    return list(filter(None, [fixed_text(report), "" if report.misroutes else NOTHING_CONFIRMED]))


def misroute_text(route: str | None, belongs: str | None) -> str:
    """As in `went to no skill, not to task-author`."""
    # A `→ none` test does not say that no skill fits.
    instead = f"not to {belongs}" if belongs else "and should not have"
    return f"went to {route or 'no skill'}, {instead}"


def confirmed_by(pair: Confusion) -> str:
    """As in `a label and a test`."""
    *others, last = (_CONFIRMERS[kind] for kind in pair.confirmed_by)
    return f"{', '.join(others)} and {last}" if others else last


def request_in(phrase: str, length: int = _LONGEST_PHRASE) -> str:
    """The phrase, quoted. A long prompt is reduced to the part that makes the request."""
    return quoted(gist_of(phrase), length)


def misroutes(report: GapReport, limit: int) -> TitledTable:
    rows = [
        (
            f"{pair.requests:,}",
            misroute_text(pair.route, pair.rival),
            confirmed_by(pair),
            request_in(pair.examples[0].phrase) if pair.examples else "",
        )
        for pair in report.misroutes[:limit]
    ]
    return TitledTable(
        misroutes_title(report, limit),
        [
            ("requests", "number"),
            ("", "foreign"),
            ("confirmed by", "words"),
            ("example", "foreign"),
        ],
        rows,
        " ".join(misroutes_notes(report)),
    )


def pairs_with_signs(report: GapReport) -> list[Confusion]:
    return sorted((pair for pair in report.confusions if pair.signs), key=lambda pair: -pair.signs)


def pair_name(pair: Confusion) -> str:
    return f"{route_name(pair.route)} over {rival_name(pair.rival)}"


def signs(report: GapReport, limit: int) -> TitledTable:
    pairs = pairs_with_signs(report)
    counts: list[TableColumn] = [(t, "number") for t in ("close calls", "hesitations", "confirmed")]
    return TitledTable(
        f"Signs in the log, which confirm nothing{top_of(limit, len(pairs), 'pair')}",
        [("route over runner-up", "foreign"), *counts],
        [
            (pair_name(p), *(f"{n:,}" for n in (p.close_runners_up, p.hesitations, p.requests)))
            for p in pairs[:limit]
        ],
    )


def where_to_start(report: GapReport, limit: int) -> TitledTable:
    return TitledTable(
        f"Where to start{top_of(limit, len(report.start), 'skill')}",
        [("skill", "foreign"), ("confirmed misroutes", "words"), ("untested", "number")],
        [
            (
                route_name(r.skill),
                f"{r.lost:,} lost, {r.taken:,} taken" if r.misrouted else "none confirmed",
                share(r.rates.all),
            )
            for r in report.start[:limit]
        ],
    )


def tables(report: GapReport, limit: int, bars: str = BARS) -> list[TitledTable]:
    """The whole report's other tables of facts, without those that are empty for this log."""
    has_traffic = bool(report.rates.all.requests)
    sections = [
        *([_error_rates(report, limit)] if len(report.accuracy) > 1 else []),
        where_to_start(report, limit),
        _routes(report, max(limit, _MIN_ROUTES_SHOWN), bars),
        largest_gaps(report, limit),
        _new_phrasings(report),
        _changed_routes(report),
        _contradictions(report, limit),
        *_without_fixture(report, limit),
        _missing(report, limit),
        # Without traffic, "not contradicted" proves nothing.
        *([_trust(report, limit)] if has_traffic and any(report.sources.values()) else []),
        _inventory(report, limit),
    ]
    return [section for section in sections if section.rows or section.note]


def error_rate(report: GapReport) -> tuple[str, str, str]:
    """Three texts on the latest estimate: its error rate, its sample and its in-skill accuracy."""
    latest = report.accuracy[-1]
    about = f"from {plural(latest.labelled, 'label')} on a random sample of {latest.about}"
    earlier = (f"{percent(e.error_rate)} in {e.span or 'a sample'}" for e in report.accuracy[-3:-1])
    trend = f"; before: {', '.join(earlier)}" if len(report.accuracy) > 1 else ""
    return f"Error rate: {latest.text}", about + trend, latest.in_skill_text


def _error_rates(report: GapReport, limit: int) -> TitledTable:
    def ranged(rate: float | None, low: float | None, high: float | None) -> str:
        return percent(rate) + ("" if rate is None else f" ({percent(low)} to {percent(high)})")

    rows = [
        (
            e.span or "undated",
            ranged(e.error_rate, e.low, e.high),
            ranged(e.in_skill_accuracy, e.in_skill_low, e.in_skill_high),
            f"{e.labelled:,}",
        )
        for e in report.accuracy[-limit:]
    ]
    numbers = ("errors", "in-skill accuracy", "labels")
    columns: list[TableColumn] = [("sample", "words"), *((title, "number") for title in numbers)]
    return TitledTable("Error rate by sample, with 95% intervals", columns, rows)


def left_out(report: GapReport) -> str:
    reasons = (f"{rows:,} {reason.replace('_', ' ')}" for reason, rows in report.left_out.items())
    return f"Left out: {plural(sum(report.left_out.values()), 'log row')} ({', '.join(reasons)})"


def _routes(report: GapReport, limit: int, bars: str) -> TitledTable:
    routes = [r for r in report.routes if r.rates.all.requests and not report.skill]
    shown = routes[:limit]
    # A route's routed rate is its untested rate, so it needs no column.
    columns: list[TableColumn] = [("route", "foreign"), ("untested", "number")]
    cells = [
        [route_name(r.skill) + (" *" if r.few_requests else "") for r in shown],
        _aligned([route.rates.all for route in shown]),
    ]
    if mostly_recurring(report):
        columns.append(("recurring", "number"))
        cells.append(_aligned([route.rates.recurring for route in shown]))
    if any(has_trend(route.weekly) for route in shown):
        columns.append(("by week", "words"))
        cells.append([sparkline(route.weekly, bars) for route in shown])
    has_few = any(route.few_requests for route in shown)
    return TitledTable(
        f"Requests that no fixture covers, by route{top_of(limit, len(routes))}",
        columns,
        list(zip(*cells, strict=True)),
        f"An asterisk marks few requests (under {FEW_REQUESTS})." if has_few else "",
    )


def mostly_recurring(report: GapReport) -> bool:
    """Whether most requests recur. If not, lists of new or never-typed phrases are just noise."""
    return report.rates.recurring.requests > _MIN_RECURRING_SHARE * report.rates.all.requests


def largest_gaps(report: GapReport, limit: int) -> TitledTable:
    gaps = [(gap, route.skill) for route in report.routes for gap in route.gaps]
    # Phrases typed once all tie, so they are listed only for a single skill, where there are few.
    gaps = [(gap, skill) for gap, skill in gaps if gap.requests > 1 or report.skill]
    gaps.sort(key=lambda pair: -pair[0].requests)
    rows = [(f"{g.requests:,}", route_name(skill), quoted(g.phrase)) for g, skill in gaps[:limit]]
    columns: list[TableColumn] = [
        ("requests", "number"),
        ("route", "foreign"),
        ("phrase", "foreign"),
    ]
    hides = report.min_users > 1 and report.has_phrases and report.rates.all.untested
    step = 2 if report.skill else 1  # one skill needs no route column
    return TitledTable(
        "Largest uncovered clusters",
        columns[::step],
        [row[::step] for row in rows],
        f"Phrases typed by fewer than {report.min_users} users are not listed." if hides else "",
    )


def share(rate: Rate) -> str:
    return _aligned([rate])[0]


def _aligned(rates: Sequence[Rate]) -> list[str]:
    counts = [f"{r.untested:,}/{r.requests:,}" for r in rates]
    width = max(map(len, counts), default=0)
    return [
        f"{percent(rate.fraction)} {count:>{width}}" if rate.requests else percent(None)
        for rate, count in zip(rates, counts, strict=True)
    ]


_FIXTURE_HEADINGS: dict[FixtureState, str] = {
    "missing": "Skills with traffic and no fixture",
    "unreadable": "Skills whose fixture cannot be read",
    "not in catalog": "Routes that are not in the catalog",
}


def _new_phrasings(report: GapReport) -> TitledTable:
    new = report.new_phrasings if mostly_recurring(report) else Top[Phrase]((), 0)
    rows = [(f"{p.requests:,}", route_name(p.route), quoted(p.phrase)) for p in new.items]
    week = report.weeks[-1] if report.weeks else ""
    return TitledTable(
        f"New in {week}: {plural(new.count, 'phrasing')}, {plural(new.requests, 'request')}",
        [("", "number"), ("", "foreign"), ("", "foreign")],
        rows,
        _hidden(new.count, rows),
    )


def _changed_routes(report: GapReport) -> TitledTable:
    changed = report.changed_routes
    rows = [
        (
            c.week,
            f"{quoted(c.phrase)} from {route_name(c.before)} ({c.requests_before:,}) "
            f"to {route_name(c.after)} ({c.requests_after:,})",
        )
        for c in changed.items
    ]
    title = f"Changed route: {plural(changed.count, 'phrase')}"
    return TitledTable(title, [("", "words"), ("", "foreign")], rows, _hidden(changed.count, rows))


def _contradictions(report: GapReport, limit: int) -> TitledTable:
    def what_happened(c: Contradiction) -> str:
        phrase = quoted(c.phrase) if c.phrase else "a phrase"
        if c.kind == "confidence":
            return f"{phrase} was under min_confidence"
        return f"{phrase} went to {c.route}" if c.route else f"{phrase} had no route"

    found = report.contradictions
    return TitledTable(
        f"Contradictions: real requests that would fail a fixture{top_of(limit, len(found))}",
        [("", "number"), ("", "foreign"), ("", "foreign")],
        [(f"{c.requests:,}", c.skill, what_happened(c)) for c in found[:limit]],
    )


def _without_fixture(report: GapReport, limit: int) -> Iterator[TitledTable]:
    for state, heading in _FIXTURE_HEADINGS.items():
        routes = report.routes_with(state)
        rows = [(route_name(r.skill), plural(r.rates.all.requests, "request")) for r in routes]
        title = heading + top_of(limit, len(rows))
        yield TitledTable(title, [("", "foreign"), ("", "number")], rows[:limit])


def _missing(report: GapReport, limit: int) -> TitledTable:
    unrouted, untyped, idle = report.unrouted, report.untyped, report.never_fired
    lists = [
        (
            f"{plural(unrouted.count, 'cluster')} that no skill takes",
            unrouted.count,
            [f"{quoted(p.phrase)} ({p.requests:,})" for p in unrouted.items],
        ),
        (
            f"{plural(len(idle), 'skill')} that never fired",
            # With no traffic at all, every skill is idle, which says nothing about the skills.
            len(idle) if report.rates.all.requests and not report.agent else 0,
            [route_name(route.skill) for route in idle[:limit]],
        ),
        (
            f"{plural(untyped.count, 'fixture phrase')} nobody typed",
            untyped.count if mostly_recurring(report) else 0,
            [quoted(p.phrase) + ("" if report.skill else f" ({p.skill})") for p in untyped.items],
        ),
    ]
    rows = [
        ("" if place else label, item)
        for label, count, items in lists
        if count
        for place, item in enumerate(items[: limit if report.skill else limit // 2 or 1] or [""])
    ]
    return TitledTable("What is missing", [("", "words"), ("", "foreign")], rows)


def _trust(report: GapReport, limit: int) -> TitledTable:
    total = sum(report.sources.values())
    shares = [f"{s} {percent(n / total)} ({n:,})" for s, n in report.sources.items() if n]
    judged = [(route, route.stability) for route in report.every_route if route.stability]
    unstable = [(route_name(r.skill), "; ".join(s.reasons)) for r, s in judged if s.reasons]
    return TitledTable(
        f"Trust: {len(judged) - len(unstable):,} of {plural(len(judged), 'skill')} routing-stable",
        [("", "foreign"), ("", "words")],
        unstable[:limit],
        f"{plural(total, 'fixture phrase')}: {', '.join(shares)}" if total else "",
    )


def _inventory(report: GapReport, limit: int) -> TitledTable:
    inventory = report.inventory
    every, rows = inventory["skills"], []
    for kind, label in TEST_KINDS.items():
        having = inventory[kind]
        lacking = [name for name in every if name not in having]
        # Name the skills with this kind of test or those without it, whichever are fewer.
        word, names = ("not ", lacking) if len(lacking) < len(having) else ("", having)
        listed = f"{word}{abbreviated_list(names, limit)}" if names else ""
        rows.append((label, f"{len(having):,} of {len(every):,}", listed))
    columns: list[TableColumn] = [("", "words"), ("", "number"), ("", "foreign")]
    has_other_kinds = inventory["eval_set"] or inventory["scenarios"]
    title = "Inventory: skills with each kind of test"
    return TitledTable(title, columns, rows if has_other_kinds else [])


def _hidden(count: int, rows: Sequence[object]) -> str:
    return "The phrases are hidden." if count and not rows else ""
