"""Leader clustering: from the most used down, each key joins a similar leader or becomes one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from miner.text.similar import (
    Indexes,
    Pairs,
    Similarity,
    close_among,
    is_plain,
    matches_only_itself,
)
from miner.text.vietnamese import without_accents

_NEIGHBOURS = 3  # neighbours compared on each side of a key, in each sort order

# Sort orders that put a key next to its misspellings. One typo leaves the start or the end of a
# phrase intact, and typos at both ends still leave its long words.
_ORDERS: tuple[Callable[[str], str], ...] = (
    str,
    lambda key: key[::-1],
    lambda key: " ".join(sorted(key.split(), key=len, reverse=True)),
)


class NeighbourIndex:
    """Finds close pairs by comparing each key only with its neighbours in a few sort orders.

    It may miss a close pair, but never reports a pair that is not close.
    """

    def __init__(self, keys: NDArray[np.object_], threshold: float) -> None:
        self._keys = keys = np.array(list(map(without_accents, keys)), object)
        self._lengths = np.fromiter(map(len, keys), np.int64, len(keys))
        self._threshold = threshold
        self._ranks = [_ranks(list(map(order, keys))) for order in _ORDERS]

    def close_pairs(self, queries: Indexes, choices: Indexes) -> Pairs:
        neighbours = np.hstack([_neighbours_of(rank, queries, choices) for rank in self._ranks])
        neighbours.sort(axis=1)
        is_new = np.diff(neighbours, axis=1, prepend=-1) != 0
        query, choice = queries[np.nonzero(is_new)[0]], neighbours[is_new]
        first, second = self._lengths[query], self._lengths[choice]
        # The margin keeps pairs exactly at the threshold, which rounding could drop.
        possible = np.minimum(first, second) + 1e-6 >= self._threshold * np.maximum(first, second)
        possible &= choice < query
        query, choice = query[possible], choice[possible]
        return close_among(self._keys, self._keys, query, choice, self._threshold, workers=-1)


def _ranks(texts: list[str]) -> Indexes:
    ranks = np.empty(len(texts), np.int64)
    ranks[sorted(range(len(texts)), key=texts.__getitem__)] = np.arange(len(texts))
    return ranks


def _neighbours_of(rank: Indexes, queries: Indexes, choices: Indexes) -> Indexes:
    in_order = choices[np.argsort(rank[choices])]
    positions = np.searchsorted(rank[in_order], rank[queries])[:, None] + np.arange(
        -_NEIGHBOURS, _NEIGHBOURS
    )
    around: Indexes = in_order[positions.clip(0, len(choices) - 1)]
    return around


# A key is compared with all of a route's leaders as long as their total length is within this
# limit. Beyond it, a key is compared only with its neighbours in a few sort orders, which keeps the
# work linear.
EXHAUSTIVE_CHARACTERS = 60_000
_FIRST_BATCH = 64
_EXHAUSTIVE_BATCH = 4096
_UNASSIGNED = -1


def leader_rows(keys: list[str], route_sizes: Sequence[int], similarity: Similarity) -> Indexes:
    """The row of each row's cluster leader. Rows must be sorted by route, then most used first."""
    bounds = [0, *accumulate(route_sizes or [0])]

    def leaders_of_route(span: tuple[int, int]) -> Indexes:
        start, end = span
        first_row: dict[str, int] = {}
        rows = [first_row.setdefault(key, row) for row, key in enumerate(keys[start:end])]
        distinct = np.fromiter(first_row.values(), np.int64)
        leader = np.empty(end - start, np.int64)
        leader[distinct] = distinct[_Route(list(first_row), similarity).leaders()]
        return leader[rows] + start

    # rapidfuzz releases the GIL, so a second thread prepares one route while it compares another.
    with ThreadPoolExecutor(2) as threads:
        return np.concatenate(list(threads.map(leaders_of_route, pairwise(bounds))))


class _Route:
    def __init__(self, keys: list[str], similarity: Similarity) -> None:
        self._keys = np.array(keys, dtype=object)
        self._lengths = np.fromiter(map(len, keys), np.int64, len(keys))
        self._similarity = similarity
        self._leader = np.full(len(keys), _UNASSIGNED)
        self._is_plain = np.fromiter(map(is_plain, keys), np.bool_, len(keys))
        self._false_typos: set[str] = set()
        self._index: NeighbourIndex | None = None

    def leaders(self) -> Indexes:
        alone = np.flatnonzero(np.fromiter(map(matches_only_itself, self._keys), np.bool_))
        self._leader[alone] = alone
        waiting = np.flatnonzero(self._leader == _UNASSIGNED)
        leaders, size = waiting[:0], _FIRST_BATCH
        while len(waiting):
            batch, waiting = waiting[:size], waiting[size:]
            self._join(batch, leaders)
            new_leaders = self._choose_leaders(batch[self._leader[batch] == _UNASSIGNED])
            leaders = np.concatenate([leaders, new_leaders])
            size = min(2 * size, _EXHAUSTIVE_BATCH) if self._can_compare_all(leaders) else 2 * size
        return self._leader

    def _join(self, batch: Indexes, leaders: Indexes) -> None:
        """Give each key of the batch its closest similar leader, if it has one."""
        key, leader, score = self._close_pairs(batch, leaders)
        order = np.lexsort((leader, -score, key))
        key, leader, score = key[order], leader[order], score[order]
        edits = (1 - score) * np.maximum(self._lengths[key], self._lengths[leader])
        is_closest = np.diff(key, prepend=-1) != 0
        typos = is_closest & (edits < 1.5) & self._is_plain[key] & self._is_plain[leader]
        typos &= ~np.fromiter(map(self._false_typos.__contains__, self._keys[key]), np.bool_)
        self._leader[key[typos]] = leader[typos]
        rest = self._leader[key] == _UNASSIGNED
        self._join_where_agreed(key[rest].tolist(), leader[rest].tolist())

    def _choose_leaders(self, batch: Indexes) -> Indexes:
        """Cluster the keys that joined no earlier leader, and return the new leaders."""
        key, other, score = self._close_pairs(batch, batch)
        earlier = np.flatnonzero(other < key)
        order = earlier[np.lexsort((other[earlier], -score[earlier], key[earlier]))]
        self._join_where_agreed(key[order].tolist(), other[order].tolist())
        new_leaders: Indexes = batch[self._leader[batch] == _UNASSIGNED]
        self._leader[new_leaders] = new_leaders
        self._false_typos.update(*map(self._similarity.false_typos, self._keys[new_leaders]))
        return new_leaders

    def _join_where_agreed(self, keys: Sequence[int], others: Sequence[int]) -> None:
        joined: dict[int, int] = {}
        agree, text = self._similarity.agree, self._keys
        for key, other in zip(keys, others, strict=True):
            # A key that has joined a leader cannot lead: no chaining.
            if key not in joined and other not in joined and agree(text[key], text[other]):
                joined[key] = other
        self._leader[list(joined)] = list(joined.values())

    def _can_compare_all(self, keys: Indexes) -> bool:
        return bool(self._lengths[keys].sum() <= EXHAUSTIVE_CHARACTERS)

    def _close_pairs(self, queries: Indexes, choices: Indexes) -> Pairs:
        if self._can_compare_all(choices):
            choice, query, score = self._similarity.close_pairs(
                self._keys[choices].tolist(), self._keys[queries].tolist()
            )
            return queries[query], choices[choice], score
        self._index = self._index or NeighbourIndex(self._keys, self._similarity.threshold)
        return self._index.close_pairs(queries, choices)
