"""The checks that let CI fail on a gap. They compare counts, never rounded rates."""

from decimal import Decimal
from fractions import Fraction

from authoring.reports.baseline import Change
from authoring.terminal import rate_text
from miner.evidence.records import Rate

# By the field of `Rates`, which is also the value of --rate.
RATE_NAMES = {
    "all": "untested trigger rate",
    "routed": "routed untested rate",
    "recurring": "recurring untested rate",
}


def gate_failures(name: str, rate: Rate, most: Decimal | None, change: Change | None) -> list[str]:
    """Why the run fails. `most` is --fail-over; `change` is given for --fail-on-increase."""
    if most is None and change is None:
        return []
    if not rate.requests:
        return [f"no data for the {name}. Check the logs and the window."]
    failures = []
    if most is not None and most < Fraction(rate.untested, rate.requests):
        failures.append(f"the {name} is {rate_text(rate)}, over --fail-over {most}.")
    if change and change.difference is None:
        failures.append(f"the baseline has no data for the {name}. Write a new baseline.")
    elif change and change.difference and change.difference > 0:
        failures.append(f"the {name} rose from {rate_text(change.before)} to {rate_text(rate)}.")
    return failures
