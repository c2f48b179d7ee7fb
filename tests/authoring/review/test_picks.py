import pytest

from authoring.fixtures.attribution import Attribution, Pick
from authoring.review.picks import router_failure
from miner.records import Decision


@pytest.mark.parametrize(
    ("target", "decision", "failure"),
    [
        ("office:pdf", Decision(("pdf",), 0.9), None),
        ("office:pdf", Decision(("docx",), 0.9), "it went to docx"),
        ("office:pdf", Decision(), "it went to no skill"),
        ("office:pdf", Decision(("pdf",), 0.5), "it scored 0.5, under min_confidence 0.8"),
        (None, Decision(("docx",), 0.5), None),
        (None, Decision(("xlsx",), 0.9), "it went to xlsx"),
    ],
)
def test_a_negative_is_judged_as_a_test_run_would_judge_it(target, decision, failure):
    pick = Pick("xlsx", "Fill it", False, target, attribution=Attribution("obs"), routing=decision)
    assert router_failure(pick, 0.8, None) == failure
