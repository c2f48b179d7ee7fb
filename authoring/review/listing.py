"""The candidates as a list, for pipes and scripts. Nothing is changed or recorded."""

from collections.abc import Mapping, Sequence
from typing import Any

from authoring import terminal
from authoring.project.catalog import Skill
from authoring.project.workspace import Workspace
from authoring.review import display
from authoring.review.bench import Bench
from authoring.review.cards import Card
from authoring.review.display import say
from miner.evidence.records import QUEUES, Queue

READING_ORDER: tuple[Queue, ...] = ("missed", "suspect", "positive", "negative")


def print_candidates(
    workspace: Workspace,
    skills: Sequence[Skill],
    *,
    limit: int,
    revisit: bool = False,
    as_json: bool = False,
) -> None:
    bench = Bench(workspace, skills)
    names = [skill.id for skill in bench.most_untested_first()]
    decided = {name: bench.cases.kept_out(name, revisit=revisit) for name in names}
    with terminal.progress() as progress:
        ranked = bench.ranker(progress).queues_for(names, limit=limit, decided=decided)
    bench.card_maker.count_users(
        each.cluster for queues in ranked.values() for queue in queues.values() for each in queue
    )
    cards = {
        name: {queue: bench.card_maker.cards(ranked[name].get(queue, ())) for queue in QUEUES}
        for name in names
    }
    if as_json:
        terminal.print_json({"skills": [_skill_json(name, cards[name]) for name in names]})
        return
    for name in names:
        say(f"{name}: untested {terminal.rate_text(bench.coverage.rates(name).all)}", "bold")
        _print_queues(cards[name])
        say()
    say("Nothing was changed. Decide in a terminal, or with `trigmine add`.", "dim")


def _print_queues(queues: Mapping[Queue, Sequence[Card]]) -> None:
    if not any(queues.values()):
        say("No candidates.", indent=2)
    for queue in READING_ORDER:
        if queues[queue]:
            say()
            say(f"── {queue}: {display.QUEUE_TITLES[queue]}", "cyan")
        for card in queues[queue]:
            say(f'"{display.shortened(card.phrase)}"', "bold", indent=2)
            display.evidence(card, indent=4)


def _skill_json(skill: str, queues: Mapping[Queue, Sequence[Card]]) -> dict[str, Any]:
    candidates = {queue: [_card_json(card) for card in cards] for queue, cards in queues.items()}
    return {"skill": skill, "candidates": candidates}


def _card_json(card: Card) -> dict[str, Any]:
    assert card.candidate is not None
    cluster = card.candidate.cluster
    return {
        "phrase": card.phrase,
        "requests": cluster.requests,
        "users": cluster.users,
        "route": cluster.route,
        "confidence": None if cluster.confidence is None else round(cluster.confidence, 4),
        "variants": [{"phrase": v.phrase, "requests": v.requests} for v in card.variants],
        "why": card.candidate.why,
        "weeks": list(cluster.weeks),
        "hesitated": cluster.hesitated,
        "pool": card.candidate.pool,
    }
