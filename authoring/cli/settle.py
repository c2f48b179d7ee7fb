"""The `settle` command."""

import click

from authoring.cli import terminal
from authoring.cli.options import command_line, mining_options
from authoring.cli.terminal import line, say
from authoring.project import Project
from authoring.review.conflicts import Conflict
from authoring.wording import plural, shortened


@click.command()
@click.option("--keep", metavar="REVISION", multiple=True, help="Keep this decision. Repeatable.")
@click.option("--json", "as_json", is_flag=True, help="List the conflicts as JSON.")
@mining_options
def settle(project: Project, keep: tuple[str, ...], as_json: bool) -> None:
    """Choose between decisions that people made on one request, on different branches.

    Until then the latest counts. With --json, or without a terminal, the conflicts are listed.
    """
    for revision in keep:
        project.settle(revision)
    found = project.conflicts()
    if as_json:
        terminal.print_json(found.to_dict())
        return
    asks = terminal.is_interactive() and not keep
    for conflict in found.conflicts:
        if asks and conflict not in project.conflicts().conflicts:
            continue  # settled along with an earlier one
        revisions = _show(conflict)
        if asks:
            from authoring.cli.prompts import ask_key

            key = ask_key("Keep which? (s skips)", revisions | {"s": "skip"})
            if key in revisions:
                project.settle(revisions[key])
    if left := len(project.conflicts().conflicts):
        command = command_line("settle", "--keep", "REVISION")
        line(f"{plural(left, 'conflict')} left. To settle one: {command}")
    else:
        say("No decisions conflict.")


def _show(conflict: Conflict) -> dict[str, str]:
    phrase = f'"{shortened(conflict.phrase)}"' if conflict.phrase else "a request not in these logs"
    say(f"{conflict.sides[0].skill or 'triage'}: {phrase}", "bold")
    for number, side in enumerate(conflict.sides, 1):
        made = f"by {side.decided_by} at {side.decided_at}"
        line(f"  {number} {side.verdict}, {made} ({side.revision})")
    return {str(number): side.revision for number, side in enumerate(conflict.sides, 1)}
