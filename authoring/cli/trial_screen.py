"""The questions of a trial, and the one screen of its verdict."""

from collections.abc import Iterator

from authoring.cli import display
from authoring.cli.router_options import warn_of_unanswered
from authoring.cli.terminal import Align, cut_line, line, out, print_rows, say
from authoring.improve.results import TrialResult
from authoring.improve.trial import Trial
from authoring.improve.versions import LOGS
from authoring.testing.report import NamedTest
from authoring.wording import abbreviated_list, plural
from miner.evidence.paired import MOST_ANSWERS

_ROWS = 3  # of each list, so that the verdict fits on one screen
_MORE_HARMED = 10  # named in one line
_STYLES = {"better": "bold green", "worse": "bold red"}
_EFFECT_STYLES = {"gain": "green", "harm": "red"}
_ROUTE_COLUMNS: list[tuple[str, Align]] = [
    ("requests", "right"),
    ("from", "left"),
    ("to", "left"),
    ("known gain", "right"),
    ("known loss", "right"),
]


def label_moves(trial: Trial, resume: str) -> None:
    """Ask until there is a verdict, or q is pressed. `resume` is the command that goes on."""
    from authoring.cli.labelling import ask_blind

    if not (card := trial.next()):
        return
    say()
    say(
        f"The change moves {plural(trial.result().moved_requests, 'request')}. Say where a random "
        "few belong; their routes are hidden. Each answer is saved at once."
    )
    try:
        while card:
            say()
            say(f"── {trial.answers + 1} of at most {MOST_ANSWERS}", "cyan")
            key = ask_blind(trial, card, "It is then neither gained nor lost.")
            if key == "q":
                return
            if key == "u" and not trial.undo():
                say("Nothing to undo.", indent=2)
            card = trial.next()
    except KeyboardInterrupt:
        line(f"Your answers are kept. To go on: {resume}")
        raise


def print_verdict(result: TrialResult, *, verbose: bool = False) -> None:
    warn_of_unanswered(result.errors)
    most = None if verbose else _ROWS
    say()
    if verbose:
        _print_moves(result)
    is_mixed = result.verdict == "better" and result.harmed
    say(_headline(result), "bold yellow" if is_mixed else _STYLES.get(result.verdict, "bold"))
    for text in _figures(result):
        say(text, indent=2)
    if result.routes:
        rows = [
            (
                f"{r.requests:,}",
                r.before or "no skill",
                r.after or "no skill",
                f"{r.gained:,}",
                f"{r.lost:,}",
            )
            for r in result.routes
        ]
        say()
        is_cut = not verbose and len(rows) > _ROWS + 1
        print_rows(out(), _ROUTE_COLUMNS, rows[:_ROWS] if is_cut else rows)
        if is_cut:
            say(f"and {len(rows) - _ROWS:,} more; --verbose lists every move", "dim", indent=2)
    if result.harm or result.tests.run:
        say()
    for harm in result.harm[:most]:
        say(f"Harms {harm.skill}: {harm.lost:,} known lost, {harm.gained:,} gained.", "red")
        if harm.example and (verbose or harm is result.harm[0]):
            cut_line(display.excerpt(harm.example))
    if most and (others := result.harmed[most:]):
        say(f"Also harms {abbreviated_list(others, _MORE_HARMED)}.", "red")
    if tests := result.tests.run:
        fixed, broken = result.tests.fixed, result.tests.broken
        say(f"Tests: {len(fixed):,} fixed and {len(broken):,} broken, of {tests:,}.")
        listed = [*(("broken", test) for test in broken), *(("fixed", test) for test in fixed)]
        for what, test in listed[:most]:
            cut_line(f"{what} {_test_text(test)}")
    for note in result.notes:
        say(note, "dim")


def _headline(result: TrialResult) -> str:
    if not result.is_finished:
        return "Unclear so far: it needs more answers."
    against = {None: "the current description", LOGS: "the logged routes"}
    other = against.get(result.against, result.against)
    harms = f", but it harms {abbreviated_list(result.harmed, _ROWS)}" if result.harmed else ""
    return {
        "better": f"Better than {other}{harms}.",
        "worse": f"Worse than {other}.",
        "unclear": f"Unclear, against {other}.",
        "unchanged": f"Unchanged, against {other}.",
    }[result.verdict]


def _figures(result: TrialResult) -> Iterator[str]:
    if result.asked:
        aside = f"; {result.set_aside:,} are set aside as already seen" if result.set_aside else ""
        asked = plural(result.asked_requests, "request")
        yield f"{result.moved_requests:,} of {asked} move{aside}."
    if not (draws := result.draws).requests:
        return
    interval = f"net {result.net:+,} (95% interval {result.low:+,} to {result.high:+,})"
    if result.is_exact:
        yield f"Gained {result.gained:,} and lost {result.lost:,}: {interval}."
        return
    yield (
        f"Of {draws.requests:,} drawn at random, {draws.gained:,} are gained and "
        f"{draws.lost:,} lost."
    )
    if result.is_finished:
        yield f"In all, about {result.gained:,} gained and {result.lost:,} lost: {interval}."


def _test_text(test: NamedTest) -> str:
    return f"{test.skill or 'no skill'}: {display.excerpt(test.phrase)}"


def _print_moves(result: TrialResult) -> None:
    for route in result.routes:
        say(f"{route.before or 'no skill'} → {route.after or 'no skill'}", "cyan")
        for move in result.moves:
            if (move.before, move.after) == (route.before, route.after):
                mark = f"{move.effect}: " if move.effect else ""
                text = f"{mark}{move.requests:,}× {display.excerpt(move.phrase)}"
                say(text, _EFFECT_STYLES.get(move.effect or "", ""), indent=2)
    if result.routes:
        say()
