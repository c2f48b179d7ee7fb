"""`trigmine add`: add one phrase to a fixture, without prompts."""

import click

from authoring.cli import display, terminal
from authoring.cli.options import json_option, mining_options, skill_argument
from authoring.project import Project
from authoring.review.adding import ADD_SOURCES


@click.command()
@skill_argument("name")
@click.option("--positive", metavar="TEXT", multiple=True, help="A phrase that must route here.")
@click.option("--negative", metavar="TEXT", multiple=True, help="A phrase that must not.")
@click.option(
    "--to", metavar="TARGET", help="Where a negative belongs: a skill, or none (default)."
)
@click.option(
    "--source",
    type=click.Choice(ADD_SOURCES),
    default="intuition",
    help="Where the phrase is from (default intuition). obs is checked against the logs.",
)
@click.option(
    "--whole", is_flag=True, help="Keep a phrase of over 120 characters whole, in the trigger set."
)
@json_option("Print the outcome as JSON.")
@mining_options
def add(
    project: Project,
    name: str,
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    to: str | None,
    source: str,
    whole: bool,
    as_json: bool,
) -> None:
    """Add one phrase to SKILL's fixture, without prompts.

    A skill without a fixture gets one. Adding a phrase again changes nothing.
    """
    # The options are `multiple` so that a repeat is an error; click would silently keep the last.
    if len(phrases := positive + negative) != 1:
        raise click.UsageError("Give one phrase: --positive TEXT or --negative TEXT.")
    if positive and to is not None:
        raise click.UsageError("--to goes with --negative: a positive routes to SKILL itself.")
    outcome = project.add(
        name, phrases[0], positive=bool(positive), to=to, source=source, whole=whole
    )
    if as_json:
        terminal.print_json(outcome.to_dict())
    else:
        lead, pick = "Added to" if outcome.added else "Already in", outcome.pick
        terminal.line(f"{lead} {outcome.path} as a {pick.label}: {display.pick_text(pick)}")
        if any(outcome.needs):
            terminal.say(f"The fixture needs {display.missing_text(*outcome.needs)}.")
