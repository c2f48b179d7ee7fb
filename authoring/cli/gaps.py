"""`trigmine gaps`: the coverage gap report, for a terminal of 80 columns."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from authoring.cli import terminal
from authoring.cli.options import (
    command_line,
    json_option,
    limit_option,
    overwrite_option,
    ranking_options,
    skill_argument,
)
from authoring.cli.terminal import Align, print_heading, print_rows
from authoring.outputs import Outputs
from authoring.project import Project
from authoring.reports import baseline_sections, guess_sections, sections, usage_sections
from authoring.reports.baseline import RATE_NAMES, gate_failures
from authoring.reports.forms import gaps_as_csv, gaps_as_markdown, gaps_as_prometheus
from authoring.reports.model import GapReport
from authoring.reports.sections import BARS
from authoring.wording import visible

if TYPE_CHECKING:
    from rich.console import Console

_ASCII_BARS = "?_.-=#"
_TERMINAL_ROWS, _ROWS, _PAGE_ROWS = 5, 10, 20
_PAGE_VARIANTS = 5
_MISROUTES_BESIDE_GAPS = 2  # more leave no room on the screen
_SCREEN_LINES = 23  # one of 24 is for the prompt


def _threshold(context: click.Context, option: click.Parameter, text: str | None) -> Decimal | None:
    if text is None:
        return None
    if match := re.fullmatch(r"([0-9]*\.?[0-9]+)(%?)", text.strip()):
        rate = Decimal(f"{match[1]}e-2" if match[2] else match[1])
        if rate <= 1:
            return rate
    raise click.BadParameter(f"{text!r} is not a rate from 0 to 1. Write 80% as 0.8 or 80%.")


@click.command()
@skill_argument("skill", required=False)
@click.option(
    "--all", "whole", is_flag=True, help="Print every section, and guesses worth checking."
)
@json_option("Print the report as one JSON object.")
@click.option("--markdown", is_flag=True, help="Print it for a pull request or a job summary.")
@click.option("--csv", is_flag=True, help="Print one row for each skill.")
@click.option("--prometheus", is_flag=True, help="Print the rates as Prometheus metrics.")
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the report as one page that works offline.",
)
@overwrite_option
@click.option("--no-phrases", is_flag=True, help="Give counts only, for wide sharing.")
@limit_option("Rows in each list (default 5; 10 with --json or --markdown).")
@click.option(
    "--fail-over",
    metavar="RATE",
    callback=_threshold,
    help="Exit with 1 above this rate (0.8 or 80%), or on no data.",
)
@click.option(
    "--baseline",
    metavar="OLD.json",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Show what changed since this output of --json.",
)
@click.option("--fail-on-increase", is_flag=True, help="Exit with 1 above the baseline's rate.")
@click.option(
    "--rate", type=click.Choice(RATE_NAMES), help="The rate that the gates check (default all)."
)
@ranking_options
def gaps(
    project: Project,
    skill: str | None,
    whole: bool,
    as_json: bool,
    html: Path | None,
    yes: bool,
    no_phrases: bool,
    limit: int | None,
    fail_over: Decimal | None,
    baseline: Path | None,
    fail_on_increase: bool,
    rate: str | None,
    **forms: bool,
) -> None:
    """Show how routing is doing and what is misrouted, overall or for one SKILL.

    A misroute is counted only if a label, a test or a user's correction confirms it. --all and
    --html also rank the requests, and ask about a few that may be misrouted.

    A request is covered when a fixture holds its phrase, or a similar phrase that expects the
    route it took. Recurring requests are those in a cluster of two or more.
    """
    form = _chosen_form({"json": as_json, **forms})
    if fail_on_increase and not baseline:
        raise click.UsageError("--fail-on-increase needs --baseline OLD.json, from gaps --json.")
    if rate and fail_over is None and not fail_on_increase:
        raise click.UsageError("--rate needs --fail-over or --fail-on-increase.")
    if baseline and form in ("csv", "prometheus") and not (fail_on_increase or html):
        terminal.warn(f"--{form} does not show changes; --markdown and --json do.")
    outputs = Outputs(project.workspace, terminal.may_overwrite(yes), [baseline])
    outputs.reserve(html)
    is_one_screen = not (limit or form or whole)
    limit = limit or (_ROWS if form else _TERMINAL_ROWS)
    page_limit = max(limit, _PAGE_ROWS)

    def command(step: str, *name: str, relative: bool = form == "markdown") -> str:
        """The command to suggest. A skill given as a path keeps it, as its name may not resolve."""
        return command_line(step, *([skill] if skill and name else name), relative=relative)

    report = project.gaps(
        skill,
        limit=page_limit if html else limit,
        variants=_PAGE_VARIANTS if html else 0,
        phrases=not no_phrases,
        baseline=baseline,
        guesses=bool(html) or (whole and form not in ("csv", "prometheus")),
    ).with_commands(command)
    if html:
        from authoring.reports.page import render_html

        page = render_html(report, page_limit, command_line=partial(command, relative=True))
        outputs.write({html: page})
        click.echo(f"Wrote {visible(str(html))}", err=True)
    printed = report if whole else report.without_guesses()
    if is_one_screen:
        _print_one_screen(terminal.out(), printed.cut_to(limit))
    else:
        _print(form, printed.cut_to(limit), limit, whole)

    if fail_over is not None or fail_on_increase:
        sys.stdout.flush()
        project.workspace.traffic().require_complete()
    rate = rate or "all"
    name = RATE_NAMES[rate] + (f" of {visible(report.skill)}" if report.skill else "")
    change = getattr(report.baseline, rate) if fail_on_increase else None
    if failures := gate_failures(name, getattr(report.rates, rate), fail_over, change):
        sys.stdout.flush()
        click.echo("\n".join(f"failed: {failure}" for failure in failures), err=True)
        sys.exit(1)


def _chosen_form(forms: dict[str, bool]) -> str | None:
    chosen = [form for form, is_asked in forms.items() if is_asked]
    if len(chosen) > 1:
        raise click.UsageError(f"--{chosen[0]} and --{chosen[1]} both use stdout. Choose one.")
    return chosen[0] if chosen else None


def _print(form: str | None, report: GapReport, limit: int, whole: bool) -> None:
    match form:
        case "json":
            terminal.print_json(report.to_dict())
        case "markdown":
            terminal.print_text(gaps_as_markdown(report, limit))
        case "csv":
            terminal.print_text(gaps_as_csv(report))
        case "prometheus":
            terminal.print_text(gaps_as_prometheus(report))
        case _:
            print_gaps(terminal.out(), report, limit, whole=whole)
            _print_next(terminal.out(), report, whole)


def _print_one_screen(console: Console, report: GapReport) -> None:
    """Print as many rows as fit. The lesser tables give way before the misroutes and the usage."""
    falling = range(_TERMINAL_ROWS, 0, -1)
    sizes = [(_TERMINAL_ROWS, n) for n in falling] + [(n, 1) for n in falling[1:]]

    def print_with(limit: int, fewer: int) -> None:
        print_gaps(console, report, limit, lesser_limit=fewer)
        _print_next(console, report, whole=False)

    for size in sizes:
        with console.capture() as printed:
            print_with(*size)
        if printed.get().count("\n") <= _SCREEN_LINES:
            break
    print_with(*size)


def print_gaps(
    console: Console,
    report: GapReport,
    limit: int,
    *,
    whole: bool = False,
    lesser_limit: int | None = None,
) -> None:
    """Print the report. `lesser_limit` is the limit of the tables that follow the misroutes."""
    bars = _ASCII_BARS if console.options.ascii_only else BARS
    fewer = lesser_limit or limit
    changes = baseline_sections.tables(report, fewer, whole=whole)
    if report.accuracy:
        estimate, *about = sections.error_rate(report)
        console.print(estimate, style="bold")
        print_rows(console, [("", "left")], [[line] for line in about])
    # Nearly all that is typed to an agent is untested, so there that rate comes last.
    if report.agent:
        console.print(usage_sections.reach(report, visible(report.skill or "")), style="bold")
        if whole or not changes:
            _print_sections(console, usage_sections.opening_tables(report, limit, whole=whole))
    else:
        _print_untested_rate(console, report, bars)
    if sections.has_requests(report):
        is_beside_usage = report.agent and not whole
        _print_misroutes(
            console, report, usage_sections.fewer_rows(limit) if is_beside_usage else limit
        )
    _print_sections(console, [usage_sections.new_description(report)])
    if whole:
        _print_sections(console, [sections.signs(report, limit)])
        _print_worth_checking(console, report)
        _print_sections(console, changes)
        if report.agent:
            console.print()
            _print_untested_rate(console, report, bars)
        _print_sections(console, sections.tables(report, limit, bars))
        _print_sections(console, guess_sections.estimates(report))
    elif changes:
        _print_sections(console, changes)
    elif report.agent:
        console.print()
        console.print(sections.headline(report, visible(report.skill or "")))
    elif not report.new_description:
        _print_sections(console, [sections.signs(report, fewer)])
        # Where few phrases recur, the largest clusters of the whole log are a random few.
        is_telling = report.skill or sections.mostly_recurring(report)
        if is_telling and len(report.misroutes) <= _MISROUTES_BESIDE_GAPS:
            _print_sections(console, [sections.largest_gaps(report, fewer)])


def _print_untested_rate(console: Console, report: GapReport, bars: str) -> None:
    console.print(sections.headline(report, visible(report.skill or "")), style="bold")
    if not report.rates.all.requests:
        console.print(f"  {sections.no_data(report)}")
    elif facts := sections.headline_facts(report, bars):
        print_rows(console, [("", "left"), ("", "left")], facts)


def _print_misroutes(console: Console, report: GapReport, limit: int) -> None:
    print_heading(console, sections.misroutes_title(report, limit))
    misroutes = report.misroutes[:limit]
    width = max((len(f"{misroute.requests:,}") for misroute in misroutes), default=0)
    for pair in misroutes:
        text = (
            f"{sections.misroute_text(pair.route, pair.rival)} (by {sections.confirmed_by(pair)})"
        )
        console.print(f"  {pair.requests:>{width},} {visible(text)}")
        if pair.examples:
            _print_phrase(console, pair.examples[0].phrase, indent=width + 3)
    if notes := sections.misroutes_notes(report):
        print_rows(console, [("", "left")], [[note] for note in notes])


def _print_worth_checking(console: Console, report: GapReport) -> None:
    if report.worth_checking:
        print_heading(console, guess_sections.worth_checking_title(report))
        for one in report.worth_checking:
            console.print(f"  {visible(guess_sections.question(one))}")
            _print_phrase(console, one.phrase, indent=4)


def _print_phrase(console: Console, phrase: str, indent: int) -> None:
    line = " " * indent + visible(sections.request_in(phrase, console.width))
    console.print(line, style="cyan", no_wrap=True, overflow="ellipsis")


def _print_next(console: Console, report: GapReport, whole: bool) -> None:
    if whole or not report.agent or report.baseline:
        console.print()
    if whole and report.left_out:
        console.print(visible(sections.left_out(report)), style="dim")
    if report.rates.all.requests:
        more = "For longer lists: --limit N" if whole else "For the whole report: --all"
        console.print(f"{more}, or --html FILE", style="dim")
    if report.command:
        console.print(f"Next: {report.command}", style="bold", soft_wrap=True)


def _print_sections(console: Console, tables: Iterable[sections.TitledTable]) -> None:
    for table in tables:
        if table.rows or table.note:
            _print_section(console, table)


def _print_section(console: Console, section: sections.TitledTable) -> None:
    if section.title:
        print_heading(console, section.title)
    columns: list[tuple[str, Align]] = [
        (title, "right" if kind == "number" else "left") for title, kind in section.columns
    ]
    if section.rows:
        print_rows(console, columns, section.rows)
    if section.note:
        print_rows(console, [("", "left")], [[section.note]])
