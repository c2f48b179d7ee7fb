"""Scenario files: all of a file is understood, or it is refused with the place and the cause."""

import difflib
import re
import unicodedata
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from authoring.catalog.skills import (
    OWN_SCENARIOS,
    PROJECT_SCENARIOS,
    Skill,
    file_stem,
    json_files,
    scenarios_of,
)
from authoring.catalog.workspace import Workspace
from authoring.files import load_json
from authoring.testing.options import AGENT_TIMEOUT, LONGEST_TIMEOUT
from miner.errors import TrigmineError, did_you_mean

TEXT_TYPES = ("regex", "contains", "not_contains")
SKILL_TYPES = ("skill", "not_skill")
_SHAPE = 'Expected {"name": "...", "steps": [{"prompt": "...", "assertions": [...]}]}.'
_UNTYPEABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class ScenarioError(TrigmineError):
    """A scenario that cannot be run."""


@dataclass(frozen=True, slots=True)
class Assertion:
    type: str
    pattern: str  # for SKILL_TYPES, the skill's name
    description: str = ""
    ignore_case: bool = False

    @property
    def is_about_skill(self) -> bool:
        return self.type in SKILL_TYPES

    def holds(self, reply: str, skills: Collection[str]) -> bool:
        if self.is_about_skill:
            found = self.pattern in skills
        else:
            pattern = self.pattern if self.type == "regex" else re.escape(self.pattern)
            flags = re.IGNORECASE if self.ignore_case else re.NOFLAG
            found = re.search(_composed(pattern), _composed(reply), flags) is not None
        return found != self.type.startswith("not_")


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    prompt: str  # as in the file: not masked
    timeout: float
    assertions: tuple[Assertion, ...]


@dataclass(frozen=True, slots=True)
class Scenario:
    path: Path
    name: str
    steps: tuple[Step, ...]

    @property
    def text_assertions(self) -> int:
        return sum(not check.is_about_skill for step in self.steps for check in step.assertions)


def read_scenario(path: Path, skills: Collection[str]) -> Scenario:
    """`skills` are the names an assertion may use: a misspelt `not_skill` would always pass."""
    fields = _Fields(
        load_json(path, ScenarioError, _SHAPE), str(path), ("name", "description", "steps")
    )
    steps = tuple(
        _step(item, f"{path}: step {number}", skills)
        for number, item in enumerate(fields.items("steps"), 1)
    )
    if not any(step.assertions for step in steps):
        raise fields.error("it has no step with an assertion, so it tests nothing. Add one.")
    return Scenario(path, fields.label("name") or path.stem, steps)


class _Fields:
    """One JSON object. Its errors quote no prompt or pattern, since those are not masked yet."""

    def __init__(self, value: object, place: str, known: tuple[str, ...]) -> None:
        self.place = place
        if not isinstance(value, dict):
            raise self.error(f"it is not an object. {_SHAPE}")
        self.values: dict[str, object] = value
        for key in value:  # other keys are the author's notes, but a typo must not be ignored
            # Stricter than a hint, since a key that is near a known one refuses the file.
            near = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.75)
            if near and near[0] not in value:
                hint = did_you_mean(key, near)
                raise self.error(f'the key "{key}" is unknown. {hint}Rename it.')

    def error(self, problem: str) -> ScenarioError:
        return ScenarioError(f"{self.place}: {problem}")

    def items(self, key: str) -> list[object]:
        value = self.values.get(key)
        if not isinstance(value, list):
            raise self.error(f'"{key}" is missing or not a list. {_SHAPE}')
        return value

    def label(self, key: str) -> str:
        value = self.values.get(key)
        if not isinstance(value, str | None):
            raise self.error(f'"{key}" is not text. Put it in double quotes.')
        return (value or "").strip()

    def text(self, key: str) -> str:
        if not self.label(key):
            raise self.error(f'"{key}" is missing or empty. Fill it in.')
        text = str(self.values[key]).replace("\r\n", "\n")
        if found := _UNTYPEABLE.search(text):
            advice = r"In JSON, write \b as \\b." if found[0] == "\b" else "Remove it."
            raise self.error(f'"{key}" holds the character U+{ord(found[0]):04X}. {advice}')
        return text


