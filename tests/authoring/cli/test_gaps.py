import os
import shlex
from pathlib import Path

import pytest

from tests.support import obs_row, obs_rows, run_cli, run_json, run_process, write_log, write_skill
from trigmine import Project


@pytest.fixture
def project():
    write_skill("skills", "task-author", positives=["Draft a task"])
    write_skill("skills", "task-audit")
    write_skill("skills", "idle")
    rows = [
        *obs_rows(3, "Draft a task"),
        obs_row("Draft a task", "task-audit"),
        *obs_rows(4, "Break this PRD into tickets"),
        obs_row("Plan the sprint"),
        *obs_rows(2, "What time is it", None),
        obs_row("Ship it", "retired", tenant="other"),
    ]
    write_log("logs/obs.jsonl", [*rows, rows[0]])


def test_json_has_the_three_rates_overall_and_by_route(project):
    report = run_json("gaps")
    assert (report["schema"], report["requests"], report["untested"]) == (1, 12, 8)
    assert report["untested_trigger_rate"] == 8 / 12
    assert report["routed_untested_rate"] == 6 / 10
    assert report["recurring_untested_rate"] == 6 / 9
    assert list(report["left_out"].values()) == [1]
    assert report["skills_without_fixture"] == ["task-audit"]
    assert report["routes_not_in_catalog"] == ["retired"]
    assert report["contradictions"] == [
        {
            "phrase": "Draft a task",
            "skill": "task-author",
            "route": "task-audit",
            "kind": "route",
            "requests": 1,
        }
    ]
    author, unrouted, *_ = report["skills"]
    assert author["gaps"] == [
        {"phrase": "Break this PRD into tickets", "requests": 4},
        {"phrase": "Plan the sprint", "requests": 1},
    ]
    assert (author["untested_trigger_rate"], author["recurring_untested_rate"]) == (5 / 8, 4 / 7)
    assert (unrouted["skill"], unrouted["routed_untested_rate"]) == (None, None)


def test_with_a_skill_the_headline_is_that_skills(project):
    report = run_json("gaps", "task-author")
    assert (report["requests"], report["untested"]) == (8, 5)
    assert [route["skill"] for route in report["skills"]] == ["task-author"]
    assert (
        "of task-author: 62.5% (5 of 8) (few requests)\n" in run_cli("gaps", "task-author").stdout
    )


@pytest.mark.parametrize("args", [["idle"], ["--since", "2030-01-01"]])
def test_no_requests_is_no_data(project, args):
    assert run_json("gaps", *args)["untested_trigger_rate"] is None
    result = run_cli("gaps", *args)
    assert result.exit_code == 0
    assert "no data" in result.stdout
    assert "%" not in result.stdout


def test_an_empty_window_comes_with_a_warning(project):
    assert "2026-05-04" in run_cli("gaps", "--since", "2030-01-01").stderr


def test_an_unknown_skill_gets_the_nearest_name(project):
    result = run_cli("gaps", "task-autor")
    assert result.exit_code == 2
    assert "task-author" in result.stderr


def test_min_users_hides_phrases_but_keeps_the_rate(project):
    text = run_cli("gaps", "task-author", "--min-users", "2").stdout
    assert "62.5%" in text
    assert "Break this PRD" in text
    assert "Plan the sprint" not in text
    assert "fewer than 2 users" in text


def test_the_next_command_runs_on_the_same_logs(project):
    Path("logs").rename("my logs")
    text = run_cli(
        "gaps", "task-author", "--logs", "my logs", "--tenant", "acme", "--no-cache"
    ).stdout
    command = text.splitlines()[-1].removeprefix("Next: trigmine ")
    assert command == "suggest task-author --logs 'my logs' --tenant acme"
    assert "Break this PRD" in run_cli(*shlex.split(command)).stdout


def test_a_broken_fixture_does_not_stop_the_rest(project):
    fixture = Path("skills/task-author/acceptance/TRIGGER_TESTS.md")
    fixture.write_text("---\nskill_id: [\n")
    result = run_cli("gaps", "--all")
    assert result.exit_code == 0
    assert "TRIGGER_TESTS.md" in result.stderr
    assert "Skills whose fixture cannot be read\n  task-author" in result.stdout


def test_phrases_are_masked_and_shown_as_text():
    write_skill("skills", "task-author")
    phrases = ["[red]mail[/] kim@example.com", "clear \x1b[2J", "very long " * 500]
    write_log("logs/obs.jsonl", [*map(obs_row, phrases * 2), obs_row("x", "odd\x1b[1m")])
    text = run_cli("gaps", "--all").stdout
    assert "[red]mail[/] [REDACTED-EMAIL]" in text
    assert "\x1b" not in text
    assert text.count("long") < 20


def test_long_lists_are_cut_and_say_so():
    write_skill("skills", "task-author")
    write_log("logs/obs.jsonl", [obs_row("Draft a task", f"skill-{n}") for n in range(20)])
    assert "(top 10 of 20)" in run_cli("gaps", "--all").stdout
    assert "(top" not in run_cli("gaps", "--all", "--limit", "20").stdout


def test_the_samples_fit_one_screen_and_read_the_same_from_the_cache(samples):
    text = run_cli("gaps").stdout
    assert len(text.splitlines()) < 24
    assert max(map(len, run_cli("gaps", "--all").stdout.splitlines())) <= 80
    assert text.split("\n\n")[1].startswith("Confirmed misroutes: 17 requests\n")
    assert text.endswith("Next: trigmine triage\n")
    assert run_cli("gaps").stdout == text


@pytest.mark.parametrize("logs", ["logs", "transcripts"])
def test_the_plain_report_loads_no_ranking_and_no_pandas(samples, logs):
    def loaded(*options):
        timed = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        result = run_process("gaps", "--logs", logs, "--no-cache", *options, env=timed)
        names = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
        return names & {"miner.ranking", "scipy", "pandas"}

    assert loaded() == set()
    assert "miner.ranking" in loaded("--all")


@pytest.mark.parametrize("logs", ["logs", "transcripts"])
def test_many_misroutes_and_a_baseline_still_fit_one_screen(samples, logs):
    Path("old.json").write_text(run_cli("gaps", "--json", "--since", "2026-W23").stdout)
    triage = Project(logs=[logs]).triage()
    for card in triage.cards(20):
        triage.answer(card, next(iter(card.guesses), None))
    assert len(run_json("gaps", "--logs", logs)["misroutes"]) >= 3
    for options in ([], ["--baseline", "old.json"]):
        lines = run_cli("gaps", "--logs", logs, *options).stdout.splitlines()
        assert len(lines) < 24
        assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("form", [[], ["--json"], ["--markdown"], ["--limit", "2"]])
def test_writing_the_page_does_not_change_what_is_printed(samples, form):
    assert run_cli("gaps", *form, "--html", "page.html").stdout == run_cli("gaps", *form).stdout
    assert "Worth checking" in Path("page.html").read_text(encoding="utf-8")
