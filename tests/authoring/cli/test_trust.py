import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support import REPO, TRIGMINE, run_cli, run_json, write_skill
from trigmine import Project

LEDGER = Path("docs/tasks/.workflow/skill-trust.tsv")


@pytest.fixture(autouse=True)
def catalog(isolated):
    for name in ("audit", "plan"):
        write_skill("skills", name)


def test_verdicts_are_appended_and_counted():
    assert run_cli("trust", "record", "plan", "pass", "TASK-1").exit_code == 0
    assert run_cli("trust", "record", "skills/plan", "fail", "TASK-2").stderr == ""
    assert re.fullmatch(r"plan\tpass\tTASK-1\t\S+Z\nplan\tfail\tTASK-2\t\S+Z\n", LEDGER.read_text())
    assert run_json("trust")["skills"] == [
        {"skill": "audit", "runs": 0, "passes": 0, "rate": None, "tier": "no data"},
        {"skill": "plan", "runs": 2, "passes": 1, "rate": 0.5, "tier": "watch"},
    ]


def test_no_runs_and_no_passes_read_differently():
    run_cli("trust", "record", "plan", "fail", "TASK-1")
    result = run_cli("trust")
    assert result.exit_code == 0
    assert re.search(r"audit +0 +0 +no data +no data\n +plan +1 +0 +0% +watch", result.stdout)


def test_reading_creates_nothing():
    assert "trust record" in run_cli("trust").stdout
    assert not Path("docs").exists()


def test_an_unknown_name_is_recorded_with_a_warning():
    result = run_cli("trust", "record", "plann", "pass", "TASK-1")
    assert result.exit_code == 0
    assert "warning: 'plann' was recorded as typed" in result.stderr
    assert run_json("trust")["skills"][-1]["skill"] == "plann"


@pytest.mark.parametrize(
    "arguments",
    [
        ("record", "pl\tan", "pass", "T-1"),
        ("record", "plan\n", "pass", "T-1"),
        ("record", "plan", "pass", "T\n1"),
        ("record", "plan", "pass", "T\t1"),
        ("record", "plan", "pass", "T\r1"),
        ("record", "plan", "pass", " "),
        ("record", "plan", "aborted", "T-1"),
        ("--skills", "skills", "record", "plan", "pass", "T-1"),
    ],
)
def test_a_wrong_call_records_nothing(arguments):
    assert run_cli("trust", *arguments).exit_code == 2
    assert not Path("docs").exists()


def test_the_ledger_is_found_from_the_config(monkeypatch, tmp_path):
    Path("trigmine.yaml").write_text("ledger: state/verdicts.tsv\n")
    monkeypatch.chdir("skills/plan")
    run_cli("trust", "record", "plan", "pass", "for someone@example.com")
    row = (tmp_path / "state/verdicts.tsv").read_text()
    assert row.startswith("plan\tpass\tfor [REDACTED")


def test_malformed_rows_are_named():
    LEDGER.parent.mkdir(parents=True)
    LEDGER.write_text("plan\tpa\n" * 22)
    result = run_cli("trust")
    assert result.exit_code == 0
    assert f"{LEDGER}:20: not counted" in result.stderr
    assert "2 more" in result.stderr
    assert [row["line"] for row in run_json("trust")["malformed"]] == list(range(1, 23))


def test_the_help_says_that_a_tier_decides_nothing():
    words = " ".join(run_cli("trust", "--help").stdout.split())
    assert "nothing reads it to decide anything" in words


def test_python_records_and_reports_as_the_commands_do():
    project = Project()
    assert project.trust_record("gone", "by ann@example.com", passed=False).to_dict() == {
        "schema": 1,
        "skill": "gone",
        "passed": False,
        "task_id": "by [REDACTED-EMAIL]",
    }
    assert "recorded as typed" in project.warnings[-1]
    assert project.trust().to_dict() == json.loads(run_cli("trust", "--json").stdout)


def test_the_documented_function_records_verdicts_and_no_run_that_broke_off():
    page = (REPO / "docs/reference/agents.md").read_text(encoding="utf-8")
    (function,) = re.findall(r"```sh\n(audited.*?)```", page, re.DOTALL)
    audits = [f"audited author T-{code} sh -c 'exit {code}' || echo $?" for code in (0, 1, 137)]
    script = "\n".join([f'trigmine() {{ {shlex.join(TRIGMINE)} "$@" >&2; }}', function, *audits])
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["1", "137"]
    (counted,) = (row for row in run_json("trust")["skills"] if row["runs"])
    assert (counted["runs"], counted["passes"]) == (2, 1)
