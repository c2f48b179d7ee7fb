"""The clusters that one review can offer, and what its answers so far imply for them."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from miner.ranking import model
from miner.ranking.beliefs import Beliefs
from miner.ranking.likeness import Flags, Floats, Ints
from miner.ranking.opinions import Opinions
from miner.records import Answer

_MIN_TYPICAL = 1.0  # standard deviations


class Shortlist:
    """A `place` is an index into `indexes`, and an `index` is a cluster of `beliefs`."""

    def __init__(self, beliefs: Beliefs, opinions: Opinions, indexes: Ints) -> None:
        self.beliefs, self.opinions, self.indexes = beliefs, opinions, indexes
        self.clusters = beliefs.clusters.take(indexes)
        self._vectors = beliefs.vectors.take(indexes)
        self._to_cluster: dict[int, Floats] = {}
        self._to_examples: dict[int, Floats] = {}

    def likeness(self, index: int) -> Floats:
        """Each place's likeness to a cluster, which need not be on the shortlist."""
        if index not in self._to_cluster:
            other = self.beliefs.vectors.take([index])
            self._to_cluster[index] = self._vectors.likeness(other)[:, 0]
        return self._to_cluster[index]

    def nearest(self, indexes: Sequence[int]) -> Floats:
        """Each place's likeness to the nearest of the given clusters."""
        return reduce(np.maximum, map(self.likeness, indexes), np.zeros(len(self.indexes)))

    def to_examples(self, route: int) -> Floats:
        """Each place's likeness to each of the skill's examples."""
        if route not in self._to_examples:
            beliefs = self.beliefs
            rows = [beliefs.row_of[e.text] for e in beliefs.examples[str(beliefs.routes[route])]]
            self._to_examples[route] = self._vectors.likeness(beliefs.vectors.take(rows))
        return self._to_examples[route]


class Standing:
    """A shortlist after some answers."""

    def __init__(self, shortlist: Shortlist, answers: Sequence[Answer]) -> None:
        self.shortlist, beliefs = shortlist, shortlist.beliefs
        ids = ((answer.candidate.cluster.id, answer) for answer in answers)
        self.answered = {beliefs.index_of[id_]: one for id_, one in ids if id_ in beliefs.index_of}
        self.labelled = {
            index: beliefs.column[answer.belongs]
            for index, answer in self.answered.items()
            if answer.verdict == "labelled" and answer.belongs in beliefs.column
        }
        # An answer applies to its phrase under every route.
        keys = {variant.key for a in answers for variant in a.candidate.cluster.variants}
        is_new = np.array([key not in keys for key in shortlist.clusters.key], np.bool_)
        self.unanswered: Flags = is_new & ~np.isin(shortlist.indexes, list(self.answered))
        self._weight = shortlist.opinions.weight(self.labelled)
        logits = self._logits(shortlist.indexes)
        if self.labelled:
            indexes, right = (np.array(part) for part in zip(*self.labelled.items(), strict=True))
            vectors = beliefs.vectors.take(indexes)
            alike = np.array([shortlist.likeness(index) for index in self.labelled]).T
            logits += model.taught(self._logits(indexes), right, vectors.likeness(vectors), alike)
        self.chances = beliefs.chances(shortlist.indexes, logits)

    def opinion(self, place: int) -> int | None:
        """The route that the language model chose, if it has earned enough trust to be shown."""
        opinions, index = self.shortlist.opinions, self.shortlist.indexes[place]
        is_shown = opinions.strength[index] and self._weight
        return int(opinions.route[index]) if is_shown else None

    def resembles(self, routes: Ints | int) -> Flags:
        """Which places are like their skill of `routes`, or like a request just given to it.

        The language model's opinion counts too.
        """
        shortlist, indexes, beliefs = self.shortlist, self.shortlist.indexes, self.shortlist.beliefs
        found = beliefs.typical[indexes, routes] >= _MIN_TYPICAL
        found |= (shortlist.opinions.route[indexes] == routes) & (self._weight > 0)
        least = beliefs.vectors.much_the_same
        for index, route in self.labelled.items():
            found |= (routes == route) & (shortlist.likeness(index) >= least)
        return np.asarray(found)

    def guesses(self, place: int) -> tuple[str, ...]:
        chances = self.chances[place].copy()
        if opinion := self.opinion(place):
            chances[opinion] += chances[1:].max()
        return self.shortlist.beliefs.guesses(self.shortlist.indexes[place], chances)

    def _logits(self, indexes: Ints) -> Floats:
        shortlist = self.shortlist
        return shortlist.beliefs.logits[indexes] + shortlist.opinions.logits(indexes, self._weight)
