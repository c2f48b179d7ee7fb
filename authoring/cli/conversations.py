"""What `scenario` and `compare` share: running the conversations, and showing each step."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import click

from authoring.cli import terminal
from authoring.testing.comparison import ComparisonReport
from authoring.testing.scenario_results import (
    AgentSetup,
    RunsInterrupted,
    ScenarioReport,
    ScenarioRun,
)
from authoring.wording import visible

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


def agent_heading(agent: AgentSetup) -> str:
    details = filter(None, (agent.version, agent.model, agent.mode))
    return f"{agent.router} ({', '.join(details)})"


def run_lines(run: ScenarioRun, verbose: bool) -> Iterator[str]:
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
    """Prefix each line with a bar, so that an agent's text cannot be mistaken for the report."""
    return (f"      | {line}".rstrip() for line in lines)


def run_and_show(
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
