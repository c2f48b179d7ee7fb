"""What has changed since an earlier `gaps --json`, and the gates that CI can fail on."""

import json
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from authoring.json_output import JSON_SCHEMA
from authoring.reports.model import (
    BaselineChanges,
    Change,
    GapReport,
    MisrouteChange,
    MisroutedChange,
    UsageChange,
)
from authoring.wording import rate_text
from miner.errors import TrigmineError
from miner.records import Rate, Rates

_HOW_TO_WRITE = "Write one with: trigmine gaps --json > FILE"
_NO_TRAFFIC = Rate(0, 0)
_USES = ("chosen", "after_reply", "by_name")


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
    # Each of these is None if the file does not record it.
    uses: dict[str | None, int] | None
    misroutes: dict[tuple[str | None, str | None], int] | None  # confirmed, by route and rival
    misrouted: int | None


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
            _uses(old["skills"]),
            _misroutes(old["misroutes"]) if "misroutes" in old else None,
            _count(old, "misrouted") if "misrouted" in old else None,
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
    misrouted = baseline.misrouted
    if misrouted is None and baseline.misroutes is not None:
        misrouted = sum(baseline.misroutes.values())
    return BaselineChanges(
        weeks=baseline.weeks,
        all=Change(old.all, new.all),
        routed=Change(old.routed, new.routed),
        recurring=Change(old.recurring, new.recurring),
        routes=tuple(moved),
        usage=_usage_changes(baseline, report),
        usage_counts="requests" if baseline.uses is None else "uses",
        misrouted=MisroutedChange(misrouted, report.misrouted),
        misroutes=_misroute_changes(baseline, report),
        counted_corrections=baseline.misrouted is not None,
    )


def _usage_changes(baseline: EarlierReport, report: GapReport) -> tuple[UsageChange, ...]:
    if baseline.uses is None:
        before = Counter({name: rate.requests for name, rate in baseline.routes.items()})
        after = Counter({route.skill: route.rates.all.requests for route in report.routes})
    else:
        before = Counter(baseline.uses)
        after = Counter({route.skill: route.usage.total for route in report.routes})
    changes = (UsageChange(name, before[name], after[name]) for name in before | after if name)
    return tuple(
        sorted(
            (change for change in changes if change.before != change.after),
            key=lambda c: (bool(c.before and c.after), -abs(c.after - c.before), c.skill),
        )
    )


def _misroute_changes(baseline: EarlierReport, report: GapReport) -> tuple[MisrouteChange, ...]:
    if baseline.misroutes is None:
        return ()
    before = Counter(baseline.misroutes)
    after = Counter({(pair.route, pair.rival): pair.requests for pair in report.misroutes})
    changes = (MisrouteChange(*pair, before[pair], after[pair]) for pair in before | after)
    return tuple(
        sorted(
            (change for change in changes if change.before != change.after),
            key=lambda c: (-abs(c.after - c.before), c.route or "", c.belongs or ""),
        )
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


def _uses(skills: Any) -> dict[str | None, int] | None:
    if not all("usage" in entry for entry in skills):
        return None
    return {_name(entry): sum(_count(entry["usage"], way) for way in _USES) for entry in skills}


def _misroutes(pairs: Any) -> dict[tuple[str | None, str | None], int]:
    # Not `requests`, which holds guesses too in a report of an earlier release.
    return {(_name(p, "route"), _name(p, "belongs")): _count(p, "confirmed") for p in pairs}


def _count(figures: Any, key: str) -> int:
    count = figures[key]
    if type(count) is not int or count < 0:
        raise ValueError(f"{key} is not a count")
    return count


def _name(entry: Any, key: str = "skill") -> str | None:
    name = entry[key]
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
