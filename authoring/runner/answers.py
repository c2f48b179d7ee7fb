"""What a router says about a phrase, and what every router must offer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, SupportsFloat

from miner.errors import TrigmineError

FIELDS = ("skill_id", "confidence", "classifier_version", "error")
MOST_BYTES = 1_000_000  # of one answer

Route = tuple[str, ...]  # every skill that fired in one run
RunsStatus = Literal["unavailable", "cli_error", "interrupted"]


class RouterError(TrigmineError):
    """A router that cannot be set up, so that no phrase can be put to it."""


@dataclass(frozen=True, slots=True)
class Runs:
    """What an agent did with one phrase, each time that it was asked."""

    routes: tuple[Route | None, ...]  # None for a run that timed out
    status: RunsStatus | None = None  # why they give no verdict

    @property
    def answered(self) -> list[Route]:
        return [route for route in self.routes if route is not None]

    @property
    def usual_skills(self) -> Route:
        """Those that fired in more than half of the answered runs."""
        counts = Counter(skill for route in self.answered for skill in route)
        return tuple(name for name, runs in counts.most_common() if 2 * runs > len(self.answered))

    def tally(self, skill: str) -> dict[str, Any]:
        """Whether `skill` fired, under the keys of the results file."""
        fired = [None if route is None else skill in route for route in self.routes]
        counts = {"trigger_count": fired.count(True), "total_runs": len(self.answered)}
        return {"runs": fired, **counts, **({"status": self.status} if self.status else {})}


@dataclass(frozen=True, slots=True)
class Answer:
    skills: tuple[str, ...] = ()  # empty for no route
    confidence: float | None = None  # None when the router has no such thing
    version: str | None = None
    error: str | None = None  # why there is no decision
    is_unknown: bool = False  # the router has never seen the phrase
    runs: Runs | None = None  # of an agent, which is judged on these


class Router(Protocol):
    @property
    def name(self) -> str:
        """Safe to show."""

    def ask(self, phrases: Sequence[str]) -> list[Answer]:
        """One answer a phrase, in order. Nothing that it started is left running."""


def fields_of(result: object) -> dict[str, Any]:
    """The fields that a result has, as keys or as attributes."""
    if isinstance(result, Mapping):
        fields = {name: result[name] for name in FIELDS if name in result}
    else:
        fields = {name: getattr(result, name) for name in FIELDS if hasattr(result, name)}
    confidence = fields.get("confidence")
    if isinstance(confidence, SupportsFloat) and not isinstance(confidence, int):
        fields["confidence"] = float(confidence)  # numpy's numbers, Decimal
    return fields


def read_answer(result: object) -> Answer:
    """Anything short of a whole decision is an error: it must not pass as "no route"."""
    fields = fields_of(result)
    if fields.get("error"):
        return Answer(error=f"the router reported: {fields['error']}")
    if fault := _fault(fields):
        return Answer(error=f"the answer {fault}")
    skill = (fields["skill_id"] or "none").partition("@")[0].strip()
    confidence, version = fields["confidence"], fields.get("classifier_version")
    return Answer(
        skills=() if skill == "none" else (skill,),
        confidence=None if confidence is None else float(confidence),
        version=version if isinstance(version, str) else None,
    )


def describe_exception(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _fault(fields: dict[str, Any]) -> str | None:
    if missing := [name for name in ("skill_id", "confidence") if name not in fields]:
        return f"has no {' and no '.join(missing)}"
    skill, confidence = fields["skill_id"], fields["confidence"]
    if skill is not None and not _is_name(skill):
        return "has a skill_id that is neither a name nor null"
    if skill is None and confidence is None:
        return None
    is_number = isinstance(confidence, int | float) and not isinstance(confidence, bool)
    if not (is_number and 0 <= confidence <= 1):
        return "has a confidence that is not a number from 0 to 1"
    return None


def _is_name(skill: object) -> bool:
    """One word. A model's "I cannot tell" is no other skill, and must not pass a negative."""
    return isinstance(skill, str) and len(skill.partition("@")[0].split()) == 1
