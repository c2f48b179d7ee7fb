"""The ranking model applied to one log, using the skill descriptions, fixtures and labels."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import numpy as np

from miner.evidence.confusion import CLOSE_RUNNER_UP
from miner.evidence.coverage import Coverage
from miner.query import Progress, no_progress
from miner.ranking import model
from miner.ranking.clusters import NO_ROUTE, ClusterTable
from miner.ranking.knowledge import MAX_CLUSTERS, MAX_EMBEDDED, MAX_EXAMPLES, Example, Knowledge
from miner.ranking.likeness import Embed, Flags, Floats, Ints, Space, blend
from miner.ranking.model import RankedLog, Resemblance, SkillExamples
from miner.records import Answer
from miner.store.cache import digest
from miner.text.gist import gist_of

_MAX_LABELS = 1000  # the model learns from at most this many labels, the latest ones
_UNKNOWN = -1

NOTICEABLE = 0.2  # below this likeness, a reader cannot see what two phrases share
NAMED = 0.4  # minimum `Resemblance.named` for a phrase to count as containing a skill's name
MIN_SUSPECT = 0.7  # probability of a wrong route at which a cluster becomes suspect
MIN_MISSED = 0.02  # probability at which a request is worth reviewing for another skill
_ENOUGH_PHRASES = 20
_STANDS_OUT = 2.0  # standard deviations
_LOW_CONFIDENCE_RANK = 0.25
_LONGEST_QUOTE = 60
_MIN_GUESS = 0.02  # as a share of the total probability of the skills other than the route


class Beliefs:
    """The probability that each cluster belongs to each route, and the reasons to show for it.

    Methods take a cluster as an index into `clusters`, and a route as an index into `routes`.
    """

    def __init__(
        self,
        knowledge: Knowledge,
        embed: Embed | None,
        progress: Progress = no_progress,
        most: int = MAX_CLUSTERS,
    ) -> None:
        traffic = knowledge.coverage.traffic
        self._store, self._embed, self._progress = traffic.store, embed, progress
        self._examples = knowledge.examples()
        self.routes = [None, *self._examples]  # the routes seen in the log come first
        self.column = {route: index for index, route in enumerate(self.routes)}
        invocable = {p.name for p in knowledge.profiles if p.is_invocable} or set(self._examples)
        self.is_available: Flags = np.array([route in invocable for route in self.routes])
        self._log_key, self.log = self._read(knowledge, min(most, traffic.cluster_count))
        self.clusters = self.log.clusters
        self.index_of = self.clusters.indexes()
        self._could_miss: Flags = self.clusters.route[:, None] != np.arange(len(self.routes))
        for skill, clusters in traffic.clusters_with_skill_available.items():
            if skill in self.column:
                indexes = [self.index_of[c] for c in clusters if c in self.index_of]
                self._could_miss[indexes, self.column[skill]] = False
        labelled, known = self._as_indexes(knowledge.labelled), self._as_indexes(knowledge.belongs)
        self._learn_examples(labelled)
        self.belongs = np.full(len(self.clusters.id), _UNKNOWN)  # the route from a label or a test
        self.belongs[list(known)] = list(known.values())
        self._skills = self._resemblances(knowledge.coverage)
        # How many phrases each route's requests can be compared with.
        self._known = np.bincount(self.clusters.route, minlength=len(self.routes)) - 1
        self._known[1:] += [len(examples) - 1 for examples in self._examples.values()]
        self.features = model.features(self.clusters, self._skills)
        by_view = [values for name, values in self.features.items() if name.startswith("typical")]
        self.typical: Floats = by_view[-1]
        latest = dict(list(labelled.items())[-_MAX_LABELS:])
        alike = self.log.vectors.likeness(self.log.vectors.take(list(latest)))
        logits = model.logits(self._skills, self.features)
        self.logits = model.updated_by_labels(logits, self.clusters.route, alike, latest)
        self.all_chances = self.chances()

    @property
    def is_undecided(self) -> Flags:
        """Which clusters have no label and are not decided by a fixture test."""
        return np.asarray(self.belongs == _UNKNOWN)

    def chances(self, indexes: Ints | slice = slice(None), logits: Floats | None = None) -> Floats:
        """Probabilities by cluster and route. A label or a test gives its route probability 1."""
        logits = self.logits[indexes] if logits is None else logits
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
        clusters, route = self.clusters, self.clusters.route[indexes]
        # If a route has few phrases to compare with, resembling none of them is weak evidence.
        discount = 1 - np.minimum(self._known[route] / _ENOUGH_PHRASES, 1) ** 2
        others = 1 - discount * chances[:, NO_ROUTE] * self.is_undecided[indexes]
        wrong = 1 - chances[np.arange(len(indexes)), route] / np.maximum(others, 1e-9)
        is_named = (self.features["named"][indexes, route] >= NAMED) & self.is_undecided[indexes]
        threshold = raised_for_repeats(MIN_SUSPECT, clusters.requests[indexes])
        is_unscored = np.isnan(clusters.confidence[indexes])
        return np.asarray((route != NO_ROUTE) & (wrong >= threshold) & ~(is_named & is_unscored))

    def likeness_to_tests(self, route: int) -> Floats:
        """Each cluster's likeness to the skill's nearest example, or 0 if that is not a test."""
        found = self._skills[route - 1]
        is_test = [e.origin == "fixture" for e in self._examples[str(self.routes[route])]]
        return np.where(np.array(is_test)[found.example], blend(list(found.nearest)), 0)

    def reasons(self, index: int, route: int) -> list[str]:
        """The reasons to think that the cluster belongs to `route`, which it did not take."""
        clusters, skill, reasons = self.clusters, self.routes[route], []
        if clusters.corrected_to[index] == route:
            often = "once" if (times := clusters.corrected[index]) == 1 else f"{times:,} times"
            reasons.append(f"the user asked again and got {skill} ({often})")
        if clusters.runner_up[index] == route and clusters.closeness[index] >= CLOSE_RUNNER_UP:
            score = f"{clusters.runner_up_confidence[index]:.2f}"
            close = f"was a close runner-up ({score} against {clusters.confidence[index]:.2f})"
            best = f"scored best ({score})"
            reasons.append(f"{skill} {best if clusters.route[index] == NO_ROUTE else close}")
        return [*reasons, *filter(None, [self._likeness_reason(index, route)])]

    def confidence_reasons(self, index: int) -> list[str]:
        """A reason to suspect the route, if the router's own confidence was low."""
        clusters = self.clusters
        if (
            clusters.route[index] != NO_ROUTE
            and clusters.confidence_rank[index] < _LOW_CONFIDENCE_RANK
        ):
            return [f"confidence {clusters.confidence[index]:.2f} is low for this log"]
        return []

    def _likeness_reason(self, index: int, route: int) -> str | None:
        skill, found = str(self.routes[route]), self._skills[route - 1]
        example = self._examples[skill][found.example[index]]
        if found.named[index] >= NAMED and example.origin in ("name", "description"):
            return f"contains the name of {skill}"
        nearest, typical = (
            float(blend(list(part[:, index]))) for part in (found.nearest, found.typical)
        )
        if nearest >= max(NOTICEABLE, 0.7 * typical):
            return {
                "fixture": f"like {quoted(example.text)}, a test for {skill}",
                "case": f"like {quoted(example.text)}, which was picked for {skill}",
                "trigger": f"like {quoted(example.text)}, in the description of {skill}",
                "label": f"like a request that was labelled {skill}",
            }.get(example.origin, f"like the {example.origin} of {skill}")
        if self.typical[index, route] < _STANDS_OUT:
            return None
        has_requests = (self.clusters.route == route).sum() > len(self._examples[skill])
        return f"like {'the requests routed to' if has_requests else 'the description of'} {skill}"

    def _read(self, knowledge: Knowledge, most: int) -> tuple[object, RankedLog]:
        """The log's cache key, and its clusters and vectors."""
        traffic, store, embed = knowledge.coverage.traffic, self._store, self._embed
        clusters = store.remember(("clusters", most), lambda: ClusterTable.of(traffic, most))
        is_cut = embed is not None and len(clusters.id) > MAX_EMBEDDED
        name = (most, embed and embed.identity, is_cut and knowledge.described)

        def fit() -> RankedLog:
            chosen = clusters.take(self._worth_embedding(knowledge, most)) if is_cut else clusters
            phrases = chosen.phrase.tolist()
            return RankedLog(chosen, *Space.fitted(phrases, chosen.route, embed, self._progress))

        return name, store.remember(("ranked log", name), fit)

    def _worth_embedding(self, knowledge: Knowledge, most: int) -> Ints:
        """The indexes of the clusters to embed, when there are too many to embed them all.

        They are ranked by wording and without the fixtures, so that editing a fixture does not
        cause new phrases to be embedded.
        """
        bare = Knowledge(Coverage(knowledge.coverage.traffic, []), knowledge.profiles)
        rough = Beliefs(bare, None, self._progress, most)
        clusters, chances = rough.clusters, rough.all_chances
        on_route = chances[np.arange(len(chances)), clusters.route]
        ranks = [
            # Each route's most used, for the `positive` queue and as a basis for comparison.
            _ranks_in_group(clusters.route, -clusters.requests) * 2,
            _ranks_in_group(clusters.route, on_route),
            _ranks_in_group(
                (others := rough.elsewhere(slice(None), chances)).argmax(1), -others.max(1)
            ),
        ]
        return np.sort(np.argsort(np.min(ranks, axis=0), kind="stable")[:MAX_EMBEDDED])

    def _as_indexes(self, belongs: dict[int, str | None]) -> dict[int, int]:
        return {
            self.index_of[cluster]: self.column[route]
            for cluster, route in belongs.items()
            if cluster in self.index_of and route in self.column
        }

    def _learn_examples(self, labelled: dict[int, int]) -> None:
        for index, route in reversed(labelled.items()):
            examples, text = (
                self._examples.get(self.routes[route] or ""),
                self.clusters.phrase[index],
            )
            if (
                examples
                and len(examples) < 2 * MAX_EXAMPLES
                and all(e.text != text for e in examples)
            ):
                examples.append(Example(gist_of(text), "label"))

    def _resemblances(self, coverage: Coverage) -> list[Resemblance]:
        negatives: dict[str, list[str]] = defaultdict(list)
        for test in coverage.tests:
            if not test.is_positive:
                negatives[test.skill].append(gist_of(test.phrase))

        skills = {}
        for route, (skill, examples) in enumerate(self._examples.items(), 1):
            described = SkillExamples(route, examples, negatives[skill][-MAX_EXAMPLES:])
            skills[self._store.key_for(digest(self._log_key, described))] = described
        found = {key: self._store.cache.load(key) for key in skills}
        new = [key for key in skills if found[key] is None]
        compared = model.resemblances(self.log, [skills[key] for key in new], self._embed)
        for done, key in enumerate(new):
            self._progress("Comparing requests with skills", done / len(new))
            found[key] = next(compared)
            self._store.cache.save(key, found[key])
        return list(found.values())


