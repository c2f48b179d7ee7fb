"""Scenario files: all of a file is understood, or it is refused with the place and the cause."""

import difflib
import os
import re
import unicodedata
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from authoring.catalog.skills import Skill, file_stem, is_skill
from authoring.files import load_json
from miner.errors import TrigmineError, did_you_mean

PROJECT_SCENARIOS = Path("tests", "evals", "scenarios")
OWN_SCENARIOS = Path("evals", "scenarios")
AGENT_TIMEOUT = 120.0  # seconds for one turn, unless a step or --timeout says otherwise
LONGEST_TIMEOUT = 86_400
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


def scenarios_of(skill: Skill, project_root: Path, names: Collection[str] = ()) -> list[Path]:
    """tests/evals/scenarios/NAME.json and NAME-*.json, then all in the skill's evals/scenarios/.

    pdf-forms-fill.json is not pdf's if there is a skill pdf-forms: beside it, or among `names`.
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
    """Those directly in the folder, in order; none if there is no such folder."""
    try:
        with os.scandir(folder) as scan:
            names = sorted(entry.name for entry in scan if not entry.is_dir())
    except OSError:
        return []
    return [folder / name for name in names if name.lower().endswith(".json") and name[0] != "."]
