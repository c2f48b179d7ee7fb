"""From a command's arguments to scenarios, all of them read before any is run."""

from collections.abc import Sequence
from pathlib import Path

from authoring.project.scenario_files import (
    OWN_SCENARIOS,
    PROJECT_SCENARIOS,
    json_files,
    scenarios_of,
)
from authoring.project.skill import Skill
from authoring.project.workspace import Workspace
from authoring.scenarios.files import Scenario, ScenarioError, read_scenario


def choose_scenarios(workspace: Workspace, targets: Sequence[str]) -> list[Scenario]:
    """Those of each skill or file named; with none named, all in the project."""
    paths = [path for target in targets for path in _files_for(workspace, target)]
    if not targets:
        paths = json_files(workspace.root / PROJECT_SCENARIOS)
        for skill in workspace.catalog.skills.values():
            paths += json_files(skill.folder / OWN_SCENARIOS)
    if not paths:
        raise ScenarioError(
            f"No scenarios in {workspace.root / PROJECT_SCENARIOS}, or in a skill's "
            f"{OWN_SCENARIOS}. Write one there, or name its file."
        )
    scenarios, problems = [], []
    for path in {path.resolve(): path for path in paths}.values():
        try:
            scenarios.append(
                read_scenario(Path(workspace.show_path(path)), workspace.catalog.skills)
            )
        except ScenarioError as error:
            problems.append(str(error))
    if problems:
        raise ScenarioError("\n".join([*problems, "Nothing was run."]))
    return scenarios


def skills_tested(workspace: Workspace, scenarios: Sequence[Scenario]) -> list[Skill]:
    """Those that own one of the scenarios, or that an assertion expects to fire."""
    skills = workspace.catalog.skills
    paths = {scenario.path.resolve() for scenario in scenarios}
    steps = (step for scenario in scenarios for step in scenario.steps)
    named = {check.pattern for step in steps for check in step.assertions if check.type == "skill"}
    return [
        skill
        for skill in skills.values()
        if skill.id in named
        or any(path.resolve() in paths for path in scenarios_of(skill, workspace.root, skills))
    ]


def _files_for(workspace: Workspace, target: str) -> list[Path]:
    if target.lower().endswith(".json"):
        return [Path(target)]
    skill = workspace.skill(target)
    if paths := scenarios_of(skill, workspace.root, workspace.catalog.skills):
        return paths
    usual = workspace.root / PROJECT_SCENARIOS / f"{skill.id}-workflow.json"
    raise ScenarioError(
        f"{skill.id} has no scenarios. Write {workspace.show_path(usual)}, or a file in "
        f"{workspace.show_path(skill.folder / OWN_SCENARIOS)}."
    )
