"""Whether a change gains more requests than it loses, from labels on a random few that it moves.

This is McNemar's test with the Haybittle-Peto rule: a look before the last needs far stronger
evidence, so stopping early adds little to the chance of a wrong verdict.
"""

import heapq
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import sqrt
from random import Random
from typing import Literal

from miner.evidence.estimates import Interval

MOST_ANSWERS = 40
# A phrase that recurs is drawn many times for one answer, so there can be more draws than answers.
_MOST_DRAWS = 400
_FEWEST_PHRASES = 10  # before an early stop, so that one wrong label cannot cause it
# Standard errors. Together they call a change with no effect better in under 3% of trials.
_EARLY, _LAST = 2.8, 2.0

Gain = Literal[-1, 0, 1]  # lost, neither, gained


@dataclass(frozen=True, slots=True)
class DrawCounts:
    """What the labelled draws show so far."""

    draws: int
    gained: int
    lost: int
    phrases: frozenset[int]  # those drawn
    waits_for: int | None  # the phrase to label next; None once the trial is over
    is_last_look: bool

    @property
    def net_share(self) -> Interval:
        """The share of the moved requests that is gained, less the share that is lost.

        The interval is Tango's score interval, with a continuity correction.
        """
        if not self.draws:
            return Interval(0.0, -1.0, 1.0)
        value = (self.gained - self.lost) / self.draws

        def end(outside: float) -> float:
            inside = value
            for _ in range(40):
                share = (inside + outside) / 2
                inside, outside = (inside, share) if self._rules_out(share) else (share, outside)
            return inside

        return Interval(value, end(-1.0), end(1.0))

    def direction(self, to_beat: float = 0) -> Gain:
        """1 if the net share is clearly above both 0 and `to_beat`, -1 if below both, else 0."""
        above, below = max(to_beat, 0), min(to_beat, 0)
        value = (self.gained - self.lost) / (self.draws or 1)
        if value > above and self._rules_out(above):
            return 1
        return -1 if value < below and self._rules_out(below) else 0

    def _rules_out(self, share: float) -> bool:
        """Whether the draws are too unlikely if the true net share is `share`."""
        n, gained, lost = self.draws, self.gained, self.lost
        if (distance := abs(gained - lost - n * share) - 1) <= 0:
            return False
        b = (2 * n - gained + lost) * share - gained - lost
        # The likeliest share of lost requests, given that net share.
        losing = (sqrt(max(b * b + 8 * n * lost * share * (1 - share), 0.0)) - b) / (4 * n)
        variance = n * (2 * losing + share * (1 - share))
        return distance**2 > (_LAST if self.is_last_look else _EARLY) ** 2 * variance


def count_draws(
    draws: Sequence[int],
    gains: Mapping[int, Gain],
    answered: Collection[int],
    *,
    may_ask: bool,
    to_beat: float = 0,
) -> DrawCounts:
    """Count the draws in order, until the evidence is enough or a label is missing.

    Each draw is a phrase's number, and `gains` has those with a label. `answered` are the ones that
    this trial asked about. It may stop only where it would have asked, so a rerun stops there too.
    `to_beat` is as in `DrawCounts.direction`.
    """
    counts, phrases = {-1: 0, 0: 0, 1: 0}, set[int]()

    def so_far(waits_for: int | None = None, *, is_last_look: bool = False) -> DrawCounts:
        drawn = sum(counts.values())
        return DrawCounts(drawn, counts[1], counts[-1], frozenset(phrases), waits_for, is_last_look)

    for phrase in draws:
        if phrase not in phrases and (phrase in answered or phrase not in gains):
            if phrase not in gains and not may_ask:
                break
            if len(phrases) >= _FEWEST_PHRASES and so_far().direction(to_beat):
                return so_far()
            if phrase not in gains:
                return so_far(phrase)
        phrases.add(phrase)
        counts[gains[phrase]] += 1
    return so_far(is_last_look=True)


def shuffled_requests(phrases: Mapping[int, tuple[str, int]]) -> list[int]:
    """The first requests in a random order, each as its phrase's number.

    A phrase is given as a random seed and its count of requests. Its places depend on nothing else,
    so phrases keep their order when others are added.
    """

    def places(number: int, seed: str, requests: int) -> Iterator[tuple[float, int]]:
        random, place = Random(seed), 0.0
        for left in range(requests, 0, -1):
            place += random.expovariate(left)
            yield place, number

    merged = heapq.merge(*(places(number, *phrase) for number, phrase in phrases.items()))
    return [number for _, number in islice(merged, _MOST_DRAWS)]
