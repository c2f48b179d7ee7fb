from statistics import mean

import numpy as np
import pytest

from miner.evidence.estimates import Draw, LabelledSample
from miner.evidence.sampling import choose
from miner.records import Decision

HERE = Decision(("a",))


def even_sample(belongs, decisions=None, skipped=()):
    """One stratum of draws named 0, 1, ...; `...` is a draw without a label."""
    decisions = decisions or [HERE] * len(belongs)
    draws = [Draw(str(n), 1 / len(belongs), 0, ((d, 1),)) for n, d in enumerate(decisions)]
    labels = {str(n): label for n, label in enumerate(belongs) if label is not ...}
    return LabelledSample(draws, labels, frozenset(map(str, skipped)))


@pytest.mark.parametrize(
    ("wrong", "low", "high"), [(0, 0, 0.0370), (20, 0.1334, 0.2888), (100, 0.9630, 1)]
)
def test_one_stratum_gives_wilsons_interval(wrong, low, high):
    found = even_sample(["b"] * wrong + ["a"] * (100 - wrong)).error_rate()
    assert (found.value, found.low, found.high) == pytest.approx((wrong / 100, low, high), abs=1e-4)


def test_a_skipped_draw_may_be_right_or_wrong_but_an_unasked_one_is_ignored():
    belongs = ["a"] * 80 + [...] * 20
    assert even_sample(belongs).error_rate().high == pytest.approx(0.0458, abs=1e-4)
    skipped = even_sample(belongs, skipped=range(80, 100)).error_rate()
    assert (skipped.value, skipped.low, skipped.high) == pytest.approx((0, 0, 0.2888), abs=1e-4)


def test_a_stratum_without_labels_may_be_all_wrong():
    draws = [Draw("often", 0.6, None, ((HERE, 6000),)), Draw("rare", 0.4, 0, ((HERE, 1),))]
    found = LabelledSample(draws, {"often": "a"}).error_rate()
    assert (found.low, found.high) == pytest.approx((0, 0.4), abs=1e-3)


@pytest.mark.parametrize("labels", [100, 30])
@pytest.mark.parametrize("kind", ["heavy repeats", "98% unrouted"])
def test_the_interval_holds_the_true_rate(kind, labels):
    rng, repeats = np.random.default_rng(0), kind == "heavy repeats"
    requests = (20_000 / np.arange(1, 1001) ** 1.2).astype(int) if repeats else np.ones(1000, int)
    is_routed = rng.random(1000) < (1 if repeats else 0.02)
    confidence = rng.random(1000) if repeats else np.full(1000, -1)
    is_wrong = rng.random(1000) < (1 - confidence if repeats else np.where(is_routed, 0.5, 0.03))
    true, total, found = np.average(is_wrong, weights=requests), requests.sum(), []
    for seed in range(100):
        draws = [
            Draw(str(c.place), c.stands_for / total, c.stratum, ((HERE, requests[c.place]),))
            for c in choose(requests, is_routed, confidence, 100, seed)
        ]
        assert len({draw.digest for draw in draws}) == 100
        assert sum(draw.weight for draw in draws) == pytest.approx(1)
        belongs = {d.digest: "b" if is_wrong[int(d.digest)] else "a" for d in draws[:labels]}
        found.append(LabelledSample(draws, belongs).error_rate())
    assert mean(int(i.low <= true <= i.high) for i in found) >= 0.93
    if labels == 100:
        assert mean(i.value for i in found) == pytest.approx(true, abs=0.01)
        assert mean(i.high - i.low for i in found) < 0.1


@pytest.mark.parametrize(
    ("fixed", "broken", "chance"), [(3, 0, True), (7, 0, False), (12, 9, True), (2, 14, False)]
)
def test_a_small_difference_could_be_chance(fixed, broken, chance):
    sample = even_sample(["b"] * fixed + ["a"] * (100 - fixed))
    after = {str(n): Decision(("b",)) if n < fixed + broken else HERE for n in range(100)}
    found = sample.difference(after)
    assert (found.fixed, found.broken, found.could_be_chance) == (fixed, broken, chance)
    assert found.gain.value == pytest.approx((fixed - broken) / 100)


def test_a_floor_reports_its_overall_gain_and_its_loss_of_in_skill_accuracy():
    decisions = [Decision(("a",), 0.2)] * 50 + [Decision(("a",), 0.8)] * 50
    floor = even_sample([None] * 40 + ["a"] * 60, decisions).floor()
    assert floor.confidence == 0.5
    assert (floor.before.overall, floor.after.overall) == pytest.approx((0.6, 0.9))
    assert (floor.before.in_skill, floor.after.in_skill) == pytest.approx((1, 50 / 60))


def test_a_floor_gets_no_credit_for_the_label_that_chose_it():
    decisions = [Decision(("a",), n / 100) for n in range(50, 100)]
    decisions[0] = Decision(("a",), 0.1)
    floor = even_sample([None] + ["a"] * 49, decisions).floor()
    assert (floor.confidence, floor.after) == (0, floor.before)


def test_few_in_skill_requests_give_a_wide_interval():
    decisions = [HERE] * 3 + [Decision()] * 97
    found = even_sample(["a"] * 6 + [None] * 94, decisions).in_skill_accuracy()
    # Wilson's interval for 3 of 6 is 0.19 to 0.81.
    assert (found.value, found.low, found.high) == pytest.approx((0.5, 0.19, 0.81), abs=0.04)
    assert even_sample([None] * 10).in_skill_accuracy() is None


def test_there_is_no_floor_without_confidences():
    assert even_sample([None] * 50).floor() is None
