"""Predicts where each cluster belongs: a softmax over the skills and none, updated by labels."""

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

# Log-odds per unit of each feature, as (ranking by wording, ranking by meaning). They are fitted by
# tests/benchmarks/fit.py.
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
# No labelled log has these signals, so their log-odds are set by judgement.
_TIED_RUNNER_UP = 5.0
_REPEATS = 1.5  # subtracted from none, per unit of log(requests)
_ALWAYS_CORRECTED = 9.0
_SAME_AS_A_NEGATIVE = -6.0

# Weights in a skill's mean vector. A request is weighted by its confidence rank, or by
# `_UNSCORED_REQUEST` if it has no confidence. That weight is low so that an agent's few invocations
# of a skill do not outweigh the skill's name and description.
_UNSCORED_REQUEST = 0.3
_EXAMPLE = 0.7
# If a skill has many confident requests, the nearest of them describe it better than their mean.
_CONFIDENT = 0.3
_NEIGHBOURS = 3
_MANY_REQUESTS = 40
_MAX_NEIGHBOURS, _MAX_COMPARED = 200, 1000
# A prior from real logs for the mean and spread of likeness, which a small log estimates poorly.
_PRIOR_MEAN, _PRIOR_SPREAD, _PRIOR_CLUSTERS = 0.04, 0.06, 30
_TEXTS_PER_BATCH = 500  # bounds the memory

_STEP = 8.0  # the step in log-odds for an answer to which the model gave probability 0
_SHARED_ROUTE = 0.5
_NOISE = 0.5


@dataclass(frozen=True, slots=True)
class RankedLog:
    """The parts of the ranking that do not depend on any fixture or answer."""

    clusters: ClusterTable
    space: Space
    vectors: Vectors


@dataclass(frozen=True, slots=True)
class Resemblance:
    """How much each cluster resembles one skill.

    It does not depend on other skills, so it is cached per skill.
    """

    nearest: Floats  # [view, cluster]: likeness to the nearest example
    typical: Floats  # [view, cluster]: likeness to the skill's other requests and its examples
    example: NDArray[np.int16]  # the index of the nearest example
    named: Floats  # how much of the skill's name the phrase contains
    near_negative: Floats  # likeness to the nearest negative, or 0 if an example is nearer


class SkillExamples(NamedTuple):
    """The texts that are known to belong to one skill, and those known not to."""

    route: int
    examples: Sequence[Example]  # the name first
    negatives: Sequence[str]

    @property
    def texts(self) -> list[str]:
        return [*(example.text for example in self.examples), *self.negatives]


def resemblances(
    log: RankedLog, skills: Sequence[SkillExamples], embed: Embed | None
) -> Iterator[Resemblance]:
    """The `Resemblance` of each skill. Skills are batched, which does not affect the results."""
    batch: list[SkillExamples] = []
    texts = 0
    for left, skill in zip(reversed(range(len(skills))), skills, strict=True):
        batch.append(skill)
        texts += len(skill.texts)
        if not left or texts >= _TEXTS_PER_BATCH:
            yield from _batch_of_resemblances(log, batch, embed)
            batch, texts = [], 0


def _batch_of_resemblances(
    log: RankedLog, skills: Sequence[SkillExamples], embed: Embed | None
) -> list[Resemblance]:
    clusters = log.clusters
    text_vectors = log.space.vectorise([text for skill in skills for text in skill.texts], embed)
    bounds = [0, *accumulate(len(skill.texts) for skill in skills)]
    weights = np.zeros((len(skills), bounds[-1]), np.float32)
    for own, start, skill in zip(weights, bounds, skills, strict=False):
        own[start : start + len(skill.examples)] = [example.weight for example in skill.examples]
    trust = np.where(np.isnan(clusters.confidence), _UNSCORED_REQUEST, clusters.confidence_rank)
    # A router repeats its mistakes, so a request with a close runner-up is weak evidence that
    # similar requests belong to its route.
    trust *= np.maximum(1 - clusters.closeness**4, 0.01)
    trust = trust.astype(np.float32) * (clusters.route == [[skill.route] for skill in skills])
    views = list(zip(log.vectors.views, text_vectors.views, strict=True))
    alike = [products(phrases, texts).T for phrases, texts in views]
    examples = csr_array(_EXAMPLE * weights)
    typical = np.array([_typical(phrases, trust, examples @ texts) for phrases, texts in views])
    names = spellings_of([skill.examples[0].text for skill in skills])
    letters = np.maximum(names.sum(axis=1), 1)[:, None]
    named = (products(log.vectors.views[0].sign(), names).T / letters) ** 2

    def resemblance(index: int) -> Resemblance:
        start, end = bounds[index : index + 2]
        count, own_alike = len(skills[index].examples), [each[start:end] for each in alike]
        blended = blend(own_alike)
        near_negative = blended[count:].max(axis=0, initial=0)
        return Resemblance(
            np.array([each[:count].max(axis=0) for each in own_alike]),
            typical[:, index],
            blended[:count].argmax(axis=0).astype(np.int16),
            named[index],
            near_negative * (near_negative > blended[:count].max(axis=0)),
        )

    return in_parallel(resemblance, range(len(skills)))


def _typical(phrases: View, trust: Floats, examples: View) -> list[Floats]:
    """For each skill, each cluster's likeness to the skill's requests and examples.

    This is leave-one-out: a cluster is never compared with itself.
    """
    totals = csr_array(trust) @ phrases + examples
    shared = products(phrases, totals).T
    rest = (totals**2).sum(axis=1)[:, None] - 2 * trust * shared + trust**2
    to_means = (shared - trust) / np.sqrt(np.maximum(rest, 1e-6))
    return in_parallel(partial(_with_neighbours, phrases), trust, to_means)


