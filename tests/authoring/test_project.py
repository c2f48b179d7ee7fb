import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import trigmine
from tests.support import obs_rows, run_json, write_log, write_skill
from trigmine import Project, TrigmineError

TRIGGER_SET = [{"query": "Cut this epic up", "should_trigger": True}]


@pytest.mark.parametrize(
    ("call", "command"),
    [
        (lambda p: p.gaps(), "gaps"),
        (lambda p: p.gaps("skills/task-audit", limit=2), "gaps skills/task-audit --limit 2"),
        (lambda p: p.logs(), "logs"),
        (lambda p: p.suggest("task-author", limit=2), "suggest task-author --limit 2"),
        (lambda p: p.import_("task-author", "set.json"), "import task-author set.json"),
    ],
)
def test_a_result_is_what_its_command_prints_in_the_root(samples, monkeypatch, call, command):
    Path("set.json").write_text(json.dumps(TRIGGER_SET))
    printed = run_json(*command.split())
    monkeypatch.chdir(samples.parent)
    assert call(Project("project")).to_dict() == printed


def test_a_truncated_report_equals_one_built_with_that_limit(samples):
    project = Project()
    assert project.gaps(limit=20, variants=5).cut_to(2).to_dict() == project.gaps(limit=2).to_dict()


def test_each_call_sees_the_fixtures_as_they_are_now():
    write_skill("skills", "author", positives=["Draft a task"])
    write_log("logs/a.jsonl", obs_rows(3, "Split this epic", "author"))
    project = Project()
    assert project.gaps().rates.all.untested == 3
    assert project.add("author", "Split this epic", positive=True, source="obs").added
    assert project.gaps().rates.all.untested == 0
    again = project.add("author", "Split this epic", positive=True)
    assert again.to_dict() == run_json("add", "author", "--positive", "Split this epic")
    write_skill("skills", "author", positives=["Draft a task"])
    assert project.gaps().rates.all.untested == 3


@pytest.mark.parametrize("logs", ["old/a.jsonl", Path("old"), ["old/*.jsonl"]])
def test_relative_paths_start_at_the_root(logs):
    write_skill("app[2]/mine", "author")
    write_log("app[2]/old/a.jsonl", obs_rows(2, "Split this epic", "author"))
    write_log("old/a.jsonl", obs_rows(5, "Not the project's", "author"))
    report = Project("app[2]", skills="mine", logs=logs).logs()
    assert (report.requests, report.unknown_routes) == (2, ())
    assert [source.path for source in report.sources] == ["old/a.jsonl"]


def test_an_option_wins_over_the_roots_configuration():
    write_log("app/logs/a.jsonl", obs_rows(2, "Hi", tenant="a") + obs_rows(3, "Hi", tenant="b"))
    Path("app/trigmine.yaml").write_text("tenant: a\n")
    assert [Project("app", tenant=tenant).logs().requests for tenant in (None, "b")] == [2, 3]


@pytest.mark.parametrize(
    "option",
    [
        {"root": "missing"},
        {"skills": "missing"},
        {"logs": [""]},
        {"logs": 3},
        {"from_": "cline"},
        {"map": {"frase": "text"}},
        {"map": "phrase=text"},
        {"tenant": ""},
        {"similarity": 80},
        {"similarity": float("nan")},
        {"min_users": 0},
    ],
)
def test_an_unusable_option_is_named(option):
    with pytest.raises(TrigmineError, match=f"^{next(iter(option))}[: ]"):
        Project(**option)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda p: p.gaps(limit=0), "limit"),
        (lambda p: p.gaps(baseline="missing.json"), "missing.json"),
        (lambda p: p.suggest("task-autor"), "task-author"),
        (lambda p: p.add("task-author", " ", positive=True), "empty"),
        (lambda p: p.add("task-author", "Plan it", positive=True, to="task-audit"), "negative"),
        (lambda p: p.add("task-author", "Plan it", positive=True, source="import"), "source"),
        (lambda p: p.triage(find=" "), "nothing to search for"),
        (lambda p: p.suggest(find="plan"), "needs a skill"),
        (lambda p: p.import_("task-author", "missing.json"), "missing.json"),
    ],
)
def test_a_wrong_call_raises(samples, call, reason):
    with pytest.raises(TrigmineError, match=reason):
        call(Project())


@pytest.mark.parametrize(
    "call",
    [
        lambda p: p.triage(revist=True),
        lambda p: p.suggest("task-author", revist=True),
        lambda p: p.review("task-author", find="plan", revist=True),
        lambda p: next(p.reviews(revist=True)),
        lambda p: p.temper_audit(revist=True),
        lambda p: p.temper_run("task-author", revist=True),
        lambda p: p.temper_export("task-author", "out", revist=True),
    ],
)
def test_a_mistyped_keyword_raises(samples, call):
    with pytest.raises(TypeError, match="revist"):
        call(Project())


def test_warnings_and_progress_are_handed_over_and_never_printed(samples, capfd):
    write_log("logs/torn.jsonl", [*obs_rows(9, "Plan it"), '{"kind": '])
    Path(".trigmine").mkdir()
    Path(".trigmine/cases.jsonl").write_text('{"version": ')
    told, steps = [], []

    @contextmanager
    def progress():
        yield lambda step, done: steps.append(step)

    project = Project(warn=told.append, progress=progress)
    project.gaps()
    project.logs()
    project.suggest(limit=1)
    project.add("task-author", "Make tasks for ann@example.com", positive=True)
    assert project.review("task-author").card
    assert capfd.readouterr() == ("", "")
    assert steps
    assert told == project.warnings
    assert any(warning.startswith("Masked") for warning in told)


def test_importing_loads_no_heavy_library():
    code = "import sys, trigmine; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"duckdb", "pandas", "numpy", "click", "rich"} & set(loaded)
    assert "Project" in trigmine.__all__


def test_the_package_runs_the_command():
    usage = subprocess.check_output([sys.executable, "-m", "trigmine", "--help"], text=True)
    assert usage.startswith("Usage: trigmine ")
