"""What every review shares: answers and their picks, undo, and writing the picks to their files.

Each decision is recorded immediately. No fixture or trigger set changes before `write`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from authoring.catalog.skills import Skill
from authoring.fixtures.attribution import Pick
from authoring.fixtures.rules import MAX_PHRASE_LENGTH, Violation, missing_counts
from authoring.json_output import Json, with_schema
from authoring.review import writing
from authoring.review.candidates import ReviewContext
from authoring.review.cards import Card
from authoring.review.finding import ReviewScope, alike_cards, matching_cards
from authoring.review.near_misses import near_misses
from authoring.review.picks import broken_rule, is_among, is_whole_prompt, needs_json, pick_json
from authoring.state.case_records import CATALOG, Case
from authoring.wording import plural, shortened
from miner.errors import TrigmineError, did_you_mean
from miner.records import Answer, Candidate, Cluster, Expectation

CHECKLIST_SIZE = 7
MOST_FOUND = 200  # the cards of one search
# The convention's longest list, for its broadest skill. More rewordings would only repeat a test.
_FULL_LIST = 12


@dataclass(frozen=True, slots=True)
class Position:
    """A review's progress through its cards. Undo restores an earlier one."""

    answered: tuple[tuple[Card, Answer], ...] = ()
    held: tuple[Card, ...] = ()  # found, edited, split or imported cards; asked before any queue
    stage: int = 0  # in the review of one skill

    @property
    def answers(self) -> list[Answer]:
        return [answer for _, answer in self.answered]

    def has_answer(self, cluster: Cluster | None) -> bool:
        """The leader is compared too, since the halves of a split cluster share its id."""
        answered = (answer.candidate.cluster for _, answer in self.answered)
        return cluster is not None and any(
            (other.id, other.phrase) == (cluster.id, cluster.phrase) for other in answered
        )

    def after(self, card: Card, answer: Answer | None) -> Position:
        """The position once the card is dealt with. A card from outside the logs has no answer."""
        moved = replace(self, answered=(*self.answered, (card, answer))) if answer else self
        left = (one for one in self.held if one is not card and not moved.has_answer(one.cluster))
        return replace(moved, held=tuple(left))


@dataclass(frozen=True, slots=True)
class Answered:
    """The picks that an answer adds, and the picks that the fixture rules refuse."""

    picks: tuple[Pick, ...]
    refused: dict[Pick, Violation]

    def to_dict(self) -> Json:
        refused = [pick_json(pick) | {"why": rule.message} for pick, rule in self.refused.items()]
        return with_schema({"picks": list(map(pick_json, self.picks)), "refused": refused})


@dataclass(frozen=True, slots=True)
class PendingWrite:
    """The picks for one file: a skill's fixture, or its trigger set."""

    skill: Skill
    path: str  # as shown to the user
    picks: tuple[Pick, ...]
    needs: tuple[int, int]  # the positives and the negatives that the fixture will still lack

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

    def to_dict(self) -> Json:
        def entry(pending: PendingWrite) -> Json:
            return {
                "skill": pending.skill.id,
                "path": pending.path,
                "positives": pending.counts[0],
                "negatives": pending.counts[1],
                "needs": needs_json(pending.needs),
            }

        return with_schema({"written": list(map(entry, self.written))})


@dataclass(frozen=True, slots=True)
class _Step:
    summary: str
    decisions: tuple[Case, ...]
    before: Position


