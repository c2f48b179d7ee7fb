"""`trigmine scenario` and `trigmine compare`: multi-turn conversations with an agent."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any, TypeVar

import click

from authoring.cli import terminal
from authoring.cli.options import Command, complete_skill, project_options, skill_argument
from authoring.project import Project
from authoring.routers.options import DEFAULT_RUNS, MOST_RUNS
from authoring.testing.comparison import AgentComparison, ComparisonReport, verdict_for
from authoring.testing.scenario_results import (
    AgentSetup,
    AssertionOutcome,
    RunsInterrupted,
    ScenarioReport,
    ScenarioRun,
)
from authoring.wording import percent, plural, visible
from miner.agents import AGENTS

Report = TypeVar("Report", ScenarioReport, ComparisonReport)
_LINES_SHOWN = 12
_CHARACTERS_SHOWN = 300
_STATUSES = {
    "passed": "passed",
    "failed": "failed",
    "unchecked": "not checked",
    "timeout": "timed out after {timeout:g} s",
    "error": "error",
    "not_run": "not run, as an earlier step ended the conversation",
}
_MEANINGS = {
    "valuable": "more than +10 points",
    "marginal": "+1 to +10 points; weigh that against the context it takes",
    "redundant": "0 to under +1 point",
    "harmful": "below 0",
}
_OTHER_OUTCOMES: dict[AssertionOutcome, str] = {
    "failed": "failed",
    "unanswered": "had no reply to check",
    "unchecked": "on skills not checked (--tmux cannot)",
}


def scenario_lines(report: ScenarioReport, verbose: bool) -> Iterator[str]:
    for router in report.routers:
        yield _heading(router.agent)
        scenarios = router.scenarios
        for scenario in scenarios:
            runs = scenario.runs
            mark = "PASS" if scenario.passed else "FAIL" if runs else "NOT RUN"
            count = f"{scenario.passed_runs} of {plural(len(runs), 'run')} passed"
            yield f"{mark}  {scenario.name}  {count}  ({scenario.path})"
            for number, run in enumerate(runs, 1):
                if verbose or not run.passed:
                    yield from [f"  run {number}"] if len(runs) > 1 else []
                    yield from _run_lines(run, verbose)
        steps = (step for one in scenarios for run in one.runs for step in run.steps)
        counts = Counter(check.outcome for step in steps for check in step.assertions)
        others = (f", {counts[key]} {text}" for key, text in _OTHER_OUTCOMES.items() if counts[key])
        passes = sum(scenario.passed for scenario in scenarios)
        yield (
            f"{passes} of {plural(len(scenarios), 'scenario')} passed. "
            f"Assertions: {counts['passed']} passed{''.join(others)}."
        )


def comparison_lines(report: ComparisonReport, verbose: bool) -> Iterator[str]:
    skill = report.skill
    for router in report.routers:
        yield _heading(router.agent)
        sides = {"With": router.with_skill, "Without": router.without_skill}
        for title, side in sides.items():
            for run in side.runs:
                if verbose or any(step.was_cut_short for step in run.steps):
                    yield f"  {run.scenario.name}, {title.lower()} {skill}"
                    yield from _run_lines(run, verbose)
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
            f"skill, {absent.cut_short} without. Each is left out, with its partner."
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
    """With more decimals where rounding would cross a verdict's boundary."""
    is_near = any(0 < abs(fraction - edge) < 0.0005 for edge in (0, 0.01, 0.1))
    return f"{fraction * 100:+.{4 if is_near else 1}f}"


def _heading(agent: AgentSetup) -> str:
    details = filter(None, (agent.version, agent.model, agent.mode))
    return f"{agent.router} ({', '.join(details)})"


