"""`trigmine scenario`: multi-turn conversations with an agent."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import click

from authoring.cli.conversations import agent_heading, run_and_show, run_lines
from authoring.cli.options import complete_skill, project_options
from authoring.cli.router_options import conversation_options
from authoring.project import Project
from authoring.testing.scenario_results import (
    AssertionOutcome,
    ScenarioReport,
)
from authoring.wording import plural

_OTHER_OUTCOMES: dict[AssertionOutcome, str] = {
    "failed": "failed",
    "unanswered": "had no reply to check",
    "unchecked": "on skills not checked (--tmux cannot)",
}


def scenario_lines(report: ScenarioReport, verbose: bool) -> Iterator[str]:
    for router in report.routers:
        yield agent_heading(router.agent)
        scenarios = router.scenarios
        for scenario in scenarios:
            runs = scenario.runs
            mark = "PASS" if scenario.passed else "FAIL" if runs else "NOT RUN"
            count = f"{scenario.passed_runs} of {plural(len(runs), 'run')} passed"
            yield f"{mark}  {scenario.name}  {count}  ({scenario.path})"
            for number, run in enumerate(runs, 1):
                if verbose or not run.passed:
                    yield from [f"  run {number}"] if len(runs) > 1 else []
                    yield from run_lines(run, verbose)
        steps = (step for one in scenarios for run in one.runs for step in run.steps)
        counts = Counter(check.outcome for step in steps for check in step.assertions)
        others = (f", {counts[key]} {text}" for key, text in _OTHER_OUTCOMES.items() if counts[key])
        passes = sum(scenario.passed for scenario in scenarios)
        yield (
            f"{passes} of {plural(len(scenarios), 'scenario')} passed. "
            f"Assertions: {counts['passed']} passed{''.join(others)}."
        )


@click.command()
@click.argument("targets", metavar="[SKILL|FILE]...", nargs=-1, shell_complete=complete_skill)
@conversation_options(default_runs=1)
@project_options
def scenario(project: Project, targets: tuple[str, ...], **options: Any) -> None:
    """Run multi-turn scenarios: all of them, those of a SKILL, or those in a .json FILE.

    Each run is one conversation. Exits with 1 unless every scenario passes most of its runs.
    """
    run_and_show(partial(project.scenario, *targets), scenario_lines, **options)
