"""Running trigger tests from Python, with the names that the fixture convention specifies."""

import errno
import logging
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from authoring.catalog.folders import FIXTURE_FILE
from authoring.catalog.loading import load_catalog
from authoring.catalog.skills import Catalog, load_skill
from authoring.files import FileError, read_text
from authoring.fixtures.document import Fixture, read_fixture
from authoring.fixtures.rules import are_paraphrase_distinct
from authoring.routers.answers import Router, RouterError
from authoring.routers.choice import CatalogRouter, choose_routers, make_router
from authoring.routers.function import Classify, FunctionRouter
from authoring.testing.judging import (
    JudgedRow,
    Suite,
    SuiteRun,
    catalog_suites,
    fixture_suite,
    run_suites,
)
from authoring.workspace import Workspace
from miner.records import Decision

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

# The default for the `classify` argument. The convention's own tests replace this attribute.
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
    """Return a fixture's frontmatter and rows.

    Raises FileNotFoundError if the file is missing, and ValueError if it is unreadable.
    """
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
    return _result(
        _run([fixture_suite(skill)], folder, classify, skill.warnings, Catalog(folder, {}))[0]
    )


def run_all(catalog_root: Path, classify: Classify | None = None) -> dict[str, TriggerTestResult]:
    """Run every fixture, and return the results by skill name. An unreadable fixture fails."""
    root = Path(catalog_root)
    _require(root)
    catalog = load_catalog(root)
    catalog_warnings: tuple[object, ...] = (
        *catalog.warnings,
        *catalog.duplicate_name_warnings(catalog.skills),
    )
    runs = _run(catalog_suites(catalog), root, classify, catalog_warnings, catalog)
    return {run.suite.skill.id: _result(run) for run in runs}


def validate_confidence_relationship(min_confidence: float, defer_below: float) -> bool:
    """Whether the fixture accepts only confidences at which its skill would not defer."""
    return min_confidence >= defer_below


def _require(path: Path) -> None:
    if not os.path.lexists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))


def _read(path: Path) -> Fixture:
    _require(path)
    try:
        fixture = read_fixture(path)
    except FileError as error:
        raise ValueError(
            _no_frontmatter(path) if _lacks_opening_delimiter(path) else str(error)
        ) from error
    if fixture.block is None:
        raise ValueError(_no_frontmatter(path))
    return fixture


def _lacks_opening_delimiter(path: Path) -> bool:
    try:
        return not read_text(path).lstrip().startswith("---")
    except FileError:
        return False


def _no_frontmatter(path: Path) -> str:
    return f"{path}: missing frontmatter. Put skill_id between two '---' lines at the very top."


def _run(
    suites: list[Suite],
    start: Path,
    function: Classify | None,
    catalog_warnings: Sequence[object],
    catalog: Catalog,
) -> Sequence[SuiteRun]:
    router: Router
    version = None
    if function := function or classify:
        # The convention requires a confidence, so returning a bare name or None is an error.
        router = FunctionRouter(function, takes_names=False)
    else:
        # Warnings are logged, so that one about another file cannot fail a run under `-W error`.
        workspace = Workspace(start, warn=logging.getLogger("trigmine").warning)
        specs, context = choose_routers(workspace, ())
        router, version = make_router(specs[0], context), workspace.settings.classifier_version
        # The logs are masked with the project's own patterns, so the phrases must be too.
        masked = (replace(suite.skill, mask=workspace.mask) for suite in suites)
        suites = [
            replace(suite, rows=skill.rows) for suite, skill in zip(suites, masked, strict=True)
        ]
    runs = run_suites(suites, CatalogRouter(router, catalog), default_version=version).suites
    run_warnings = (f"{run.suite.skill.id}: {text}" for run in runs for text in run.warnings)
    for warning in (*catalog_warnings, *run_warnings):
        warnings.warn(str(warning), stacklevel=3)
    return runs


def _result(run: SuiteRun) -> TriggerTestResult:
    skill, rows = run.suite.skill, list(map(_row, run.rows))
    if skill.fixture and skill.fixture.block is None:
        return TriggerTestResult(skill.id, "unknown", [], _no_frontmatter(skill.fixture_path))
    error = str(run.suite.error) if run.suite.error else None
    return TriggerTestResult(skill.id, run.classifier_version, rows, error)


def _row(row: JudgedRow) -> tuple[TriggerTestRow, ClassificationResult, bool]:
    error = row.reason if row.verdict in ("error", "unknown") else None
    return (
        TriggerTestRow(row.expected.unmasked_phrase, row.expected.route, row.expected.is_positive),
        ClassificationResult(row.routed_to, (row.answer.decision or Decision()).confidence, error),
        row.verdict == "pass",
    )


if __name__ == "__main__":
    from authoring.cli.test import convention_gate

    convention_gate()
