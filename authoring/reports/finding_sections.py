"""The sections that say what moved, what is confused or missing, and what to trust."""

from collections.abc import Iterator, Sequence

from authoring.reports.model import (
    TEST_KINDS,
    Confusion,
    FixtureState,
    GapReport,
)
from authoring.reports.sections import Column, Section, quoted, route_name, top_of
from authoring.terminal import percent, plural
from miner.evidence.records import Contradiction

_FIXTURE_HEADINGS: dict[FixtureState, str] = {
    "missing": "Skills with traffic and no fixture",
    "unreadable": "Skills whose fixture cannot be read",
    "not in catalog": "Routes that are not in the catalog",
}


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


def _new_phrasings(report: GapReport) -> Section:
    new = report.new_phrasings
    rows = [(f"{p.requests:,}", route_name(p.route), quoted(p.phrase)) for p in new.items]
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
            f"{quoted(c.phrase)} from {route_name(c.before)} ({c.requests_before:,}) "
            f"to {route_name(c.after)} ({c.requests_after:,})",
        )
        for c in changed.items
    ]
    title = f"Changed route: {plural(changed.count, 'phrase')}"
    return Section(title, [("", "words"), ("", "foreign")], rows, _hidden(changed.count, rows))


def _confusions(report: GapReport, limit: int) -> Section:
    def pair(c: Confusion) -> str:
        example = f": {quoted(c.examples[0].phrase)}" if c.examples else ""
        return f"{route_name(c.route)} over {route_name(c.rival)}{example}"

    return Section(
        f"Who takes requests from whom{top_of(limit, len(report.confusions), 'pair')}",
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
        phrase = quoted(c.phrase) if c.phrase else "a phrase"
        if c.kind == "confidence":
            return f"{phrase} was under min_confidence"
        return f"{phrase} went to {c.route}" if c.route else f"{phrase} had no route"

    found = report.contradictions
    return Section(
        f"Contradictions: real requests that would fail a fixture{top_of(limit, len(found))}",
        [("", "number"), ("", "foreign"), ("", "foreign")],
        [(f"{c.requests:,}", c.skill, what_happened(c)) for c in found[:limit]],
    )


def _without_fixture(report: GapReport, limit: int) -> Iterator[Section]:
    for state, heading in _FIXTURE_HEADINGS.items():
        routes = report.routes_with(state)
        rows = [(route_name(r.skill), plural(r.rates.all.requests, "request")) for r in routes]
        title = heading + top_of(limit, len(rows))
        yield Section(title, [("", "foreign"), ("", "number")], rows[:limit])


def _missing(report: GapReport, limit: int) -> Section:
    unrouted, untyped, idle = report.unrouted, report.untyped, report.never_fired
    lists = [
        (
            f"{plural(unrouted.count, 'cluster')} that no skill takes",
            unrouted.count,
            [f"{quoted(p.phrase)} ({p.requests:,})" for p in unrouted.items],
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
            [quoted(p.phrase) + ("" if report.skill else f" ({p.skill})") for p in untyped.items],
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


def _hidden(count: int, rows: Sequence[object]) -> str:
    return "The phrases are hidden." if count and not rows else ""
