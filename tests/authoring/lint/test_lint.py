import json
from pathlib import Path

import pytest

from authoring.lint.findings import FIXTURE, RULES, Problem, rule
from tests.support import run_cli, write_skill
from trigmine import Project


@pytest.fixture
def fixture():
    folder = write_skill("app/skills", "plan", positives=["Plan it"], negatives=[("Lunch?", None)])
    path = Path(folder, "acceptance/TRIGGER_TESTS.md").absolute()
    path.write_text(path.read_text(encoding="utf-8").replace("→", "->"), encoding="utf-8")
    return path


def codes(report):
    return {finding.code for finding in report.findings}


@pytest.mark.parametrize("skill", [None, "plan", "skills/plan"])
def test_the_report_is_what_the_command_prints(fixture, skill, monkeypatch, capsys):
    report = Project("app").lint(skill)
    assert not report.passed
    assert capsys.readouterr() == ("", "")
    monkeypatch.chdir("app")
    assert report.to_dict() == json.loads(run_cli("lint", "--json").stdout)


def test_a_diff_writes_nothing_and_a_fix_does_what_it_showed(fixture):
    project = Project("app")
    diff = project.lint_diff()
    assert '+- "Lunch?" → none\n' in diff.diffs["skills/plan/acceptance/TRIGGER_TESTS.md"]
    assert "layout_misread" in codes(project.lint())
    report = project.lint(fix=True)
    assert report.repairs == diff
    assert "layout_misread" not in codes(report)


def test_a_fixture_that_cannot_be_repaired_gives_a_warning(fixture):
    fixture.write_bytes(fixture.read_text(encoding="utf-8").encode("utf-16"))
    project = Project("app")
    assert project.lint(fix=True).repairs.diffs == {}
    assert ["UTF-16" in warning for warning in project.warnings] == [True]


def test_one_function_makes_a_rule(fixture):
    @rule(FIXTURE, "warning", "Ask nothing.")
    def question(scope):
        return [Problem(f.path, row.line, "asks") for f, row in scope.rows if "?" in row.phrase]

    try:
        [found] = [f for f in Project("app").lint().findings if f.code == "question"]
    finally:
        del RULES["question"]
    assert (found.skill, found.severity, found.suggestion) == ("plan", "warning", "Ask nothing.")
