"""`trigmine improve`: write a new description, try it, and apply it."""

from typing import Any

import click

from authoring.cli import terminal
from authoring.cli.improve_screen import ImproveScreen
from authoring.cli.options import json_option, mining_options, skill_argument
from authoring.cli.router_options import trial_options, writer_options
from authoring.project import Project


@click.command()
@skill_argument("skill")
@click.option(
    "--description", metavar="TEXT", help="The description to try, in place of an editor."
)
@writer_options
@trial_options
@json_option("Print the verdict as one JSON object.")
@mining_options
def improve(
    project: Project,
    skill: str,
    description: str | None,
    llm: str | None,
    yes: bool,
    verbose: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Write a better description for SKILL, and know that it is better before it is saved.

    It shows the skill's misroutes and rivals, and opens your editor. Then you label a random few
    of the logged requests that the new text moves, at most 40, and apply it or not. With --json, or
    without a terminal, the verdict rests on the labels that exist, and nothing is changed.
    """
    screen = ImproveScreen(project, skill, options, yes=yes, verbose=verbose)
    with terminal.unwinding_on_signals():
        if as_json:
            screen.print_json(description, llm)
        elif terminal.is_interactive():
            screen.run(description, llm)
        else:
            screen.print_report(description, llm)
