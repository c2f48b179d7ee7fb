"""Negatives for a skill, from the requests that a person said belong elsewhere or nowhere."""

from collections.abc import Iterator

from authoring.fixtures.attribution import Pick
from authoring.fixtures.rules import MAX_PHRASE_LENGTH
from authoring.review.candidates import ReviewContext


def near_misses(context: ReviewContext, skill: str, *, revisit: bool) -> Iterator[Pick]:
    """Each labelled request as a negative of the skill, the nearest first."""
    targets = {None, *context.workspace.catalog.skills} - {skill}
    labels = (label for label in context.cases.labels() if label.belongs in targets)
    belongs = {member: label.belongs for label in labels for member in label.members}
    # A label stores no text, so it can be used only if its request is still in the logs.
    members = context.traffic.leaders_with(belongs) if context.traffic.requests else {}
    if not (phrases := [phrase for phrase in members if len(phrase) <= MAX_PHRASE_LENGTH]):
        return
    for phrase in context.latest_ranker(revisit=revisit).nearest_first(skill, phrases):
        card = context.card_maker.logged(phrase)
        if card and card.candidate and not context.is_sampled(card.candidate):
            yield card.pick(skill, False, belongs[members[phrase]])
