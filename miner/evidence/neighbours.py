"""Close pairs among very many keys, in linear time: only sorted neighbours are compared."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from miner.evidence.tables import Ints
from miner.text.similar import Pairs, close_among

_REACH = 3  # neighbours on each side, in each order

# A slip leaves a phrase's start or its end intact; slips at both ends leave its long words.
_ORDERS: tuple[Callable[[str], str], ...] = (
    str,
    lambda key: key[::-1],
    lambda key: " ".join(sorted(key.split(), key=len, reverse=True)),
)


class NeighbourIndex:
    """May miss a close pair; never reports one that is not close."""

    def __init__(self, keys: NDArray[np.object_], threshold: float) -> None:
        self._keys = keys
        self._lengths = np.fromiter(map(len, keys), np.int64, len(keys))
        self._threshold = threshold
        self._ranks = [_ranks(list(map(order, keys))) for order in _ORDERS]

    def close_pairs(self, queries: Ints, choices: Ints) -> Pairs:
        neighbours = np.hstack([_around(rank, queries, choices) for rank in self._ranks])
        neighbours.sort(axis=1)
        is_new = np.diff(neighbours, axis=1, prepend=-1) != 0
        query, choice = queries[np.nonzero(is_new)[0]], neighbours[is_new]
        first, second = self._lengths[query], self._lengths[choice]
        # The margin keeps pairs exactly at the threshold, which rounding could drop.
        possible = np.minimum(first, second) + 1e-6 >= self._threshold * np.maximum(first, second)
        possible &= choice < query
        query, choice = query[possible], choice[possible]
        return close_among(self._keys, self._keys, query, choice, self._threshold, workers=-1)


def _ranks(texts: list[str]) -> Ints:
    ranks = np.empty(len(texts), np.int64)
    ranks[sorted(range(len(texts)), key=texts.__getitem__)] = np.arange(len(texts))
    return ranks


def _around(rank: Ints, queries: Ints, choices: Ints) -> Ints:
    in_order = choices[np.argsort(rank[choices])]
    places = np.searchsorted(rank[in_order], rank[queries])[:, None] + np.arange(-_REACH, _REACH)
    around: Ints = in_order[places.clip(0, len(choices) - 1)]
    return around
