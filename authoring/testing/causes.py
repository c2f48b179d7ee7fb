"""A run's failures by cause. One fault in a router can fail every test, and this shows it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from authoring.testing.judging import JudgedRow
from authoring.wording import shortened
from miner.records import failure_of

CauseName = Literal[
    "no route", "another skill", "right skill, under the confidence floor", "router error"
]
_LONGEST_DETAIL = 160


@dataclass(frozen=True, slots=True)
class FailureCause:
    cause: CauseName
    tests: int
    detail: str  # what most of them have in common; may be empty


def causes_of(failures: Iterable[JudgedRow], skills: Collection[str]) -> tuple[FailureCause, ...]:
    """The commonest first. `skills` are the names in the catalog."""
    by_cause: defaultdict[CauseName, list[JudgedRow]] = defaultdict(list)
    for row in failures:
        by_cause[_cause_of(row)].append(row)
    found = (
        FailureCause(cause, len(by_cause[cause]), _detail(cause, by_cause[cause], skills))
        for cause in get_args(CauseName)
        if cause in by_cause
    )
    return tuple(sorted(found, key=lambda one: -one.tests))


def _cause_of(row: JudgedRow) -> CauseName:
    if row.verdict != "fail" or not (decision := row.answer.decision):
        return "router error"
    if failure_of(row.expected, decision) == "low confidence":
        return "right skill, under the confidence floor"
    return "another skill" if _took_it(row) else "no route"


def _took_it(row: JudgedRow) -> str | None:
    """The skill that a failing row went to. For an agent, the commonest in its runs."""
    assert row.answer.decision
    runs = row.answer.runs.answered if row.answer.runs else [row.answer.decision.skills]
    if not row.expected.is_positive and any(row.expected.skill in run for run in runs):
        return row.expected.skill
    wrong = (run[0] if run else None for run in runs if row.expected.route not in run)
    return next((skill for skill, _ in Counter(wrong).most_common(1)), row.routed_to)


def _detail(cause: CauseName, rows: Sequence[JudgedRow], skills: Collection[str]) -> str:
    if cause == "right skill, under the confidence floor":
        decisions = (row.answer.decision for row in rows)
        highest = max(one.confidence or 0 for one in decisions if one)
        lowest = min(row.expected.min_confidence for row in rows)
        return f"confidences reach {highest:g}, and min_confidence starts at {lowest:g}"
    if cause == "router error":
        details = [shortened(row.reason or "", _LONGEST_DETAIL) for row in rows]
    elif cause == "no route":
        details = [f"meant for {row.expected.route or 'no skill'}" for row in rows]
    else:
        details = [_mix_up(row.expected.route, _took_it(row) or "", skills) for row in rows]
    ((commonest, count),) = Counter(details).most_common(1)
    if count == len(rows):
        return commonest
    return f"{count:,} of them: {commonest}" if count > 1 else ""


def _mix_up(expected: str | None, got: str, skills: Collection[str]) -> str:
    if got in skills:
        return f"went to {got}, not to {expected or 'no skill'}"
    if expected and expected in got:
        before, _, after = got.partition(expected)
        return f'the router writes the right name as "{before}NAME{after}"'
    if expected and _letters(expected) == _letters(got):
        return "the router writes the right name with other case or punctuation"
    return "the router names a skill that the catalog lacks"


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
