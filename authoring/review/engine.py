"""What every review shares: the list of picks, undo, and writing the picks to their files.

Each decision is recorded immediately. No fixture or trigger set changes before `write`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from authoring.catalog.skills import Skill
from authoring.fixtures.attribution import Pick
from authoring.fixtures.edit import new_fixture
from authoring.fixtures.rules import MAX_PHRASE_LENGTH, Violation
from authoring.json_output import Json, with_schema
from authoring.review import writing
from authoring.review.candidates import ReviewContext
from authoring.review.fixture_settings import default_confidence, default_version
from authoring.review.picks import broken_rule, is_among, is_whole_prompt, missing_counts
from authoring.state.case_records import Case
from authoring.wording import shortened
from miner.records import Expectation

# A review's progress through its cards. It must be immutable, since undo restores an earlier one.
Position = TypeVar("Position")


@dataclass(frozen=True, slots=True)
class PendingWrite:
    """The picks for one file: a skill's fixture, or its trigger set."""

    skill: Skill
    path: str  # as shown to the user
    picks: tuple[Pick, ...]
    needs: tuple[int, int] = (0, 0)  # positives and negatives still needed to create the fixture

    @property
    def is_ready(self) -> bool:
        return not any(self.needs) and not self.skill.fixture_error

    @property
    def is_trigger_set(self) -> bool:
        return is_whole_prompt(self.picks[0])

    @property
    def counts(self) -> tuple[int, int]:
        positives = sum(pick.is_positive for pick in self.picks)
        return positives, len(self.picks) - positives


@dataclass(frozen=True, slots=True)
class WriteOutcome:
    written: tuple[PendingWrite, ...]
    waiting: tuple[PendingWrite, ...]

    def to_dict(self) -> Json:
        def entry(pending: PendingWrite) -> Json:
            return {
                "skill": pending.skill.id,
                "path": pending.path,
                "positives": pending.counts[0],
                "negatives": pending.counts[1],
                "needs": {"positives": pending.needs[0], "negatives": pending.needs[1]},
            }

        written, waiting = (list(map(entry, each)) for each in (self.written, self.waiting))
        return with_schema({"written": written, "waiting": waiting})


@dataclass(frozen=True, slots=True)
class _Step(Generic[Position]):
    summary: str
    decisions: tuple[Case, ...]
    before: Position


