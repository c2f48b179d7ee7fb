"""Which skills take requests from which others, by signs in the logs, fixtures and labels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from miner.evidence.traffic import Traffic
from miner.records import Confusion, Phrase

if TYPE_CHECKING:
    import pandas as pd

CLOSE_RUNNER_UP = 0.8  # as a share of the route's confidence
_EXAMPLES = 3
_SIGNS = ["hesitated", "close", "corrected", "contradicted", "ratified"]


class Objection(NamedTuple):
    """A fixture row or a ratified case which says that this key should not take this route."""

    sign: Literal["contradicted", "ratified"]
    key: str
    route: str | None
    rival: str | None  # where the requests belong


# One result for each row of `phrases` and each rival: a skill that the row may belong to instead.
# `turn` is the position of the first objection that applies, and NULL if none does.
_CLAIMS = f"""
    SELECT route, rival, row, cluster, key, phrase, requests, min(turn) AS turn,
        {", ".join(f"coalesce(max(times) FILTER (sign = '{s}'), 0) AS {s}" for s in _SIGNS)}
    FROM (
        SELECT row, runner_up AS rival, 'hesitated' AS sign, hesitated AS times, NULL AS turn
        FROM phrases WHERE runner_up IS NOT NULL AND hesitated > 0
        UNION ALL SELECT row, runner_up, 'close', requests, NULL
        FROM phrases WHERE runner_up_confidence >= {CLOSE_RUNNER_UP}::DOUBLE * confidence
        UNION ALL SELECT row, corrected_to, 'corrected', corrected, NULL
        FROM phrases WHERE corrected > 0
        UNION ALL SELECT row, rival, sign, requests - coalesce(excused, 0) AS times, turn::BIGINT
        FROM phrases JOIN objections USING (key, route) LEFT JOIN (
            SELECT row, skill AS rival, sum(requests)::BIGINT AS excused FROM loaded GROUP BY ALL
        ) USING (row, rival) WHERE times > 0)
    JOIN (SELECT row, route, cluster, key, phrase, requests FROM phrases) USING (row)
    WHERE cluster NOT IN (FROM settled) GROUP BY ALL ORDER BY row, rival"""


def confusions(
    traffic: Traffic,
    objections: Iterable[Objection],
    min_users: int = 1,
    *,
    examples: bool = True,
    settled: Sequence[int] = (),
) -> list[Confusion]:
    """The confused pairs of route and rival, the pair with most requests first.

    The `settled` clusters are known to be routed correctly, and are ignored whatever their signs.
    """
    distinct = list(dict.fromkeys(objections))
    given = {
        name: [getattr(objection, name) or "" for objection in distinct]
        for name in Objection._fields
    } | {"turn": list(range(len(distinct)))}

    def count() -> list[Confusion]:
        claims = traffic.store.frame(_CLAIMS, objections=given, settled={"cluster": settled})
        is_shown = ~claims["row"].isin(traffic.hidden(min_users)["row"]) & examples
        return _by_pair(claims.assign(is_shown=is_shown))

    found = traffic.store.remember(("confusions", given, min_users, examples, settled), count)
    return sorted(found, key=lambda c: (-c.requests, c.route or "", c.rival or ""))


def _by_pair(claims: pd.DataFrame) -> list[Confusion]:
    pair, has_objection = ["route", "rival"], claims["turn"].notna()
    # A request with several signs counts once.
    by_log = claims[_SIGNS[:3]].max(axis=1)
    claims = claims.assign(
        doubtful=claims[_SIGNS].max(axis=1), by_log=by_log.mask(has_objection, 0)
    )
    shown = claims[claims["is_shown"]]
    objected = shown[shown["turn"].notna()].sort_values("turn", kind="stable")
    logged = shown[shown[_SIGNS[:3]].any(axis=1)]
    logged = logged.sort_values("by_log", ascending=False, kind="stable")
    listed: dict[tuple[str, str], dict[int, Phrase]] = {}
    for some, unit in ((objected, "key"), (logged, "cluster")):
        first = some.drop_duplicates([*pair, unit]).groupby(pair).head(_EXAMPLES)
        for route, rival, row, phrase, requests in first[
            [*pair, "row", "phrase", "requests"]
        ].values:
            listed.setdefault((route, rival), {})[row] = Phrase(phrase, requests, route or None)
    totals = claims.groupby(pair, as_index=False)[["doubtful", *_SIGNS]].sum()
    found = []
    for route, rival, *counts in totals.values:
        examples = tuple(listed.get((route, rival), {}).values())[:_EXAMPLES]
        fields: tuple[Any, ...] = (route or None, rival or None, *counts, examples)
        found.append(Confusion(*fields))
    return found
