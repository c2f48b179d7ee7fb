"""Requests that have a fixture phrase's key, and would fail that phrase's test."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from miner.evidence.records import Contradiction, Expectation
from miner.evidence.traffic import Traffic
from miner.text.keys import keys_of

_Finding = tuple[Expectation, str | None, Literal["route", "confidence"]]


def find_contradictions(
    traffic: Traffic, expectations: Sequence[Expectation]
) -> list[Contradiction]:
    """The largest first."""
    keys = keys_of([expectation.phrase for expectation in expectations])
    rows_by_key: dict[str, list[int]] = defaultdict(list)
    for row in traffic.rows_with_keys(keys):
        rows_by_key[traffic.rows.key[row]].append(row)
    found = Counter[_Finding]()
    hesitant: list[tuple[Expectation, int]] = []
    for expectation, key in dict.fromkeys(zip(expectations, keys, strict=True)):
        rows = rows_by_key.get(key, [])
        for routes, requests in _decisions(traffic, rows):
            if expectation.route is None:
                if expectation.skill in routes:
                    found[expectation, expectation.skill, "route"] += requests
            elif not expectation.is_positive and expectation.skill in routes:
                found[expectation, expectation.skill, "route"] += requests
            elif expectation.route not in routes:
                found[expectation, routes[0], "route"] += requests
        hesitant += [
            (expectation, row)
            for row in rows
            if expectation.route is not None
            and traffic.routes[traffic.rows.route[row]] == expectation.route
            and traffic.rows.lowest_confidence[row] < expectation.min_confidence
        ]
    for (expectation, _), requests in zip(hesitant, _under_floor(traffic, hesitant), strict=True):
        found[expectation, expectation.route, "confidence"] += requests
    contradictions = [
        Contradiction(expectation.phrase, expectation.skill, route, kind, requests)
        for (expectation, route, kind), requests in found.items()
        if requests
    ]
    return sorted(contradictions, key=lambda c: (-c.requests, c.skill, c.phrase, c.route or ""))


def _decisions(traffic: Traffic, rows: list[int]) -> Iterator[tuple[list[str | None], int]]:
    """Each set of routes that these rows' requests took, with how many took it."""
    alone = {row: int(traffic.rows.requests[row]) for row in rows}
    shared = traffic.shared
    together: dict[tuple[int, int], list[str | None]] = defaultdict(list)
    for index in np.flatnonzero(np.isin(shared.row, rows)) if rows and len(shared.row) else ():
        row, requests = int(shared.row[index]), int(shared.requests[index])
        alone[row] -= requests
        together[int(shared.unit[index]), requests].append(traffic.routes[traffic.rows.route[row]])
    yield from (([traffic.routes[traffic.rows.route[row]]], n) for row, n in alone.items())
    yield from ((routes, requests) for (_, requests), routes in together.items())


def _under_floor(traffic: Traffic, hesitant: list[tuple[Expectation, int]]) -> list[int]:
    """How many requests of each row fell under its expectation's `min_confidence`."""
    if not hesitant:
        return []
    floors = [(row, expectation.min_confidence) for expectation, row in hesitant]

    def count() -> list[int]:
        with traffic.details() as details:
            spreads = details.confidences([[row] for row, _ in floors])
        return [
            sum(requests for confidence, requests in spread.items() if confidence < floor)
            for spread, (_, floor) in zip(spreads, floors, strict=True)
        ]

    counts = traffic.remember(f"under {floors}", lambda: {"requests": np.array(count())})
    return [int(requests) for requests in counts["requests"]]
