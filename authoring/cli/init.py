"""`trigmine init`: a first fixture, by the same review as `suggest`."""

import click

from authoring import terminal
from authoring.cli.options import ranking_options, skill_argument
from authoring.cli.suggest import limit_option, revisit_option
from authoring.project.workspace import Workspace
from miner.errors import TrigmineError


@click.command()
@skill_argument("name")
@limit_option
@revisit_option
@ranking_options
def init(workspace: Workspace, name: str, limit: int, revisit: bool) -> None:
    """Start a fixture for SKILL, with at least 3 positives and 3 negatives.

    Phrases come from the logs, if there are any, and from you.
    """
    skill = workspace.skill(name)
    suggest = workspace.command_line("suggest", name)
    if skill.fixture_path.exists():
        raise TrigmineError(
            f"{workspace.show_path(skill.fixture_path)} already exists, and init never "
            f"overwrites. To add to it: {suggest}"
        )
    if not terminal.is_interactive():
        raise TrigmineError(
            "init asks questions, so it needs a terminal; nothing was written. "
            f"To list the candidates without one: {suggest}"
        )

    from authoring.review.flow import review_skill

    review_skill(workspace, skill, limit=limit, revisit=revisit)
