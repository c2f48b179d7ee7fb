"""Draws a random sample of requests to label."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from miner.evidence.estimates import Draw
from miner.evidence.stored_keys import logged_phrases_by_old_digest
from miner.evidence.traffic import Traffic
from miner.records import Decision
from miner.text.keys import KEY_DIGEST_SQL, KEY_VERSION, key_digest
from miner.window import week_name

STRATA = 5
MIN_DRAWS_PER_STRATUM = 10
MIN_ROUTED_SHARE = 0.2  # of the draws: an agent may route one request in fifty

_SEPARATOR = "\x1f"
# In `logged`, a request with several skills counts once.
LOGGED_SQL = f"""
    WITH logged AS (
        SELECT min(key) AS key, min(row) AS row, min(cluster) AS cluster, week,
            string_agg(route, '{_SEPARATOR}' ORDER BY route) AS routes,
            min(confidence) AS confidence, max(weekly.requests) AS requests
        FROM weekly JOIN phrases USING (row) GROUP BY coalesce(-unit, row), week)
"""
# In integer millionths, whose sum does not depend on the order of the rows.
_MEAN_CONFIDENCE = "round(weighted_avg(round(confidence * 1e6), requests)) / 1e6"


def weeks_of(traffic: Traffic) -> dict[str, int]:
    """The number of each week that has requests, by its name, in order."""
    found = traffic.store.ask("SELECT DISTINCT week FROM weekly WHERE week NOT NULL ORDER BY week")
    return {week_name(week): week for (week,) in found}


@dataclass(frozen=True, slots=True)
class Drawn:
    draws: tuple[Draw, ...]  # in the order to ask them, which does not reveal their routes
    requests: int  # how many requests they were drawn from
    hidden: int  # other requests, which `min_users` keeps from being shown


def draw_sample(
    traffic: Traffic, size: int, seed: int, min_users: int, first_week: int | None = None
) -> Drawn:
    """Draws up to `size` different keys, each with a chance in proportion to its requests."""
    among = "true" if first_week is None else f"week >= {first_week:d}"
    keys = traffic.store.arrays(
        f"""{LOGGED_SQL}
        SELECT min(row) AS row, sum(requests)::BIGINT AS requests,
            2 * sum(if(routes = '', 0, requests)) >= sum(requests) AS is_routed,
            coalesce({_MEAN_CONFIDENCE}, -1) AS confidence, bool_and(hidden.row NOT NULL) AS hidden
        FROM logged LEFT JOIN hidden USING (row) WHERE {among} GROUP BY key ORDER BY 1""",
        hidden=traffic.hidden(min_users),
    )
    hidden = int(keys["requests"][keys["hidden"]].sum())
    keys = {name: column[~keys["hidden"]] for name, column in keys.items()}
    total = int(keys["requests"].sum())
    chosen = choose(keys["requests"], keys["is_routed"], keys["confidence"], size, seed)
    rows = [int(keys["row"][choice.place]) for choice in chosen]
    found = traffic.store.ask(
        f"""{LOGGED_SQL}
        SELECT place, key, routes, {_MEAN_CONFIDENCE}, sum(requests)
        FROM logged JOIN (SELECT place, key FROM asked JOIN phrases USING (row)) USING (key)
        WHERE {among} GROUP BY place, key, routes ORDER BY place, routes""",
        asked={"place": list(range(len(rows))), "row": rows},
    )
    decisions: dict[str, list[tuple[Decision, int]]] = defaultdict(list)
    for _, key, routes, confidence, requests in found:
        decisions[key].append((decision_of(routes, confidence), requests))
    loaded = _loaded_by_key(traffic, list(decisions), among)
    draws = (
        Draw(
            key_digest(key), choice.stands_for / total, choice.stratum, tuple(decided), loaded[key]
        )
        for choice, (key, decided) in zip(chosen, decisions.items(), strict=True)
    )
    return Drawn(tuple(draws), total, hidden)


def _loaded_by_key(
    traffic: Traffic, keys: list[str], among: str
) -> dict[str, tuple[tuple[str, int], ...]]:
    found = traffic.store.ask(
        f"""SELECT key, skill, sum(requests) FROM (
            SELECT key, skill, max(loaded.requests) AS requests FROM loaded JOIN phrases USING (row)
            WHERE {among} AND key IN (SELECT key::TEXT FROM asked)
            GROUP BY key, skill, week, coalesce(-unit, row))
        GROUP BY ALL ORDER BY ALL""",
        asked={"key": keys},
    )
    loaded: dict[str, tuple[tuple[str, int], ...]] = defaultdict(tuple)
    for key, skill, requests in found:
        loaded[key] += ((skill, requests),)
    return loaded


@dataclass(frozen=True, slots=True)
class Choice:
    place: int
    stands_for: float  # the number of requests that it represents
    stratum: int | None


def choose(
    requests: NDArray[Any], is_routed: NDArray[Any], confidence: NDArray[Any], size: int, seed: int
) -> list[Choice]:
    """Chooses a stratified sample of up to `size` indexes, weighted by `requests`.

    Phrases so common that they are always drawn come first, since no other draw represents them.
    The rest are shuffled.
    """
    rng = np.random.default_rng(seed)
    certain, rest = _always_drawn(requests, np.arange(len(requests)), size)
    left = min(size - len(certain), len(rest))
    routed, unrouted = rest[is_routed[rest]], rest[~is_routed[rest]]
    share = max(requests[routed].sum() / max(requests[rest].sum(), 1), MIN_ROUTED_SHARE)
    wanted = min(max(round(left * share), 1), left - bool(len(unrouted)))
    for_routed = max(min(wanted, len(routed)), left - len(unrouted))
    chosen: list[Choice] = []
    for side, (places, count) in enumerate([(unrouted, left - for_routed), (routed, for_routed)]):
        places = rng.permutation(places)
        places = places[np.argsort(confidence[places], kind="stable")]
        strata = round(STRATA * count / max(left, 1)) if len(set(confidence[places])) > 1 else 1
        chosen += _systematic_sample(requests, places, count, strata, side * STRATA, rng.random())
    return [*certain, *(chosen[place] for place in rng.permutation(len(chosen)))]


def _systematic_sample(
    requests: NDArray[Any], places: NDArray[Any], count: int, strata: int, first: int, start: float
) -> Iterator[Choice]:
    """Draws at even steps through the requests of `places`, cut into strata of equal traffic."""
    certain, rest = _always_drawn(requests, places, count)
    yield from certain
    if count := count - len(certain):
        strata = max(min(strata, count // MIN_DRAWS_PER_STRATUM), 1)
        ends = np.cumsum(requests[rest])
        step = float(ends[-1]) / count
        hits = np.searchsorted(ends, (np.arange(count) + start) * step, side="right")
        for n, place in enumerate(rest[hits].tolist()):
            yield Choice(place, step, first + n * strata // count)


def _always_drawn(
    requests: NDArray[Any], places: NDArray[Any], count: int
) -> tuple[list[Choice], NDArray[Any]]:
    """Splits `places` into repeated phrases that `count` even steps cannot miss, and the rest."""
    certain: list[Choice] = []
    total = int(requests[places].sum())
    for place in places[np.argsort(-requests[places], kind="stable")[:count]].tolist():
        used = int(requests[place])
        if used == 1 or used * (count - len(certain)) < total:
            break
        certain.append(Choice(place, used, None))
        total -= used
    return certain, places[~np.isin(places, [choice.place for choice in certain])]


def phrases_of(
    traffic: Traffic, digests: Collection[str], min_users: int, key_version: int = KEY_VERSION
) -> dict[str, str]:
    """The most used spelling that may be shown, for each digest that the logs hold."""
    if key_version < KEY_VERSION:
        stored = logged_phrases_by_old_digest(traffic, key_version, set(digests))
        today = {digest: phrases[0].digest for digest, phrases in stored.items()}
        shown = phrases_of(traffic, set(today.values()), min_users)
        return {digest: shown[new] for digest, new in today.items() if new in shown}
    found = traffic.store.ask(
        f"""SELECT key, arg_min(phrase, (-requests, row)) FROM phrases ANTI JOIN hidden USING (row)
        WHERE {KEY_DIGEST_SQL} IN (SELECT digest::TEXT FROM asked) GROUP BY key""",
        asked={"digest": sorted(digests)},
        hidden=traffic.hidden(min_users),
    )
    return {key_digest(key): phrase for key, phrase in found}


def decision_of(routes: str, confidence: float | None = None) -> Decision:
    return Decision(tuple(filter(None, routes.split(_SEPARATOR))), confidence)
