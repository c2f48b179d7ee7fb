"""`trigmine init`: start a fixture."""

import click

from authoring.cli import terminal
from authoring.cli.options import (
    command_line,
    queue_limit_option,
    ranking_options,
    revisit_option,
    skill_argument,
)
from authoring.project import Project
from authoring.review.adding import FixtureExistsError, require_no_fixture
from miner.errors import TrigmineError


@click.command()
@skill_argument("name")
@queue_limit_option
@revisit_option("clusters")
@ranking_options
def init(project: Project, name: str, limit: int, revisit: bool) -> None:
    """Start a fixture for SKILL, with at least 3 positives and 3 negatives.

    Phrases come from the logs, if there are any, and from you.
    """
    try:
        require_no_fixture(project.workspace, name)
    except FixtureExistsError as error:
        raise TrigmineError(f"{error} To add to it: {command_line('suggest', name)}") from error
    if not terminal.is_interactive():
        raise TrigmineError(
            "init asks questions, so it needs a terminal; nothing was written. "
            f"To list the candidates without one: {command_line('suggest', name)}"
        )

    from authoring.cli.skill_screen import SkillScreen  # the prompts are slow to load

    SkillScreen(project.init(name, limit=limit, revisit=revisit)).run()
