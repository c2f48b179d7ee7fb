"""Find and read scenario files. Any invalid part rejects the file, with its place and cause."""

import os
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from authoring.catalog.folders import is_skill
from authoring.catalog.skills import Skill, file_stem
from authoring.files import load_json
from authoring.masking import BUILT_IN_MASK, Mask
from miner.errors import TrigmineError

PROJECT_SCENARIOS = Path("tests", "evals", "scenarios")
OWN_SCENARIOS = Path("evals", "scenarios")
AGENT_TIMEOUT = 120.0  # seconds for one turn, unless a step or --timeout says otherwise
LONGEST_TIMEOUT = 86_400
TEXT_TYPES = ("regex", "contains", "not_contains")
SKILL_TYPES = ("skill", "not_skill")
SCENARIO_SHAPE = 'Expected {"name": "...", "steps": [{"prompt": "...", "assertions": [...]}]}.'


class ScenarioError(TrigmineError):
    """A scenario that cannot be run."""


@dataclass(frozen=True, slots=True)
class Assertion:
    type: str
    pattern: str  # for SKILL_TYPES, the skill's name
    description: str = ""
    ignore_case: bool = False
    unmasked_pattern: str | None = field(default=None, repr=False)  # `pattern` before masking

    @property
    def is_about_skill(self) -> bool:
        return self.type in SKILL_TYPES

    def holds(self, reply: str, skills: Collection[str]) -> bool:
        if self.is_about_skill:
            found = self.pattern in skills
        else:
            written = self.unmasked_pattern or self.pattern
            pattern = written if self.type == "regex" else re.escape(written)
            flags = re.IGNORECASE if self.ignore_case else re.NOFLAG
            found = re.search(composed(pattern), composed(reply), flags) is not None
        return found != self.type.startswith("not_")


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    prompt: str
    timeout: float
    assertions: tuple[Assertion, ...]
    unmasked_prompt: str = field(repr=False)  # what the agent is sent


@dataclass(frozen=True, slots=True)
class Scenario:
    path: Path
    name: str
    steps: tuple[Step, ...]

    @property
    def text_assertions(self) -> int:
        return sum(not check.is_about_skill for step in self.steps for check in step.assertions)


def read_scenario(path: Path, skills: Collection[str], mask: Mask = BUILT_IN_MASK) -> Scenario:
    """Read, validate and mask a scenario file.

    `skills` are the names that an assertion may use. They are checked because a `not_skill`
    assertion with a misspelt name would always pass.
    """
    from authoring.catalog.scenario_schema import validate_scenario  # pydantic is slow to import

    written = validate_scenario(load_json(path, ScenarioError, SCENARIO_SHAPE), path, skills)
    steps = []
    for step in written.steps:
        assertions = tuple(
            Assertion(
                one.type,
                one.pattern if one.type in SKILL_TYPES else mask(one.pattern),
                mask(one.description),
                one.ignore_case,
                one.pattern,
            )
            for one in step.assertions
        )
        steps.append(
            Step(mask(step.name), mask(step.prompt), step.timeout, assertions, step.prompt)
        )
    return Scenario(path, mask(written.name or path.stem), tuple(steps))


def composed(text: str) -> str:
    """Normalise to NFC, so that combining and precomposed accents compare equal."""
    return unicodedata.normalize("NFC", text)


def scenarios_of(skill: Skill, project_root: Path, names: Collection[str] = ()) -> list[Path]:
    """The paths of a skill's scenario files.

    The project's tests/evals/scenarios/NAME.json and NAME-*.json come first, then every file in the
    skill's evals/scenarios/. pdf-forms-fill.json does not belong to the skill pdf if a skill
    pdf-forms is in a sibling folder or among `names`.
    """

    def is_ours(stem: str) -> bool:
        if not f"{stem}-".startswith(f"{file_stem(skill.id)}-"):
            return False
        words = stem.split("-")
        ends = range(file_stem(skill.id).count("-") + 2, len(words) + 1)
        longer = ("-".join(words[:end]) for end in ends)
        return not any(name in names or is_skill(skill.folder.parent / name) for name in longer)

    shared = [path for path in json_files(project_root / PROJECT_SCENARIOS) if is_ours(path.stem)]
    return shared + json_files(skill.folder / OWN_SCENARIOS)


def json_files(folder: Path) -> list[Path]:
    """The JSON files directly in the folder, sorted by name; empty if it cannot be listed."""
    try:
        with os.scandir(folder) as scan:
            names = sorted(entry.name for entry in scan if not entry.is_dir())
    except OSError:
        return []
    return [folder / name for name in names if name.lower().endswith(".json") and name[0] != "."]
