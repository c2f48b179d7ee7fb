"""The rolled-up log as columns, which load from the cache in milliseconds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xxhash
from numpy.typing import NDArray

from miner.evidence.texts import Texts

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

NO_ROUTE = 0  # the index of None in `Traffic.routes`
NO_WEEK = -1


@dataclass(frozen=True, slots=True)
class Rows:
    """One entry for each masked phrase and route, sorted by route and then by use."""

    phrase: Texts
    key: Texts
    key_id: Ints  # equal for equal keys; see `key_ids`
    route: Ints  # index into `Traffic.routes`
    requests: Ints
    confidence: Floats  # the mean; NaN where the log gives none
    lowest_confidence: Floats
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


def key_ids(keys: Sequence[str]) -> Ints:
    """A 64-bit hash of each key, so that keys can be matched without decoding them."""
    hashes = map(xxhash.xxh3_64_intdigest, map(str.encode, keys))
    return np.fromiter(hashes, np.uint64, len(keys)).view(np.int64)
