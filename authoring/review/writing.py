"""From picks to fixtures. The rules are checked again on the text that is about to change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from authoring.fixtures.document import Fixture, FixtureError, parse_fixture, read_fixture
from authoring.fixtures.edit import Addition, add_phrases
from authoring.fixtures.files import create_file, update_file
from authoring.fixtures.rules import MIN_PHRASES, Violation
from authoring.project.case_records import Pick
from authoring.project.catalog import Skill
from authoring.project.workspace import Workspace
from authoring.review.picks import is_among, violations
from miner.errors import TrigmineError
from miner.evidence.records import Expectation


@dataclass(frozen=True, slots=True)
class Edit:
    """What some picks do to one fixture. Those neither added nor refused were there already."""

    path: Path
    before: str
    after: str
    added: tuple[Pick, ...]
    refused: dict[Pick, Violation]


def require_readable(skill: Skill) -> None:
    if skill.fixture_error:
        raise FixtureError(skill.fixture_error)


def review_command(workspace: Workspace, skill: Skill) -> str:
    """The command that reviews this skill with the same catalog, logs and options."""
    name = skill.id
    catalog = workspace.skills_folder
    if not (catalog and skill.folder.resolve().is_relative_to(catalog.resolve())):
        name = workspace.show_path(skill.folder)
    return workspace.command_line("suggest" if skill.fixture_path.exists() else "init", name)


def rows_on_disk(workspace: Workspace, skills: Iterable[Skill]) -> list[Expectation]:
    """Every fixture row as it is now, masked; `skills` may lie outside the catalog."""
    workspace.reload_catalog()
    return rows_loaded(workspace, skills)


def rows_loaded(workspace: Workspace, skills: Iterable[Skill]) -> list[Expectation]:
    """The same, as the catalog was when it was loaded."""
    rows = workspace.expectations()
    for skill in skills:
        listed = workspace.catalog.skills.get(skill.id)
        if listed is None or listed.folder != skill.folder:
            rows = [row for row in rows if row.skill != skill.id]
            if skill.fixture_path.exists():
                rows += _rows_of(workspace, skill, read_fixture(skill.fixture_path))
    return rows


def preview(
    workspace: Workspace, skill: Skill, picks: Sequence[Pick], scaffold: str | None = None
) -> Edit:
    """The edit that `write` would make now. `scaffold` is the text of a fixture to be created."""
    others = _other_rows(workspace, skill)
    if scaffold is not None and not skill.fixture_path.exists():
        return replace(_edit(workspace, skill, scaffold, picks, others), before="")
    return _edit(workspace, skill, read_fixture(skill.fixture_path).text, picks, others)


def write(
    workspace: Workspace, skill: Skill, picks: Sequence[Pick], scaffold: str | None = None
) -> Edit:
    """A fixture that someone else created in the meantime is added to, never replaced."""
    if scaffold is not None and not skill.fixture_path.exists():
        edit = preview(workspace, skill, picks, scaffold)
        positives = sum(pick.is_positive for pick in edit.added)
        if min(positives, len(edit.added) - positives) < MIN_PHRASES:
            raise TrigmineError(
                f"{workspace.show_path(edit.path)} was not created: other fixtures changed, and "
                f"too few picks still keep the rules. To go on: {review_command(workspace, skill)}"
            )
        create_file(edit.path, edit.after)
        return edit

    others = _other_rows(workspace, skill)
    edits = []

    def change(text: str) -> str:
        edits.append(_edit(workspace, skill, text, picks, others))
        return edits[-1].after

    update_file(skill.fixture_path, change)
    return edits[-1]


def _edit(
    workspace: Workspace,
    skill: Skill,
    text: str,
    picks: Sequence[Pick],
    others: Sequence[Expectation],
) -> Edit:
    path = skill.fixture_path
    known = [*others, *_rows_of(workspace, skill, parse_fixture(text, path))]
    added, refused = [], {}
    for pick in picks:
        if is_among(pick, known):
            continue
        if broken := [violation for violation in violations(pick, known) if violation.blocking]:
            refused[pick] = broken[0]
        else:
            added.append(pick)
            known.append(pick.expectation)
    additions = [Addition(p.phrase, p.is_positive, p.target, p.attribution) for p in added]
    after = add_phrases(text, additions, path) if additions else text
    return Edit(path, text, after, tuple(added), refused)


def _other_rows(workspace: Workspace, skill: Skill) -> list[Expectation]:
    return [row for row in rows_on_disk(workspace, ()) if row.skill != skill.id]


def _rows_of(workspace: Workspace, skill: Skill, fixture: Fixture) -> list[Expectation]:
    return [
        Expectation(
            skill.id,
            workspace.masker.mask(entry.phrase),
            entry.is_positive,
            entry.target,
            fixture.min_confidence,
        )
        for entry in (*fixture.positives, *fixture.negatives)
    ]