class Review(ABC):
    def __init__(self, context: ReviewContext, skill: str | None, *, revisit: bool) -> None:
        """`skill` is the one under review, or None for the whole catalog."""
        self.context = context
        self._workspace, self._cases = context.workspace, context.cases
        self._reviewed, self._revisit = skill, revisit
        self._position = Position()
        self._steps: list[_Step] = []
        self._picked: list[Case] | None = None  # None until earlier runs' picks are restored

    @abstractmethod
    def to_dict(self) -> Json:
        """The cards that are left."""

    @abstractmethod
    def tests_from(self, card: Card, belongs: str | None, *, keep: bool = False) -> list[Pick]:
        """The picks that this answer would make, before the rules are applied."""

    @abstractmethod
    def _decided(self) -> set[str]:
        """The key digests that this review does not ask about, by the decisions on record."""

    @abstractmethod
    def _earlier_picks(self) -> list[Case]:
        """The recorded but unwritten picks that this review takes over."""

    @property
    def picks(self) -> list[Pick]:
        """The picks that are not written yet, from this run or an earlier one."""
        return _picks_of(self._unwritten())

    @property
    def new_picks(self) -> list[Pick]:
        """This run's picks that are not written yet."""
        return _picks_of(case for case in self._unwritten() if case.run == self._cases.run)

    @property
    def known(self) -> list[Expectation]:
        """The rows that the fixtures would hold after `write`."""
        picks = (pick for pick in self.picks if not is_whole_prompt(pick))
        return [*self.context.coverage.expectations, *picks]

    def missing(self, skill: str) -> tuple[int, int]:
        """The positives and the negatives that the skill's fixture would lack after `write`."""
        own = (row for row in self.known if row.skill == skill)
        return missing_counts(own, self._workspace.settings.floors)

    def search(self, text: str) -> int:
        """Ask next about the undecided requests that hold the words of `text`. Returns how many."""
        if found := self._matching(text):
            held = (*found, *self._held_outside_search())
            self._push_step("the search", replace(self._position, held=held))
        return len(found)

    def leave_search(self) -> None:
        """Drop the matches that are left."""
        held = self._held_outside_search()
        self._push_step("leaving the search", replace(self._position, held=held))

    @property
    def matches_left(self) -> int:
        return sum(card.is_found for card in self._position.held)

    def alike(self, card: Card, limit: int = CHECKLIST_SIZE) -> list[Card]:
        """The undecided requests that say much the same as the card's, the most alike first."""
        return alike_cards(self.context, card, self._scope(), limit)

    def answer_alike(
        self, cards: Sequence[Card], skill: str | None, *, whole: bool = False
    ) -> Answered:
        """Say that all these cards belong to `skill`, or to none. One undo takes them back.

        Each gets a label. It also becomes a test where the rules allow, until the list holds 12.
        With `whole`, a prompt that is too long for a fixture goes to the trigger set.
        """
        belongs = self._resolve_skill(skill)
        tests = [(card, self.tests_from(card, belongs, keep=True)) for card in cards]
        summary = f"the {plural(len(cards), 'ticked request')}"
        return self._label(tests, belongs, summary, whole=whole, full_at=_FULL_LIST)

    def near_misses(self, skill: str, limit: int = CHECKLIST_SIZE) -> list[Pick]:
        """Possible negatives of the skill, the nearest first.

        They are requests labelled as belonging elsewhere or nowhere. In the skill's own review, its
        queue of near misses follows, once the fixture has enough positives.
        """
        found = self._skills().get(skill) or self._workspace.skill(skill)
        known, labelled = self.known, near_misses(self.context, found.id, revisit=self._revisit)
        picks: list[Pick] = []
        for pick in chain(labelled, self._queued_negatives(found.id)):
            if not broken_rule(pick, [*known, *picks]):
                picks.append(pick)
            if len(picks) >= limit:
                break
        return picks

    def add_near_misses(self, picks: Sequence[Pick]) -> None:
        """Take these picks of `near_misses`. One undo takes them back."""
        position, tests = self._position, []
        for pick in picks:
            queued = self._queued_negatives(pick.skill).get(pick)
            card = queued or self.context.card_maker.logged(pick.phrase)
            if not (card and card.candidate) or pick.is_positive:
                raise TrigmineError("This pick is not from near_misses(). Take one from there.")
            if queued:
                position = position.after(card, Answer(card.candidate, "labelled", pick.target))
            tests.append(self._cases.decided(self._case(card, pick.skill), pick.label, pick))
        if tests:
            self._push_step(f"the {plural(len(tests), 'ticked negative')}", position, tests)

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
        self._picked = [case for case in self._unwritten() if case not in step.decisions]
        self._move(step.before)
        return step.summary

    def discard(self, picks: Sequence[Pick]) -> None:
        """Withdraw these picks. Labels, and rejected or ambiguous clusters, stay on record."""
        self._close(written=(), withdrawn=picks)

    def batches(self) -> list[PendingWrite]:
        """The picks, by the file that each would go to. A fixture that is unreadable gets none."""
        picks, found = self.picks, []
        show_path = self._workspace.show_path
        for skill in self._skills().values():
            if not (own := [pick for pick in picks if pick.skill == skill.id]):
                continue
            needs = self.missing(skill.id)
            rows = tuple(pick for pick in own if not is_whole_prompt(pick))
            if rows and not skill.fixture_error:
                found.append(PendingWrite(skill, show_path(skill.fixture_path), rows, needs))
            if prompts := tuple(filter(is_whole_prompt, own)):
                path = writing.trigger_set_path(self._workspace, skill)
                found.append(PendingWrite(skill, show_path(path), prompts, needs))
        return found

    def preview(self, pending: PendingWrite) -> writing.Edit:
        """What `write` would do to a fixture now."""
        skill = pending.skill
        return writing.preview(self._workspace, skill, pending.picks, self._scaffold(skill))

    def write(self, on_written: Callable[[writing.Edit], None] | None = None) -> WriteOutcome:
        """Write the picks. A skill without a fixture gets one, however few they are.

        `on_written` is called right after each file is written, since the next write may fail.
        Without it, a pick that breaks a rule is reported as a warning.
        """
        written = []
        for pending in self.batches():
            skill, picks = pending.skill, pending.picks
            edit = writing.write(self._workspace, skill, picks, self._scaffold(skill))
            self._close([pick for pick in picks if pick not in edit.refused], edit.refused)
            if on_written:
                on_written(edit)
            else:
                self._warn_left_out(edit.refused.items())
            if edit.added:
                written.append(replace(pending, picks=edit.added))
        self.context.refresh()
        return WriteOutcome(tuple(written))

    def _label(
        self,
        tests: Sequence[tuple[Card, Sequence[Pick]]],
        belongs: str | None,
        summary: str,
        *,
        whole: bool = False,
        full_at: int | None = None,
    ) -> Answered:
        """In one step, label each card and take those of its picks that the rules allow."""
        position, known = self._position, self.known
        decisions, picks, refused = [], [], {}
        for card, own in tests:
            answer = Answer(self._require_unanswered(card, position), "labelled", belongs)
            position = position.after(card, answer)
            label = self._case(card, CATALOG)
            decisions.append(self._cases.decided(label, "belongs", belongs=belongs))
            for pick in (pick for pick in own if not is_among(pick, known)):
                if broken := broken_rule(pick, known, whole=whole) or _if_full(
                    pick, known, full_at
                ):
                    refused[pick] = broken
                    continue
                decisions.append(
                    self._cases.decided(self._case(card, pick.skill), pick.label, pick)
                )
                picks.append(pick)
                known += [] if is_whole_prompt(pick) else [pick]
        if decisions:
            self._push_step(summary, position, decisions)
        return Answered(tuple(picks), refused)

    def _require_unanswered(self, card: Card, position: Position) -> Candidate:
        if card.candidate is None:
            raise TrigmineError("This card is not from the logs. Take one that the review offers.")
        if position.has_answer(card.cluster):
            raise TrigmineError("This card is already answered. To change that, call undo() first.")
        return card.candidate

    def _case(self, card: Card, skill: str) -> Case:
        return card.case(self._cases, skill, review=self._reviewed or skill)

    def _id(self, name: str | None) -> str | None:
        """The catalog's name for a skill, which the logs may spell without its plugin."""
        return name and (self._workspace.catalog.id_of(name) or name)

    def _resolve_skill(self, skill: str | None) -> str | None:
        names = [*self._skills(), *filter(None, self.context.traffic.routes)]
        if not skill or (skill == "none" and skill not in names):
            return None
        if self._id(skill) not in names:
            self._workspace.warn(
                f"No skill is named {skill!r}. {did_you_mean(skill, names)}"
                "The label is kept, and makes no test."
            )
        return self._workspace.mask(self._id(skill) or skill)

    def _scope(self) -> ReviewScope:
        """What was answered or skipped in this run counts as decided too."""
        decided = self._decided().union(*(card.digests for card, _ in self._position.answered))
        return ReviewScope(self._reviewed, decided, self._revisit)

    def _matching(self, text: str) -> list[Card]:
        return matching_cards(self.context, text, self._scope(), MOST_FOUND)

    def _held_outside_search(self) -> tuple[Card, ...]:
        return tuple(card for card in self._position.held if not card.is_found)

    def _queued_negatives(self, skill: str) -> dict[Pick, Card]:
        """The cards that the ranking offers as the skill's negatives, by the pick of each."""
        return {}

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
        for case, pick in zip(self._unwritten(), self.picks, strict=True):
            summary = f'{pick.label} of {pick.skill}: "{pick.phrase}"'
            self._steps.append(_Step(summary, (case,), self._position))

    def _move(self, position: Position) -> None:
        self._position = position

    def _skills(self) -> Mapping[str, Skill]:
        """The skills whose files may be written, in order."""
        return self._workspace.catalog.skills

    def _scaffold(self, skill: Skill) -> str | None:
        """The text from which the skill's fixture would be created, if not the default."""
        return None

    def _unwritten(self) -> list[Case]:
        """The cases of the unwritten picks.

        Earlier picks are restored only on first use, since listing cards must change nothing.
        """
        if self._picked is None:
            self._warn_left_out(self.restore())
        return self._picked or []

    def _record(self, decisions: Sequence[Case]) -> None:
        if decisions:
            unwritten = self._unwritten()
            self._cases.append(decisions)
            self._picked = [*unwritten, *(case for case in decisions if case.pick)]

    def _close(self, written: Collection[Pick], withdrawn: Collection[Pick]) -> None:
        unwritten = self._unwritten()
        self._cases.append(
            [replace(case, written=True) for case in unwritten if case.pick in written]
        )
        self._cases.withdraw([case for case in unwritten if case.pick in withdrawn])
        self._picked = [case for case in unwritten if case.pick not in (*written, *withdrawn)]

    def _warn_left_out(self, refused: Iterable[tuple[Pick, Violation]]) -> None:
        for pick, broken in refused:
            self._workspace.warn(
                f'Left out of {pick.skill}: "{shortened(pick.phrase, 120)}". {broken.message}'
            )


def _if_full(pick: Pick, known: Iterable[Expectation], size: int | None) -> Violation | None:
    same = sum((row.skill, row.is_positive) == (pick.skill, pick.is_positive) for row in known)
    if size is None or same < size or is_whole_prompt(pick):
        return None
    return Violation("list_full", f"The list has {size} phrases or more already.", "")


def _picks_of(cases: Iterable[Case]) -> list[Pick]:
    return [case.pick for case in cases if case.pick]
