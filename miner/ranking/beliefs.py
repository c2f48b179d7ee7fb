"""The ranking model applied to one log, using the skill descriptions, fixtures and labels."""

from functools import cached_property

import numpy as np

from miner.query import Progress, no_progress
from miner.ranking import model
from miner.ranking.clusters import NO_ROUTE, ClusterTable
from miner.ranking.graph import Graph
from miner.ranking.knowledge import Knowledge, name_words
from miner.ranking.likeness import Embed, Flags, Floats, Ints, Space, Vectors
from miner.text.gist import gist_of

# The probability of a wrong route at which a cluster becomes suspect. An agent's few choices are
# poor evidence of what a skill is for, so it takes more to doubt them.
MIN_SUSPECT, _MIN_SUSPECT_UNSCORED = 0.64, 0.73
_MAX_LABELS = 1000  # the regression learns from at most this many labels, the latest ones
_UNKNOWN = -1
_ENOUGH_PHRASES = 20
_MIN_GUESS = 0.02  # as a share of the total probability of the skills other than the route
_NAMED = 0.5

# How far a text is evidence for its skill. A request with a confidence counts by the rank of that.
_EXAMPLE, _UNSCORED_REQUEST, _LABEL = 0.7, 0.45, 1.0
_RANK_POWER = 0.7
# A prior from real logs for the mean and spread of likeness, which a small log estimates poorly.
_PRIOR_MEAN, _PRIOR_SPREAD, _PRIOR_CLUSTERS = 0.04, 0.06, 30


