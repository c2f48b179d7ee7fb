"""`trigmine accuracy`: label a random sample, and estimate the error rate from it."""

from typing import Any

import click

from authoring.cli import display, terminal
from authoring.cli.options import command_line, json_option, ranking_options
from authoring.cli.router_options import live_router_options, warn_of_unanswered
from authoring.cli.terminal import line, out, print_rows, say
from authoring.project import Project
from authoring.review.sample import DEFAULT_SIZE, Sample
from authoring.state.samples import Estimate
from authoring.testing.sample_comparison import RouterComparison
from authoring.wording import percent, plural
from miner.evidence.estimates import Accuracy, Difference, Floor


@click.command()
@click.option(
    "--size",
    metavar="N",
    type=click.IntRange(min=1),
    help=f"Requests in the sample (default {DEFAULT_SIZE}).",
)
@click.option(
    "--seed",
    metavar="N",
    type=click.IntRange(min=0),
    help="The random seed for drawing the sample.",
)
@live_router_options("Run the labelled sample through this router, and compare it with the logs")
@json_option("Print the estimate as one JSON object.")
@ranking_options
def accuracy(
    project: Project,
    size: int | None,
    seed: int | None,
    router: str | None,
    yes: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Label a random sample of requests, and get the router's error rate.

    The routes are hidden. Stop when you like; the same command resumes. The labels never
    enter a fixture, so they stay a fair test of a fix. With --json, or without a terminal, the
    latest estimate is printed and nothing is changed.
    """
    if router is not None:
        consent = terminal.consent(yes, "lower --runs")
        with terminal.unwinding_on_signals():
            compared = project.accuracy_with(router, size=size, seed=seed, yes=consent, **options)
        warn_of_unanswered(compared.errors)
        if as_json:
            terminal.print_json(compared.to_dict())
        else:
            _say_comparison(compared)
        return
    asks = terminal.is_interactive() and not as_json
    sample = project.accuracy(size, seed, latest=not asks)
    if as_json:
        terminal.print_json(sample.estimate().to_dict())
        return
    chosen = [f"--{name}={n}" for name, n in (("size", size), ("seed", seed)) if n is not None]
    command = command_line("accuracy", *chosen)
    if asks and sample.left:
        try:
            _label(sample)
        except KeyboardInterrupt:
            line(f"Your answers are kept. To go on: {command}")
            raise
    estimate = sample.estimate()
    _say_estimate(estimate)
    if estimate.labelled + estimate.skipped < estimate.size:
        where = "" if asks else " in a terminal"
        line(
            f"Next, label the {'rest' if estimate.labelled else 'sample'}{where}: {command}", "bold"
        )
    elif estimate.error_rate:
        line(f"Next, find the misroutes: {command_line('triage')}", "bold")


def _label(sample: Sample) -> None:
    from authoring.cli import prompts
    from authoring.cli.labelling import ask_blind

    estimate = sample.estimate()
    say(f"Drawn at random from {estimate.about}. Each answer is saved at once.")
    while True:
        if card := sample.next():
            say()
            say(f"── {estimate.size - sample.left + 1} of {estimate.size}", "cyan")
            key = ask_blind(sample, card, "That widens the interval.")
        else:
            display.legend("uq")
            key = prompts.ask_review_key("That was the last. What next?", "uq")
        if key == "q":
            say()
            return
        if key == "u" and not sample.undo():
            say("Nothing to undo.", indent=2)


def _say_estimate(estimate: Estimate) -> None:
    say(f"Error rate: {estimate.text}", "bold")
    if not estimate.size:
        say("These logs hold no request to draw.", indent=2)
    if estimate.labelled:
        say(f"From {plural(estimate.labelled, 'label')} on a sample of {estimate.about}.", indent=2)
        say(estimate.in_skill_text, indent=2)
    if estimate.skipped:
        say(f"The interval allows for {estimate.skipped:,} skipped being right or wrong.", indent=2)
    if estimate.hidden:
        say(f"It leaves out {plural(estimate.hidden, 'request')} hidden by min_users.", indent=2)
    if estimate.floor:
        say()
        _say_floor(estimate.floor)
    say()


def _say_floor(floor: Floor) -> None:
    if not floor.confidence:
        say("On this sample, no confidence floor would help.")
        return
    say(f"With no route under a confidence of {floor.confidence:.3g} (cross-validated):", "bold")
    _print_before_and_after(floor.before, floor.after, "with the floor")


def _print_before_and_after(before: Accuracy, after: Accuracy, title: str) -> None:
    rows = [
        ("all requests", percent(before.overall), percent(after.overall)),
        ("those for a skill", percent(before.in_skill), percent(after.in_skill)),
    ]
    print_rows(out(), [("right on", "left"), ("logged", "right"), (title, "right")], rows)


def _say_comparison(compared: RouterComparison) -> None:
    labels, fair = plural(compared.compared, "label"), compared.outside_fixtures
    say(f"On {labels} from a sample of {compared.estimate.about}:", "bold")
    _print_before_and_after(compared.before, compared.after, "this router")
    say()
    say(_change(compared.difference))
    if fair != compared.difference:
        known = plural(compared.difference.fixed - fair.fixed, "fixed request")
        say(f"A fixture holds {known}, so the fix may be overfitted. Not counting those:")
        say(_change(fair))
    if fair.could_be_chance:
        say(
            "The difference could be chance." if fair.fixed or fair.broken else "No change.",
            "bold",
        )
    else:
        say(f"{'Better' if fair.gain.value > 0 else 'Worse'}, by more than chance.", "bold")
    say("This compares with the logs. To judge one edit, run trigmine impact.", "dim")


def _change(difference: Difference) -> str:
    gain = difference.gain
    return (
        f"Fixed {difference.fixed:,}, broke {difference.broken:,}: {100 * gain.value:+.1f} "
        f"points (95% interval {100 * gain.low:+.1f} to {100 * gain.high:+.1f})."
    )
