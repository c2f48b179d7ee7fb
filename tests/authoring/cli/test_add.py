import json
from pathlib import Path

import pytest

from authoring.state.cases import Cases
from tests.support import obs_rows, run_cli, run_json, write_log, write_skill

FIXTURE = Path("skills/task-author/acceptance/TRIGGER_TESTS.md")
LOGGED = "Break this PRD into tickets"
TYPO = "Break this PRD into tikets"


@pytest.fixture(autouse=True)
def project(isolated):
    write_skill("skills", "task-author", positives=["Draft a task"], negatives=[("Hello", None)])
    write_skill("skills", "task-audit", positives=["Audit this task"])
    write_skill("skills", "postmortem")
    write_log("logs/obs.jsonl", obs_rows(3, LOGGED, "task-audit") + obs_rows(1, TYPO, "task-audit"))


def test_adding_twice_changes_nothing_more():
    args = ("add", "task-author", "--negative", "Grade my work", "--to", "task-audit")
    assert run_json(*args)["added"] is True
    assert '- "Grade my work" → task-audit\n' in FIXTURE.read_text()
    assert '- "Grade my work" — source: intuition\n' in FIXTURE.read_text()
    written = FIXTURE.read_bytes(), Cases(Path()).path.read_bytes()
    assert run_json(*args)["added"] is False
    assert run_cli(*args).stdout.startswith("Already in")
    assert (FIXTURE.read_bytes(), Cases(Path()).path.read_bytes()) == written
    assert [(case.status, case.written) for case in Cases.load(Path()).all()] == [
        ("ratified", True)
    ]


def test_a_logged_phrase_gets_its_clusters_counts_and_a_warning_about_the_router():
    result = run_cli("add", "task-author", "--positive", LOGGED, "--source", "obs")
    assert "it went to task-audit" in result.stderr
    assert "weeks: 2026-W19; requests: 4; users: 3; route: task-audit" in FIXTURE.read_text()


def test_a_typed_phrase_is_masked_and_put_on_one_line():
    result = run_cli("add", "task-author", "--positive", "Make tasks\nfor ann@example.com")
    assert '- "Make tasks for [REDACTED-EMAIL]"\n' in FIXTURE.read_text()
    assert "ann@" not in result.output + FIXTURE.read_text() + Cases(Path()).path.read_text()


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (["--positive", "Never typed", "--source", "obs"], "not in the logs"),
        (["--positive", TYPO, "--source", "obs", "--min-users", "2"], "at least 2 users"),
        (["--positive", "Draft a tasks"], "within 3 edits"),
        (["--positive", "Hello"], "already a negative"),
        (["--positive", "Audit this task"], "a positive of task-audit"),
        (["--positive", "word " * 30], "120"),
        (["--positive", " "], "empty"),
        (["--positive", "caf\udce9"], "UTF-8"),
        (["--negative", "Hello", "--to", "task-audit"], "already a negative"),
        (["--negative", "Grade it", "--to", "task-audt"], "Did you mean 'task-audit'"),
        (["--negative", "Grade it", "--to", "task-author"], "somewhere else"),
        (["--positive", "Plan it", "--to", "task-audit"], "--to goes with --negative"),
        (["--positive", "Plan it", "--positive", "Plan more"], "one phrase"),
        ([], "one phrase"),
    ],
)
def test_a_refusal_gives_its_reason_and_changes_nothing(args, reason):
    before = FIXTURE.read_bytes()
    result = run_cli("add", "task-author", *args)
    assert result.exit_code == 2
    assert reason in result.stderr
    assert FIXTURE.read_bytes() == before
    assert not Path(".trigmine").exists()


def test_the_first_phrase_starts_a_fixture_and_a_refused_one_does_not():
    new = Path("skills/postmortem/acceptance/TRIGGER_TESTS.md")
    assert run_cli("add", "postmortem", "--positive", "Audit this task").exit_code == 2
    assert not new.exists()
    result = run_cli("add", "postmortem", "--positive", "Write up the outage")
    assert "needs 2 more positives and 3 more negatives" in result.stdout
    assert '- "Write up the outage"\n' in new.read_text()
    assert run_json("add", "postmortem", "--negative", "Hi")["needs"]["negatives"] == 2


def test_whole_keeps_a_long_prompt_in_the_trigger_set_and_a_short_one_in_the_fixture():
    long, before = "Make tasks of it" + " and then some more" * 8, FIXTURE.read_bytes()
    assert "--whole" in run_cli("add", "task-author", "--positive", long).stderr
    added = [run_json("add", "task-author", "--positive", long, "--whole") for _ in range(2)]
    assert [one["added"] for one in added] == [True, False]
    queries = json.loads(Path(added[0]["path"]).read_text())
    assert (queries, FIXTURE.read_bytes()) == ([{"query": long, "should_trigger": True}], before)
    assert run_cli("add", "task-author", "--negative", long, "--whole").exit_code == 2
    run_cli("add", "task-author", "--positive", "Plan the sprint", "--whole")
    assert '"Plan the sprint"' in FIXTURE.read_text()
