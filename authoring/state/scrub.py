"""Removing text that should not be in git from the files in .trigmine/."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from authoring.catalog.skills import FixtureTest
from authoring.catalog.trigger_sets import TriggerQuery
from authoring.files import update_file
from authoring.json_output import JsonResult
from authoring.state.baseline import DEFAULT_BASELINE
from authoring.state.baseline_file import migrate_names, read_baseline_file
from authoring.state.cases import Cases
from authoring.workspace import Workspace


@dataclass(frozen=True)
class Scrubbed(JsonResult):
    """What `Project.scrub` did."""

    changed: tuple[str, ...]  # files
    to_edit: tuple[str, ...]  # fixtures and trigger sets with a phrase that masking would change


def scrub(workspace: Workspace) -> Scrubbed:
    mask, changed = workspace.mask, []
    cases = Cases.load(workspace.root, lambda _: None)  # a warning would only advise running scrub
    if cases.path.exists() and cases.scrub(mask):
        changed.append(cases.path)
    if (baseline := workspace.root / DEFAULT_BASELINE).exists():
        before, after = update_file(
            baseline, lambda _: migrate_names(workspace, read_baseline_file(baseline)).text()
        )
        changed += [baseline] if after != before else []
    # Test files are the user's own text, so they are listed and not changed.
    to_edit = []
    for skill in workspace.read_catalog().skills.values():
        files: dict[Path, Sequence[FixtureTest | TriggerQuery]] = {skill.fixture_path: skill.rows}
        files |= {found.path: found.queries for found in workspace.trigger_sets(skill)}
        for path, rows in files.items():
            if any(row.phrase != row.unmasked_phrase for row in rows):
                to_edit.append(path)
    return Scrubbed(*(tuple(map(workspace.show_path, paths)) for paths in (changed, to_edit)))
