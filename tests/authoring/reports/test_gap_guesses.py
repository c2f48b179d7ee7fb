"""What the ranking supposes is a question in the whole report, and is never counted."""

import pytest

from tests.miner.ranking.test_ranker import MISSED, USUAL
from tests.support import obs_row, obs_rows, run_cli, run_json, write_log, write_skill
from trigmine import Project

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


def test_a_guess_is_a_question_in_the_whole_report_and_changes_no_count(rows):
    plain, whole = run_json("gaps"), run_json("gaps", "--all")
    asked = {"phrase": MISSED, "requests": 2, "route": "task-audit", "guess": "task-author"}
    assert asked in whole["worth_checking"]
    assert whole.keys() - plain.keys() == {"ranking", "worth_checking", "nearness", "topics"}
    for route in whole["skills"] + whole["never_fired"]:
        del route["nearness"]
    assert {key: whole[key] for key in plain} == plain
    assert (plain["misroutes"], {route["misrouted"] for route in plain["skills"]}) == ([], {0})
    question = "Should this go to task-author? It went to task-audit."
    assert f'{question}\n    "{MISSED}"' in run_cli("gaps", "--all").stdout
    assert question in run_cli("gaps", "--all", "--markdown").stdout
    for form in ([], ["--markdown"]):
        text = run_cli("gaps", *form).stdout
        assert "Should this" not in text
        assert "near a test" not in text


def test_a_confirmed_misroute_is_not_asked_about(rows):
    tested, untested = USUAL["task-author"][0], "create tickets for our new billing export"
    misrouted = [*obs_rows(2, tested, "task-audit"), *obs_rows(2, untested, "task-audit")]
    write_log("logs/obs.jsonl", [*rows, *misrouted])
    asked = {(one.phrase, one.route) for one in Project().gaps(guesses=True).worth_checking}
    assert (untested, "task-audit") in asked
    assert (tested, "task-audit") not in asked


def test_the_traffic_is_split_by_its_nearest_test(rows):
    misrouted = obs_rows(3, "issue a vat invoice for our biggest customer", "task-audit")
    write_log("logs/obs.jsonl", [*rows, *misrouted])
    near = run_json("gaps", "--all")["nearness"]
    assert sum(near.values()) == len(rows) + 3
    assert near["agreeing"] >= 9
    assert near["disagreeing"] == 3
    assert near["far"] >= len(SMALL_TALK)


def test_a_log_of_unique_phrases_gets_no_uninformative_section(rows):
    later = [obs_row(f"{phrase} again", None, time="2026-05-20T09:00:00") for phrase in SMALL_TALK]
    write_log("logs/obs.jsonl", [*rows[-6:], *later])
    text = run_cli("gaps", "--all").stdout
    assert "Requests that no fixture covers" in text
    assert not [title for title in ("New in", "nobody typed", "Inventory", "█") if title in text]
    assert "Largest uncovered" not in run_cli("gaps").stdout
    assert run_json("gaps")["untyped"]["count"] == 9


def test_logs_start_with_the_totals():
    for day in range(8):
        write_log(f"logs/{day}.jsonl", [obs_row("Plan the sprint")])
    text = run_cli("logs").stdout
    assert text.startswith("All 8 sources\n  rows     8 = 8 requests + 0 left out\n")
    assert "and 3 more; --limit or --json shows them" in text
