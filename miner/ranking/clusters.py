"""The clusters to rank and their logged routing results, as arrays."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from miner.evidence.traffic import Traffic
from miner.ranking.likeness import Floats, Ints

NO_ROUTE = 0
MAX_CLUSTERS = 30_000  # the most that are ranked

# Selects the clusters to rank. If there are too many, half of those chosen are each route's most
# used, taken from the routes in turn, and half are a random sample of the rest (`is_random`).
_CHOSEN = """
    WITH clusters AS MATERIALIZED (
        SELECT *, row_number() OVER (ORDER BY turn, requests DESC, id) > {half} AS is_random FROM (
            SELECT *, row_number() OVER (PARTITION BY route ORDER BY requests DESC, id) AS turn
            FROM (SELECT cluster AS id, route, sum(requests)::BIGINT AS requests,
                      coalesce(arg_max(corrected_to, (corrected, row)), '') AS corrected_to,
                      coalesce(sum(corrected), 0)::BIGINT AS corrected
                  FROM phrases GROUP BY ALL)))
    SELECT id, phrase, key, clusters.route, clusters.requests, clusters.corrected_to,
        clusters.corrected, coalesce(confidence, 'nan') AS confidence,
        coalesce(runner_up, '') AS runner_up,
        coalesce(runner_up_confidence, 0) AS runner_up_confidence,
        if(is_random, greatest(1, count(*) OVER (PARTITION BY is_random) / {half}), 1) AS stands_for
    FROM clusters JOIN phrases ON row = id
    QUALIFY row_number() OVER (PARTITION BY is_random ORDER BY md5(key), id) <= {half}
    ORDER BY id"""


@dataclass(frozen=True, slots=True)
class ClusterTable:
    """One array per column, with one entry per cluster.

    Routes are indexes into `Traffic.routes`. The phrase and scores are those of the cluster's
    leader.
    """

    id: Ints  # sorted
    phrase: NDArray[Any]
    key: NDArray[Any]
    route: Ints
    requests: Ints
    stands_for: Floats  # sampling weight: how many of the log's clusters this one represents
    confidence: Floats  # NaN where the log gives none
    confidence_rank: Floats  # share of routed clusters with a lower confidence; 0.5 if unknown
    runner_up: Ints
    runner_up_confidence: Floats
    closeness: Floats  # from 0 to 1: how near the runner-up came to winning
    corrected_to: Ints  # the skill that users went on to get
    corrected: Ints

    @classmethod
    def of(cls, traffic: Traffic) -> Self:
        half = MAX_CLUSTERS if traffic.cluster_count <= MAX_CLUSTERS else MAX_CLUSTERS // 2
        found = traffic.store.arrays(_CHOSEN.format(half=half))
        index = {route or "": number for number, route in enumerate(traffic.routes)}
        for name in ("route", "runner_up", "corrected_to"):
            found[name] = np.array([index[route] for route in found[name]], np.int64)
        confidence = found["confidence"]
        is_known = ~np.isnan(confidence) & (found["route"] != NO_ROUTE)
        # Use a rank, since routers' scales differ. Round first, since means of equal scores can
        # differ in their last bits.
        known = np.round(confidence[is_known], 6)
        ranks = (np.searchsorted(np.sort(known), known, side) for side in ("left", "right"))
        confidence_rank = np.full(len(confidence), 0.5)
        confidence_rank[is_known] = sum(ranks) / max(2 * len(known), 1)
        # For a cluster with no route, the runner-up is compared with the log's median confidence.
        to_beat = np.where(is_known, confidence, np.median(known) if len(known) else 1)
        closeness = (found["runner_up_confidence"] / np.maximum(to_beat, 1e-9)).clip(0, 1)
        return cls(**found, confidence_rank=confidence_rank, closeness=closeness)

    @property
    def has_confidences(self) -> bool:
        return not np.isnan(self.confidence).all()

    def take(self, indexes: Ints | slice) -> Self:
        return type(self)(*(getattr(self, column.name)[indexes] for column in fields(self)))

    def indexes(self) -> dict[int, int]:
        """The index of each cluster, by its id."""
        return {cluster: index for index, cluster in enumerate(self.id.tolist())}
