"""The review of the whole catalog: each possible misroute once, and where it belongs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice

from authoring.fixtures.attribution import Pick
from authoring.json_output import Json, with_schema
from authoring.review.candidates import ReviewContext, card_json
from authoring.review.cards import Card
from authoring.review.engine import Answered, Position, Review
from authoring.state.case_records import CATALOG, Case
from authoring.state.cases import Cases
from authoring.workspace import Ranking
from miner.records import Answer, Candidate

# Takes the answers so far and a limit, and returns the next candidates.
_Queue = Callable[[Sequence[Answer], int], Sequence[Candidate]]

# The share of misses among this many cards predicts the share among as many more.
_RECENT = 20


class Triage(Review):
    """The review of the whole catalog."""

    def __init__(
        self,
        context: ReviewContext,
        candidates: Sequence[Candidate] | None,
        *,
        limit: int,
        revisit: bool,
        find: str | None = None,
    ) -> None:
        super().__init__(context, None, revisit=revisit)
        self._limit = limit
        self.is_search = find is not None
        if find is not None:
            self._move(Position(held=tuple(self._matching(find))))
        if candidates is None and find is None:
            self._queue = self._ranked()
        else:
            self._queue = self._in_order(candidates or ())

    @property
    def ranking(self) -> Ranking:
        return self._workspace.ranking

    def next(self) -> Card | None:
        """The current card, which stays the same until it is answered or skipped."""
        return next(iter(self.cards(1)), None)

    def cards(self, limit: int | None = None) -> list[Card]:
        """The next cards. While a search has matches left, these are its matches."""
        limit = limit or self._limit
        found = list(self._position.held[:limit])
        return found or self.context.card_maker.cards(self._queue(self._position.answers, limit))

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
        belongs = self._resolve_skill(skill)
        if phrase is not None:
            card = self.context.card_maker.edited(card, phrase)
        summary = f'belongs to {belongs or "no skill"}: "{card.phrase}"'
        tests = self.tests_from(card, belongs, keep=keep)
        return self._label([(card, tests)], belongs, summary, whole=whole)

    def ambiguous(self, card: Card) -> None:
        """Record that no single route is right. The cluster is not offered again."""
        answer = Answer(self._require_unanswered(card, self._position), "ambiguous")
        case = self._cases.decided(self._case(card, CATALOG), "ambiguous")
        self._push_step(f'ambiguous: "{card.phrase}"', self._position.after(card, answer), [case])

    def skip(self, card: Card) -> None:
        """Skip the card. Nothing is recorded, so a later run offers it again."""
        answer = Answer(self._require_unanswered(card, self._position), "skipped")
        self._push_step(f'skip: "{card.phrase}"', self._position.after(card, answer))

    def tests_from(self, card: Card, belongs: str | None, *, keep: bool = False) -> list[Pick]:
        catalog = self._workspace.catalog
        right, routed = (catalog.skills.get(self._id(name) or "") for name in (belongs, card.route))
        if belongs and not right and belongs not in self.context.traffic.routes:
            return []
        is_misroute = self.is_misroute(card, belongs)
        target = right.id if right else None  # lint refuses a target that the catalog lacks
        picks = []
        # The label alone is kept for a skill that is not the user's, unless they test it anyway.
        right, routed = (s if s and s.takes_tests else None for s in (right, routed))
        if right and right.is_invocable and (is_misroute or keep):
            picks.append(card.pick(right.id, True))
        if routed and is_misroute:
            picks.append(card.pick(routed.id, False, target))
        return picks

    def is_misroute(self, card: Card, belongs: str | None) -> bool:
        return self._id(belongs) != self._id(card.route)

    @property
    def labelled(self) -> int:
        """The number of requests that were labelled in this run."""
        return sum(answer.verdict == "labelled" for answer in self._position.answers)

    @property
    def answered(self) -> int:
        return len(self._position.answered)

    @property
    def card_number(self) -> int:
        """The number of the next card from the queue, from 1."""
        return 1 + sum(card.is_queued for card, _ in self._position.answered)

    @property
    def recent_misses(self) -> tuple[int, int]:
        """The misses among the last 20 answers on ranked cards, and the number of those answers.

        A miss belongs to a skill that did not get it. Ticked and found requests are not counted:
        the person chose them, so they say nothing about the next cards.
        """
        are_misses = [
            answer.belongs is not None and self.is_misroute(card, answer.belongs)
            for card, answer in self._position.answered
            if card.is_queued and answer.verdict != "skipped"
        ][-_RECENT:]
        return sum(are_misses), len(are_misses)

    def _ranked(self) -> _Queue:
        if not self.context.traffic.requests:
            return self._in_order(())
        decided = self._decided() | self.context.sampled
        with self._workspace.progress() as progress:
            return self.context.ranker(progress, revisit=self._revisit).triage(decided).cards

    def _in_order(self, candidates: Sequence[Candidate]) -> _Queue:
        allowed = [one for one in candidates if not self.context.is_sampled(one)]

        def left(answers: Sequence[Answer], limit: int) -> list[Candidate]:
            return list(
                islice((c for c in allowed if not self._position.has_answer(c.cluster)), limit)
            )

        return left

    def _decided(self) -> set[str]:
        return decided_members(self._cases, revisit=self._revisit)

    def _earlier_picks(self) -> list[Case]:
        return self._cases.unwritten()


def decided_members(cases: Cases, *, revisit: bool) -> set[str]:
    """The key digests that triage does not ask about."""
    return {
        member
        for case in cases.all()
        # A rejection only says that one skill needs no such test.
        if case.is_waiting or (not revisit and case.label not in (None, "rejected"))
        for member in case.members
    }
