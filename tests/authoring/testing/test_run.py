"""Tests, scenarios and exports through the Python API."""

import json
import threading
from pathlib import Path

import pytest

from miner.errors import TrigmineError
from tests.agent_support import Reply, install_fake_agent
from tests.support import obs_row, run_json, write_log, write_skill
from trigmine import Project

SCENARIO = {"steps": [{"prompt": "merge", "assertions": [{"type": "contains", "pattern": "Yes"}]}]}


@pytest.fixture
def project(tmp_path):
    """A project outside the working folder."""
    write_skill("app/skills", "pdf", positives=["merge"], negatives=[("hi", None)])
    write_log("app/logs/obs.jsonl", [obs_row("merge", "pdf"), obs_row("hi", None)])
    Path("app/s.json").write_text(json.dumps(SCENARIO))
    return Project(tmp_path / "app")


def verdicts(report):
    return [row.verdict for skill in report.skills for row in skill.rows]


@pytest.mark.parametrize(
    ("classify", "expected"),
    [
        ({"merge": "pdf"}.get, ["pass", "pass"]),
        ({"merge": "pdf@1.0", "hi": "none"}.get, ["pass", "pass"]),
        (lambda phrase: None, ["fail", "pass"]),
        (lambda phrase: {"skill_id": "pdf", "confidence": 0.5}, ["fail", "fail"]),
        (lambda phrase: "I cannot tell", ["error", "error"]),
        (lambda phrase: 1 / 0, ["error", "error"]),
    ],
)
def test_a_function_gives_a_name_or_a_whole_answer(project, classify, expected):
    report = project.test("pdf", router=classify)
    assert (verdicts(report), report.passed) == (expected, expected == ["pass", "pass"])


def test_routers_of_every_kind_run_in_the_order_given(project):
    threads = set()
    Path("app/routing.py").write_text("def classify(_): return dict(skill_id=None, confidence=0)")
    routers = [
        lambda _: threads.add(threading.current_thread()),
        "python:routing:classify",
        "replay",
    ]
    report = project.test(router=routers)
    assert [router.passed for router in report.routers] == [False, False, True]
    assert verdicts(report) == ["fail", "pass", "fail", "pass", "pass", "pass"]
    assert threads == {threading.current_thread()}


def test_a_report_is_what_the_command_prints(project, monkeypatch):
    report = project.test().to_dict()
    monkeypatch.chdir("app")
    assert report == run_json("test")


def test_agents_need_consent_and_nothing_is_printed(project, tmp_path, monkeypatch, capfd):
    script = {"merge": Reply("pdf", "Yes.", text_without="No.")}
    fake = install_fake_agent(tmp_path, monkeypatch, "claude", script)
    operations = [
        lambda **yes: project.test(router="claude", runs=1, **yes),
        lambda **yes: project.scenario("s.json", router="claude", **yes),
        lambda **yes: project.compare("pdf", "s.json", router="claude", runs=1, **yes),
    ]
    costs = []
    for operation in operations:
        for refusal in ({}, {"yes": costs.append}):
            with pytest.raises(TrigmineError, match="yes=True"):
                operation(**refusal)
    assert not fake.calls
    assert [cost.action for cost in costs] == ["make 2 runs", "take 1 turn", "take 2 turns"]
    tested, played, compared = (operation(yes=True).to_dict() for operation in operations)
    assert tested["passed"] and played["passed"]
    assert played["routers"][0]["scenarios"][0]["path"] == "s.json"
    assert (compared["schema"], compared["routers"][0]["verdict"]) == (1, "valuable")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("wrong", [{"runs": 0}, {"jobs": 65}, {"timeout": float("nan")}])
def test_a_number_out_of_range_is_refused(project, wrong):
    with pytest.raises(TrigmineError, match="above 0 and at most"):
        project.test(**wrong)


def test_an_export_is_text_or_a_file_under_the_root(project):
    exported = project.export("pdf", to="evals", output="out.json")
    assert Path("app/out.json").read_text() == exported.text
    assert exported.to_dict()["skills"] == {"pdf": json.loads(exported.text)}
    with pytest.raises(TrigmineError, match="Use skill-creator"):
        project.export(to="xml")
