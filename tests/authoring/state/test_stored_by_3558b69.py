"""A synthetic project stored by commit 3558b69: older keys, older masking, and full prompts."""

import json
import shutil
from pathlib import Path

import pytest

from tests.shop_support import CASES, KETTLE, TOASTER, commit, fixture, in_git
from tests.support import run_cli, write_skill
from tests.temper_support import case, write_tree
from trigmine import Project

STORED = Path(__file__).parents[2] / "data/stored/3558b69"
SAMPLE = Path(".trigmine/accuracy.jsonl")
# This request shared its old key with the .pdf request. Only that one was shown and decided.
SPREADSHEET = "refund the charge in ./q3/sales.xlsx"


@pytest.fixture(autouse=True)
def stored():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    commit()


def offered():
    return {card.phrase for card in Project().triage().cards(50)}


def waiting():
    return [pick.phrase for batch in Project().triage().batches() for pick in batch.picks]


@pytest.mark.parametrize("is_scrubbed", [False, True])
def test_every_decision_still_matches_its_request(is_scrubbed):
    SAMPLE.unlink()
    if is_scrubbed:
        Project().scrub()
    assert (offered(), waiting()) == ({TOASTER, SPREADSHEET}, [KETTLE, KETTLE])
    CASES.unlink()
    assert "refund order 4155550132 in full" in offered()


def test_scrub_is_advised_and_takes_out_what_nobody_confirmed():
    assert in_git("Okonkwo") == in_git("kettle") == [str(CASES)]
    assert "run: trigmine scrub" in " ".join(run_cli("gaps").stderr.split())
    tests = [str(fixture("refund")), str(fixture("shipping"))]
    assert list(Project().scrub().to_edit) == tests
    assert (in_git("Okonkwo"), in_git("kettle"), in_git("Byrne")) == ([], [], tests)
    assert (run_cli("gaps").stderr, Project().scrub().changed) == ("", ())


def test_the_sample_keeps_its_labels_its_phrases_and_its_rate():
    sample = Project().accuracy(latest=True)
    assert (sample.estimate().labelled, len(sample.phrases)) == (17, 17)
    assert sample.estimate().error_rate == pytest.approx(26 / 35)
    assert offered() == set()


def test_the_baseline_still_matches_a_test_whose_phrase_is_masked_differently():
    (layer,) = [one for one in Project().check(only=["triggers"]).layers if one.outcomes]
    transitions = [one.transition for one in layer.outcomes if "my name is" in one.name]
    assert transitions == ["still_failing"] * 2
    assert run_cli("check", "--only", "triggers").exit_code == 0


def test_a_mark_from_a_page_with_the_earlier_mask_finds_its_request():
    SAMPLE.unlink()
    CASES.unlink()
    mark = {"phrase": "refund order [REDACTED-PHONE] in full", "route": "shipping", "belongs": None}
    text = json.dumps({"format": "trigmine-marks", "version": 1, "marks": [mark]})
    (found,) = Project().import_marks(text=text).cards.values()
    assert found.phrase == "refund order 4155550132 in full"


def test_findings_about_trees_that_were_named_by_their_messages_are_still_known(tmp_path):
    folder = write_skill(tmp_path / "trees/skills", "fares") / "temper"
    nodes = [("age < 18", "child"), ("age < 10", "baby")]
    write_tree(folder, nodes, [case("adult", age=3), case("x", city="a")])
    write_tree(folder, [("open('x')", "a")], [], name="bad")
    write_tree(write_skill(tmp_path / "trees/skills", "other") / "temper").write_text("{")
    baseline = Path(__file__).with_name("tree_baseline_3558b69.json")
    (layer,) = Project(tmp_path / "trees").check(only="trees", baseline=baseline).layers
    assert [outcome.transition for outcome in layer.outcomes] == ["still_failing"] * 7
