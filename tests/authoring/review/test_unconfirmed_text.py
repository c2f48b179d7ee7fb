"""Text enters a committed file only when a person has confirmed that exact text."""

import resource
import shutil
import signal
from pathlib import Path

import pytest

from tests.shop_support import (
    CASES,
    KETTLE,
    answer,
    commit,
    fixture,
    in_git,
    merge_branches,
    write_shop_project,
)
from tests.support import obs_rows, run_cli
from trigmine import Project, TrigmineError

SENTENCE = "Please refund the order for the blue lamp."
PROMPT = f"{SENTENCE} It was for Okonkwo, who has left us after a dispute about her bonus, sadly."


@pytest.fixture(autouse=True)
def shop():
    write_shop_project(*obs_rows(3, PROMPT, "shipping"))
    commit()


def waiting():
    return [pick.phrase for batch in Project().triage().batches() for pick in batch.picks]


def test_of_a_shortened_prompt_only_the_chosen_sentence_is_kept():
    answer("lamp", "refund", phrase=SENTENCE, write=True)
    assert str(fixture("refund")) in in_git(SENTENCE)
    assert not [p for p in Path(".trigmine").rglob("*.jsonl") if "Okonkwo" in p.read_text()]
    exported = run_cli("export", "refund", "--to", "evals").stdout
    assert (SENTENCE in exported, "Okonkwo" in exported) == (True, False)


def test_a_pick_waits_outside_git_until_it_is_written():
    answer("kettle", "refund")
    assert (in_git("kettle"), waiting()) == ([], [KETTLE, KETTLE])
    Project().triage().write()
    assert in_git("kettle") == [str(CASES), str(fixture("refund")), str(fixture("shipping"))]
    assert Path(".trigmine/local/picks.jsonl").read_text() == ""


def test_a_teammate_gets_the_label_and_no_pick():
    answer("kettle", "refund")
    shutil.rmtree(".trigmine/local")
    project = Project()
    assert [card.phrase for card in project.triage().cards() if "kettle" in card.phrase] == []
    assert (waiting(), project.warnings) == ([], [])
    assert KETTLE in [card.phrase for card in project.triage(revisit=True).cards()]


def test_a_merge_brings_back_no_discarded_pick():
    answer("kettle", "refund")

    def discard():
        triage = Project().triage()
        triage.discard([pick for batch in triage.batches() for pick in batch.picks])

    assert merge_branches(discard, lambda: answer("toaster", "refund")) == []
    assert (in_git("kettle"), KETTLE in waiting()) == ([], False)


@pytest.mark.parametrize("room", [0, 100, 600, 1200])
def test_a_card_stays_unanswered_if_the_disk_is_full(room):
    triage = Project().triage()
    card = next(card for card in triage.cards() if "kettle" in card.phrase)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(TrigmineError, match="Nothing was changed"):
            triage.answer(card, "refund")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    later = Project()
    assert KETTLE in [card.phrase for card in later.triage().cards()]
    assert (waiting(), later.warnings) == ([], [])
    triage.answer(card, "refund")
    assert (waiting(), in_git("kettle")) == ([KETTLE, KETTLE], [])
