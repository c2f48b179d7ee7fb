"""`trigmine suggest`: the review, or the list of its candidates."""

import click

from authoring import terminal
from authoring.cli.options import ranking_options, skill_argument
from authoring.project.workspace import Workspace
from authoring.review.writing import require_readable

limit_option = click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(min=1),
    default=10,
    help="Candidates in each queue (default 10).",
)
revisit_option = click.option(
    "--revisit", is_flag=True, help="Offer the clusters that were decided earlier too."
)


@click.command()
@skill_argument("name", required=False)
@click.option("--all", "every_skill", is_flag=True, help="Every skill, the most untested first.")
@limit_option
@revisit_option
@click.option("--json", "as_json", is_flag=True, help="List the candidates as JSON.")
@ranking_options
def suggest(
    workspace: Workspace,
    name: str | None,
    every_skill: bool,
    limit: int,
    revisit: bool,
    as_json: bool,
) -> None:
    """Review phrases from the logs and add your picks to SKILL's fixture.

    One key a decision; ? explains the keys. No fixture changes until you confirm a diff.
    With --json, or without a terminal, the candidates are listed and nothing is changed.
    """
    if (name is None) != every_skill:
        raise click.UsageError("Give either a SKILL or --all. `trigmine gaps` lists the skills.")
    if name is None:
        # The catalog has already warned about each fixture that cannot be read.
        skills = [skill for skill in workspace.catalog.skills.values() if not skill.fixture_error]
    else:
        skills = [workspace.skill(name)]
        require_readable(skills[0])

    if as_json or not terminal.is_interactive():
        from authoring.review.listing import print_candidates

        print_candidates(workspace, skills, limit=limit, revisit=revisit, as_json=as_json)
        return

    from authoring.review.flow import review_all, review_skill

    if every_skill:
        review_all(workspace, skills, limit=limit, revisit=revisit)
    else:
        review_skill(workspace, skills[0], limit=limit, revisit=revisit)
