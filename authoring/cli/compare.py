"""`trigmine compare`: a skill's scenarios with it and without it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import click

from authoring.cli.conversations import agent_heading, run_and_show, run_lines
from authoring.cli.options import project_options, skill_argument
from authoring.cli.router_options import conversation_options
from authoring.project import Project
from authoring.routers.options import DEFAULT_RUNS
from authoring.testing.comparison import AgentComparison, ComparisonReport, verdict_for
from authoring.wording import percent, plural

_MEANINGS = {
    "valuable": "more than +10 points",
    "marginal": "+1 to +10 points; weigh that against the context it takes",
    "redundant": "0 to under +1 point",
    "harmful": "below 0",
}


def comparison_lines(report: ComparisonReport, verbose: bool) -> Iterator[str]:
    skill = report.skill
    for router in report.routers:
        yield agent_heading(router.agent)
        sides = {"With": router.with_skill, "Without": router.without_skill}
        for title, side in sides.items():
            for run in side.runs:
                if verbose or any(step.was_cut_short for step in run.steps):
                    yield f"  {run.scenario.name}, {title.lower()} {skill}"
                    yield from run_lines(run, verbose)
        if router.verdict:
            for title, side in sides.items():
                yield (
                    f"{f'{title} {skill}:':<{len(skill) + 10}}{percent(side.pass_rate)} "
                    f"({side.passed} of {plural(side.assertions, 'assertion')}, "
                    f"{plural(side.compared_runs, 'run')})"
                )
        yield from _verdict_lines(router, skill)


def _verdict_lines(router: AgentComparison, skill: str) -> Iterator[str]:
    present, absent = router.with_skill, router.without_skill
    if present.cut_short or absent.cut_short:
        yield (
            f"Cut short by a timeout or an error: {plural(present.cut_short, 'run')} with the "
            f"skill, {absent.cut_short} without. Each is left out, along with its paired run."
        )
    if absent.skill_fired:
        yield (
            f"No verdict: {skill} fired in runs that did not have it, so the CLI has another "
            "copy. Move that out of your own skills folder, and compare again."
        )
        return
    verdict = router.verdict
    if verdict is None or router.interval is None or router.difference is None:
        yield "No verdict: no scenario was completed both with and without the skill."
        return
    if present.skill_fired is not None:
        fired = f"{skill} fired in {present.skill_fired} of {plural(len(present.runs), 'run')}"
        advice = "" if present.skill_fired else " So this says nothing of its instructions."
        yield f"{fired} that had it.{advice}"
    low, high = router.interval
    yield (
        f"Difference: {_points(router.difference)} points "
        f"(95% interval {_points(low)} to {_points(high)})"
    )
    yield f"Verdict: {verdict} ({_MEANINGS[verdict]})"
    if not router.conclusive:
        yield (
            f"Too few runs to tell: the interval reaches from {verdict_for(low)} to "
            f"{verdict_for(high)}. Raise --runs, or add scenarios."
        )


def _points(fraction: float) -> str:
    """Percentage points, with more decimals where rounding would cross a verdict's boundary."""
    is_near = any(0 < abs(fraction - edge) < 0.0005 for edge in (0, 0.01, 0.1))
    return f"{fraction * 100:+.{4 if is_near else 1}f}"


@click.command()
@skill_argument("skill")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(dir_okay=False))
@conversation_options(default_runs=DEFAULT_RUNS)
@project_options
def compare(project: Project, skill: str, files: tuple[str, ...], **options: Any) -> None:
    """Run SKILL's scenarios, or those in each FILE, with and without it, and compare pass rates.

    Exits with 1 if there is no verdict, or if the runs are enough to call the skill harmful.
    """
    run_and_show(partial(project.compare, skill, *files), comparison_lines, **options)
