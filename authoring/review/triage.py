"""The review of the whole catalog: each likely misroute once, and where it belongs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from authoring.fixtures.attribution import Pick
from authoring.fixtures.rules import MAX_PHRASE_LENGTH, Violation
from authoring.json_output import Json, with_schema
from authoring.review.candidates import ReviewContext, card_json
from authoring.review.cards import Card
from authoring.review.engine import Review
from authoring.review.picks import broken_rule, is_among, is_whole_prompt, missing_counts, pick_json
from authoring.state.case_records import CATALOG, Case
from authoring.state.cases import Cases
from authoring.workspace import Ranking
from miner.errors import TrigmineError, did_you_mean
from miner.records import Answer, Candidate
from miner.text.keys import key_of

# Takes the answers so far and a limit, and returns the next candidates.
_Queue = Callable[[Sequence[Answer], int], Sequence[Candidate]]


@dataclass(frozen=True, slots=True)
class Answered:
    """The picks that one answer adds, and the picks that the fixture rules refuse."""

    picks: tuple[Pick, ...]
    refused: dict[Pick, Violation]

    def to_dict(self) -> Json:
        refused = [pick_json(pick) | {"why": rule.message} for pick, rule in self.refused.items()]
        return with_schema({"picks": list(map(pick_json, self.picks)), "refused": refused})


class Triage(Review[tuple[tuple[Card, Answer], ...]]):
    """The review of the whole catalog. Its position is the answered cards, with their answers."""

    def __init__(
        self,
        context: ReviewContext,
        candidates: Sequence[Candidate] | None,
        *,
        limit: int,
        revisit: bool,
    ) -> None:
        super().__init__(context, ())
        self._limit = limit
        if candidates is None:
            self._queue = self._ranked(revisit)
        else:
            self._queue = _in_order([one for one in candidates if not context.is_sampled(one)])

    @property
    def ranking(self) -> Ranking:
        return self._workspace.ranking

    def next(self) -> Card | None:
        """The current card, which stays the same until it is answered or skipped."""
        return next(iter(self.cards(1)), None)

    def cards(self, limit: int | None = None) -> list[Card]:
        answers = [answer for _, answer in self._position]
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

        Confirming the logged route records a label for the ranking, and makes a test only with
        `keep`. A prompt that is too long for a fixture also gets only a label, unless `phrase`
        rewords it or `whole` sends it to the trigger sets.
        """
        candidate, belongs = self._require_unanswered(card), self._resolve_skill(skill)
        if phrase is not None:
            card = self.context.card_maker.edited(card, phrase)
        picks: list[Pick] = []
        refused = {}
        for pick in self.tests_from(card, belongs, keep=keep):
            if broken := self._broken_rule(pick, picks, may_be_whole=whole):
                refused[pick] = broken
            elif not is_among(pick, self.known):
                picks.append(pick)
        label = self._cases.decided(self._case(card, CATALOG), "belongs", belongs=belongs)
        tests = [self._cases.decided(self._case(card, p.skill), p.label, p) for p in picks]
        answer = Answer(candidate, "labelled", belongs)
        self._record_answer(card, answer, label.verdict, [label, *tests])
        return Answered(tuple(picks), refused)

    def ambiguous(self, card: Card) -> None:
        """Record that no single route is right. The cluster is not offered again."""
        answer = Answer(self._require_unanswered(card), "ambiguous")
        case = self._cases.decided(self._case(card, CATALOG), "ambiguous")
        self._record_answer(card, answer, "ambiguous", [case])

    def skip(self, card: Card) -> None:
        """Skip the card. Nothing is recorded, so a later run offers it again."""
        answer = Answer(self._require_unanswered(card), "skipped")
        self._record_answer(card, answer, "skip", [])

    def tests_from(self, card: Card, belongs: str | None, *, keep: bool = False) -> list[Pick]:
        """The picks that this answer would make, before the rules are applied."""
        catalog = self._workspace.catalog
        right, routed = (catalog.skills.get(self._id(name) or "") for name in (belongs, card.route))
        if belongs and not right and belongs not in self.context.traffic.routes:
            return []
        is_misroute = self._id(belongs) != self._id(card.route)
        picks = []
        # The label alone is kept for a skill that is not the user's, unless they test it anyway.
        right, routed = (s if s and s.takes_tests else None for s in (right, routed))
        if right and right.is_invocable and (is_misroute or keep):
            picks.append(card.pick(right.id, True))
        if routed and is_misroute:
            picks.append(card.pick(routed.id, False, self._id(belongs)))
        return picks

    @property
    def labelled(self) -> int:
        """The number of cards that were labelled in this run."""
        return sum(answer.verdict == "labelled" for _, answer in self._position)

    @property
    def answered(self) -> int:
        return len(self._position)

    def near_misses(self, skill: str) -> list[Pick]:
        """Negatives from requests labelled as belonging elsewhere, as many as the skill lacks."""
        found: list[Pick] = []
        _, needed = missing_counts(skill, self.known)
        for card, belongs in self._labelled_cards(near=skill) if needed else ():
            pick = card.pick(skill, False, belongs)
            is_target = belongs is None or belongs in self._workspace.catalog.skills
            is_new = not is_among(pick, [*self.known, *found])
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
        self._push_step(f"the negatives of {skill}", self._position, tests)

    def _ranked(self, revisit: bool) -> _Queue:
        if not self.context.traffic.requests:
            return _in_order(())
        decided = decided_members(self._cases, revisit=revisit) | self.context.sampled
        with self._workspace.progress() as progress:
            return self.context.ranker(progress, revisit=revisit).triage(decided).cards

    def _broken_rule(
        self, pick: Pick, others: Sequence[Pick], *, may_be_whole: bool = False
    ) -> Violation | None:
        known = [*self.known, *others]
        if (may_be_whole and is_whole_prompt(pick)) or is_among(pick, known):
            return None
        return broken_rule(pick, known)

    def _labelled_cards(self, near: str) -> Iterator[tuple[Card, str | None]]:
        """Labelled cards, each with where it belongs.

        This run's cards come first, starting with any that have `near` as a guess. The cards of
        earlier runs follow.
        """
        labelled = [
            (card, one.belongs) for card, one in self._position if one.verdict == "labelled"
        ]
        yield from sorted(
            labelled, key=lambda p: (p[0].guesses[:1] != (near,), near not in p[0].guesses)
        )
        # A label stores no text, so it can be used only if its request is still in the logs.
        labels = (label for label in self._cases.labels() if label.belongs != near)
        belongs_by_member = {member: label.belongs for label in labels for member in label.members}
        for phrase, member in self.context.traffic.leaders_with(belongs_by_member).items():
            card = (
                self.context.card_maker.logged(phrase) if len(phrase) <= MAX_PHRASE_LENGTH else None
            )
            if card and card.candidate and not self.context.is_sampled(card.candidate):
                yield card, belongs_by_member[member]

    def _earlier_picks(self) -> list[Case]:
        return self._cases.unwritten()

    def _record_answer(
        self, card: Card, answer: Answer, what: str, decisions: Sequence[Case]
    ) -> None:
        self._push_step(f'{what}: "{card.phrase}"', (*self._position, (card, answer)), decisions)

    def _case(self, card: Card, skill: str) -> Case:
        return card.case(self._cases, skill, review=skill)

    def _require_unanswered(self, card: Card) -> Candidate:
        if card.candidate is None:
            raise TrigmineError("This card is not from triage. Take one from next() or cards().")
        if any(earlier.cluster == card.cluster for earlier, _ in self._position):
            raise TrigmineError("This card is already answered. To change that, call undo() first.")
        return card.candidate

    def _id(self, name: str | None) -> str | None:
        """The catalog's name for a skill, which the logs may spell without its plugin."""
        return name and (self._workspace.catalog.id_of(name) or name)

    def _resolve_skill(self, skill: str | None) -> str | None:
        names = [*self._workspace.catalog.skills, *filter(None, self.context.traffic.routes)]
        if not skill or (skill == "none" and skill not in names):
            return None
        if self._id(skill) not in names:
            self._workspace.warn(
                f"No skill is named {skill!r}. {did_you_mean(skill, names)}"
                "The label is kept, and makes no test."
            )
        return self._workspace.mask(self._id(skill) or skill)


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
