"""`trigmine topics`: what people keep asking that no skill takes."""

import click

from authoring.cli import terminal, topic_list
from authoring.cli.options import json_option, limit_option, ranking_options
from authoring.project import Project


@click.command()
@limit_option("Topics to list (default 10).", 10)
@click.option("--revisit", is_flag=True, help="List the topics that were ignored too.")
@json_option("List the topics as JSON.")
@ranking_options
def topics(project: Project, limit: int, revisit: bool, as_json: bool) -> None:
    """List what people keep asking that no skill takes.

    In a terminal, give a topic to a skill, ignore it for good, or start a draft skill from it. You
    tick the real phrases that become tests. With --json, or without a terminal, nothing is changed.
    """
    is_review = not as_json and terminal.is_interactive()
    if is_review:
        project.workspace.offer_model()
    found = project.review_topics(limit=limit, revisit=revisit)
    if as_json:
        if note := topic_list.wording_note(found):
            terminal.warn(note)
        terminal.print_json(found.to_dict())
    elif is_review and found.topics:
        from authoring.cli.topics_screen import TopicsScreen  # the prompts are slow to load

        TopicsScreen(found).run()
    else:
        topic_list.print_topics(found)
