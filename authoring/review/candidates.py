"""The data that every review needs, and listing the candidates without a review."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from authoring.catalog.skills import Skill
from authoring.json_output import Json, with_schema
from authoring.review.cards import Card, CardMaker
from authoring.routers.options import ModelOptions
from authoring.state.case_records import CATALOG
from authoring.state.cases import load_cases
from authoring.state.samples import sampled_members
from authoring.workspace import Ranking, Workspace
from miner.errors import TrigmineError
from miner.query import Progress, no_progress
from miner.records import QUEUES, Answer, Candidate, Queue, Rate
from miner.text.keys import key_digest

if TYPE_CHECKING:
    from miner.ranking.opinions import OpinionOn
    from miner.ranking.ranker import Ranker

# Takes the answers so far, and returns the candidates left in each queue.
QueueSource = Callable[[Sequence[Answer]], Mapping[Queue, Sequence[Candidate]]]


def no_queues(answers: Sequence[Answer]) -> dict[Queue, list[Candidate]]:
    return {}


class ReviewContext:
    """The traffic, its coverage and the decisions on record, loaded once for all skills."""

    def __init__(self, workspace: Workspace, *, needs_logs: bool = True, ranks: bool = True):
        self.workspace = workspace
        # Loaded first, so that a missing model is reported before the slow read of the logs.
        self._embedder = workspace.embedder if ranks else None
        self.traffic = workspace.traffic(required=needs_logs)
        self.card_maker = CardMaker(workspace, self.traffic)
        self.profiles = workspace.catalog.profiles()
        quoted = [phrase for profile in self.profiles for phrase in profile.triggers]
        self.cases = load_cases(workspace, self.traffic, typed=quoted)
        self.coverage = workspace.coverage_of(self.traffic, workspace.catalog.expectations())
        self._opinion_on: OpinionOn | None = None
        self._ranker: Ranker | None = None  # the latest one

    @cached_property
    def sampled(self) -> set[str]:
        """The key digests that `accuracy` drew. Making them tests would bias its estimate."""
        return sampled_members(self.workspace, self.traffic)

    def is_sampled(self, candidate: Candidate) -> bool:
        return any(key_digest(v.key) in self.sampled for v in candidate.cluster.variants)

    def excluded_digests(self, skill: str, *, revisit: bool) -> set[str]:
        """The key digests that a review of this skill does not offer."""
        return self.cases.excluded_digests(skill, revisit=revisit) | self.sampled

    def refresh(self) -> None:
        """Reload the fixtures from disk, and recompute the coverage."""
        self.workspace.reload_catalog()
        self.profiles, self._ranker = self.workspace.catalog.profiles(), None
        self.coverage = self.workspace.coverage_of(
            self.traffic, self.workspace.catalog.expectations()
        )

    def ranker(self, progress: Progress, *, revisit: bool = False) -> Ranker:
        from miner.ranking.ranker import Ranker

        self._ranker = Ranker(
            self.coverage,
            self.profiles,
            min_users=self.workspace.settings.min_users,
            ratified=self.cases.ratified(),
            labels=() if revisit else self.cases.labels(),
            progress=progress,
            embed=self._embedder,
            opinion_on=self._opinion_on,
        )
        return self._ranker

    def ask_opinions(self, skill: str | None, options: ModelOptions, *, revisit: bool) -> None:
        """Get a second opinion for the rankings that follow, if the user has chosen a model.

        It is asked about the likeliest mistakes of `skill`, or of the whole catalog.
        """
        if not (any(map(options.get, ("llm", "router", "api"))) or self.workspace.settings.llm):
            if options.get("model"):
                raise TrigmineError("--model needs --llm AGENT or --llm URL.")
            return
        # These load the HTTP client and pydantic.
        from authoring.review.second_opinion import MOST_JUDGED, SecondOpinion
        from authoring.routers.language_model import chosen_model

        if (
            (choice := chosen_model(self.workspace, options))
            and self.traffic.requests
            and self.profiles
        ):
            decided = self.excluded_digests(skill or CATALOG, revisit=revisit)
            with self.workspace.progress() as progress:
                ranker = self.ranker(progress, revisit=revisit)
                phrases = ranker.worth_judging(skill, decided, MOST_JUDGED)
            opinions = SecondOpinion(self.workspace, self.profiles, choice)
            opinions.ask(phrases, options)
            self._opinion_on = opinions.on

    def queues(self, skill: str, *, limit: int, revisit: bool) -> QueueSource:
        if not self.traffic.requests:
            return no_queues
        decided = self.excluded_digests(skill, revisit=revisit)
        with self.workspace.progress() as progress:
            ranker = self.ranker(progress, revisit=revisit)
            return ranker.for_skill(skill, limit=limit, decided=decided)

    def latest_ranker(self, progress: Progress = no_progress, *, revisit: bool) -> Ranker:
        """The review's ranker, or a new one for a review without queues. There must be requests."""
        return self._ranker or self.ranker(progress, revisit=revisit)

    def previous_turn(self, card: Card) -> str | None:
        # The previous turn comes from a single user, so `min_users` above 1 hides it.
        is_hidden = self.traffic.has_users and self.workspace.settings.min_users > 1
        return card.cluster.previous if card.cluster and not is_hidden else None

    def most_untested_first(self, skills: Sequence[Skill]) -> list[Skill]:
        return sorted(skills, key=lambda s: (-self.coverage.rates(s.id).all.untested, s.id))


@dataclass(frozen=True, slots=True)
class SkillSuggestions:
    skill: str
    untested: Rate
    candidates: Mapping[Queue, Sequence[Card]]


@dataclass(frozen=True, slots=True)
class Suggestions:
    skills: tuple[SkillSuggestions, ...]  # the most untested first
    ranking: Ranking

    def to_dict(self) -> Json:
        skills = [
            {
                "skill": each.skill,
                "candidates": {q: list(map(card_json, c)) for q, c in each.candidates.items()},
            }
            for each in self.skills
        ]
        return with_schema({"ranking": self.ranking, "skills": skills})


def list_candidates(
    context: ReviewContext, skills: Sequence[Skill], *, limit: int, revisit: bool
) -> Suggestions:
    """The candidates of each skill. Nothing is changed or recorded."""
    names = [skill.id for skill in context.most_untested_first(skills)]
    decided = {name: context.excluded_digests(name, revisit=revisit) for name in names}
    with context.workspace.progress() as progress:
        ranked = context.ranker(progress, revisit=revisit).queues_for(
            names, limit=limit, decided=decided
        )
    return Suggestions(
        tuple(
            SkillSuggestions(
                name,
                context.coverage.rates(name).all,
                {
                    queue: context.card_maker.cards(ranked[name].get(queue, ()), name)
                    for queue in QUEUES
                },
            )
            for name in names
        ),
        context.workspace.ranking,
    )


def card_json(card: Card) -> Json:
    assert card.candidate is not None
    cluster = card.candidate.cluster
    return {
        "phrase": card.phrase,
        "requests": cluster.requests,
        "users": cluster.users,
        "route": cluster.route,
        "confidence": None if cluster.confidence is None else round(cluster.confidence, 4),
        "variants": [{"phrase": v.phrase, "requests": v.requests} for v in card.variants],
        "guesses": list(card.guesses),
        "why": card.candidate.why + (f"; cause: {card.sighting.cause}" if card.sighting else ""),
        "cause": card.sighting,
        "weeks": list(cluster.weeks),
        "hesitated": cluster.hesitated,
        "pool": card.candidate.pool,
    }
