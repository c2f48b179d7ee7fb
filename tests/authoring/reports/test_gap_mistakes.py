import pytest

import trigmine
from miner.ranking import mistakes
from tests.benchmarks.synthetic import Traffic
from tests.miner.ranking.test_ranker import MISSED, USUAL
from tests.support import obs_row, obs_rows, run_cli, run_json, write_log, write_skill

PAIR = ("task-audit", "task-author")
SMALL_TALK = ["what is the weather like", "good morning", "thanks a lot", "who won the match"]


@pytest.fixture
def rows():
    for skill, phrases in USUAL.items():
        write_skill("skills", skill, positives=phrases[:3], negatives=[])
    found = [obs_row(phrase, route) for route, phrases in USUAL.items() for phrase in phrases]
    found += [obs_row(phrase, None) for phrase in SMALL_TALK]
    found += obs_rows(2, MISSED, "task-audit", confidence=0.6, runners_up=[("task-author", 0.59)])
    write_log("logs/obs.jsonl", found)
    return found


def misroutes():
    return {(m["route"], m["belongs"]): m for m in run_json("gaps")["misroutes"]}


def label(belongs):
    triage = trigmine.Project(".").triage()
    card = triage.next()
    assert card.phrase == MISSED
    triage.answer(card, belongs)


def test_the_report_points_at_what_the_review_offers_first(rows):
    report = run_json("gaps")
    assert report["misroutes"][0] == {
        "route": "task-audit",
        "belongs": "task-author",
        "requests": 2,
        "confirmed": 0,
        "examples": [{"phrase": MISSED, "requests": 2, "route": "task-audit"}],
    }
    skills = {route["skill"]: route for route in report["skills"]}
    assert (skills["task-author"]["lost"], skills["task-audit"]["taken"]) == (2, 2)
    assert set(report["start"][:2]) == set(PAIR)
    assert (report["ranking"], report["command"]) == ("wording", "trigmine triage")
    assert f'2 went to task-audit, not to task-author\n    "{MISSED}"' in run_cli("gaps").stdout


@pytest.mark.parametrize(
    ("countries", "listed"),
    [(["norway"], True), (["norway", "brazil", "canada", "france"], False)],
)
def test_a_skill_is_named_only_if_it_stands_out_from_its_rivals(rows, countries, listed):
    asked = "renew my expired passport"
    for country in countries:
        write_skill("skills", country, description=f"Renews an expired passport in {country}.")
    write_log("logs/obs.jsonl", [*rows, obs_row(asked, None)])
    assert ((None, "norway") in misroutes()) == listed
    assert {belongs for _, belongs in misroutes()}.isdisjoint(countries[1:])
    assert asked in run_cli("triage").stdout


def test_a_log_too_large_to_rank_whole_is_sampled_up_to_the_limit(rows, monkeypatch):
    unrelated = [obs_row(request.phrase, None) for request in Traffic().unrelated(200)]
    write_log("logs/obs.jsonl", [*rows, *unrelated])
    monkeypatch.setattr(mistakes, "MAX_CLUSTERS", 100)
    report = trigmine.Project(".").gaps()
    assert report.is_sampled
    assert (report.misroutes[0].route, report.misroutes[0].belongs) == PAIR
    assert report.nearness.far >= len(unrelated)


def test_a_label_confirms_a_misroute(rows):
    label("task-author")
    assert misroutes()[PAIR]["confirmed"] == 2


def test_a_route_that_a_label_confirms_is_no_mistake(rows):
    label("task-audit")
    report = run_json("gaps")
    assert not report["misroutes"]
    assert not report["confusions"]


def test_a_misroute_whose_latest_requests_go_right_is_no_longer_listed(rows):
    label("task-author")
    write_log("logs/obs.jsonl", [*rows, obs_row(MISSED, "task-author", time="2026-05-20T09:00:00")])
    assert PAIR not in misroutes()


def test_the_traffic_is_split_by_its_nearest_test(rows):
    misrouted = obs_rows(3, "issue a vat invoice for our biggest customer", "task-audit")
    write_log("logs/obs.jsonl", [*rows, *misrouted])
    near = run_json("gaps")["nearness"]
    assert sum(near.values()) == len(rows) + 3
    assert near["agreeing"] >= 9
    assert near["disagreeing"] == 3
    assert near["far"] >= len(SMALL_TALK)


def test_a_tiny_log_is_reported_as_too_little_data_not_as_no_mistakes():
    write_skill("skills", "task-author")
    write_log("logs/obs.jsonl", [obs_row("Plan the sprint")])
    text = run_cli("gaps", "--all").stdout
    assert "too little data to tell" in text
    assert "task-author  too little data" in text


def test_a_log_of_unique_phrases_gets_no_uninformative_section(rows):
    later = [obs_row(f"{phrase} again", None, time="2026-05-20T09:00:00") for phrase in SMALL_TALK]
    write_log("logs/obs.jsonl", [*rows[-6:], *later])
    text = run_cli("gaps", "--all").stdout
    assert "Requests that no fixture covers" in text
    assert not [title for title in ("New in", "nobody typed", "Inventory", "█") if title in text]
    assert run_json("gaps")["untyped"]["count"] == 9


def test_logs_start_with_the_totals():
    for day in range(8):
        write_log(f"logs/{day}.jsonl", [obs_row("Plan the sprint")])
    text = run_cli("logs").stdout
    assert text.startswith("All 8 sources\n  rows     8 = 8 requests + 0 left out\n")
    assert "and 3 more; --limit or --json shows them" in text
