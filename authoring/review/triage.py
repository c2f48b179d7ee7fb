"""The review of the whole catalog: each likely misroute once, and where it belongs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from authoring.catalog.skills import Skill
from authoring.fixtures.attribution import Pick
from authoring.fixtures.edit import new_fixture
from authoring.fixtures.rules import MAX_PHRASE_LENGTH, Violation
from authoring.json_output import Json, with_schema
from authoring.review import writing
from authoring.review.candidates import ReviewContext, card_json
from authoring.review.cards import Card
from authoring.review.picks import is_among, violations
from authoring.review.waiting import close, is_whole, lacking, picks_of, take_up
from authoring.state.case_records import CATALOG, Case
from authoring.state.cases import Cases
from authoring.wording import shortened
from authoring.workspace import Ranking
from miner.errors import TrigmineError, did_you_mean
from miner.records import Answer, Candidate, Expectation
from miner.text.keys import key_of

# The next so many candidates, after the answers so far.
_Queue = Callable[[Sequence[Answer], int], Sequence[Candidate]]


@dataclass(frozen=True, slots=True)
class Answered:
    """What one answer adds to the tests, and what the rules keep out of them."""

    picks: tuple[Pick, ...]
    refused: dict[Pick, Violation]


@dataclass(frozen=True, slots=True)
class PendingWrite:
    """The picks for one file: a skill's fixture, or its trigger set."""

    skill: Skill
    path: str  # as it is shown
    picks: tuple[Pick, ...]
    needs: tuple[int, int] = (0, 0)  # positives and negatives, before a fixture can be created

    @property
    def is_ready(self) -> bool:
        return not any(self.needs) and not self.skill.fixture_error

    @property
    def is_trigger_set(self) -> bool:
        return is_whole(self.picks[0])

    @property
    def counts(self) -> tuple[int, int]:
        positives = sum(pick.is_positive for pick in self.picks)
        return positives, len(self.picks) - positives


@dataclass(frozen=True, slots=True)
class TriageOutcome:
    written: tuple[PendingWrite, ...]
    waiting: tuple[PendingWrite, ...]

    def to_dict(self) -> Json:
        def entry(batch: PendingWrite) -> Json:
            return {
                "skill": batch.skill.id,
                "path": batch.path,
                "positives": batch.counts[0],
                "negatives": batch.counts[1],
                "needs": {"positives": batch.needs[0], "negatives": batch.needs[1]},
            }

        written, waiting = (list(map(entry, each)) for each in (self.written, self.waiting))
        return with_schema({"written": written, "waiting": waiting})


@dataclass(frozen=True, slots=True)
class _Step:
    summary: str
    decisions: tuple[Case, ...] = ()
    card: Card | None = None
    answer: Answer | None = None


