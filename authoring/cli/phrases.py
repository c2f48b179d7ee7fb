"""The commands that move phrases into a fixture and out, from triage to export.

The review is imported where it starts, since its prompts are slow to load.
"""

from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from authoring.cli import display, terminal
from authoring.cli.options import (
    command_line,
    complete_skill,
    mining_options,
    overwrite_option,
    project_options,
    ranking_options,
    skill_argument,
)
from authoring.project import Project
from authoring.review.given import ADD_SOURCES, NoFixtureError
from authoring.testing.export import DEFAULT_SHARE, FORMATS, SIDES, NothingToExportError
from authoring.wording import plural, visible
from miner.errors import TrigmineError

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
    project: Project,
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
    if as_json:
        terminal.print_json(project.suggest(name, limit=limit, revisit=revisit).to_dict())
    elif not terminal.is_interactive():
        display.suggestions(project.suggest(name, limit=limit, revisit=revisit))
    else:
        from authoring.cli.review import review_all, run_review

        if name is None:
            review_all(project, limit=limit, revisit=revisit)
        else:
            run_review(project.review(name, limit=limit, revisit=revisit))


@click.command()
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(min=1),
    default=20,
    help="Cards to list with --json or without a terminal (default 20).",
)
@revisit_option
@click.option("--json", "as_json", is_flag=True, help="List the cards as JSON.")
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
        from authoring.cli.triage import run_triage

        project.workspace.offer_model()
        run_triage(project.triage(revisit=revisit))


@click.command()
@skill_argument("name")
@limit_option
@revisit_option
@ranking_options
def init(project: Project, name: str, limit: int, revisit: bool) -> None:
    """Start a fixture for SKILL, with at least 3 positives and 3 negatives.

    Phrases come from the logs, if there are any, and from you.
    """
    path = project.workspace.skill(name).fixture_path
    if path.exists():
        raise TrigmineError(
            f"{project.workspace.show_path(path)} already exists, and init never "
            f"overwrites. To add to it: {command_line('suggest', name)}"
        )
    if not terminal.is_interactive():
        raise TrigmineError(
            "init asks questions, so it needs a terminal; nothing was written. "
            f"To list the candidates without one: {command_line('suggest', name)}"
        )

    from authoring.cli.review import run_review

    run_review(project.review(name, limit=limit, revisit=revisit))


@click.command()
@skill_argument("name")
@click.option("--positive", metavar="TEXT", multiple=True, help="A phrase that must route here.")
@click.option("--negative", metavar="TEXT", multiple=True, help="A phrase that must not.")
@click.option(
    "--to", metavar="TARGET", help="Where a negative belongs: a skill, or none (default)."
)
@click.option(
    "--source",
    type=click.Choice(ADD_SOURCES),
    default="intuition",
    help="Where the phrase is from (default intuition). obs is checked against the logs.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON.")
@mining_options
def add(
    project: Project,
    name: str,
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    to: str | None,
    source: str,
    as_json: bool,
) -> None:
    """Add one phrase to SKILL's fixture, without prompts. Adding it again changes nothing."""
    # Repeats are collected only to be refused: click would keep the last and drop the rest.
    if len(phrases := positive + negative) != 1:
        raise click.UsageError("Give one phrase: --positive TEXT or --negative TEXT.")
    if positive and to is not None:
        raise click.UsageError("--to goes with --negative: a positive routes to SKILL itself.")
    try:
        outcome = project.add(name, phrases[0], positive=bool(positive), to=to, source=source)
    except NoFixtureError as error:
        skill, command = project.workspace.skill(name).id, command_line("init", name)
        raise TrigmineError(f"{skill} has no fixture yet. To start one: {command}") from error
    if as_json:
        terminal.print_json(outcome.to_dict())
    else:
        lead, pick = "Added to" if outcome.added else "Already in", outcome.pick
        terminal.line(f"{lead} {outcome.path} as a {pick.label}: {display.pick_text(pick)}")


