"""`trigmine import`: another tool's trigger set, through the review."""

from pathlib import Path

import click

from authoring import terminal
from authoring.cli.options import mining_options, skill_argument
from authoring.project.trigger_sets import read_trigger_set
from authoring.project.workspace import Workspace


@click.command("import")
@skill_argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--revisit", is_flag=True, help="Offer the phrases that were decided earlier too.")
@click.option("--json", "as_json", is_flag=True, help="List the phrases as JSON.")
@mining_options
def import_(workspace: Workspace, name: str, file: Path, revisit: bool, as_json: bool) -> None:
    """Review the trigger set in FILE and add your picks to SKILL's fixture.

    FILE is JSON: a list of {query, should_trigger}, with or without ids, or {skill_name, evals}.
    Its labels are shown as evidence; you decide on each phrase. With --json, or without a
    terminal, the phrases are listed and nothing is changed.
    """
    from authoring.exchange import importing
    from authoring.exchange.offer import make_offer
    from authoring.project.cases import Cases
    from authoring.review.writing import require_readable

    skill = workspace.skill(name)
    require_readable(skill)
    found = read_trigger_set(file)
    if found.skill_name not in (None, skill.id):
        terminal.warn(f"{file}: its labels are about {found.skill_name!r}, not {skill.id}.")
    cases = Cases.load(workspace.root, terminal.warn)
    offer = make_offer(workspace, skill, found, cases, revisit=revisit)
    if as_json:
        importing.print_offer_json(skill, offer)
    elif terminal.is_interactive():
        resume = workspace.command_line("import", name, str(file))
        importing.review_offer(workspace, skill, offer, resume)
    else:
        importing.print_offer(offer)
