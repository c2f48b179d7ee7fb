"""Learn from the log's own routes what each skill's requests look like. Needs scipy."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.sparse import csr_array, hstack  # type: ignore[import-untyped]

from miner.evidence.tables import NO_ROUTE, Floats, Ints
from miner.ranking.likeness import Arrays, Space
from miner.ranking.sparse import Matrix, Sparse

FOLDS = 3
STEPS = 6  # of conjugate gradients: fewer lose mistakes, more cost time for little
PENALTY = 1.0
# Unrouted requests hold the very misses that are looked for, so they teach little.
UNROUTED_WEIGHT = 0.1
NEIGHBOURS = 5
CONFIDENT = 0.5  # the certainty from which a cluster serves as a neighbour
CONTENDERS = 6  # routes kept for each cluster
# These keep the cost linear: every cluster is scored, but against a bounded number.
MOST_TEACHERS = 24_000
MOST_EXEMPLARS = 300  # of one route
MOST_OUTSIDERS = 2000  # compared with one route's exemplars; the classifier picks them
_ROUTES_AT_ONCE = 32
_CLUSTERS_AT_ONCE = 8192


def fit_routes(space: Space, route: Ints, routes: int, certainty: Floats) -> Arrays:
    """For each cluster its likeliest routes, with a classifier's and its neighbours' scores.

    No cluster is scored by a model that saw it, so a wrong route cannot vouch for itself.
    """
    features = _Features.from_space(space)
    weight = np.where(route == NO_ROUTE, UNROUTED_WEIGHT, np.sqrt(certainty))
    turn = _turn_within_route(route, certainty)
    teachers = np.sort(np.argsort(turn, kind="stable")[:MOST_TEACHERS])
    scores = np.zeros((len(route), routes), np.float32)
    nearest = np.zeros((len(route), min(CONTENDERS, routes), NEIGHBOURS), np.float32)

    def classify(fold: int) -> None:
        taught = teachers[turn[teachers] % FOLDS != fold]
        held_out = np.flatnonzero(turn % FOLDS == fold)
        known, unknown = features.take(taught), features.take(held_out)
        ridge = _Ridge(known, weight[taught])
        for start in range(1, routes, _ROUTES_AT_ONCE):
            stop = min(start + _ROUTES_AT_ONCE, routes)
            wanted = (route[taught, None] == np.arange(start, stop)).astype(np.float32)
            scores[held_out, start:stop] = unknown.products(known, ridge.solve(wanted))

    def compare(skill: int) -> None:
        exemplars = np.flatnonzero(
            (route == skill) & (certainty >= CONFIDENT) & (turn < MOST_EXEMPLARS)
        )
        if not len(exemplars):
            return
        clusters, slots = np.nonzero(contenders == skill)
        inside = route[clusters] == skill
        order = np.lexsort((-scores[clusters, skill], ~inside))[: inside.sum() + MOST_OUTSIDERS]
        clusters, slots = clusters[order], slots[order]
        against = features.take(exemplars).expanded().T.tocsr()
        for start in range(0, len(clusters), _CLUSTERS_AT_ONCE):
            part = slice(start, start + _CLUSTERS_AT_ONCE)
            alike = (features.take(clusters[part]).expanded() @ against).toarray()
            alike += space.meaning[clusters[part]] @ space.meaning[exemplars].T
            alike[clusters[part, None] == exemplars] = 0
            best = np.sort(alike, axis=1)[:, : -NEIGHBOURS - 1 : -1]
            nearest[clusters[part], slots[part], : best.shape[1]] = best

    # scipy's products release the GIL, and each task writes cells of its own.
    with ThreadPoolExecutor(min(FOLDS, (os.cpu_count() or 1) + 1)) as pool:
        list(pool.map(classify, range(FOLDS)))
        contenders = _contenders(scores, route)
        list(pool.map(compare, range(1, routes)))
    return {
        "contenders": contenders,
        "classified": np.take_along_axis(scores, contenders, axis=1),
        "nearest": nearest,
    }


def _turn_within_route(route: Ints, certainty: Floats) -> Ints:
    """0 for each route's most confident cluster, 1 for its next, and so on."""
    order = np.lexsort((-certainty, route))
    turn = np.empty(len(route), np.int64)
    turn[order] = np.arange(len(route)) - np.searchsorted(route[order], route[order])
    return turn