def _complete_import(
    context: click.Context, argument: click.Parameter, start: str
) -> list[str] | list[CompletionItem]:
    skills = [] if context.params.get("words") else complete_skill(context, argument, start)
    return skills or [CompletionItem(start, type="file")]


@click.command("import")
@click.argument("words", metavar="[SKILL] FILE", nargs=-1, shell_complete=_complete_import)
@click.option("--marks", metavar="JSON", help="The marks themselves, as the page copies them.")
@click.option("--revisit", is_flag=True, help="Offer the phrases that were decided earlier too.")
@click.option("--json", "as_json", is_flag=True, help="List the phrases as JSON.")
@mining_options
def import_(
    project: Project, words: tuple[str, ...], marks: str | None, revisit: bool, as_json: bool
) -> None:
    """Review the marks saved from the report's page, or a trigger set for SKILL.

    A trigger set is JSON: a list of {query, should_trigger}, with or without ids, or
    {skill_name, evals}. What FILE says is shown as evidence; you decide on each phrase. With
    --json, or without a terminal, the phrases are listed and nothing is changed.
    """
    if len(words) not in ((1, 2) if marks is None else (0,)):
        raise click.UsageError("Give a FILE of marks, or a SKILL and the FILE of its trigger set.")
    file = Path(words[-1]) if words else None
    if file and (not file.exists() or file.is_dir()):
        raise click.UsageError(f"FILE {visible(str(file))!r} does not exist, or is a folder.")
    if file and len(words) == 2:
        _import_set(project, words[0], file, revisit, as_json)
        return
    found = project.import_marks(file, text=marks or "", revisit=revisit)
    if as_json:
        terminal.print_json(found.to_dict())
    elif not terminal.is_interactive():
        display.marks_listing(found)
    else:
        from authoring.cli.triage import run_triage

        display.marks_summary(found)
        run_triage(
            project.triage(candidates=list(found.cards)),
            "Confirm each mark, or answer otherwise.",
            found.cards,
            resume=command_line("import", *(words or ("--marks", marks or ""))),
        )


def _import_set(project: Project, name: str, file: Path, revisit: bool, as_json: bool) -> None:
    plan = project.import_(name, file, revisit=revisit)
    if as_json:
        terminal.print_json(plan.to_dict())
    elif not terminal.is_interactive():
        display.import_listing(plan)
    else:
        from authoring.cli.review import run_review

        review = project.review_import(plan)
        display.import_summary(plan)
        if review.is_empty:
            terminal.say("Nothing is left to decide, so no fixture was changed.")
        else:
            run_review(review, resume=command_line("import", name, str(file)))


@click.command()
@skill_argument("skill", required=False)
@click.option("--to", required=True, type=click.Choice(FORMATS), help="The format to write.")
@click.option("--output", metavar="PATH", help="Write here instead of to stdout.")
@click.option("--split", type=click.Choice(SIDES), help="Only this side.")
@click.option(
    "--validation-share",
    metavar="0..1",
    type=float,
    help=f"With --split: the share for validation (default {DEFAULT_SHARE}).",
)
@overwrite_option
@project_options
def export(
    project: Project, skill: str | None, output: str | None, yes: bool, **options: Any
) -> None:
    """Write SKILL's fixture, or every fixture, in another tool's format.

    Phrases are masked.

    Without SKILL, promptfoo gets one configuration. A JSON format holds one skill, so --output
    is then a folder for NAME.json files, and stdout gets one object with a set for each name.
    """
    if output == "":
        raise click.UsageError("--output is empty. Give a path, or leave the option out.")
    try:
        exported = project.export(
            skill, output=output, overwrite=terminal.may_overwrite(yes), **options
        )
    except NothingToExportError as error:
        command = command_line("suggest", skill or "--all")
        raise TrigmineError(f"{error} To add some: {command}") from error
    if output:
        phrases = plural(sum(map(len, exported.rows.values())), "phrase")
        skills = plural(len(exported.rows), "skill")
        click.echo(f"Wrote {phrases} of {skills} to {visible(output)}", err=True)
    else:
        terminal.print_text(exported.text)
