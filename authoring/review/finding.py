"""Cards from outside the queues: the matches of a search, and the requests like a given one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from authoring.catalog.skills import Skill
from authoring.review.candidates import ReviewContext, SkillSuggestions, Suggestions
from authoring.review.cards import Card
from miner.errors import TrigmineError
from miner.records import QUEUES, Candidate

# A checklist shows each phrase whole, so a longer prompt is left to come up as a card.
LONGEST_LISTED = 400


class ReviewScope(NamedTuple):
    """What a review is about, and what it does not ask about again."""

    skill: str | None  # None for the whole catalog
    decided: set[str]  # key digests
    revisit: bool


def matching_cards(context: ReviewContext, text: str, scope: ReviewScope, limit: int) -> list[Card]:
    """The undecided requests that hold every word of `text`."""
    if not text.strip():
        raise TrigmineError("There is nothing to search for. Give one or more words.")
    if not context.traffic.requests:
        return []
    ranker = context.latest_ranker(revisit=scope.revisit)
    candidates = ranker.matching(text, scope.decided | context.sampled, limit)
    return found_cards(context, candidates, "found by your search", scope.skill)


def alike_cards(context: ReviewContext, card: Card, scope: ReviewScope, limit: int) -> list[Card]:
    """The undecided requests that are most like the card's, each wording once."""
    if card.cluster is None:
        return []
    ranker = context.latest_ranker(revisit=scope.revisit)
    left_out = scope.decided | context.sampled | card.digests
    candidates = ranker.most_like(card.cluster.id, left_out, 3 * limit)
    cards, seen = [], set[str]()
    for one in found_cards(context, candidates, "like a request that you answered", scope.skill):
        if len(one.phrase) <= LONGEST_LISTED and seen.isdisjoint(one.digests):
            cards.append(one)
            seen |= one.digests
    return cards[:limit]


def list_matches(
    context: ReviewContext, skill: Skill, text: str, *, limit: int, revisit: bool
) -> Suggestions:
    """The matches of a search, as candidates of the skill. Nothing is changed or recorded."""
    decided = context.excluded_digests(skill.id, revisit=revisit)
    cards = matching_cards(context, text, ReviewScope(skill.id, decided, revisit), limit)
    queues = {q: [c for c in cards if c.candidate and c.candidate.queue == q] for q in QUEUES}
    found = SkillSuggestions(skill.id, context.coverage.rates(skill.id).all, queues)
    return Suggestions((found,), context.workspace.ranking)


def found_cards(
    context: ReviewContext, candidates: Sequence[Candidate], why: str, skill: str | None
) -> list[Card]:
    candidates = [
        replace(
            one, why=why, queue="positive" if skill and one.cluster.route == skill else "missed"
        )
        for one in candidates
    ]
    # A sighting gives the cause of a miss, and nothing says that these are misses.
    cards = context.card_maker.cards(candidates, skill)
    return [replace(card, is_found=True, sighting=None) for card in cards]
