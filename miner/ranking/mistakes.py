"""Counts the router's likely mistakes for the gap report, with the same model as the review."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from miner.query import Progress
from miner.ranking.knowledge import MAX_CLUSTERS, MAX_EMBEDDED, Knowledge
from miner.records import Decision, Misroute, Mistakes, Nearness, Phrase, failure_of
from miner.text.gist import gist_of

if TYPE_CHECKING:
    from miner.evidence.traffic import ClusterFacts, Traffic
    from miner.ranking.beliefs import Beliefs
    from miner.ranking.likeness import Embed

_MIN_LISTED = 0.4  # minimum probability of the other skill for a misroute to be listed
NEAR = 0.3  # minimum likeness for a cluster to count as near a test
_MIN_CLUSTERS = 10  # with fewer clusters, only labels and tests count as evidence
_MAX_TESTS = 3000
_EXAMPLES = 20


class _Mistake(NamedTuple):
    """The probability that a cluster belongs to a route other than the one it took."""

    cluster: int
    belongs: str | None
    chance: float = 1.0
    stands_for: float = 1.0
    is_listed: bool = True  # if False, it only adds its probability to the skills' counts
    is_confirmed: bool = True
    already_loaded: int = 0  # requests that found the skill loaded already


def find_mistakes(
    knowledge: Knowledge, embed: Embed | None, min_users: int, progress: Progress
) -> Mistakes:
    def find() -> Mistakes:
        traffic = knowledge.coverage.traffic
        found = [_Mistake(cluster, belongs) for cluster, belongs in knowledge.belongs.items()]
        nearness: dict[str | None, Nearness] = {}
        has_signal = bool(knowledge.profiles) and traffic.cluster_count >= _MIN_CLUSTERS
        # A smaller sample is quicker, but leaves too few requests to characterise each skill.
        most = MAX_EMBEDDED if embed else MAX_CLUSTERS
        if traffic.requests and knowledge.profiles:
            # Loads scipy, which a cached run does not need.
            from miner.ranking.beliefs import Beliefs

            beliefs = Beliefs(knowledge, embed, progress, most)
            found += _suspected(beliefs) if has_signal else []
            nearness = _nearness(beliefs, knowledge, embed)
        facts = traffic.cluster_facts(sorted({mistake.cluster for mistake in found}), min_users)
        loaded = traffic.requests_with_skill_loaded(facts)
        found = [m._replace(already_loaded=loaded.get((m.cluster, m.belongs), 0)) for m in found]
        unfixed = _unfixed(traffic, found, facts)
        lost: dict[str | None, float] = defaultdict(float)
        taken: dict[str | None, float] = defaultdict(float)
        for mistake in unfixed:
            fact = facts[mistake.cluster]
            expected = (
                mistake.chance * mistake.stands_for * (fact.requests - mistake.already_loaded)
            )
            lost[mistake.belongs] += expected
            taken[fact.route] += expected
        settled = {m.cluster for m in found if m.is_listed} - {m.cluster for m in unfixed}
        return Mistakes(
            misroutes=_by_pair([mistake for mistake in unfixed if mistake.is_listed], facts),
            lost={skill: round(requests) for skill, requests in lost.items() if skill},
            taken={route: round(requests) for route, requests in taken.items()},
            nearness=nearness,
            settled=tuple(sorted(settled)),
            has_signal=has_signal,
            is_sampled=traffic.cluster_count > most,
            ranking="meaning" if embed else "wording",
        )

    inputs = ("mistakes", knowledge.identity, embed and embed.identity, min_users)
    return knowledge.coverage.traffic.store.remember(inputs, find)


def _suspected(beliefs: Beliefs) -> Iterator[_Mistake]:
    """Every possible mistake that the `missed` and `suspect` queues could offer."""
    import numpy as np

    from miner.ranking.beliefs import MIN_MISSED, raised_for_repeats
    from miner.ranking.clusters import NO_ROUTE

    clusters, chances = beliefs.clusters, beliefs.all_chances
    indexes = np.arange(len(chances))
    others = beliefs.elsewhere(indexes, chances)
    threshold = raised_for_repeats(_MIN_LISTED, clusters.requests)
    # Small probabilities for many skills list none of them, but together rule out "no skill fits".
    is_listed = np.zeros(chances.shape, np.bool_)
    is_listed[indexes, others.argmax(axis=1)] = others.max(axis=1) >= threshold
    is_listed[:, NO_ROUTE] = beliefs.is_suspect(indexes, chances) & (others.sum(axis=1) < threshold)
    is_possible = others >= raised_for_repeats(MIN_MISSED, clusters.requests)[:, None]
    for index, route in np.argwhere(
        (is_listed | is_possible) & beliefs.is_undecided[:, None]
    ).tolist():
        yield _Mistake(
            int(clusters.id[index]),
            beliefs.routes[route],
            float(chances[index, route]),
            float(clusters.stands_for[index]),
            bool(is_listed[index, route]),
            is_confirmed=False,
        )


def _unfixed(
    traffic: Traffic, found: list[_Mistake], facts: Mapping[int, ClusterFacts]
) -> list[_Mistake]:
    """The mistakes that remain: those whose latest requests still do not go where they belong."""
    # A phrase can only have been fixed if it has also taken another route.
    latest = traffic.latest_decisions(fact.key for fact in facts.values() if fact.has_moved)

    def goes_right(mistake: _Mistake) -> bool:
        fact = facts[mistake.cluster]
        now = latest[fact.key].skills or (None,) if fact.key in latest else ()
        is_also = mistake.cluster in traffic.clusters_with_skill_available.get(
            mistake.belongs or "", ()
        )
        return mistake.belongs in (fact.route, *now) or is_also

    right = set(filter(goes_right, found))
    fixed = {mistake.cluster for mistake in right if mistake.is_listed}
    return [m for m in found if m.cluster not in fixed and m not in right]


def _by_pair(listed: list[_Mistake], facts: Mapping[int, ClusterFacts]) -> tuple[Misroute, ...]:
    pairs: dict[tuple[str | None, str | None], list[_Mistake]] = defaultdict(list)
    for mistake in listed:
        pairs[facts[mistake.cluster].route, mistake.belongs].append(mistake)
    misroutes = []
    for (route, belongs), mistakes in pairs.items():
        mistakes.sort(key=lambda m: (-m.chance * facts[m.cluster].requests ** 0.5, m.cluster))
        sizes = [
            (m, (facts[m.cluster].requests - m.already_loaded) * m.stands_for) for m in mistakes
        ]
        shown = (facts[m.cluster] for m in mistakes)
        examples = [Phrase(fact.phrase, fact.requests, route) for fact in shown if fact.phrase]
        misroute = Misroute(
            route,
            belongs,
            requests=round(sum(size for _, size in sizes)),
            confirmed=round(sum(size for m, size in sizes if m.is_confirmed)),
            examples=tuple(examples[:_EXAMPLES]),
        )
        # Order without the sampling weights, so that one sampled cluster cannot put its pair first.
        weight = sum(m.chance**2 * facts[m.cluster].requests for m in mistakes)
        misroutes.append(((belongs is None, -weight, route or "", belongs or ""), misroute))
    return tuple(misroute for _, misroute in sorted(misroutes))


def _nearness(
    beliefs: Beliefs, knowledge: Knowledge, embed: Embed | None
) -> dict[str | None, Nearness]:
    """For each route, how many requests are near an agreeing test, a disagreeing one, or none.

    If several tests have the same phrase, a positive is preferred.
    """
    by_phrase = {t.phrase: t for t in sorted(knowledge.coverage.tests, key=lambda t: t.is_positive)}
    tests = list(by_phrase.values())[-_MAX_TESTS:]
    clusters, nearest = beliefs.clusters, [None] * len(beliefs.clusters.id)
    if tests:
        test_vectors = beliefs.log.space.vectorise([gist_of(test.phrase) for test in tests], embed)
        best = zip(
            *(part.tolist() for part in beliefs.log.vectors.nearest(test_vectors)), strict=True
        )
        nearest = [tests[test] if likeness >= NEAR else None for test, likeness in best]
    shares: dict[str | None, Counter[str]] = defaultdict(Counter)
    decisions = [Decision((route,) if route else ()) for route in beliefs.routes]
    sizes = (clusters.requests * clusters.stands_for).tolist()
    available = knowledge.coverage.traffic.clusters_with_skill_available
    columns = zip(nearest, clusters.id.tolist(), clusters.route.tolist(), sizes, strict=True)
    for test, cluster, column, size in columns:
        route, fails = beliefs.routes[column], test and failure_of(test, decisions[column])
        if test and fails == "went astray" and cluster in available.get(test.route or "", ()):
            fails = None
        shares[route]["disagreeing" if fails else "agreeing" if test else "far"] += size
    requests = knowledge.coverage.traffic.requests_by_route()
    split = {}
    for route, share in shares.items():  # scale the sample's shares to the log's request counts
        agreeing, near = (
            round(requests[route] * part / share.total())
            for part in (share["agreeing"], share["agreeing"] + share["disagreeing"])
        )
        split[route] = Nearness(agreeing, near - agreeing, requests[route] - near)
    return split
