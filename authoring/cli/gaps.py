"""`trigmine gaps`: the traffic that no fixture covers."""

import click

from authoring import terminal
from authoring.cli.options import mining_options
from authoring.project.workspace import Workspace
from authoring.reports.gaps_json import gaps_as_json


@click.command()
@click.argument("skill", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object.")
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(min=1),
    default=10,
    help="Rows in each list; with --json, gaps for each route (default 10).",
)
@mining_options
def gaps(workspace: Workspace, skill: str | None, as_json: bool, limit: int) -> None:
    """Show the traffic that no fixture covers, overall or for one SKILL.

    A request is covered when a fixture holds its phrase, or a similar phrase that expects the
    route it took. Recurring requests are those in a cluster of two or more.
    """
    from authoring.reports.gaps import build_gap_report

    report = build_gap_report(workspace, skill, limit=limit)
    if as_json:
        terminal.print_json(gaps_as_json(report))
        return

    from authoring.reports.gaps_terminal import next_step, print_gap_report

    console = terminal.out()
    print_gap_report(console, report, limit)
    if step := next_step(report):
        command, name = step
        # A skill outside the catalog can be found again only by its path.
        console.print(f"\nNext: {workspace.command_line(command, skill or name)}", soft_wrap=True)
