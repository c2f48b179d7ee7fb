"""Choose the few clusters that are worth a person's decision."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from miner.evidence.coverage import Coverage
from miner.query import Progress, no_progress
from miner.ranking.beliefs import Beliefs
from miner.ranking.knowledge import Knowledge
from miner.ranking.likeness import Embed, Flags, Ints, Space
from miner.ranking.pools import Pools
from miner.ranking.queues import Offer, SkillQueues, TriageOffers
from miner.records import (
    QUEUES,
    Answer,
    Candidate,
    Cluster,
    Expectation,
    Label,
    Queue,
    SkillProfile,
)
from miner.text.gist import gist_of

# Triage reads the details of every cluster that it can offer before it shows the first card. That
# is slower in a large log, so fewer are shortlisted there.
_TRIAGED, _TRIAGED_OF_MANY, _MANY_REQUESTS = 3000, 500, 200_000

Queues = dict[Queue, list[Candidate]]
_Described = Mapping[tuple[int, bool], Cluster]


@dataclass(frozen=True, slots=True)
class SkillRanking:
    """One skill's queues, with details preloaded so that the review never queries the logs."""

    queues: Callable[..., Queues]  # what is left to offer after the answers, if any are given


@dataclass(frozen=True, slots=True)
class TriageQueue:
    _offers: TriageOffers | None
    _described: _Described

    def cards(self, answers: Sequence[Answer], limit: int) -> list[Candidate]:
        """The next cards after these answers, best first."""
        offers = self._offers.offers(answers, limit) if self._offers else []
        return [_candidate(offer, self._described[offer.cluster, False]) for offer in offers]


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
    ) -> None:
        self._coverage, self._traffic = coverage, coverage.traffic
        self._knowledge = Knowledge(coverage, profiles, ratified, labels)
        self._pools = Pools(profiles, self._traffic.personas)
        self._min_users, self._progress, self._embed = min_users, progress, embed

    def for_skill(self, skill: str, *, limit: int, decided: Collection[str] = ()) -> SkillRanking:
        if not self._traffic.requests:
            return SkillRanking(lambda answers=(): {queue: [] for queue in QUEUES})
        queues = self._queues(skill, limit, self._traffic.clusters_with(decided))
        ids = queues.shortlist.clusters.id.tolist()
        described = self._describe(zip(ids, queues.is_own.tolist(), strict=True))
        return SkillRanking(lambda answers=(): _candidates(queues.offers(answers), described))

    def queues_for(
        self, skills: Sequence[str], *, limit: int, decided: Mapping[str, Collection[str]]
    ) -> dict[str, Queues]:
        """The initial queues of several skills, with the details of all read in one query."""
        if not self._traffic.requests:
            return {skill: _candidates({}, {}) for skill in skills}
        found = self._traffic.clusters_with(set[str]().union(*decided.values()))
        offers = {}
        for done, skill in enumerate(skills):
            self._progress("Ranking candidates", done / len(skills))
            own = {digest: found[digest] for digest in decided.get(skill, ()) if digest in found}
            offers[skill] = self._queues(skill, limit, own).offers(())
        described = self._describe(
            _part(offer) for queues in offers.values() for one in queues.values() for offer in one
        )
        return {skill: _candidates(queues, described) for skill, queues in offers.items()}

    def triage(self, decided: Collection[str] = ()) -> TriageQueue:
        """The queue of clusters that no test or label decides, the likeliest misses first."""
        if not self._traffic.requests or not self._knowledge.examples():
            return TriageQueue(None, {})
        allowed = self._allowed(self._traffic.clusters_with(decided)) & self.beliefs.is_undecided
        most = _TRIAGED if self._traffic.requests < _MANY_REQUESTS else _TRIAGED_OF_MANY
        offers = TriageOffers(self.beliefs, allowed, most)
        ids = offers.shortlist.clusters.id.tolist()
        return TriageQueue(offers, self._describe((cluster, False) for cluster in ids))

    def guesses_for(self, phrases: Sequence[str]) -> list[tuple[str, ...]]:
        """Up to three likely skills for each phrase.

        Only the skills' examples are used, so the guesses do not reveal the logged route.
        """
        every = self._knowledge.examples()
        skills = [profile.name for profile in self._knowledge.profiles if profile.is_invocable]
        if not skills or not phrases:
            return [() for _ in phrases]
        texts = [*map(gist_of, phrases), *(e.text for skill in skills for e in every[skill])]
        _, vectors = Space.fitted(
            texts, np.zeros(len(texts), np.int64), self._embed, self._progress
        )
        alike = vectors.take(range(len(phrases))).likeness(vectors)[:, len(phrases) :]
        starts = np.cumsum([0, *(len(every[skill]) for skill in skills[:-1])])
        return [
            tuple(skills[n] for n in np.argsort(-nearest, kind="stable")[:3] if nearest[n] > 0)
            for nearest in np.maximum.reduceat(alike, starts, axis=1)
        ]

    @cached_property
    def beliefs(self) -> Beliefs:
        return Beliefs(self._knowledge, self._embed, self._progress)

    def _queues(self, skill: str, limit: int, decided: Mapping[str, list[int]]) -> SkillQueues:
        if all(profile.name != skill for profile in self._knowledge.profiles):
            # The skill was given by path.
            profiles = [*self._knowledge.profiles, SkillProfile(skill)]
            self._knowledge = replace(self._knowledge, profiles=profiles)
            vars(self).pop("beliefs", None)
        tested = [c for test, c, _ in self._coverage.tested_clusters if test.skill == skill]
        settled = self._among(
            [*tested, *self._traffic.clusters_with_skill_available.get(skill, ())]
        )
        is_own = self.beliefs.clusters.route == self.beliefs.column[skill]
        allowed = self._allowed(decided) & (is_own | ~settled)
        return SkillQueues(self.beliefs, skill, self._untested, allowed, self._pools, limit)

    @cached_property
    def _untested(self) -> Ints:
        beliefs = self.beliefs
        untested = beliefs.clusters.requests.copy()
        for cluster, requests in self._coverage.offerable_requests(self._min_users).items():
            if cluster in beliefs.index_of:
                untested[beliefs.index_of[cluster]] = requests
        return untested

    def _allowed(self, decided: Mapping[str, list[int]]) -> Flags:
        hidden = self._traffic.hidden_clusters(self._min_users)
        return ~self._among([*hidden, *(c for clusters in decided.values() for c in clusters)])

    def _among(self, clusters: list[int]) -> Flags:
        return np.isin(self.beliefs.clusters.id, clusters)

    def _describe(self, parts: Iterable[tuple[int, bool]]) -> _Described:
        distinct = list(dict.fromkeys(parts))
        return dict(zip(distinct, self._coverage.describe(distinct, self._min_users), strict=True))


def _part(offer: Offer) -> tuple[int, bool]:
    """The offer's cluster, and whether to show only the phrases that no fixture covers.

    That applies to the clusters that were routed to the skill under review.
    """
    return offer.cluster, offer.queue in ("positive", "suspect")


def _candidates(offers: Mapping[Queue, list[Offer]], described: _Described) -> Queues:
    return {
        queue: [_candidate(offer, described[_part(offer)]) for offer in offers.get(queue, ())]
        for queue in QUEUES
    }


def _candidate(offer: Offer, cluster: Cluster) -> Candidate:
    reasons = offer.reasons
    if cluster.hesitated:
        is_always = cluster.hesitated >= cluster.requests
        share = "" if is_always else f" on {cluster.hesitated} of {cluster.requests}"
        reasons = [*reasons, f"the router hesitated{share}"]
    return Candidate(
        offer.queue, cluster, "; ".join(reasons), offer.score, offer.pool, offer.guesses
    )