def _run_lines(run: ScenarioRun, verbose: bool) -> Iterator[str]:
    for number, step in enumerate(run.steps, 1):
        title = f"step {number} {step.name}".strip()
        fired = f" (fired: {', '.join(step.skills)})" if step.skills else ""
        yield f"    {title}: {_STATUSES[step.status].format(timeout=step.timeout)}{fired}"
        for check in step.assertions:
            if verbose or check.outcome == "failed":
                why = f": {check.description}" if check.description else ""
                yield f'      {check.outcome}: {check.type} "{check.pattern}"{why}'
        if step.error:
            cause, _, screen = step.error.partition("\n")
            yield f"      {cause}"
            yield from _quoted([line for line in screen.split("\n") if line.strip()][-30:])
        elif step.reply is not None and (verbose or step.status == "failed"):
            lines = step.reply.split("\n")
            shown = lines if verbose else [_cut(line) for line in lines[:_LINES_SHOWN]]
            yield from _quoted(shown)
            if shown != lines:
                yield "      (--verbose shows the whole reply)"


def _cut(line: str) -> str:
    return line if len(line) <= _CHARACTERS_SHOWN else f"{line[:_CHARACTERS_SHOWN]}..."


def _quoted(lines: list[str]) -> Iterator[str]:
    """The bar keeps an agent's words from passing for a line of the report."""
    return (f"      | {line}".rstrip() for line in lines)


def plan_options(default_runs: int) -> Callable[[Command], Command]:
    """What `scenario` and `compare` share."""
    decorators = [
        click.option(
            "--router",
            multiple=True,
            required=True,
            type=click.Choice(AGENTS),
            help="The agent CLI to talk to. Repeatable.",
        ),
        click.option("--model", metavar="NAME", help="The model, in place of the CLI's own."),
        click.option(
            "--runs",
            metavar="N",
            type=click.IntRange(1, MOST_RUNS),
            default=default_runs,
            help=f"Runs for each scenario (default {default_runs}).",
        ),
        click.option("--tmux", is_flag=True, help="Type into the CLI's interactive screen."),
        click.option("--yes", "-y", is_flag=True, help="Make the runs without asking."),
        click.option("--verbose", "-v", is_flag=True, help="Show every assertion and reply."),
        click.option("--json", "as_json", is_flag=True, help="Print one JSON object."),
    ]
    return lambda command: reduce(lambda inner, option: option(inner), decorators[::-1], command)


def _run(
    operation: Callable[..., Report],
    lines: Callable[[Report, bool], Iterator[str]],
    yes: bool,
    verbose: bool,
    as_json: bool,
    **options: Any,
) -> None:
    def show(report: Any) -> None:
        if as_json:
            terminal.print_json(report.to_dict())
        else:
            for line in lines(report, verbose):
                click.echo(visible(line))

    try:
        with terminal.unwinding_on_signals():
            report = operation(**options, yes=terminal.consent(yes, "lower --runs"))
    except RunsInterrupted as interruption:
        show(interruption.report)
        raise
    show(report)
    if not report.passed:
        raise SystemExit(1)


@click.command()
@click.argument("targets", metavar="[SKILL|FILE]...", nargs=-1, shell_complete=complete_skill)
@plan_options(default_runs=1)
@project_options
def scenario(project: Project, targets: tuple[str, ...], **options: Any) -> None:
    """Run multi-turn scenarios: all of them, those of a SKILL, or those in a .json FILE.

    Each run is one conversation. Exits with 1 unless every scenario passes most of its runs.
    """
    _run(partial(project.scenario, *targets), scenario_lines, **options)


@click.command()
@skill_argument("skill")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(dir_okay=False))
@plan_options(default_runs=DEFAULT_RUNS)
@project_options
def compare(project: Project, skill: str, files: tuple[str, ...], **options: Any) -> None:
    """Run SKILL's scenarios, or those in each FILE, with and without it, and compare pass rates.

    Exits with 1 if there is no verdict, or if the runs are enough to call the skill harmful.
    """
    _run(partial(project.compare, skill, *files), comparison_lines, **options)
