"""How the traffic changes from week to week, measured against the current fixtures."""

from dataclasses import dataclass

from miner.evidence.coverage import Coverage, rate_columns
from miner.evidence.traffic import Traffic
from miner.logs.sql import literal
from miner.records import ChangedRoute, Phrase, Rate, Top
from miner.window import week_name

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
    if not counts:
        return Trend((), (), {})
    rates = {(is_total, route, week): Rate(*rate) for is_total, route, week, *rate in counts}
    weeks = range(min(week for *_, week in rates), max(week for *_, week in rates) + 1)

    def line(is_total: bool, route: str) -> tuple[Rate, ...]:
        return tuple(rates.get((is_total, route, week), Rate(0, 0)) for week in weeks)

    routes = dict.fromkeys(route for is_total, route, _ in rates if not is_total)
    by_route = {route or None: line(False, route) for route in routes}
    return Trend(tuple(map(week_name, weeks)), line(True, ""), by_route)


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


@dataclass(frozen=True, slots=True)
class PeriodUse:
    requests: int  # to any skill or none
    reached: int  # those that went to one skill


def use_around(
    traffic: Traffic, skill: str, start: int | None, change: int
) -> tuple[PeriodUse, PeriodUse]:
    """The skill's use from `start` to `change`, and since. Times are in epoch nanoseconds."""
    sql = f"""
        SELECT "time" >= {change:d}, sum(weight)::BIGINT, coalesce(sum(weight) FILTER (
            routes IN (SELECT spelling FROM route_of WHERE route = {literal(skill)})), 0)::BIGINT
        FROM requests WHERE "time" >= {start or 0:d} GROUP BY 1"""
    found = {is_since: PeriodUse(*counts) for is_since, *counts in traffic.store.ask(sql)}
    return found.get(False, PeriodUse(0, 0)), found.get(True, PeriodUse(0, 0))


def route_changes(traffic: Traffic, min_users: int = 1) -> list[tuple[ChangedRoute, bool]]:
    """Phrases that moved to another route, busiest first, and whether each may be shown."""
    hidden = set(traffic.hidden(min_users)["row"])
    return [
        (ChangedRoute(phrase, old or None, new or None, week_name(week), *sizes), row not in hidden)
        for row, phrase, old, new, week, *sizes in traffic.store.ask(_CHANGES)
    ]


# For each key, the week (`cut`) that best splits its requests into an old route and a new one.
# Requests with several skills are left out: gaining a second skill is not a change of route.
_CHANGES = f"""
    WITH maybe AS (  -- numbers are quicker to group than texts
        SELECT hash(key) FROM phrases GROUP BY ALL HAVING min(cluster) < max(cluster)),
    wavering AS (
        SELECT key FROM (SELECT key FROM phrases WHERE hash(key) IN (FROM maybe)
                         GROUP BY key, route HAVING sum(requests) >= {_LEAST_REQUESTS})
        GROUP BY key HAVING count(*) >= 2),
    history AS MATERIALIZED (
        SELECT key, week, route, row, phrase, weekly.requests
        FROM (FROM phrases SEMI JOIN wavering USING (key)) JOIN weekly USING (row)
        WHERE week IS NOT NULL AND row NOT IN (SELECT row FROM weekly WHERE unit IS NOT NULL)),
    dominant AS MATERIALIZED (
        FROM (SELECT key, cut, week < cut AS is_before, route, sum(requests) AS total
              FROM (SELECT DISTINCT key, week AS cut FROM history) JOIN history USING (key)
              GROUP BY ALL)
        QUALIFY total >= {_LEAST_REQUESTS}
            AND total >= {_LEAST_SHARE} * sum(total) OVER (PARTITION BY key, cut, is_before)),
    clearest AS (
        SELECT key, cut, old.route AS old_route, new.route, old.total AS earlier, new.total AS later
        FROM dominant AS old JOIN dominant AS new USING (key, cut)
        WHERE old.is_before AND NOT new.is_before AND old.route <> new.route
        QUALIFY 1 = row_number() OVER (PARTITION BY key ORDER BY earlier + later DESC, cut))
    SELECT row, phrase, old_route, route, cut, earlier, later FROM clearest JOIN (
        SELECT key, route, min(row) AS row, arg_min(phrase, row) AS phrase
        FROM history GROUP BY ALL) USING (key, route)
    ORDER BY later DESC, row"""
