"""`/` and `--find`."""

from pathlib import Path

import pytest

from authoring.state.cases import Cases
from tests.support import obs_rows, run_cli, run_json

ENTER, ESC = "\r", "\x1b"
LUNCH, TICKETS = "What is for lunch", "Draft tickets for the billing epic"
CANTEEN = "Has the canteen got soup at lunch"


@pytest.fixture(autouse=True)
def log(project):
    project(obs_rows(3, LUNCH, None) + obs_rows(2, CANTEEN) + obs_rows(5, TICKETS))


def decided():
    return [case.label for case in Cases.load(Path()).all() if case.label]


def test_json_lists_the_matches_and_claims_no_misroute():
    cards = run_json("triage", "--find", "LUNCH")["cards"]
    assert {(card["phrase"], card["why"], card["cause"]) for card in cards} == {
        (phrase, "found by your search", None) for phrase in (LUNCH, CANTEEN)
    }
    assert len(run_json("triage", "--find", "lunch", "--limit", "1")["cards"]) == 1
    assert "misrout" not in run_cli("triage", "--find", "lunch").stdout
    queues = run_json("suggest", "task-author", "--find", "lunch")["skills"][0]["candidates"]
    found = {queue: [one["phrase"] for one in some] for queue, some in queues.items() if some}
    assert found == {"positive": [CANTEEN], "missed": [LUNCH]}
    assert not Path(".trigmine").exists()


@pytest.mark.parametrize("command", [("triage",), ("suggest", "task-author")])
def test_a_search_interrupts_the_review_and_skips_what_is_decided(press, command):
    said = press(f"/{ESC}/zebra{ENTER}/soup lunch{ENTER}a/soup{ENTER}q", *command).said
    assert said.count("No undecided request") == 2
    assert decided() == ["ambiguous"]
    assert CANTEEN not in str(run_json(*command, "--find", "lunch"))
    assert CANTEEN in str(run_json(*command, "--find", "lunch", "--revisit"))


@pytest.mark.parametrize("command", [("triage",), ("suggest", "task-author")])
@pytest.mark.parametrize(("keys", "cards"), [("j", 1), ("u", 1), ("ju", 2), ("ss", 2)])
def test_a_search_can_be_left(press, command, keys, cards):
    said = press(f"/lunch{ENTER}{keys}q", *command).said
    assert (said.count("── search"), decided()) == (cards, [])


def test_a_search_for_every_skill_is_sent_to_triage():
    result = run_cli("suggest", "--all", "--find", "lunch")
    assert (result.exit_code, "triage --find" in result.stderr) == (2, True)
