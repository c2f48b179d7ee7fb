"""The gap report for a person at a terminal of 80 columns."""

from rich.console import Console

from authoring.reports.layout import print_heading, print_rows
from authoring.reports.model import FixtureState, GapReport
from authoring.terminal import percent, plural, rate_text, visible
from miner.evidence.records import Contradiction, Rate

# Even a short report shows a small catalog whole.
_FEWEST_ROUTES = 15
# A pasted document would fill the screen. --json has the whole phrase.
_LONGEST_PHRASE = 160

_FIXTURE_HEADINGS: dict[FixtureState, str] = {
    "missing": "Skills with traffic and no fixture",
    "unreadable": "Skills whose fixture cannot be read",
    "not in catalog": "Routes that are not in the catalog",
}


def print_gap_report(console: Console, report: GapReport, limit: int) -> None:
    _print_headline(console, report)
    if report.skill is None and report.routes:
        _print_routes(console, report, max(limit, _FEWEST_ROUTES))
    _print_gaps(console, report, limit)
    for state, heading in _FIXTURE_HEADINGS.items():
        if routes := report.routes_with(state):
            print_heading(console, heading)
            rows = [(_name(r.skill), plural(r.rates.all.requests, "request")) for r in routes]
            print_rows(console, [("", "left"), ("", "right")], rows, limit)
    _print_contradictions(console, report, limit)
    if report.left_out:
        print_heading(console, f"Left out: {plural(sum(report.left_out.values()), 'log row')}")
        rows = [
            (f"{count:,}", reason.replace("_", " ")) for reason, count in report.left_out.items()
        ]
        print_rows(console, [("", "right"), ("", "left")], rows)


def next_step(report: GapReport) -> tuple[str, str] | None:
    """The command and skill that can close the largest gap."""
    for route in report.routes:
        if route.skill and route.gaps and route.fixture in ("present", "missing"):
            return ("suggest" if route.fixture == "present" else "init"), route.skill
    return None


def _print_headline(console: Console, report: GapReport) -> None:
    rates = report.rates
    scope = f" of {visible(report.skill)}" if report.skill else ""
    console.print(f"Untested trigger rate{scope}: {rate_text(rates.all)}", style="bold")
    if not rates.all.requests:
        where = "was routed to this skill" if report.skill else "was found"
        console.print(f"  No request in the window {where}.")
        return
    rows = [("among requests with a route", rate_text(rates.routed))] if not report.skill else []
    rows.append(("among recurring requests", rate_text(rates.recurring)))
    if report.contradictions:
        rows.append(("contradictions", f"{len(report.contradictions):,} (listed below)"))
    print_rows(console, [("", "left"), ("", "left")], rows)


def _print_routes(console: Console, report: GapReport, limit: int) -> None:
    # A route's routed rate is its untested rate, so it needs no column.
    untested = _aligned([route.rates.all for route in report.routes])
    recurring = _aligned([route.rates.recurring for route in report.routes])
    names = [_name(route.skill) for route in report.routes]
    print_heading(console, "Requests that no fixture covers, by route")
    print_rows(
        console,
        [("route", "left"), ("untested", "right"), ("recurring, untested", "right")],
        list(zip(names, untested, recurring, strict=True)),
        limit,
    )


def _aligned(rates: list[Rate]) -> list[str]:
    counts = [f"{r.untested:,}/{r.requests:,}" if r.requests else "-" for r in rates]
    width = max(map(len, counts))
    return [f"{percent(r.fraction)} {c:>{width}}" for r, c in zip(rates, counts, strict=True)]


def _print_gaps(console: Console, report: GapReport, limit: int) -> None:
    gaps = [(gap, route.skill) for route in report.routes for gap in route.gaps]
    gaps.sort(key=lambda pair: -pair[0].requests)
    if not report.rates.all.untested:
        return
    print_heading(console, "Largest uncovered clusters")
    rows = [(f"{gap.requests:,}", _name(skill), _quoted(gap.phrase)) for gap, skill in gaps[:limit]]
    if rows and report.skill:
        print_rows(console, [("requests", "right"), ("phrase", "left")], [r[::2] for r in rows])
    elif rows:
        print_rows(console, [("requests", "right"), ("route", "left"), ("phrase", "left")], rows)
    if report.min_users > 1:
        console.print(f"  Phrases typed by fewer than {report.min_users} users are not listed.")


def _print_contradictions(console: Console, report: GapReport, limit: int) -> None:
    if not report.contradictions:
        return
    print_heading(console, "Contradictions: real requests that would fail a fixture")
    rows = [
        (f"{c.requests:,}", c.skill, f"{_quoted(c.phrase)} {_what_happened(c)}")
        for c in report.contradictions
    ]
    print_rows(
        console, [("requests", "right"), ("fixture", "left"), ("phrase", "left")], rows, limit
    )


def _what_happened(contradiction: Contradiction) -> str:
    if contradiction.kind == "confidence":
        return "was under min_confidence"
    return f"went to {contradiction.route}" if contradiction.route else "had no route"


def _name(route: str | None) -> str:
    return "(no route)" if route is None else route


def _quoted(phrase: str) -> str:
    return f'"{phrase}"' if len(phrase) <= _LONGEST_PHRASE else f'"{phrase[:_LONGEST_PHRASE]}"…'
