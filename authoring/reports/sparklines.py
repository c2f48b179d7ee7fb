"""Weekly rates as one short line of text."""

from collections.abc import Sequence

from miner.evidence.records import Rate

BARS = "·▁▂▃▄▅▆▇█"  # the first is a week with no data
SPARK_WEEKS = 12
_LEAST_SPARK_SPAN = 0.2  # so that noise does not look like a trend


def sparkline(weekly: Sequence[Rate], bars: str = BARS) -> str:
    fractions = [rate.fraction for rate in weekly[-SPARK_WEEKS:]]
    known = [fraction for fraction in fractions if fraction is not None]
    low, high = min(known, default=0), max(known, default=0)
    span = max(high - low, _LEAST_SPARK_SPAN)
    floor = min(max((low + high - span) / 2, 0), 1 - span)
    return "".join(
        bars[0 if f is None else 1 + round((f - floor) / span * (len(bars) - 2))] for f in fractions
    )
