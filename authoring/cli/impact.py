"""`trigmine impact`: the logged requests that another router would send elsewhere."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import click

from authoring.cli import display, terminal
from authoring.cli.options import json_option, limit_option, mining_options, verbose_option
from authoring.cli.router_options import live_router_options, warn_of_unanswered
from authoring.cli.terminal import say
from authoring.project import Project
from authoring.routers.options import DEFAULT_PROBES
from authoring.testing.impact import Impact, Move, MoveEffect
from authoring.wording import plural

PAIRS_SHOWN = 8
MOVES_SHOWN = 3  # for each pair of old and new route
PHRASE_LENGTH = 120
_KINDS = (*get_args(MoveEffect), "unlabelled")
_STYLES = {"harm": "red", "gain": "green"}


@click.command()
@live_router_options("The router to try (default: that of trigmine.yaml)")
@limit_option(f"Clusters to ask about (default {DEFAULT_PROBES}).", DEFAULT_PROBES)
@click.option(
    "--seed",
    metavar="N",
    type=click.IntRange(min=0),
    default=0,
    help="The random seed for drawing the clusters.",
)
@verbose_option("List every move.")
@json_option("Print every move as one JSON object.")
@mining_options
def impact(project: Project, yes: bool, verbose: bool, as_json: bool, **options: Any) -> None:
    """List the logged requests that a live router would send elsewhere.

    It asks about the most used clusters and a random draw of the rest. Labels and fixtures mark
    each move as a gain or as harm; in a terminal you can triage the others. To try a new
    description, edit it and name your agent as the router.
    """
    with terminal.unwinding_on_signals():
        found = project.impact(**options, yes=terminal.consent(yes, "lower --limit"))
    warn_of_unanswered(found.errors)
    if as_json:
        terminal.print_json(found.to_dict())
        return
    _say_impact(found, verbose)
    if found.unlabelled and terminal.is_interactive():
        from authoring.cli import prompts
        from authoring.cli.triage_screen import TriageScreen

        question = f"Triage the {plural(len(found.unlabelled), 'move')} without a label?"
        if prompts.ask_yes(question):
            TriageScreen(project.triage_moves(found), "The moves, most used first.").run()


def _say_impact(found: Impact, verbose: bool) -> None:
    pairs = found.by_pair()
    shown = pairs if verbose else pairs[:PAIRS_SHOWN]
    is_cut = len(shown) < len(pairs)
    for moves in shown:
        before, after = (route or "no skill" for route in (moves[0].before, moves[0].after))
        say(f"{before} → {after}: {_effects(moves)}", "cyan")
        for move in moves if verbose else moves[:MOVES_SHOWN]:
            mark = f"{move.effect}: " if move.effect else ""
            phrase = display.excerpt(move.phrase, PHRASE_LENGTH)
            say(f"{mark}{move.requests:,}× {phrase}", _STYLES.get(move.effect or "", ""), indent=2)
        is_cut |= not verbose and len(moves) > MOVES_SHOWN
    if is_cut:
        say("--verbose lists every move.", "dim")
    if pairs:
        say()
    answered = found.asked - sum(found.errors.values())
    among = f" (of {found.clusters:,} in the logs)" if found.clusters > answered else ""
    moved = f"{len(found.moved):,} of {plural(answered, 'cluster')}{among} would go elsewhere"
    say(f"{moved}: {_effects(found.moved)}." if pairs else f"{moved}.", "bold")


def _effects(moves: Sequence[Move]) -> str:
    counts = Counter[str](move.effect or "unlabelled" for move in moves)
    return ", ".join(f"{counts[kind]:,} {kind}" for kind in _KINDS if counts[kind])
