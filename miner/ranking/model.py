"""Where each cluster belongs: a softmax over the skills and none, and what answers teach it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array  # type: ignore[import-untyped]

from miner.ranking.clusters import NO_ROUTE, ClusterTable
from miner.ranking.knowledge import Example
from miner.ranking.likeness import (
    Embed,
    Floats,
    Ints,
    Space,
    Vectors,
    View,
    blend,
    in_parallel,
    products,
    spellings_of,
)

# Log-odds for a unit of each feature, by wording and by meaning, from tests/benchmarks/fit.py.
WEIGHTS = {
    "none": (3.88, 4.4),
    "none if unsure": (1.26, 1.12),
    "route": (0.88, 0.35),
    "named": (0.36, 0.0),
    "nearest by wording": (0.16, 0.1),
    "typical by wording": (0.62, 0.2),
    "nearest by meaning": (0.0, 0.16),
    "typical by meaning": (0.0, 0.7),
}
# No labelled log has these signs, so their log-odds are set by judgement.
_TIED_RUNNER_UP = 5.0
_HABIT = 1.5  # against none, for each e-fold of repeats
_ALWAYS_CORRECTED = 9.0
_SAME_AS_A_NEGATIVE = -6.0

# What a request counts in its skill's mean, beside what people wrote. With confidences it counts
# its standing. An agent's few firings must not outweigh the name and the description.
_UNSCORED_REQUEST = 0.3
_EXAMPLE = 0.7
# A skill with many sure requests is known better by the nearest of them than by their mean.
_SURE = 0.3
_NEIGHBOURS = 3
_MANY_REQUESTS = 40
_MOST_NEIGHBOURS, _MOST_COMPARED = 200, 1000
# A small log says little about what likeness is usual, so it starts from that of real logs.
_USUAL_MEAN, _USUAL_SPREAD, _USUAL_CLUSTERS = 0.04, 0.06, 30
_TEXTS_A_BATCH = 500  # bounds the memory

_STEP = 8.0  # log-odds for an answer that the model ruled out
_SHARED_ROUTE = 0.5
_NOISE = 0.5


@dataclass(frozen=True, slots=True)
class RankedLog:
    """All that no fixture or answer can change."""

    clusters: ClusterTable
    space: Space
    vectors: Vectors


@dataclass(frozen=True, slots=True)
class Resemblance:
    """Of every cluster to one skill. It depends on no other skill, so it is cached alone."""

    nearest: Floats  # view by cluster: likeness to the nearest example
    typical: Floats  # view by cluster: likeness to the skill's other requests and its examples
    example: NDArray[np.int16]  # which one is nearest
    named: Floats  # how much of the skill's name the phrase holds
    barred: Floats  # likeness to a negative of the skill, where that is nearer than any example


class Described(NamedTuple):
    """A skill, by what people said belongs to it and what does not."""

    route: int
    examples: Sequence[Example]  # the name first
    negatives: Sequence[str]

    @property
    def texts(self) -> list[str]:
        return [*(example.text for example in self.examples), *self.negatives]


def resemblances(
    log: RankedLog, skills: Sequence[Described], embed: Embed | None
) -> Iterator[Resemblance]:
    """Several skills share each pass over the log, and none changes another's numbers."""
    batch: list[Described] = []
    texts = 0
    for left, skill in zip(reversed(range(len(skills))), skills, strict=True):
        batch.append(skill)
        texts += len(skill.texts)
        if not left or texts >= _TEXTS_A_BATCH:
            yield from _batch_of_resemblances(log, batch, embed)
            batch, texts = [], 0


def _batch_of_resemblances(
    log: RankedLog, skills: Sequence[Described], embed: Embed | None
) -> list[Resemblance]:
    clusters = log.clusters
    said = log.space.place([text for skill in skills for text in skill.texts], embed)
    bounds = [0, *accumulate(len(skill.texts) for skill in skills)]
    weights = np.zeros((len(skills), bounds[-1]), np.float32)
    for own, start, skill in zip(weights, bounds, skills, strict=False):
        own[start : start + len(skill.examples)] = [example.weight for example in skill.examples]
    trust = np.where(np.isnan(clusters.confidence), _UNSCORED_REQUEST, clusters.standing)
    # A router repeats its mistakes, so a contested route must not vouch for its like.
    trust *= np.maximum(1 - clusters.closeness**4, 0.01)
    trust = trust.astype(np.float32) * (clusters.route == [[skill.route] for skill in skills])
    views = list(zip(log.vectors.views, said.views, strict=True))
    alike = [products(phrases, texts).T for phrases, texts in views]
    examples = csr_array(_EXAMPLE * weights)
    typical = np.array([_typical(phrases, trust, examples @ texts) for phrases, texts in views])
    names = spellings_of([skill.examples[0].text for skill in skills])
    letters = np.maximum(names.sum(axis=1), 1)[:, None]
    named = (products(log.vectors.views[0].sign(), names).T / letters) ** 2

    def resemblance(place: int) -> Resemblance:
        start, end = bounds[place : place + 2]
        count, own_alike = len(skills[place].examples), [each[start:end] for each in alike]
        blended = blend(own_alike)
        barred = blended[count:].max(axis=0, initial=0)
        return Resemblance(
            np.array([each[:count].max(axis=0) for each in own_alike]),
            typical[:, place],
            blended[:count].argmax(axis=0).astype(np.int16),
            named[place],
            barred * (barred > blended[:count].max(axis=0)),
        )

    return in_parallel(resemblance, range(len(skills)))


