"""`trigmine scenario`: hold multi-turn conversations with an agent, and check its replies."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import click

from authoring import terminal
from authoring.cli.options import Command, complete_skill, project_options
from authoring.processes import unwinding_on_signals
from authoring.project.workspace import Workspace
from authoring.scenarios.plan import Plan, PlanOptions
from authoring.scenarios.report import Record, scenario_records
from authoring.scenarios.selection import choose_scenarios, skills_tested
from authoring.scenarios.text import scenario_lines
from miner.query import AGENTS


def plan_options(default_runs: int) -> Callable[[Command], Command]:
    """What `scenario` and `compare` share. All but --verbose and --json arrive as `options`."""
    decorators = [
        click.option(
            "--router",
            "agents",
            multiple=True,
            required=True,
            type=click.Choice(AGENTS),
            help="The agent CLI to talk to. Repeatable.",
        ),
        click.option("--model", metavar="NAME", help="The model, in place of the CLI's own."),
        click.option(
            "--runs",
            metavar="N",
            type=click.IntRange(1, 1000),
            default=default_runs,
            help=f"Runs for each scenario (default {default_runs}).",
        ),
        click.option("--tmux", is_flag=True, help="Type into the CLI's interactive screen."),
        click.option("--yes", "-y", is_flag=True, help="Make the runs without asking."),
        click.option("--verbose", "-v", is_flag=True, help="Show every assertion and reply."),
        click.option("--json", "as_json", is_flag=True, help="Print one JSON object."),
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            names = ("agents", "model", "runs", "tmux", "yes")
            options = PlanOptions(**{name: arguments.pop(name) for name in names})
            return command(options=options, **arguments)

        decorated: Command = run
        for decorator in reversed(decorators):
            decorated = decorator(decorated)
        return decorated

    return decorate


def finish(plan: Plan, report: Record, lines: Iterable[str], *, as_json: bool) -> None:
    if as_json:
        terminal.print_json(report)
    else:
        for line in lines:
            click.echo(terminal.visible(line))
    if plan.was_interrupted:
        raise click.Abort
    if not report["passed"]:
        raise SystemExit(1)


@click.command()
@click.argument("targets", metavar="[SKILL|FILE]...", nargs=-1, shell_complete=complete_skill)
@plan_options(default_runs=1)
@project_options
def scenario(
    workspace: Workspace,
    targets: tuple[str, ...],
    options: PlanOptions,
    verbose: bool,
    as_json: bool,
) -> None:
    """Run multi-turn scenarios: all of them, those of a SKILL, or those in a .json FILE.

    Each run is one conversation. Exits with 1 unless every scenario passes most of its runs.
    """
    scenarios = choose_scenarios(workspace, targets)
    plan = Plan(workspace, scenarios, [list(workspace.catalog.skills.values())], options)
    with unwinding_on_signals():
        plan.carry_out(skills_tested(workspace, scenarios))
    mask = workspace.masker.mask
    routers = [
        plan.describe(agent)
        | {"scenarios": scenario_records(scenarios, plan.runs[agent.name], options.runs, mask)}
        for agent in plan.agents
    ]
    passed = all(record["passed"] for router in routers for record in router["scenarios"])
    report = {"passed": passed, "routers": routers}
    finish(plan, report, scenario_lines(report, verbose=verbose), as_json=as_json)
