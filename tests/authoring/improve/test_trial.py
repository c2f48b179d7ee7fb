"""The trial, through the Python API."""

import json
from pathlib import Path

import pytest

from tests.support import write_skill
from tests.trial_support import (
    BETTER,
    DESCRIPTIONS,
    TRIALS,
    WORSE,
    belongs,
    finished,
    improve,
    label,
    phrases,
    project_files,
    route,
    write_office,
    write_requests,
)
from trigmine import Project, TrigmineError


@pytest.fixture(autouse=True)
def office():
    write_office()


@pytest.mark.parametrize(
    ("description", "word", "verdict", "net"),
    [(BETTER, "split", "better", 60), (WORSE, "joke", "worse", -80)],
)
def test_only_requests_that_move_are_asked_about(description, word, verdict, net):
    asked = label(trial := improve(description))
    result = trial.to_dict()
    assert {phrase.split()[0] for phrase in asked} == {word}
    assert (result["verdict"], result["net"], result["labelled"]) == (verdict, net, 10)
    assert (result["asked"], result["moved"]) == (196, abs(net))
    assert result["low"] <= net <= result["high"]
    assert result["low"] * result["high"] > 0


def test_a_card_does_not_reveal_the_sides():
    card = improve(BETTER).next()
    assert (card.guesses, "pdf" in repr(card)) == (("pdf", "sheets", "slides"), False)


def test_among_many_skills_a_card_lists_both_sides():
    for n in range(12):
        write_skill("skills", f"other-{n}", description=f"Nothing {n}")
    assert {"pdf", "sheets"} <= set(improve("Handles: merge chart").next().guesses)


def test_an_even_change_is_unclear_after_forty_answers():
    write_office(joke=60)
    trial = improve(f"{BETTER} joke")
    assert len(label(trial)) == 40
    result = trial.to_dict()
    assert (result["verdict"], result["low"] < 0 < result["high"]) == ("unclear", True)


def test_a_few_moves_prove_nothing():
    write_office(split=4)
    result = finished(improve(BETTER))
    assert (result["verdict"], result["gained"], result["is_exact"]) == ("unclear", 4, True)


def test_one_common_request_outweighs_many_rare_ones():
    write_requests(phrases("split", 30) + phrases("joke", 1) * 300)
    assert finished(improve(f"{BETTER} joke"))["verdict"] == "worse"


@pytest.mark.parametrize("seed", range(4))
def test_a_win_at_a_siblings_cost_says_so(seed):
    write_office(split=200)
    result = finished(improve(f"{BETTER} table", seed=seed))
    assert (result["verdict"], result["harmed"]) == ("better", ["sheets"])
    assert result["harm"][0]["example"].startswith("table")


def test_a_sibling_whose_moves_have_no_label_is_named():
    write_office(split=200)
    trial = improve(f"{BETTER} table")
    while (card := trial.next()).phrase.startswith("split"):
        trial.answer(card, "pdf")
    result = trial.to_dict()
    assert (result["verdict"], result["harmed"]) == ("better", [])
    assert result["notes"] == ["It also takes 6 requests from sheets, none of them labelled."]


def test_a_router_that_reads_no_description_is_named_as_the_cause():
    result = finished(improve(BETTER, lambda phrase: route(phrase, DESCRIPTIONS)))
    assert result["verdict"] == "unchanged"
    assert "may not read descriptions" in result["notes"][0]


def test_nothing_is_written_before_an_answer_and_never_a_phrase():
    before = project_files()
    trial = improve(BETTER)
    assert trial.next()
    assert (trial.to_dict()["verdict"], project_files()) == ("unclear", before)
    label(trial)
    assert "split" not in TRIALS.read_text()


def test_an_interrupted_trial_goes_on_though_the_logs_have_grown():
    first = label(improve(BETTER), most=4)
    write_requests(phrases("split", 90, seed=1), "logs/more.csv")
    rest = label(trial := improve(BETTER))
    assert (len(rest), set(first) & set(rest), trial.to_dict()["verdict"]) == (6, set(), "better")
    write_requests(phrases("split", 90, seed=2), "logs/later.csv")
    TRIALS.write_text("".join(reversed(TRIALS.read_text().splitlines(keepends=True))))
    assert (label(again := improve(BETTER)), again.to_dict()["verdict"]) == ([], "better")


def test_undo_and_skip():
    trial = improve(BETTER)
    trial.answer(card := trial.next(), None)
    assert (trial.undo(), trial.next(), trial.undo()) == (True, card, False)
    while card := trial.next():
        trial.skip(card)
    assert (trial.answers, trial.to_dict()["verdict"]) == (40, "unclear")


def test_a_wrong_answer_is_refused():
    trial = improve(BETTER)
    with pytest.raises(TrigmineError, match="pdf"):
        trial.answer(trial.next(), "pdff")
    with pytest.raises(TrigmineError, match="not from this trial"):
        trial.answer(improve(WORSE).next(), "pdf")


def test_a_revised_candidate_is_judged_on_fresh_answers():
    first = label(improve(BETTER))
    second = label(trial := improve(f"{BETTER} too"))
    result = trial.to_dict()
    assert (len(second), set(first) & set(second)) == (10, set())
    assert (result["set_aside"], len(result["tests"]["fixed"])) == (10, 10)


