"""What to ask next: the four queues of one skill, and triage's one queue for the whole catalog."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from miner.ranking.beliefs import (
    MIN_MISSED,
    MIN_SUSPECT,
    NOTICEABLE,
    Beliefs,
    Shortlist,
    best_first,
)
from miner.ranking.clusters import NO_ROUTE
from miner.ranking.likeness import Flags, Floats, Ints
from miner.ranking.pools import Pools
from miner.records import QUEUES, Answer, Pool, Queue

# A queue stops at candidates that score below these thresholds, even if it has room for more.
MIN_TRIAGED = 0.05
MIN_NEAR_MISS = 2.5  # standard deviations of likeness
_NEAR_REPEAT = {"positive": 0.8, "negative": 0.45}  # likeness that counts as a repeat
_DUPLICATE_EDITS = 3  # the fixture convention refuses positives this close
_MAX_REASONS = 3
_MIN_DEPTH = 60  # clusters shortlisted per queue, so that answers can promote others

# At most one card in this many is small talk that was routed to a skill. It is easy to find, and
# would otherwise fill the queue.
_SMALL_TALK_EVERY = 15
_VARIETY = 0.03  # how much each label lowers further cards with the same pair of routes


class Offer(NamedTuple):
    """A ranked cluster, before its details are read from the logs to make a `Candidate`."""

    queue: Queue
    cluster: int  # its id
    reasons: list[str]
    score: float
    guesses: tuple[str, ...]
    pool: Pool | None = None


def _traffic_weight(requests: Ints) -> Floats:
    """A weight that favours frequent clusters, capped so that it cannot outweigh the evidence."""
    return np.asarray(1 + 3 * (requests - 1) / (requests + 20))


class SkillQueues:
    def __init__(
        self, beliefs: Beliefs, skill: str, untested: Ints, allowed: Flags, pools: Pools, limit: int
    ) -> None:
        """`untested` counts, for each cluster, the requests that a new test could cover."""
        self._beliefs, self._skill, self._limit = beliefs, skill, limit
        self._here = here = beliefs.column[skill]
        is_own, depth = beliefs.clusters.route == here, max(_MIN_DEPTH, 3 * limit)
        own, foreign = allowed & is_own & (untested > 0), allowed & ~is_own
        pool = np.array([pools.of(skill, route) for route in beliefs.routes])[
            beliefs.clusters.route
        ]
        belongs = beliefs.all_chances[:, here]
        searches = [
            best_first(own, -belongs, depth),
            best_first(own, untested + belongs, depth),
            best_first(foreign, belongs, depth),
            *(
                best_first(foreign & (pool == name), beliefs.typical[:, here], depth // 2)
                for name in set(pool[foreign])
            ),
        ]
        indexes = np.unique(np.concatenate(searches))
        self.shortlist = Shortlist(beliefs, indexes)
        self._untested, self._pool, self.is_own = untested[indexes], pool[indexes], is_own[indexes]

    def offers(self, answers: Sequence[Answer]) -> dict[Queue, list[Offer]]:
        """What each queue still offers. An answered cluster is left out, but uses up a slot."""
        shortlist, beliefs, here = self.shortlist, self._beliefs, self._here
        clusters, indexes, answered = (
            shortlist.clusters,
            shortlist.indexes,
            shortlist.answered(answers),
        )
        spent = Counter(answer.candidate.queue for answer in answered.values())
        free, chances = shortlist.unanswered(answers), shortlist.chances(answers)
        belongs, on_route = chances[:, here], chances[np.arange(len(indexes)), clusters.route]
        labelled = shortlist.labelled(answers)
        accepted = [index for index, route in labelled.items() if route == here]
        refused = [index for index in labelled if index not in accepted]
        # Clusters that resemble a rejected one are less worth the reviewer's time.
        rejected = [index for index, answer in answered.items() if answer.verdict == "rejected"]
        wanted = 1 - shortlist.nearest(rejected) ** 2
        is_undecided, weight = (
            beliefs.is_undecided[indexes],
            _traffic_weight(clusters.requests) * wanted,
        )

        is_missed = ~self.is_own & (belongs >= MIN_MISSED) & beliefs.is_available[here]
        is_suspect = self.is_own & is_undecided & beliefs.is_suspect(indexes, chances)
        is_near = beliefs.typical[indexes, here] + 3 * clusters.closeness * (
            clusters.runner_up == here
        )
        is_negative = ~self.is_own & (is_near >= MIN_NEAR_MISS) & (on_route >= 0.5)
        priorities: dict[Queue, Floats] = {
            "missed": is_missed * belongs * weight,
            "suspect": is_suspect * (1 - belongs) * weight,
            "positive": (self.is_own & ~is_suspect) * self._untested * belongs**0.5 * wanted,
            "negative": is_negative * is_near * clusters.requests**0.25 * wanted,
        }
        room = {queue: self._limit - spent[queue] for queue in QUEUES}
        # A weak miss that was probably routed rightly is a better negative.
        priorities["missed"] *= ~is_negative | (belongs >= 3 * MIN_MISSED)
        chosen: dict[Queue, list[int]] = {}
        for queue, priority in priorities.items():
            if queue in ("missed", "suspect"):
                chosen[queue] = self._likeliest(free, priority, room[queue])
            else:
                held = accepted if queue == "positive" else refused
                chosen[queue] = self._varied(queue, free, priority, room[queue], held)
        return {
            queue: [
                Offer(
                    queue,
                    int(clusters.id[index]),
                    self._reasons(queue, index, chances[index], answers),
                    round(float(priorities[queue][index]), 4),
                    beliefs.guesses(indexes[index], chances[index]),
                    self._pool[index].item() if queue == "negative" else None,
                )
                for index in chosen[queue]
            ]
            for queue in QUEUES
        }

    def _likeliest(self, free: Flags, priority: Floats, room: int) -> list[int]:
        chosen: list[int] = []
        for index in best_first(priority > 0, priority, len(priority)).tolist():
            if len(chosen) < room and free[index]:
                chosen.append(index)
                free &= self.shortlist.clusters.key != self.shortlist.clusters.key[index]
        return chosen

    def _varied(
        self, queue: Queue, free: Flags, priority: Floats, room: int, held: list[int]
    ) -> list[int]:
        """Choose the best clusters, penalising likeness to tests and to those already chosen."""
        shortlist, keys = self.shortlist, self.shortlist.clusters.key
        repeat = shortlist.nearest(held)
        if queue == "positive":
            repeat = np.maximum(
                repeat, self._beliefs.likeness_to_tests(self._here)[shortlist.indexes]
            )
        chosen: list[int] = []
        left = priority > 0
        while len(chosen) < room and (left := left & free & (repeat < _NEAR_REPEAT[queue])).any():
            worth = priority * (1 - repeat**4)
            if queue == "negative":  # draw from each pool in turn
                drawn = Counter(self._pool[[*held, *chosen]])
                worth /= 1 + 10 * np.array([drawn[pool] for pool in self._pool])
            index = int(np.where(left, worth, -1).argmax())
            left[index] = False
            edits = (Levenshtein.distance(keys[index], keys[other]) for other in (*held, *chosen))
            if all(count > _DUPLICATE_EDITS for count in edits):
                chosen.append(index)
                free &= keys != keys[index]
                repeat = np.maximum(repeat, shortlist.likeness(index))
        return chosen

    def _reasons(
        self, queue: Queue, index: int, chances: Floats, answers: Sequence[Answer]
    ) -> list[str]:
        shortlist, beliefs = self.shortlist, self._beliefs
        if queue == "positive":
            count = int(self._untested[index])
            is_new = beliefs.likeness_to_tests(self._here)[shortlist.indexes[index]] < NOTICEABLE
            covers = f"would cover {count:,} request{'s' * (count > 1)} that no fixture tests"
            return [covers, *["worded unlike any positive so far"] * bool(is_new)]
        if queue == "suspect":
            return _reasons_against_route(shortlist, index, chances, answers)
        reasons = shortlist.reasons(index, self._here, answers)
        if queue == "missed":
            reasons = reasons or [f"nearer to {self._skill} than most requests"]
            return [*reasons, *beliefs.confidence_reasons(shortlist.indexes[index])][:_MAX_REASONS]
        route = beliefs.routes[shortlist.clusters.route[index]]
        went = f"went to {'the sibling ' * (self._pool[index] == 'sibling')}{route}"
        return [f"a near miss that {went if route else 'got no route'}", *reasons][:_MAX_REASONS]


class TriageOffers:
    def __init__(self, beliefs: Beliefs, allowed: Flags, most: int) -> None:
        self._beliefs = beliefs
        chances, weight = beliefs.all_chances, _traffic_weight(beliefs.clusters.requests)
        missed = beliefs.elsewhere(slice(None), chances).sum(axis=1)
        is_routed = beliefs.clusters.route != NO_ROUTE
        misses = best_first(allowed, missed * weight, most)
        small_talk = best_first(allowed & is_routed, chances[:, NO_ROUTE] * weight, most // 10)
        self.shortlist = Shortlist(beliefs, np.union1d(misses, small_talk))

    def offers(self, answers: Sequence[Answer], limit: int) -> list[Offer]:
        shortlist, beliefs = self.shortlist, self._beliefs
        clusters, indexes = shortlist.clusters, shortlist.indexes
        free, chances = shortlist.unanswered(answers), shortlist.chances(answers)
        others, weight = beliefs.elsewhere(indexes, chances), _traffic_weight(clusters.requests)
        label_counts = np.zeros((len(beliefs.routes),) * 2, np.float32)
        for index, route in shortlist.labelled(answers).items():
            label_counts[clusters.route[index], route] += 1
        missed = (others / (1 + _VARIETY * label_counts[clusters.route])).sum(axis=1) * weight
        is_missed = others.sum(axis=1) >= MIN_TRIAGED
        is_small_talk = beliefs.is_suspect(indexes, chances) & (chances[:, NO_ROUTE] >= MIN_SUSPECT)
        small_talk = is_small_talk * chances[:, NO_ROUTE] * weight
        offers: list[Offer] = []
        spent = sum(answer.candidate.queue == "suspect" for answer in answers)
        for turn in range(len(answers) + 1, len(answers) + limit + 1):
            has_misses = (free & is_missed).any()
            # Once the misses run out, small talk may fill one card in five, or three cards if that
            # is more.
            share = turn // _SMALL_TALK_EVERY if has_misses else max(turn // 5, 3)
            is_small_talk_turn = spent < share and (free & is_small_talk).any()
            if not (is_small_talk_turn or has_misses):
                break
            priority = small_talk if is_small_talk_turn else missed * is_missed
            index = int(np.where(free, priority, -1).argmax())
            free &= clusters.key != clusters.key[index]
            spent += bool(is_small_talk_turn)
            offers.append(
                Offer(
                    "suspect" if is_small_talk_turn else "missed",
                    int(clusters.id[index]),
                    _reasons_against_route(
                        shortlist,
                        index,
                        (chances if is_small_talk_turn else others)[index],
                        answers,
                    ),
                    round(float(priority[index]), 4),
                    beliefs.guesses(indexes[index], chances[index]),
                )
            )
        return offers


def _reasons_against_route(
    shortlist: Shortlist, index: int, chances: Floats, answers: Sequence[Answer]
) -> list[str]:
    beliefs, route = shortlist.beliefs, shortlist.clusters.route[index]
    rival = int(np.where(np.arange(len(chances)) == route, -1, chances).argmax())
    # Naming a skill that the request clearly resembles is more useful than saying "none".
    best = shortlist.beliefs.elsewhere(shortlist.indexes[[index]], chances[None])[0]
    if (
        rival == NO_ROUTE
        and best.max() >= chances[route]
        and shortlist.reasons(index, int(best.argmax()), ())
    ):
        rival = int(best.argmax())
    otherwise = (
        f"unlike the other requests and examples of {beliefs.routes[route]}"
        if rival == NO_ROUTE
        else f"nearer to {beliefs.routes[rival]} than most requests"
    )
    reasons = shortlist.reasons(index, rival, answers) or [otherwise]
    return [*reasons, *beliefs.confidence_reasons(shortlist.indexes[index])][:_MAX_REASONS]