class Shortlist:
    """The clusters that one review can offer. Methods take a cluster as an index into `indexes`."""

    def __init__(self, beliefs: Beliefs, indexes: Ints) -> None:
        self.beliefs, self.indexes = beliefs, indexes
        self.clusters = beliefs.clusters.take(indexes)
        self._vectors = beliefs.log.vectors.take(indexes)
        self._index_of = self.clusters.indexes()
        self._alike: dict[int, Floats] = {}

    def likeness(self, index: int) -> Floats:
        if index not in self._alike:
            self._alike[index] = self._vectors.likeness(self._vectors.take([index]))[:, 0]
        return self._alike[index]

    def answered(self, answers: Sequence[Answer]) -> dict[int, Answer]:
        ids = ((answer.candidate.cluster.id, answer) for answer in answers)
        return {self._index_of[id_]: answer for id_, answer in ids if id_ in self._index_of}

    def unanswered(self, answers: Sequence[Answer]) -> Flags:
        """Which clusters are unanswered. An answer applies to its phrase under every route."""
        keys = {variant.key for a in answers for variant in a.candidate.cluster.variants}
        free = np.array([key not in keys for key in self.clusters.key], np.bool_)
        free[list(self.answered(answers))] = False
        return free

    def nearest(self, indexes: Sequence[int]) -> Floats:
        """Each cluster's likeness to the nearest of the given clusters."""
        return reduce(np.maximum, map(self.likeness, indexes), np.zeros(len(self.indexes)))

    def labelled(self, answers: Sequence[Answer]) -> dict[int, int]:
        return {
            index: self.beliefs.column[answer.belongs]
            for index, answer in self.answered(answers).items()
            if answer.verdict == "labelled" and answer.belongs in self.beliefs.column
        }

    def chances(self, answers: Sequence[Answer]) -> Floats:
        labelled = self.labelled(answers)
        alike = np.array([self.likeness(index) for index in labelled]).T
        before = self.beliefs.logits[self.indexes]
        after = model.updated_by_labels(before, self.clusters.route, alike, labelled)
        return self.beliefs.chances(self.indexes, after)

    def reasons(self, index: int, route: int, answers: Sequence[Answer]) -> list[str]:
        """The reasons to think that the cluster belongs to `route`.

        A similar phrase that was given this route earlier in the review is listed first.
        """
        reasons = self.beliefs.reasons(self.indexes[index], route) if route != NO_ROUTE else []
        given = [other for other, right in self.labelled(answers).items() if right == route]
        closest = max(given, key=lambda other: self.likeness(other)[index], default=None)
        if closest is None or self.likeness(closest)[index] < 2 * NOTICEABLE:
            return reasons
        phrase = quoted(self.answered(answers)[closest].candidate.cluster.phrase)
        return [
            f"like {phrase}, which you gave to {self.beliefs.routes[route] or 'no skill'}",
            *reasons,
        ]


def raised_for_repeats(chance: float, requests: Ints) -> Floats:
    """A probability threshold for each cluster, which rises with its number of requests.

    Users would stop typing a phrase that kept going to the wrong skill.
    """
    odds = chance / (1 - chance) * np.sqrt(requests)
    return np.asarray(odds / (1 + odds))


def quoted(phrase: str) -> str:
    return f'"{phrase}"' if len(phrase) <= _LONGEST_QUOTE else f'"{phrase[:_LONGEST_QUOTE]}…"'


def best_first(among: Flags, priority: Floats, most: int) -> Ints:
    indexes = np.flatnonzero(among)
    return indexes[np.argsort(-priority[indexes], kind="stable")[:most]]


def _ranks_in_group(group: Ints, order: Floats | Ints) -> Ints:
    """Each item's rank within its group: 0 for the lowest `order`, 1 for the next, and so on."""
    ranked = np.lexsort((order, group))
    ranks = np.empty(len(group), np.int64)
    ranks[ranked] = np.arange(len(group)) - np.searchsorted(group[ranked], group[ranked])
    return ranks
