"""What to ask next: the four queues of one skill, and triage's one queue for the whole catalog."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from miner.ranking import model
from miner.ranking.beliefs import MIN_SUSPECT, Beliefs
from miner.ranking.clusters import NO_ROUTE
from miner.ranking.likeness import Flags, Floats, Ints, best_first
from miner.ranking.opinions import Opinions
from miner.ranking.pools import Pools
from miner.ranking.reasons import NOTICEABLE, reasons_for, reasons_missed, reasons_suspect
from miner.ranking.shortlist import Shortlist, Standing
from miner.records import QUEUES, Answer, Pool, Queue

# A queue stops at candidates that score below these thresholds, even if it has room for more.
MIN_MISSED = 0.02  # the probability of the skill under review, in a catalog of the usual size
MIN_TRIAGED = 0.04  # the probability of a miss
_STRONG = 5  # a miss that does not resemble the skill needs this many times the probability
MIN_NEAR_MISS = 2.5  # standard deviations of likeness
_NEAR_REPEAT = {"positive": 0.8, "negative": 0.55}  # likeness that counts as a repeat
_DUPLICATE_EDITS = 3  # the fixture convention refuses positives this close
_MIN_DEPTH = 60  # clusters shortlisted per queue, so that answers can promote others

# At most one card in this many is small talk that was routed to a skill. It is easy to find, and
# would otherwise fill the queue.
_SMALL_TALK_EVERY = 25
_VARIETY = 0.02  # how much each label lowers further cards with the same pair of routes


class Offer(NamedTuple):
    """A ranked cluster, before its details are read from the logs to make a `Candidate`."""

    queue: Queue
    cluster: int  # its id
    reasons: list[str]
    score: float
    guesses: tuple[str, ...]
    pool: Pool | None = None


def traffic_weight(requests: Ints) -> Floats:
    """A weight that favours frequent clusters, capped so that it cannot outweigh the evidence."""
    return np.asarray(1 + 3 * (requests - 1) / (requests + 20))


class SkillQueues:
    def __init__(
        self,
        beliefs: Beliefs,
        opinions: Opinions,
        skill: str,
        untested: Ints,
        allowed: Flags,
        pools: Pools,
        limit: int,
    ) -> None:
        """`untested` counts, for each cluster, the requests that a new test could cover."""
        self._beliefs, self._skill, self._limit = beliefs, skill, limit
        self._here = here = beliefs.column[skill]
        is_own, depth = beliefs.clusters.route == here, max(_MIN_DEPTH, 3 * limit)
        own, foreign = allowed & is_own & (untested > 0), allowed & ~is_own
        pool_of_route = np.array([pools.of(skill, route) for route in beliefs.routes])
        pool, belongs = pool_of_route[beliefs.clusters.route], beliefs.all_chances[:, here]
        searches = [
            best_first(own, -belongs, depth),
            best_first(own, untested + belongs, depth),
            best_first(foreign, belongs * traffic_weight(beliefs.clusters.requests), 2 * depth),
            np.flatnonzero((opinions.strength > 0) & (own | (foreign & (opinions.route == here)))),
            *(
                best_first(foreign & (pool == name), beliefs.typical[:, here], depth // 2)
                for name in set(pool_of_route)
            ),
        ]
        indexes = np.unique(np.concatenate(searches))
        self.shortlist = Shortlist(beliefs, opinions, indexes)
        self._untested, self._pool, self.is_own = untested[indexes], pool[indexes], is_own[indexes]
        is_test = np.array([e.origin == "fixture" for e in beliefs.examples[skill]], np.bool_)
        self._to_tests = self.shortlist.to_examples(here)[:, is_test].max(axis=1, initial=0)

    def offers(self, answers: Sequence[Answer]) -> dict[Queue, list[Offer]]:
        """What each queue still offers. An answered cluster is left out, but uses up a slot."""
        shortlist, beliefs, here = self.shortlist, self._beliefs, self._here
        clusters, indexes = shortlist.clusters, shortlist.indexes
        standing = Standing(shortlist, answers)
        # A request from a search or a checklist has no score, and took no slot.
        spent = Counter(answer.candidate.queue for answer in answers if answer.candidate.score)
        free, chances = standing.unanswered.copy(), standing.chances
        belongs, on_route = chances[:, here], chances[np.arange(len(indexes)), clusters.route]
        accepted = [index for index, route in standing.labelled.items() if route == here]
        refused = [index for index in standing.labelled if index not in accepted]
        # Clusters that resemble a rejected one are less worth the reviewer's time.
        rejected = [index for index, one in standing.answered.items() if one.verdict == "rejected"]
        wanted = 1 - shortlist.nearest(rejected) ** 2
        weight = traffic_weight(clusters.requests) * wanted

        least = MIN_MISSED / model.crowding(len(beliefs.routes)) ** 0.5
        is_missed = ~self.is_own & (belongs >= least) & beliefs.is_available[here]
        is_missed &= standing.resembles(here) | (belongs >= _STRONG * least)
        is_open = self.is_own & beliefs.is_undecided[indexes]
        is_suspect = is_open & beliefs.is_suspect(indexes, chances)
        was_runner_up = clusters.closeness * (clusters.runner_up == here)
        nearness = beliefs.typical[indexes, here] + 3 * was_runner_up
        is_negative = ~self.is_own & (nearness >= MIN_NEAR_MISS) & (on_route >= 0.5)
        # A weak miss that was probably routed rightly is a better negative.
        is_missed &= ~is_negative | (belongs >= 3 * least)
        priorities: dict[Queue, Floats] = {
            "missed": is_missed * belongs * weight,
            "suspect": is_suspect * (1 - belongs) * weight,
            "positive": (self.is_own & ~is_suspect) * self._untested * belongs**0.5 * wanted,
            "negative": is_negative * nearness * clusters.requests**0.25 * wanted,
        }
        chosen: dict[Queue, list[int]] = {}
        for queue, priority in priorities.items():
            room = self._limit - spent[queue]
            if queue in ("missed", "suspect"):
                chosen[queue] = self._likeliest(free, priority, room)
            else:
                held = accepted if queue == "positive" else refused
                chosen[queue] = self._varied(queue, free, priority, room, held)
        return {
            queue: [
                Offer(
                    queue,
                    int(clusters.id[place]),
                    self._reasons(queue, standing, place),
                    round(float(priorities[queue][place]), 4),
                    standing.guesses(place),
                    self._pool[place].item() if queue == "negative" else None,
                )
                for place in chosen[queue]
            ]
            for queue in QUEUES
        }

    def _likeliest(self, free: Flags, priority: Floats, room: int) -> list[int]:
        chosen: list[int] = []
        for place in best_first(priority > 0, priority, len(priority)).tolist():
            if len(chosen) < room and free[place]:
                chosen.append(place)
                free &= self.shortlist.clusters.key != self.shortlist.clusters.key[place]
        return chosen

    def _varied(
        self, queue: Queue, free: Flags, priority: Floats, room: int, held: list[int]
    ) -> list[int]:
        """Choose the best places, penalising likeness to tests, to `held` and to one another."""
        shortlist, keys = self.shortlist, self.shortlist.clusters.key
        repeat, taken = shortlist.nearest(held), list(self._beliefs.clusters.key[held])
        if queue == "positive":
            repeat = np.maximum(repeat, self._to_tests)
        drawn = Counter(self._pool[np.isin(shortlist.indexes, held)])
        chosen: list[int] = []
        left = priority > 0
        while len(chosen) < room and (left := left & free & (repeat < _NEAR_REPEAT[queue])).any():
            worth = priority * (1 - repeat**4)
            if queue == "negative":  # draw from each pool in turn
                worth /= 1 + 10 * np.array([drawn[pool] for pool in self._pool])
            place = int(np.where(left, worth, -1).argmax())
            left[place] = False
            if all(Levenshtein.distance(keys[place], key) > _DUPLICATE_EDITS for key in taken):
                chosen.append(place)
                taken.append(keys[place])
                drawn[self._pool[place]] += 1
                free &= keys != keys[place]
                repeat = np.maximum(repeat, shortlist.likeness(shortlist.indexes[place]))
        return chosen

    def _reasons(self, queue: Queue, standing: Standing, place: int) -> list[str]:
        if queue == "positive":
            count, is_new = int(self._untested[place]), self._to_tests[place] < NOTICEABLE
            covers = f"would cover {count:,} request{'s' * (count > 1)} that no fixture tests"
            return [covers, *["worded unlike any positive so far"] * bool(is_new)]
        if queue == "suspect":
            return reasons_suspect(standing, place)
        if queue == "missed":
            return reasons_missed(standing, place, self._here)
        route = self._beliefs.routes[self.shortlist.clusters.route[place]]
        went = f"went to {'the sibling ' * (self._pool[place] == 'sibling')}{route}"
        lead = f"a near miss that {went if route else 'got no route'}"
        return [lead, *reasons_for(standing, place, self._here)]


class TriageOffers:
    def __init__(self, beliefs: Beliefs, opinions: Opinions, allowed: Flags, most: int) -> None:
        self._beliefs = beliefs
        judged = np.flatnonzero(allowed & (opinions.strength > 0))
        indexes = np.union1d(likely_misroutes(beliefs, allowed, most), judged)
        self.shortlist = Shortlist(beliefs, opinions, indexes)

    def offers(self, answers: Sequence[Answer], limit: int) -> list[Offer]:
        beliefs, clusters, indexes = self._beliefs, self.shortlist.clusters, self.shortlist.indexes
        standing = Standing(self.shortlist, answers)
        free, chances = standing.unanswered.copy(), standing.chances
        others, weight = beliefs.elsewhere(indexes, chances), traffic_weight(clusters.requests)
        label_counts = np.zeros((len(beliefs.routes),) * 2, np.float32)
        for index, route in standing.labelled.items():
            label_counts[beliefs.clusters.route[index], route] += 1
        missed = _miss(others / (1 + _VARIETY * label_counts[clusters.route])) * weight
        resembles = standing.resembles(others.argmax(axis=1))
        is_missed = _miss(others) >= np.where(resembles, 1, _STRONG) * MIN_TRIAGED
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
            place = int(np.where(free, priority, -1).argmax())
            free &= clusters.key != clusters.key[place]
            spent += bool(is_small_talk_turn)
            guesses = standing.guesses(place)
            offers.append(
                Offer(
                    "suspect" if is_small_talk_turn else "missed",
                    int(clusters.id[place]),
                    reasons_suspect(standing, place)
                    if is_small_talk_turn or not guesses
                    else reasons_missed(standing, place, beliefs.column[guesses[0]]),
                    round(float(priority[place]), 4),
                    guesses,
                )
            )
        return offers


def _miss(others: Floats) -> Floats:
    """The probability of the two likeliest other skills.

    In a large catalog, the sum over all of them is high even for a request that resembles none.
    """
    return np.asarray(np.sort(others, axis=1)[:, -2:].sum(axis=1))


def likely_misroutes(beliefs: Beliefs, allowed: Flags, most: int) -> Ints:
    """The likeliest misses, best first. The last tenth is routed requests that fit no skill."""
    chances, weight = beliefs.all_chances, traffic_weight(beliefs.clusters.requests)
    missed = _miss(beliefs.elsewhere(slice(None), chances))
    is_routed = beliefs.clusters.route != NO_ROUTE
    small_talk = best_first(allowed & is_routed, chances[:, NO_ROUTE] * weight, most // 10)
    misses = best_first(allowed, missed * weight, most - len(small_talk))
    return np.append(misses, np.setdiff1d(small_talk, misses))
