"""Choose the few clusters that are worth a person's decision."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from miner.evidence.coverage import Coverage
from miner.evidence.search import clusters_holding
from miner.query import Progress, no_progress
from miner.ranking.beliefs import Beliefs
from miner.ranking.clusters import NO_ROUTE
from miner.ranking.knowledge import Knowledge
from miner.ranking.likeness import Embed, Flags, Ints, Space, best_first
from miner.ranking.nearness import nearness_of
from miner.ranking.opinions import OpinionOn, Opinions
from miner.ranking.pools import Pools
from miner.ranking.queues import Offer, SkillQueues, TriageOffers, likely_misroutes, traffic_weight
from miner.records import (
    QUEUES,
    Answer,
    Candidate,
    Cluster,
    Expectation,
    Label,
    Nearness,
    Queue,
    SkillProfile,
    Topic,
)
from miner.text.gist import gist_of

_TRIAGED = 2000  # the clusters that an answer in triage ranks again
# Reading a cluster's details scans all requests, so those of the likeliest are read at the start.
_PRELOADED = 100
_MAX_REASONS = 3

Queues = dict[Queue, list[Candidate]]
_Part = tuple[int, bool]  # a cluster, and whether to show only the phrases that no fixture covers


@dataclass(frozen=True, slots=True)
class TriageQueue:
    cards: Callable[[Sequence[Answer], int], list[Candidate]]  # the next ones after these answers


class Ranker:
    """Builds the review queues.

    Every `decided` argument holds key digests. A cluster with any of those keys is left out.
    """

    def __init__(
        self,
        coverage: Coverage,
        profiles: Sequence[SkillProfile],
        *,
        min_users: int = 1,
        ratified: Sequence[Expectation] = (),
        labels: Sequence[Label] = (),
        progress: Progress = no_progress,
        embed: Embed | None = None,
        opinion_on: OpinionOn | None = None,
    ) -> None:
        self._opinion_on = opinion_on
        self._described: dict[_Part, Cluster] = {}
        self._coverage, self._traffic = coverage, coverage.traffic
        self._knowledge = Knowledge(coverage, profiles, ratified, labels)
        self._pools = Pools(profiles, self._traffic.personas)
        self._min_users, self._progress, self._embed = min_users, progress, embed

    def for_skill(
        self, skill: str, *, limit: int, decided: Collection[str] = ()
    ) -> Callable[[Sequence[Answer]], Queues]:
        """A function from the answers so far to what each of the skill's queues still offers."""
        if not self._traffic.requests:
            return lambda answers: {queue: [] for queue in QUEUES}
        queues = self._queues(skill, limit, self._traffic.clusters_with(decided))
        self._describe(
            zip(queues.shortlist.clusters.id.tolist(), queues.is_own.tolist(), strict=True)
        )
        return lambda answers: self._by_queue(queues.offers(answers))

    def queues_for(
        self, skills: Sequence[str], *, limit: int, decided: Mapping[str, Collection[str]]
    ) -> dict[str, Queues]:
        """The initial queues of several skills, with the details of all read in one query."""
        if not self._traffic.requests:
            return {skill: self._by_queue({}) for skill in skills}
        found = self._traffic.clusters_with(set[str]().union(*decided.values()))
        offers = {}
        for done, skill in enumerate(skills):
            self._progress("Ranking candidates", done / len(skills))
            own = {digest: found[digest] for digest in decided.get(skill, ()) if digest in found}
            offers[skill] = self._queues(skill, limit, own).offers(())
        self._describe(
            _part(offer) for queues in offers.values() for one in queues.values() for offer in one
        )
        return {skill: self._by_queue(queues) for skill, queues in offers.items()}

    def triage(self, decided: Collection[str] = ()) -> TriageQueue:
        """The queue of clusters that no test or label decides, the likeliest misses first."""
        if not self._traffic.requests or not self._knowledge.examples:
            return TriageQueue(lambda answers, limit: [])
        allowed = self._open(decided)
        likeliest = self.beliefs.clusters.id[likely_misroutes(self.beliefs, allowed, _PRELOADED)]
        self._describe((cluster, False) for cluster in likeliest.tolist())
        offers = TriageOffers(self.beliefs, self._opinions, allowed, _TRIAGED)
        return TriageQueue(lambda answers, limit: self._candidates(offers.offers(answers, limit)))

    def nearness(self) -> dict[str | None, Nearness]:
        return nearness_of(self.beliefs, self._knowledge, self._embed)

    def topics(self) -> list[Topic]:
        from miner.ranking.topics import topics_of  # loads more of scipy

        clusters = self.beliefs.clusters
        unrouted = clusters.id[clusters.route == NO_ROUTE].tolist()
        shown = self._traffic.shown_phrases(unrouted, self._min_users)
        return topics_of(self.beliefs, {self.beliefs.index_of[id_]: shown[id_] for id_ in shown})

    def was_corrected(self, cluster: int) -> bool:
        return bool(self.beliefs.clusters.corrected[self.beliefs.index_of[cluster]])

    def nearest_first(self, skill: str, phrases: Collection[str]) -> list[str]:
        """These leaders of clusters, starting with the one that is most like the skill."""
        if skill not in (beliefs := self.beliefs).column:  # it was added since
            return list(phrases)
        likeness = dict(
            zip(beliefs.clusters.phrase, beliefs.typical[:, beliefs.column[skill]], strict=True)
        )
        return sorted(phrases, key=lambda phrase: -likeness.get(phrase, -np.inf))

    def most_like(self, cluster: int, decided: Collection[str], limit: int) -> list[Candidate]:
        """The undecided clusters that say much the same as this one, the most alike first."""
        beliefs = self.beliefs
        if (index := beliefs.index_of.get(cluster)) is None:
            return []
        likeness = beliefs.vectors.likeness(beliefs.vectors.take([index]))[
            : len(beliefs.index_of), 0
        ]
        is_alike = likeness >= beliefs.vectors.much_the_same
        is_other = beliefs.clusters.key != beliefs.clusters.key[index]
        found = best_first(is_alike & is_other & self._open(decided), likeness, limit)
        return self.candidates(beliefs.clusters.id[found].tolist())

    def matching(self, text: str, decided: Collection[str], limit: int) -> list[Candidate]:
        """The undecided clusters in which a phrase holds every word of `text`, most used first."""
        left_out = {c for some in self._traffic.clusters_with(decided).values() for c in some}
        left_out |= self._knowledge.belongs.keys()
        found = clusters_holding(self._traffic, text, self._min_users)
        return self.candidates([c for c in found if c not in left_out][:limit])

    def candidates(self, clusters: Sequence[int]) -> list[Candidate]:
        """A candidate for each of these clusters, which no queue chose. It has no reason."""
        beliefs, offers = self.beliefs, []
        for cluster in clusters:
            index = beliefs.index_of.get(cluster)
            guesses = () if index is None else beliefs.guesses(index, beliefs.all_chances[index])
            offers.append(Offer("missed", cluster, [], 0.0, guesses))
        return self._candidates(offers)

    def worth_judging(
        self, skill: str | None, decided: Collection[str], most: int
    ) -> dict[str, str]:
        """The likeliest mistakes of a skill or of the catalog, best first, for a second opinion.

        Each is the key of a cluster's leader, with a phrase of the cluster that may be shown.
        """
        beliefs, allowed = self.beliefs, self._open(decided)
        if skill is None:
            indexes = likely_misroutes(beliefs, allowed, most)
        else:
            here = beliefs.column[skill]
            belongs, is_own = beliefs.all_chances[:, here], beliefs.clusters.route == here
            suspects = best_first(allowed & is_own, -belongs, most // 4)
            priority = belongs * traffic_weight(beliefs.clusters.requests)
            misses = best_first(allowed & ~is_own, priority, most - len(suspects))
            indexes = np.append(misses, suspects)
        chosen = beliefs.clusters.take(indexes)
        shown = self._traffic.shown_phrases(chosen.id.tolist(), self._min_users)
        return {key: shown[id_] for key, id_ in zip(chosen.key, chosen.id.tolist(), strict=True)}

    def guesses_for(self, phrases: Sequence[str]) -> list[tuple[str, ...]]:
        """Up to three likely skills for each phrase.

        Only the skills' examples are used, so the guesses do not reveal the logged route.
        """
        every, profiles = self._knowledge.examples, self._knowledge.profiles
        skills = [p.name for p in profiles if p.is_invocable and every[p.name]]
        if not skills or not phrases:
            return [() for _ in phrases]
        texts = [*map(gist_of, phrases), *(e.text for skill in skills for e in every[skill])]
        _, vectors = Space.fitted(texts, self._embed, self._progress)
        alike = vectors.take(range(len(phrases), len(texts))).likeness(
            vectors.take(range(len(phrases)))
        )
        starts = np.cumsum([0, *(len(every[skill]) for skill in skills[:-1])])
        return [
            tuple(skills[n] for n in np.argsort(-nearest, kind="stable")[:3] if nearest[n] > 0)
            for nearest in np.maximum.reduceat(alike, starts).T
        ]

    @cached_property
    def beliefs(self) -> Beliefs:
        return Beliefs(self._knowledge, self._embed, self._progress)

    @cached_property
    def _opinions(self) -> Opinions:
        return Opinions(self.beliefs, self._opinion_on)

    def _queues(self, skill: str, limit: int, decided: Mapping[str, list[int]]) -> SkillQueues:
        tested = [c for test, c, _ in self._coverage.tested_clusters if test.skill == skill]
        settled = self._among(
            [*tested, *self._traffic.clusters_with_skill_available.get(skill, ())]
        )
        is_own = self.beliefs.clusters.route == self.beliefs.column[skill]
        allowed = self._allowed(decided) & (is_own | ~settled)
        return SkillQueues(
            self.beliefs, self._opinions, skill, self._untested, allowed, self._pools, limit
        )

    @cached_property
    def _untested(self) -> Ints:
        beliefs = self.beliefs
        untested = beliefs.clusters.requests.copy()
        for cluster, requests in self._coverage.offerable_requests(self._min_users).items():
            if cluster in beliefs.index_of:
                untested[beliefs.index_of[cluster]] = requests
        return untested

    def _open(self, decided: Collection[str]) -> Flags:
        """Which clusters may be shown, and are decided by no case, label or test."""
        return self._allowed(self._traffic.clusters_with(decided)) & self.beliefs.is_undecided

    def _allowed(self, decided: Mapping[str, list[int]]) -> Flags:
        hidden = self._traffic.hidden_clusters(self._min_users)
        return ~self._among([*hidden, *(c for clusters in decided.values() for c in clusters)])

    def _among(self, clusters: list[int]) -> Flags:
        return np.isin(self.beliefs.clusters.id, clusters)

    def _describe(self, parts: Iterable[_Part]) -> None:
        if new := [part for part in dict.fromkeys(parts) if part not in self._described]:
            self._described.update(
                zip(new, self._coverage.describe(new, self._min_users), strict=True)
            )

    def _candidates(self, offers: Sequence[Offer]) -> list[Candidate]:
        self._describe(map(_part, offers))
        return [_candidate(offer, self._described[_part(offer)]) for offer in offers]

    def _by_queue(self, offers: Mapping[Queue, list[Offer]]) -> Queues:
        return {queue: self._candidates(offers.get(queue, ())) for queue in QUEUES}


def _part(offer: Offer) -> _Part:
    return offer.cluster, offer.queue in ("positive", "suspect")


def _candidate(offer: Offer, cluster: Cluster) -> Candidate:
    reasons = offer.reasons[:_MAX_REASONS]
    if cluster.hesitated:
        is_always = cluster.hesitated >= cluster.requests
        share = "" if is_always else f" on {cluster.hesitated} of {cluster.requests}"
        reasons = [*reasons, f"the router hesitated{share}"]
    return Candidate(
        offer.queue, cluster, "; ".join(reasons), offer.score, offer.pool, offer.guesses
    )
