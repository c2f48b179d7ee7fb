"""`trigmine gaps`: the traffic that no fixture covers."""

import re
import sys
from decimal import Decimal
from pathlib import Path

import click

from authoring import terminal
from authoring.cli.options import mining_options, skill_argument
from authoring.project.output import print_text, write_file
from authoring.project.workspace import Workspace
from authoring.reports.baseline import Comparison, compare, read_baseline
from authoring.reports.gates import RATE_NAMES, gate_failures
from authoring.reports.model import GapReport

_TERMINAL_ROWS, _ROWS, _PAGE_ROWS = 3, 10, 20
_PAGE_VARIANTS = 5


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
@click.option("--json", is_flag=True, help="Print the report as one JSON object.")
@click.option("--markdown", is_flag=True, help="Print it for a pull request or a job summary.")
@click.option("--csv", is_flag=True, help="Print one row for each skill.")
@click.option("--prometheus", is_flag=True, help="Print the rates as Prometheus metrics.")
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the report as one page that works offline.",
)
@click.option("--no-phrases", is_flag=True, help="Give counts only, for wide sharing.")
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(min=1),
    help="Rows in each list (default 3; 10 with SKILL, --json or --markdown).",
)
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
@mining_options
def gaps(
    workspace: Workspace,
    skill: str | None,
    html: Path | None,
    no_phrases: bool,
    limit: int | None,
    fail_over: Decimal | None,
    baseline: Path | None,
    fail_on_increase: bool,
    rate: str | None,
    **forms: bool,
) -> None:
    """Show the traffic that no fixture covers, overall or for one SKILL.

    A request is covered when a fixture holds its phrase, or a similar phrase that expects the
    route it took. Recurring requests are those in a cluster of two or more.
    """
    from authoring.reports.gaps import build_gap_report

    form = _chosen_form(forms)
    if fail_on_increase and not baseline:
        raise click.UsageError("--fail-on-increase needs --baseline OLD.json, from gaps --json.")
    if rate and fail_over is None and not fail_on_increase:
        raise click.UsageError("--rate chooses for a gate: add --fail-over or --fail-on-increase.")
    if baseline and form in ("csv", "prometheus") and not (fail_on_increase or html):
        terminal.warn(f"--{form} does not show changes; --markdown and --json do.")
    if html and baseline and html.exists() and html.samefile(baseline):
        raise click.UsageError("--html would overwrite the baseline. Name another file.")
    old = read_baseline(baseline) if baseline else None
    limit = limit or (_ROWS if form or skill else _TERMINAL_ROWS)

    report = build_gap_report(workspace, skill, limit=limit, phrases=not no_phrases)
    comparison = compare(old, report) if old else None
    if html:
        from authoring.reports.html.page import render_html

        rows = max(limit, _PAGE_ROWS)
        detailed = build_gap_report(
            workspace, skill, limit=rows, variants=_PAGE_VARIANTS, phrases=not no_phrases
        )
        write_file(html, render_html(detailed, comparison))
        click.echo(f"Wrote {terminal.visible(str(html))}", err=True)
    _print(form, report, comparison, limit)

    rate = rate or "all"
    name = RATE_NAMES[rate] + (f" of {terminal.visible(report.skill)}" if report.skill else "")
    change = getattr(comparison, rate) if fail_on_increase else None
    if failures := gate_failures(name, getattr(report.rates, rate), fail_over, change):
        sys.stdout.flush()
        click.echo("\n".join(f"failed: {failure}" for failure in failures), err=True)
        sys.exit(1)


def _chosen_form(forms: dict[str, bool]) -> str | None:
    chosen = [form for form, is_asked in forms.items() if is_asked]
    if len(chosen) > 1:
        raise click.UsageError(f"--{chosen[0]} and --{chosen[1]} both use stdout. Choose one.")
    return chosen[0] if chosen else None


def _print(form: str | None, report: GapReport, comparison: Comparison | None, limit: int) -> None:
    if form == "json":
        from authoring.reports.gaps_json import gaps_as_json

        terminal.print_json(gaps_as_json(report, comparison))
    elif form == "markdown":
        from authoring.reports.gaps_markdown import gaps_as_markdown

        print_text(gaps_as_markdown(report, limit, comparison))
    elif form == "csv":
        from authoring.reports.gaps_csv import gaps_as_csv

        print_text(gaps_as_csv(report))
    elif form == "prometheus":
        from authoring.reports.gaps_prometheus import gaps_as_prometheus

        print_text(gaps_as_prometheus(report))
    else:
        from authoring.reports.gaps_terminal import print_whole_report

        print_whole_report(terminal.out(), report, limit, comparison)
