"""What users did next: invoking a skill by hand, or asking again, says that the route was wrong."""

from collections import Counter, defaultdict

import numpy as np

from miner.evidence.tables import Floats
from miner.evidence.traffic import Traffic

# Log-odds for a cluster that was always corrected. One correction of one request earns two thirds.
CORRECTION_TRUST = 9.0
_DOUBT = 0.5  # requests; the next message may simply have been a new wish


class Corrections:
    def __init__(self, traffic: Traffic) -> None:
        rows = traffic.rows
        self._requests = traffic.clusters.requests
        self._by_cluster: dict[int, Counter[int]] = defaultdict(Counter)
        for row in np.flatnonzero(rows.corrected).tolist():
            wanted = self._by_cluster[int(rows.cluster[row])]
            wanted[int(rows.corrected_to[row])] += int(rows.corrected[row])

    def of(self, cluster: int) -> Counter[int]:
        """For each route, how many of the cluster's requests were corrected to it."""
        return self._by_cluster.get(cluster, Counter())

    def bonuses(self, cluster: int) -> dict[int, float]:
        weight = CORRECTION_TRUST / (float(self._requests[cluster]) + _DOUBT)
        return {route: weight * times for route, times in self.of(cluster).items()}

    def lean_towards(self, route: int) -> Floats:
        """Every cluster's log-odds for the route, less those for a rival."""
        lean = np.zeros(len(self._requests))
        for cluster in self._by_cluster:
            bonuses = self.bonuses(cluster)
            lean[cluster] = bonuses.pop(route, 0) - max(bonuses.values(), default=0)
        return lean
