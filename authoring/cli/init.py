"""`trigmine init`: start a fixture, or complete one."""

from typing import Any

import click

from authoring.cli import terminal
from authoring.cli.options import (
    command_line,
    queue_limit_option,
    ranking_options,
    revisit_option,
    skill_argument,
)
from authoring.cli.review_options import find_option, sending_consent
from authoring.cli.router_options import second_opinion_options
from authoring.project import Project
from authoring.review.adding import FixtureExistsError, require_incomplete
from miner.errors import TrigmineError


@click.command()
@skill_argument("name")
@queue_limit_option
@find_option
@revisit_option("clusters")
@second_opinion_options
@ranking_options
def init(project: Project, name: str, yes: bool, **options: Any) -> None:
    """Start SKILL's fixture, or complete it: 3 positives and 3 negatives.

    Phrases come from the logs, if there are any, and from you.
    """
    try:
        require_incomplete(project.workspace, project.workspace.skill(name))
    except FixtureExistsError as error:
        raise TrigmineError(f"{error} To add to it: {command_line('suggest', name)}") from error
    if not terminal.is_interactive():
        raise TrigmineError(
            "init asks questions, so it needs a terminal; nothing was written. "
            f"To list the candidates without one: {command_line('suggest', name)}"
        )

    from authoring.cli.skill_screen import SkillScreen  # the prompts are slow to load

    SkillScreen(project.init(name, yes=sending_consent(yes), **options)).run()
