"""The convention's rules for one row, given a router's answer."""

from dataclasses import dataclass
from typing import Literal

from authoring.fixtures.document import Entry
from authoring.runner.answers import Answer

Verdict = Literal["pass", "fail", "error", "unknown"]
VERDICTS: tuple[Verdict, ...] = ("pass", "fail", "error", "unknown")


@dataclass(frozen=True, slots=True)
class Row:
    entry: Entry
    expected_skill: str | None
    answer: Answer
    verdict: Verdict
    reason: str | None = None  # on a pass, it is a warning

    @property
    def routed_to(self) -> str | None:
        """Of several skills, the expected one if it is among them."""
        skills = self.answer.skills
        return self.expected_skill if self.expected_skill in skills else next(iter(skills), None)


def judge(entry: Entry, answer: Answer, skill: str, floor: float, *, strict: bool = False) -> Row:
    expected = skill if entry.is_positive else entry.target

    def row(verdict: Verdict, reason: str | None = None) -> Row:
        return Row(entry, expected, answer, verdict, reason)

    if answer.error is not None:
        return row("error", answer.error)
    if answer.is_unknown:
        return row("unknown", "not in the logs")
    if not entry.is_positive and skill in answer.skills:
        return row("fail", "a negative routed here")
    if expected is None:
        # A prose target, or none at all, only says "not here".
        says_none = entry.arrow is not None and entry.prose_target is None
        if says_none and answer.skills:
            return row("fail" if strict else "pass", "marked → none, but routed to another skill")
        return row("pass")
    if expected not in answer.skills:
        return row("fail", "routed elsewhere" if answer.skills else "routed nowhere")
    if answer.confidence is not None and answer.confidence < floor:
        return row("fail", f"confidence is under min_confidence {floor:g}")
    return row("pass")
