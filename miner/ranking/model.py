"""Predicts where each cluster belongs: a softmax over the skills and none, taught by answers."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array  # type: ignore[import-untyped]

from miner.ranking.clusters import NO_ROUTE, ClusterTable
from miner.ranking.graph import Graph
from miner.ranking.likeness import Floats, Ints, Matrix, Vectors, products, unit

# Log-odds per unit of each feature, as (ranking by wording, ranking by meaning). They were chosen
# on labelled logs, which docs/reference/figures.md names.
WEIGHTS = {
    "none": (5.5, 5.05),
    "none if like all skills": (7.0, 0.0),
    "none if unsure": (1.7, 2.0),
    "route": (0.4, 0.4),
    "many skills": (0.75, 0.65),
    "neighbours": (0.8, 0.8),
    "name": (0.7, 0.0),
    "wording": (6.0, 1.5),
    "meaning": (0.0, 3.7),
}
# No labelled log has these signals, so their log-odds are set by judgement.
_TIED_RUNNER_UP = 5.0
_REPEATS = 1.5  # subtracted from none, per unit of log(requests)
_ALWAYS_CORRECTED = 9.0
SAME_AS_A_NEGATIVE = -6.0

_FAINT = 0.005  # less evidence than this from the neighbours makes no difference
_EVEN_OUT = 0.25  # 0: a busy skill spreads evidence in full; 1: every skill spreads the same amount
_SHARED_MEANING = 0.7  # how much of what all skills have in common is subtracted
# Without confidences a wrong route looks like a right one, so this much of the likeness to a skill
# is to what people wrote for it, and not to its requests.
_WRITTEN_SHARE = 0.35
_USUAL_SKILLS = 20
_ANSWER_REACH = 15.0  # the prior variance of an answer's effect on the log-odds of a like phrase
_STEPS = 40


def features(
    clusters: ClusterTable, vectors: Vectors, graph: Graph, seeds: Floats, names: Sequence[str]
) -> dict[str, Floats]:
    """Each feature as an array that broadcasts to [cluster, route].

    The rows of `vectors`, `graph` and `seeds` are the clusters, and then the skills' own texts.
    `seeds` says how far each row is evidence for each route. `names` has the words of each route.
    """
    size, routes = len(clusters.id), np.arange(len(names))
    is_none = (routes == NO_ROUTE).astype(np.float32)
    is_route = (clusters.route[:, None] == routes) * (1 - is_none)
    unsure = 0.5 - np.where(clusters.route == NO_ROUTE, 0, clusters.confidence_rank)
    unsure /= crowding(len(routes))  # among many skills, doubt is more often between two of them
    reached = graph.spread(seeds / np.maximum(seeds.sum(axis=0), 1e-6) ** _EVEN_OUT)
    found = {
        "none": is_none[None],
        "none if unsure": (unsure * clusters.has_confidences).astype(np.float32)[:, None] * is_none,
        "route": is_route,
        # The more skills there are, the less likely is any one that the router did not choose.
        "many skills": (is_route + is_none) * math.log(crowding(len(routes))),
        "neighbours": np.log1p(reached[:size] / _FAINT),
        "name": vectors.share_spelt(names)[:size] ** 2,
        "wording": _to_means(view := vectors.wording, seeds)[:size],
    }
    if vectors.meaning is not None:
        shared = unit(seeds.T @ vectors.meaning).sum(axis=0) / max(len(routes) - 1, 1)
        view = unit(vectors.meaning - _SHARED_MEANING * shared)
        found["meaning"] = _to_means(view, seeds)[:size]
    if not clusters.has_confidences:
        written = products(view[:size], unit(csr_array(seeds[size:].T) @ view[size:]))
        name = "wording" if vectors.meaning is None else "meaning"
        found[name] = (1 - _WRITTEN_SHARE) * found[name] + _WRITTEN_SHARE * written
    to_all = found["wording"].sum(axis=1, keepdims=True) / max(len(routes) - 1, _USUAL_SKILLS)
    found["none if like all skills"] = to_all * is_none
    # The first words that a phrase shares with a skill say more than further ones.
    found["wording"] = np.sqrt(found["wording"].clip(0))
    return found


def crowding(skills: int) -> float:
    """How many times larger than usual the catalog is, or 1."""
    return max(skills / _USUAL_SKILLS, 1)


def _to_means(vectors: Matrix, seeds: Floats) -> Floats:
    """Each row's cosine to the weighted mean of each route's seeds, the row itself left out."""
    totals = csr_array(seeds.T) @ vectors
    shared = products(vectors, totals)
    rest = (totals**2).sum(axis=1) - 2 * seeds * shared + seeds**2
    return np.asarray((shared - seeds) / np.sqrt(np.maximum(rest, 1e-3)), np.float32)


def logits(found: Mapping[str, Floats]) -> Floats:
    by_meaning = "meaning" in found
    return np.asarray(sum(WEIGHTS[name][by_meaning] * values for name, values in found.items()))


def with_log_signals(clusters: ClusterTable, scores: Floats) -> Floats:
    """The logits plus each cluster's own signals from the log: runner-up, corrections, repeats.

    These are added after `taught`, so they do not affect what a label implies for like clusters.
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
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def taught(scores: Floats, answers: Ints, among: Floats, to_answered: Floats) -> Floats:
    """What answers add to the logits, by kernel logistic regression.

    The answered clusters have the logits `scores`, the right routes `answers`, and the likeness
    `among` to one another. The result has a row for each row of `to_answered`, which holds a
    cluster's likeness to each of them.
    """
    kernel, right = _ANSWER_REACH * among + 1, np.eye(scores.shape[1], dtype=np.float32)[answers]
    # Newton steps with a fixed bound on the curvature, so that one inverse serves for all of them.
    step = np.linalg.inv(np.eye(len(answers), dtype=np.float32) + 0.5 * kernel)
    amounts = np.zeros_like(right)
    for _ in range(_STEPS):
        amounts += step @ (right - chances(scores + kernel @ amounts) - amounts)
    return np.asarray((_ANSWER_REACH * to_answered + 1) @ amounts)
