"""`trigmine compare`: a skill's scenarios with and without it."""

import click

from authoring import terminal
from authoring.cli.options import project_options, skill_argument
from authoring.cli.scenario import finish, plan_options
from authoring.processes import unwinding_on_signals
from authoring.project.workspace import Workspace
from authoring.scenarios.files import Scenario, ScenarioError
from authoring.scenarios.plan import Plan, PlanOptions
from authoring.scenarios.report import Record, comparison_record
from authoring.scenarios.selection import choose_scenarios
from authoring.scenarios.text import comparison_lines


@click.command()
@skill_argument("skill")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(dir_okay=False))
@plan_options(default_runs=3)
@project_options
def compare(
    workspace: Workspace,
    skill: str,
    files: tuple[str, ...],
    options: PlanOptions,
    verbose: bool,
    as_json: bool,
) -> None:
    """Run SKILL's scenarios, or those in each FILE, with and without it, and compare pass rates.

    Exits with 1 if there is no verdict, or if the runs are enough to call the skill harmful.
    """
    tested = workspace.skill(skill)
    scenarios = _comparable(choose_scenarios(workspace, files or [skill]))
    catalog = list(workspace.catalog.skills.values())
    others = [other for other in catalog if other.id != tested.id]
    plan = Plan(workspace, scenarios, [catalog, others], options)
    with unwinding_on_signals():
        plan.carry_out([tested])
    routers = [
        plan.describe(agent)
        | comparison_record(
            tested.id, plan.runs[agent.name], workspace.masker.mask, sees_skills=not agent.tmux
        )
        for agent in plan.agents
    ]
    report = {"skill": tested.id, "passed": all(map(_passes, routers)), "routers": routers}
    finish(plan, report, comparison_lines(report, verbose=verbose), as_json=as_json)


def _comparable(scenarios: list[Scenario]) -> list[Scenario]:
    for scenario in scenarios:
        if not scenario.text_assertions:
            terminal.warn(f"{scenario.path}: all its assertions are on skills, so it is left out.")
    if kept := [scenario for scenario in scenarios if scenario.text_assertions]:
        return kept
    raise ScenarioError("Nothing to compare. Add a regex, contains or not_contains assertion.")


def _passes(router: Record) -> bool:
    is_harmful = router["verdict"] == "harmful" and router["conclusive"]
    return bool(router["finished"] and router["verdict"] and not is_harmful)