def test_answers_from_another_skills_trial_are_reused_only_where_the_draw_reaches_them():
    write_office(split=30)
    first = label(improve(BETTER))
    trial = Project().improve("slides", "Handles: deck split joke", route)
    assert trial.to_dict()["labelled"] < 4
    second = label(trial)
    result = trial.to_dict()
    assert (set(first) & set(second), result["set_aside"]) == (set(), 0)
    assert result["labelled"] > len(second)


def test_what_the_writer_saw_counts_as_tests_and_proves_nothing():
    write_office(split=8)
    seen = phrases("split", 8)
    write_skill("skills", "pdf", description=DESCRIPTIONS["pdf"], positives=seen[:4])
    triage = Project().triage(find="split")
    while card := triage.next():
        triage.answer(card, "pdf")
    trial = improve(BETTER)
    result = trial.to_dict()
    assert (trial.next(), result["verdict"], result["gained"]) == (None, "unclear", 0)
    assert sorted(test["phrase"] for test in result["tests"]["fixed"]) == sorted(seen)
    assert sorted(miss["phrase"] for miss in result["misses"]) == sorted(seen)


@pytest.mark.parametrize("tail", ["", " and then some more words that make it a long prompt"])
def test_quoted_requests_prove_nothing(tail):
    quoted = [f"{one} {two}" for one, two in zip(phrases("split", 9), phrases("x", 9), strict=True)]
    write_requests([phrase + tail for phrase in quoted])
    trial = improve(
        "Use for " + ", ".join(f'"{phrase}"' for phrase in quoted),
        lambda phrase, texts: "pdf" if phrase[:40] in texts["pdf"] else None,
    )
    assert (trial.next(), trial.to_dict()["set_aside"]) == (None, 9)
    assert trial.to_dict()["verdict"] == "unclear"


def test_a_common_request_that_was_set_aside_can_block_a_verdict():
    (common,) = phrases("table", 1)
    write_requests([*phrases("split", 30), *[common] * 100])
    write_skill("skills", "sheets", description=DESCRIPTIONS["sheets"], positives=[common])
    result = finished(improve(f"{BETTER} table"))
    assert (result["verdict"], result["harmed"]) == ("unclear", ["sheets"])
    assert result["tests"]["broken"] == [{"skill": "sheets", "phrase": common}]


@pytest.mark.parametrize(("tested", "verdict"), [(20, "worse"), (78, "unclear")])
def test_worse_must_hold_with_the_gains_that_a_review_found(tested, verdict):
    write_office(split=tested)
    write_skill(
        "skills", "pdf", description=DESCRIPTIONS["pdf"], positives=phrases("split", tested)
    )
    result = finished(improve(f"{BETTER} joke"))
    assert (result["verdict"], result["net"], result["answers"] > 10) == (verdict, -80, True)


def test_the_accuracy_sample_is_reused_once_and_its_phrases_are_not_shown():
    label(Project().accuracy(size=100))
    trial = improve(WORSE)
    result = trial.to_dict()
    assert (result["verdict"], result["labelled"] > 20) == ("worse", True)
    assert "joke " not in json.dumps(result)
    assert label(trial) == []
    assert len(label(improve(f"{WORSE} too"))) > 0


def test_a_sample_that_favours_routed_requests_is_thinned_to_a_fair_draw():
    write_office(joke=1500, split=100, chart=40, merge=0, table=0)
    label(Project().accuracy(size=100))  # half of the charts, and one split in twenty
    draws = improve("Handles: split chart").to_dict()["draws"]
    assert draws["lost"] <= 6


def test_a_limit_draws_requests_with_equal_chances():
    write_requests(phrases("split", 1000) + phrases("joke", 1) * 500)
    result = improve(f"{BETTER} joke", limit=200).to_dict()
    assert (result["asked"], result["clusters"]) == (200, 1001)
    assert 0.28 < 1 - 199 / result["moved_requests"] < 0.39  # a third of all requests


def test_a_router_that_stops_answering_is_not_better():
    def fragile(phrase, descriptions):
        assert not (phrase.startswith("joke") and "split" in descriptions["pdf"])
        return route(phrase, descriptions)

    result = finished(improve(BETTER, fragile))
    assert (result["verdict"], sum(result["errors"].values())) == ("unclear", 80)


def test_a_difference_that_does_not_repeat_is_no_move():
    asked = set()

    def flaky(phrase, descriptions):
        is_first = (phrase, descriptions["pdf"]) not in asked
        asked.add((phrase, descriptions["pdf"]))
        return belongs(phrase) if is_first and "split" in descriptions["pdf"] else None

    result = improve(BETTER, flaky).to_dict()
    assert (result["moved"], result["unsteady"], result["verdict"]) == (0, 116, "unchanged")


def test_min_users_keeps_a_request_from_the_router_and_the_cards():
    rows = [f"{phrase},,user-{n}" for n, phrase in enumerate(phrases("split", 20))]
    Path("logs/requests.csv").write_text("\n".join(["phrase,route,user", *rows]))
    assert Project(min_users=2).improve("pdf", BETTER, route).to_dict()["asked"] == 0


def test_a_damaged_line_is_named_and_a_later_format_refused():
    label(improve(BETTER), most=3)
    whole = TRIALS.read_text()
    TRIALS.write_text(whole.replace('"is_drawn": true', '"is_drawn": 1', 1))
    assert (project := Project()).improve("pdf", BETTER, route).answers == 2
    assert "trials.jsonl:1" in project.warnings[0]
    TRIALS.write_text(whole.replace('"version": 1', '"version": 2'))
    with pytest.raises(TrigmineError, match="Upgrade"):
        improve(BETTER)
