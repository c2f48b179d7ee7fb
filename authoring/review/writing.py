"""Writing picks to files. The rules are checked again on the text that is about to change."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import ne
from pathlib import Path

from authoring.catalog.set_documents import TriggerSetError
from authoring.catalog.set_edits import add_query, remove_queries
from authoring.catalog.skills import Skill
from authoring.catalog.trigger_sets import (
    read_trigger_set,
)
from authoring.files import create_file, read_text, update_file
from authoring.fixtures.attribution import Pick
from authoring.fixtures.document import (
    FixtureRow,
    parse_fixture,
    read_fixture,
)
from authoring.fixtures.edit import add_phrases, comparable, remove_rows
from authoring.fixtures.rules import Violation
from authoring.review.fixture_settings import default_scaffold
from authoring.review.picks import broken_rule, is_among, is_whole_prompt
from authoring.wording import without_hidden
from authoring.workspace import Workspace
from miner.errors import TrigmineError
from miner.records import Expectation

_NEW_TRIGGER_SETS = ("evals/trigger-evals.json", "evals/trigger-evals-picked.json")


@dataclass(frozen=True, slots=True)
class Edit:
    """The change that picks make to one file. A pick neither added nor refused was there before."""

    path: Path
    before: str
    after: str
    added: tuple[Pick, ...]
    refused: dict[Pick, Violation]


def rows_on_disk(workspace: Workspace) -> list[Expectation]:
    """Every fixture row as it is now, masked."""
    workspace.reload_catalog()
    return workspace.catalog.expectations()


def preview(
    workspace: Workspace, skill: Skill, picks: Sequence[Pick], scaffold: str | None = None
) -> Edit:
    """The edit that `write` would make to the fixture now."""
    others = _other_rows(workspace, skill)
    if skill.fixture_path.exists():
        return _edit(workspace, skill, read_fixture(skill.fixture_path).text, picks, others)
    text = scaffold or default_scaffold(workspace, skill)
    return replace(_edit(workspace, skill, text, picks, others), before="")


def write(
    workspace: Workspace, skill: Skill, picks: Sequence[Pick], scaffold: str | None = None
) -> Edit:
    """Add the picks to one file: the skill's trigger set if they are whole prompts, or its fixture.

    A fixture is created with its first phrase, from `scaffold` if that is given. One that someone
    else created in the meantime is added to, never replaced.
    """
    workspace.warn_if_installed(skill)
    if not skill.is_invocable and any(pick.is_positive for pick in picks):
        workspace.warn(f"The model may not invoke {skill.id}, so its positives can never pass.")
    if is_whole_prompt(picks[0]):
        return _write_trigger_set(workspace, skill, picks)
    if not skill.fixture_path.exists():
        if (edit := preview(workspace, skill, picks, scaffold)).added:
            create_file(edit.path, edit.after)
            workspace.reload_catalog()
        return edit

    others = _other_rows(workspace, skill)
    edits = []

    def change(text: str) -> str:
        edits.append(_edit(workspace, skill, text, picks, others))
        return edits[-1].after

    update_file(skill.fixture_path, change)
    workspace.reload_catalog()
    return edits[-1]


def require_folder(skill: Skill) -> None:
    if skill.is_command:
        raise TrigmineError(
            f"{skill.id} is a command, which has no folder for tests. To test it, move it to "
            f"skills/{skill.folder_name}/SKILL.md.",
            skill.path,
        )


def trigger_set_path(workspace: Workspace, skill: Skill) -> Path:
    """The file for prompts too long for a fixture: an editable trigger set, or a new one."""
    sets = workspace.trigger_sets(skill)
    unusable = {found.path for found in sets if not found.is_editable}
    paths = (*(found.path for found in sets), *(skill.folder / new for new in _NEW_TRIGGER_SETS))
    return next(path for path in paths if path not in unusable)


def _write_trigger_set(workspace: Workspace, skill: Skill, picks: Sequence[Pick]) -> Edit:
    path = trigger_set_path(workspace, skill)
    if not path.exists():
        first = {"query": without_hidden(picks[0].phrase), "should_trigger": picks[0].is_positive}
        create_file(path, json.dumps([first], indent=2, ensure_ascii=False) + "\n")
        before, added = "", [picks[0]]
    else:
        before, added = read_text(path), []
    found, refused = read_trigger_set(path, skill.id), {}
    for pick in picks:
        try:
            if add_query(found, pick.phrase, pick.is_positive):
                added.append(pick)
        except TriggerSetError as error:
            refused[pick] = Violation("trigger_set", str(error), "")
    workspace.reload_trigger_sets()
    return Edit(path, before, read_text(path), tuple(added), refused)


def remove(workspace: Workspace, pick: Pick) -> list[Path]:
    """Take a written pick out of its fixture or trigger set. Returns the files that held it."""
    if (skill := workspace.catalog.skills.get(pick.skill)) is None:
        return []

    def is_phrase(row: Expectation) -> bool:
        return (comparable(row.phrase), row.is_positive) == (
            comparable(pick.phrase),
            pick.is_positive,
        )

    def is_row(row: FixtureRow) -> bool:
        return is_phrase(test := skill.test_in(row)) and test.target == pick.target

    changes: dict[Path, Callable[[str], str]] = {}
    if is_whole_prompt(pick):
        for found in (one for one in workspace.trigger_sets(skill) if one.is_editable):
            changes[found.path] = partial(
                remove_queries, is_unwanted=is_phrase, path=found.path, mask=skill.mask
            )
    elif (path := skill.fixture_path).exists():
        changes[path] = partial(remove_rows, is_unwanted=is_row, path=path)
    changed = [path for path, change in changes.items() if ne(*update_file(path, change))]
    workspace.reload_catalog()
    workspace.reload_trigger_sets()
    return changed


def _edit(
    workspace: Workspace,
    skill: Skill,
    text: str,
    picks: Sequence[Pick],
    others: Sequence[Expectation],
) -> Edit:
    path = skill.fixture_path
    known = [*others, *map(skill.test_in, parse_fixture(text, path).entries)]
    added, refused = [], {}
    for pick in picks:
        if is_among(pick, known):
            continue
        if broken := broken_rule(pick, known):
            refused[pick] = broken
        else:
            added.append(pick)
            known.append(pick)
    after = add_phrases(text, added, path) if added else text
    return Edit(path, text, after, tuple(added), refused)


def _other_rows(workspace: Workspace, skill: Skill) -> list[Expectation]:
    return [row for row in rows_on_disk(workspace) if row.skill != skill.id]
