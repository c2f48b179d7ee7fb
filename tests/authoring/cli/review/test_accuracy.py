"""`accuracy`, driven by key presses."""

from pathlib import Path

import pytest

from tests.support import obs_row, run_cli, run_json
from trigmine import Project

CTRL_C = "\x03"
LABELS = Path(".trigmine/accuracy.jsonl")
TOPICS = ["billing", "onboarding", "search", "the mobile app", "exports", "single sign-on"]
OUTAGES = ["Write up the outage", "Postmortem please", "What went wrong last night?"]
SMALL_TALK = ["What is for lunch", "Thanks a lot", "Rename this variable"]
POSTMORTEM, TASK_AUDIT, NO_SKILL = "120"


def router(routes):
    Path("fixed.py").write_text(
        f"def classify(phrase): return dict(skill_id={routes!r}.get(phrase), confidence=0.9)"
    )
    return "--router", "python:fixed:classify"


def true_keys():
    """The keys that give each card its correct label, in the order of the cards."""
    sample = Project().accuracy()
    phrases = [sample.phrases[draw.digest] for draw in sample.labelled.draws]
    return "".join(POSTMORTEM if phrase in OUTAGES else NO_SKILL for phrase in phrases)


@pytest.fixture
def misrouted(project):
    """Every request about an outage went to task-audit."""
    project([*(obs_row(p, "task-audit") for p in OUTAGES), *(obs_row(p, None) for p in SMALL_TALK)])


def test_a_sample_gives_the_error_rate_and_keeps_no_text(misrouted, press):
    result = press(true_keys() + "q", "accuracy")
    assert "Error rate: 50.0% (95% interval" in result.said
    assert "belong to a skill, 0% reached it" in result.said
    assert run_json("accuracy")["labelled"] == 6
    assert "Error rate: 50.0%" in run_cli("gaps").stdout
    assert not any(phrase in LABELS.read_text() for phrase in OUTAGES + SMALL_TALK)
    assert {path.name for path in LABELS.parent.iterdir()} == {LABELS.name, ".gitattributes"}


def test_a_card_looks_the_same_whatever_its_route(project, press):
    screens = []
    for route in ("task-audit", "postmortem", None):
        project([obs_row(OUTAGES[0], route)])
        screens.append(press("?q", "accuracy").said)
    assert len(set(screens)) == 1
    assert not LABELS.exists()


def test_ctrl_c_and_undo_lose_nothing_else(misrouted, press):
    keys = true_keys()
    result = press(keys[:2] + TASK_AUDIT + "u" + CTRL_C, "accuracy")
    assert (result.exit_code, run_json("accuracy")["labelled"]) == (130, 2)
    assert "To go on: trigmine accuracy" in result.said
    result = press("u" + keys[2:] + "q", "accuracy")
    assert "3 of 6" in result.said
    assert "Nothing to undo" in result.said
    assert run_json("accuracy")["error_rate"] == pytest.approx(0.5)


def test_a_skip_widens_the_interval_and_comes_back(misrouted, press):
    keys = true_keys()
    press("s" + keys[1:] + "q", "accuracy")
    before = run_json("accuracy")
    press(keys[0] + "q", "accuracy")
    after = run_json("accuracy")
    assert (before["skipped"], after["skipped"], after["labelled"]) == (1, 0, 6)
    assert before["high"] - before["low"] > after["high"] - after["low"]


def test_without_a_terminal_nothing_is_asked_or_written(misrouted):
    assert "label the sample in a terminal" in run_cli("accuracy").stdout
    assert run_json("accuracy")["error_rate"] is None
    result = run_cli("accuracy", *router({}))
    assert (result.exit_code, "has labels yet" in result.stderr) == (2, True)
    assert not Path(".trigmine").exists()


def test_a_confidence_floor_is_shown_with_overall_and_in_skill_accuracy(project, press):
    asks = [f"{verb} {topic}" for verb in ("Audit", "Grade", "Buy", "Sing of") for topic in TOPICS]
    wanted, weak = asks[:12], asks[11:]
    project([obs_row(p, "task-audit", confidence=0.55 if p in weak else 0.95) for p in asks])
    sample = Project().accuracy()
    while card := sample.next():
        sample.answer(card, "task-audit" if card.phrase in wanted else None)
    said = press("", "accuracy").said
    assert "under a confidence of 0.75" in said
    assert "all requests 50.0% 95.8% those for a skill 100% 91.7%" in said


def test_another_router_is_compared_on_the_same_labels(misrouted, press):
    press(true_keys() + "q", "accuracy")
    flags = router(dict.fromkeys([*OUTAGES[:2], SMALL_TALK[0]], "postmortem"))
    said = press("", "accuracy", *flags).said
    assert "all requests 50.0% 66.7% those for a skill 0% 66.7%" in said
    assert "Fixed 2, broke 1" in said
    assert "could be chance" in said
    assert run_json("accuracy", *flags)["router"]["mended"] == 2


def test_newer_weeks_get_a_new_sample_and_gaps_shows_both(project, press):
    first = [obs_row(phrase, None) for phrase in OUTAGES]
    project(first)
    press(POSTMORTEM * 3 + "q", "accuracy")
    project([*first, *(obs_row(p, None, time="2026-05-12T09:00:00") for p in SMALL_TALK)])
    press(NO_SKILL * 3 + "q", "accuracy")
    said = " ".join(run_cli("gaps").stdout.split())
    assert "Error rate: 0%" in said
    assert "of 2026-W20; before: 100% in 2026-W19" in said


def test_a_damaged_line_is_named_and_a_later_format_refused(misrouted, press):
    press(true_keys() + "q", "accuracy")
    whole = LABELS.read_text()
    LABELS.write_text(whole[:-20])
    result = run_cli("accuracy")
    assert ("accuracy.jsonl:7" in result.stderr, "From 5 labels" in result.stdout) == (True, True)
    LABELS.write_text(whole + "[" * 100_000 + "]" * 100_000)
    result = run_cli("accuracy")
    assert ("accuracy.jsonl:8" in result.stderr, "From 6 labels" in result.stdout) == (True, True)
    LABELS.write_text(whole.replace('"version": 2', '"version": 3'))
    result = run_cli("accuracy")
    assert (result.exit_code, "Upgrade" in result.stderr) == (2, True)


def test_a_fix_that_a_fixture_holds_gets_no_credit(project, press):
    project([obs_row("Audit this task", None), obs_row(SMALL_TALK[0], None)])
    sample = Project().accuracy()
    while card := sample.next():
        sample.answer(card, None if card.phrase in SMALL_TALK else "task-audit")
    said = press("", "accuracy", *router({"Audit this task": "task-audit"})).said
    assert "Fixed 1, broke 0" in said
    assert "Not counting those: Fixed 0, broke 0" in said
