"""Which scenarios a command runs, and which skills they test."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from authoring.catalog.scenarios import (
    OWN_SCENARIOS,
    PROJECT_SCENARIOS,
    Scenario,
    ScenarioError,
    json_files,
    read_scenario,
    scenarios_of,
)
from authoring.catalog.skills import Skill, file_stem
from authoring.workspace import Workspace


def scenario_files(workspace: Workspace) -> list[Path]:
    own = (skill.folder / OWN_SCENARIOS for skill in workspace.catalog.skills.values())
    folders = [workspace.root / PROJECT_SCENARIOS, *own]
    return [path for folder in folders for path in json_files(folder)]


def choose_scenarios(workspace: Workspace, targets: Sequence[str | Path]) -> list[Scenario]:
    """The scenarios of each skill or file in `targets`; by default, all in the project."""
    named = [path for target in targets for path in _files_for(workspace, str(target))]
    if not (paths := named or scenario_files(workspace)):
        raise ScenarioError(
            f"No scenarios in {workspace.root / PROJECT_SCENARIOS}, or in a skill's "
            f"{OWN_SCENARIOS}. Write one there, or name its file."
        )
    scenarios, problems = [], []
    for path in {path.resolve(): path for path in paths}.values():
        try:
            shown = Path(workspace.show_path(path))
            scenario = read_scenario(
                workspace.locate(shown), workspace.catalog.skills, workspace.mask
            )
            scenarios.append(replace(scenario, path=shown))
        except ScenarioError as error:
            problems.append(str(error))
    if problems:
        raise ScenarioError("\n".join([*problems, "Nothing was run."]))
    return scenarios


def skills_tested(workspace: Workspace, scenarios: Sequence[Scenario]) -> list[Skill]:
    """The skills that own one of the scenarios, or that an assertion expects to fire."""
    skills = workspace.catalog.skills
    paths = {workspace.locate(scenario.path).resolve() for scenario in scenarios}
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
        return [workspace.locate(target)]
    skill = workspace.skill(target)
    if paths := scenarios_of(skill, workspace.root, workspace.catalog.skills):
        return paths
    default = workspace.root / PROJECT_SCENARIOS / f"{file_stem(skill.id)}-workflow.json"
    raise ScenarioError(
        f"{skill.id} has no scenarios. Write {workspace.show_path(default)}, or a file in "
        f"{workspace.show_path(skill.folder / OWN_SCENARIOS)}."
    )
