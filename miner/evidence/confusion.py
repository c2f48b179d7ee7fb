"""Which skills take requests from which others: the one table of pairs that every report shows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from miner.evidence.misroutes import Misrouted, Misroutes
from miner.evidence.traffic import Traffic
from miner.records import Confusion, Phrase

CLOSE_RUNNER_UP = 0.8  # as a share of the route's confidence
_SIGN_EXAMPLES = 3

_SIGNS = f"""
    WITH signs AS (
        SELECT route, runner_up, cluster, row, hesitated,
            if(runner_up_confidence >= {CLOSE_RUNNER_UP}::DOUBLE * confidence, requests, 0) AS close
        FROM phrases WHERE runner_up IS NOT NULL AND row NOT IN (FROM right_rows)),
    clusters AS MATERIALIZED (
        SELECT route, runner_up, cluster, sum(hesitated) AS hesitated, sum(close) AS close,
            min(row) FILTER (row NOT IN (FROM unlisted)) AS row
        FROM signs WHERE hesitated + close > 0 GROUP BY ALL),
    examples AS (
        SELECT route, runner_up, row, greatest(hesitated, close) AS size FROM clusters
        WHERE row IS NOT NULL QUALIFY {_SIGN_EXAMPLES} >= row_number()
            OVER (PARTITION BY route, runner_up ORDER BY size DESC, row))
    SELECT nullif(route, ''), runner_up, hesitations, close_calls, coalesce(listed, [])
    FROM (SELECT route, runner_up, sum(hesitated) AS hesitations, sum(close) AS close_calls
          FROM clusters GROUP BY ALL)
    LEFT JOIN (
        SELECT examples.route, examples.runner_up,
            list((phrase, requests) ORDER BY size DESC, row) AS listed
        FROM examples JOIN phrases USING (row) GROUP BY ALL) USING (route, runner_up)"""


def confusions(
    traffic: Traffic, misroutes: Misroutes, limit: int, min_users: int = 1
) -> list[Confusion]:
    """Each pair with a misroute or a sign: most misroutes first, then most signs.

    A pair lists at most `limit` phrases of each kind.
    """
    hidden = set(traffic.hidden(min_users)["row"])
    confirmed: dict[tuple[str | None, str | None], list[Misrouted]] = defaultdict(list)
    for one in misroutes.open:
        confirmed[one.route, one.belongs].append(one)
    signs = {
        (route, rival): counts
        for route, rival, *counts in traffic.store.ask(
            _SIGNS,
            right_rows={"row": misroutes.right_rows},
            unlisted={"row": sorted(hidden | {one.row for one in misroutes.open})},
        )
    }
    found = []
    for route, rival in {*confirmed, *signs}:
        own = confirmed.get((route, rival), [])
        hesitations, close, examples = signs.get((route, rival), (0, 0, []))
        confusion = Confusion(
            route,
            rival,
            requests=sum(one.requests for one in own),
            ratified_corrections=sum(one.requests for one in own if one.by_label),
            contradictions=sum(one.requests for one in own if one.by_test),
            user_corrections=sum(one.corrected for one in own),
            close_runners_up=close,
            hesitations=hesitations,
            examples=_examples(own, hidden),
            sign_examples=tuple(Phrase(phrase, count, route) for phrase, count in examples),
        )
        found.append(confusion.cut_to(limit))
    return sorted(found, key=lambda c: (-c.requests, -c.signs, c.route or "", c.rival or ""))


def _examples(misrouted: Sequence[Misrouted], hidden: Collection[int]) -> tuple[Phrase, ...]:
    """Each cluster's most used phrase that may be shown, with the cluster's misrouted requests."""
    requests, shown = Counter[int](), dict[int, Misrouted]()
    for one in misrouted:
        requests[one.cluster] += one.requests
        if one.row not in hidden:
            shown.setdefault(one.cluster, one)
    return tuple(
        Phrase(shown[cluster].phrase, count, shown[cluster].route)
        for cluster, count in requests.most_common()
        if cluster in shown
    )
