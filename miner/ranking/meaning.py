"""Fit a general embedding model to one log's skills."""

from dataclasses import dataclass

import numpy as np

from miner.evidence.tables import Floats, Ints
from miner.ranking.sparse import Matrix

# Added to each direction's variance, as a multiple of the mean, so that small logs are safe.
SHRINKAGE = 1.0
_TINY = 1e-6


@dataclass(frozen=True, slots=True)
class Lens:
    """Plays down what all requests share, and the ways in which one route's requests differ."""

    centre: Matrix
    axes: Matrix

    @classmethod
    def from_log(cls, raw: Matrix, route: Ints, certainty: Floats) -> "Lens":
        centre = raw.sum(axis=0) / np.float32(len(raw) + 1)
        means = route_sums(raw, route, certainty, int(route.max()) + 1)
        means /= np.maximum(np.bincount(route, certainty), _TINY)[:, None]
        within = raw - means[route]
        within *= np.sqrt(certainty)[:, None]
        variance, axes = np.linalg.eigh((within.T @ within).astype(np.float64))
        usual = max(variance.sum() / max(len(variance), 1), _TINY)
        return cls(centre, (axes / np.sqrt(variance / usual + SHRINKAGE)).astype(np.float32))

    def focus(self, raw: Matrix) -> Matrix:
        """Unit vectors."""
        moved: Matrix = (raw - self.centre) @ self.axes
        moved /= np.maximum(np.linalg.norm(moved, axis=1, keepdims=True), _TINY)
        return moved


def route_sums(vectors: Matrix, route: Ints, weight: Floats, routes: int) -> Matrix:
    sums = np.zeros((routes, vectors.shape[1]), np.float32)
    for one in np.unique(route).tolist():
        members = route == one
        sums[one] = weight[members].astype(np.float32) @ vectors[members]
    return sums


def typicality(vectors: Matrix, route: Ints, weight: Floats, sums: Matrix) -> Floats:
    """The cosine of each vector to each route's sum, with its own part taken out of that sum."""
    own = (np.arange(len(route)), route)
    products = (vectors @ sums.T).astype(np.float64)
    lengths = np.tile(np.linalg.norm(sums, axis=1), (len(route), 1))
    others = sums[route] - weight[:, None] * vectors
    products[own] = (vectors * others).sum(axis=1)
    lengths[own] = np.linalg.norm(others, axis=1)
    lengths = lengths * np.linalg.norm(vectors, axis=1, keepdims=True)
    # What is left of a route with one cluster is rounding noise, not a direction.
    return np.asarray(products / np.maximum(lengths, 0.01), np.float64)
