"""`trigmine export`: fixtures as other tools' trigger sets."""

from pathlib import Path

import click

from authoring import terminal
from authoring.cli.options import project_options, skill_argument
from authoring.exchange.json_sets import json_set, json_text
from authoring.exchange.promptfoo import promptfoo_config
from authoring.exchange.rows import Row, rows_of
from authoring.project.cases import Cases
from authoring.project.catalog import Skill
from authoring.project.output import print_text, write_file
from authoring.project.workspace import Workspace
from miner.errors import TrigmineError

FORMATS = ("skill-creator", "evals", "trigger-evals", "promptfoo")
DEFAULT_SHARE = 0.4


@click.command()
@skill_argument("name", required=False)
@click.option("--to", required=True, type=click.Choice(FORMATS), help="The format to write.")
@click.option("--output", metavar="PATH", help="Write here instead of to stdout.")
@click.option("--split", type=click.Choice(["train", "validation"]), help="Only this side.")
@click.option(
    "--validation-share",
    "share",
    metavar="0..1",
    type=float,
    help=f"With --split: the share for validation (default {DEFAULT_SHARE}).",
)
@project_options
def export(
    workspace: Workspace,
    name: str | None,
    to: str,
    output: str | None,
    split: str | None,
    share: float | None,
) -> None:
    """Write SKILL's fixture, or every fixture, in another tool's format.

    Phrases are masked, and one that was shortened in a review gets its full text back.

    Without SKILL, promptfoo gets one configuration. A JSON format holds one skill, so --output
    is then a folder for NAME.json files, and stdout gets one object with a set for each name.
    """
    if output == "":
        raise click.UsageError("--output is empty. Give a path, or leave the option out.")
    if share is not None and not (split and 0 < share < 1):
        raise click.UsageError("--validation-share needs --split, and a number between 0 and 1.")
    cases = Cases.load(workspace.root, terminal.warn)
    rows = {s.id: rows_of(s, cases, workspace.masker) for s in _skills(workspace, name)}
    if split:
        rows = _one_side(workspace, rows, split, share or DEFAULT_SHARE)

    if to == "promptfoo":
        text = promptfoo_config(rows)
    else:
        sets = {skill: json_set(to, skill, own) for skill, own in rows.items()}
        if name is None and output:
            for skill, document in sets.items():
                write_file(Path(output, f"{skill}.json"), json_text(document))
            _report(rows, output)
            return
        text = json_text(sets if name is None else next(iter(sets.values())))
    if output:
        write_file(Path(output), text)
        _report(rows, output)
    else:
        print_text(text)


def _skills(workspace: Workspace, name: str | None) -> list[Skill]:
    skills = list(workspace.catalog.skills.values()) if name is None else [workspace.skill(name)]
    for skill in skills:
        if skill.fixture_error:  # an export without it would pass for complete
            raise TrigmineError(f"{skill.fixture_error} Nothing was exported.")
    empty = [skill.id for skill in skills if not skill.expectations()]
    if len(empty) == len(skills):
        raise TrigmineError(
            f"{name or workspace.catalog.root} has no fixture phrases to export. "
            f"To add some: {workspace.command_line('suggest', name or '--all')}"
        )
    if empty:
        terminal.warn(f"Left out, with no fixture phrases: {', '.join(empty)}.")
    return [skill for skill in skills if skill.id not in empty]


def _one_side(
    workspace: Workspace, rows: dict[str, list[Row]], side: str, share: float
) -> dict[str, list[Row]]:
    from authoring.exchange.split import split_rows
    from miner.text.similar import Similarity

    similarity = Similarity(workspace.config.similarity, workspace.skill_names)
    kept = {skill: split_rows(own, share, similarity)[side] for skill, own in rows.items()}
    if thin := [skill for skill, own in kept.items() if len({r.should_trigger for r in own}) < 2]:
        terminal.warn(
            f"The {side} side lacks positives or negatives for {', '.join(thin)}. "
            "Add phrases that are unlike the others."
        )
    return kept


def _report(rows: dict[str, list[Row]], output: str) -> None:
    phrases = terminal.plural(sum(map(len, rows.values())), "phrase")
    skills = terminal.plural(len(rows), "skill")
    click.echo(f"Wrote {phrases} of {skills} to {terminal.visible(output)}", err=True)
