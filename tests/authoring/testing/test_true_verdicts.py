"""Verdicts come only from tests that really ran, and each change is classified correctly."""

import json
import os
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.shop_support import BASELINE, KETTLE, TESTS, answer, commit, describe, write_shop_project
from tests.support import obs_row, run_cli, write_log, write_skill
from trigmine import Project, RouterError

BREAD = "Bakes sourdough bread."


@pytest.fixture(autouse=True)
def shop():
    write_shop_project()


def right(phrase):
    return next((skill for skill, phrases in TESTS.items() if phrase in phrases), None)


def transitions(report):
    return {one.transition for layer in report.layers for one in layer.outcomes} - {None}


@pytest.mark.parametrize("record", ["baseline", "git"])
@pytest.mark.parametrize("skill", ["refund", "untested"])
def test_replay_gives_no_verdict_on_a_changed_description(record, skill):
    write_skill("skills", "untested", status="draft")
    commit() if record == "git" else Project().check(update_baseline=True)
    assert run_cli("check").exit_code == 0
    describe(skill, BREAD)
    for command in ("check --only triggers", "test", "test shipping", "check --update-baseline"):
        result = run_cli(*command.split())
        assert (result.exit_code, "Passed" in result.stdout) == (2, False)
        assert f"description of {skill} has changed" in result.stderr
        assert "--router" in result.stderr
    assert Project().test(router=right).passed


def test_an_earlier_json_report_also_reveals_a_changed_description():
    Path("old.json").write_text(run_cli("test", "--json").stdout)
    describe("refund", BREAD)
    assert run_cli("test", "--baseline", "old.json").exit_code == 2


def test_an_edit_outside_the_description_changes_nothing():
    commit()
    with Path("skills/refund/SKILL.md").open("a") as page:
        page.write("More steps.\n")
    assert Project().test().passed


def test_a_changed_description_is_seen_from_a_git_hook(monkeypatch):
    commit()
    describe("refund", BREAD)
    monkeypatch.setenv("GIT_DIR", str(Path(".git").resolve()))
    with pytest.raises(RouterError, match="No verdict"):
        Project().test()


def test_requests_logged_since_the_change_give_a_verdict_and_older_ones_none():
    Project().check(update_baseline=True)
    describe("refund", BREAD)
    os.utime("skills/refund/SKILL.md", (time.time() - 600,) * 2)
    lately = datetime.fromtimestamp(time.time() - 60, UTC).replace(tzinfo=None).isoformat()
    write_log("logs/new.jsonl", [obs_row("where is my parcel", "shipping", time=lately)])
    with pytest.raises(RouterError, match="No verdict"):
        Project().test()
    write_log("logs/newer.jsonl", [obs_row("refund my last order", None, time=lately)])
    rows = Project().test("refund").to_dict()["skills"][0]["rows"]
    assert " ".join(row["verdict"] for row in rows) == "fail unknown unknown pass unknown unknown"


def test_a_changed_skill_is_not_routing_stable():
    describe("refund", 'Use for "refund it" or "money back".')
    Project().check(update_baseline=True)
    assert Project().gaps("refund").routes[0].stability.reasons == ()
    describe("refund", 'Use for "bake bread" or "knead dough".')
    assert Project().gaps("refund").routes[0].stability.reasons


def crashing(phrase):
    if phrase == "track the delivery":
        raise RuntimeError("out of memory")
    return right(phrase)


def test_a_run_with_a_missing_answer_is_not_saved_as_a_baseline():
    report = Project().check(router=crashing, update_baseline=True)
    assert (report.passed, BASELINE.exists()) == (False, False)
    assert "no answer for 2 tests" in report.error


@pytest.mark.parametrize("verdict", ["error", "unknown"])
def test_a_missing_answer_in_the_baseline_does_not_excuse_a_failure(verdict):
    Project().check(router=right, update_baseline=True)
    BASELINE.write_text(BASELINE.read_text().replace('"pass"', f'"{verdict}"'))
    for router in (crashing, lambda phrase: "billing"):
        report = Project().check(router=router)
        assert (report.passed, transitions(report)) == (False, {"failing"})
    assert Project().check(router=right).passed


def test_without_an_earlier_verdict_nothing_is_called_broken():
    Project().add("refund", KETTLE, positive=True)
    Path("skills/billing/acceptance/TRIGGER_TESTS.md").unlink()
    for command in ("check", "check billing --update-baseline", "check", "check --update-baseline"):
        shown = run_cli(*command.split()).stdout
        assert ("Failing (1)" in shown, "broke" in shown.lower()) == (True, False)
    Project().add("refund", "refund the order of a big toaster now", positive=True)
    assert "Broken (1)" in run_cli("check").stdout


@pytest.mark.parametrize(("route", "transition"), [(None, "fixed"), ("billing", "rerouted")])
def test_a_request_for_no_skill_is_fixed_only_if_none_takes_it(route, transition):
    Project().add("shipping", KETTLE, positive=False, source="obs")
    Project().check(router=lambda p: right(p) or "shipping", update_baseline=True)
    assert transitions(Project().check(router=lambda p: right(p) or route)) == {transition}
    impact = Project().impact(lambda p: right(p) or route)
    (move,) = (move for move in impact.moved if move.phrase == KETTLE)
    assert move.effect == (None if route else "gain")


def test_a_known_failure_stays_known_under_a_new_mask():
    answer("kettle", "refund", write=True)
    Project().add("refund", "refund the order of a big toaster now", positive=True)
    Project().check(update_baseline=True, only="triggers")
    Path("trigmine.yaml").write_text("mask: {thing: toaster}")
    assert transitions(Project().check(only="triggers")) == {"still_failing"}
    assert Project().scrub().changed == (".trigmine/cases.jsonl", ".trigmine/baseline.json")
    assert "toaster" not in json.dumps([p.read_text() for p in Path(".trigmine").glob("*.json*")])


def test_file_types_give_no_false_misroute():
    routes = {"summarise ./q3/report.pdf": "refund", "summarise ./q3/sales.xlsx": "shipping"}
    write_log("logs/files.jsonl", [obs_row(*pair) for pair in routes.items()])
    Project().add("refund", "summarise ./q3/report.pdf", positive=True)
    assert not Project().gaps().misroutes
    assert Project().add("shipping", "summarise ./q3/sales.xlsx", positive=True).added
    assert Project().test().passed
