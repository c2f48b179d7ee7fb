from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from authoring.fixtures.document import parse_fixture
from authoring.runner.answers import Answer, read_answer
from authoring.runner.judging import judge


def verdict(section, bullet, answer, **options):
    (entry,) = parse_fixture(f"## {section} triggers\n- {bullet}\n", Path("f.md")).entries
    row = judge(entry, answer, "me", 0.7, **options)
    return "warning" if row.verdict == "pass" and row.reason else row.verdict


@pytest.mark.parametrize(
    ("section", "bullet", "answer", "lenient", "strict"),
    [
        ("Positive", '"a"', Answer(("me",), 0.7), "pass", "pass"),
        ("Positive", '"a"', Answer(("me",), 0.69), "fail", "fail"),
        ("Positive", '"a"', Answer(("you", "me")), "pass", "pass"),
        ("Positive", '"a"', Answer(("you",), 1), "fail", "fail"),
        ("Negative", '"a" → you', Answer(("you",), 0.7), "pass", "pass"),
        ("Negative", '"a" → you', Answer(("you",), 0.5), "fail", "fail"),
        ("Negative", '"a" → you', Answer(("you", "me")), "fail", "fail"),
        ("Negative", '"a" → you', Answer(), "fail", "fail"),
        ("Negative", '"a" → kit:you', Answer(("you",)), "pass", "pass"),
        ("Negative", '"a" → kit:you', Answer(("box:you",)), "fail", "fail"),
        ("Negative", '"a" → kit:me', Answer(("me",)), "fail", "fail"),
        ("Negative", '"a" → none', Answer(), "pass", "pass"),
        ("Negative", '"a" → none', Answer(("me",), 0.1), "fail", "fail"),
        ("Negative", '"a" → none', Answer(("you",), 1), "warning", "fail"),
        ("Negative", '"a" → none', Answer(error="down"), "error", "error"),
        ("Negative", '"a" → none', Answer(is_unknown=True), "unknown", "unknown"),
        ("Negative", '"a"', Answer(("you",), 1), "pass", "pass"),
        ("Negative", '"a" → answer it directly', Answer(("you",), 1), "pass", "pass"),
        ("Negative", '"a" → answer it directly', Answer(("me",), 1), "fail", "fail"),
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
def test_nonsense_is_an_error(result):
    assert read_answer(result).error


def test_attributes_numpy_numbers_and_versioned_names_are_read():
    result = SimpleNamespace(skill_id="me@1.0", confidence=np.float32(0.5))
    assert read_answer(result) == Answer(("me",), 0.5)
    assert read_answer({"skill_id": None, "confidence": None}) == Answer()