def _contenders(scores: Matrix, route: Ints) -> Ints:
    """The logged route and the best scored ones."""
    kept = min(CONTENDERS, scores.shape[1])
    blocks = []
    for start in range(0, len(route), _CLUSTERS_AT_ONCE):
        cost = -scores[start : start + _CLUSTERS_AT_ONCE]
        cost[np.arange(len(cost)), route[start : start + len(cost)]] = -np.inf
        blocks.append(np.argpartition(cost, kept - 1, axis=1)[:, :kept].copy())
    return np.concatenate(blocks)


class _Features:
    """Clusters as rows of [words @ grams, terms, meaning], never multiplied out for a fit."""

    def __init__(self, words: csr_array, grams: csr_array, terms: csr_array, meaning: Matrix):
        self.words, self.grams, self.terms, self.meaning = words, grams, terms, meaning

    @classmethod
    def from_space(cls, space: Space) -> "_Features":
        ngrams = space.ngrams
        words = _compressed(ngrams.words, ngrams.grams.height)
        grams = _compressed(ngrams.grams, len(space.vocabulary))
        terms = _compressed(ngrams.terms, len(space.vocabulary))
        # A term of one cluster alone links it to no other, and most terms are such.
        shared = np.bincount(terms.indices, minlength=terms.shape[1]) > 1
        used = np.bincount(grams.indices, minlength=grams.shape[1]) > 0
        return cls(words, grams[:, used], terms[:, shared], space.meaning)

    def take(self, rows: Ints) -> "_Features":
        return _Features(self.words[rows], self.grams, self.terms[rows], self.meaning[rows])

    def expanded(self) -> csr_array:
        return hstack([self.words @ self.grams, self.terms], format="csr")

    def products(self, other: "_Features", weights: Matrix) -> Matrix:
        """self @ other.T @ weights"""
        found: Matrix = self.words @ (self.grams @ (self.grams.T @ (other.words.T @ weights)))
        found += self.terms @ (other.terms.T @ weights)
        if self.meaning.size:
            found += self.meaning @ (other.meaning.T @ weights)
        return found


class _Ridge:
    """Weighted ridge regression in its dual form, by conjugate gradients."""

    def __init__(self, features: _Features, weight: Floats) -> None:
        self._features = features
        self._slack = (PENALTY / weight).astype(np.float32)[:, None]

    def solve(self, wanted: Matrix) -> Matrix:
        scale = np.reciprocal(self._slack + 1)
        solution, residual = np.zeros_like(wanted), wanted.copy()
        direction: Matrix = residual * scale
        error = _column_dots(residual, direction)
        for _ in range(STEPS):
            moved = self._features.products(self._features, direction)
            moved += self._slack * direction
            stride = np.divide(error, _column_dots(direction, moved))
            solution += stride * direction
            residual -= stride * moved
            scaled: Matrix = residual * scale
            error, before = _column_dots(residual, scaled), error
            direction *= np.divide(error, before)
            direction += scaled
        return solution


def _column_dots(left: Matrix, right: Matrix) -> Matrix:
    """Never quite zero, since a route with nothing left to learn is divided by too."""
    dots: Matrix = np.einsum("ij,ij->j", left, right) + np.float32(1e-12)
    return dots


def _compressed(matrix: Sparse, width: int) -> csr_array:
    starts = np.searchsorted(matrix.row, np.arange(matrix.height + 1)).astype(np.int32)
    entries = (matrix.value.astype(np.float32), matrix.column.astype(np.int32), starts)
    return csr_array(entries, shape=(matrix.height, width))
