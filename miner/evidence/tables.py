"""The rolled-up log as columns, which load from the cache in milliseconds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

NO_ROUTE = 0  # the index of None in `Traffic.routes`
NO_WEEK = -1


@dataclass(frozen=True, slots=True)
class Rows:
    """One entry for each masked phrase and route, sorted by route and then by use."""

    phrase: list[str]
    key: list[str]
    route: Ints  # index into `Traffic.routes`
    requests: Ints
    phrase_id: Ints  # finds the row's requests in the store
    confidence: Floats  # the mean; NaN where the log gives none
    lowest_confidence: Floats
    highest_confidence: Floats
    hesitated: Ints
    runner_up: Ints  # the best-scored skill that was not the route; NO_ROUTE if there was none
    runner_up_confidence: Floats
    corrected_to: Ints  # the skill that users most often went on to get instead, or NO_ROUTE
    corrected: Ints  # how many of the requests that happened to
    cluster: Ints  # index into `Clusters`


@dataclass(frozen=True, slots=True)
class Clusters:
    """One entry for each cluster, sorted by route."""

    leader: Ints  # index into `Rows`
    route: Ints
    requests: Ints


@dataclass(frozen=True, slots=True)
class Weekly:
    """Requests for each row and week; rows without a time are absent."""

    row: Ints
    week: Ints  # weeks since Monday 1969-12-29
    requests: Ints


@dataclass(frozen=True, slots=True)
class Shared:
    """Requests that took several skills. They are in a row under each, and in the total once."""

    unit: Ints  # the same for the rows that hold the same requests; counts up from 0
    row: Ints
    week: Ints  # NO_WEEK for requests without a time
    requests: Ints
