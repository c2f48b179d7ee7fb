"""Resolving git's conflicts in the files that the weekly loop changes."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from authoring.catalog.set_edits import merge_sets
from authoring.catalog.set_finder import SetFinder
from authoring.files import FileError, read_text, split_lines, update_file
from authoring.fixtures.conflicts import keep_both_sides
from authoring.git import is_conflict_marker, marker_line
from authoring.state.baseline import DEFAULT_BASELINE
from authoring.state.baseline_file import read_baseline_file
from authoring.state.cases import Cases
from authoring.workspace import Workspace
from miner.errors import TrigmineError


def conflicted_files(workspace: Workspace) -> dict[Path, Callable[[str], str]]:
    """The files with conflict markers, each with a function that resolves its text."""
    return {path: resolve for path, resolve in _resolvers(workspace) if _has_markers(path)}


def resolve_files(workspace: Workspace) -> list[Path]:
    """Resolve the conflicted files and return them. One that fails is left, with a warning."""
    resolved = []
    for path, resolve in conflicted_files(workspace).items():
        try:
            update_file(path, resolve)
            resolved.append(path)
        except TrigmineError as error:
            workspace.warn(workspace.show_diagnostic(error.diagnostic))
    workspace.reload_catalog()
    workspace.reload_trigger_sets()
    return resolved


def _resolvers(workspace: Workspace) -> Iterator[tuple[Path, Callable[[str], str]]]:
    def fixture(text: str, path: Path) -> str:
        cases = Cases.load(workspace.root, lambda _: None)  # the caller reads them again, and warns
        return keep_both_sides(text, path, cases.contested_phrases())

    # Read separately: `workspace.catalog` would warn of the conflicts about to be resolved.
    catalog = workspace.read_catalog()
    finder = SetFinder(workspace.root, catalog, workspace.warn)
    for skill in catalog.skills.values():
        if skill.fixture_error:
            yield skill.fixture_path, partial(fixture, path=skill.fixture_path)
        for path in finder.find(skill)[1]:
            yield path, partial(merge_sets, path=path)
    baseline = workspace.root / DEFAULT_BASELINE
    yield baseline, lambda _: read_baseline_file(baseline).text()
    # Git merges these files by itself, unless the merge was made without .gitattributes.
    for records in sorted(baseline.parent.glob("*.jsonl")):
        yield records, _without_markers


def _has_markers(path: Path) -> bool:
    try:
        return marker_line(split_lines(read_text(path))) is not None
    except FileError:
        return False


def _without_markers(text: str) -> str:
    return "".join(line for line in split_lines(text) if not is_conflict_marker(line))
