"""Every key of triage. The cards are given, so that no test depends on the ranking's order."""

import json
import re
from pathlib import Path

import pytest

from authoring.fixtures.document import read_fixture
from authoring.project import Project
from authoring.state.cases import Cases
from miner.errors import TrigmineError
from miner.records import Candidate
from tests.support import obs_rows, run_cli, run_json, write_skill

ENTER, ESC, CLEAR, CTRL_C = "\r", "\x1b", "\x15", "\x03"
MISSED = "Draft a backlog of tasks and tickets from this PRD"
ASK = "Please write the postmortem for last night's outage."
LONG = (
    f"The payment service fell over at about two in the morning. {ASK} "
    "Keep it blameless, and list what we would do differently next time."
)
OUTAGES = ["Write up the outage", "Postmortem please", "What went wrong last night?"]
SMALL_TALK = ["What is for lunch", "Thanks a lot", "Rename this variable"]
CASES = Path(".trigmine/cases.jsonl")
WHOLE = Path("skills/postmortem/evals/trigger-evals.json")


def rows(skill):
    path = Path("skills", skill, "acceptance/TRIGGER_TESTS.md")
    entries = read_fixture(path).entries if path.exists() else ()
    return [(row.phrase, row.route) for row in entries if row.attribution]


def labels():
    return [label.belongs for label in Cases.load(Path()).labels()]


@pytest.fixture
def offer_cards(project, press, monkeypatch):
    """Log these requests and offer them in order. Returns a function that presses triage keys."""
    triage = Project.triage

    def offer_cards(*requests):
        project([row for phrase, route in requests for row in obs_rows(2, phrase, route)])

        def given(self, **options):
            clusters = [self.workspace.traffic().find(phrase)[0] for phrase, _ in requests]
            skills = ("task-author", "postmortem", "task-audit")
            candidates = [
                Candidate("missed", c, "given", 0, guesses=tuple(s for s in skills if s != c.route))
                for c in clusters
            ]
            return triage(self, candidates=candidates, **options)

        monkeypatch.setattr(Project, "triage", given)
        return lambda keys: press(keys, "triage")

    return offer_cards


@pytest.fixture
def missed(offer_cards):
    return offer_cards((MISSED, "task-audit"))


def test_one_key_makes_a_misroute_a_test_of_both_skills(missed):
    result = missed("1qw")
    assert rows("task-author") == rows("task-audit") == [(MISSED, "task-author")]
    assert "1 task-author Drafts tasks, tickets" in result.said
    assert "task-audit 1 negative incomplete task-author 1 positive" in result.said
    assert "+++" not in result.said
    assert result.stdout.splitlines()[-1].endswith("a description: trigmine improve task-author")


@pytest.mark.parametrize(
    ("keys", "belongs", "tests"),
    [
        ("0qw", [None], [(MISSED, None)]),
        ("gq", ["task-audit"], []),
        ("pqw", ["task-audit"], [(MISSED, "task-audit")]),
        ("aq", [], []),
        (f"f{ESC}ftask{ENTER}-auth{ENTER}qw", ["task-author"], [(MISSED, "task-author")]),
        (f"fnobody{ENTER}{CLEAR}none{ENTER}qw", [None], [(MISSED, None)]),
        (f"?me{ESC}e now{ENTER}0qw", [None], [(f"{MISSED} now", None)]),
        ("u1usuauqw", [], []),
        ("1qbu0qw", [None], [(MISSED, None)]),
        ("1qd", ["task-author"], []),
    ],
)
def test_each_answer(missed, keys, belongs, tests):
    result = missed(keys)
    assert (result.exit_code, labels(), rows("task-audit")) == (0, belongs, tests)
    assert ("tickets" in CASES.read_text()) == bool(tests)
    assert result.stdout.splitlines()[-1].startswith("Next, ")


def test_the_diff_is_on_a_key(missed):
    assert f'+- "{MISSED}" → task-author' in missed("1qmk").said
    assert rows("task-audit") == []


@pytest.mark.parametrize("leave", [CTRL_C, "qk"])
def test_picks_survive_leaving(missed, leave):
    assert missed(f"1{leave}").said.endswith("trigmine triage")
    missed("qw")
    assert rows("task-author") == [(MISSED, "task-author")]


def test_a_pick_that_breaks_a_rule_is_named_and_the_label_stays(offer_cards):
    result = offer_cards(("Expand the specs", None))("1q")
    assert "No positive of task-author: It is within 3 edits" in result.said
    assert labels() == ["task-author"]


@pytest.mark.parametrize(
    ("keys", "phrase"), [("b12", ASK), (f"e{ENTER}{CLEAR}Write it up{ENTER}", "Write it up")]
)
def test_the_person_shortens_a_long_prompt(offer_cards, keys, phrase):
    offer_cards((LONG, None))(f"1{keys}qw")
    (pick,) = Cases.load(Path()).ratified()
    assert rows("task-author") == [(phrase, "task-author")]
    assert (pick.attribution.source, pick.phrase) == ("obs-edited", phrase)
    assert LONG[:40] not in Path(".trigmine/cases.jsonl").read_text()


def test_a_long_prompt_can_be_only_a_label(offer_cards):
    offer_cards((LONG, None))("2lq")
    assert (labels(), "outage" in CASES.read_text()) == (["postmortem"], False)


