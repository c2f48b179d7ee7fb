"""Misroutes are only what a label, a test or a user's correction confirms."""

import csv
import io
import re
from pathlib import Path

import pytest

from tests.authoring.reports.test_usage import conversation
from tests.shop_support import KETTLE, TESTS, TOASTER, describe, write_shop_project
from tests.support import obs_row, obs_rows, run_cli, run_json, write_log, write_skill
from trigmine import Project

PAIR = ("shipping", "refund")
CLOSE = {"confidence": 0.6, "runners_up": [("refund", 0.59)]}
MEMO = "draft a staff memo about parking"


def misroutes(*options):
    found = run_json("gaps", *options)["misroutes"]
    return {(m["route"], m["belongs"]): (m["requests"], *m["confirmed_by"]) for m in found}


def label(logged, belongs, *, write=False, **options):
    project = Project()
    card = project.triage().context.card_maker.logged(logged)
    triage = project.triage(candidates=[card.candidate])
    triage.answer(triage.next(), belongs, **options)
    if write:
        triage.write()


def right(phrase):
    return next((skill for skill, own in TESTS.items() if phrase in own), "refund")


def test_with_nothing_confirmed_the_report_says_so_and_points_to_triage():
    write_shop_project(*obs_rows(4, "give back what I paid", "shipping", **CLOSE))
    report = run_json("gaps")
    assert (report["misroutes"], report["misrouted"]) == ([], 0)
    assert [(c["requests"], c["close_runners_up"]) for c in report["confusions"]] == [(0, 4)]
    for form in ([], ["--markdown"]):
        text = " ".join(run_cli("gaps", *form).stdout.split())
        assert "No misroute is confirmed yet There may still be many" in text
        assert "Signs in the log, which confirm nothing" in text
        assert text.rstrip("`").endswith("trigmine triage")


def test_a_label_confirms_its_cluster_and_a_written_test_confirms_it_too():
    write_shop_project(obs_row(KETTLE.replace("kettle", "ketle"), "shipping"))
    label(KETTLE, "refund")
    assert misroutes() == {PAIR: (4, "label")}
    Project().triage().write()
    assert misroutes() == {PAIR: (4, "label", "test")}
    assert "4 went to shipping, not to refund (by a label and a test)" in run_cli("gaps").stdout
    assert run_json("gaps")["command"] == "trigmine improve refund"


def test_a_label_on_one_spelling_says_nothing_of_the_rest_of_its_cluster():
    rare = KETTLE.replace("kettle", "cattle")
    write_shop_project(obs_row(rare, "shipping"))
    assert len(Project().clusters().query("requests == 4")) == 1
    Project().add("billing", rare, positive=True)
    assert misroutes() == {("shipping", "billing"): (1, "label", "test")}


def test_a_spelling_with_a_test_of_its_own_does_not_take_its_leaders_label():
    rare = KETTLE.replace("kettle", "cattle")
    write_shop_project(obs_row(rare, "shipping"))
    write_skill("skills", "shipping", positives=[rare])
    Project().add("refund", KETTLE, positive=True)
    assert misroutes() == {PAIR: (3, "label", "test")}


def test_a_test_confirms_as_many_requests_as_contradict_it():
    tested = TESTS["refund"][1]
    later = {"time": "2026-05-20T09:00:00"}
    write_shop_project(*obs_rows(2, tested, "billing", **later), obs_row(f"{tested}k", "billing"))
    assert misroutes() == {("billing", "refund"): (2, "test")}
    assert {found["requests"] for found in run_json("gaps")["contradictions"]} == {2}


def test_a_negative_without_a_target_confirms_only_its_own_skills_requests():
    write_skill("skills", "refund", negatives=[("order a pizza", None), ("hello", None)])
    write_log("logs/a.jsonl", [*obs_rows(2, "order a pizza", "refund"), obs_row("hello", "chat")])
    assert misroutes() == {("refund", None): (2, "test")}
    assert "2 went to refund, and should not have (by a test)" in run_cli("gaps").stdout


def test_a_label_that_says_the_route_is_right_removes_the_signs():
    write_shop_project(*obs_rows(4, "my parcel cost too much", "shipping", **CLOSE))
    label("my parcel cost too much", "shipping")
    assert run_json("gaps")["confusions"] == []


def test_a_misroute_whose_latest_requests_go_right_is_no_longer_listed():
    write_shop_project(obs_row(KETTLE.replace("kettle", "ketle"), "shipping"))
    label(KETTLE, "refund")
    write_log("logs/later.jsonl", [obs_row(KETTLE, "refund", time="2026-05-20T09:00:00")])
    assert misroutes() == {}


