"""Times that are plainly wrong, and must not pass for those of the newest requests."""

import time
from collections.abc import Mapping
from itertools import pairwise

from miner.window import DAY_NS

_LONG_PAUSE_DAYS = 365  # after a shorter one, a lone request may be someone coming back
_FUTURE_PAUSE_DAYS = 7


def first_stray_day(requests_by_day: Mapping[int, int]) -> int | None:
    """The day from which times are wrong: a few long after the rest, or a jump into the future.

    Times that run on into the future without a jump are trusted, as our own clock may be behind.
    """
    tomorrow = time.time_ns() // DAY_NS + 1  # a local time that was taken for UTC can be ahead
    earlier, total = 0, sum(requests_by_day.values())
    for last, day in pairwise(sorted(requests_by_day)):
        earlier += requests_by_day[last]
        later, pause = total - earlier, day - last
        are_few = later <= min(earlier / 4, earlier**0.5)
        jumps_ahead = last <= tomorrow < day and (are_few or pause > _FUTURE_PAUSE_DAYS)
        if jumps_ahead or (are_few and pause > _LONG_PAUSE_DAYS):
            # Without these, the ones before them may be few enough too.
            return first_stray_day({d: n for d, n in requests_by_day.items() if d < day}) or day
    return None
