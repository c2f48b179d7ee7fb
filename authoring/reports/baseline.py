"""What has changed since an earlier `gaps --json`, and the gates that CI can fail on."""

import json
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from authoring.json_output import JSON_SCHEMA
from authoring.reports.model import BaselineChanges, Change, GapReport
from authoring.wording import rate_text
from miner.errors import TrigmineError
from miner.records import Rate, Rates

_HOW_TO_WRITE = "Write one with: trigmine gaps --json > FILE"
_NO_TRAFFIC = Rate(0, 0)


class BaselineError(TrigmineError):
    """A baseline that cannot be read, or that was made for another skill or other settings."""


@dataclass(frozen=True, slots=True)
class EarlierReport:
    path: Path
    skill: str | None
    rates: Rates
    routes: dict[str | None, Rate]
    settings: dict[str, object]  # empty if the file does not record them
    weeks: tuple[str, ...]


def read_earlier_report(path: Path) -> EarlierReport:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise BaselineError(f"{error.strerror}. {_HOW_TO_WRITE}", path) from error
    if not data.strip():
        raise BaselineError(
            f"the baseline is empty; redirecting to it with `>` empties it first. {_HOW_TO_WRITE}",
            path,
        )
    try:
        old = json.loads(data)  # given bytes, it detects UTF-16 and byte order marks
        if old["schema"] != JSON_SCHEMA:
            raise ValueError(f"its schema is not {JSON_SCHEMA}")
        return EarlierReport(
            path,
            old["skill"],
            Rates(_rate(old), _rate(old, "routed_"), _rate(old, "recurring_")),
            {_name(entry): _rate(entry) for entry in old["skills"]},
            dict(old.get("settings", {})),
            tuple(map(str, old.get("weeks", ()))),
        )
    except KeyError as error:
        problem = f"it lacks {error}"
    except (TypeError, RecursionError):
        problem = "its structure is different"
    except ValueError as error:
        problem = str(error)
    raise BaselineError(f"not a gap report in JSON ({problem}). {_HOW_TO_WRITE}", path)


def compare(baseline: EarlierReport, report: GapReport) -> BaselineChanges:
    _check_scope(baseline, report)
    now = {route.skill: route.rates.all for route in report.routes}
    changes = [
        (name, Change(baseline.routes.get(name, _NO_TRAFFIC), now.get(name, _NO_TRAFFIC)))
        for name in now | baseline.routes
    ]
    moved = [(name, c) for name, c in changes if c.before != c.after and c.difference != 0]
    moved.sort(key=lambda m: (m[1].difference is None, -(m[1].difference or 0), m[0] or ""))
    old, new = baseline.rates, report.rates
    return BaselineChanges(
        baseline.weeks,
        Change(old.all, new.all),
        Change(old.routed, new.routed),
        Change(old.recurring, new.recurring),
        tuple(moved),
    )


def _check_scope(baseline: EarlierReport, report: GapReport) -> None:
    earlier = {"skill": baseline.skill, **baseline.settings}
    for name, now in {"skill": report.skill, **report.settings}.items():
        if (old := earlier.get(name, now)) != now:
            was, is_now = (f"{name} {value}" if value else f"every {name}" for value in (old, now))
            raise BaselineError(
                f"the baseline is for {was}, and this report for {is_now}. "
                "Run with the baseline's options, or write a new baseline with these.",
                baseline.path,
            )


def _name(entry: Any) -> str | None:
    name = entry["skill"]
    if name is None or isinstance(name, str):
        return name
    raise ValueError("a skill's name is not text")


def _rate(figures: Any, prefix: str = "") -> Rate:
    requests, untested = figures[f"{prefix}requests"], figures[f"{prefix}untested"]
    if type(requests) is not int or type(untested) is not int or not 0 <= untested <= requests:
        raise ValueError(f"{prefix}untested is not between 0 and {prefix}requests")
    return Rate(requests, untested)


# Keyed by the field names of `Rates`, which are also the values of --rate.
RATE_NAMES = {
    "all": "untested trigger rate",
    "routed": "routed untested rate",
    "recurring": "recurring untested rate",
}


def gate_failures(name: str, rate: Rate, most: Decimal | None, change: Change | None) -> list[str]:
    """A message per failed gate. `most` is --fail-over; `change` is set for --fail-on-increase."""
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
