"""A trigger set through the review, or as a list where nobody can be asked."""

from dataclasses import replace

from authoring import terminal
from authoring.exchange.offer import SKIP_REASONS, Offer
from authoring.project.catalog import Skill
from authoring.project.workspace import Workspace
from authoring.review import display
from authoring.review.bench import Bench
from authoring.review.cards import Imported
from authoring.review.display import say


def review_offer(workspace: Workspace, skill: Skill, offer: Offer, resume: str) -> None:
    from authoring.review.flow import run_review

    bench = Bench(workspace, [skill], needs_logs=False)
    _summarise(offer)
    if not offer.queries and not bench.cases.unwritten(skill.id):
        say("Nothing is left to decide, so no fixture was changed.")
        return
    cards = [
        replace(
            bench.card_maker.typed(query.query, "import"),
            imported=Imported(offer.file, query.number, query.should_trigger),
        )
        for query in offer.queries
    ]
    run_review(bench, skill, lambda answers: {}, cards, resume=resume)


def print_offer(offer: Offer) -> None:
    _summarise(offer)
    for query in offer.queries:
        label = "should trigger" if query.should_trigger else "should not trigger"
        say(f'{query.number}. {label}: "{display.shortened(query.query)}"', indent=2)
    say("Nothing was changed. Run this in a terminal to decide.", "dim")


def print_offer_json(skill: Skill, offer: Offer) -> None:
    candidates = [
        {"item": q.number, "id": q.id, "phrase": q.query, "should_trigger": q.should_trigger}
        for q in offer.queries
    ]
    terminal.print_json(
        {
            "skill": skill.id,
            "file": offer.file,
            "shape": offer.shape,
            "candidates": candidates,
            "skipped": offer.skipped,
        }
    )


def _summarise(offer: Offer) -> None:
    total = terminal.plural(len(offer.queries) + sum(offer.skipped.values()), "phrase")
    say(f"{offer.file}: {total}, {len(offer.queries):,} to review.", "bold")
    if skipped := [f"{n:,} {SKIP_REASONS[reason]}" for reason, n in offer.skipped.items() if n]:
        say(f"Skipped: {', '.join(skipped)}.")