class Beliefs:
    """The probability that each cluster belongs to each route. The log must hold a request.

    Methods take a cluster as an index into `clusters`, and a route as an index into `routes`.
    """

    def __init__(
        self, knowledge: Knowledge, embed: Embed | None, progress: Progress = no_progress
    ) -> None:
        traffic, self.examples = knowledge.coverage.traffic, knowledge.examples
        self.routes = [None, *self.examples]  # the routes seen in the log come first
        self.column = {route: index for index, route in enumerate(self.routes)}
        invocable = {p.name for p in knowledge.profiles if p.is_invocable} or set(self.examples)
        self.is_available: Flags = np.array([route in invocable for route in self.routes])

        def read() -> tuple[ClusterTable, Space, Vectors]:
            clusters = ClusterTable.of(traffic)
            return clusters, *Space.fitted(list(map(gist_of, clusters.phrase)), embed, progress)

        model_id = embed and embed.identity
        self.clusters, self.space, requests = traffic.store.remember(("vectors", model_id), read)
        self.index_of = self.clusters.indexes()
        written = [example.text for some in self.examples.values() for example in some]
        # The empty text keeps a log of one request from having no neighbour.
        texts = list(dict.fromkeys(["", *written, *(text for _, text in knowledge.negatives)]))
        self.row_of = {text: row for row, text in enumerate(texts, len(requests))}
        self.vectors = requests + self.space.vectorise(texts, embed)  # the clusters come first
        graph = traffic.store.remember(
            ("graph", model_id, texts), lambda: Graph.of(self.vectors, progress)
        )

        self._could_miss: Flags = self.clusters.route[:, None] != np.arange(len(self.routes))
        for skill, clusters in traffic.clusters_with_skill_available.items():
            if skill in self.column:
                indexes = [self.index_of[c] for c in clusters if c in self.index_of]
                self._could_miss[indexes, self.column[skill]] = False
        known = self._as_indexes(knowledge.belongs)
        self.belongs = np.full(len(requests), _UNKNOWN)  # the route from a label or a test
        self.belongs[list(known)] = list(known.values())
        self.labelled = dict([*self._as_indexes(knowledge.labelled).items()][-_MAX_LABELS:])

        seeds = self._seeds()
        names = [name_words(route or "") for route in self.routes]
        self.features = model.features(self.clusters, self.vectors, graph, seeds, names)
        self.untaught = model.logits(self.features)
        self._lower_near_negatives(knowledge, graph, seeds)
        self.logits = self.untaught
        if labelled := list(self.labelled):
            alike = requests.likeness(requests.take(labelled))
            answers, scores = np.array(list(self.labelled.values())), self.untaught[labelled]
            self.logits = self.untaught + model.taught(scores, answers, alike[labelled], alike)
        self.all_chances = self.chances(slice(None), self.logits)

    @cached_property
    def is_undecided(self) -> Flags:
        """Which clusters have no label and are not decided by a fixture test."""
        return np.asarray(self.belongs == _UNKNOWN)

    @cached_property
    def typical(self) -> Floats:
        """Likeness to each skill as a z-score, relative to the requests that went elsewhere.

        This corrects for skills that slightly resemble every request.
        """
        likeness = self.features.get("meaning", self.features["wording"] ** 2)
        elsewhere = 1 - self.features["route"]
        counts = elsewhere.sum(axis=0) + _PRIOR_CLUSTERS
        sums = (likeness * elsewhere).sum(axis=0) + _PRIOR_MEAN * _PRIOR_CLUSTERS
        above = likeness - sums / counts
        squares = (above**2 * elsewhere).sum(axis=0) + _PRIOR_SPREAD**2 * _PRIOR_CLUSTERS
        return np.asarray(above / np.sqrt(squares[1:].sum() / counts[1:].sum()), np.float32)

    def chances(self, indexes: Ints | slice, logits: Floats) -> Floats:
        """Probabilities by cluster and route. A label or a test gives its route probability 1."""
        found = model.chances(model.with_log_signals(self.clusters.take(indexes), logits))
        known = np.flatnonzero(~self.is_undecided[indexes])
        found[known] = self.belongs[indexes][known, None] == np.arange(len(self.routes))
        return found

    def elsewhere(self, indexes: Ints | slice, chances: Floats) -> Floats:
        """The probabilities of only those skills that each cluster could be rerouted to."""
        return np.asarray(chances * (self._could_miss[indexes] & self.is_available))

    def guesses(self, index: int, chances: Floats) -> tuple[str, ...]:
        (others,) = self.elsewhere(np.array([index]), chances[None])
        best = np.argsort(-others, kind="stable")[:3]
        return tuple(str(self.routes[n]) for n in best if others[n] > _MIN_GUESS * others.sum())

    def is_suspect(self, indexes: Ints, chances: Floats) -> Flags:
        """Which clusters have a route that is probably wrong."""
        route, is_undecided = self.clusters.route[indexes], self.is_undecided[indexes]
        # If a route has few phrases to compare with, resembling none of them is weak evidence.
        discount = 1 - np.minimum(self._phrases_known[route] / _ENOUGH_PHRASES, 1) ** 2
        others = 1 - discount * chances[:, NO_ROUTE] * is_undecided
        wrong = 1 - chances[np.arange(len(indexes)), route] / np.maximum(others, 1e-9)
        least = MIN_SUSPECT if self.clusters.has_confidences else _MIN_SUSPECT_UNSCORED
        # Users would stop typing a phrase that kept going to the wrong skill.
        odds = least / (1 - least) * np.sqrt(self.clusters.requests[indexes])
        # An agent that was given a skill's name was probably right to load it.
        is_named = self.holds_name[indexes, route] & np.isnan(self.clusters.confidence[indexes])
        return np.asarray((route != NO_ROUTE) & (wrong >= odds / (1 + odds)) & ~is_named)

    @cached_property
    def holds_name(self) -> Flags:
        """By cluster and skill, whether the phrase holds most of the skill's name."""
        return np.asarray(self.features["name"] >= _NAMED)

    @cached_property
    def _phrases_known(self) -> Ints:
        """How many other phrases each route's requests can be compared with."""
        requests = np.bincount(self.clusters.route, minlength=len(self.routes))
        examples = np.array([0, *map(len, self.examples.values())])
        return np.asarray(requests + examples - 2).clip(0)

    def _seeds(self) -> Floats:
        """How far each row of `vectors` is evidence for each skill."""
        clusters, is_known = self.clusters, ~self.is_undecided
        scored = clusters.confidence_rank**_RANK_POWER
        trust = np.where(np.isnan(clusters.confidence), _UNSCORED_REQUEST, scored)
        # A router repeats its mistakes, so a request with a close runner-up is weak evidence that
        # similar requests belong to its route.
        trust = np.where(is_known, _LABEL, trust * (1 - clusters.closeness**4))
        seeds = np.zeros((len(self.vectors), len(self.routes)), np.float32)
        seeds[np.arange(len(trust)), np.where(is_known, self.belongs, clusters.route)] = trust
        seeds[:, NO_ROUTE] = 0  # requests for no skill have nothing in common
        for route, examples in enumerate(self.examples.values(), 1):
            for example in examples:
                seeds[self.row_of[example.text], route] = _EXAMPLE * example.weight
        return seeds

    def _lower_near_negatives(self, knowledge: Knowledge, graph: Graph, seeds: Floats) -> None:
        """Lower a skill's logit where one of its negatives is nearer than any of its examples."""
        size = len(self.clusters.id)
        signs = np.sign(seeds).astype(np.int8)
        signs[:size] = 0
        for skill, text in knowledge.negatives:
            if skill in self.column:
                signs[self.row_of[text], self.column[skill]] = -1
        nearest = np.zeros_like(self.untaught)  # the likeness to that text, with its sign
        for rows, alike in zip(graph.neighbours.T[::-1], graph.likeness.T[::-1], strict=True):
            near = np.flatnonzero(rows[:size] >= size)
            sign = signs[rows[near]]
            nearest[near] = np.where(sign, sign * alike[near, None], nearest[near])
        self.untaught += model.SAME_AS_A_NEGATIVE * nearest.clip(max=0) ** 2

    def _as_indexes(self, belongs: dict[int, str | None]) -> dict[int, int]:
        return {
            self.index_of[cluster]: self.column[route]
            for cluster, route in belongs.items()
            if cluster in self.index_of and route in self.column
        }