def _with_neighbours(phrases: View, trust: Floats, to_mean: Floats) -> Floats:
    confident = np.flatnonzero(trust >= np.float32(_CONFIDENT))
    if len(confident) <= _NEIGHBOURS:
        return np.asarray(to_mean, np.float32)
    share = len(confident) / (len(confident) + _MANY_REQUESTS)
    confident = confident[highest(trust[confident], _MAX_NEIGHBOURS)]
    compared = np.union1d(np.flatnonzero(trust), highest(to_mean, _MAX_COMPARED))
    alike = products(phrases[compared], phrases[confident]) * (compared[:, None] != confident)
    to_nearest = to_mean.copy()
    to_nearest[compared] = np.partition(alike, -_NEIGHBOURS)[:, -_NEIGHBOURS:].mean(axis=1)
    return np.asarray((1 - share) * to_mean + share * to_nearest, np.float32)


def highest(values: Floats, most: int) -> Ints:
    """The indexes of the `most` highest values, highest first and ties in index order.

    Only the values that can be among them are sorted.
    """
    least = np.partition(values, -most)[-most] if 0 < most < len(values) else -np.inf
    indexes = np.flatnonzero(values >= least)
    return indexes[np.argsort(-values[indexes], kind="stable")[:most]]


def features(clusters: ClusterTable, skills: Sequence[Resemblance]) -> dict[str, Floats]:
    """Each feature as an array that broadcasts to [cluster, route].

    `skills` has one entry for each route except route 0, which is none.
    """
    routes = np.arange(len(skills) + 1)
    is_none = (routes == NO_ROUTE).astype(np.float32)
    is_route = (clusters.route[:, None] == routes) * (1 - is_none)
    centred_rank = np.where(clusters.route == NO_ROUTE, 0, clusters.confidence_rank)[:, None] - 0.5
    centred_rank = (centred_rank * clusters.has_confidences).astype(np.float32)
    found = {
        "none": is_none[None],
        "none if unsure": -centred_rank * is_none,
        "route": is_route,
        "named": _with_none_column(np.array([skill.named for skill in skills])),
    }
    elsewhere = 1 - is_route.T[1:]
    for view, name in enumerate(["wording", "meaning"][: len(skills[0].nearest)]):
        for kind in ("nearest", "typical"):
            likeness = np.array([getattr(skill, kind)[view] for skill in skills])
            found[f"{kind} by {name}"] = _with_none_column(_standardised(likeness, elsewhere))
    return found


def _with_none_column(by_skill: Floats) -> Floats:
    return np.pad(by_skill, ((1, 0), (0, 0))).T


def _standardised(likeness: Floats, elsewhere: Floats) -> Floats:
    """Likeness as a z-score, relative to the requests that were routed elsewhere.

    This corrects for skills that slightly resemble every request.
    """
    counts = elsewhere.sum(axis=1, keepdims=True) + _PRIOR_CLUSTERS
    sums = (likeness * elsewhere).sum(axis=1, keepdims=True) + _PRIOR_MEAN * _PRIOR_CLUSTERS
    above = likeness - sums / counts
    squares = (above**2 * elsewhere).sum() + _PRIOR_SPREAD**2 * _PRIOR_CLUSTERS * len(likeness)
    return np.asarray(above / np.sqrt(squares / counts.sum()), np.float32)


def logits(skills: Sequence[Resemblance], found: Mapping[str, Floats]) -> Floats:
    by_meaning = len(skills[0].nearest) - 1
    total = (
        _SAME_AS_A_NEGATIVE
        * _with_none_column(np.array([skill.near_negative for skill in skills])) ** 2
    )
    for name, values in found.items():
        total += WEIGHTS[name][by_meaning] * values
    return total


def with_log_signals(clusters: ClusterTable, scores: Floats) -> Floats:
    """The logits plus each cluster's own signals from the log: runner-up, corrections, repeats.

    These are added after `updated_by_labels`, so they do not affect what a label implies for
    similar clusters.
    """
    total, each = scores.copy(), np.arange(len(scores))
    total[each, clusters.runner_up] += _TIED_RUNNER_UP * clusters.closeness**4
    # The next message may simply have been a new request, so a single correction counts two thirds.
    corrected = clusters.corrected / (clusters.requests + 0.5)
    total[each, clusters.corrected_to] += _ALWAYS_CORRECTED * corrected
    # A frequent phrase that is routed with confidence may be right and just unusually worded.
    repeats = (
        np.log(clusters.requests) * np.sqrt(clusters.confidence_rank) * (clusters.route != NO_ROUTE)
    )
    total[:, NO_ROUTE] -= _REPEATS * repeats
    return total


def chances(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def updated_by_labels(
    scores: Floats, routes: Ints, alike: Floats, labelled: Mapping[int, int]
) -> Floats:
    """The logits, corrected by kernel regression on their errors for the labelled clusters.

    `labelled` maps a cluster's index to its correct route. `alike` holds each cluster's likeness to
    each labelled cluster.
    """
    if not labelled:
        return scores
    indexes = np.array(list(labelled))
    kernel = alike**2 * (1 + _SHARED_ROUTE * (routes[:, None] == routes[indexes]))
    kernel /= 1 + _SHARED_ROUTE
    residuals = -chances(scores[indexes])
    residuals[np.arange(len(indexes)), list(labelled.values())] += 1
    amounts = np.linalg.solve(kernel[indexes] + _NOISE * np.eye(len(indexes)), residuals)
    return np.asarray(scores + _STEP * kernel.astype(np.float32) @ amounts.astype(np.float32))
