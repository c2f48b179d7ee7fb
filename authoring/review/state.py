"""The state of one skill's review: the next question, the picks, undo, and the writing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from authoring.catalog.skills import Skill
from authoring.fixtures.attribution import Pick
from authoring.fixtures.edit import new_fixture
from authoring.fixtures.rules import MAX_PHRASE_LENGTH, Violation
from authoring.review import writing
from authoring.review.candidates import QueueSource, ReviewContext
from authoring.review.cards import Card
from authoring.review.picks import router_failure
from authoring.review.waiting import close, lacking, picks_of, take_up
from authoring.state.case_records import Case, CaseLabel
from miner.evidence.coverage import Coverage
from miner.ranking.pools import Pools
from miner.records import Answer, Expectation, Pool, Queue

# Likely mistakes come first: they are what a fixture is for.
STAGES: tuple[tuple[Queue, ...], ...] = (("missed", "suspect"), ("positive",), ("negative",))


@dataclass(frozen=True, slots=True)
class _Position:
    answers: tuple[Answer, ...] = ()
    picked: tuple[Case, ...] = ()
    held: tuple[Card, ...] = ()  # asked before any queue: edited, split off, typed or imported
    stage: int = 0


@dataclass(frozen=True, slots=True)
class _Step:
    before: _Position
    decisions: tuple[Case, ...]
    summary: str


class Review:
    def __init__(
        self, context: ReviewContext, skill: Skill, queues: QueueSource, cards: Sequence[Card] = ()
    ):
        self.context = context
        self.skill = skill
        self._workspace = context.workspace
        routes = filter(None, context.traffic.routes)
        self.targets = sorted({*self._workspace.catalog.skills, *routes} - {skill.id})
        self._min_confidence = skill.fixture.min_confidence if skill.fixture else 0.0
        self._scaffold: str | None = None
        self._queues = queues
        self._steps: list[_Step] = []
        self._pools = Pools(context.profiles, context.traffic.personas)
        self._at = _Position(held=tuple(cards))
        self._stages: list[list[Card]] = []
        self._move(self._at)

    def start_fixture(self, min_confidence: float, classifier_version: str) -> None:
        """The settings of the fixture that `write` creates for a skill without one."""
        self._min_confidence = min_confidence
        self._scaffold = new_fixture(self.skill.id, min_confidence, classifier_version)

    def restore(self) -> list[tuple[Pick, Violation]]:
        """Take up the picks that an earlier run left unwritten; return those no longer allowed."""
        kept, dropped = take_up(self.context, self._earlier_picks())
        for case, pick in zip(kept, picks_of(kept), strict=True):
            summary = f'{pick.label} of {pick.skill}: "{pick.phrase}"'
            self._steps.append(_Step(self._at, (case,), summary))
            self._at = replace(self._at, picked=(*self._at.picked, case))
        return dropped

    @property
    def card(self) -> Card | None:
        """The question now; None when none is left."""
        return next(iter(self._at.held or self._stages[self._at.stage]), None)

    @property
    def is_empty(self) -> bool:
        """Whether there is neither a question nor a pick from an earlier run."""
        return self.card is None and not self._earlier_picks()

    @property
    def stage(self) -> int:
        return self._at.stage

    @property
    def left(self) -> list[int]:
        """The candidates left in each stage."""
        return [len(cards) for cards in self._stages]

    @property
    def given_left(self) -> int:
        """The imported or quoted phrases that are left."""
        return sum(not card.is_queued for card in self._at.held)

    @property
    def picks(self) -> list[Pick]:
        return picks_of(self._at.picked)

    @property
    def known(self) -> list[Expectation]:
        return [*self.context.coverage.expectations, *self.picks]

    def coverage_with_picks(self) -> Coverage:
        return self.context.coverage.with_added(self.picks)

    def missing(self) -> tuple[int, int]:
        """The positives and the negatives that the fixture would still lack."""
        return lacking(self.skill.id, self.known)

    def unused_pools(self) -> dict[Pool, list[str]]:
        """The pools that no negative comes from, with their targets. Empty pools are left out."""
        negatives = [
            row for row in self.known if row.skill == self.skill.id and not row.is_positive
        ]
        used = {self._pools.of(self.skill.id, row.target) for row in negatives}
        unused: dict[Pool, list[str]] = {}
        for target in (*self.targets, None):
            if (pool := self._pools.of(self.skill.id, target)) not in used:
                unused.setdefault(pool, []).append(target or "none")
        return unused

    def router_failure(self, pick: Pick) -> str | None:
        floor = self._min_confidence
        if pick.skill != self.skill.id:
            other = self._workspace.catalog.skills.get(pick.skill)
            floor = other.fixture.min_confidence if other and other.fixture else 0
        return router_failure(pick, floor, self.context.traffic)

    def note_offered(self, card: Card) -> None:
        if card.candidate:
            self.context.cases.propose(self._case(card, self.skill.id))

    def decide(self, card: Card, label: CaseLabel, pick: Pick | None = None) -> None:
        """Record a decision on the current card, or on a typed one."""
        case = self.context.cases.decided(self._case(card, self.skill.id), label, pick)
        self.context.cases.append([case])
        answer = None
        if card.candidate and pick:
            answer = Answer(card.candidate, "labelled", pick.route)
        elif card.candidate:
            answer = Answer(card.candidate, "ambiguous" if label == "ambiguous" else "rejected")
        position = self._past(card, answer)
        if pick:
            position = replace(position, picked=(*position.picked, case))
        self._step(position, f'{label}: "{card.phrase}"', (case,))

    def add_counterpart(self, card: Card, pick: Pick) -> None:
        """Extend the last decision to another skill's fixture; one undo takes back both."""
        case = self.context.cases.decided(self._case(card, pick.skill), pick.label, pick)
        self.context.cases.append([case])
        last = self._steps[-1]
        self._steps[-1] = replace(last, decisions=(*last.decisions, case))
        self._at = replace(self._at, picked=(*self._at.picked, case))

    def skip(self, card: Card) -> None:
        answer = Answer(card.candidate, "skipped") if card.candidate else None
        self._step(self._past(card, answer), f'skip: "{card.phrase}"')

    def replace_card(self, cards: Sequence[Card], summary: str) -> None:
        self._step(replace(self._at, held=(*cards, *self._at.held[1:])), summary)

    def next_stage(self) -> bool:
        """Leave this queue for later. False if no other has anything."""
        stage = self._first_stage_from(self._at.stage + 1)
        if stage == self._at.stage or not self._stages[stage]:
            return False
        held = tuple(card for card in self._at.held if not card.is_queued)
        self._step(replace(self._at, stage=stage, held=held), "the jump to the next queue")
        return True

    def undo(self) -> str | None:
        """Take back the last step and say what it was."""
        if not self._steps:
            return None
        self.context.cases.withdraw(self._steps[-1].decisions)
        step = self._steps.pop()
        self._move(step.before)
        return step.summary

    def discard(self) -> None:
        """Withdraw every pick. Rejected and ambiguous clusters stay decided."""
        self._settle(written=(), withdrawn=self.picks)

    def preview(self) -> Iterator[tuple[Skill, writing.Edit]]:
        """What `write` would do now."""
        for skill, picks, scaffold in self._by_fixture():
            yield skill, writing.preview(self._workspace, skill, picks, scaffold)

    def write(self, on_written: Callable[[writing.Edit], None]) -> None:
        """Each fixture is told of at once, since the next may fail.

        Picks for a skill without a readable fixture stay in `picks`.
        """
        for skill, picks, scaffold in self._by_fixture():
            edit = writing.write(self._workspace, skill, picks, scaffold)
            kept = [pick for pick in picks if pick not in edit.refused]
            self._settle(written=kept, withdrawn=list(edit.refused))
            on_written(edit)
        self.context.refresh()

    def _by_fixture(self) -> list[tuple[Skill, list[Pick], str | None]]:
        """The picks for each fixture, this skill's first, with the scaffold of a new one."""
        others = [s for s in self._workspace.catalog.skills.values() if s.id != self.skill.id]
        return [
            (skill, own, self._scaffold if skill is self.skill else None)
            for skill in (self.skill, *(other for other in others if other.fixture))
            if (own := [pick for pick in self.picks if pick.skill == skill.id])
        ]

    def _settle(self, written: Sequence[Pick], withdrawn: Sequence[Pick]) -> None:
        """Close these picks' cases as the review ends."""
        self._at = replace(
            self._at, picked=close(self.context, self._at.picked, written, withdrawn)
        )

    def _earlier_picks(self) -> list[Case]:
        """Whole prompts are left to triage, which writes the trigger sets."""
        waiting = self.context.cases.unwritten(self.skill.id)
        return [case for case in waiting if len(case.unmasked_phrase) <= MAX_PHRASE_LENGTH]

    def _case(self, card: Card, skill: str) -> Case:
        return card.case(self.context.cases, skill, review=self.skill.id)

    def _past(self, card: Card, answer: Answer | None) -> _Position:
        held = self._at.held[1:] if card is self.card else self._at.held
        answers = (*self._at.answers, answer) if answer else self._at.answers
        return replace(self._at, held=held, answers=answers)

    def _step(self, position: _Position, summary: str, decisions: tuple[Case, ...] = ()) -> None:
        self._steps.append(_Step(self._at, decisions, summary))
        self._move(position)

    def _move(self, position: _Position) -> None:
        queues = self._queues(position.answers)
        self._stages = []
        for stage in STAGES:
            candidates = [candidate for queue in stage for candidate in queues.get(queue, ())]
            if len(stage) > 1:
                candidates.sort(key=lambda candidate: -candidate.score)
            self._stages.append(self.context.card_maker.cards(candidates))
        self._at = replace(position, stage=self._first_stage_from(position.stage))

    def _first_stage_from(self, start: int) -> int:
        order = [(start + offset) % len(STAGES) for offset in range(len(STAGES))]
        return next((stage for stage in order if self._stages[stage]), order[0])
