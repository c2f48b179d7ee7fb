"""Which skills the router confuses, by what the log itself records."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from miner.evidence.tables import NO_ROUTE, Flags, Ints
from miner.evidence.traffic import Traffic

CLOSE_RUNNER_UP = 0.8  # of the route's confidence


@dataclass(frozen=True, slots=True)
class Rivalry:
    """Requests that took one route while another skill had a claim on them."""

    route: str | None
    rival: str
    requests: int  # with any of the signs below, counted once
    hesitated: int
    close: int  # the rival was a close runner-up
    corrected: int  # the user went on to get the rival
    examples: tuple[int, ...]  # rows of different clusters, busiest first


def rivalries(
    traffic: Traffic,
    examples: int,
    may_show: Flags,
    counted: Collection[tuple[int, str | None]] = (),
) -> list[Rivalry]:
    """`counted` holds (row, rival) pairs that the caller has counted; `requests` omits them."""
    rows = traffic.rows
    has_rival = rows.runner_up != NO_ROUTE
    hesitated = rows.hesitated * has_rival
    is_close = has_rival & (rows.runner_up_confidence >= CLOSE_RUNNER_UP * rows.confidence)
    close = rows.requests * is_close
    by_score, by_user = np.flatnonzero(hesitated + close), np.flatnonzero(rows.corrected)

    # One entry for each row and rival, as (row, rival), with its three signs.
    routes = len(traffic.routes)
    claims = np.r_[by_score, by_user] * routes
    claims += np.r_[rows.runner_up[by_score], rows.corrected_to[by_user]]
    entries, entry = np.unique(claims, return_inverse=True)
    signs = np.zeros((3, len(entries)), np.int64)
    signs[:2, entry[: len(by_score)]] = hesitated[by_score], close[by_score]
    signs[2, entry[len(by_score) :]] = rows.corrected[by_user]
    row, rival = np.divmod(entries, routes)
    known = [row * routes + (traffic.route_index(name) or NO_ROUTE) for row, name in counted]
    doubtful = signs.max(axis=0) * ~np.isin(entries, known)

    pairs, pair = np.unique(rows.route[row] * routes + rival, return_inverse=True)
    totals = np.array([np.bincount(pair, counts) for counts in (doubtful, *signs)], np.int64)
    order = np.lexsort((-doubtful, pair))
    groups = np.split(row[order], np.flatnonzero(np.diff(pair[order])) + 1)
    return [
        Rivalry(
            traffic.routes[code // routes],
            str(traffic.routes[code % routes]),
            requests,
            asked,
            near,
            corrected,
            _of_different_clusters(traffic, groups[place], may_show, examples),
        )
        for place, (code, requests, asked, near, corrected) in enumerate(
            np.c_[pairs, totals.T].tolist()
        )
    ]


def _of_different_clusters(
    traffic: Traffic, rows: Ints, may_show: Flags, count: int
) -> tuple[int, ...]:
    chosen: dict[int, int] = {}
    for row in rows[may_show[rows]]:
        if len(chosen) == count:
            break
        chosen.setdefault(traffic.rows.cluster[row], int(row))
    return tuple(chosen.values())
