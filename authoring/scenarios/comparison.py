"""What a skill adds: pass rates with and without it, and how far their difference is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from authoring.scenarios.running import Run

Verdict = Literal["valuable", "marginal", "redundant", "harmful"]
_Z = 1.959964  # 95%


def verdict_for(difference: Fraction | float) -> Verdict:
    if difference > Fraction(10, 100):
        return "valuable"
    if difference >= Fraction(1, 100):
        return "marginal"
    return "redundant" if difference >= 0 else "harmful"


@dataclass(frozen=True, slots=True)
class PassRate:
    counts: tuple[tuple[int, int], ...]  # for each run: assertions passed, and checked

    @property
    def passed(self) -> int:
        return sum(passed for passed, _ in self.counts)

    @property
    def total(self) -> int:
        return sum(total for _, total in self.counts)

    @property
    def fraction(self) -> Fraction:
        """Exact, because in floats 0.8 - 0.7 is above the boundary of 10 points."""
        return Fraction(self.passed, self.total)

    def margins(self) -> tuple[float, float]:
        """How far Wilson's interval reaches below and above the rate.

        One reply decides many assertions, so a run is one trial; runs of unequal size count as
        fewer (Kish). The spread between runs is not used: three equal runs would claim certainty.
        """
        trials = self.total**2 / sum(total**2 for _, total in self.counts)
        rate, prior = float(self.fraction), _Z**2 / trials
        centre = (rate + prior / 2) / (1 + prior)
        reach = math.sqrt(prior * rate * (1 - rate) + prior**2 / 4) / (1 + prior)
        return rate - (centre - reach), centre + reach - rate


@dataclass(frozen=True, slots=True)
class Comparison:
    with_skill: PassRate
    without_skill: PassRate

    @property
    def difference(self) -> Fraction:
        return self.with_skill.fraction - self.without_skill.fraction

    @property
    def interval(self) -> tuple[float, float]:
        """Newcombe's 95% interval for the difference."""
        below, above = self.with_skill.margins()
        other_below, other_above = self.without_skill.margins()
        difference = float(self.difference)
        return (
            difference - math.hypot(below, other_above),
            difference + math.hypot(above, other_below),
        )

    @property
    def is_conclusive(self) -> bool:
        low, high = self.interval
        return verdict_for(low) == verdict_for(high)


def compare_runs(pairs: Sequence[tuple[Run, Run]]) -> Comparison | None:
    """Each pair is one scenario with and without the skill. None if no pair was completed.

    A run that was cut short takes its partner with it, so both sides answer the same assertions.
    """
    whole = [pair for pair in pairs if all(run.is_complete for run in pair)]
    if not whole:
        return None
    sides = (PassRate(tuple(map(_text_counts, runs))) for runs in zip(*whole, strict=True))
    return Comparison(*sides)


def _text_counts(run: Run) -> tuple[int, int]:
    """An absent skill cannot fire, so assertions on skills would make every skill look valuable."""
    passed = sum(
        outcome == "passed" and not assertion.is_about_skill
        for result in run.steps
        for assertion, outcome in zip(result.step.assertions, result.outcomes, strict=True)
    )
    return passed, run.scenario.text_assertions
