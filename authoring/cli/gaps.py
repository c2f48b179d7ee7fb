"""`trigmine gaps`: the coverage gap report, for a terminal of 80 columns."""

from __future__ import annotations

import re
import sys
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
from authoring.reports import sections, usage_sections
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
@click.option("--all", "whole", is_flag=True, help="Print every section, not just one screen.")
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
    ).with_commands(command)
    if html:
        from authoring.reports.page import render_html

        skills, shared = project.workspace.catalog.skills, partial(command, relative=True)
        outputs.write({html: render_html(report, page_limit, skills=skills, command_line=shared)})
        click.echo(f"Wrote {visible(str(html))}", err=True)
    if is_one_screen and report.accuracy:
        limit -= 1  # leave room for the error rate
    _print(form, report.cut_to(limit), limit, whole)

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


def print_gaps(console: Console, report: GapReport, limit: int, *, whole: bool = False) -> None:
    """Print the report. Unless `whole`, it fits one screen with room for the next command."""
    bars = _ASCII_BARS if console.options.ascii_only else BARS
    if report.accuracy:
        estimate, *about = sections.error_rate(report)
        console.print(estimate, style="bold")
        print_rows(console, [("", "left")], [[line] for line in about])
    if report.agent:
        _print_agent_opening(console, report, limit, whole)
        if whole:
            _print_untested_rate(console, report, bars)
        else:
            console.print(sections.headline(report, visible(report.skill or "")))
    else:
        _print_untested_rate(console, report, bars)
        if report.rates.all.requests or report.misroutes:
            _print_misroutes(console, report, limit)
    if whole:
        shown = sections.tables(report, limit, bars)
    else:
        shown = sections.since_baseline(report, limit)
        if not (shown or report.agent) and len(report.misroutes) <= _MISROUTES_BESIDE_GAPS:
            shown = [sections.largest_gaps(report, limit)]
    for section in shown:
        if section.rows or section.note:
            _print_section(console, section)


def _print_agent_opening(console: Console, report: GapReport, limit: int, whole: bool) -> None:
    """Nearly all that is typed to an agent is untested, so that rate comes after these parts."""
    console.print(usage_sections.reach(report, visible(report.skill or "")), style="bold")
    for section in usage_sections.opening_tables(report, limit, whole=whole):
        _print_section(console, section)
    if report.rates.all.requests or report.misroutes:
        _print_misroutes(console, report, limit if whole else usage_sections.fewer_rows(limit))
    console.print()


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
    for misroute in misroutes:
        text = visible(sections.misroute_text(misroute))
        console.print(f"  {misroute.requests:>{width},} {text}", soft_wrap=True)
        if example := sections.example_of(misroute, console.width):
            indented = " " * (width + 3) + visible(example)
            console.print(indented, style="cyan", no_wrap=True, overflow="ellipsis")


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
