"""A trial: a person labels a random few of the requests that a change moves, for a verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random

from authoring.improve.moves import Asked, ask_both
from authoring.improve.results import TrialResult
from authoring.improve.seen import KnownRequest, Seen, known_by_label
from authoring.improve.sides import LiveRouter
from authoring.improve.verdict import TrialEvidence, gain_of, result_of
from authoring.improve.versions import TriedChange
from authoring.json_output import Json
from authoring.review.choices import BlindChoices
from authoring.routers.options import ProbeDraw
from authoring.state.sample_records import AnswerKind
from authoring.state.samples import sample_labels
from authoring.state.trials import TrialAnswer, TrialFile, TrialRecord
from authoring.workspace import Workspace
from miner.errors import TrigmineError
from miner.evidence.paired import MOST_ANSWERS, DrawCounts, Gain, count_draws, shuffled_requests
from miner.text.keys import key_digest

# A verdict can come before any request that was taken from a rival is drawn. So before "better",
# this many are labelled for each of this many rivals.
_CHECKED_PHRASES = _CHECKED_RIVALS = 3


@dataclass(frozen=True)
class TrialCard:
    """A request that moves. It does not say from where, or to where."""

    phrase: str
    _number: int = field(repr=False)
    _is_drawn: bool = field(repr=False)
    _list: Callable[[], tuple[str, ...]] = field(repr=False, compare=False)

    @property
    def guesses(self) -> tuple[str, ...]:
        """Every skill, or only the likely ones if there are many, in alphabetical order."""
        return self._list()


class Trial:
    """Each answer is saved at once. A later trial of the same change goes on from there."""

    def __init__(
        self,
        workspace: Workspace,
        router: LiveRouter | None,
        change: TriedChange,
        rivals: Sequence[str],
        draw: ProbeDraw,
    ) -> None:
        """Asks the router. Without one, nothing is asked and nothing has changed."""
        workspace.traffic().require_complete()
        self._workspace, self._change = workspace, change.as_listed(workspace)
        self._router = router.name if router else None
        self._file = TrialFile(workspace.root, workspace.warn)
        texts = [(name, *change.texts(name)) for name in change.edited]
        identity = key_digest(repr((change.before is None, texts, draw.seed)))
        trials = list(self._file.trials.values())
        latest = next((one for one in reversed(trials) if one.change == identity), None)
        related = [one for one in trials if _may_have_shaped(one, change)]
        self._seen = Seen(workspace, change, (one for one in related if one is not latest))
        self._asked = Asked()
        if router and not self._change.is_past_the_cut:
            self._asked = ask_both(workspace, router, self._change, self._seen, rivals, draw)
        moved = key_digest(repr(sorted(f"{m.digest} {m.routes}" for m in self._asked.moves)))
        if latest is None or (latest.moves != moved and self._may_be_revised_since(latest)):
            if latest:
                self._seen = Seen(workspace, change, related)
            count = sum(one.change == identity for one in trials)
            new_id = key_digest(f"{identity} {count}")
            latest = TrialRecord(new_id, identity, self._router or "", moved, change.edited)
        self._record, latest.moves = latest, moved
        # Any that this trial's own draw reaches need not be asked again.
        self._other_labels = {
            answer.digest: answer.belongs
            for trial in trials
            for answer in trial.answers.values()
            if answer.verdict == "labelled" and trial not in related
        }
        self._moves = moves = self._asked.moves
        self._fresh = [n for n, move in enumerate(moves) if move.probe not in self._seen]
        routes = {skill for move in moves for skill in (*move.before.skills, *move.after.skills)}
        self._choices = BlindChoices(
            workspace, [moves[n].probe.phrase for n in self._fresh], routes
        )
        self._undoable: list[TrialAnswer] = []  # this run's answers

    @property
    def skills(self) -> dict[str, str]:
        """The possible answers, with their descriptions."""
        return self._choices.skills

    @property
    def answers(self) -> int:
        """How many have been given, with skips. There are never more than 40."""
        return len(self._record.answers)

    def next(self) -> TrialCard | None:
        """The request to label, or None once there is a verdict."""
        evidence = self._evidence()
        result = result_of(evidence)
        number, is_drawn = evidence.counts.waits_for, True
        if number is None and result.verdict == "better":
            number, is_drawn = next(self._taken_from_rivals(evidence), None), False
        if number is not None:
            move = self._moves[number]
            routes = [*move.before.skills, *move.after.skills]
            phrase = move.probe.phrase
            return TrialCard(phrase, number, is_drawn, lambda: self._choices.listed(phrase, routes))
        if evidence.counts.draws and result.verdict != self._record.verdict:
            digests = {self._moves[number].digest for number in evidence.counts.phrases}
            self._file.add_verdict(self._record, result.verdict, digests - {*self._record.answers})
        return None

    def answer(self, card: TrialCard, belongs: str | None) -> None:
        """Label the card. `belongs` is a skill, or None for no skill."""
        self._choices.require_known(belongs)
        self._save(card, "labelled", belongs)

    def skip(self, card: TrialCard) -> None:
        """Say that no one route is right. The request is then neither gained nor lost."""
        self._save(card, "skipped", None)

    def undo(self) -> bool:
        """Undo this run's last answer. Returns False if there is none."""
        if not self._undoable:
            return False
        self._file.add_answer(self._record, replace(self._undoable[-1], verdict="undone"))
        self._undoable.pop()
        return True

    def result(self) -> TrialResult:
        """What the labels show so far. Nothing is recorded."""
        return result_of(self._evidence())

    def to_dict(self) -> Json:
        """What --json prints."""
        return self.result().to_dict()

    def _save(self, card: TrialCard, verdict: AnswerKind, belongs: str | None) -> None:
        is_card = isinstance(card, TrialCard) and card._number in self._fresh
        if not is_card or (move := self._moves[card._number]).probe.phrase != card.phrase:
            raise TrigmineError("That card is not from this trial. Use a card from next().")
        answer = TrialAnswer(move.digest, verdict, belongs, card._is_drawn)
        self._file.add_answer(self._record, answer)
        self._undoable.append(answer)

    def _may_be_revised_since(self, trial: TrialRecord) -> bool:
        """Whether moves that differ from the trial's may come from other rules, not newer logs."""
        is_judged = trial.verdict is not None and not self._change.is_only_descriptions
        return is_judged or trial.router != self._router

    @cached_property
    def _sampled(self) -> dict[int, tuple[str | None, float]]:
        """For each move that `accuracy` labelled: the label, and the draws that it is worth."""
        labels = sample_labels(self._workspace) if self._fresh else {}
        found = {}
        for number in self._fresh:
            probe = self._moves[number].probe
            if own := [
                labels[digest] for digest in map(key_digest, probe.keys) if digest in labels
            ]:
                worth = sum(count for _, count in own) * probe.drawn / probe.requests
                found[number] = own[0][0], min(worth, probe.drawn)
        return found

    @cached_property
    def _order(self) -> list[int]:
        """The moves to label, one entry a request: first the accuracy sample's, then the rest."""
        reused, rest = Counter[int](), {}
        for number in self._fresh:
            move = self._moves[number]
            seed = f"{self._record.id} {move.digest} {move.before.skills}"
            if number in self._sampled:  # rounded up or down by chance
                reused[number] = int(self._sampled[number][1] + Random(f"{seed} reused").random())
            rest[number] = seed, move.probe.drawn - reused[number]
        return [*reused.elements(), *shuffled_requests(rest)]

    def _evidence(self) -> TrialEvidence:
        labels = {number: belongs for number, (belongs, _) in self._sampled.items()}
        skipped, drawn = set[int](), set[int]()
        for number in self._fresh:
            if (digest := self._moves[number].digest) in self._other_labels:
                labels[number] = self._other_labels[digest]
            if answer := self._record.answers.get(digest):
                if answer.verdict == "labelled":
                    labels[number] = answer.belongs
                elif number not in labels:
                    skipped.add(number)
                drawn.update([number] * answer.is_drawn)
        fresh, known = set(self._fresh), dict[int, list[KnownRequest]]()
        for number, move in enumerate(self._moves):
            if number in labels:
                known[number] = [known_by_label(move.probe.phrase, move.digest, labels[number])]
            elif number not in fresh:
                known[number] = self._seen.known_of(move.probe)
                skipped.update([number] * self._seen.is_ambiguous(move.probe))
        gains: dict[int, Gain] = dict.fromkeys(skipped & fresh, 0)
        gains |= {number: gain_of(known[number], self._moves[number]) for number in labels}
        aside = sum(
            gain_of(known[number], move) * move.probe.drawn
            for number, move in enumerate(self._moves)
            if number not in fresh
        )
        to_beat = -aside / (sum(self._moves[number].probe.drawn for number in fresh) or 1)
        return TrialEvidence(
            self._change,
            self._router,
            self._asked,
            frozenset(fresh),
            known,
            frozenset(skipped),
            frozenset(self._sampled),
            aside,
            self._counts(gains, drawn, to_beat),
            self.answers,
        )

    def _counts(self, gains: dict[int, Gain], drawn: set[int], to_beat: float) -> DrawCounts:
        order = self._order
        if self._change.is_only_descriptions:
            # Any new move is then a newly logged request, and waits until the answers are counted.
            reached = {
                self._moves[n].digest: at for at, n in [*enumerate(order)][::-1] if n in drawn
            }
            end = max(reached.values(), default=0) + 1
            order = [*sorted(order[:end], key=lambda n: n not in gains), *order[end:]]
        is_open = self.answers < MOST_ANSWERS and self._record.verdict in (None, "unclear")
        return count_draws(order, gains, drawn, may_ask=is_open, to_beat=to_beat)

    def _taken_from_rivals(self, evidence: TrialEvidence) -> Iterator[int]:
        """The unlabelled moves that can show whether the skills that give up most are harmed."""
        if self.answers >= MOST_ANSWERS or self._record.verdict == "better":
            return
        taken: dict[str, list[int]] = {}
        for number in self._fresh:
            source, _ = self._moves[number].routes
            if source and source not in self._change.edited:
                taken.setdefault(source, []).append(number)

        def requests(numbers: list[int]) -> int:
            return sum(self._moves[number].probe.drawn for number in numbers)

        decided = evidence.known.keys() | evidence.skipped
        for numbers in sorted(taken.values(), key=requests, reverse=True)[:_CHECKED_RIVALS]:
            if sum(number in decided for number in numbers) < _CHECKED_PHRASES:
                yield from (number for number in numbers if number not in decided)


def _may_have_shaped(trial: TrialRecord, change: TriedChange) -> bool:
    """Whether the change could be a revision of the one that was tried."""
    return not (trial.skills and change.edited and set(trial.skills).isdisjoint(change.edited))