class Triage:
    """Every answer is on record at once. No fixture changes before `write`."""

    def __init__(
        self,
        context: ReviewContext,
        candidates: Sequence[Candidate] | None,
        *,
        limit: int,
        revisit: bool,
    ) -> None:
        self.context = context
        self._workspace, self._cases, self._limit = context.workspace, context.cases, limit
        self._steps: list[_Step] = []
        self._picked: tuple[Case, ...] | None = None
        if candidates is None:
            self._queue = self._ranked(revisit)
        else:
            self._queue = _in_order([one for one in candidates if not context.is_sampled(one)])

    @property
    def ranking(self) -> Ranking:
        return self._workspace.ranking

    def next(self) -> Card | None:
        """The same card, until it is answered or skipped."""
        return next(iter(self.cards(1)), None)

    def cards(self, limit: int | None = None) -> list[Card]:
        answers = [step.answer for step in self._steps if step.answer]
        return self.context.card_maker.cards(self._queue(answers, limit or self._limit))

    def to_dict(self) -> Json:
        cards = list(map(card_json, self.cards()))
        return with_schema({"ranking": self.ranking, "cards": cards})

    def answer(
        self,
        card: Card,
        skill: str | None,
        *,
        keep: bool = False,
        phrase: str | None = None,
        whole: bool = False,
    ) -> Answered:
        """Say where the card belongs; None is no skill. A misroute becomes a test of both skills.

        A confirmed route only teaches, unless `keep`. So does a prompt that is too long for a
        fixture, unless `phrase` words it anew or `whole` sends it to the trigger sets.
        """
        candidate, belongs = self._unanswered(card), self._known_as(skill)
        if phrase is not None:
            card = self.context.card_maker.edited(card, self._workspace.mask.typed(phrase))
        picks: list[Pick] = []
        refused = {}
        for pick in self.tests_from(card, belongs, keep=keep):
            if broken := self._broken_rule(pick, picks, may_be_whole=whole):
                refused[pick] = broken
            elif not is_among(pick, self._known()):
                picks.append(pick)
        label = self._cases.decided(self._case(card, CATALOG), "belongs", belongs=belongs)
        tests = [self._cases.decided(self._case(card, p.skill), p.label, p) for p in picks]
        answer = Answer(candidate, "labelled", belongs)
        self._take(_Step(f'{label.verdict}: "{card.phrase}"', (label, *tests), card, answer))
        return Answered(tuple(picks), refused)

    def ambiguous(self, card: Card) -> None:
        """No one route is right. The cluster is not offered again."""
        answer = Answer(self._unanswered(card), "ambiguous")
        case = self._cases.decided(self._case(card, CATALOG), "ambiguous")
        self._take(_Step(f'ambiguous: "{card.phrase}"', (case,), card, answer))

    def skip(self, card: Card) -> None:
        """Nothing is recorded, so a later run offers it again."""
        answer = Answer(self._unanswered(card), "skipped")
        self._steps.append(_Step(f'skip: "{card.phrase}"', (), card, answer))

    def undo(self) -> str | None:
        """Take back the last step, and say what it was. Tests that are written stay."""
        if not self._steps:
            return None
        self._cases.withdraw(self._steps[-1].decisions)
        step = self._steps.pop()
        self._picked = tuple(case for case in self._waiting() if case not in step.decisions)
        return step.summary

    def tests_from(self, card: Card, belongs: str | None, *, keep: bool = False) -> list[Pick]:
        """The picks that this answer would make, before the rules are applied."""
        catalog = self._workspace.catalog
        right, took = (catalog.skills.get(self._id(name) or "") for name in (belongs, card.route))
        if belongs and not right and belongs not in self.context.traffic.routes:
            return []
        is_misroute = self._id(belongs) != self._id(card.route)
        picks = []
        if right and right.is_invocable and (is_misroute or keep):
            picks.append(card.pick(right.id, True))
        if took and is_misroute:
            picks.append(card.pick(took.id, False, self._id(belongs)))
        return picks

    @property
    def labelled(self) -> int:
        """The cards of this run that were given a place."""
        return sum(s.answer is not None and s.answer.verdict == "labelled" for s in self._steps)

    @property
    def answered(self) -> int:
        return sum(step.answer is not None for step in self._steps)

    @property
    def new_picks(self) -> list[Pick]:
        """Those of this run that are not written yet."""
        return picks_of(case for case in self._waiting() if case.run == self._cases.run)

    def batches(self) -> list[PendingWrite]:
        """Every unwritten pick, of this run or an earlier one, by the file that it is bound for."""
        picks, found = picks_of(self._waiting()), []
        show_path = self._workspace.show_path
        for skill in self._workspace.catalog.skills.values():
            own = [pick for pick in picks if pick.skill == skill.id]
            if rows := tuple(pick for pick in own if not is_whole(pick)):
                needs = (0, 0) if skill.fixture_path.exists() else lacking(skill.id, rows)
                found.append(PendingWrite(skill, show_path(skill.fixture_path), rows, needs))
            if prompts := tuple(filter(is_whole, own)):
                path = writing.trigger_set_path(self._workspace, skill)
                found.append(PendingWrite(skill, show_path(path), prompts))
        return found

    def near_misses(self, skill: str) -> list[Pick]:
        """Requests that the person placed elsewhere, as many as the skill lacks in negatives."""
        found: list[Pick] = []
        _, needed = lacking(skill, self._known())
        for card, belongs in self._placed(near=skill) if needed else ():
            pick = card.pick(skill, False, belongs)
            is_target = belongs is None or belongs in self._workspace.catalog.skills
            is_new = not is_among(pick, [*self._known(), *found])
            if is_target and is_new and not self._broken_rule(pick, found):
                found.append(pick)
            if len(found) == needed:
                break
        return found

    def add_near_misses(self, skill: str) -> None:
        tests = []
        for pick in self.near_misses(skill):
            case = self._cases.case_for(skill, pick.phrase, [key_of(pick.phrase)], review=skill)
            tests.append(self._cases.decided(case, pick.label, pick))
        self._take(_Step(f"the negatives of {skill}", tuple(tests)))

    def preview(self, batch: PendingWrite) -> writing.Edit:
        """What `write` would do to a fixture now."""
        return writing.preview(self._workspace, batch.skill, batch.picks, self._scaffold(batch))

    def write(self) -> TriageOutcome:
        """Picks for a skill without a fixture wait until there are enough to create one."""
        written = []
        for batch in filter(lambda batch: batch.is_ready, self.batches()):
            if batch.is_trigger_set:
                edit = writing.write_whole(self._workspace, batch.skill, batch.picks)
            else:
                scaffold = self._scaffold(batch)
                edit = writing.write(self._workspace, batch.skill, batch.picks, scaffold)
            added, refused = edit.added, edit.refused
            kept = [pick for pick in batch.picks if pick not in refused]
            self._picked = close(self.context, self._waiting(), kept, list(refused))
            self._warn_left_out(refused.items())
            if added:
                written.append(replace(batch, picks=added))
        self.context.refresh()
        return TriageOutcome(tuple(written), tuple(self.batches()))

    def discard(self, picks: Sequence[Pick]) -> None:
        """Withdraw these picks. The labels stay, and go on teaching."""
        self._picked = close(self.context, self._waiting(), (), picks)

    def _ranked(self, revisit: bool) -> _Queue:
        if not self.context.traffic.requests:
            return _in_order(())
        decided = decided_members(self._cases, revisit=revisit) | self.context.sampled
        with self._workspace.progress() as progress:
            return self.context.ranker(progress, revisit=revisit).triage(decided).cards

    def _waiting(self) -> tuple[Case, ...]:
        """Earlier runs' picks are taken up on first use, since listing cards changes nothing."""
        if self._picked is None:
            kept, dropped = take_up(self.context, self._cases.unwritten())
            self._picked = tuple(kept)
            self._warn_left_out(dropped)
        return self._picked

    def _known(self) -> list[Expectation]:
        picks = (pick for pick in picks_of(self._waiting()) if not is_whole(pick))
        return [*self.context.coverage.expectations, *picks]

    def _broken_rule(
        self, pick: Pick, others: Sequence[Pick], *, may_be_whole: bool = False
    ) -> Violation | None:
        known = [*self._known(), *others]
        if (may_be_whole and is_whole(pick)) or is_among(pick, known):
            return None
        return next((found for found in violations(pick, known) if found.blocking), None)

    def _placed(self, near: str) -> Iterator[tuple[Card, str | None]]:
        """Labelled cards: this run's with that skill as a guess, its others, then earlier ones."""
        placed = [
            (step.card, step.answer.belongs)
            for step in self._steps
            if step.card and step.answer and step.answer.verdict == "labelled"
        ]
        yield from sorted(
            placed, key=lambda p: (p[0].guesses[:1] != (near,), near not in p[0].guesses)
        )
        # A label holds no text, so only one whose request is still in the logs can serve.
        labels = (label for label in self._cases.labels() if label.belongs != near)
        places = {member: label.belongs for label in labels for member in label.members}
        for phrase, member in self.context.traffic.leaders_with(places).items():
            card = (
                self.context.card_maker.logged(phrase) if len(phrase) <= MAX_PHRASE_LENGTH else None
            )
            if card and card.candidate and not self.context.is_sampled(card.candidate):
                yield card, places[member]

    def _take(self, step: _Step) -> None:
        waiting = self._waiting()
        self._cases.append(step.decisions)
        self._picked = (*waiting, *(case for case in step.decisions if case.pick))
        self._steps.append(step)

    def _case(self, card: Card, skill: str) -> Case:
        return card.case(self._cases, skill, review=skill)

    def _unanswered(self, card: Card) -> Candidate:
        if card.candidate is None:
            raise TrigmineError("This card is not from triage. Take one from next() or cards().")
        if any(step.card and step.card.cluster == card.cluster for step in self._steps):
            raise TrigmineError("This card has its answer. To change it, call undo() first.")
        return card.candidate

    def _id(self, name: str | None) -> str | None:
        """The catalog's name for a skill, which the logs may spell without its plugin."""
        return name and (self._workspace.catalog.id_of(name) or name)

    def _known_as(self, skill: str | None) -> str | None:
        names = [*self._workspace.catalog.skills, *filter(None, self.context.traffic.routes)]
        if not skill or (skill == "none" and skill not in names):
            return None
        if self._id(skill) not in names:
            self._workspace.warn(
                f"No skill is named {skill!r}. {did_you_mean(skill, names)}"
                "The label is kept, and makes no test."
            )
        return self._workspace.mask(self._id(skill) or skill)

    def _scaffold(self, batch: PendingWrite) -> str:
        skill, version = batch.skill, writing.usual_version(self._workspace, batch.skill)
        return new_fixture(skill.id, writing.usual_confidence(skill), version)

    def _warn_left_out(self, refused: Iterable[tuple[Pick, Violation]]) -> None:
        for pick, broken in refused:
            self._workspace.warn(
                f'Left out of {pick.skill}: "{shortened(pick.phrase, 120)}". {broken.message}'
            )


def decided_members(cases: Cases, *, revisit: bool) -> set[str]:
    """The key digests that triage does not ask about."""
    return {
        member
        for case in cases.all()
        # A rejection only says that one skill needs no such test.
        if case.is_waiting or (not revisit and case.label not in (None, "rejected"))
        for member in case.members
    }


def _in_order(candidates: Sequence[Candidate]) -> _Queue:
    def left(answers: Sequence[Answer], limit: int) -> list[Candidate]:
        answered = {answer.candidate for answer in answers}
        return [candidate for candidate in candidates if candidate not in answered][:limit]

    return left
