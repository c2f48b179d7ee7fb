"""`trigmine export`: write fixtures in another tool's format."""

from typing import Any

import click

from authoring.cli import terminal
from authoring.cli.options import command_line, overwrite_option, project_options, skill_argument
from authoring.project import Project
from authoring.testing.export import DEFAULT_SHARE, FORMATS, SIDES, NothingToExportError
from authoring.wording import plural, visible
from miner.errors import TrigmineError


@click.command()
@skill_argument("skill", required=False)
@click.option("--to", required=True, type=click.Choice(FORMATS), help="The format to write.")
@click.option("--output", metavar="PATH", help="Write here instead of to stdout.")
@click.option("--split", type=click.Choice(SIDES), help="Export only this part of the split.")
@click.option(
    "--validation-share",
    metavar="0..1",
    type=float,
    help=f"With --split: the share for validation (default {DEFAULT_SHARE}).",
)
@overwrite_option
@project_options
def export(
    project: Project, skill: str | None, output: str | None, yes: bool, **options: Any
) -> None:
    """Write SKILL's fixture, or every fixture, in another tool's format.

    Phrases are masked.

    Without SKILL, promptfoo gets one configuration. A JSON format holds one skill, so --output
    is then a folder for NAME.json files, and stdout gets one object with a set for each name.
    claude-plugin-eval writes a folder for each phrase into --output, usually the plugin's evals.
    """
    if output == "":
        raise click.UsageError("--output is empty. Give a path, or leave the option out.")
    try:
        exported = project.export(
            skill, output=output, overwrite=terminal.may_overwrite(yes), **options
        )
    except NothingToExportError as error:
        command = command_line("suggest", skill or "--all")
        raise TrigmineError(f"{error} To add some: {command}") from error
    if output:
        phrases = plural(sum(map(len, exported.rows.values())), "phrase")
        skills = plural(len(exported.rows), "skill")
        click.echo(f"Wrote {phrases} of {skills} to {visible(output)}", err=True)
    else:
        terminal.print_text(exported.text)
