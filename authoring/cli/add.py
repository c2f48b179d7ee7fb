"""`trigmine add`: one decision, without prompts."""

from dataclasses import asdict, replace

import click

from authoring import terminal
from authoring.cli.options import mining_options, skill_argument
from authoring.fixtures.edit import layout_warning
from authoring.project.cases import Cases
from authoring.project.workspace import Workspace
from authoring.review import display, writing
from authoring.review.cards import Card, CardMaker
from authoring.review.picks import router_failure, target_problem, violations
from miner.errors import TrigmineError
from miner.text.lines import one_line


@click.command()
@skill_argument("name")
@click.option("--positive", metavar="TEXT", multiple=True, help="A phrase that must route here.")
@click.option("--negative", metavar="TEXT", multiple=True, help="A phrase that must not.")
@click.option(
    "--to", metavar="TARGET", help="Where a negative belongs: a skill, or none (default)."
)
@click.option(
    "--source",
    type=click.Choice(["obs", "guide", "intuition"]),
    default="intuition",
    help="Where the phrase is from (default intuition). obs is checked against the logs.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON.")
@mining_options
def add(
    workspace: Workspace,
    name: str,
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    to: str | None,
    source: str,
    as_json: bool,
) -> None:
    """Add one phrase to SKILL's fixture, without prompts. Adding it again changes nothing."""
    # Repeats are collected only to be refused: click would keep the last and drop the rest.
    if len(positive + negative) != 1:
        raise click.UsageError("Give one phrase: --positive TEXT or --negative TEXT.")
    if positive and to is not None:
        raise click.UsageError("--to goes with --negative: a positive routes to SKILL itself.")
    skill = workspace.skill(name)
    writing.require_readable(skill)
    if skill.fixture is None:
        command = workspace.command_line("init", name)
        raise TrigmineError(f"{skill.id} has no fixture yet. To start one: {command}")
    path = workspace.show_path(skill.fixture_path)
    cases = Cases.load(workspace.root, terminal.warn)

    card = _card(workspace, (positive + negative)[0], source)
    pick = card.pick(skill.id, bool(positive), _target(workspace, skill.id, to, source))
    known = writing.rows_on_disk(workspace, [skill])
    edit = writing.write(workspace, skill, [pick])
    if broken := edit.refused.get(pick):
        raise TrigmineError(f"{path} was not changed. {broken.message} {broken.way_forward}")

    traffic = workspace.traffic() if source == "obs" else None
    failure = router_failure(pick, skill.fixture.min_confidence, traffic)
    if edit.added:
        case = cases.decided(card.case(cases, skill.id, review=skill.id), pick.label, pick)
        cases.append([replace(case, written=True)])
        for note in violations(pick, known):
            terminal.warn(f"{note.message} {note.way_forward}")
        if warning := layout_warning(skill.fixture):
            terminal.warn(warning)
        if failure:
            terminal.warn(f"Today's router would fail this test: {failure}.")

    if as_json:
        terminal.print_json(
            {
                "skill": skill.id,
                "path": path,
                "added": bool(edit.added),
                "phrase": pick.phrase,
                "label": pick.label,
                "target": pick.target,
                "attribution": asdict(pick.attribution) if edit.added else None,
                "router_failure": failure,
            }
        )
    elif edit.added:
        display.line(f"Added to {path} as a {pick.label}: {display.pick_text(pick)}")
    else:
        display.line(f"Already in {path} as a {pick.label}: {display.pick_text(pick)}")


def _card(workspace: Workspace, text: str, source: str) -> Card:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise TrigmineError("The phrase is not valid UTF-8. Check its encoding.") from error
    phrase = workspace.masker.mask(one_line(text))
    if not phrase:
        raise click.UsageError("The phrase is empty.")
    if phrase != one_line(text):
        terminal.warn(f'Masked, since fixtures go into git: "{phrase}"')
    if source != "obs":
        return Card(phrase, source, phrase)
    min_users = workspace.config.min_users
    if card := CardMaker(workspace.traffic(), min_users).logged(phrase):
        return card
    among = f" from at least {min_users} users (min_users)" if min_users > 1 else ""
    raise TrigmineError(
        f'"{display.shortened(phrase)}" is not in the logs{among}, so its source cannot be obs. '
        "Copy it exactly from `trigmine suggest`, or use --source intuition or guide."
    )


def _target(workspace: Workspace, skill: str, to: str | None, source: str) -> str | None:
    if to is None or to == "none":
        return None
    routes = workspace.traffic().routes if source == "obs" else []
    targets = sorted({*workspace.catalog.skills, *filter(None, routes)})
    if problem := target_problem(skill, to, targets):
        raise TrigmineError(f"--to: {problem}")
    return to
