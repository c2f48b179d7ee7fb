"""Weigh the log's model, people's examples and the router's own word into odds for each route."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from miner.evidence.tables import NO_ROUTE, Floats, Ints
from miner.evidence.traffic import Traffic
from miner.ranking.corrections import Corrections
from miner.ranking.examples import Example
from miner.ranking.meaning import route_sums, typicality
from miner.ranking.model import LogModel

# The parts of resemblance: the classifier, and the nearest confident requests or examples.
CLASSIFIER_SHARE = 0.4
NEIGHBOUR_SHARE = 1 - CLASSIFIER_SHARE
# With embeddings, this part of it goes to likeness to the route's mean meaning instead.
TYPICALITY_SHARE = 0.3
SHARPNESS = 12.0  # log-odds for a unit of resemblance
# A request that resembles no skill this much more probably belongs to none.
NO_SKILL_RESEMBLANCE = 0.3
ROUTER_TRUST = 3.0  # log-odds for the logged route at the log's highest confidence
RUNNER_UP_TRUST = 3.0  # log-odds for a runner-up that tied with the route
# With fewer phrases than this to compare with, resembling none of them says little.
ENOUGH_PHRASES = 10
HABIT = 5  # repeats at which a phrase is halfway to being established


@dataclass(frozen=True, slots=True)
class Beliefs:
    """About some clusters. The columns are `Judge.routes`."""

    resemblance: Floats
    logits: Floats
    to_examples: Floats  # likeness, cluster by example

    def odds(self, route: int) -> Floats:
        """The log-odds that each cluster belongs to this route."""
        rivals = np.exp(np.delete(self.logits, route, axis=1)).sum(axis=1)
        return np.asarray(self.logits[:, route] - np.log(rivals), np.float64)


class Judge:
    def __init__(self, traffic: Traffic, model: LogModel, examples: Sequence[Example]) -> None:
        self.model, self.examples = model, examples
        self.routes = list(dict.fromkeys([*traffic.routes, *(e.route for e in examples)]))
        self.column = {route: place for place, route in enumerate(self.routes)}
        self.example_route = np.array([self.column[e.route] for e in examples], np.int64)
        self.example_vectors = model.space.of_phrases(
            [e.phrase for e in examples], [e.key for e in examples]
        )
        self._route = traffic.clusters.route
        self.runner_up = traffic.rows.runner_up[traffic.clusters.leader]
        self.corrections = Corrections(traffic)
        # The lens is fitted to the logged routes, so embeddings already carry the router's word.
        trust = 0 if model.space.embed else ROUTER_TRUST
        self._trust = np.where(self._route == NO_ROUTE, 0, trust * model.standing)
        self._from_log = CLASSIFIER_SHARE * model.classified
        self._from_log += NEIGHBOUR_SHARE * model.nearest.mean(axis=2)
        known = np.bincount(np.concatenate([self._route, self.example_route]))
        support = np.minimum((known[self._route] - 1) / ENOUGH_PHRASES, 1)
        # What people keep typing, and the router is sure of, may just be worded its own way.
        repeats = traffic.clusters.requests - 1
        established = repeats / (repeats + HABIT) * np.sqrt(model.standing)
        stray = np.where(self._route == NO_ROUTE, 1, support * (1 - established))
        self._no_skill = NO_SKILL_RESEMBLANCE * stray
        self._route_meaning = route_sums(
            self.example_vectors.meaning,
            self.example_route,
            np.ones(len(examples)),
            len(self.routes),
        )
        self._route_meaning[: len(traffic.routes)] += model.route_meaning

    def glance(self, route: int) -> tuple[Floats, Floats]:
        """Every cluster's resemblance and odds for one route, roughly: enough to shortlist."""
        own = self.example_vectors.take(np.flatnonzero(self.example_route == route))
        contenders = self.model.contenders
        is_here = contenders == route
        resemblance = (self._from_log * is_here).sum(axis=1)
        resemblance += NEIGHBOUR_SHARE * self.model.space.likeness_to_all(own)
        logits = SHARPNESS * self._from_log
        logits += self._trust[:, None] * (contenders == self._route[:, None])
        rival = np.where(is_here, 0, logits).max(axis=1)
        rival = np.maximum(rival, SHARPNESS * self._no_skill)
        here = SHARPNESS * resemblance + self._trust * (self._route == route)
        here += self._runner_up_bonus(np.arange(len(here))) * (self.runner_up == route)
        return resemblance, here - rival + self.corrections.lean_towards(route)

    def weigh(self, clusters: Ints) -> Beliefs:
        each = np.arange(len(clusters))
        alike = self.model.space.of_clusters(clusters).likeness(self.example_vectors)
        contenders = (each[:, None], self.model.contenders[clusters])
        neighbours = self.model.nearest.shape[2]
        nearest = np.zeros((len(clusters), len(self.routes), neighbours))
        nearest[contenders] = self.model.nearest[clusters]
        resemblance = NEIGHBOUR_SHARE * nearest.mean(axis=2)
        for skill in np.unique(self.example_route).tolist():
            both = np.hstack([nearest[:, skill], alike[:, self.example_route == skill]])
            resemblance[:, skill] = NEIGHBOUR_SHARE * np.sort(both)[:, -neighbours:].mean(axis=1)
        resemblance[contenders] += CLASSIFIER_SHARE * self.model.classified[clusters]
        if self.model.space.embed:
            resemblance += TYPICALITY_SHARE * (self._typicality(clusters) - resemblance)

        route = self._route[clusters]
        logits = SHARPNESS * resemblance
        unskilled = np.maximum(resemblance[:, NO_ROUTE], self._no_skill[clusters])
        logits[:, NO_ROUTE] = SHARPNESS * unskilled
        logits[each, route] += self._trust[clusters]
        logits[each, self.runner_up[clusters]] += self._runner_up_bonus(clusters)
        for place, cluster in enumerate(clusters.tolist()):
            for wanted, bonus in self.corrections.bonuses(cluster).items():
                logits[place, wanted] += bonus
        return Beliefs(resemblance, logits, alike)

    def _typicality(self, clusters: Ints) -> Floats:
        vectors, certainty = self.model.space.meaning[clusters], self.model.certainty[clusters]
        found = typicality(vectors, self._route[clusters], certainty, self._route_meaning)
        found[:, NO_ROUTE] = 0  # unrouted requests have no meaning in common
        return found

    def _runner_up_bonus(self, clusters: Ints) -> Floats:
        # A tie earns the route's own trust too; a distant second earns next to nothing.
        return (RUNNER_UP_TRUST + self._trust[clusters]) * self.model.closeness[clusters] ** 4