def test_whole_prompts_go_to_the_trigger_set_and_survive_another_review(offer_cards, press):
    other = f"Something else entirely, but at least as long.{' and on' * 20}"
    keys = offer_cards((LONG, None), (other, "postmortem"))
    keys("2t0tqk")
    press(f"{ENTER * 2}qk", "init", "postmortem")
    assert "trigmine improve postmortem" in keys("qmw").said
    assert json.loads(WHOLE.read_text()) == [
        {"query": LONG, "should_trigger": True},
        {"query": other, "should_trigger": False},
    ]
    assert Cases.load(Path()).unwritten() == []


def test_a_prompt_that_its_card_cut_is_shown_whole_before_it_is_kept(offer_cards):
    pasted = f"{ASK} {'The service fell over again. ' * 20}Okonkwo did it. {'It is up. ' * 20}Bye."
    result = offer_cards((pasted, None))("2tslq")
    assert pasted in result.said
    assert (labels(), Cases.load(Path()).unwritten()) == (["postmortem"], [])


def test_a_fixture_starts_with_its_first_pick(offer_cards):
    result = offer_cards((OUTAGES[0], None))("2qw")
    assert rows("postmortem") == [(OUTAGES[0], "postmortem")]
    assert "postmortem needs 2 more positives and 3 more negatives" in result.said
    assert "trigmine init postmortem" in result.said


def test_no_skill_answers_are_offered_as_negatives_and_only_ticked_ones_are_taken(offer_cards):
    keys = offer_cards(*((phrase, None) for phrase in (*OUTAGES, *SMALL_TALK)))
    keys(f"2{ENTER}2{ENTER}2{ENTER}000q{ENTER}k")
    assert len(Cases.load(Path()).unwritten()) == 3
    offer_cards(*((phrase, None) for phrase in SMALL_TALK))(f"sssq123{ENTER}w")
    assert set(rows("postmortem")[3:]) == {(phrase, None) for phrase in SMALL_TALK}
    assert run_cli("lint", "postmortem").exit_code == 0


def test_init_offers_earlier_answers_as_negatives_with_the_nearest_first(offer_cards, press):
    near = "Zoom had an outage, is it over"
    offer_cards(*((phrase, None) for phrase in (*SMALL_TALK, near)))("0000q")
    press(f"{ENTER * 2}q1{ENTER}w", "init", "postmortem")
    assert rows("postmortem") == [(near, None)]


def test_a_target_outside_the_catalog_is_written_as_none(offer_cards):
    offer_cards((MISSED, "task-audit"), ("Lunch?", "canteen"))
    triage = Project().triage()
    triage.answer(triage.next(), "canteen")
    triage.write()
    assert (rows("task-audit"), labels()) == ([(MISSED, None)], ["canteen"])


def test_a_skill_that_is_made_during_the_review_gets_its_tests(offer_cards):
    offer_cards((SMALL_TALK[0], None), (LONG, None))
    project = Project()
    triage = project.triage()
    write_skill("skills", "canteen", status="draft")
    project.workspace.reload_catalog()
    while card := triage.next():
        triage.answer(card, "canteen", whole=True)
    assert len(triage.write().written) == 2
    assert (rows("canteen"), project.warnings) == ([(SMALL_TALK[0], "canteen")], [])


def test_recent_misses_are_counted_among_the_last_twenty_answers(offer_cards):
    words = [f"{letter * 5} {letter * 7}" for letter in "abcdefghijklmnopqrstuvwx"]
    keys = offer_cards((MISSED, "task-audit"), *((word, None) for word in words))
    said = keys(f"0{ENTER}1{ENTER}s1{ENTER}a{'0' * 18}").said
    counts = re.findall(r"(\d+) of your last (\d+) (?:was a miss|were misses)", said)
    assert "Your last was not a miss" in said
    assert counts[:4] == [("1", "2"), ("1", "2"), ("2", "3"), ("2", "4")]
    assert counts[-2:] == [("2", "20"), ("1", "20")]


def test_python_accepts_any_label_but_only_one_for_each_card(offer_cards):
    offer_cards((LONG, "task-audit"), (MISSED, "task-audit"), ("Lunch?", None))
    project = Project()
    triage = project.triage()
    for truth in ("postmortem", "task-author", "no-such-skill"):
        triage.answer(card := triage.next(), truth)
    with pytest.raises(TrigmineError, match="undo"):
        triage.answer(card, None)
    written = triage.write().to_dict()["written"]
    assert [(w["skill"], w["positives"]) for w in written] == [
        ("task-audit", 0),
        ("task-author", 1),
    ]
    assert (triage.next(), len(labels())) == (None, 3)
    assert "No skill is named 'no-such-skill'" in project.warnings[-1]


def test_cards_are_listed_without_a_change_and_a_label_keeps_its_cluster_out(project, press):
    scores = {"confidence": 0.6, "runners_up": [("task-author", 0.58)]}
    project(
        obs_rows(3, MISSED, "task-audit", **scores) + obs_rows(3, "Run the rubric", "task-audit")
    )
    listed = run_json("triage", "--limit", "1")
    (card,) = listed["cards"]
    assert (listed["ranking"], card["phrase"], card["guesses"][0]) == (
        "wording",
        MISSED,
        "task-author",
    )
    assert "may belong to: task-author" in run_cli("triage").stdout
    assert not CASES.parent.exists()
    press("gq", "triage")
    assert MISSED not in json.dumps([run_json("triage"), run_json("suggest", "--all")])
    press("1qw", "triage", "--revisit")
    assert (labels(), Cases.load(Path()).conflicts()) == (["task-author"], [])
