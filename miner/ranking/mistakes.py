"""The router's likely mistakes in numbers, by the review's model, for the gap report."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from miner.query import Progress
from miner.ranking.knowledge import MOST_CLUSTERS, MOST_EMBEDDED, Knowledge
from miner.records import Decision, Misroute, Mistakes, Nearness, Phrase, failure_of
from miner.text.asks import ask_of

if TYPE_CHECKING:
    from miner.evidence.traffic import ClusterFacts, Traffic
    from miner.ranking.beliefs import Beliefs
    from miner.ranking.likeness import Embed

_LEAST_LISTED = 0.4  # the chance that a request belongs to the skill that is named
NEAR = 0.3  # likeness to a test
_LEAST_CLUSTERS = 10  # with fewer, only people's words count
_MOST_TESTS = 3000
_EXAMPLES = 20


class _Mistake(NamedTuple):
    """A cluster's chance of belonging to another route than it took."""

    cluster: int
    belongs: str | None
    chance: float = 1.0
    stands_for: float = 1.0
    is_listed: bool = True  # otherwise it only adds its chance to the skills' counts
    is_confirmed: bool = True
    excused: int = 0  # requests that found the skill loaded already


def find_mistakes(
    knowledge: Knowledge, embed: Embed | None, min_users: int, progress: Progress
) -> Mistakes:
    def find() -> Mistakes:
        traffic = knowledge.coverage.traffic
        found = [_Mistake(cluster, belongs) for cluster, belongs in knowledge.belongs.items()]
        nearness: dict[str | None, Nearness] = {}
        has_signal = bool(knowledge.profiles) and traffic.cluster_count >= _LEAST_CLUSTERS
        # A smaller sample is quicker, but leaves each skill too few requests to be known by.
        most = MOST_EMBEDDED if embed else MOST_CLUSTERS
        if traffic.requests and knowledge.profiles:
            from miner.ranking.beliefs import Beliefs  # loads scipy, which a warm run does without

            beliefs = Beliefs(knowledge, embed, progress, most)
            found += _suspected(beliefs) if has_signal else []
            nearness = _nearness(beliefs, knowledge, embed)
        facts = traffic.cluster_facts(sorted({mistake.cluster for mistake in found}), min_users)
        loaded = traffic.found_loaded(facts)
        found = [m._replace(excused=loaded.get((m.cluster, m.belongs), 0)) for m in found]
        standing = _standing(traffic, found, facts)
        lost: dict[str | None, float] = defaultdict(float)
        taken: dict[str | None, float] = defaultdict(float)
        for mistake in standing:
            fact = facts[mistake.cluster]
            expected = mistake.chance * mistake.stands_for * (fact.requests - mistake.excused)
            lost[mistake.belongs] += expected
            taken[fact.route] += expected
        settled = {m.cluster for m in found if m.is_listed} - {m.cluster for m in standing}
        return Mistakes(
            misroutes=_by_pair([mistake for mistake in standing if mistake.is_listed], facts),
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
    """All that the `missed` and `suspect` queues could offer."""
    import numpy as np

    from miner.ranking.beliefs import LEAST_MISSED, raised_for_habit
    from miner.ranking.clusters import NO_ROUTE

    clusters, chances = beliefs.clusters, beliefs.all_chances
    places = np.arange(len(chances))
    others = beliefs.elsewhere(places, chances)
    least = raised_for_habit(_LEAST_LISTED, clusters.requests)
    # Small chances of many skills name none of them, but they do rule out "no skill fits".
    is_listed = np.zeros(chances.shape, np.bool_)
    is_listed[places, others.argmax(axis=1)] = others.max(axis=1) >= least
    is_listed[:, NO_ROUTE] = beliefs.is_doubtful(places, chances) & (others.sum(axis=1) < least)
    is_possible = others >= raised_for_habit(LEAST_MISSED, clusters.requests)[:, None]
    for place, route in np.argwhere((is_listed | is_possible) & beliefs.is_open[:, None]).tolist():
        yield _Mistake(
            int(clusters.id[place]),
            beliefs.routes[route],
            float(chances[place, route]),
            float(clusters.stands_for[place]),
            bool(is_listed[place, route]),
            is_confirmed=False,
        )


def _standing(
    traffic: Traffic, found: list[_Mistake], facts: Mapping[int, ClusterFacts]
) -> list[_Mistake]:
    """Without those whose latest requests go where they belong."""
    # A phrase can only have been mended if it has taken another route too.
    latest = traffic.latest_decisions(fact.key for fact in facts.values() if fact.has_moved)

    def goes_right(mistake: _Mistake) -> bool:
        fact = facts[mistake.cluster]
        now = latest[fact.key].skills or (None,) if fact.key in latest else ()
        is_also = mistake.cluster in traffic.clusters_that_had.get(mistake.belongs or "", ())
        return mistake.belongs in (fact.route, *now) or is_also

    right = set(filter(goes_right, found))
    mended = {mistake.cluster for mistake in right if mistake.is_listed}
    return [m for m in found if m.cluster not in mended and m not in right]


def _by_pair(listed: list[_Mistake], facts: Mapping[int, ClusterFacts]) -> tuple[Misroute, ...]:
    pairs: dict[tuple[str | None, str | None], list[_Mistake]] = defaultdict(list)
    for mistake in listed:
        pairs[facts[mistake.cluster].route, mistake.belongs].append(mistake)
    misroutes = []
    for (route, belongs), mistakes in pairs.items():
        mistakes.sort(key=lambda m: (-m.chance * facts[m.cluster].requests ** 0.5, m.cluster))
        sizes = [(m, (facts[m.cluster].requests - m.excused) * m.stands_for) for m in mistakes]
        shown = (facts[m.cluster] for m in mistakes)
        examples = [Phrase(fact.phrase, fact.requests, route) for fact in shown if fact.phrase]
        misroute = Misroute(
            route,
            belongs,
            requests=round(sum(size for _, size in sizes)),
            confirmed=round(sum(size for m, size in sizes if m.is_confirmed)),
            examples=tuple(examples[:_EXAMPLES]),
        )
        # One cluster that was drawn by lot must not come first for those it stands for.
        weight = sum(m.chance**2 * facts[m.cluster].requests for m in mistakes)
        misroutes.append(((belongs is None, -weight, route or "", belongs or ""), misroute))
    return tuple(misroute for _, misroute in sorted(misroutes))


def _nearness(
    beliefs: Beliefs, knowledge: Knowledge, embed: Embed | None
) -> dict[str | None, Nearness]:
    """By route. Of tests with one phrase, a positive speaks for it."""
    by_phrase = {t.phrase: t for t in sorted(knowledge.coverage.tests, key=lambda t: t.is_positive)}
    tests = list(by_phrase.values())[-_MOST_TESTS:]
    clusters, nearest = beliefs.clusters, [None] * len(beliefs.clusters.id)
    if tests:
        placed = beliefs.log.space.place([ask_of(test.phrase) for test in tests], embed)
        best = zip(*(part.tolist() for part in beliefs.log.vectors.nearest(placed)), strict=True)
        nearest = [tests[test] if likeness >= NEAR else None for test, likeness in best]
    shares: dict[str | None, Counter[str]] = defaultdict(Counter)
    decisions = [Decision((route,) if route else ()) for route in beliefs.routes]
    sizes = (clusters.requests * clusters.stands_for).tolist()
    for test, column, size in zip(nearest, clusters.route.tolist(), sizes, strict=True):
        route, fails = beliefs.routes[column], test and failure_of(test, decisions[column])
        shares[route]["disagreeing" if fails else "agreeing" if test else "far"] += size
    requests = knowledge.coverage.traffic.requests_by_route()
    split = {}
    for route, share in shares.items():  # a sample's shares, in the log's own requests
        agreeing, near = (
            round(requests[route] * part / share.total())
            for part in (share["agreeing"], share["agreeing"] + share["disagreeing"])
        )
        split[route] = Nearness(agreeing, near - agreeing, requests[route] - near)
    return split
