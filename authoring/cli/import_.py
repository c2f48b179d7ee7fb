"""`trigmine import`: review a trigger set, or the marks made in the HTML report."""

from pathlib import Path

import click
from click.shell_completion import CompletionItem

from authoring.cli import display, terminal
from authoring.cli.options import (
    command_line,
    complete_skill,
    json_option,
    mining_options,
    revisit_option,
)
from authoring.cli.terminal import say
from authoring.project import Project
from authoring.review.imports import ImportPlan, MarksImport, OfferedMark
from authoring.review.triage import Triage
from authoring.wording import plural, shortened, visible


def _complete_import(
    context: click.Context, argument: click.Parameter, start: str
) -> list[str] | list[CompletionItem]:
    skills = [] if context.params.get("words") else complete_skill(context, argument, start)
    return skills or [CompletionItem(start, type="file")]


@click.command("import")
@click.argument("words", metavar="[SKILL] FILE", nargs=-1, shell_complete=_complete_import)
@click.option("--marks", metavar="JSON", help="The marks as JSON, copied from the HTML report.")
@revisit_option("phrases")
@json_option("List the phrases as JSON.")
@mining_options
def import_(
    project: Project, words: tuple[str, ...], marks: str | None, revisit: bool, as_json: bool
) -> None:
    """Review the marks saved from the HTML report, or a trigger set for SKILL.

    A trigger set is JSON, JSON Lines, YAML or CSV, with a query and `should_trigger` or
    `expected_skill` in each item, or is Rasa's nlu.yml. What FILE says is shown as evidence; you
    decide on each phrase. With --json, or without a terminal, the phrases are listed and nothing
    is changed.
    """
    if len(words) not in ((1, 2) if marks is None else (0,)):
        raise click.UsageError("Give a FILE of marks, or a SKILL and the FILE of its trigger set.")
    file = Path(words[-1]) if words else None
    if file and (not file.exists() or file.is_dir()):
        raise click.UsageError(f"FILE {visible(str(file))!r} does not exist, or is a folder.")
    plan: ImportPlan
    if file and len(words) == 2:
        plan = project.import_(words[0], file, revisit=revisit)
    else:
        plan = project.import_marks(file, text=marks or "", revisit=revisit)
    if as_json:
        terminal.print_json(plan.to_dict())
    elif terminal.is_interactive():
        _review(project, plan, command_line("import", *(words or ("--marks", marks or ""))))
    else:
        _say_summary(plan)
        _list(plan)


def _review(project: Project, plan: ImportPlan, resume: str) -> None:
    # The prompts are slow to load.
    from authoring.cli.skill_screen import SkillScreen
    from authoring.cli.triage_screen import TriageScreen

    review = project.review_import(plan)
    _say_summary(plan)
    if isinstance(review, Triage):
        assert isinstance(plan, MarksImport)
        TriageScreen(review, "Confirm each mark, or change it.", plan.cards, resume).run()
    elif review.is_empty:
        say("Nothing is left to decide, so no fixture was changed.")
    else:
        SkillScreen(review, resume).run()


def _say_summary(plan: ImportPlan) -> None:
    total, left = len(plan.offered) + sum(plan.skipped.values()), f"{len(plan.offered):,} to review"
    skipped = [f"{n:,} {plan.skip_reasons[reason]}" for reason, n in plan.skipped.items() if n]
    if isinstance(plan, MarksImport):
        say(f"{plural(total, 'mark')}, {left}.", "bold")
        for reason in skipped:
            say(f"Skipped: {reason}.")
    else:
        say(f"{plan.file}: {plural(total, 'phrase')}, {left}.", "bold")
        if skipped:
            say(f"Skipped: {', '.join(skipped)}.")


def _list(plan: ImportPlan) -> None:
    for one in plan.offered:
        if isinstance(one, OfferedMark):
            say(display.excerpt(one.phrase), indent=2)
            say(f"went to {one.route or 'no skill'}, marked {one.belongs or 'no skill'}", indent=4)
        else:
            label = "should trigger" if one.should_trigger else "should not trigger"
            say(f'{one.item}. {label}: "{shortened(one.phrase)}"', indent=2)
    say("Nothing was changed. Run this in a terminal to decide.", "dim")
