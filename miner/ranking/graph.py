"""Links each phrase to its nearest neighbours, and spreads evidence along the links."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array  # type: ignore[import-untyped]

from miner.query import Progress
from miner.ranking.likeness import Floats, Ints, Matrix, Vectors, unit

_NEIGHBOURS = 8
_COMPARED = 16  # found with dense vectors, and then compared by wording too
# Like phrases are grouped, and look for neighbours only in the pool around their group. So the cost
# grows with the size of the log, and not with its square.
_GROUP_SIZE, _POOL_SIZE = 200, 6000
_SKETCH_WIDTH = 512
_FALLOFF = 0.2  # the drop in likeness that weakens a link e times
# Added to each phrase's total strength. Without it, a phrase that is like no other would be tied as
# firmly to its nearest as any, and in a small log those are unrelated.
_SLACK = 6.0
_KEPT_PER_STEP, _STEPS = 0.7, 10
_ECHO = 1.3  # the share that returns, over the share that goes to a neighbour and back


@dataclass(frozen=True, slots=True)
class Graph:
    """For each phrase, a row of its neighbours and a row of its likeness to them."""

    neighbours: Ints
    likeness: Floats

    @classmethod
    def of(cls, vectors: Vectors, progress: Progress) -> Self:
        """The graph of two or more phrases."""
        dense = _sketch(vectors.wording) if vectors.meaning is None else vectors.meaning
        kept = min(_NEIGHBOURS, len(dense) - 1)
        neighbours = np.empty((len(dense), kept), np.int64)
        likeness = np.empty((len(dense), kept), np.float32)
        done = 0
        for rows, near, cosines in _nearest(dense):
            progress("Linking similar requests", done / len(dense))
            done += len(rows)
            pairs = vectors.wording[rows.repeat(near.shape[1])] * vectors.wording[near.ravel()]
            alike = pairs.sum(axis=1).reshape(near.shape)
            alike = alike if vectors.meaning is None else (alike + cosines) / 2
            best = np.argsort(-alike, axis=1, kind="stable")[:, :kept]
            neighbours[rows] = np.take_along_axis(near, best, 1)
            likeness[rows] = np.take_along_axis(alike, best, 1)
        return cls(neighbours, likeness)

    def spread(self, seeds: Floats) -> Floats:
        """How much of each column of `seeds` reaches each phrase from its neighbours."""
        links = self._links(np.expm1(self.likeness.clip(0) / _FALLOFF))
        links = links.maximum(links.T)
        scale = diags_array((links.sum(axis=1) + _SLACK) ** -0.5)
        links, reached = (scale @ links @ scale).astype(np.float32), seeds
        for _ in range(_STEPS):
            reached = seeds + _KEPT_PER_STEP * (links @ reached)
        # Part of a phrase's own seed comes back to it, and would vouch for a wrong route.
        echo = _ECHO * (links**2).sum(axis=1)[:, None] * seeds
        return np.asarray(links @ reached - echo, np.float32).clip(0)

    def mutual_links(self, nearest: int, least: float) -> Matrix:
        """The likeness, from `least` up, of the phrases that are among each other's `nearest`."""
        is_kept = (self.likeness >= least) & (np.arange(self.likeness.shape[1]) < nearest)
        links = self._links(self.likeness * is_kept)
        return links.minimum(links.T)

    def _links(self, strengths: Floats) -> Matrix:
        size, kept = self.neighbours.shape
        starts = np.arange(size + 1) * kept
        return csr_array((strengths.ravel(), self.neighbours.flatten(), starts), (size, size))


def _nearest(dense: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Batches of rows, with their nearest rows and the cosines to those."""
    compared = min(_COMPARED, len(dense) - 1)
    for group in _groups(dense):
        pool = np.argsort(-(dense @ dense[group].mean(axis=0)), kind="stable")[:_POOL_SIZE]
        pooled = dense[pool].T
        for rows in np.array_split(group, math.ceil(len(group) / _GROUP_SIZE)):
            cosines = dense[rows] @ pooled
            cosines[rows[:, None] == pool] = -2
            near = np.argpartition(cosines, -compared, axis=1)[:, -compared:]
            yield rows, pool[near], np.take_along_axis(cosines, near, 1)


def _groups(dense: Floats) -> list[Ints]:
    """Groups of like rows, by a few rounds of k-means. A small log is one group."""
    centres = dense[::_GROUP_SIZE] if len(dense) > _POOL_SIZE else dense[:1]
    for _ in range(3):
        nearest = (dense @ centres.T).argmax(axis=1)
        groups = [np.flatnonzero(nearest == centre) for centre in np.unique(nearest)]
        centres = unit(np.array([dense[group].mean(axis=0) for group in groups]))
    return groups


def _sketch(wording: Matrix) -> Floats:
    """Short dense vectors with about the same cosines: each term gets a random place and sign."""
    random, terms = np.random.default_rng(0), wording.shape[1]
    signs = random.choice(np.array([-1, 1], np.float32), terms)
    places = random.integers(0, _SKETCH_WIDTH, terms)
    projection = csr_array((signs, places, np.arange(terms + 1)), (terms, _SKETCH_WIDTH))
    return np.asarray(unit((wording @ projection).toarray()))
