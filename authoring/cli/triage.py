"""`trigmine triage`: say where possible misroutes belong, across the catalog."""

from typing import Any

import click

from authoring.cli import display, terminal
from authoring.cli.options import json_option, limit_option, ranking_options, revisit_option
from authoring.cli.review_options import find_option, sending_consent
from authoring.cli.router_options import second_opinion_options
from authoring.project import Project


@click.command()
@limit_option("Cards to list with --json or without a terminal (default 20).", 20)
@find_option
@revisit_option("clusters")
@json_option("List the cards as JSON.")
@second_opinion_options
@ranking_options
def triage(project: Project, limit: int, as_json: bool, yes: bool, **options: Any) -> None:
    """Say where requests that may be misrouted belong, across the whole catalog.

    One key an answer, and each answer improves the next card. A misroute becomes a positive of
    the right skill and a negative of the wrong one, once you confirm. With --json, or without a
    terminal, the cards are listed and nothing is changed.
    """
    options["yes"] = sending_consent(yes)
    if as_json:
        terminal.print_json(project.triage(limit=limit, **options).to_dict())
    elif not terminal.is_interactive():
        display.triage_listing(project.triage(limit=limit, **options))
    else:
        from authoring.cli.triage_screen import TriageScreen  # the prompts are slow to load

        project.workspace.offer_model()
        TriageScreen(project.triage(**options)).run()
