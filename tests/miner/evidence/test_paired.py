"""The rule by which a trial stops and gives its verdict, on simulated draws."""

from collections import Counter
from random import Random

import pytest

from miner.evidence.paired import MOST_ANSWERS, count_draws, shuffled_requests


def trial(draws, gains):
    """The counts after a person has answered whatever was asked."""
    asked = set(list(dict.fromkeys(draws))[:MOST_ANSWERS])
    return count_draws(draws, {n: gains[n] for n in asked}, asked, may_ask=False)


def unique_phrases(random, gained, lost):
    gains = random.choices((1, -1, 0), (gained, lost, 1 - gained - lost), k=60)
    return trial(range(60), gains)


@pytest.mark.parametrize("share", [0.5, 0.3, 0.1])
def test_a_change_with_no_effect_is_seldom_called_better(share):
    random = Random(0)
    found = [unique_phrases(random, share, share) for _ in range(4000)]
    assert sum(one.direction() > 0 for one in found) / 4000 < 0.03


def test_that_holds_when_phrases_recur():
    random, wrong = Random(0), 0
    weights = [1 / (n // 2 + 1) for n in range(200)]  # each gain has a loss that is as common
    for _ in range(4000):
        counts = trial(random.choices(range(200), weights, k=400), [1, -1] * 100)
        wrong += counts.direction() > 0
    assert wrong / 4000 < 0.03


@pytest.mark.parametrize(("gained", "lost"), [(0.7, 0.2), (0.3, 0), (0.1, 0.8)])
def test_the_interval_holds_the_truth_though_the_trial_may_stop_early(gained, lost):
    random = Random(1)
    shares = [unique_phrases(random, gained, lost).net_share for _ in range(500)]
    assert sum(one.low <= gained - lost <= one.high for one in shares) / 500 >= 0.95


@pytest.mark.parametrize(
    ("phrases", "draws", "is_clear"), [(5, 5, False), (6, 6, True), (99, 10, True)]
)
def test_unanimous_gains(phrases, draws, is_clear):
    counts = trial(range(phrases), [1] * phrases)
    assert (counts.draws, counts.direction() > 0, counts.net_share.low > 0) == (
        draws,
        *[is_clear] * 2,
    )


def test_requests_are_drawn_by_their_number_and_keep_their_order():
    def order(seed, **more):
        sizes = {"a": 30, "b": 10, **more}
        return shuffled_requests({n: (f"{seed}{k}", sizes[k]) for n, k in enumerate(sizes)})

    assert Counter(order(0)) == {0: 30, 1: 10}
    assert 0.7 < sum(order(seed)[0] == 0 for seed in range(1000)) / 1000 < 0.8
    assert [n for n in order(0, c=20) if n < 2] == order(0)