def _typical(phrases: View, trust: Floats, examples: View) -> list[Floats]:
    """By skill. No request vouches for itself: each is left out of what it is compared with."""
    totals = csr_array(trust) @ phrases + examples
    shared = products(phrases, totals).T
    rest = (totals**2).sum(axis=1)[:, None] - 2 * trust * shared + trust**2
    to_means = (shared - trust) / np.sqrt(np.maximum(rest, 1e-6))
    return in_parallel(partial(_with_neighbours, phrases), trust, to_means)


def _with_neighbours(phrases: View, trust: Floats, to_mean: Floats) -> Floats:
    sure = np.flatnonzero(trust >= np.float32(_SURE))
    if len(sure) <= _NEIGHBOURS:
        return np.asarray(to_mean, np.float32)
    share = len(sure) / (len(sure) + _MANY_REQUESTS)
    sure = sure[highest(trust[sure], _MOST_NEIGHBOURS)]
    compared = np.union1d(np.flatnonzero(trust), highest(to_mean, _MOST_COMPARED))
    alike = products(phrases[compared], phrases[sure]) * (compared[:, None] != sure)
    to_nearest = to_mean.copy()
    to_nearest[compared] = np.partition(alike, -_NEIGHBOURS)[:, -_NEIGHBOURS:].mean(axis=1)
    return np.asarray((1 - share) * to_mean + share * to_nearest, np.float32)


def highest(values: Floats, most: int) -> Ints:
    """Their places, the highest first and ties in order. Only those in question are sorted."""
    least = np.partition(values, -most)[-most] if 0 < most < len(values) else -np.inf
    places = np.flatnonzero(values >= least)
    return places[np.argsort(-values[places], kind="stable")[:most]]


def features(clusters: ClusterTable, skills: Sequence[Resemblance]) -> dict[str, Floats]:
    """Each is cluster by route, or broadcasts to that. `skills` are the routes after none."""
    routes = np.arange(len(skills) + 1)
    is_none = (routes == NO_ROUTE).astype(np.float32)
    is_route = (clusters.route[:, None] == routes) * (1 - is_none)
    sureness = np.where(clusters.route == NO_ROUTE, 0, clusters.standing)[:, None] - 0.5
    sureness = (sureness * clusters.has_confidences).astype(np.float32)
    found = {
        "none": is_none[None],
        "none if unsure": -sureness * is_none,
        "route": is_route,
        "named": _after_none(np.array([skill.named for skill in skills])),
    }
    elsewhere = 1 - is_route.T[1:]
    for view, name in enumerate(["wording", "meaning"][: len(skills[0].nearest)]):
        for kind in ("nearest", "typical"):
            likeness = np.array([getattr(skill, kind)[view] for skill in skills])
            found[f"{kind} by {name}"] = _after_none(_above_usual(likeness, elsewhere))
    return found


def _after_none(by_skill: Floats) -> Floats:
    return np.pad(by_skill, ((1, 0), (0, 0))).T


def _above_usual(likeness: Floats, elsewhere: Floats) -> Floats:
    """In deviations from the requests routed elsewhere: some skills are a little like anything."""
    counts = elsewhere.sum(axis=1, keepdims=True) + _USUAL_CLUSTERS
    sums = (likeness * elsewhere).sum(axis=1, keepdims=True) + _USUAL_MEAN * _USUAL_CLUSTERS
    above = likeness - sums / counts
    squares = (above**2 * elsewhere).sum() + _USUAL_SPREAD**2 * _USUAL_CLUSTERS * len(likeness)
    return np.asarray(above / np.sqrt(squares / counts.sum()), np.float32)


def logits(skills: Sequence[Resemblance], found: Mapping[str, Floats]) -> Floats:
    by_meaning = len(skills[0].nearest) - 1
    total = _SAME_AS_A_NEGATIVE * _after_none(np.array([skill.barred for skill in skills])) ** 2
    for name, values in found.items():
        total += WEIGHTS[name][by_meaning] * values
    return total


def with_signs(clusters: ClusterTable, scores: Floats) -> Floats:
    """Adds what the log says of single clusters. It is left out while labels teach their like."""
    total, each = scores.copy(), np.arange(len(scores))
    total[each, clusters.runner_up] += _TIED_RUNNER_UP * clusters.closeness**4
    # The next message may simply have been a new wish, so one correction earns two thirds.
    corrected = clusters.corrected / (clusters.requests + 0.5)
    total[each, clusters.corrected_to] += _ALWAYS_CORRECTED * corrected
    # What people keep typing, and the router is sure of, may just be worded its own way.
    habit = np.log(clusters.requests) * np.sqrt(clusters.standing) * (clusters.route != NO_ROUTE)
    total[:, NO_ROUTE] -= _HABIT * habit
    return total


def chances(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def taught(scores: Floats, routes: Ints, alike: Floats, labelled: Mapping[int, int]) -> Floats:
    """The logits after kernel regression on what the labels showed them to miss.

    `labelled` gives the right route by cluster, and `alike` each cluster's likeness to those.
    """
    if not labelled:
        return scores
    places = np.array(list(labelled))
    kernel = alike**2 * (1 + _SHARED_ROUTE * (routes[:, None] == routes[places]))
    kernel /= 1 + _SHARED_ROUTE
    missed = -chances(scores[places])
    missed[np.arange(len(places)), list(labelled.values())] += 1
    amounts = np.linalg.solve(kernel[places] + _NOISE * np.eye(len(places)), missed)
    return np.asarray(scores + _STEP * kernel.astype(np.float32) @ amounts.astype(np.float32))
