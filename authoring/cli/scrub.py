"""The `scrub` command."""

import click

from authoring.cli import terminal
from authoring.cli.options import json_option, project_options
from authoring.cli.terminal import line, say
from authoring.project import Project


@click.command()
@json_option("Print the files as one JSON object.")
@project_options
def scrub(project: Project, as_json: bool) -> None:
    """Remove text that nobody confirmed from .trigmine/, and mask the rest again.

    Every decision is kept. Picks that are not written yet move out of git, and are kept in this
    checkout only. Run it after an upgrade, or after adding a pattern under `mask`.
    """
    scrubbed = project.scrub()
    if as_json:
        terminal.print_json(scrubbed.to_dict())
        return
    for path in scrubbed.changed:
        line(f"Scrubbed {path}", "green")
    if scrubbed.changed:
        say("Commit that. Earlier commits still hold the text: git filter-repo can remove it.")
    else:
        say("Nothing in .trigmine/ needed removing.")
    for path in scrubbed.to_edit:
        line(f"{path} holds sensitive data that should be masked. Edit it.", "yellow")
