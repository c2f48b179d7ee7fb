"""What the ranking supposes, for the whole gap report."""

from authoring.review.candidates import ReviewContext
from authoring.review.topics import Topics
from authoring.review.triage import decided_members
from miner.records import Guesses, WorthChecking

WORTH_CHECKING = 5  # further down the ranking, too many of the guesses are wrong


def guesses_about(context: ReviewContext, skill: str | None, limit: int) -> Guesses:
    """The guesses on the whole catalog, or on `skill`. With a `limit` of 0 they hold no phrase."""
    workspace = context.workspace
    if not context.traffic.requests or not context.profiles:
        return Guesses(workspace.ranking, (), {}, ())
    decided = decided_members(context.cases, revisit=False) | context.sampled
    topics = Topics(context, limit=None, revisit=False).topics if limit and not skill else ()
    with workspace.progress() as progress:
        ranker = context.latest_ranker(progress, revisit=False)
        if skill:
            queues = ranker.for_skill(skill, limit=2 * WORTH_CHECKING, decided=decided)(())
            found = sorted([*queues["missed"], *queues["suspect"]], key=lambda one: -one.score)
        else:
            found = ranker.triage(decided).cards((), 4 * WORTH_CHECKING)
        nearness = ranker.nearness()
    asked = []
    for card in context.card_maker.cards(found):
        is_missed = skill not in (None, card.route)
        # A corrected request is among the confirmed misroutes, so it is no question.
        if (
            card.cluster
            and (is_missed or card.guesses)
            and not ranker.was_corrected(card.cluster.id)
        ):
            guess = skill if is_missed else card.guesses[0]
            asked.append(WorthChecking(card.phrase, card.cluster.requests, card.route, guess))
    return Guesses(workspace.ranking, tuple(asked[: min(limit, WORTH_CHECKING)]), nearness, topics)
