"""The model applied to one log, with all that people have said about it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import numpy as np

from miner.evidence.confusion import CLOSE_RUNNER_UP
from miner.evidence.coverage import Coverage
from miner.query import Progress, no_progress
from miner.ranking import model
from miner.ranking.clusters import NO_ROUTE, ClusterTable
from miner.ranking.knowledge import MOST_CLUSTERS, MOST_EMBEDDED, MOST_EXAMPLES, Example, Knowledge
from miner.ranking.likeness import Embed, Flags, Floats, Ints, Space, blend
from miner.ranking.model import Described, RankedLog, Resemblance
from miner.records import Answer
from miner.store.cache import digest
from miner.text.asks import ask_of

_MOST_LABELS = 1000  # that are learnt from, the latest
_UNKNOWN = -1

NOTICEABLE = 0.2  # below this likeness, a reader cannot see what two phrases share
NAMED = 0.4  # the `Resemblance.named` from which a phrase holds a skill's name, in some form
LEAST_DOUBT = 0.7
LEAST_MISSED = 0.02  # the chance from which a request is worth a look for another skill
_ENOUGH_PHRASES = 20
_STANDS_OUT = 2.0  # deviations
_LOW_STANDING = 0.25
_LONGEST_QUOTE = 60
_LEAST_GUESS = 0.02  # of the chance that any skill other than the route has


class Beliefs:
    """Clusters are places in `clusters`, and routes places in `routes`."""

    def __init__(
        self,
        knowledge: Knowledge,
        embed: Embed | None,
        progress: Progress = no_progress,
        most: int = MOST_CLUSTERS,
    ) -> None:
        traffic = knowledge.coverage.traffic
        self._store, self._embed, self._progress = traffic.store, embed, progress
        self._examples = knowledge.examples()
        self.routes = [None, *self._examples]  # those of the traffic come first
        self.column = {route: place for place, route in enumerate(self.routes)}
        open_to = {p.name for p in knowledge.profiles if p.is_invocable} or set(self._examples)
        self.can_take: Flags = np.array([route in open_to for route in self.routes])
        self._name, self.log = self._read(knowledge, min(most, traffic.cluster_count))
        self.clusters = self.log.clusters
        self.place_of = self.clusters.places()
        self._could_miss: Flags = self.clusters.route[:, None] != np.arange(len(self.routes))
        for skill, clusters in traffic.clusters_that_had.items():
            if skill in self.column:
                places = [self.place_of[c] for c in clusters if c in self.place_of]
                self._could_miss[places, self.column[skill]] = False
        labelled, known = self._placed(knowledge.labelled), self._placed(knowledge.belongs)
        self._learn_examples(labelled)
        self.belongs = np.full(len(self.clusters.id), _UNKNOWN)  # the route that a person gave
        self.belongs[list(known)] = list(known.values())
        self._skills = self._resemblances(knowledge.coverage)
        # How many phrases each route's requests can be compared with.
        self._known = np.bincount(self.clusters.route, minlength=len(self.routes)) - 1
        self._known[1:] += [len(examples) - 1 for examples in self._examples.values()]
        self.features = model.features(self.clusters, self._skills)
        by_view = [values for name, values in self.features.items() if name.startswith("typical")]
        self.typical: Floats = by_view[-1]
        latest = dict(list(labelled.items())[-_MOST_LABELS:])
        alike = self.log.vectors.likeness(self.log.vectors.take(list(latest)))
        logits = model.logits(self._skills, self.features)
        self.logits = model.taught(logits, self.clusters.route, alike, latest)
        self.all_chances = self.chances()

    @property
    def is_open(self) -> Flags:
        """The clusters that no fixture or label speaks for."""
        return np.asarray(self.belongs == _UNKNOWN)

    def chances(self, places: Ints | slice = slice(None), logits: Floats | None = None) -> Floats:
        """A person's word ends all doubt."""
        logits = self.logits[places] if logits is None else logits
        found = model.chances(model.with_signs(self.clusters.take(places), logits))
        known = np.flatnonzero(~self.is_open[places])
        found[known] = self.belongs[places][known, None] == np.arange(len(self.routes))
        return found

    def elsewhere(self, places: Ints | slice, chances: Floats) -> Floats:
        """The chances of the skills that each cluster could be mended to go to."""
        return np.asarray(chances * (self._could_miss[places] & self.can_take))

    def guesses(self, place: int, chances: Floats) -> tuple[str, ...]:
        (others,) = self.elsewhere(np.array([place]), chances[None])
        best = np.argsort(-others, kind="stable")[:3]
        return tuple(str(self.routes[n]) for n in best if others[n] > _LEAST_GUESS * others.sum())

    def is_doubtful(self, places: Ints, chances: Floats) -> Flags:
        """The routed clusters that probably do not belong where they went."""
        clusters, route = self.clusters, self.clusters.route[places]
        # Where a route has few phrases to compare with, being like none of them says little.
        excuse = 1 - np.minimum(self._known[route] / _ENOUGH_PHRASES, 1) ** 2
        others = 1 - excuse * chances[:, NO_ROUTE] * self.is_open[places]
        doubt = 1 - chances[np.arange(len(places)), route] / np.maximum(others, 1e-9)
        is_named = (self.features["named"][places, route] >= NAMED) & self.is_open[places]
        least = raised_for_habit(LEAST_DOUBT, clusters.requests[places])
        is_unscored = np.isnan(clusters.confidence[places])
        return np.asarray((route != NO_ROUTE) & (doubt >= least) & ~(is_named & is_unscored))

    def to_tests(self, route: int) -> Floats:
        """Each cluster's likeness to the skill's nearest example, if that is in a fixture."""
        found = self._skills[route - 1]
        is_test = [e.origin == "fixture" for e in self._examples[str(self.routes[route])]]
        return np.where(np.array(is_test)[found.example], blend(list(found.nearest)), 0)

    def signs(self, place: int, route: int) -> list[str]:
        """What speaks for a skill that the cluster did not go to."""
        clusters, skill, signs = self.clusters, self.routes[route], []
        if clusters.corrected_to[place] == route:
            often = "once" if (times := clusters.corrected[place]) == 1 else f"{times:,} times"
            signs.append(f"the user asked again and got {skill} ({often})")
        if clusters.runner_up[place] == route and clusters.closeness[place] >= CLOSE_RUNNER_UP:
            score = f"{clusters.runner_up_confidence[place]:.2f}"
            close = f"was a close runner-up ({score} against {clusters.confidence[place]:.2f})"
            best = f"scored best ({score})"
            signs.append(f"{skill} {best if clusters.route[place] == NO_ROUTE else close}")
        return [*signs, *filter(None, [self._likeness(place, route)])]

    def doubts(self, place: int) -> list[str]:
        """What the router itself gave away."""
        clusters = self.clusters
        if clusters.route[place] != NO_ROUTE and clusters.standing[place] < _LOW_STANDING:
            return [f"confidence {clusters.confidence[place]:.2f} is low for this log"]
        return []

    def _likeness(self, place: int, route: int) -> str | None:
        skill, found = str(self.routes[route]), self._skills[route - 1]
        example = self._examples[skill][found.example[place]]
        if found.named[place] >= NAMED and example.origin in ("name", "description"):
            return f"holds the name of {skill}"
        nearest, typical = (
            float(blend(list(part[:, place]))) for part in (found.nearest, found.typical)
        )
        if nearest >= max(NOTICEABLE, 0.7 * typical):
            return {
                "fixture": f"like {quoted(example.text)}, a test for {skill}",
                "case": f"like {quoted(example.text)}, which was picked for {skill}",
                "trigger": f"like {quoted(example.text)}, in the description of {skill}",
                "label": f"like a request that was labelled {skill}",
            }.get(example.origin, f"like the {example.origin} of {skill}")
        if self.typical[place, route] < _STANDS_OUT:
            return None
        has_requests = (self.clusters.route == route).sum() > len(self._examples[skill])
        return f"like {'the requests routed to' if has_requests else 'the description of'} {skill}"

    def _read(self, knowledge: Knowledge, most: int) -> tuple[object, RankedLog]:
        """Also a name for it in the cache."""
        traffic, store, embed = knowledge.coverage.traffic, self._store, self._embed
        clusters = store.remember(("clusters", most), lambda: ClusterTable.of(traffic, most))
        is_cut = embed is not None and len(clusters.id) > MOST_EMBEDDED
        name = (most, embed and embed.identity, is_cut and knowledge.described)

        def fit() -> RankedLog:
            chosen = clusters.take(self._worth_embedding(knowledge, most)) if is_cut else clusters
            phrases = chosen.phrase.tolist()
            return RankedLog(chosen, *Space.fitted(phrases, chosen.route, embed, self._progress))

        return name, store.remember(("ranked log", name), fit)

    def _worth_embedding(self, knowledge: Knowledge, most: int) -> Ints:
        """By wording, and without the fixtures, so that an edit embeds nothing new."""
        bare = Knowledge(Coverage(knowledge.coverage.traffic, []), knowledge.profiles)
        rough = Beliefs(bare, None, self._progress, most)
        clusters, chances = rough.clusters, rough.all_chances
        on_route = chances[np.arange(len(chances)), clusters.route]
        turns = [
            _turns(clusters.route, -clusters.requests) * 2,  # for `positive`, and to compare with
            _turns(clusters.route, on_route),
            _turns((others := rough.elsewhere(slice(None), chances)).argmax(1), -others.max(1)),
        ]
        return np.sort(np.argsort(np.min(turns, axis=0), kind="stable")[:MOST_EMBEDDED])

    def _placed(self, belongs: dict[int, str | None]) -> dict[int, int]:
        return {
            self.place_of[cluster]: self.column[route]
            for cluster, route in belongs.items()
            if cluster in self.place_of and route in self.column
        }

    def _learn_examples(self, labelled: dict[int, int]) -> None:
        for place, route in reversed(labelled.items()):
            examples, text = (
                self._examples.get(self.routes[route] or ""),
                self.clusters.phrase[place],
            )
            if (
                examples
                and len(examples) < 2 * MOST_EXAMPLES
                and all(e.text != text for e in examples)
            ):
                examples.append(Example(ask_of(text), "label"))

    def _resemblances(self, coverage: Coverage) -> list[Resemblance]:
        negatives: dict[str, list[str]] = defaultdict(list)
        for test in coverage.tests:
            if not test.is_positive:
                negatives[test.skill].append(ask_of(test.phrase))

        skills = {}
        for route, (skill, examples) in enumerate(self._examples.items(), 1):
            described = Described(route, examples, negatives[skill][-MOST_EXAMPLES:])
            skills[self._store.key_for(digest(self._name, described))] = described
        found = {key: self._store.cache.load(key) for key in skills}
        new = [key for key in skills if found[key] is None]
        compared = model.resemblances(self.log, [skills[key] for key in new], self._embed)
        for done, key in enumerate(new):
            self._progress("Comparing requests with skills", done / len(new))
            found[key] = next(compared)
            self._store.cache.save(key, found[key])
        return list(found.values())


