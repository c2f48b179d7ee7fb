"""`import` of the marks that the HTML report saves."""

import json
from pathlib import Path

import pytest

from authoring.fixtures.document import read_fixture
from tests.support import obs_rows, run_cli, run_json

MISSED = "Cut this PRD into tickets"
RIGHT = "List the work for the next release"
LONG = f"Please write the postmortem. {'The service fell over, and then again. ' * 4}Thanks."


def save(*marks, **fields):
    items = [dict(zip(("phrase", "route", "belongs"), mark, strict=True)) for mark in marks]
    text = json.dumps({"format": "trigmine-marks", "version": 1, "marks": items} | fields)
    Path("marks.json").write_text(text)
    return text


def rows(skill):
    entries = read_fixture(Path("skills", skill, "acceptance/TRIGGER_TESTS.md")).entries
    return [(row.phrase, row.route, row.attribution.source) for row in entries if row.attribution]


@pytest.fixture(autouse=True)
def logged(project):
    project(
        [
            *obs_rows(3, MISSED, "task-audit"),
            *obs_rows(2, f"{MISSED} now", "task-audit"),
            *obs_rows(2, RIGHT),
            *obs_rows(1, LONG, None),
        ]
    )


def test_confirmed_marks_become_tests_of_every_skill_and_are_not_asked_again(press):
    save(
        (MISSED, "task-audit", "task-author"),
        (RIGHT, "task-author", "task-author"),
        (LONG, None, "postmortem"),
    )
    assert press("yyytqw", "import", "marks.json").exit_code == 0
    assert rows("task-author") == [(MISSED, "task-author", "obs"), (RIGHT, "task-author", "obs")]
    assert rows("task-audit") == [(MISSED, "task-author", "obs")]
    whole = json.loads(Path("skills/postmortem/evals/trigger-evals.json").read_text())
    assert whole == [{"query": LONG, "should_trigger": True}]
    assert run_json("import", "marks.json")["skipped"]["decided"] == 3
    assert len(run_json("import", "marks.json", "--revisit")["marks"]) == 3


def test_a_mark_is_only_a_proposal(press):
    press("0qw", "import", "--marks", save((MISSED, "task-audit", "task-author")))
    assert (rows("task-author"), rows("task-audit")) == ([], [(MISSED, None, "obs")])


def test_two_variants_of_one_cluster_keep_their_own_words_and_marks(press):
    save((MISSED, "task-audit", "task-author"), (f"{MISSED} now", "task-audit", None))
    press("yyqw", "import", "marks.json")
    assert [row[:2] for row in rows("task-audit")] == [
        (MISSED, "task-author"),
        (f"{MISSED} now", None),
    ]


def test_an_interrupted_review_says_how_to_go_on(press):
    save((MISSED, "task-audit", "task-author"), (RIGHT, "task-author", None))
    assert "To go on: trigmine import marks.json" in press("y", "import", "marks.json").said
    press("yqw", "import", "marks.json")
    assert [row[0] for row in rows("task-author")] == [MISSED, RIGHT]


def test_every_mark_is_listed_or_counted_and_nothing_is_written():
    good = (MISSED, "task-audit", "task-author")
    save(good, good, ("Nobody typed this", None, None), (RIGHT, None, "gone"), (LONG, None, None))
    assert run_json("import", "marks.json", "--min-users", 2) == {
        "schema": 1,
        "marks": [{"phrase": MISSED, "route": "task-audit", "belongs": "task-author"}],
        "skipped": {
            "decided": 0,
            "not_in_logs": 2,
            "in_sample": 0,
            "unknown_skill": 1,
            "repeated": 1,
        },
    }
    assert "5 marks, 2 to review." in run_cli("import", "marks.json").stdout
    assert not Path(".trigmine").exists()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"version": 2}, "Upgrade trigmine"),
        ({"marks": None}, 'list of "marks"'),
        ({"marks": [{"phrase": MISSED, "route": None}]}, "mark 1 needs"),
        ({"format": None}, "trigmine import SKILL FILE"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(fields, message):
    save(**fields)
    result = run_cli("import", "marks.json")
    assert result.exit_code == 2
    assert message in " ".join(result.stderr.split())
