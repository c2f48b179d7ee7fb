"""Two branches follow the weekly loop, git merges them, and `settle` finishes."""

import json
import shutil
from pathlib import Path

import pytest

from authoring.fixtures.document import read_fixture
from tests.shop_support import (
    BASELINE,
    CASES,
    KETTLE,
    TOASTER,
    answer,
    fixture,
    git,
    in_git,
    merge_branches,
    write_shop_project,
)
from tests.support import obs_rows, run_cli, run_json
from trigmine import Project

LONG = "Please refund the order for the {}. " + "It came in a box that was far too large. " * 3
LAMP, SOFA = (
    LONG.format("lamp, if you would be so very kind").strip(),
    (
        "I need a refund of the order with the sofa, since it does not fit through my door and "
        "nobody at home can carry it up the stairs."
    ),
)


@pytest.fixture(autouse=True)
def shop():
    write_shop_project(*obs_rows(3, LAMP, "shipping"), *obs_rows(3, SOFA, "shipping"))
    Project().check(update_baseline=True)


def week(*answers, write=True, **options):
    def work():
        for word, skill in answers:
            answer(word, skill, write=write, **options)
        Project().check(update_baseline=True)

    return work


def keep(decision):
    (conflict,) = run_json("settle")["conflicts"]
    (side,) = (side for side in conflict["decisions"] if side["decision"] == decision)
    result = run_cli("settle", "--keep", side["revision"])
    assert "No decisions conflict." in result.stdout, result.output
    return result


def assert_finished():
    assert git("diff", "--name-only").stdout == ""  # all is resolved, and staged
    git("commit", "--no-edit")
    project = Project()
    report = project.check()
    assert (report.passed, report.baseline_state, project.warnings) == (True, "current", [])
    assert project.conflicts().to_dict() == {"schema": 1, "conflicts": [], "files": []}


def added(skill):
    return [
        (row.phrase, row.target) for row in read_fixture(fixture(skill)).entries if row.attribution
    ]


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (["kettle"], ["toaster"]),
        (["kettle", "toaster"], ["toaster"]),
        (["kettle"], ["toaster", "kettle"]),
        (["kettle", "toaster"], ["toaster", "kettle"]),
    ],
    ids=" ".join,
)
def test_what_both_added_is_kept_once(style, theirs, ours):
    git("config", "--global", "merge.conflictStyle", style)
    branches = (week(*((word, "refund") for word in words)) for words in (theirs, ours))
    assert str(fixture("refund")) in merge_branches(*branches)
    assert run_cli("settle").exit_code == 0
    assert sorted(added("refund")) == [(KETTLE, None), (TOASTER, None)]
    assert fixture("shipping").read_text().count(TOASTER) == 2  # its row and its note
    assert_finished()


def test_a_conflicted_baseline_is_read_and_an_update_rebuilds_it():
    assert str(BASELINE) in merge_branches(week(("kettle", "refund")), week(("toaster", "refund")))
    assert str(BASELINE) in run_json("settle")["files"]
    run_cli("lint", "--fix")
    result = run_cli("check", "--update-baseline")
    assert (result.exit_code, "Broken" in result.stdout) == (0, False)
    names = [outcome["name"] for outcome in json.loads(BASELINE.read_text())["outcomes"]]
    assert (names.count(KETTLE), names.count(TOASTER)) == (2, 2)


def test_a_fix_on_each_branch_stays_on_record():
    week(("kettle", "refund"), ("toaster", "refund"))()

    def fixing(phrase):
        lines = BASELINE.read_text().splitlines(keepends=True)
        fixed = (line.replace('"fail"', '"pass"') if phrase in line else line for line in lines)
        BASELINE.write_text("".join(fixed))

    assert merge_branches(lambda: fixing(KETTLE), lambda: fixing(TOASTER)) == [str(BASELINE)]
    Project().settle()
    assert '"fail"' not in BASELINE.read_text()
    assert BASELINE.read_text().count(KETTLE) == 2


@pytest.mark.parametrize("write", [False, True], ids=["waiting", "written"])
def test_the_tests_of_the_losing_answer_are_removed(write):
    before = fixture("refund").read_text()
    merge_branches(week(("kettle", "refund"), write=write), week(("kettle", "shipping")))
    assert Project().triage().batches() == []
    result = keep("belongs to shipping")
    assert ("Removed the positive of refund" in result.stdout) == write
    Project().triage().write()
    assert [path for path in in_git("kettle") if path != str(CASES)] == []
    assert fixture("refund").read_text().removesuffix("\n## Authoring notes\n\n") == before