class Review(ABC, Generic[Position]):
    def __init__(self, context: ReviewContext, position: Position) -> None:
        self.context = context
        self._workspace, self._cases = context.workspace, context.cases
        self._position = position
        self._steps: list[_Step[Position]] = []
        self._picked: list[Case] | None = None  # None until earlier runs' picks are restored

    @abstractmethod
    def to_dict(self) -> Json:
        """The cards that are left."""

    @abstractmethod
    def _earlier_picks(self) -> list[Case]:
        """The recorded but unwritten picks that this review takes over."""

    @property
    def picks(self) -> list[Pick]:
        """The picks that are not written yet, from this run or an earlier one."""
        return _picks_of(self._waiting())

    @property
    def new_picks(self) -> list[Pick]:
        """This run's picks that are not written yet."""
        return _picks_of(case for case in self._waiting() if case.run == self._cases.run)

    @property
    def known(self) -> list[Expectation]:
        """The rows that the fixtures would hold after `write`."""
        picks = (pick for pick in self.picks if not is_whole_prompt(pick))
        return [*self.context.coverage.expectations, *picks]

    def restore(self) -> list[tuple[Pick, Violation]]:
        """Take over earlier runs' unwritten picks. Returns any dropped for breaking a rule."""
        rows, dropped = self.context.coverage.expectations, []
        self._picked = []
        earlier = self._earlier_picks()
        for case, pick in zip(earlier, _picks_of(earlier), strict=True):
            # Use the recorded length: a new mask pattern can make a phrase too long for a fixture,
            # and nobody chose to put such a phrase in a trigger set.
            was_whole = len(case.unmasked_phrase) > MAX_PHRASE_LENGTH
            if is_among(pick, rows):
                self._cases.append([replace(case, written=True)])
            elif is_among(pick, self.picks):  # two people made the same pick
                self._cases.withdraw([case])
            elif not was_whole and (broken := broken_rule(pick, [*rows, *self.picks])):
                self._cases.withdraw([case])
                dropped.append((pick, broken))
            else:
                self._picked.append(case)
        return dropped

    def undo(self) -> str | None:
        """Undo the last step and return its summary. Tests that are already written stay."""
        if not self._steps:
            return None
        self._cases.withdraw(self._steps[-1].decisions)
        step = self._steps.pop()
        self._picked = [case for case in self._waiting() if case not in step.decisions]
        self._move(step.before)
        return step.summary

    def discard(self, picks: Sequence[Pick]) -> None:
        """Withdraw these picks. Labels, and rejected or ambiguous clusters, stay on record."""
        self._close(written=(), withdrawn=picks)

    def batches(self) -> list[PendingWrite]:
        """The picks, by the file that each would go to."""
        picks, found = self.picks, []
        show_path = self._workspace.show_path
        for skill in self._skills():
            own = [pick for pick in picks if pick.skill == skill.id]
            if rows := tuple(pick for pick in own if not is_whole_prompt(pick)):
                needs = (0, 0) if skill.fixture_path.exists() else missing_counts(skill.id, rows)
                found.append(PendingWrite(skill, show_path(skill.fixture_path), rows, needs))
            if prompts := tuple(filter(is_whole_prompt, own)):
                path = writing.trigger_set_path(self._workspace, skill)
                found.append(PendingWrite(skill, show_path(path), prompts))
        return found

    def preview(self, pending: PendingWrite) -> writing.Edit:
        """What `write` would do to a fixture now."""
        skill = pending.skill
        return writing.preview(self._workspace, skill, pending.picks, self._scaffold(skill))

    def write(self, on_written: Callable[[writing.Edit], None] | None = None) -> WriteOutcome:
        """Write the picks. For a skill without a fixture, they wait until there are enough for one.

        `on_written` is called right after each file is written, since the next write may fail.
        Without it, a pick that breaks a rule is reported as a warning.
        """
        written = []
        for pending in filter(lambda pending: pending.is_ready, self.batches()):
            skill, picks = pending.skill, pending.picks
            if pending.is_trigger_set:
                edit = writing.write_trigger_set(self._workspace, skill, picks)
            else:
                edit = writing.write(self._workspace, skill, picks, self._scaffold(skill))
            self._close([pick for pick in picks if pick not in edit.refused], edit.refused)
            if on_written:
                on_written(edit)
            else:
                self._warn_left_out(edit.refused.items())
            if edit.added:
                written.append(replace(pending, picks=edit.added))
        self.context.refresh()
        return WriteOutcome(tuple(written), tuple(self.batches()))

    def _push_step(self, summary: str, position: Position, decisions: Sequence[Case] = ()) -> None:
        self._record(decisions)
        self._steps.append(_Step(summary, tuple(decisions), self._position))
        self._move(position)

    def _extend_step(self, decision: Case) -> None:
        """Add to the last step, so that one undo reverts both."""
        self._record([decision])
        last = self._steps[-1]
        self._steps[-1] = replace(last, decisions=(*last.decisions, decision))

    def _allow_undo_of_restored(self) -> None:
        for case, pick in zip(self._waiting(), self.picks, strict=True):
            summary = f'{pick.label} of {pick.skill}: "{pick.phrase}"'
            self._steps.append(_Step(summary, (case,), self._position))

    def _move(self, position: Position) -> None:
        self._position = position

    def _skills(self) -> Iterable[Skill]:
        """The skills whose files may be written, in order."""
        return self._workspace.catalog.skills.values()

    def _scaffold(self, skill: Skill) -> str:
        """The text of an empty fixture, used if the skill has no fixture yet."""
        return new_fixture(
            skill.id, default_confidence(skill), default_version(self._workspace, skill)
        )

    def _waiting(self) -> list[Case]:
        """The cases of the unwritten picks.

        Earlier picks are restored only on first use, since listing cards must change nothing.
        """
        if self._picked is None:
            self._warn_left_out(self.restore())
        return self._picked or []

    def _record(self, decisions: Sequence[Case]) -> None:
        if decisions:
            waiting = self._waiting()
            self._cases.append(decisions)
            self._picked = [*waiting, *(case for case in decisions if case.pick)]

    def _close(self, written: Collection[Pick], withdrawn: Collection[Pick]) -> None:
        waiting = self._waiting()
        self._cases.append(
            [replace(case, written=True) for case in waiting if case.pick in written]
        )
        self._cases.withdraw([case for case in waiting if case.pick in withdrawn])
        self._picked = [case for case in waiting if case.pick not in (*written, *withdrawn)]

    def _warn_left_out(self, refused: Iterable[tuple[Pick, Violation]]) -> None:
        for pick, broken in refused:
            self._workspace.warn(
                f'Left out of {pick.skill}: "{shortened(pick.phrase, 120)}". {broken.message}'
            )


def _picks_of(cases: Iterable[Case]) -> list[Pick]:
    return [case.pick for case in cases if case.pick]
