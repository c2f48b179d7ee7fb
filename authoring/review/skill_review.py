"""The review of one skill, for `suggest`, `init` and `import`: which card comes next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from authoring.catalog.skills import Skill
from authoring.fixtures.attribution import Pick
from authoring.fixtures.edit import new_fixture
from authoring.fixtures.rules import MAX_PHRASE_LENGTH, Violation
from authoring.json_output import Json, with_schema
from authoring.review.candidates import QueueSource, ReviewContext, card_json
from authoring.review.cards import Card
from authoring.review.engine import Review
from authoring.review.picks import missing_counts, router_failure
from authoring.review.writing import require_folder
from authoring.state.case_records import Case, CaseLabel
from miner.evidence.coverage import Coverage
from miner.ranking.pools import Pools
from miner.records import Answer, Pool, Queue

# Likely misroutes come first, since catching them is the purpose of a fixture.
STAGES: tuple[tuple[Queue, ...], ...] = (("missed", "suspect"), ("positive",), ("negative",))


@dataclass(frozen=True, slots=True)
class _Position:
    answers: tuple[Answer, ...] = ()
    held: tuple[Card, ...] = ()  # edited, split, typed or imported cards; asked before any queue
    stage: int = 0


class SkillReview(Review[_Position]):
    def __init__(
        self, context: ReviewContext, skill: Skill, queues: QueueSource, cards: Sequence[Card] = ()
    ):
        super().__init__(context, _Position(held=tuple(cards)))
        require_folder(skill)
        self.skill = skill
        routes = filter(None, context.traffic.routes)
        self.targets = sorted({*self._workspace.catalog.skills, *routes} - {skill.id})
        self._min_confidence = skill.fixture.min_confidence if skill.fixture else 0.0
        self._own_scaffold: str | None = None
        self._queues = queues
        self._pools = Pools(context.profiles, context.traffic.personas)
        self._stages: list[list[Card]] = []
        self._move(self._position)

    def start_fixture(self, min_confidence: float, classifier_version: str) -> None:
        """Choose the settings of the fixture that `write` creates for a skill without one."""
        self._min_confidence = min_confidence
        self._own_scaffold = new_fixture(self.skill.id, min_confidence, classifier_version)

    def restore(self) -> list[tuple[Pick, Violation]]:
        dropped = super().restore()
        self._allow_undo_of_restored()
        return dropped

    def to_dict(self) -> Json:
        cards = [card_json(card) for stage in self._stages for card in stage]
        return with_schema({"skill": self.skill.id, "cards": cards})

    @property
    def card(self) -> Card | None:
        """The current card, or None when none is left."""
        return next(iter(self._position.held or self._stages[self._position.stage]), None)

    @property
    def is_empty(self) -> bool:
        """Whether there is neither a question nor a pick from an earlier run."""
        return self.card is None and not self._earlier_picks()

    @property
    def stage(self) -> int:
        return self._position.stage

    @property
    def left(self) -> list[int]:
        """The number of candidates left in each stage."""
        return [len(cards) for cards in self._stages]

    @property
    def imported_or_quoted_left(self) -> int:
        """The number of imported or quoted phrases that are left."""
        return sum(not card.is_queued for card in self._position.held)

    def coverage_with_picks(self) -> Coverage:
        return self.context.coverage.with_added(self.picks)

    def missing(self) -> tuple[int, int]:
        """The positives and the negatives that the fixture would still lack."""
        return missing_counts(self.skill.id, self.known)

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
            self._cases.propose(self._case(card, self.skill.id))

    def decide(self, card: Card, label: CaseLabel, pick: Pick | None = None) -> None:
        """Record a decision on the current card, or on a typed one."""
        case = self._cases.decided(self._case(card, self.skill.id), label, pick)
        answer = None
        if card.candidate and pick:
            answer = Answer(card.candidate, "labelled", pick.route)
        elif card.candidate:
            answer = Answer(card.candidate, "ambiguous" if label == "ambiguous" else "rejected")
        self._push_step(f'{label}: "{card.phrase}"', self._position_after(card, answer), [case])

    def add_counterpart(self, card: Card, pick: Pick) -> None:
        """Extend the last decision to another skill's fixture; one undo reverts both."""
        case = self._cases.decided(self._case(card, pick.skill), pick.label, pick)
        self._extend_step(case)

    def skip(self, card: Card) -> None:
        answer = Answer(card.candidate, "skipped") if card.candidate else None
        self._push_step(f'skip: "{card.phrase}"', self._position_after(card, answer))

    def replace_card(self, cards: Sequence[Card], summary: str) -> None:
        self._push_step(summary, replace(self._position, held=(*cards, *self._position.held[1:])))

    def next_stage(self) -> bool:
        """Move to the next stage that has cards. Returns False if no other stage has any."""
        stage = self._first_stage_from(self._position.stage + 1)
        if stage == self._position.stage or not self._stages[stage]:
            return False
        held = tuple(card for card in self._position.held if not card.is_queued)
        self._push_step(
            "the jump to the next queue", replace(self._position, stage=stage, held=held)
        )
        return True

    def _earlier_picks(self) -> list[Case]:
        """The skill's unwritten picks, except prompts for trigger sets, which triage writes."""
        waiting = self._cases.unwritten(self.skill.id)
        return [case for case in waiting if len(case.unmasked_phrase) <= MAX_PHRASE_LENGTH]

    def _skills(self) -> list[Skill]:
        """This skill, then the others that have a fixture: the review creates none for them."""
        others = (s for s in self._workspace.catalog.skills.values() if s.id != self.skill.id)
        return [self.skill, *(other for other in others if other.fixture)]

    def _scaffold(self, skill: Skill) -> str:
        return (skill is self.skill and self._own_scaffold) or super()._scaffold(skill)

    def _case(self, card: Card, skill: str) -> Case:
        return card.case(self._cases, skill, review=self.skill.id)

    def _position_after(self, card: Card, answer: Answer | None) -> _Position:
        held = self._position.held[1:] if card is self.card else self._position.held
        answers = (*self._position.answers, answer) if answer else self._position.answers
        return replace(self._position, held=held, answers=answers)

    def _move(self, position: _Position) -> None:
        queues = self._queues(position.answers)
        self._stages = []
        for stage in STAGES:
            candidates = [candidate for queue in stage for candidate in queues.get(queue, ())]
            if len(stage) > 1:
                candidates.sort(key=lambda candidate: -candidate.score)
            self._stages.append(self.context.card_maker.cards(candidates, self.skill.id))
        self._position = replace(position, stage=self._first_stage_from(position.stage))

    def _first_stage_from(self, start: int) -> int:
        order = [(start + offset) % len(STAGES) for offset in range(len(STAGES))]
        return next((stage for stage in order if self._stages[stage]), order[0])
