"""`trigmine logs`: what was read, and what became of every row."""

import click

from authoring import terminal
from authoring.cli.options import mining_options
from authoring.project.workspace import Workspace
from authoring.reports.sources import build_source_report, print_source_report


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print every source as one JSON object.")
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(min=1),
    default=50,
    help="Sources to print; those with a problem come first (default 50).",
)
@mining_options
def logs(workspace: Workspace, as_json: bool, limit: int) -> None:
    """Show which logs were read, as which format, and which rows were left out and why.

    Also names the routes that match no skill in the catalog.
    """
    report = build_source_report(workspace)
    if as_json:
        terminal.print_json(report)
    else:
        print_source_report(terminal.out(), report, limit)
