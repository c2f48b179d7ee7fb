"""Choose the few clusters that are worth a person's decision. See docs/ranking.md."""

from collections.abc import Collection, Mapping, Sequence

from miner.evidence.coverage import Coverage
from miner.evidence.records import QUEUES, Candidate, Cluster, Expectation, Queue, SkillProfile
from miner.query import Progress, no_progress
from miner.ranking.beliefs import Judge
from miner.ranking.examples import gather_examples
from miner.ranking.leads import Lead, Scout
from miner.ranking.likeness import Embed
from miner.ranking.model import log_model
from miner.ranking.pools import Pools
from miner.ranking.queues import Answer, Dealer, Offer

__all__ = ["Answer", "Embed", "Ranker", "SkillRanking"]

# Leads kept for each queue, so that answers have something to bring forward.
_LEAST_DEPTH = 60
_DEPTH_PER_PLACE = 3

_Described = Mapping[tuple[int, ...], Cluster]
_Offers = Mapping[Queue, Sequence[Offer]]


class SkillRanking:
    """One skill's queues. It holds all it needs, so the review never waits for the logs."""

    def __init__(self, dealer: Dealer | None, described: _Described) -> None:
        self._dealer, self._described = dealer, described

    def queues(self, answers: Sequence[Answer] = ()) -> dict[Queue, list[Candidate]]:
        """What is left to offer. An answered cluster is gone, and has used a place in its queue."""
        return _candidates(self._dealer.deal(answers) if self._dealer else {}, self._described)


class Ranker:
    def __init__(
        self,
        coverage: Coverage,
        profiles: Sequence[SkillProfile],
        *,
        min_users: int = 1,
        ratified: Sequence[Expectation] = (),
        progress: Progress = no_progress,
        embed: Embed | None = None,
    ) -> None:
        self._coverage, self._traffic = coverage, coverage.traffic
        self._profiles, self._ratified = list(profiles), ratified
        self._min_users, self._progress, self._embed = min_users, progress, embed
        self._scout: Scout | None = None

    def for_skill(self, skill: str, *, limit: int, decided: Collection[str] = ()) -> SkillRanking:
        """`decided` holds key digests; a cluster with any of them is left out."""
        dealer = self._dealer(skill, limit, decided)
        return SkillRanking(dealer, self._describe(dealer.leads if dealer else ()))

    def queues_for(
        self, skills: Sequence[str], *, limit: int, decided: Mapping[str, Collection[str]]
    ) -> dict[str, dict[Queue, list[Candidate]]]:
        """The opening queues of many skills, with one visit to the logs."""
        dealt: dict[str, _Offers] = {}
        for done, skill in enumerate(skills):
            self._progress("Ranking candidates", done / len(skills))
            dealer = self._dealer(skill, limit, decided.get(skill, ()))
            dealt[skill] = dealer.deal(()) if dealer else {}
        described = self._describe(
            [offer.lead for offers in dealt.values() for one in offers.values() for offer in one]
        )
        return {skill: _candidates(offers, described) for skill, offers in dealt.items()}

    def _dealer(self, skill: str, limit: int, decided: Collection[str]) -> Dealer | None:
        if not len(self._traffic.clusters.leader):
            return None
        scout = self._scout_knowing(skill)
        leads = scout.leads(skill, max(_LEAST_DEPTH, _DEPTH_PER_PLACE * limit), decided)
        return Dealer(skill, leads, self._traffic, scout.space, limit)

    def _scout_knowing(self, skill: str) -> Scout:
        if all(profile.name != skill for profile in self._profiles):
            # Named by a path outside the catalog.
            self._profiles.append(SkillProfile(skill))
            self._scout = None
        if self._scout is None:
            model = log_model(self._traffic, self._embed, self._progress)
            examples = gather_examples(self._coverage.expectations, self._ratified, self._profiles)
            judge = Judge(self._traffic, model, examples)
            pools = Pools(self._profiles, self._traffic.personas)
            self._scout = Scout(self._coverage, judge, pools, self._min_users)
        return self._scout

    def _describe(self, leads: Sequence[Lead]) -> _Described:
        groups = list(dict.fromkeys(lead.rows for lead in leads))
        return dict(zip(groups, self._traffic.describe(groups), strict=True)) if groups else {}


def _candidates(offers: _Offers, described: _Described) -> dict[Queue, list[Candidate]]:
    return {
        queue: [
            Candidate(
                queue,
                described[offer.lead.rows],
                offer.why,
                offer.score,
                offer.lead.pool if queue == "negative" else None,
            )
            for offer in offers.get(queue, ())
        ]
        for queue in QUEUES
    }
