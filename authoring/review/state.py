"""The state of one review: the next question, the picks, and undo. It never prompts or prints."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from authoring.fixtures.rules import MIN_PHRASES, Violation
from authoring.project.case_records import Case, Label, Pick
from authoring.review.bench import Bench
from authoring.review.cards import Card
from authoring.review.picks import is_among, violations
from miner.evidence.coverage import Coverage
from miner.evidence.records import Candidate, Expectation, Pool, Queue
from miner.ranking.pools import Pools
from miner.ranking.ranker import Answer
from miner.text.masking import has_mask

Queues = Callable[[Sequence[Answer]], Mapping[Queue, Sequence[Candidate]]]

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
    cases_before: tuple[Case, ...]
    summary: str


class Review:
    def __init__(self, bench: Bench, skill: str, queues: Queues, cards: Sequence[Card] = ()):
        self.bench = bench
        self.skill = skill
        self._queues = queues
        self._steps: list[_Step] = []
        self._pools = Pools(bench.profiles, bench.traffic.personas)
        self._at = _Position(held=tuple(cards))
        self._stages: list[list[Card]] = []
        self._move(self._at)

    def restore(self) -> list[tuple[Pick, Violation]]:
        """Take up the picks that an earlier run left unwritten; return those no longer allowed."""
        dropped = []
        for case in map(self._masked_anew, self.bench.cases.unwritten(self.skill)):
            assert case.pick is not None
            if is_among(case.pick, self.known):
                self.bench.cases.append([replace(case, written=True)])
            elif broken := [v for v in violations(case.pick, self.known) if v.blocking]:
                self.bench.cases.append([case.undecided()])
                dropped.append((case.pick, broken[0]))
            else:
                summary = f'{case.label} of {case.skill}: "{case.pick.phrase}"'
                self._steps.append(_Step(self._at, (case.undecided(),), summary))
                self._at = replace(self._at, picked=(*self._at.picked, case))
        return dropped

    @property
    def card(self) -> Card | None:
        """The question now; None when none is left."""
        return next(iter(self._at.held or self._stages[self._at.stage]), None)

    @property
    def stage(self) -> int:
        return self._at.stage

    @property
    def left(self) -> list[int]:
        """The candidates left in each stage."""
        return [len(cards) for cards in self._stages]

    @property
    def imports_left(self) -> int:
        return sum(card.imported is not None for card in self._at.held)

    @property
    def picks(self) -> list[Pick]:
        return [case.pick for case in self._at.picked if case.pick]

    @property
    def known(self) -> list[Expectation]:
        return [*self.bench.coverage.expectations, *(pick.expectation for pick in self.picks)]

    def coverage_with_picks(self) -> Coverage:
        return self.bench.coverage.with_added([pick.expectation for pick in self.picks])

    def missing(self) -> tuple[int, int]:
        """The positives and the negatives that the fixture would still lack."""
        counts = Counter(row.is_positive for row in self.known if row.skill == self.skill)
        return max(0, MIN_PHRASES - counts[True]), max(0, MIN_PHRASES - counts[False])

    def unused_pools(self, targets: Sequence[str]) -> dict[Pool, list[str]]:
        """The pools that no negative comes from, with their targets. Empty pools are left out."""
        negatives = [row for row in self.known if row.skill == self.skill and not row.is_positive]
        used = {self._pools.of(self.skill, row.target) for row in negatives}
        unused: dict[Pool, list[str]] = {}
        for target in (*targets, None):
            if (pool := self._pools.of(self.skill, target)) not in used:
                unused.setdefault(pool, []).append(target or "none")
        return unused

    def note_offered(self, card: Card) -> None:
        if card.candidate:
            self.bench.cases.propose(self._case(card, self.skill))

    def decide(self, card: Card, label: Label, pick: Pick | None = None) -> None:
        """Record a decision on the current card, or on a typed one."""
        before = self._case(card, self.skill)
        case = self.bench.cases.decided(before, label, pick)
        self.bench.cases.append([case])
        position = self._past(card, Answer(card.candidate, label) if card.candidate else None)
        if pick:
            position = replace(position, picked=(*position.picked, case))
        self._step(position, f'{label}: "{card.phrase}"', (before,))

    def add_counterpart(self, card: Card, pick: Pick) -> None:
        """Extend the last decision to another skill's fixture; one undo takes back both."""
        before = self._case(card, pick.skill)
        case = self.bench.cases.decided(before, pick.label, pick)
        self.bench.cases.append([case])
        last = self._steps[-1]
        self._steps[-1] = replace(last, cases_before=(*last.cases_before, before))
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
        held = tuple(card for card in self._at.held if card.candidate is None)
        self._step(replace(self._at, stage=stage, held=held), "the jump to the next queue")
        return True

    def undo(self) -> str | None:
        """Take back the last step and say what it was."""
        if not self._steps:
            return None
        self.bench.cases.append(self._steps[-1].cases_before)
        step = self._steps.pop()
        self._move(step.before)
        return step.summary

    def discard(self) -> None:
        """Withdraw every pick. Rejected and ambiguous clusters stay decided."""
        self.settle(written=(), withdrawn=self.picks)

    def settle(self, written: Sequence[Pick], withdrawn: Sequence[Pick]) -> None:
        """Close these picks' cases as the review ends."""
        done = [case for case in self._at.picked if case.pick in (*written, *withdrawn)]
        # On a revisit, a withdrawn pick gives way to the decision that it replaced.
        earlier = {case.id: case for step in self._steps for case in step.cases_before}
        self.bench.cases.append(
            [replace(c, written=True) if c.pick in written else earlier[c.id] for c in done]
        )
        self._at = replace(self._at, picked=tuple(c for c in self._at.picked if c not in done))

    def _masked_anew(self, case: Case) -> Case:
        """A pattern may have been added since the pick, perhaps because of it."""
        assert case.pick is not None
        mask, pick = self.bench.workspace.masker.mask, case.pick
        phrase, full_text = mask(pick.phrase), pick.full_text and mask(pick.full_text)
        attribution = replace(pick.attribution, masked=has_mask(phrase))
        pick = replace(pick, phrase=phrase, full_text=full_text, attribution=attribution)
        return replace(case, pick=pick)

    def _case(self, card: Card, skill: str) -> Case:
        return card.case(self.bench.cases, skill, review=self.skill)

    def _past(self, card: Card, answer: Answer | None) -> _Position:
        held = self._at.held[1:] if card is self.card else self._at.held
        answers = (*self._at.answers, answer) if answer else self._at.answers
        return replace(self._at, held=held, answers=answers)

    def _step(self, position: _Position, summary: str, cases_before: tuple[Case, ...] = ()) -> None:
        self._steps.append(_Step(self._at, cases_before, summary))
        self._move(position)

    def _move(self, position: _Position) -> None:
        queues = self._queues(position.answers)
        self.bench.card_maker.count_users(c.cluster for queue in queues.values() for c in queue)
        self._stages = []
        for stage in STAGES:
            candidates = [candidate for queue in stage for candidate in queues.get(queue, ())]
            if len(stage) > 1:
                candidates.sort(key=lambda candidate: -candidate.score)
            self._stages.append(self.bench.card_maker.cards(candidates))
        self._at = replace(position, stage=self._first_stage_from(position.stage))

    def _first_stage_from(self, start: int) -> int:
        order = [(start + offset) % len(STAGES) for offset in range(len(STAGES))]
        return next((stage for stage in order if self._stages[stage]), order[0])
