"""`trigmine suggest`: review one skill's real phrases, or those of each skill."""

from typing import Any

import click

from authoring.cli import display, terminal
from authoring.cli.options import (
    json_option,
    queue_limit_option,
    ranking_options,
    revisit_option,
    skill_argument,
)
from authoring.cli.review_options import find_option, sending_consent
from authoring.cli.router_options import second_opinion_options
from authoring.cli.terminal import say
from authoring.project import Project
from authoring.wording import plural


@click.command()
@skill_argument("name", required=False)
@click.option("--all", "every_skill", is_flag=True, help="Every skill, the most untested first.")
@queue_limit_option
@find_option
@revisit_option("clusters")
@json_option("List the candidates as JSON.")
@second_opinion_options
@ranking_options
def suggest(
    project: Project,
    name: str | None,
    every_skill: bool,
    find: str | None,
    as_json: bool,
    yes: bool,
    **options: Any,
) -> None:
    """Review phrases from the logs and add your picks to SKILL's fixture.

    One key a decision; ? explains the keys. No fixture changes until you confirm a diff.
    With --json, or without a terminal, the candidates are listed and nothing is changed.
    """
    if (name is None) != every_skill:
        raise click.UsageError("Give either a SKILL or --all. `trigmine gaps` lists the skills.")
    if every_skill and find is not None:
        raise click.UsageError("--find goes with a SKILL. For every skill: trigmine triage --find")
    options["yes"] = sending_consent(yes)
    if as_json:
        terminal.print_json(project.suggest(name, find=find, **options).to_dict())
    elif not terminal.is_interactive():
        display.suggestions(project.suggest(name, find=find, **options))
    elif name is None:
        _review_all(project, options)
    else:
        from authoring.cli.skill_screen import SkillScreen  # the prompts are slow to load

        SkillScreen(project.review(name, find=find, **options)).run()


def _review_all(project: Project, options: dict[str, Any]) -> None:
    """Review skill after skill, the one with the most untested requests first."""
    from authoring.cli import prompts
    from authoring.cli.skill_screen import SkillScreen

    total, reviewed = len(project.workspace.reviewable_skills()), 0
    for number, review in enumerate(project.reviews(**options), 1):
        if review.is_empty:
            continue
        reviewed += 1
        skill = review.skill
        untested = plural(review.context.coverage.rates(skill.id).all.untested, "untested request")
        note = "" if skill.fixture else ", no fixture"
        say()
        say(f"Skill {number} of {total}: {skill.id} ({untested}{note})", "bold")
        display.legend("ysq")
        key = prompts.ask_review_key("Review it?", "ysq")
        if key == "q":
            return
        if key == "y":
            SkillScreen(review).run()
    say()
    say("That was the last skill." if reviewed else "No skill has candidates in these logs.")
