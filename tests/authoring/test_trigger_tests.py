import subprocess
import sys
from pathlib import Path

import pytest

from authoring import trigger_tests
from authoring.fixtures.rules import are_paraphrase_distinct
from authoring.routers.answers import RouterError
from authoring.trigger_tests import (
    ClassificationResult,
    TriggerTestRow,
    load_fixture,
    run_all,
    run_for_skill,
    validate_confidence_relationship,
)
from tests.support import obs_row, write_log, write_skill

FIXTURE = "acceptance/TRIGGER_TESTS.md"


@pytest.fixture
def skill():
    return write_skill("skills", "me", positives=["me"], negatives=[("you", "you"), ("hi", None)])


def classify(phrase):
    return ClassificationResult(None if phrase == "hi" else phrase, 0.9)


def test_a_fixture_loads_as_frontmatter_and_rows(skill):
    assert load_fixture(skill / FIXTURE) == (
        {"skill_id": "me", "min_confidence": 0.7, "classifier_version": "3.0.0"},
        [
            TriggerTestRow("me", "me", True),
            TriggerTestRow("you", "you", False),
            TriggerTestRow("hi", None, False),
        ],
    )


@pytest.mark.parametrize("text", ["# Title\n", '## Positive triggers\n- "me"\n'])
def test_missing_frontmatter_raises_alone_and_fails_in_a_catalog(skill, text, recwarn):
    (skill / FIXTURE).write_text(text)
    with pytest.raises(ValueError, match="missing frontmatter"):
        load_fixture(skill / FIXTURE)
    with pytest.raises(ValueError, match="missing frontmatter"):
        run_for_skill(skill, classify)
    result = run_all(Path("skills"), classify)["me"]
    assert result.error
    assert not result.passed


def test_a_skill_without_a_fixture_raises_alone_and_is_left_out_of_a_catalog(skill):
    with pytest.raises(FileNotFoundError):
        run_for_skill(write_skill("skills", "bare"))
    results = run_all(Path("skills"), classify)
    assert {name: result.passed for name, result in results.items()} == {"me": True}


def test_a_function_that_raises_passes_no_negative(skill):
    result = run_for_skill(skill, lambda phrase: 1 / 0)
    assert ["ZeroDivisionError" in got.error for _, got in result.failures] == [True] * 3


def test_the_module_attribute_is_the_default_for_the_argument(skill, monkeypatch):
    monkeypatch.setattr(trigger_tests, "classify", classify)
    assert run_for_skill(skill).passed


def test_without_a_function_the_logs_are_replayed(skill):
    Path("trigmine.yaml").write_text("skills: skills")
    with pytest.raises(RouterError, match="needs logs"):
        run_for_skill(skill)
    write_log("logs/obs.jsonl", [obs_row("me", "me"), obs_row("you", "you")])
    assert run_for_skill(skill).failures == [
        (TriggerTestRow("hi", None, False), ClassificationResult(None, None, "not in the logs"))
    ]


def test_the_two_validators():
    assert not are_paraphrase_distinct("plan it", "Plan its")
    assert validate_confidence_relationship(min_confidence=0.5, defer_below=0.5) is True
    assert validate_confidence_relationship(0.4, 0.5) is False


def test_a_fixture_hidden_by_a_duplicate_name_gets_a_warning(skill):
    write_skill("skills/other", "me", positives=["else"])
    with pytest.warns(UserWarning, match="also used by"):
        results = run_all(Path("skills"), classify)
    passed = {name: result.passed for name, result in results.items()}
    assert passed == {"me": True}


def run_module(*arguments):
    command = [sys.executable, "-m", "authoring.trigger_tests", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stderr


def test_running_the_module_checks_a_catalog():
    write_skill("skills", "me", positives=["plan"])
    write_skill("skills", "new", positives=["plan it"], status="draft")
    write_skill("skills", "bare")
    write_log("logs/obs.jsonl", [obs_row("plan", "me"), obs_row("plan it", "me")])
    assert run_module("--catalog", "skills")[0] == 0
    write_log("logs/obs.jsonl", [obs_row("plan", "new")])
    code, said = run_module("--catalog", "skills")
    assert (code, 'classifier_routing_mismatch: me: "plan"' in said) == (1, True)


def test_the_module_gives_the_codes_of_one_skill():
    folder = write_skill("skills", "me", positives=["plan"])
    code, said = run_module(folder)
    assert code == 1
    assert {"insufficient_positive", "insufficient_negative"} <= set(said.replace(":", "").split())
    assert run_module()[0] == 2
