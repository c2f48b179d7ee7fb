"""The `settle` command."""

import click

from authoring.cli import terminal
from authoring.cli.options import command_line, json_option, mining_options
from authoring.cli.terminal import line, say
from authoring.project import Project
from authoring.review.conflicts import Conflict, Settled
from authoring.wording import plural, shortened


@click.command()
@click.option("--keep", metavar="REVISION", multiple=True, help="Keep this decision. Repeatable.")
@json_option("List the conflicts as JSON.")
@mining_options
def settle(project: Project, keep: tuple[str, ...], as_json: bool) -> None:
    """Finish a merge: fixtures, trigger sets, the baseline, and decisions that conflict.

    What both branches added is kept. Where two people answered differently, you choose, and the
    other answer's tests are removed. Without a terminal those are listed, and --json alone changes
    nothing.
    """
    for revision in keep or (() if as_json else (None,)):
        settled = project.settle(revision)
        if not as_json:
            _say(settled)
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
            from authoring.cli.prompts import ask_review_key

            names = {
                key: side.decision for key, side in zip(revisions, conflict.sides, strict=True)
            }
            key = ask_review_key("Keep which? (s skips)", "s", names)
            if key in revisions:
                _say(project.settle(revisions[key]))
    left = project.conflicts()
    if left.conflicts:
        command = command_line("settle", "--keep", "REVISION")
        line(f"{plural(len(left.conflicts), 'conflict')} left. To settle one: {command}")
    else:
        say("No decisions conflict.")
    if left.files:
        line(f"To resolve by hand: {', '.join(left.files)}")
        raise SystemExit(1)


def _say(settled: Settled) -> None:
    for path in settled.merged:
        line(f"Merged {path}", "green")
    for test in settled.removed:
        target = "" if test.is_positive else f" → {test.target or 'none'}"
        row = f'"{shortened(test.phrase, 120)}"{target}'
        say(f"Removed the {test.label} of {test.skill}: {row}", "green")


def _show(conflict: Conflict) -> dict[str, str]:
    phrase = f'"{shortened(conflict.phrase)}"' if conflict.phrase else "a request not in these logs"
    review = "accuracy" if conflict.is_in_sample else conflict.sides[0].skill or "triage"
    say(f"{review}: {phrase}", "bold")
    for number, side in enumerate(conflict.sides, 1):
        about = f" ({side.skill})" if side.skill else ""
        made = f"by {side.decided_by or 'someone'} at {side.decided_at}"
        line(f"  {number} {side.decision}{about}, {made} ({side.revision})")
    return {str(number): side.revision for number, side in enumerate(conflict.sides, 1)}
