"""What to ask next: the four queues of one skill, and triage's one queue for the whole catalog."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from miner.ranking.beliefs import (
    LEAST_DOUBT,
    LEAST_MISSED,
    NOTICEABLE,
    Beliefs,
    Shortlist,
    best_first,
)
from miner.ranking.clusters import NO_ROUTE
from miner.ranking.likeness import Flags, Floats, Ints
from miner.ranking.pools import Pools
from miner.records import QUEUES, Answer, Pool, Queue

# A queue ends where its candidates become less likely than this, whatever room is left.
LEAST_TRIAGED = 0.05
LEAST_NEAR_MISS = 2.5  # deviations of resemblance
_NEAR_REPEAT = {"positive": 0.8, "negative": 0.45}  # likeness
_DUPLICATE_EDITS = 3  # the fixture convention refuses positives this close
_MOST_REASONS = 3
_LEAST_DEPTH = 60  # clusters kept for each queue, so that answers have some to bring forward

_CHATTER_EVERY = 15  # cards; wrongly routed chatter is easy to find, and would fill the queue
_VARIETY = 0.03  # how much each find marks down further ones between the same two routes


class Offer(NamedTuple):
    """A candidate before the logs are asked about it."""

    queue: Queue
    cluster: int  # its id
    reasons: list[str]
    score: float
    guesses: tuple[str, ...]
    pool: Pool | None = None


def _interest(requests: Ints) -> Floats:
    """Busy mistakes come first, within bounds: traffic alone must not outweigh the evidence."""
    return np.asarray(1 + 3 * (requests - 1) / (requests + 20))


class SkillQueues:
    def __init__(
        self, beliefs: Beliefs, skill: str, untested: Ints, allowed: Flags, pools: Pools, limit: int
    ) -> None:
        """`untested` is the requests of each cluster that a new test could cover."""
        self._beliefs, self._skill, self._limit = beliefs, skill, limit
        self._here = here = beliefs.column[skill]
        is_own, depth = beliefs.clusters.route == here, max(_LEAST_DEPTH, 3 * limit)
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
        places = np.unique(np.concatenate(searches))
        self.shortlist = Shortlist(beliefs, places)
        self._untested, self._pool, self.is_own = untested[places], pool[places], is_own[places]

    def offers(self, answers: Sequence[Answer]) -> dict[Queue, list[Offer]]:
        """An answered cluster is gone, and has used a place in its queue."""
        shortlist, beliefs, here = self.shortlist, self._beliefs, self._here
        clusters, places, answered = (
            shortlist.clusters,
            shortlist.places,
            shortlist.answered(answers),
        )
        spent = Counter(answer.candidate.queue for answer in answered.values())
        free, chances = shortlist.unanswered(answers), shortlist.chances(answers)
        belongs, on_route = chances[:, here], chances[np.arange(len(places)), clusters.route]
        labelled = shortlist.labelled(answers)
        accepted = [place for place, route in labelled.items() if route == here]
        refused = [place for place in labelled if place not in accepted]
        # More of what the person turned down is worth less of their time.
        rejected = [place for place, answer in answered.items() if answer.verdict == "rejected"]
        wanted = 1 - shortlist.nearest(rejected) ** 2
        is_open, interest = beliefs.is_open[places], _interest(clusters.requests) * wanted

        is_missed = ~self.is_own & (belongs >= LEAST_MISSED) & beliefs.can_take[here]
        is_suspect = self.is_own & is_open & beliefs.is_doubtful(places, chances)
        is_near = beliefs.typical[places, here] + 3 * clusters.closeness * (
            clusters.runner_up == here
        )
        is_negative = ~self.is_own & (is_near >= LEAST_NEAR_MISS) & (on_route >= 0.5)
        merits: dict[Queue, Floats] = {
            "missed": is_missed * belongs * interest,
            "suspect": is_suspect * (1 - belongs) * interest,
            "positive": (self.is_own & ~is_suspect) * self._untested * belongs**0.5 * wanted,
            "negative": is_negative * is_near * clusters.requests**0.25 * wanted,
        }
        room = {queue: self._limit - spent[queue] for queue in QUEUES}
        # A weak miss that was probably routed rightly is a better negative.
        merits["missed"] *= ~is_negative | (belongs >= 3 * LEAST_MISSED)
        chosen: dict[Queue, list[int]] = {}
        for queue, merit in merits.items():
            if queue in ("missed", "suspect"):
                chosen[queue] = self._likeliest(free, merit, room[queue])
            else:
                held = accepted if queue == "positive" else refused
                chosen[queue] = self._varied(queue, free, merit, room[queue], held)
        return {
            queue: [
                Offer(
                    queue,
                    int(clusters.id[place]),
                    self._reasons(queue, place, chances[place], answers),
                    round(float(merits[queue][place]), 4),
                    beliefs.guesses(places[place], chances[place]),
                    self._pool[place].item() if queue == "negative" else None,
                )
                for place in chosen[queue]
            ]
            for queue in QUEUES
        }

    def _likeliest(self, free: Flags, merit: Floats, room: int) -> list[int]:
        chosen: list[int] = []
        for place in best_first(merit > 0, merit, len(merit)).tolist():
            if len(chosen) < room and free[place]:
                chosen.append(place)
                free &= self.shortlist.clusters.key != self.shortlist.clusters.key[place]
        return chosen

    def _varied(
        self, queue: Queue, free: Flags, merit: Floats, room: int, held: list[int]
    ) -> list[int]:
        """The best first, marked down by likeness to what the fixture will hold by then."""
        shortlist, keys = self.shortlist, self.shortlist.clusters.key
        repeat = shortlist.nearest(held)
        if queue == "positive":
            repeat = np.maximum(repeat, self._beliefs.to_tests(self._here)[shortlist.places])
        chosen: list[int] = []
        left = merit > 0
        while len(chosen) < room and (left := left & free & (repeat < _NEAR_REPEAT[queue])).any():
            worth = merit * (1 - repeat**4)
            if queue == "negative":  # each pool in turn
                drawn = Counter(self._pool[[*held, *chosen]])
                worth /= 1 + 10 * np.array([drawn[pool] for pool in self._pool])
            place = int(np.where(left, worth, -1).argmax())
            left[place] = False
            edits = (Levenshtein.distance(keys[place], keys[other]) for other in (*held, *chosen))
            if all(count > _DUPLICATE_EDITS for count in edits):
                chosen.append(place)
                free &= keys != keys[place]
                repeat = np.maximum(repeat, shortlist.likeness(place))
        return chosen

    def _reasons(
        self, queue: Queue, place: int, chances: Floats, answers: Sequence[Answer]
    ) -> list[str]:
        shortlist, beliefs = self.shortlist, self._beliefs
        if queue == "positive":
            count = int(self._untested[place])
            is_new = beliefs.to_tests(self._here)[shortlist.places[place]] < NOTICEABLE
            covers = f"would cover {count:,} request{'s' * (count > 1)} that no fixture tests"
            return [covers, *["worded unlike any positive so far"] * bool(is_new)]
        if queue == "suspect":
            return _against_route(shortlist, place, chances, answers)
        signs = shortlist.signs(place, self._here, answers)
        if queue == "missed":
            signs = signs or [f"nearer to {self._skill} than most requests"]
            return [*signs, *beliefs.doubts(shortlist.places[place])][:_MOST_REASONS]
        route = beliefs.routes[shortlist.clusters.route[place]]
        went = f"went to {'the sibling ' * (self._pool[place] == 'sibling')}{route}"
        return [f"a near miss that {went if route else 'got no route'}", *signs][:_MOST_REASONS]


class TriageOffers:
    def __init__(self, beliefs: Beliefs, allowed: Flags, most: int) -> None:
        self._beliefs = beliefs
        chances, interest = beliefs.all_chances, _interest(beliefs.clusters.requests)
        missed = beliefs.elsewhere(slice(None), chances).sum(axis=1)
        is_routed = beliefs.clusters.route != NO_ROUTE
        misses = best_first(allowed, missed * interest, most)
        chatter = best_first(allowed & is_routed, chances[:, NO_ROUTE] * interest, most // 10)
        self.shortlist = Shortlist(beliefs, np.union1d(misses, chatter))

    def offers(self, answers: Sequence[Answer], limit: int) -> list[Offer]:
        shortlist, beliefs = self.shortlist, self._beliefs
        clusters, places = shortlist.clusters, shortlist.places
        free, chances = shortlist.unanswered(answers), shortlist.chances(answers)
        others, interest = beliefs.elsewhere(places, chances), _interest(clusters.requests)
        finds = np.zeros((len(beliefs.routes),) * 2, np.float32)
        for place, route in shortlist.labelled(answers).items():
            finds[clusters.route[place], route] += 1
        missed = (others / (1 + _VARIETY * finds[clusters.route])).sum(axis=1) * interest
        is_missed = others.sum(axis=1) >= LEAST_TRIAGED
        is_chatter = beliefs.is_doubtful(places, chances) & (chances[:, NO_ROUTE] >= LEAST_DOUBT)
        chatter = is_chatter * chances[:, NO_ROUTE] * interest
        offers: list[Offer] = []
        spent = sum(answer.candidate.queue == "suspect" for answer in answers)
        for turn in range(len(answers) + 1, len(answers) + limit + 1):
            has_misses = (free & is_missed).any()
            # When the misses run out, chatter keeps no more than one further card in five.
            share = turn // _CHATTER_EVERY if has_misses else max(turn // 5, 3)
            is_its_turn = spent < share and (free & is_chatter).any()
            if not (is_its_turn or has_misses):
                break
            merit = chatter if is_its_turn else missed * is_missed
            place = int(np.where(free, merit, -1).argmax())
            free &= clusters.key != clusters.key[place]
            spent += bool(is_its_turn)
            offers.append(
                Offer(
                    "suspect" if is_its_turn else "missed",
                    int(clusters.id[place]),
                    _against_route(
                        shortlist, place, (chances if is_its_turn else others)[place], answers
                    ),
                    round(float(merit[place]), 4),
                    beliefs.guesses(places[place], chances[place]),
                )
            )
        return offers


def _against_route(
    shortlist: Shortlist, place: int, chances: Floats, answers: Sequence[Answer]
) -> list[str]:
    beliefs, route = shortlist.beliefs, shortlist.clusters.route[place]
    rival = int(np.where(np.arange(len(chances)) == route, -1, chances).argmax())
    # A skill that the request is plainly like tells more than "none" does.
    best = shortlist.beliefs.elsewhere(shortlist.places[[place]], chances[None])[0]
    if (
        rival == NO_ROUTE
        and best.max() >= chances[route]
        and shortlist.signs(place, int(best.argmax()), ())
    ):
        rival = int(best.argmax())
    otherwise = (
        f"little like the other requests and examples of {beliefs.routes[route]}"
        if rival == NO_ROUTE
        else f"nearer to {beliefs.routes[rival]} than most requests"
    )
    signs = shortlist.signs(place, rival, answers) or [otherwise]
    return [*signs, *beliefs.doubts(shortlist.places[place])][:_MOST_REASONS]
