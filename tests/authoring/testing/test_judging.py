from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from authoring.catalog.skills import load_skill
from authoring.fixtures.document import parse_fixture
from authoring.routers.answers import RouterAnswer, read_answer
from authoring.testing.judging import judge
from miner.records import Decision


def routed(*decision):
    return RouterAnswer(Decision(*decision))


def verdict(section, bullet, answer, **options):
    path = Path("me/acceptance/TRIGGER_TESTS.md")
    (entry,) = parse_fixture(f"## {section} triggers\n- {bullet}\n", path).entries
    row = judge(load_skill(Path("me")).test_in(entry), answer, **options)
    return "warning" if row.verdict == "pass" and row.reason else row.verdict


@pytest.mark.parametrize(
    ("section", "bullet", "answer", "lenient", "strict"),
    [
        ("Positive", '"a"', routed(("me",), 0.7), "pass", "pass"),
        ("Positive", '"a"', routed(("me",), 0.69), "fail", "fail"),
        ("Positive", '"a"', routed(("you", "me")), "pass", "pass"),
        ("Positive", '"a"', routed(("you",), 1), "fail", "fail"),
        ("Negative", '"a" → you', routed(("you",), 0.7), "pass", "pass"),
        ("Negative", '"a" → you', routed(("you",), 0.5), "fail", "fail"),
        ("Negative", '"a" → you', routed(("you", "me")), "fail", "fail"),
        ("Negative", '"a" → you', routed(), "fail", "fail"),
        ("Negative", '"a" → kit:you', routed(("you",)), "pass", "pass"),
        ("Negative", '"a" → kit:you', routed(("box:you",)), "fail", "fail"),
        ("Negative", '"a" → kit:me', routed(("me",)), "fail", "fail"),
        ("Negative", '"a" → none', routed(), "pass", "pass"),
        ("Negative", '"a" → none', routed(("me",), 0.1), "fail", "fail"),
        ("Negative", '"a" → none', routed(("you",), 1), "warning", "fail"),
        ("Negative", '"a" → none', RouterAnswer(error="down"), "error", "error"),
        ("Negative", '"a" → none', RouterAnswer(), "unknown", "unknown"),
        ("Negative", '"a"', routed(("you",), 1), "pass", "pass"),
        ("Negative", '"a" → answer it directly', routed(("you",), 1), "pass", "pass"),
        ("Negative", '"a" → answer it directly', routed(("me",), 1), "fail", "fail"),
    ],
)
def test_verdicts(section, bullet, answer, lenient, strict):
    assert verdict(section, bullet, answer) == lenient
    assert verdict(section, bullet, answer, strict=True) == strict


@pytest.mark.parametrize(
    "result",
    [
        None,
        "me",
        {"confidence": 0.5},
        {"skill_id": None},
        {"skill_id": None, "confidence": 0, "error": "overloaded"},
        *({"skill_id": skill, "confidence": 1} for skill in ("", 3, False, ["me"], "no idea")),
        *(
            {"skill_id": "me", "confidence": confidence}
            for confidence in (float("nan"), -0.1, 1.1, 10**400, "0.9", True, None)
        ),
    ],
)
def test_a_malformed_answer_is_an_error(result):
    assert read_answer(result).error


def test_attributes_numpy_numbers_and_versioned_names_are_read():
    result = SimpleNamespace(skill_id="me@1.0", confidence=np.float32(0.5))
    assert read_answer(result) == routed(("me",), 0.5)
    assert read_answer({"skill_id": None, "confidence": None}) == routed()
