"""The clusters that are ranked, with what the router said about each, as arrays."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from miner.evidence.traffic import Traffic
from miner.ranking.likeness import Floats, Ints

NO_ROUTE = 0

# Half the places go to each route's most used clusters in turn, and half by lot to the rest.
_CHOSEN = """
    WITH clusters AS MATERIALIZED (
        SELECT *, row_number() OVER (ORDER BY turn, requests DESC, id) > {half} AS by_lot FROM (
            SELECT *, row_number() OVER (PARTITION BY route ORDER BY requests DESC, id) AS turn
            FROM (SELECT cluster AS id, route, sum(requests)::BIGINT AS requests,
                      coalesce(arg_max(corrected_to, (corrected, row)), '') AS corrected_to,
                      coalesce(sum(corrected), 0)::BIGINT AS corrected
                  FROM phrases GROUP BY ALL)))
    SELECT id, phrase, key, clusters.route, clusters.requests, clusters.corrected_to,
        clusters.corrected, coalesce(confidence, 'nan') AS confidence,
        coalesce(runner_up, '') AS runner_up,
        coalesce(runner_up_confidence, 0) AS runner_up_confidence,
        if(by_lot, greatest(1, count(*) OVER (PARTITION BY by_lot) / {half}), 1) AS stands_for
    FROM clusters JOIN phrases ON row = id
    QUALIFY row_number() OVER (PARTITION BY by_lot ORDER BY md5(key), id) <= {half} ORDER BY id"""


@dataclass(frozen=True, slots=True)
class ClusterTable:
    """Routes are places in `Traffic.routes`. The phrase and the scores are the leader's."""

    id: Ints  # sorted
    phrase: NDArray[Any]
    key: NDArray[Any]
    route: Ints
    requests: Ints
    stands_for: Floats  # how many clusters of the log, if it was drawn by lot
    confidence: Floats  # NaN where the log gives none
    standing: Floats  # the share of routed clusters with a lower confidence; 0.5 without one
    runner_up: Ints
    runner_up_confidence: Floats
    closeness: Floats  # from 0 to 1: how near the runner-up came to winning
    corrected_to: Ints  # the skill that users went on to get
    corrected: Ints

    @classmethod
    def of(cls, traffic: Traffic, most: int) -> Self:
        half = most if traffic.cluster_count <= most else most // 2
        found = traffic.store.arrays(_CHOSEN.format(half=half))
        place = {route or "": number for number, route in enumerate(traffic.routes)}
        for name in ("route", "runner_up", "corrected_to"):
            found[name] = np.array([place[route] for route in found[name]], np.int64)
        confidence = found["confidence"]
        is_known = ~np.isnan(confidence) & (found["route"] != NO_ROUTE)
        # A rank, since routers' scales differ. Means of equal scores differ in their last bits.
        known = np.round(confidence[is_known], 6)
        ranks = (np.searchsorted(np.sort(known), known, side) for side in ("left", "right"))
        standing = np.full(len(confidence), 0.5)
        standing[is_known] = sum(ranks) / max(2 * len(known), 1)
        # With no route to lose to, a runner-up is held against the log's usual confidence.
        to_beat = np.where(is_known, confidence, np.median(known) if len(known) else 1)
        closeness = (found["runner_up_confidence"] / np.maximum(to_beat, 1e-9)).clip(0, 1)
        return cls(**found, standing=standing, closeness=closeness)

    @property
    def has_confidences(self) -> bool:
        return not np.isnan(self.confidence).all()

    def take(self, places: Ints | slice) -> Self:
        return type(self)(*(getattr(self, column.name)[places] for column in fields(self)))

    def places(self) -> dict[int, int]:
        """By cluster id."""
        return {cluster: place for place, cluster in enumerate(self.id.tolist())}