class Shortlist:
    """The clusters that one review can offer. Here a cluster is a place in `places`."""

    def __init__(self, beliefs: Beliefs, places: Ints) -> None:
        self.beliefs, self.places = beliefs, places
        self.clusters = beliefs.clusters.take(places)
        self._vectors = beliefs.log.vectors.take(places)
        self._place_of = self.clusters.places()
        self._alike: dict[int, Floats] = {}

    def likeness(self, place: int) -> Floats:
        if place not in self._alike:
            self._alike[place] = self._vectors.likeness(self._vectors.take([place]))[:, 0]
        return self._alike[place]

    def answered(self, answers: Sequence[Answer]) -> dict[int, Answer]:
        ids = ((answer.candidate.cluster.id, answer) for answer in answers)
        return {self._place_of[id_]: answer for id_, answer in ids if id_ in self._place_of}

    def unanswered(self, answers: Sequence[Answer]) -> Flags:
        """A phrase that took several routes is still one decision."""
        keys = {variant.key for a in answers for variant in a.candidate.cluster.variants}
        free = np.array([key not in keys for key in self.clusters.key], np.bool_)
        free[list(self.answered(answers))] = False
        return free

    def nearest(self, places: Sequence[int]) -> Floats:
        """Each cluster's likeness to the nearest of these."""
        return reduce(np.maximum, map(self.likeness, places), np.zeros(len(self.places)))

    def labelled(self, answers: Sequence[Answer]) -> dict[int, int]:
        return {
            place: self.beliefs.column[answer.belongs]
            for place, answer in self.answered(answers).items()
            if answer.verdict == "labelled" and answer.belongs in self.beliefs.column
        }

    def chances(self, answers: Sequence[Answer]) -> Floats:
        labelled = self.labelled(answers)
        alike = np.array([self.likeness(place) for place in labelled]).T
        before = self.beliefs.logits[self.places]
        after = model.taught(before, self.clusters.route, alike, labelled)
        return self.beliefs.chances(self.places, after)

    def signs(self, place: int, route: int, answers: Sequence[Answer]) -> list[str]:
        """What speaks for the route, an answer of this review first."""
        signs = self.beliefs.signs(self.places[place], route) if route != NO_ROUTE else []
        given = [other for other, right in self.labelled(answers).items() if right == route]
        closest = max(given, key=lambda other: self.likeness(other)[place], default=None)
        if closest is None or self.likeness(closest)[place] < 2 * NOTICEABLE:
            return signs
        phrase = quoted(self.answered(answers)[closest].candidate.cluster.phrase)
        return [
            f"like {phrase}, which you gave to {self.beliefs.routes[route] or 'no skill'}",
            *signs,
        ]


def raised_for_habit(chance: float, requests: Ints) -> Floats:
    """A bar that is higher for what users keep typing: they would stop if it kept going wrong."""
    odds = chance / (1 - chance) * np.sqrt(requests)
    return np.asarray(odds / (1 + odds))


def quoted(phrase: str) -> str:
    return f'"{phrase}"' if len(phrase) <= _LONGEST_QUOTE else f'"{phrase[:_LONGEST_QUOTE]}…"'


def best_first(among: Flags, merit: Floats, most: int) -> Ints:
    places = np.flatnonzero(among)
    return places[np.argsort(-merit[places], kind="stable")[:most]]


def _turns(group: Ints, order: Floats | Ints) -> Ints:
    """0 for the first of each group, 1 for its next, and so on."""
    ranked = np.lexsort((order, group))
    turns = np.empty(len(group), np.int64)
    turns[ranked] = np.arange(len(group)) - np.searchsorted(group[ranked], group[ranked])
    return turns
