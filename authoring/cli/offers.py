"""The checklists of a review: requests like the one just answered, and negatives for a fixture."""

from collections import Counter
from collections.abc import Iterable, Sequence

from authoring.cli import display, long_prompts, prompts
from authoring.cli.terminal import say
from authoring.review.cards import Card
from authoring.review.engine import Review
from authoring.wording import plural


def offer_alike(review: Review, card: Card, belongs: str | None) -> None:
    """Offer to give the card's answer to the requests that are most like it."""
    cards = review.alike(card)
    items = [
        f'"{one.phrase}"' + (f" (went to {one.route or 'no skill'})" * (one.route != card.route))
        for one in cards
    ]
    question = f"Which of these also belong to {belongs or 'no skill'}?"
    if ticked := [cards[index] for index in prompts.ask_checklist(question, items) or ()]:
        answer_ticked(review, ticked, belongs)


def answer_ticked(review: Review, ticked: Sequence[Card], belongs: str | None) -> None:
    long = [
        c for c in ticked if long_prompts.is_long(c) and review.tests_from(c, belongs, keep=True)
    ]
    whole = bool(long) and long_prompts.ask_if_whole(len(long))
    answered = review.answer_alike(ticked, belongs, whole=whole)
    counts = Counter((pick.label, pick.skill) for pick in answered.picks)
    picked = ", ".join(f"{plural(n, label)} of {skill}" for (label, skill), n in counts.items())
    say(f"Labelled {len(ticked)}.{f' Picked: {picked}.' if picked else ''}", "green", indent=2)
    display.no_tests(answered.refused)


def offer_near_misses(review: Review, skills: Iterable[str]) -> None:
    """Offer negatives to each of these skills that lacks some, until Esc.

    A skill that never fired gets no negatives from misroutes, so it needs this other source.
    """
    lacking = [skill for skill in sorted(skills, key=review.missing) if review.missing(skill)[1]]
    for skill in lacking:
        picks = review.near_misses(skill)
        question = (
            f"{skill} needs {display.missing_text(0, review.missing(skill)[1])}. Which of these "
            "must go where the arrow says, and not to it?"
        )
        escape = "none" if skill == lacking[-1] else "none, and no more lists"
        ticked = prompts.ask_checklist(question, list(map(display.pick_text, picks)), escape=escape)
        if ticked is None:
            return
        review.add_near_misses([picks[index] for index in ticked])
