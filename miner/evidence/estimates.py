"""Estimates of a router's accuracy, from the labels on a random sample of requests."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt

from miner.records import Decision, match_of

Z = 1.959964  # for 95%
FOLDS = 10
MIN_LABELS_FOR_FLOOR = 2 * FOLDS


@dataclass(frozen=True, slots=True)
class Draw:
    """One phrase drawn for a sample, identified by the digest of its key."""

    digest: str
    weight: float  # the share of all requests that it represents
    stratum: int | None  # None if it is so common that it is always drawn, and represents itself
    decisions: tuple[tuple[Decision, int], ...]  # each logged decision for it, and its count
    # For each skill, how many of its requests went elsewhere while that skill was already loaded.
    loaded: tuple[tuple[str, int], ...] = ()

    @property
    def requests(self) -> int:
        return sum(requests for _, requests in self.decisions)

    def share(self, counts: Callable[[Decision], bool]) -> float:
        return sum(n for decision, n in self.decisions if counts(decision)) / self.requests


@dataclass(frozen=True, slots=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Accuracy:
    """Accuracy on all requests, and on those that belong to a skill.

    Both are always given, since a router that routes nothing is right on every request that belongs
    to no skill, and can score well overall.
    """

    overall: float
    in_skill: float | None  # None if no labelled request belongs to a skill


@dataclass(frozen=True, slots=True)
class Floor:
    """A confidence threshold below which nothing is routed, and the accuracy without and with it.

    `after` is cross-validated: it is measured on labels that were not used to choose the threshold.
    """

    confidence: float
    before: Accuracy
    after: Accuracy


@dataclass(frozen=True, slots=True)
class Difference:
    """How another router compares with the logged decisions, on the same phrases."""

    fixed: int
    broken: int
    gain: Interval  # in accuracy

    @property
    def could_be_chance(self) -> bool:
        return self.gain.low <= 0 <= self.gain.high


def is_right(decision: Decision, belongs: str | None) -> bool:
    return not decision.skills if belongs is None else bool(match_of(belongs, decision.skills))


# For each draw's digest, the share of its requests that have the property being estimated, such as
# being routed correctly. Draws that were not labelled are absent.
Scores = Mapping[str, float]


@dataclass(frozen=True, slots=True)
class LabelledSample:
    """A sample and its labels. Draws are asked in random order, so stopping early adds no bias."""

    draws: Sequence[Draw]
    labels: Mapping[str, str | None]  # where each digest belongs; None for no skill
    skipped: frozenset[str] = frozenset()

    def unreached(self) -> list[str]:
        reached = self.labels.keys() | self.skipped
        return [draw.digest for draw in self.draws if draw.digest not in reached]

    def even_counts(self) -> dict[str, float]:
        """For each labelled digest, how often a draw with equal chances would have taken it.

        The sample favours routed requests and asks about the commonest phrases first. These counts
        undo both, so none is above 1 except for a phrase that is always drawn.
        """
        by_chance = [draw for draw in self.draws if draw.stratum is not None]
        asked = self.labels.keys() | self.skipped
        reached = sum(d.digest in asked for d in by_chance) / len(by_chance) if by_chance else 1
        one_request = min(draw.weight / draw.requests for draw in self.draws)
        step = max((draw.weight for draw in by_chance), default=one_request)
        return {
            draw.digest: draw.weight / step * (reached if draw.stratum is None else 1)
            for draw in self.draws
            if draw.digest in self.labels
        }

    def error_rate(self) -> Interval:
        """The estimated share of misrouted requests, with its 95% interval.

        People skip the hard phrases, so a skip counts as right for `low` and as wrong for `high`.
        """
        wrong = {digest: 1 - right for digest, right in self._right().items()}
        low = self._bound(wrong | dict.fromkeys(self.skipped, 0.0), -1)
        high = self._bound(wrong | dict.fromkeys(self.skipped, 1.0), +1)
        return Interval(min(max(self._mean(wrong), low), high), low, high)

    def accuracy(self, after: Mapping[str, Decision] | None = None) -> Accuracy:
        """The accuracy of the log, or of the decisions `after`, which must cover every label."""
        return self._accuracy(self._right() if after is None else self._right_by(after))

    def in_skill_accuracy(self) -> Interval | None:
        """The accuracy on requests that belong to a skill, or None if no labelled request does.

        The interval holds each share s for which (1 - s) * reached - s * missed could be 0. Where
        few requests belong to a skill, it is far wider than that of the error rate.
        """
        if (value := self.accuracy().in_skill) is None:
            return None
        right = self._right()
        reached = {digest: right[digest] * bool(to) for digest, to in self.labels.items()}
        missed = {digest: (1 - right[digest]) * bool(to) for digest, to in self.labels.items()}

        def least(own: Scores, other: Scores) -> float:
            gap, low, high = self._difference_bound(own, other, -1), 0.0, 1.0
            for _ in range(30):
                share = (low + high) / 2
                low, high = (share, high) if gap(1 - share, share) > 1e-9 else (low, share)
            return low

        return Interval(value, least(reached, missed), 1 - least(missed, reached))

    def difference(
        self, after: Mapping[str, Decision], no_credit: frozenset[str] = frozenset()
    ) -> Difference:
        """Compares the decisions `after` with the logged ones.

        The digests in `no_credit` can count as broken, but never as fixed.
        """
        before, now = self._right(), self._right_by(after)
        moves = {digest: now[digest] - before[digest] for digest in before}
        fixed = {d: 0.0 if d in no_credit else max(move, 0.0) for d, move in moves.items()}
        broken = {digest: max(-move, 0.0) for digest, move in moves.items()}
        low, high = (self._difference_bound(fixed, broken, side)(1, 1) for side in (-1, +1))
        interval = Interval(self._mean(fixed) - self._mean(broken), max(low, -1.0), min(high, 1.0))
        return Difference(sum(map(bool, fixed.values())), sum(map(bool, broken.values())), interval)

    def floor(self) -> Floor | None:
        """The best confidence threshold, whose confidence is 0 if no threshold helps.

        Returns None if the log has no confidences, or there are too few labels.
        """
        labelled = [draw for draw in self.draws if draw.digest in self.labels]
        if len(labelled) < MIN_LABELS_FOR_FLOOR or not any(map(_has_confidence, labelled)):
            return None
        held_out: dict[str, float] = {}
        for fold in range(FOLDS):
            floor = self._best_floor([d for n, d in enumerate(labelled) if n % FOLDS != fold])
            held_out |= {d.digest: self._right_with_floor(d, floor) for d in labelled[fold::FOLDS]}
        before, after = self.accuracy(), self._accuracy(held_out)
        floor = self._best_floor(labelled) if after.overall > before.overall else 0.0
        return Floor(floor, before, after if floor else before)

    def _difference_bound(
        self, first: Scores, second: Scores, side: int
    ) -> Callable[[float, float], float]:
        """An end of Newcombe's interval for a * first - b * second, as a function of a and b."""
        p, q = self._mean(first), self._mean(second)
        off_p, off_q = abs(self._bound(first, side) - p), abs(self._bound(second, -side) - q)
        # No request counts in both shares, so they are negatively correlated by this much.
        correlation = min(1.0, sqrt(p * q / max((1 - p) * (1 - q), 1e-12)))

        def end(a: float, b: float) -> float:
            x, y = a * off_p, b * off_q
            return a * p - b * q + side * sqrt(x * x + y * y + 2 * correlation * x * y)

        return end

    def _best_floor(self, draws: Sequence[Draw]) -> float:
        """The most accurate threshold, midway between two confidences. Ties go to the lowest."""
        gains: dict[float, float] = defaultdict(float)  # from not routing at each confidence
        for draw in draws:
            belongs = self.labels[draw.digest]
            for decision, requests in draw.decisions:
                if decision.skills and decision.confidence is not None:
                    gain = (belongs is None) - is_right(decision, belongs)
                    gains[decision.confidence] += gain * draw.weight * requests / draw.requests
        seen, best, most, total = sorted(gains), 0.0, 0.0, 0.0
        for dropped, kept in zip(seen, [*seen[1:], 1.0], strict=False):
            total += gains[dropped]
            if dropped < kept and total > most + 1e-12:
                best, most = (dropped + kept) / 2, total
        return best

    def _right_with_floor(self, draw: Draw, floor: float) -> float:
        def stays_right(decision: Decision) -> bool:
            is_under = decision.confidence is not None and decision.confidence < floor
            return is_right(Decision() if is_under else decision, self.labels[draw.digest])

        loaded = dict(draw.loaded)
        excused = loaded.get(match_of(self.labels[draw.digest], loaded) or "", 0)
        return min(draw.share(stays_right) + excused / draw.requests, 1.0)

    def _right(self) -> dict[str, float]:
        return {
            d.digest: self._right_with_floor(d, 0) for d in self.draws if d.digest in self.labels
        }

    def _right_by(self, after: Mapping[str, Decision]) -> dict[str, float]:
        return {digest: float(is_right(after[digest], to)) for digest, to in self.labels.items()}

    def _accuracy(self, right: Scores) -> Accuracy:
        in_skill = {digest: float(bool(self.labels[digest])) for digest in right}
        share = self._mean(in_skill)
        both = self._mean({digest: right[digest] * in_skill[digest] for digest in right})
        return Accuracy(self._mean(right), both / share if share else None)

    def _strata(self, scores: Scores) -> list["_Stratum"]:
        groups: dict[int | str, list[Draw]] = defaultdict(list)
        for draw in self.draws:
            groups[draw.digest if draw.stratum is None else draw.stratum].append(draw)
        strata = []
        for draws in groups.values():
            if seen := [scores[draw.digest] for draw in draws if draw.digest in scores]:
                size = draws[0].requests if draws[0].stratum is None else len(seen)
                strata.append(_Stratum(sum(d.weight for d in draws), size, sum(seen) / len(seen)))
        return strata

    def _mean(self, scores: Scores) -> float:
        strata = self._strata(scores)
        return sum(s.weight * s.share for s in strata) / sum(s.weight for s in strata)

    def _bound(self, scores: Scores, side: int) -> float:
        """An end of the stratified score interval, which for one stratum is Wilson's.

        The strata's shares are moved towards `side` (-1 or +1) along their maximum-likelihood path,
        until the score test rejects them. Unlike an interval from an effective sample size, this
        allows for errors in a large stratum in which none was seen.
        """
        strata = self._strata(scores)
        seen = sum(s.weight * s.share for s in strata)
        weak, strong = 1e-3, 1e15
        for _ in range(50):
            pull = sqrt(weak * strong)
            end = sum(s.weight * s.pulled(side * pull) for s in strata)
            weak, strong = (pull, strong) if pull * abs(end - seen) < Z**2 else (weak, pull)
        unseen = 1 - sum(s.weight for s in strata)  # strata with no labels may have any share
        return round(min(max(end + (unseen if side > 0 else 0), 0.0), 1.0), 9)


@dataclass(frozen=True, slots=True)
class _Stratum:
    weight: float
    size: int
    share: float

    def pulled(self, pull: float) -> float:
        """The p in 0..1 for which size * (p - share) = pull * weight * p * (1 - p)."""
        if pull > 0:
            return 1 - _Stratum(self.weight, self.size, 1 - self.share).pulled(-pull)
        b = 1 - pull * self.weight / self.size
        return 2 * self.share / (b + sqrt(max(b * b - 4 * (b - 1) * self.share, 0.0)))


def _has_confidence(draw: Draw) -> bool:
    return any(d.skills and d.confidence is not None for d, _ in draw.decisions)
