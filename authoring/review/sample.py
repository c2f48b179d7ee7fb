"""Labelling a random sample of requests. Each answer is saved at once, in accuracy.jsonl only."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from authoring.json_output import Json
from authoring.review.choices import BlindChoices
from authoring.state.sample_records import AnswerKind, SampleDesign
from authoring.state.samples import Estimate, SampleFile
from miner.errors import TrigmineError

if TYPE_CHECKING:
    from authoring.workspace import Workspace
    from miner.evidence.estimates import LabelledSample

DEFAULT_SIZE = 100


@dataclass(frozen=True)
class SampleCard:
    phrase: str
    route: str | None  # for programs only: a person who sees the route tends to agree with it
    digest: str
    _guess: Callable[[str], tuple[str, ...]] = field(repr=False, compare=False)

    @property
    def guesses(self) -> tuple[str, ...]:
        """Every skill, or only the likely ones if there are many, in alphabetical order."""
        return self._guess(self.phrase)


class Sample:
    def __init__(
        self,
        workspace: Workspace,
        file: SampleFile,
        design: SampleDesign,
        phrases: Mapping[str, str],
    ) -> None:
        self._file, self._design = file, design
        self._choices = BlindChoices(workspace, phrases.values())
        self.phrases = phrases  # by digest; only phrases that are still logged and may be shown
        self._answered: list[str] = []  # in this run

    @property
    def labelled(self) -> LabelledSample:
        return self._file.labelled(self._design)

    @property
    def left(self) -> int:
        return len(self._unanswered())

    @property
    def skills(self) -> dict[str, str]:
        """The possible answers, with their descriptions."""
        return self._choices.skills

    def next(self) -> SampleCard | None:
        """The current card, until it is answered or skipped. An earlier run's skips come last."""
        if not (digests := self._unanswered()):
            return None
        draw = next(draw for draw in self._design.draws if draw.digest == digests[0])
        most_common, _ = max(draw.decisions, key=lambda pair: pair[1])
        return SampleCard(
            self.phrases[draw.digest],
            most_common.route,
            draw.digest,
            self._choices.listed,
        )

    def answer(self, card: SampleCard, belongs: str | None) -> None:
        """Label the card. `belongs` is a skill, or None for no skill."""
        self._choices.require_known(belongs)
        self._record(card, "labelled", belongs)

    def skip(self, card: SampleCard) -> None:
        """Skip the card. The interval widens, since its route could be either right or wrong."""
        self._record(card, "skipped", None)

    def undo(self) -> bool:
        """Undo this run's last answer. Returns False if there is none."""
        if not self._answered:
            return False
        self._file.record(self._design, self._answered[-1], "undone", None)
        self._answered.pop()
        return True

    def estimate(self) -> Estimate:
        return self._file.estimate(self._design)

    def to_dict(self) -> Json:
        """The estimate so far."""
        return self.estimate().to_dict()

    def _record(self, card: SampleCard, verdict: AnswerKind, belongs: str | None) -> None:
        if not isinstance(card, SampleCard) or card.digest not in self.phrases:
            raise TrigmineError("That card is not from this sample. Use a card from next().")
        # Phrases that are no longer in the logs count as skips. They tend to be the rare ones, so
        # ignoring them would bias the estimate.
        for digest in self.labelled.unreached():
            if digest not in self.phrases:
                self._file.record(self._design, digest, "skipped", None)
        self._file.record(self._design, card.digest, verdict, belongs)
        self._answered.append(card.digest)

    def _unanswered(self) -> list[str]:
        sample = self.labelled
        disputed = self._file.disputed(self._design)  # `settle` shows both answers
        unanswered = self.phrases.keys() - {*sample.labels, *self._answered, *disputed}
        digests = [draw.digest for draw in sample.draws if draw.digest in unanswered]
        return sorted(digests, key=sample.skipped.__contains__)


def open_sample(
    workspace: Workspace, size: int | None, seed: int | None, *, latest: bool
) -> Sample:
    """The sample in progress for these options and logs, or else a new one.

    If the last sample is finished and the logs have grown, a new one is drawn from the weeks since.
    With `latest`, the finished sample is returned instead.
    """
    from miner.evidence.sampling import draw_sample, phrases_of, weeks_of

    settings, traffic = workspace.settings, workspace.traffic()
    traffic.require_complete()
    file, weeks = SampleFile.load(workspace.root, workspace.warn), weeks_of(traffic)
    given = {"since": settings.since, "until": settings.until, "tenant": settings.tenant}
    scope = {name: value for name, value in given.items() if value}

    def sample_of(design: SampleDesign) -> Sample:
        digests = [draw.digest for draw in design.draws]
        phrases = phrases_of(traffic, digests, settings.min_users, file.key_version(design))
        return Sample(workspace, file, design, phrases)

    def matches_options(design: SampleDesign) -> bool:
        in_scope = scope.items() <= design.scope.items() if latest else scope == design.scope
        return (
            in_scope
            and design.scope.get("tenant") == settings.tenant
            and size in (None, design.size)
            and seed in (None, design.seed)
            and (not design.weeks or not weeks.keys().isdisjoint(design.weeks))
        )

    for design in filter(matches_options, reversed(file.designs())):
        sample = sample_of(design)
        if 2 * len(sample.phrases) <= len(design.draws):  # it was drawn from other logs
            continue
        newer = {name: week for name, week in weeks.items() if (name,) > design.weeks[-1:]}
        has_grown = newer if weeks else traffic.requests > design.requests + design.hidden
        if latest or not has_grown or sample.phrases.keys() & sample.labelled.unreached():
            return sample
        weeks = newer
        break
    size, seed = size or DEFAULT_SIZE, seed or 0
    has_all_weeks = weeks == weeks_of(traffic)  # then requests without a time are included too
    first_week = None if has_all_weeks else min(weeks.values())
    drawn = draw_sample(traffic, size, seed, settings.min_users, first_week)
    return sample_of(
        SampleDesign(size, seed, scope, tuple(weeks), drawn.requests, drawn.hidden, drawn.draws)
    )
