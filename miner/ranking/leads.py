"""Find the clusters that one skill's review could offer, with the evidence on each."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from miner.evidence.coverage import Coverage
from miner.evidence.records import Expectation, Pool
from miner.evidence.tables import NO_ROUTE, Flags, Floats, Ints
from miner.ranking.beliefs import Beliefs, Judge
from miner.ranking.examples import Example
from miner.ranking.pools import Pools
from miner.text.keys import key_digest, keys_of


@dataclass(frozen=True, slots=True)
class Nearest:
    example: Example
    likeness: float


@dataclass(frozen=True, slots=True)
class Lead:
    """A cluster that may become a candidate."""

    cluster: int
    rows: tuple[int, ...]  # those that may be offered, most used first
    key: str
    requests: int
    covered: bool  # by another skill's fixture
    route: str | None
    pool: Pool | None  # None if it was routed here
    odds: float  # log-odds that it belongs here
    resemblance: float  # to this skill
    rival: str | None  # the likeliest route other than this skill
    rival_resemblance: float
    rival_nearest: Nearest | None
    nearest_positive: Nearest | None
    nearest_negative: Nearest | None
    neighbour: float  # likeness to the nearest request confidently routed here
    confidence: float  # NaN if the log gives none
    standing: float
    hesitated: int
    runner_up: str | None
    runner_up_confidence: float
    closeness: float
    corrections: tuple[tuple[str | None, int], ...]  # skills that users went on to get, how often


class Scout:
    def __init__(self, coverage: Coverage, judge: Judge, pools: Pools, min_users: int) -> None:
        self._coverage, self._traffic = coverage, coverage.traffic
        self._judge, self._pools = judge, pools
        self._may_show = self._traffic.may_show(min_users)
        self.space = judge.model.space

    def leads(self, skill: str, depth: int, decided: Collection[str]) -> list[Lead]:
        """About `depth` clusters for each queue."""
        here = self._judge.column[skill]
        offered = self._shortlist(skill, depth, frozenset(decided))
        if not offered:
            return []
        beliefs = self._judge.weigh(np.fromiter(offered, np.int64))
        odds = beliefs.odds(here).tolist()
        rivals = np.where(np.arange(len(self._judge.routes)) == here, -np.inf, beliefs.logits)
        rival = rivals.argmax(axis=1)
        belongs = self._judge.example_route
        barred = np.array([skill in example.barred_from for example in self._judge.examples])
        positives = self._nearest(beliefs, belongs == here)
        negatives = self._nearest(beliefs, barred)
        of_rivals = self._nearest(beliefs, belongs == rival[:, None])

        rows, routes, model = self._traffic.rows, self._judge.routes, self._judge.model
        leads = []
        for place, (cluster, members) in enumerate(offered.items()):
            first, leader = members[0], self._traffic.clusters.leader[cluster]
            route = routes[rows.route[first]]
            neighbours = model.nearest[cluster][model.contenders[cluster] == here]
            corrections = self._judge.corrections.of(cluster).most_common()
            lead = Lead(
                cluster=cluster,
                rows=tuple(members),
                key=rows.key[first],
                requests=int(rows.requests[members].sum()),
                covered=bool(self._coverage.covered[first]),
                route=route,
                pool=None if route == skill else self._pools.of(skill, route),
                odds=odds[place],
                resemblance=float(beliefs.resemblance[place, here]),
                rival=routes[rival[place]],
                rival_resemblance=float(beliefs.resemblance[place, rival[place]]),
                rival_nearest=of_rivals[place],
                nearest_positive=positives[place],
                nearest_negative=negatives[place],
                neighbour=float(neighbours.max(initial=0)),
                confidence=self._traffic.mean_confidence(members),
                standing=float(model.standing[cluster]),
                hesitated=int(rows.hesitated[members].sum()),
                runner_up=routes[rows.runner_up[leader]],
                runner_up_confidence=float(rows.runner_up_confidence[leader]),
                closeness=float(model.closeness[cluster]),
                corrections=tuple((routes[wanted], times) for wanted, times in corrections),
            )
            leads.append(lead)
        return leads

    def _nearest(self, beliefs: Beliefs, among: Flags) -> list[Nearest | None]:
        alike = beliefs.to_examples * among
        return [
            Nearest(self._judge.examples[example], likeness) if likeness else None
            for example, likeness in zip(
                alike.argmax(axis=1).tolist(), alike.max(axis=1).tolist(), strict=True
            )
        ]

    def _shortlist(self, skill: str, depth: int, decided: frozenset[str]) -> dict[int, list[int]]:
        """Clusters, and their rows that may be offered."""
        rows, route = self._traffic.rows, self._traffic.clusters.route
        here = self._judge.column[skill]
        routed_here = rows.route == here
        elsewhere = ~self._also_took(routed_here)
        allowed = self._may_show & np.where(routed_here, ~self._coverage.covered, elsewhere)
        requests = np.bincount(rows.cluster, rows.requests * allowed, len(route))
        own, foreign = (requests > 0) & (route == here), (requests > 0) & (route != here)
        resemblance, odds = self._judge.glance(here)
        pool = np.array([self._pools.of(skill, name) for name in self._traffic.routes])
        siblings, unrouted = (pool == "sibling")[route], route == NO_ROUTE
        searches = [
            _best_first(own, -odds),
            _best_first(own, requests + 1 / (2 + np.exp(-odds))),
            _best_first(foreign, odds),
            _best_first(foreign, resemblance),
        ]
        for in_pool in (siblings, unrouted, ~siblings & ~unrouted):
            searches.append(_best_first(foreign & in_pool & (odds < 0), resemblance))

        fixture = [row for row in self._coverage.expectations if row.skill == skill]
        held = dict(zip(keys_of([row.phrase for row in fixture]), fixture, strict=True))
        offered: dict[int, list[int]] = {}
        for number, search in enumerate(searches):
            wanted = depth if number < 4 else depth // 3
            for cluster in map(int, search):
                if cluster not in offered:
                    members = self._traffic.members(cluster)
                    if self._is_settled(members, skill, held, decided):
                        continue
                    offered[cluster] = members[allowed[members]].tolist()
                wanted -= 1
                if wanted <= 0:
                    break
        return dict(sorted(offered.items()))

    def _is_settled(
        self, members: Ints, skill: str, held: dict[str, Expectation], decided: frozenset[str]
    ) -> bool:
        """Whether a case, or this skill's own fixture, already speaks for the cluster."""
        rows = self._traffic.rows
        keys = [rows.key[row] for row in members.tolist()]
        if decided and not decided.isdisjoint(map(key_digest, keys)):
            return True
        route = self._traffic.routes[rows.route[members[0]]]
        if route == skill:
            return False
        similar = self._traffic.similar.similar
        covered = [keys[place] for place in np.flatnonzero(self._coverage.covered[members])]
        expected = [key for key, row in held.items() if row.route == route]
        return not held.keys().isdisjoint(keys) or any(
            similar(key, other) for other in expected for key in covered
        )

    def _also_took(self, routed_here: Flags) -> Flags:
        """Rows whose requests all took this skill as well as their own: no miss, no negative."""
        shared, requests = self._traffic.shared, self._traffic.rows.requests
        with_here = np.isin(shared.unit, shared.unit[routed_here[shared.row]])
        return np.bincount(shared.row, shared.requests * with_here, len(requests)) >= requests


def _best_first(among: Flags, merit: Floats) -> Ints:
    places = np.flatnonzero(among)
    return places[np.argsort(-merit[places], kind="stable")]
