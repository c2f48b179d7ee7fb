"""The logged requests that a trial puts to a router."""

import numpy as np

from miner.evidence.sampling import LOGGED_SQL, decision_of
from miner.evidence.traffic import Traffic
from miner.records import Probe


def draw_probes(traffic: Traffic, limit: int, seed: int, min_users: int) -> tuple[list[Probe], int]:
    """Up to `limit` clusters in a random order, and how many there were in all.

    Requests are drawn with equal chances until `limit` clusters are reached, so the drawn requests
    are a fair sample. A cluster's luck depends only on its key, so a grown log keeps most of them.
    """
    clusters = traffic.store.arrays(
        f"""{LOGGED_SQL}
        SELECT *, (('0x' || left(sha256('{seed:d} ' || routes || ' ' || key), 13))::BIGINT + 0.5)
            / 2 ** 52 AS luck
        FROM (SELECT arg_min(row, (hidden.row NOT NULL, row)) AS row, routes,
                arg_min(key, (hidden.row NOT NULL, row)) AS key, sum(requests)::BIGINT AS requests
            FROM logged LEFT JOIN hidden USING (row) GROUP BY cluster, routes
            HAVING bool_or(hidden.row IS NULL)) ORDER BY row, routes""",
        hidden=traffic.hidden(min_users),
    )
    requests, luck = clusters["requests"], clusters["luck"]
    # Give every request a random place from 0 to 1. This is the first place in each cluster.
    first = -np.expm1(np.log(luck) / requests)
    order = np.argsort(first, kind="stable")
    places, end = order[:limit], first[order[limit]] if len(order) > limit else 1.0
    later = (requests - 1) * (end - first) / (1 - first)
    drawn = 1 + np.floor(later + luck * 2**20 % 1)  # rounded up or down by chance
    found = traffic.store.ask(
        """SELECT own.phrase, list(member.key ORDER BY member.row <> own.row, member.row),
            own.cluster,
            first(member.corrected_to ORDER BY member.row) FILTER (member.corrected > 0)
        FROM asked JOIN phrases AS own USING (row) JOIN phrases AS member USING (cluster)
        GROUP BY place, own.phrase, own.cluster ORDER BY place""",
        asked={"place": list(range(len(places))), "row": clusters["row"][places].tolist()},
    )
    probes = [
        Probe(
            phrase,
            int(requests[place]),
            min(int(drawn[place]), int(requests[place])),
            decision_of(clusters["routes"][place]),
            tuple(keys),
            cluster,
            corrected_to,
        )
        for place, (phrase, keys, cluster, corrected_to) in zip(places, found, strict=True)
    ]
    return probes, len(order)