def _step(item: object, place: str, skills: Collection[str]) -> Step:
    fields = _Fields(item, place, ("name", "description", "prompt", "timeout", "assertions"))
    prompt = fields.text("prompt").strip()
    timeout = fields.values.get("timeout", AGENT_TIMEOUT)
    if isinstance(timeout, bool) or not isinstance(timeout, int | float):
        raise fields.error('"timeout" is not a number. Write the seconds, without quotes.')
    if not 0 < timeout <= LONGEST_TIMEOUT:
        raise fields.error(f'"timeout" is in seconds, above 0 and at most {LONGEST_TIMEOUT}.')
    assertions = tuple(
        _assertion(entry, f"{place}, assertion {number}", skills)
        for number, entry in enumerate(fields.items("assertions"), 1)
    )
    return Step(fields.label("name"), prompt, float(timeout), assertions)


def _assertion(item: object, place: str, skills: Collection[str]) -> Assertion:
    fields = _Fields(item, place, ("type", "pattern", "description", "ignore_case"))
    kind = fields.label("type").lower()
    if kind not in TEXT_TYPES + SKILL_TYPES:
        raise fields.error(f'"type" must be one of {", ".join(TEXT_TYPES + SKILL_TYPES)}.')
    pattern = fields.text("pattern")
    ignore_case = fields.values.get("ignore_case", False)
    if not isinstance(ignore_case, bool):
        raise fields.error('"ignore_case" must be true or false, without quotes.')
    if kind == "regex":
        try:
            with warnings.catch_warnings(action="error"):  # as for [[:alpha:]], read differently
                re.compile(_composed(pattern))
        except (re.error, OverflowError, RecursionError, Warning) as error:
            raise fields.error(
                f'"pattern" is not a Python regular expression ({error}). '
                'Correct it, or use the type "contains".'
            ) from error
    if kind in SKILL_TYPES and (pattern := pattern.strip()) not in skills:
        advice = f"{did_you_mean(pattern, skills, 1)}Write one skill's name."
        raise fields.error(f'"pattern" names no skill in the catalog. {advice}')
    return Assertion(kind, pattern, fields.label("description"), ignore_case)


def _composed(text: str) -> str:
    """An accent typed as its own character is the same text."""
    return unicodedata.normalize("NFC", text)


def scenario_files(workspace: Workspace) -> list[Path]:
    own = (skill.folder / OWN_SCENARIOS for skill in workspace.catalog.skills.values())
    folders = [workspace.root / PROJECT_SCENARIOS, *own]
    return [path for folder in folders for path in json_files(folder)]


def choose_scenarios(workspace: Workspace, targets: Sequence[str | Path]) -> list[Scenario]:
    """Those of each skill or file named; with none named, all in the project."""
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
            scenario = read_scenario(workspace.locate(shown), workspace.catalog.skills)
            scenarios.append(replace(scenario, path=shown))
        except ScenarioError as error:
            problems.append(str(error))
    if problems:
        raise ScenarioError("\n".join([*problems, "Nothing was run."]))
    return scenarios


def skills_tested(workspace: Workspace, scenarios: Sequence[Scenario]) -> list[Skill]:
    """Those that own one of the scenarios, or that an assertion expects to fire."""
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
    usual = workspace.root / PROJECT_SCENARIOS / f"{file_stem(skill.id)}-workflow.json"
    raise ScenarioError(
        f"{skill.id} has no scenarios. Write {workspace.show_path(usual)}, or a file in "
        f"{workspace.show_path(skill.folder / OWN_SCENARIOS)}."
    )