def test_the_winning_picks_are_written_only_after_the_conflict_is_settled():
    merge_branches(
        week(("kettle", "refund"), write=False), week(("kettle", "billing"), write=False)
    )
    assert Project().triage().write().written == ()
    keep("belongs to refund")
    Project().triage().write()
    assert [added(skill) for skill in ("refund", "shipping", "billing")] == [
        [(KETTLE, None)],
        [(KETTLE, "refund")],
        [],
    ]


def test_a_losing_pick_that_waits_in_another_checkout_is_withdrawn_too():
    merge_branches(week(("kettle", "refund"), write=False), week(("kettle", "shipping")))
    shutil.move(".trigmine/local", "theirs")
    keep("belongs to shipping")
    shutil.move("theirs", ".trigmine/local")
    assert Project().triage().batches() == []


@pytest.mark.parametrize(("winner", "loser"), [("refund", "billing"), ("billing", "refund")])
def test_one_negative_with_two_targets_is_settled(winner, loser):
    conflicted = merge_branches(week(("kettle", "refund")), week(("kettle", "billing")))
    assert str(fixture("shipping")) in conflicted
    assert "1 conflict left" in run_cli("settle").stdout
    keep(f"belongs to {winner}")
    assert [added(skill) for skill in (winner, "shipping", loser)] == [
        [(KETTLE, None)],
        [(KETTLE, winner)],
        [],
    ]
    assert_finished()


def test_a_label_and_a_pick_from_another_review_conflict():
    def add():
        Project().add("billing", KETTLE, positive=True, source="obs")

    merge_branches(add, week(("kettle", "refund")))
    keep("belongs to refund")
    assert (added("billing"), added("refund")) == ([], [(KETTLE, None)])


def test_whole_prompts_merge_and_a_losing_one_is_removed():
    theirs = week(("lamp", "refund"), ("sofa", "refund"), whole=True)
    conflicted = merge_branches(theirs, week(("sofa", "billing"), whole=True))
    assert "skills/shipping/evals/trigger-evals.json" in conflicted
    keep("belongs to billing")

    def queries(skill):
        items = json.loads(Path("skills", skill, "evals/trigger-evals.json").read_text())
        return sorted(item["query"] for item in items)

    assert (queries("refund"), queries("billing")) == ([LAMP], [SOFA])
    assert queries("shipping") == sorted([LAMP, SOFA])
    assert_finished()


def test_a_conflict_that_needs_a_person_is_left_and_fails_the_command():
    def rewording(words):
        page = fixture("refund")
        return lambda: page.write_text(page.read_text().replace("my last order", words))

    merge_branches(rewording("this"), rewording("that"))
    before, result = fixture("refund").read_bytes(), run_cli("settle")
    assert (result.exit_code, fixture("refund").read_bytes()) == (1, before)
    assert f"To resolve by hand: {fixture('refund')}" in result.stdout


def labelling(kettle):
    def work():
        sample = Project().accuracy()
        while card := sample.next():
            if card.phrase != KETTLE:
                sample.answer(card, card.route)
            elif kettle:
                sample.answer(card, kettle)
            else:
                sample.skip(card)

    return work


def test_sample_labels_that_differ_count_as_a_skip_until_they_are_settled():
    merge_branches(labelling("refund"), labelling("shipping"))
    project = Project()
    sample = project.accuracy(latest=True)
    assert (sample.estimate().skipped, sample.next()) == (1, None)
    assert "Labels conflict on 1 request" in project.warnings[0]
    assert run_json("settle")["conflicts"][0]["phrase"] == KETTLE
    keep("belongs to refund")
    project = Project()
    estimate = project.accuracy(latest=True).estimate()
    assert (estimate.skipped, project.warnings) == (0, [])
    assert estimate.error_rate == pytest.approx(3 / 21)


@pytest.mark.parametrize("later", [None, "refund"])
def test_a_later_skip_or_the_same_label_is_no_conflict(later):
    merge_branches(labelling("refund"), labelling(later))
    project = Project()
    assert project.accuracy(latest=True).estimate().error_rate == pytest.approx(3 / 21)
    assert project.warnings == []
