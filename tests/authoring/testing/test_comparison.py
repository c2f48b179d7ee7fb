import pytest

from authoring.testing.comparison import PassRate, SkillEffect, verdict_for


def comparison(with_skill, without_skill):
    return SkillEffect(PassRate(tuple(with_skill)), PassRate(tuple(without_skill)))


@pytest.mark.parametrize(
    ("passed", "verdict"),
    [
        (801, "valuable"),
        (800, "marginal"),
        (710, "marginal"),
        (709, "redundant"),
        (700, "redundant"),
        (699, "harmful"),
    ],
)
def test_verdicts_change_exactly_at_their_boundaries(passed, verdict):
    assert verdict_for(comparison([(passed, 1000)], [(700, 1000)]).difference) == verdict


def test_the_interval_agrees_with_wilson_s_and_newcombe_s():
    ours = PassRate(((1, 1),) * 56 + ((0, 1),) * 14)
    low, high = 0.691833555, 0.876952608  # scipy's binomtest(56, 70), by Wilson's method
    assert ours.margins() == pytest.approx((0.8 - low, high - 0.8))
    other = [(1, 1)] * 48 + [(0, 1)] * 32
    assert comparison(ours.counts, other).interval == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_more_assertions_do_not_stand_in_for_more_runs():
    assert not comparison([(500, 500)] * 2, [(0, 500)] * 2).is_conclusive
    assert comparison([(1, 1)] * 3, [(0, 1)] * 3).is_conclusive


def test_equal_runs_do_not_claim_certainty():
    low, high = comparison([(4, 4)] * 3, [(4, 4)] * 3).interval
    assert low < -0.5 < 0.5 < high
