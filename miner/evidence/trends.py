"""How the traffic changes from week to week, measured against the current fixtures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from miner.evidence.coverage import Coverage, rate_columns
from miner.evidence.traffic import Traffic
from miner.logs.sql import literal
from miner.records import ChangedRoute, Phrase, Rate, Top
from miner.window import week_name

if TYPE_CHECKING:
    import pandas as pd

MAX_WEEKS = 104  # one wrong, very old timestamp must not add decades of empty weeks
# A route counts as changed if the old route before, and the new route after, each took at least
# this many of the key's requests, and this share of them.
_LEAST_REQUESTS = 2
_LEAST_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class Trend:
    weeks: tuple[str, ...]  # without gaps; a week with no traffic has a rate of no requests
    overall: tuple[Rate, ...]
    by_route: dict[str | None, tuple[Rate, ...]]  # only routes with requests in these weeks


def weekly_trend(coverage: Coverage) -> Trend:
    counts = coverage.ask(f"""
        FROM (SELECT true, '', week, {rate_columns()} FROM once GROUP BY ALL
              UNION ALL
              SELECT false, route, week, {rate_columns(requests="weekly.requests")}
              FROM weekly JOIN tested USING (row) GROUP BY ALL)
        QUALIFY week > max(week) OVER () - {MAX_WEEKS} ORDER BY ALL""")

    def pivot() -> Trend:
        import pandas as pd

        table = pd.DataFrame(counts, columns=["is_total", "route", "week", "requests", "untested"])
        weeks = range(table["week"].min(), table["week"].max() + 1)
        requests, untested = (
            table.pivot_table(column, ["is_total", "route"], "week", "sum", fill_value=0).reindex(
                columns=weeks, fill_value=0
            )
            for column in ("requests", "untested")
        )
        lines = zip(requests.index, requests.values.tolist(), untested.values.tolist(), strict=True)
        *routes, (_, overall) = [
            (name[1] or None, tuple(map(Rate, *line))) for name, *line in lines
        ]
        return Trend(tuple(map(week_name, weeks)), overall, dict(routes))

    return (
        coverage.traffic.store.remember(("trend", counts), pivot) if counts else Trend((), (), {})
    )


def new_phrasings(coverage: Coverage, skill: str | None, limit: int, min_users: int) -> Top[Phrase]:
    """Clusters that first appeared, on any route, in the last week of logs with several weeks."""
    clusters = f"""
        WITH span AS (SELECT min(week) AS first, max(week) AS last FROM weekly),
        old AS (SELECT row FROM weekly, span WHERE week IS DISTINCT FROM last OR first = last
                    OR last IS NULL),
        unseen AS MATERIALIZED (
            FROM phrases ANTI JOIN (FROM phrases SEMI JOIN old USING (row)) USING (cluster)
            WHERE {"true" if skill is None else f"route = {literal(skill)}"}),
        seen AS (FROM unseen SEMI JOIN (FROM phrases SEMI JOIN old USING (row)) USING (key))
        SELECT cluster, sum(requests) AS total FROM unseen ANTI JOIN seen USING (cluster)
        GROUP BY cluster"""
    return coverage.top_clusters(clusters, limit, min_users)


def route_changes(traffic: Traffic, min_users: int = 1) -> list[tuple[ChangedRoute, bool]]:
    """Phrases that moved to another route, busiest first, and whether each may be shown."""
    # Requests with several skills are left out: gaining a second skill is not a change of route.
    history = traffic.store.ask(f"""
        WITH maybe AS (  -- numbers are quicker to group than texts
            SELECT hash(key) FROM phrases GROUP BY ALL HAVING min(cluster) < max(cluster)),
        wavering AS (
            SELECT key FROM (SELECT key FROM phrases WHERE hash(key) IN (FROM maybe)
                             GROUP BY key, route HAVING sum(requests) >= {_LEAST_REQUESTS})
            GROUP BY key HAVING count(*) >= 2)
        SELECT key, week, route, row, phrase, weekly.requests
        FROM (FROM phrases SEMI JOIN wavering USING (key)) JOIN weekly USING (row)
        WHERE week IS NOT NULL AND row NOT IN (SELECT row FROM weekly WHERE unit IS NOT NULL)
        ORDER BY row, week""")

    def compare() -> list[tuple[int, ChangedRoute]]:
        import pandas as pd

        table = pd.DataFrame(history, columns=["key", "week", "route", "row", "phrase", "requests"])
        return [
            (row, ChangedRoute(phrase, old or None, new or None, week_name(week), before, after))
            for row, phrase, old, new, week, before, after in _clearest_changes(table).values
        ]

    changes = traffic.store.remember("route changes", compare) if history else []
    hidden = set(traffic.hidden(min_users)["row"])
    return [(change, row not in hidden) for row, change in changes]


def _clearest_changes(history: pd.DataFrame) -> pd.DataFrame:
    """For each key, the week that best splits its requests into an old route and a new one."""
    cuts = history[["key", "week"]].drop_duplicates().rename(columns={"week": "cut"})
    both = cuts.merge(history.groupby(["key", "route", "week"], as_index=False)["requests"].sum())

    def dominant_routes(side: pd.DataFrame) -> pd.DataFrame:
        counts = side.groupby(["key", "cut", "route"], as_index=False)[["requests"]].sum()
        total = counts.groupby(["key", "cut"])["requests"].transform("sum")
        return counts[counts["requests"] >= (_LEAST_SHARE * total).clip(lower=_LEAST_REQUESTS)]

    is_before = both["week"] < both["cut"]
    moves = dominant_routes(both[is_before]).merge(
        dominant_routes(both[~is_before]), on=["key", "cut"], suffixes=("_before", "")
    )
    moves = moves[moves["route_before"] != moves["route"]]
    moves = moves.assign(size=moves["requests_before"] + moves["requests"])
    moves = moves.sort_values(["size", "cut"], ascending=[False, True]).drop_duplicates("key")
    most_used = history.drop_duplicates(["key", "route"])[["key", "route", "row", "phrase"]]
    moves = moves.merge(most_used).sort_values(["requests", "row"], ascending=[False, True])
    return moves[["row", "phrase", "route_before", "route", "cut", "requests_before", "requests"]]
