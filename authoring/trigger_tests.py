"""Trigger tests from Python. This is trigmine's one public module."""

import errno
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from authoring.fixtures.document import Fixture, FixtureError, read_fixture
from authoring.fixtures.encoding import read_text
from authoring.fixtures.rules import are_paraphrase_distinct
from authoring.project.catalog import load_catalog
from authoring.project.skill import FIXTURE_FILE, load_skill
from authoring.project.workspace import Workspace
from authoring.runner.answers import Answer, Router, RouterError, read_answer
from authoring.runner.judging import Row
from authoring.runner.python_worker import call
from authoring.runner.routers import DEFAULT_TIMEOUT, choose_routers
from authoring.runner.run import SkillRun, run_suites
from authoring.runner.suites import Suite, catalog_suites, fixture_suite

__all__ = [
    "ClassificationResult",
    "RouterError",
    "TriggerTestResult",
    "TriggerTestRow",
    "are_paraphrase_distinct",
    "load_fixture",
    "run_all",
    "run_for_skill",
    "validate_confidence_relationship",
]

Classify = Callable[[str], object]

# Used when a call names none. The convention's own tests replace this attribute.
classify: Classify | None = None


@dataclass(frozen=True)
class ClassificationResult:
    skill_id: str | None
    confidence: float | None
    error: str | None = None  # set when the router gave no decision


@dataclass(frozen=True)
class TriggerTestRow:
    phrase: str
    expected_skill: str | None  # None for a negative that names no skill
    is_positive: bool


@dataclass(frozen=True)
class TriggerTestResult:
    skill_id: str
    classifier_version: str
    rows: list[tuple[TriggerTestRow, ClassificationResult, bool]]
    error: str | None = None  # why the fixture could not be run

    @property
    def passed(self) -> bool:
        return bool(self.rows) and not self.failures

    @property
    def failures(self) -> list[tuple[TriggerTestRow, ClassificationResult]]:
        return [(row, result) for row, result, has_passed in self.rows if not has_passed]


def load_fixture(path: Path) -> tuple[dict[str, Any], list[TriggerTestRow]]:
    """The frontmatter and the rows. Raises FileNotFoundError, or ValueError if unreadable."""
    fixture = _read(Path(path))
    frontmatter = {**fixture.frontmatter, "min_confidence": fixture.min_confidence}
    skill_id = frontmatter.get("skill_id") or Path(path).absolute().parent.parent.name
    return frontmatter, [
        TriggerTestRow(e.phrase, skill_id if e.is_positive else e.target, e.is_positive)
        for e in fixture.entries
    ]


def run_for_skill(skill_path: Path, classify: Classify | None = None) -> TriggerTestResult:
    """Run one skill's fixture. Raises as `load_fixture` does.

    Without `classify`, the router is the first in the skill's trigmine.yaml, else replay.
    """
    folder = Path(skill_path)
    _read(folder / FIXTURE_FILE)
    skill = load_skill(folder)
    return _result(_run([fixture_suite(skill)], folder, classify, skill.warnings)[0])


def run_all(catalog_root: Path, classify: Classify | None = None) -> dict[str, TriggerTestResult]:
    """A result for each skill with a fixture, by name. An unreadable fixture is a failed one."""
    root = Path(catalog_root)
    _require(root)
    catalog = load_catalog(root)
    runs = _run(catalog_suites(catalog), root, classify, catalog.warnings)
    return {run.skill.id: _result(run) for run in runs}


def validate_confidence_relationship(min_confidence: float, defer_below: float) -> bool:
    """A fixture must not accept a confidence at which its skill would defer."""
    return min_confidence >= defer_below


@dataclass(frozen=True)
class _FunctionRouter:
    """Called in this thread, so that mocks, breakpoints and pytest's own timeouts work."""

    function: Classify
    name: str = "classify"

    def ask(self, phrases: Sequence[str]) -> list[Answer]:
        return [read_answer(call(self.function, phrase)) for phrase in phrases]


def _require(path: Path) -> None:
    if not os.path.lexists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))


def _read(path: Path) -> Fixture:
    _require(path)
    try:
        fixture = read_fixture(path)
    except FixtureError as error:
        raise ValueError(_no_frontmatter(path) if _lacks_fence(path) else str(error)) from error
    if fixture.block is None:
        raise ValueError(_no_frontmatter(path))
    return fixture


def _lacks_fence(path: Path) -> bool:
    try:
        return not read_text(path)[0].lstrip("\ufeff \t\r\n").startswith("---")
    except FixtureError:
        return False


def _no_frontmatter(path: Path) -> str:
    return f"{path}: missing frontmatter. Put skill_id between two '---' lines at the very top."


def _run(
    suites: list[Suite], start: Path, function: Classify | None, doubts: Sequence[str]
) -> Sequence[SkillRun]:
    router: Router
    version = None
    if function := function or classify:
        router = _FunctionRouter(function)
    else:
        workspace = Workspace(start)
        router = choose_routers(workspace, (), DEFAULT_TIMEOUT)[0]
        version = workspace.config.classifier_version
    runs = run_suites(suites, router, default_version=version).skills
    for doubt in (*doubts, *(f"{run.skill.id}: {text}" for run in runs for text in run.warnings)):
        warnings.warn(doubt, stacklevel=3)
    return runs


def _result(run: SkillRun) -> TriggerTestResult:
    skill = run.skill
    if skill.fixture and skill.fixture.block is None:
        return TriggerTestResult(skill.id, "unknown", [], _no_frontmatter(skill.fixture_path))
    return TriggerTestResult(skill.id, run.classifier_version, list(map(_row, run.rows)), run.error)


def _row(row: Row) -> tuple[TriggerTestRow, ClassificationResult, bool]:
    error = row.reason if row.verdict in ("error", "unknown") else None
    return (
        TriggerTestRow(row.entry.phrase, row.expected_skill, row.entry.is_positive),
        ClassificationResult(row.routed_to, row.answer.confidence, error),
        row.verdict == "pass",
    )


if __name__ == "__main__":
    # The convention's CI gate runs its module this way. Doing nothing would pass that gate.
    sys.stderr.write("error: this module is for importing. Run: trigmine test --skills DIR\n")
    sys.exit(2)
