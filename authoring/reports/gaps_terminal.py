"""The gap report for a person at a terminal of 80 columns."""

from rich.console import Console

from authoring.reports import finding_sections, rate_sections, sections
from authoring.reports.baseline import Comparison
from authoring.reports.layout import Align, print_heading, print_rows
from authoring.reports.model import BEST_PICKS, GapReport
from authoring.reports.sparklines import BARS
from authoring.terminal import plural, rate_text, visible

_ASCII_BARS = "?_.-=#"


def print_gap_report(console: Console, report: GapReport, limit: int) -> None:
    """The opening of the report, which fits one screen."""
    _print_headline(console, report)
    _print_start(console, report, min(limit, 3))
    for section in rate_sections.overview(report, limit, _bars(console))[:1]:
        _print_section(console, section)


def print_whole_report(
    console: Console, report: GapReport, limit: int, comparison: Comparison | None
) -> None:
    _print_headline(console, report)
    _print_start(console, report, limit)
    if comparison:
        _print_section(console, rate_sections.changes(comparison, report, limit))
    for section in rate_sections.overview(report, limit, _bars(console)):
        _print_section(console, section)
    for section in finding_sections.details(report, limit):
        _print_section(console, section)
    console.print()
    if report.left_out:
        console.print(visible(rate_sections.left_out(report)), style="dim")
    if report.rates.all.requests:
        console.print("For longer lists: --limit N, or --html FILE", style="dim")
    if report.start:
        console.print(f"Next: {report.start[0].command}", soft_wrap=True)


def _bars(console: Console) -> str:
    return _ASCII_BARS if console.options.ascii_only else BARS


def _print_headline(console: Console, report: GapReport) -> None:
    scope = f" of {visible(report.skill)}" if report.skill else ""
    mark = sections.few(report.routes[0]) if report.skill else ""
    console.print(
        f"Untested trigger rate{scope}: {rate_text(report.rates.all)}{mark}", style="bold"
    )
    if report.rates.all.requests:
        facts = rate_sections.headline_facts(report, _bars(console))
        print_rows(console, [("", "left"), ("", "left")], facts)
    else:
        console.print(f"  {rate_sections.no_data(report)}")


def _print_start(console: Console, report: GapReport, limit: int) -> None:
    if report.start:
        print_heading(console, "Where to start")
    for route in report.start[:limit]:
        # Never wrapped, so that it can be copied.
        console.print(f"  {route.command}", style="cyan", soft_wrap=True)
        console.print(
            f"    {route.rates.all.untested:,} untested{sections.few(route)}, "
            f"{plural(route.likely_mistakes, 'likely mistake')}; "
            f"the best {BEST_PICKS} picks cover {route.best_picks_cover:,}"
        )


def _print_section(console: Console, section: sections.Section) -> None:
    print_heading(console, section.title)
    columns: list[tuple[str, Align]] = [
        (title, "right" if kind == "number" else "left") for title, kind in section.columns
    ]
    if section.rows:
        print_rows(console, columns, section.rows)
    if section.note:
        print_rows(console, [("", "left")], [[section.note]])
