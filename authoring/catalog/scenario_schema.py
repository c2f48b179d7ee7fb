"""The schema of a scenario file. Errors never quote a prompt or pattern, which may be private."""

import difflib
import re
import warnings
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from authoring.catalog.scenarios import (
    AGENT_TIMEOUT,
    LONGEST_TIMEOUT,
    SCENARIO_SHAPE,
    SKILL_TYPES,
    TEXT_TYPES,
    ScenarioError,
    composed,
)
from miner.errors import did_you_mean

_UNTYPEABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_TYPES = TEXT_TYPES + SKILL_TYPES
# Keyed by pydantic's error type.
_ADVICE = {
    "string_type": "is not text. Put it in double quotes.",
    "bool_type": "must be true or false, without quotes.",
    "float_type": "is not a number. Write the seconds, without quotes.",
    "greater_than": f"is in seconds, above 0 and at most {LONGEST_TIMEOUT}.",
    "less_than_equal": f"is in seconds, above 0 and at most {LONGEST_TIMEOUT}.",
    "list_type": f"is missing or not a list. {SCENARIO_SHAPE}",
}
_ITEM_NAMES = {"steps": "step", "assertions": "assertion"}


def _typeable(text: object) -> object:
    if not isinstance(text, str | None):
        return text  # pydantic reports the wrong type
    if not text or not text.strip():
        raise ValueError("is missing or empty. Fill it in.")
    text = text.replace("\r\n", "\n")
    if found := _UNTYPEABLE.search(text):
        advice = r"In JSON, write \b as \\b." if found[0] == "\b" else "Remove it."
        raise ValueError(f"holds the character U+{ord(found[0]):04X}. {advice}")
    return text


def _stripped(text: object) -> object:
    return text.strip() if isinstance(text, str) else "" if text is None else text


_Label = Annotated[str, BeforeValidator(_stripped), Field(default="")]
_Text = Annotated[str, BeforeValidator(_typeable), Field(default="")]


class _Object(BaseModel):
    # Defaults are validated too, so a missing key gets the same advice as an empty one.
    model_config = ConfigDict(strict=True, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _has_no_typo(cls, values: Any) -> Any:
        """Allow unknown keys as the author's notes, unless one is a typo of a missing key."""
        if not isinstance(values, dict):
            raise ValueError(f"it is not an object. {SCENARIO_SHAPE}")
        for key in values:
            near = difflib.get_close_matches(key.lower(), cls.model_fields, n=1, cutoff=0.75)
            if near and near[0] not in values:
                raise ValueError(f'the key "{key}" is unknown. {did_you_mean(key, near)}Rename it.')
        return values


class _Assertion(_Object):
    type: _Label
    pattern: _Text
    description: _Label
    ignore_case: bool = False

    @field_validator("type")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind.lower() not in _TYPES:
            raise ValueError(f"must be one of {', '.join(_TYPES)}.")
        return kind.lower()

    @field_validator("pattern")
    @classmethod
    def _suits_the_type(cls, pattern: str, info: ValidationInfo) -> str:
        kind, skills = info.data.get("type"), info.context or ()
        if kind == "regex":
            try:
                with warnings.catch_warnings(action="error"):  # Python misreads [[:alpha:]]
                    re.compile(composed(pattern))
            except (re.error, OverflowError, RecursionError, Warning) as error:
                raise ValueError(
                    f"is not a Python regular expression ({error}). "
                    'Correct it, or use the type "contains".'
                ) from error
        if kind in SKILL_TYPES and (pattern := pattern.strip()) not in skills:
            hint = did_you_mean(pattern, skills, 1)
            raise ValueError(f"names no skill in the catalog. {hint}Write one skill's name.")
        return pattern


class _Step(_Object):
    name: _Label
    description: Any = None
    prompt: Annotated[_Text, AfterValidator(str.strip)]
    timeout: Annotated[float, Field(gt=0, le=LONGEST_TIMEOUT)] = AGENT_TIMEOUT
    assertions: Annotated[list[_Assertion], Field(default=None)]


class _Scenario(_Object):
    name: _Label
    description: Any = None
    steps: Annotated[list[_Step], Field(default=None)]

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not any(step.assertions for step in self.steps):
            raise ValueError("it has no step with an assertion, so it tests nothing. Add one.")
        return self


def validate_scenario(document: object, path: Path, skills: Collection[str]) -> _Scenario:
    try:
        return _Scenario.model_validate(document, context=skills)
    except ValidationError as error:
        raise ScenarioError(_error_message(error.errors()[0]), path) from None


def _error_message(problem: ErrorDetails) -> str:
    """Format a pydantic error, such as `step 2, assertion 1: "pattern" is missing or empty.`"""
    place = problem["loc"]
    items = [f"{_ITEM_NAMES[str(key)]} {n + 1}" for key, n in pairwise(place) if isinstance(n, int)]
    text = _ADVICE.get(problem["type"]) or str(problem.get("ctx", {}).get("error", problem["msg"]))
    if place and isinstance(place[-1], str):
        text = f'"{place[-1]}" {text}'
    return f"{', '.join(items)}: {text}" if items else text
