"""Baselines of `test` and `lint`, advice, trigger sets beside fixtures, and the sweep."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import obs_row, run_cli, run_json, write_log, write_skill
from trigmine import Project, TrigmineError

FIXTURE = Path("skills/me/acceptance/TRIGGER_TESTS.md")


def save_baseline(report):
    Path("old.json").write_text(json.dumps(report.to_dict()))


def note(phrase, facts):
    with FIXTURE.open("a", encoding="utf-8") as file:
        file.write(f'\n## Authoring notes\n\n- "{phrase}" — {facts}\n')


def changes_with(router):
    report = Project().test(router=router, baseline="old.json")
    lists = report.to_dict()["baseline"]
    return report.passed, {k: [e["phrase"] for e in found] for k, found in lists.items() if found}


def test_a_break_is_reported_even_if_the_failure_count_is_unchanged():
    write_skill("skills", "me", positives=["a", "b", "c", "d"])
    save_baseline(Project().test(router={"a": "me", "d": "me"}.get))
    write_skill("skills", "me", positives=["d", "c", "b", "a"])
    assert changes_with({"b": "me", "d": "me"}.get) == (
        False,
        {"fixed": ["b"], "broken": ["a"], "still_failing": ["c"]},
    )
    assert changes_with({"a": "me", "d": "me"}.get) == (True, {"still_failing": ["c", "b"]})


@pytest.mark.parametrize(
    ("facts", "answer", "transition"),
    [
        ("source: obs; route: you", None, "still_failing"),
        ("source: obs-edited; route: none", "you", "still_failing"),
        ("source: obs; route: me", {"skill_id": "me", "confidence": 0.6}, "still_failing"),
        ("source: obs; route: me", "you", "broken"),
        ("source: intuition", "you", "broken"),
        ("source: obs; route: you", {"error": "down"}, "broken"),
    ],
)
def test_a_new_failure_is_known_only_if_it_was_picked_as_one(facts, answer, transition):
    write_skill("skills", "me", positives=["a"])
    save_baseline(Project().test(router=lambda _: "me"))
    write_skill("skills", "me", positives=["a", "new"])
    note("new", facts)
    assert changes_with({"a": "me", "new": answer}.get) == (
        transition != "broken",
        {transition: ["new"]},
    )


def test_a_replayed_baseline_serves_a_live_router_and_junit_stays_green():
    write_skill("skills", "me", positives=["a", "b", "unseen"])
    write_log("logs/obs.jsonl", [obs_row("a", "you"), obs_row("b", "you")])
    save_baseline(Project().test())
    transitions = {"fixed": ["a"], "still_failing": ["b"]}
    assert changes_with({"a": "me", "unseen": "me"}.get) == (True, transitions)
    assert changes_with({"a": "me"}.get) == (False, transitions | {"failing": ["unseen"]})
    result = run_cli("test", "--baseline", "old.json", "--junit", "out.xml")
    assert (result.exit_code, "2 still failing" in result.stdout) == (0, True)
    root = ElementTree.parse("out.xml").getroot()
    assert root.attrib == {"name": "trigmine", "tests": "3", "failures": "0", "errors": "0"}


def test_a_router_that_stays_down_does_not_pass():
    write_skill("skills", "me", positives=["a"])
    save_baseline(Project().test(router=lambda _: 1 / 0))
    assert not changes_with(lambda _: 1 / 0)[0]


@pytest.mark.parametrize("command", ["test", "lint", "check"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"schema": 1, "skills": 3}',
        '{"schema": 1, "routers": [], "skills": [1], "findings": [{}]}',
        '{"schema": 1, "version": 1, "descriptions": {}, "outcomes": [{"layer": "lint"}]}',
        '{"schema": 1, "version": 2, "outcomes": []}',
    ],
)
def test_a_file_that_is_not_a_baseline_is_refused(command, text):
    write_skill("skills", "me", positives=["a"])
    Path("old.json").write_text(text)
    result = run_cli(command, "--baseline", "old.json")
    assert (result.exit_code, "old.json: " in result.stderr) == (2, True)


def test_lint_findings_are_known_wherever_they_move(monkeypatch):
    twins = ["plan the work", "plan the works"]
    write_skill("skills", "me", positives=twins)
    Path("old.json").write_text(run_cli("lint", "--json").stdout, encoding="utf-16")
    write_skill("skills", "me", positives=["something else", *twins])
    monkeypatch.chdir("skills")
    transitions = run_json("lint", "--baseline", "../old.json")["baseline"]
    assert ([f["code"] for f in transitions["fixed"]], transitions["broken"]) == (
        ["insufficient_positive"],
        [],
    )
    write_skill(".", "me", positives=["something else", "something elsa", *twins])
    result = run_cli("lint", "--baseline", "../old.json", "--format", "github")
    assert (result.exit_code, result.stdout.count("\n")) == (1, 1)
    assert "something elsa" in result.stdout


def test_old_warnings_stay_known_with_the_baseline_of_check():
    write_skill("skills", "me", positives=["plan the work"])
    Project().check(only="lint", update_baseline=True)
    report = Project().lint(baseline=".trigmine/baseline.json")
    transitions = report.to_dict()["baseline"]
    assert (report.count("warning") > 0, report.passed, transitions["broken"]) == (True, True, [])
    assert len(transitions["still_failing"]) == report.count("error") > 0


def test_a_failing_skill_shows_descriptions_once():
    positives = ["Split the epic into tickets", "tickets for PRD-7, mail a@b.org", "guess work"]
    write_skill(
        "skills",
        "me",
        description="Splits epics.",
        positives=positives,
        negatives=[("grade it", "you")],
    )
    write_skill("skills", "you", description="Audits.")
    routes = {"grade it": "me"}
    (skill,) = Project().test(router=lambda phrase: routes.get(phrase, "you")).to_dict()["skills"]
    assert skill["advice"] == [
        {"skill": "me", "description": "Splits epics."},
        {"skill": "you", "description": "Audits."},
    ]
    assert {row["code"] for row in skill["rows"]} == {"classifier_routing_mismatch"}
    write_log("logs/obs.jsonl", [obs_row(phrase, "you") for phrase in positives])
    assert run_cli("test").stdout.count("me's description: Splits epics.") == 1


@pytest.mark.parametrize("fixture", [["a"], None])
def test_the_default_trigger_set_runs_without_being_named(fixture):
    evals = write_skill("skills", "me", positives=fixture) / "evals" / "evals.json"
    evals.parent.mkdir()
    evals.write_text(json.dumps([{"query": query, "should_trigger": True} for query in "ab"]))
    for skill in (None, "me"):
        (found,) = Project().test(skill, router={"a": "me"}.get).to_dict()["skills"]
        assert [(row["phrase"], row["passed"]) for row in found["rows"]] == [
            ("a", True),
            ("b", False),
        ]
        assert found["rows"][1]["path"] == str(evals)
    evals.write_text('{"evals": [{"prompt": "a task, not a trigger"}]}')
    assert Project().test("me", router={"a": "me"}.get).passed == bool(fixture)


def test_the_sweep_changes_only_the_version_of_fixtures_that_pass():
    write_skill("skills", "me", positives=["a"])
    failing = write_skill("skills", "you", positives=["a"]) / "acceptance/TRIGGER_TESTS.md"
    before = FIXTURE.read_bytes().replace(b"3.0.0", b"'3.0.0'  # old").replace(b"\n", b"\r\n")
    FIXTURE.write_bytes(before)
    with pytest.raises(TrigmineError, match="live --router"):
        Project().test(sweep=True, classifier_version="4.0.0")
    with pytest.raises(TrigmineError, match="one version"):
        Project().test(router=lambda _: "me", sweep=True)
    answer = {"skill_id": "me", "confidence": 1, "classifier_version": "4.0.0"}
    assert Project().test(router=lambda _: answer, sweep=True).to_dict()["swept"] == [str(FIXTURE)]
    assert FIXTURE.read_bytes() == before.replace(b"3.0.0", b"4.0.0")
    assert b"3.0.0" in failing.read_bytes()
