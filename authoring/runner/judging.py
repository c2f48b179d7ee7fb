"""The convention's rules for one row, given a router's answer."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from authoring.fixtures.document import Entry
from authoring.runner.answers import Answer
from authoring.runner.suites import SetEntry
from miner.evidence.records import match_of

Verdict = Literal["pass", "fail", "error", "unknown", "unavailable"]
VERDICTS: tuple[Verdict, ...] = ("pass", "fail", "error", "unknown")  # any router's


@dataclass(frozen=True, slots=True)
class Row:
    entry: Entry | SetEntry
    expected_skill: str | None
    answer: Answer
    verdict: Verdict
    reason: str | None = None  # on a pass, it is a warning
    passing_runs: int = 0  # of an agent

    @property
    def routed_to(self) -> str | None:
        """Of several skills, the expected one if it is among them."""
        skills = self.answer.skills
        return match_of(self.expected_skill, skills) or next(iter(skills), None)


def judge(
    entry: Entry | SetEntry, answer: Answer, skill: str, floor: float, *, strict: bool = False
) -> Row:
    expected = skill if entry.is_positive else entry.target

    def row(verdict: Verdict, reason: str | None = None, passing_runs: int = 0) -> Row:
        return Row(entry, expected, answer, verdict, reason, passing_runs)

    if answer.error is not None:
        return row("error", answer.error)
    if answer.is_unknown:
        return row("unknown", "not in the logs")
    if answer.runs is not None:
        routes = map(Answer, answer.runs.answered)
        return row(*_majority([judge(entry, one, skill, floor, strict=strict) for one in routes]))
    if not entry.is_positive and skill in answer.skills:
        return row("fail", "a negative routed here")
    if expected is None:
        # A prose target, or none at all, only says "not here".
        says_none = entry.arrow is not None and entry.prose_target is None
        if says_none and answer.skills:
            return row("fail" if strict else "pass", "marked → none, but routed to another skill")
        return row("pass")
    if not match_of(expected, answer.skills):
        return row("fail", "routed elsewhere" if answer.skills else "routed nowhere")
    if answer.confidence is not None and answer.confidence < floor:
        return row("fail", f"confidence is under min_confidence {floor:g}")
    return row("pass")


def _majority(runs: list[Row]) -> tuple[Verdict, str | None, int]:
    """More than half of the answered runs must pass, each by the rules for a single answer."""
    if not runs:
        return "unavailable", "every run timed out", 0
    passes = sum(run.verdict == "pass" for run in runs)
    verdict: Verdict = "pass" if 2 * passes > len(runs) else "fail"
    reason = Counter(run.reason for run in runs if run.verdict == verdict).most_common(1)[0][0]
    return verdict, f"a tie: {reason}" if 2 * passes == len(runs) else reason, passes
