"""`trigmine impact`: the trial of a change that is already made."""

from typing import Any

import click

from authoring.cli import terminal
from authoring.cli.options import json_option, mining_options, typed_command
from authoring.cli.router_options import trial_options, warn_of_unanswered
from authoring.cli.terminal import line
from authoring.cli.trial_screen import label_moves, print_verdict
from authoring.project import Project


@click.command()
@click.option(
    "--against",
    metavar="REF",
    help="The git revision to compare with, or `logs` (default: the logs, or HEAD if a "
    "description was edited since).",
)
@trial_options
@json_option("Print the verdict and every move as one JSON object.")
@mining_options
def impact(project: Project, yes: bool, verbose: bool, as_json: bool, **options: Any) -> None:
    """Find out whether a change that you have made routes logged requests better.

    The change may be to descriptions, rules or thresholds. You label a random few of the requests
    that it moves, at most 40. With --json, or without a terminal, the verdict rests on the labels
    that exist, and nothing is changed.
    """
    with terminal.unwinding_on_signals():
        trial = project.impact(**options, yes=terminal.consent(yes, "lower --limit"))
    if as_json:
        warn_of_unanswered(trial.errors)
        terminal.print_json(trial.to_dict())
        return
    resume = typed_command("impact")
    if terminal.is_interactive():
        label_moves(trial, resume)
    print_verdict(result := trial.result(), verbose=verbose)
    if not result.is_finished:
        line(f"To go on, in a terminal: {resume}", "bold")
