"""The `add` command: write one phrase to a fixture or trigger set without a review."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NoReturn

from authoring.catalog.skills import Skill
from authoring.fixtures.attribution import Pick
from authoring.fixtures.edit import layout_warning
from authoring.fixtures.rules import Violation, missing_counts
from authoring.json_output import Json, with_schema
from authoring.review import writing
from authoring.review.cards import Card, CardMaker
from authoring.review.fixture_settings import min_confidence_of
from authoring.review.picks import (
    broken_rule,
    is_among,
    is_whole_prompt,
    needs_json,
    router_failure,
    target_problem,
    violations,
)
from authoring.state.cases import load_cases
from authoring.wording import shortened
from authoring.workspace import Workspace
from miner.errors import TrigmineError
from miner.records import Expectation
from miner.text.keys import one_line

ADD_SOURCES = ("obs", "guide", "intuition")


class FixtureExistsError(TrigmineError):
    """`init` was asked for a skill whose fixture is complete."""


def is_complete(workspace: Workspace, skill: Skill) -> bool:
    """Whether the skill has a fixture with enough positives and negatives."""
    return not any(missing_counts(skill.rows, workspace.settings.floors))


def require_incomplete(workspace: Workspace, skill: Skill) -> None:
    if is_complete(workspace, skill):
        raise FixtureExistsError(
            f"{workspace.show_path(skill.fixture_path)} already exists, and is complete."
        )


@dataclass(frozen=True, slots=True)
class AddOutcome:
    pick: Pick
    path: str
    added: bool  # False if the file held the row already
    router_failure: str | None  # why the routing in the logs would fail the row
    needs: tuple[int, int]  # the positives and the negatives that the fixture still lacks

    def to_dict(self) -> Json:
        return with_schema(
            {
                "skill": self.pick.skill,
                "path": self.path,
                "added": self.added,
                "phrase": self.pick.phrase,
                "label": self.pick.label,
                "target": self.pick.target,
                "attribution": asdict(self.pick.attribution) if self.added else None,
                "router_failure": self.router_failure,
                "needs": needs_json(self.needs),
            }
        )


def add_phrase(
    workspace: Workspace,
    skill: Skill,
    text: str,
    *,
    positive: bool,
    to: str | None,
    source: str,
    whole: bool,
) -> AddOutcome:
    if source not in ADD_SOURCES:
        raise TrigmineError(f"source: cannot use {source!r}. Use {', '.join(ADD_SOURCES)}.")
    if positive and to is not None:
        raise TrigmineError("`to` goes with a negative: a positive routes to the skill itself.")
    writing.require_folder(skill)
    card = _card(workspace, text, source)
    traffic = workspace.traffic() if source == "obs" else None
    cases = load_cases(workspace, traffic, typed=[text])
    pick = card.pick(skill.id, positive, _target(workspace, skill, to, source))
    known = writing.rows_on_disk(workspace)
    if not is_among(pick, known) and (broken := broken_rule(pick, known, whole=whole)):
        _refuse(workspace, skill.fixture_path, broken)
    edit = writing.write(workspace, skill, [pick])
    if broken := edit.refused.get(pick):
        _refuse(workspace, edit.path, broken)

    failure = router_failure(pick, min_confidence_of(skill), traffic)
    rows = list[Expectation](skill.rows)
    if edit.added:
        case = cases.decided(card.case(cases, skill.id, review=skill.id), pick.label, pick)
        cases.append([replace(case, written=True)])
        notes = violations(pick, known, whole=whole)
        workspace.warn(*(f"{note.message} {note.advice}" for note in notes))
        if not is_whole_prompt(pick):
            rows.append(pick)
            if skill.fixture and (warning := layout_warning(skill.fixture)):
                workspace.warn(warning)
        if failure:
            workspace.warn(f"Today's router would fail this test: {failure}.")
    needs = missing_counts(rows, workspace.settings.floors)
    return AddOutcome(pick, workspace.show_path(edit.path), bool(edit.added), failure, needs)


def _refuse(workspace: Workspace, path: Path, broken: Violation) -> NoReturn:
    raise TrigmineError(
        f"{workspace.show_path(path)} was not changed. {broken.message} {broken.advice}"
    )


def _card(workspace: Workspace, text: str, source: str) -> Card:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise TrigmineError("The phrase is not valid UTF-8. Check its encoding.") from error
    typed = CardMaker(workspace, None).typed(text, source)
    if not (phrase := typed.phrase):
        raise TrigmineError("The phrase is empty.")
    if phrase != one_line(text):
        workspace.warn(f'Masked, since fixtures go into git: "{phrase}"')
    if source != "obs":
        return typed
    min_users = workspace.settings.min_users
    if card := CardMaker(workspace, workspace.traffic()).logged(phrase):
        return card
    among = f" from at least {min_users} users (min_users)" if min_users > 1 else ""
    raise TrigmineError(
        f'"{shortened(phrase)}" is not in the logs{among}, so its source cannot be obs. '
        "Copy it exactly from `trigmine suggest`, or use --source intuition or guide."
    )


def _target(workspace: Workspace, skill: Skill, to: str | None, source: str) -> str | None:
    if to is None or to == "none":
        return None
    to = workspace.catalog.id_of(to, skill.plugin) or to
    routes = workspace.traffic().routes if source == "obs" else []
    targets = sorted({*workspace.catalog.skills, *filter(None, routes)})
    if problem := target_problem(skill.id, to, targets):
        raise TrigmineError(f"--to: {problem}")
    return to
