"""Finds outlier timestamps, which are clearly wrong and must not be taken for the newest.

Rows that are left out because of such a time are reported with the reason `stray_time`.
"""

import time
from collections.abc import Mapping
from itertools import pairwise

from miner.window import DAY_NS

_LONG_PAUSE_DAYS = 365  # after a shorter pause, a single request may be a user coming back
_FUTURE_PAUSE_DAYS = 7


def first_outlier_day(requests_by_day: Mapping[int, int]) -> int | None:
    """The first day whose timestamps are wrong, or None if all are plausible.

    Timestamps are wrong if a few come long after the rest, or if they jump into the future. Those
    that continue into the future without a jump are trusted, as this machine's clock may be behind.
    """
    tomorrow = time.time_ns() // DAY_NS + 1  # a local time that was taken for UTC can be ahead
    earlier, total = 0, sum(requests_by_day.values())
    for last, day in pairwise(sorted(requests_by_day)):
        earlier += requests_by_day[last]
        later, pause = total - earlier, day - last
        are_few = later <= min(earlier / 4, earlier**0.5)
        jumps_ahead = last <= tomorrow < day and (are_few or pause > _FUTURE_PAUSE_DAYS)
        if jumps_ahead or (are_few and pause > _LONG_PAUSE_DAYS):
            # With these outliers removed, some earlier days may turn out to be outliers too.
            return first_outlier_day({d: n for d, n in requests_by_day.items() if d < day}) or day
    return None
