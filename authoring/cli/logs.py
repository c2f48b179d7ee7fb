"""`trigmine logs`: what was read from the logs, and what was left out."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import click

from authoring.cli import terminal
from authoring.cli.options import json_option, limit_option, mining_options
from authoring.cli.terminal import Align, print_heading, print_rows
from authoring.project import Project
from authoring.reports.sources import LogReport
from authoring.wording import plural, visible
from miner.records import Source
from miner.window import day_name

if TYPE_CHECKING:
    from rich.console import Console


@click.command()
@json_option("Print every source as one JSON object.")
@limit_option("Sources to print; those with a problem come first (default 5).", 5)
@mining_options
def logs(project: Project, as_json: bool, limit: int) -> None:
    """Show which logs were read, as which format, and which rows were left out and why.

    Also names the routes that match no skill in the catalog.
    """
    if as_json:
        terminal.print_json(project.logs().to_dict())
    else:
        _print_logs(terminal.out(), project.logs(), limit)


def _print_logs(console: Console, report: LogReport, limit: int) -> None:
    sources = sorted(report.sources, key=lambda s: not (s.problem or s.first_bad_line))
    if len(sources) > 1:
        formats = Counter(source.format for source in sources).most_common()
        kinds = ("formats", ", ".join(f"{count:,} {name}" for name, count in formats))
        console.print(f"All {plural(len(sources), 'source')}", style="bold")
        print_rows(console, [("", "left"), ("", "left")], [*_row_counts(report), kinds])
        console.print()
    for source in sources[:limit]:
        console.print(f"{visible(source.path)} ({source.format})", style="bold", soft_wrap=True)
        print_rows(console, [("", "left"), ("", "left")], _facts(source))
    if len(sources) > limit:
        console.print(f"and {len(sources) - limit:,} more; --limit or --json shows them")
    if report.unknown_routes:
        print_heading(console, "Routes that match no skill in the catalog")
        rows = [
            (visible(route.route), f"{route.requests:,}", visible(route.nearest or ""))
            for route in report.unknown_routes
        ]
        columns: list[tuple[str, Align]] = [
            ("route", "left"),
            ("requests", "right"),
            ("nearest skill", "left"),
        ]
        print_rows(console, columns, rows, limit)
        console.print("Map a renamed skill under `aliases` in trigmine.yaml. If a name means")
        console.print("that no skill was chosen, pass it to --no-route.")


def _facts(source: Source) -> list[tuple[str, str]]:
    facts = []
    if source.problem:
        facts.append(("problem", visible(source.problem)))
    if source.mapping:
        pairs = (f"{field}={column}" for field, column in source.mapping.items())
        facts.append(("mapping", visible(", ".join(pairs))))
    if source.first_time and source.last_time:
        facts.append(("span", f"{day_name(source.first_time)} to {day_name(source.last_time)}"))
    facts += _row_counts(source)
    if source.first_bad_line:
        facts.append(("first bad line", f"{source.first_bad_line:,}"))
    return facts


def _row_counts(counts: Source | LogReport) -> list[tuple[str, str]]:
    requests = plural(counts.requests, "request")
    if counts.request_rows != counts.requests:
        requests = f"{counts.request_rows:,} (representing {requests})"
    parts = [requests, *([f"{counts.used:,} used"] if counts.used else [])]
    parts.append(f"{sum(counts.left_out.values()):,} left out")
    facts = [("rows", f"{counts.rows:,} = {' + '.join(parts)}")]
    if counts.left_out:
        reasons = (f"{rows:,} {reason}" for reason, rows in counts.left_out.items())
        facts.append(("left out", ", ".join(reasons)))
    return facts
