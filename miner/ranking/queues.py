"""Deal one skill's leads into the four queues, in the light of the answers so far."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from rapidfuzz.distance import Levenshtein

from miner.evidence.records import QUEUES, Candidate, Queue
from miner.evidence.tables import Flags, Floats
from miner.evidence.traffic import Traffic
from miner.ranking.leads import Lead, Nearest
from miner.ranking.likeness import Space
from miner.ranking.reasons import NOTICEABLE, explain

# A queue ends where a mistake becomes less likely than this.
LEAST_MISSED = 0.04
LEAST_SUSPECT = 0.05
SMALL_LOG = 100  # clusters; with fewer, every route is in mild doubt for want of evidence
LEAST_POSITIVE = 0.25  # the chance that it belongs here
MOST_NEGATIVE = 0.25  # the chance that a near miss belongs here after all
LEAST_RESEMBLANCE = 0.05  # of a near miss
ANSWER_WEIGHT = 10.0  # log-odds that an answer lends to a phrase just like it
# Busy mistakes come first, within bounds: traffic alone must not outweigh the evidence.
TRAFFIC_WEIGHT = 4.0  # log-odds at the most
BUSY = 20  # the requests that earn half of it
NEAR_REPEAT = 0.8  # likeness
_DUPLICATE_EDITS = 3  # the fixture convention refuses positives this close


@dataclass(frozen=True, slots=True)
class Answer:
    candidate: Candidate
    label: Literal["positive", "negative", "ambiguous", "rejected", "skipped"]


@dataclass(frozen=True, slots=True)
class Offer:
    lead: Lead
    why: str
    score: float


class Dealer:
    def __init__(
        self, skill: str, leads: Sequence[Lead], traffic: Traffic, space: Space, limit: int
    ) -> None:
        self.leads, self._skill, self._traffic, self._limit = leads, skill, traffic, limit
        self._space = space
        self._vectors = space.of_clusters(np.array([lead.cluster for lead in leads], np.int64))
        self._alike: dict[int, Floats] = {}
        self._keys = np.array([lead.key for lead in leads], object)
        self._here = np.array([lead.pool is None for lead in leads], np.bool_)
        self._requests = self._each(lambda lead: lead.requests)
        self._to_positives = self._each(lambda lead: _likeness(lead.nearest_positive))
        self._to_negatives = self._each(lambda lead: _likeness(lead.nearest_negative))
        self._runner_up = self._each(lambda lead: lead.closeness * (lead.runner_up == skill))
        is_small = len(traffic.clusters.leader) < SMALL_LOG
        self._least_doubt = self._each(lambda lead: _least_doubt(lead, is_small))

    def deal(self, answers: Sequence[Answer]) -> dict[Queue, list[Offer]]:
        answered = {self._cluster_of(answer): answer for answer in answers}
        spent = Counter(answer.candidate.queue for answer in answered.values())
        room = {queue: max(self._limit - spent[queue], 0) for queue in QUEUES}
        keys = {variant.key for a in answers for variant in a.candidate.cluster.variants}
        free = np.array(
            [lead.cluster not in answered and lead.key not in keys for lead in self.leads], np.bool_
        )
        accepted, like_accepted = self._nearest_answer(answers, "positive")
        refused, like_refused = self._nearest_answer(answers, "negative")
        rejected, _ = self._nearest_answer(answers, "rejected")

        odds = self._each(lambda lead: lead.odds)
        barred = np.maximum(self._to_negatives - self._to_positives, 0)
        odds += ANSWER_WEIGHT * (accepted - refused - barred**2)
        belongs = 1 / (1 + np.exp(-odds))
        interest = TRAFFIC_WEIGHT * self._requests / (self._requests + BUSY)
        # More of what the person turned down is worth less of their time.
        interest -= ANSWER_WEIGHT * rejected**2

        places: dict[Queue, list[int]] = {}
        missed = ~self._here & (belongs >= self._least_doubt)
        places["missed"] = self._likeliest(free, missed, odds + interest, room["missed"])
        suspect = self._here & (1 - belongs >= self._least_doubt)
        places["suspect"] = self._likeliest(free, suspect, interest - odds, room["suspect"])
        worth = np.where(self._here & (belongs >= LEAST_POSITIVE), self._requests * belongs**0.5, 0)
        places["positive"] = self._widest(
            free,
            worth * (1 - rejected**2),
            np.maximum(self._to_positives, accepted),
            room["positive"],
            [a.candidate.cluster.variants[0].key for a in answers if a.label == "positive"],
        )
        hardness = self._hardness(belongs) * (1 - rejected**2)
        places["negative"] = self._hardest(
            free, hardness, np.maximum(self._to_negatives, refused), room["negative"], answers
        )

        scores = {"positive": worth, "missed": odds + interest, "suspect": interest - odds}
        echoes = {"missed": like_accepted, "suspect": like_refused}
        return {
            queue: [
                Offer(
                    self.leads[place],
                    explain(
                        queue, self.leads[place], self._skill, echoes.get(queue, {}).get(place)
                    ),
                    round(float(scores.get(queue, hardness)[place]), 4),
                )
                for place in places[queue]
            ]
            for queue in QUEUES
        }

    def _likeliest(self, free: Flags, among: Flags, merit: Floats, room: int) -> list[int]:
        chosen: list[int] = []
        for place in np.argsort(-merit, kind="stable").tolist():
            if len(chosen) < room and free[place] and among[place]:
                chosen.append(self._claim(free, place))
        return chosen

    def _widest(
        self, free: Flags, worth: Floats, repeat: Floats, room: int, taken: list[str]
    ) -> list[int]:
        """Most traffic first, marked down by likeness to the positives there will be by then."""
        chosen: list[int] = []
        left = free & (worth > 0)
        while len(chosen) < room and (left := left & free & (repeat < NEAR_REPEAT)).any():
            place = int(np.where(left, worth * (1 - repeat**4), -1).argmax())
            left[place] = False
            lead = self.leads[place]
            held = [lead.nearest_positive.example.key] if lead.nearest_positive else []
            if not any(self._repeats(lead.key, key) for key in (*taken, *held)):
                chosen.append(self._claim(free, place))
                taken = [*taken, lead.key]
                repeat = np.maximum(repeat, self._likeness_to(lead.cluster))
        return chosen

    def _hardness(self, belongs: Floats) -> Floats:
        """How nearly a request that rightly went elsewhere could have come here."""
        nearness = self._each(lambda lead: max(lead.resemblance, lead.neighbour / 2))
        nearness = np.maximum(nearness, self._to_positives / 2) * (1 + self._runner_up)
        rightly = np.array([lead.rival == lead.route for lead in self.leads], np.bool_)
        near = ~self._here & rightly & (belongs < MOST_NEGATIVE) & (nearness >= LEAST_RESEMBLANCE)
        return np.where(near, nearness * self._requests**0.25, 0)

    def _hardest(
        self, free: Flags, hardness: Floats, repeat: Floats, room: int, answers: Sequence[Answer]
    ) -> list[int]:
        """The hardest of each pool, and then the hardest of all, as pools fill less and less."""
        chosen: list[int] = []
        drawn = Counter(answer.candidate.pool for answer in answers if answer.label == "negative")
        while len(chosen) < room and (left := free & (hardness > 0) & (repeat < NEAR_REPEAT)).any():
            turns = self._each(lambda lead: drawn[lead.pool])
            if (left & (turns == 0)).any():
                left &= turns == 0
            place = int(np.where(left, hardness * (1 - repeat) / (1 + turns), -1).argmax())
            chosen.append(self._claim(free, place))
            drawn[self.leads[place].pool] += 1
            repeat = np.maximum(repeat, self._likeness_to(self.leads[place].cluster))
        return chosen

    def _claim(self, free: Flags, place: int) -> int:
        """A phrase that took several routes is still one decision."""
        free[self._keys == self.leads[place].key] = False
        return place

    def _repeats(self, key: str, other: str) -> bool:
        edits = Levenshtein.distance(key, other, score_cutoff=_DUPLICATE_EDITS)
        return edits <= _DUPLICATE_EDITS or self._traffic.similar.similar(key, other)

    def _nearest_answer(
        self, answers: Sequence[Answer], label: str
    ) -> tuple[Floats, dict[int, str]]:
        """Each lead's likeness to the nearest answer with this label, and that answer's phrase."""
        best = np.zeros(len(self.leads))
        phrases: dict[int, str] = {}
        for answer in answers:
            if answer.label == label:
                alike = self._likeness_to(self._cluster_of(answer))
                nearer = np.flatnonzero(alike > np.maximum(best, 2 * NOTICEABLE)).tolist()
                phrases.update(dict.fromkeys(nearer, answer.candidate.cluster.phrase))
                best = np.maximum(best, alike)
        return best, phrases

    def _likeness_to(self, cluster: int) -> Floats:
        if cluster not in self._alike:
            one = self._space.of_clusters(np.array([cluster]))
            self._alike[cluster] = one.likeness(self._vectors)[0]
        return self._alike[cluster]

    def _cluster_of(self, answer: Answer) -> int:
        return int(self._traffic.rows.cluster[answer.candidate.cluster.variants[0].row])

    def _each(self, value: Callable[[Lead], float]) -> Floats:
        return np.array([value(lead) for lead in self.leads], np.float64)


def _least_doubt(lead: Lead, log_is_small: bool) -> float:
    """How likely a mistake must be for the lead to be offered as one."""
    if lead.pool is not None:
        return 0.5 if lead.covered else LEAST_MISSED
    # Mild doubt does not keep recurring traffic out of `positive`.
    if lead.requests > 1:
        return 1 - LEAST_POSITIVE
    return 0.5 if log_is_small else LEAST_SUSPECT


def _likeness(nearest: Nearest | None) -> float:
    return nearest.likeness if nearest else 0.0
