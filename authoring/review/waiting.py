"""Picks that are on record and not yet in a fixture."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from authoring.fixtures.attribution import Pick
from authoring.fixtures.rules import MAX_PHRASE_LENGTH, MIN_PHRASES, Violation
from authoring.review.candidates import ReviewContext
from authoring.review.picks import is_among, violations
from authoring.state.case_records import Case
from miner.records import Expectation


def picks_of(cases: Iterable[Case]) -> list[Pick]:
    return [case.pick for case in cases if case.pick]


def is_whole(pick: Pick) -> bool:
    """Whether it is too long for a fixture, and so bound for the skill's trigger set."""
    return len(pick.phrase) > MAX_PHRASE_LENGTH


def lacking(skill: str, rows: Iterable[Expectation]) -> tuple[int, int]:
    """The positives and the negatives that a fixture with these rows would still need."""
    counts = Counter(row.is_positive for row in rows if row.skill == skill)
    return max(0, MIN_PHRASES - counts[True]), max(0, MIN_PHRASES - counts[False])


def take_up(
    context: ReviewContext, waiting: Sequence[Case]
) -> tuple[list[Case], list[tuple[Pick, Violation]]]:
    """The picks of earlier runs that still wait, and those that the rules no longer allow."""
    rows = context.coverage.expectations
    kept: list[Case] = []
    dropped = []
    for case, pick in zip(waiting, picks_of(waiting), strict=True):
        # A new mark can make a phrase too long, and nobody chose that one for a trigger set.
        was_whole = len(case.unmasked_phrase) > MAX_PHRASE_LENGTH
        found = [] if was_whole else violations(pick, [*rows, *picks_of(kept)])
        if is_among(pick, rows):
            context.cases.append([replace(case, written=True)])
        elif is_among(pick, picks_of(kept)):  # two people made the same pick
            context.cases.withdraw([case])
        elif broken := [violation for violation in found if violation.blocking]:
            context.cases.withdraw([case])
            dropped.append((pick, broken[0]))
        else:
            kept.append(case)
    return kept, dropped


def close(
    context: ReviewContext,
    cases: Sequence[Case],
    written: Sequence[Pick],
    withdrawn: Sequence[Pick],
) -> tuple[Case, ...]:
    """Record what became of these picks; returns the cases that still wait."""
    context.cases.append([replace(case, written=True) for case in cases if case.pick in written])
    context.cases.withdraw([case for case in cases if case.pick in withdrawn])
    return tuple(case for case in cases if case.pick not in (*written, *withdrawn))
