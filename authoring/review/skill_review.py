"""The review of one skill, for `suggest`, `init` and `import`: which card comes next."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from authoring.catalog.skills import Skill
from authoring.fixtures.attribution import Pick
from authoring.fixtures.edit import new_fixture
from authoring.fixtures.rules import Violation
from authoring.json_output import Json, with_schema
from authoring.review.candidates import QueueSource, ReviewContext, card_json
from authoring.review.cards import Card
from authoring.review.engine import Position, Review
from authoring.review.fixture_settings import min_confidence_of
from authoring.review.picks import router_failure
from authoring.review.writing import require_folder
from authoring.state.case_records import Case, CaseLabel
from miner.evidence.coverage import Coverage
from miner.ranking.pools import Pools
from miner.records import Answer, Pool, Queue
from miner.text.keys import key_digest, key_of

# Likely misroutes come first, since catching them is the purpose of a fixture.
STAGES: tuple[tuple[Queue, ...], ...] = (("missed", "suspect"), ("positive",), ("negative",))


class SkillReview(Review):
    def __init__(
        self,
        context: ReviewContext,
        skill: Skill,
        queues: QueueSource,
        cards: Sequence[Card] = (),
        *,
        revisit: bool = False,
        find: str | None = None,
    ):
        """`cards`, and the matches of `find`, are asked about before the queues."""
        super().__init__(context, skill.id, revisit=revisit)
        require_folder(skill)
        self.skill = skill
        routes = filter(None, context.traffic.routes)
        self.targets = sorted({*self._workspace.catalog.skills, *routes} - {skill.id})
        self._min_confidence = min_confidence_of(skill)
        self._own_scaffold: str | None = None
        self._queues = queues
        self._pools = Pools(context.profiles, context.traffic.personas)
        self._stages: list[list[Card]] = []
        self.is_search = find is not None
        self._move(Position(held=(*(() if find is None else self._matching(find)), *cards)))

    def start_fixture(self, min_confidence: float, classifier_version: str) -> None:
        """Choose the settings of the fixture that `write` creates for a skill without one."""
        self._min_confidence = min_confidence
        self._own_scaffold = new_fixture(self.skill.id, min_confidence, classifier_version)

    def restore(self) -> list[tuple[Pick, Violation]]:
        dropped = super().restore()
        self._allow_undo_of_restored()
        return dropped

    def to_dict(self) -> Json:
        found = [card for card in self._position.held if card.is_found]
        cards = list(map(card_json, found or (card for stage in self._stages for card in stage)))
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
        return sum(not card.is_queued for card in self._held_outside_search())

    def coverage_with_picks(self) -> Coverage:
        return self.context.coverage.with_added(self.picks)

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
            floor = min_confidence_of(other) if other else 0
        return router_failure(pick, floor, self.context.traffic)

    def note_offered(self, card: Card) -> None:
        if card.candidate:
            self._cases.propose(self._case(card, self.skill.id))

    def decide(self, card: Card, label: CaseLabel, pick: Pick | None = None) -> None:
        """Record a decision on the current card, or on a typed one.

        A pick that is too long for a fixture goes whole to the trigger set.
        """
        case = self._cases.decided(self._case(card, self.skill.id), label, pick)
        answer = None
        if card.candidate and pick:
            answer = Answer(card.candidate, "labelled", pick.route)
        elif card.candidate:
            answer = Answer(card.candidate, "ambiguous" if label == "ambiguous" else "rejected")
        self._push_step(f'{label}: "{card.phrase}"', self._position.after(card, answer), [case])

    def label_only(self, card: Card, belongs: str | None) -> None:
        """Record where the card belongs, and make no test of it."""
        self._label([(card, ())], belongs, f'belongs to {belongs or "no skill"}: "{card.phrase}"')

    def tests_from(self, card: Card, belongs: str | None, *, keep: bool = False) -> list[Pick]:
        if belongs == self.skill.id:
            return [card.pick(belongs, True)]
        is_known = belongs is None or belongs in self.targets
        return [card.pick(self.skill.id, False, belongs)] if is_known else []

    def add_counterpart(self, card: Card, pick: Pick) -> None:
        """Extend the last decision to another skill's fixture; one undo reverts both."""
        case = self._cases.decided(self._case(card, pick.skill), pick.label, pick)
        self._extend_step(case)

    def skip(self, card: Card) -> None:
        answer = Answer(card.candidate, "skipped") if card.candidate else None
        self._push_step(f'skip: "{card.phrase}"', self._position.after(card, answer))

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

    def _decided(self) -> set[str]:
        return self.context.excluded_digests(self.skill.id, revisit=self._revisit)

    def _queued_negatives(self, skill: str) -> dict[Pick, Card]:
        if skill != self.skill.id or self.missing(skill)[0]:
            return {}
        targets = (None, *self._workspace.catalog.skills)
        cards = (card for card in self._stages[-1] if card.route in targets)
        return {card.pick(skill, False, card.route): card for card in cards}

    def _earlier_picks(self) -> list[Case]:
        return self._cases.unwritten(self.skill.id)

    def _skills(self) -> Mapping[str, Skill]:
        """This skill first. It may have been given by a path outside the catalog."""
        others = {name: s for name, s in super()._skills().items() if name != self.skill.id}
        return {self.skill.id: self.skill, **others}

    def _scaffold(self, skill: Skill) -> str | None:
        return self._own_scaffold if skill is self.skill else None

    def _move(self, position: Position) -> None:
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


def quoted_cards(context: ReviewContext, skill: Skill, *, revisit: bool) -> list[Card]:
    """The phrases that the skill's description quotes, unless they are decided or tested."""
    decided = context.excluded_digests(skill.id, revisit=revisit)
    decided |= {key_digest(key_of(row.phrase)) for row in skill.rows}
    cards = map(context.card_maker.quoted, skill.triggers)
    return [card for card in cards if key_digest(key_of(card.phrase)) not in decided]
