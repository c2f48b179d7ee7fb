"""How near the logged requests are to the tests."""

from collections import Counter, defaultdict

from miner.ranking.beliefs import Beliefs
from miner.ranking.knowledge import Knowledge
from miner.ranking.likeness import Embed
from miner.records import Decision, Expectation, Nearness, failure_of
from miner.text.gist import gist_of

_NEAR = (0.3, 0.45)  # the likeness that counts as near a test, by wording and by meaning
_BATCH_SIZE = 5000
_MAX_TESTS = 3000


def nearness_of(
    beliefs: Beliefs, knowledge: Knowledge, embed: Embed | None
) -> dict[str | None, Nearness]:
    """For each route, how many requests are near an agreeing test, a disagreeing one, or none.

    If several tests have the same phrase, a positive is preferred.
    """
    by_phrase = {t.phrase: t for t in sorted(knowledge.coverage.tests, key=lambda t: t.is_positive)}
    tests = list(by_phrase.values())[-_MAX_TESTS:]
    clusters = beliefs.clusters
    nearest: list[Expectation | None] = [None] * len(clusters.id)
    if tests:
        test_vectors = beliefs.space.vectorise([gist_of(test.phrase) for test in tests], embed)
        for start in range(0, len(nearest), _BATCH_SIZE):
            rows = range(start, min(start + _BATCH_SIZE, len(nearest)))
            for row, alike in zip(
                rows, beliefs.vectors.take(rows).likeness(test_vectors), strict=True
            ):
                nearest[row] = (
                    tests[alike.argmax()] if alike.max() >= _NEAR[embed is not None] else None
                )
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
