"""One sentence on whether things are getting better, from the best evidence in the report."""

import math
from dataclasses import dataclass
from typing import Literal

from authoring.reports.model import FEW_REQUESTS, GapReport
from authoring.state.samples import Estimate
from authoring.wording import percent
from miner.records import Rate

Direction = Literal["better", "worse", "unclear"]
_STANDARD_ERRORS = 3  # with fewer, a weekly report would often call noise a change


@dataclass(frozen=True, slots=True)
class Outlook:
    direction: Direction
    verdict: str
    evidence: str


def outlook(report: GapReport) -> Outlook:
    """The trend in routing if there are error rates for two periods, else the trend in coverage.

    The untested rate measures the tests, so it is never reported as a change in routing.
    """
    # Two samples of one period differ by chance alone.
    if earlier := [e for e in report.accuracy if _period(e) != _period(report.accuracy[-1])]:
        return _routing_outlook(earlier[-1], report.accuracy[-1])
    if report.baseline and report.baseline.all.difference is not None:
        change = report.baseline.all
        if found := _coverage_outlook(change.before, "in the baseline", change.after, "now"):
            return found
    if report.weekly[1:]:
        *before, last = report.weekly
        pooled = Rate(sum(rate.requests for rate in before), sum(rate.untested for rate in before))
        if found := _coverage_outlook(
            pooled, "in the weeks before", last, f"in {report.weeks[-1]}"
        ):
            return found
    return Outlook(
        "unclear",
        "Whether routing is getting better is not known yet",
        "measure the error rate in two periods to find out",
    )


def _period(estimate: Estimate) -> str | int:
    """Identifies the sampled period: by its dates, or by the log's size if it has no timestamps."""
    return estimate.span or estimate.requests


def _routing_outlook(before: Estimate, after: Estimate) -> Outlook:
    evidence = (
        f"the error rate is {percent(after.error_rate)} in {after.span or 'the latest sample'}, "
        f"and was {percent(before.error_rate)} in {before.span or 'the one before'}"
    )
    if (after.high or 0) < (before.low or 0):
        return Outlook("better", "Routing is getting better", evidence)
    if (after.low or 0) > (before.high or 0):
        return Outlook("worse", "Routing is getting worse", evidence)
    return Outlook("unclear", "No clear change in routing", f"{evidence}; their intervals overlap")


def _coverage_outlook(before: Rate, then: str, after: Rate, now: str) -> Outlook | None:
    untested = before.untested + after.untested
    requests = before.requests + after.requests
    if min(before.requests, after.requests) < FEW_REQUESTS or untested == requests:
        return None
    old, new = before.untested / before.requests, after.untested / after.requests
    evidence = f"{percent(new)} of requests are untested {now}, against {percent(old)} {then}"
    share = untested / requests
    error = math.sqrt(share * (1 - share) * (1 / before.requests + 1 / after.requests))
    if abs(new - old) <= _STANDARD_ERRORS * error:
        return Outlook("unclear", "No clear change in coverage", evidence)
    direction: Direction = "better" if new < old else "worse"
    return Outlook(direction, f"Coverage is getting {direction}", evidence)