def test_a_request_with_several_skills_is_lost_once_and_not_if_one_is_right():
    write_skill("skills", "slides", positives=["make a deck"])
    routes = [["pdf", "xlsx"], ["pdf", "xlsx"], ["pdf", "slides"]]
    write_log("logs/a.jsonl", [{"query": "make a deck", "skills": some} for some in routes])
    assert misroutes() == {("pdf", "slides"): (2, "test"), ("xlsx", "slides"): (2, "test")}
    report = run_json("gaps")
    lost = {route["skill"]: route["lost"] for route in report["skills"]}
    assert (report["misrouted"], lost["slides"]) == (2, 2)


@pytest.fixture
def corrected():
    """Three requests with no route. After one of them, the person asked again and got `memo`."""
    write_skill("skills", "memo")
    conversation(MEMO, day=1)
    conversation(MEMO.replace("staff", "staf"), day=2)
    conversation(MEMO, (MEMO, "memo"), day=3)


def test_a_correction_confirms_only_the_request_that_was_corrected(corrected):
    assert misroutes() == {(None, "memo"): (1, "correction")}
    assert run_json("gaps")["misroutes"][0]["examples"][0]["requests"] == 1


def test_a_correction_ends_when_the_request_goes_right_at_once(corrected):
    conversation((MEMO, "memo"), day=4)
    assert misroutes() == {}


def test_a_label_that_says_the_route_is_right_overrules_a_correction(corrected):
    label(MEMO, None)
    assert misroutes() == {("memo", None): (1, "label")}  # the request that was asked again


def test_a_label_extends_a_correction_to_the_whole_cluster(corrected):
    label(MEMO, "memo")
    assert misroutes() == {(None, "memo"): (3, "label", "correction")}


@pytest.mark.parametrize("wording", [None, "refund a kettle"])
def test_a_misroute_whose_test_passes_on_a_live_router_is_fixed(wording):
    write_shop_project()
    label(KETTLE, "refund", write=True, phrase=wording)
    label(TOASTER, "refund", write=True)

    def record(router):
        Project().check(router=router, only="triggers", update_baseline=True)
        report = run_json("gaps")
        return report["misrouted"], report["fixed"]

    assert record("replay") == (6, 0)
    assert record(lambda phrase: "shipping" if phrase == TOASTER else right(phrase)) == (3, 3)
    assert "Fixed and not listed: 3 requests" in run_cli("gaps").stdout
    assert "kettle" not in str(run_json("gaps")["misroutes"])
    for skill in PAIR:
        describe(skill, "Something else.")
    assert misroutes()[PAIR][0] == 6


def test_a_pass_in_a_replay_fixes_nothing():
    tested = TESTS["refund"][1]
    write_shop_project()
    Project().check(only="triggers", update_baseline=True)
    write_log("logs/later.jsonl", [obs_row(tested, "billing", time="2026-05-20T09:00:00")])
    assert misroutes() == {("billing", "refund"): (1, "test")}


def test_a_pair_has_one_count_everywhere():
    doubtful = obs_rows(40, "give back what I paid", "shipping", **CLOSE)
    other = obs_rows(2, "settle my dues", "billing", **CLOSE)
    write_shop_project(*obs_rows(14, KETTLE, "shipping", **CLOSE), *doubtful, *other)
    label(KETTLE, "refund")
    report = run_json("gaps", "--html", "page.html")
    skills = {route["skill"]: route for route in report["skills"]}
    rows = {
        row["skill"]: row for row in csv.DictReader(io.StringIO(run_cli("gaps", "--csv").stdout))
    }
    counts = {
        "total": [report["misrouted"]],
        "json": [report[key][0]["requests"] for key in ("misroutes", "confusions")],
        "skills": [skills["refund"]["lost"], skills["shipping"]["taken"]],
        "csv": [rows["refund"]["lost"], rows["shipping"]["taken"]],
    }
    texts = {
        "terminal": run_cli("gaps", "--all").stdout,
        "markdown": re.sub("[`|]", " ", run_cli("gaps", "--markdown").stdout),
        "page": re.sub("<[^>]*>", " ", page := Path("page.html").read_text(encoding="utf-8")),
    }
    for name, text in texts.items():
        counts[name] = re.findall(r"(\d+) +(?:requests +)?went to shipping, not to refund", text)
        signs = (
            r"calls, \d+ hesitations; (\d+)"
            if name == "page"
            else r"shipping over refund +\d+ +\d+ +(\d+)"
        )
        counts[f"{name} signs"] = re.findall(signs, text)
    counts["heat map"] = re.findall(r'shipping over refund: [^"]*">(\d+)<', page)
    assert [name for name, found in counts.items() if set(map(int, found)) != {17}] == []
