"""`trigmine triage`: say where likely misroutes belong, across the catalog."""

import click

from authoring.cli import display, terminal
from authoring.cli.options import json_option, limit_option, ranking_options, revisit_option
from authoring.project import Project


@click.command()
@limit_option("Cards to list with --json or without a terminal (default 20).", 20)
@revisit_option("clusters")
@json_option("List the cards as JSON.")
@ranking_options
def triage(project: Project, limit: int, revisit: bool, as_json: bool) -> None:
    """Say where likely misrouted requests belong, across the whole catalog.

    One key an answer, and each answer improves the next card. A misroute becomes a positive of
    the right skill and a negative of the wrong one, once you confirm. With --json, or without a
    terminal, the cards are listed and nothing is changed.
    """
    if as_json:
        terminal.print_json(project.triage(limit=limit, revisit=revisit).to_dict())
    elif not terminal.is_interactive():
        display.triage_listing(project.triage(limit=limit, revisit=revisit))
    else:
        from authoring.cli.triage_screen import TriageScreen  # the prompts are slow to load

        project.workspace.offer_model()
        TriageScreen(project.triage(revisit=revisit)).run()
