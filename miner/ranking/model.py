"""What the log alone says about each cluster. It is cached, and outlives fixture edits."""

from dataclasses import dataclass

import numpy as np

from miner.evidence.tables import NO_ROUTE, Floats, Ints
from miner.evidence.traffic import Traffic
from miner.query import Progress
from miner.ranking.likeness import Arrays, Embed, Space, embedded
from miner.ranking.meaning import Lens, route_sums
from miner.ranking.sparse import Matrix


@dataclass(frozen=True, slots=True)
class LogModel:
    space: Space
    standing: Floats  # of each cluster: the share of routed clusters with a lower confidence
    closeness: Floats  # from 0 to 1: how near its runner-up came to winning
    contenders: Ints  # cluster by slot: the routes it could belong to
    classified: Matrix  # the classifier's score for each contender
    nearest: Matrix  # the likeness of each contender's nearest confident requests
    certainty: Floats  # from 0 to 1: how far a cluster may vouch for its route
    route_meaning: Matrix  # for each route, its clusters' embeddings, summed by certainty


def log_model(traffic: Traffic, embed: Embed | None, progress: Progress) -> LogModel:
    def compute() -> Arrays:
        leaders = traffic.clusters.leader.tolist()
        raw = embedded([traffic.rows.phrase[row] for row in leaders], embed, progress)
        progress("Learning what each skill's requests look like", None)
        from miner.ranking.fit import fit_routes

        keys, route = [traffic.rows.key[row] for row in leaders], traffic.clusters.route
        standing, closeness = _standing(traffic), _closeness(traffic)
        # A router repeats its mistakes, so a contested route must not vouch for its like.
        certainty = standing * np.maximum(1 - closeness**4, 0.01)
        space = Space.from_phrases(raw, keys, Lens.from_log(raw, route, certainty), embed)
        fitted = fit_routes(space, route, len(traffic.routes), certainty)
        fitted["certainty"] = certainty
        fitted["route_meaning"] = route_sums(space.meaning, route, certainty, len(traffic.routes))
        return {**space.to_arrays(), **fitted, "standing": standing, "closeness": closeness}

    view = embed.identity if embed else "wording"
    arrays = traffic.remember(f"ranking-{view}", compute)
    return LogModel(
        Space.from_arrays(arrays, embed),
        arrays["standing"],
        arrays["closeness"],
        arrays["contenders"],
        arrays["classified"],
        arrays["nearest"],
        arrays["certainty"],
        arrays["route_meaning"],
    )


def _standing(traffic: Traffic) -> Floats:
    """Confidence as a rank, since routers' scales differ; the middle where the log gives none."""
    confidence = traffic.rows.confidence[traffic.clusters.leader]
    known = ~np.isnan(confidence) & (traffic.clusters.route != NO_ROUTE)
    # Means of equal confidences differ in their last bits.
    values = np.round(confidence[known], 6)
    ordered = np.sort(values)
    places = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")
    standing = np.full(len(confidence), 0.5)
    standing[known] = places / (2 * len(values))
    return standing


def _closeness(traffic: Traffic) -> Floats:
    """With no route to lose to, a runner-up is held against the log's usual confidence."""
    rows, leader = traffic.rows, traffic.clusters.leader
    confidence = rows.confidence[leader]
    known = ~np.isnan(confidence) & (traffic.clusters.route != NO_ROUTE)
    usual = np.median(confidence[known]) if known.any() else 1.0
    to_beat = np.maximum(np.where(known, confidence, usual), 1e-9)
    ratio = np.nan_to_num(rows.runner_up_confidence[leader] / to_beat).clip(0, 1)
    return np.where(rows.runner_up[leader] == NO_ROUTE, 0, ratio)
