"""A router's answer for a phrase, and the interface that every router implements."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, SupportsFloat

from authoring.json_output import in_json
from miner.errors import TrigmineError
from miner.records import Decision

MAX_ANSWER_BYTES = 1_000_000
FIELDS = ("skill_id", "confidence", "classifier_version", "error")

Fired = tuple[str, ...]  # every skill that fired in one run
RunsStatus = Literal["unavailable", "cli_error", "interrupted"]


class RouterError(TrigmineError):
    """A router cannot be set up, so no phrase can be sent to it."""


@dataclass(frozen=True, slots=True)
class RunTally:
    """How often one skill fired. The field names match other tools' results files."""

    runs: tuple[bool | None, ...]  # None for a run that timed out
    trigger_count: int
    total_runs: int  # answered runs only
    status: RunsStatus | None = in_json(optional=True)


@dataclass(frozen=True, slots=True)
class AgentRuns:
    """What an agent did with one phrase, each time that it was asked."""

    routes: tuple[Fired | None, ...]  # None for a run that timed out
    status: RunsStatus | None = None  # why the runs give no verdict

    @property
    def answered(self) -> list[Fired]:
        return [route for route in self.routes if route is not None]

    @property
    def majority_skills(self) -> Fired:
        """The skills that fired in more than half of the answered runs."""
        counts = Counter(skill for route in self.answered for skill in route)
        return tuple(name for name, runs in counts.most_common() if 2 * runs > len(self.answered))

    def tally(self, skill: str) -> RunTally:
        fired = tuple(None if route is None else skill in route for route in self.routes)
        return RunTally(fired, fired.count(True), len(self.answered), self.status)


@dataclass(frozen=True, slots=True)
class RouterAnswer:
    """A decision or an error. With neither, the router has never seen the phrase."""

    decision: Decision | None = None
    error: str | None = None
    version: str | None = None
    runs: AgentRuns | None = None  # an agent is judged on these


def unanswered_as_error(answer: RouterAnswer) -> RouterAnswer:
    """An agent's answer, which must not pass for "no route" if its runs gave no verdict."""
    if answer.error or not (answer.runs and answer.runs.status):
        return answer
    has_timed_out = answer.runs.status == "unavailable"
    return RouterAnswer(error="every run timed out" if has_timed_out else "no runs were left")


class Router(Protocol):
    @property
    def name(self) -> str:
        """The router's name. It contains no credentials, so it is safe to show."""

    @property
    def takes_unmasked(self) -> bool:
        """Whether the router is the user's own code, which gets fixture phrases unmasked."""

    def ask(self, phrases: Sequence[str]) -> list[RouterAnswer]:
        """One answer per phrase, in order. Nothing that the call started is left running."""


def fields_of(result: object) -> dict[str, Any]:
    """The `FIELDS` that a result has, as keys or as attributes."""
    if isinstance(result, Mapping):
        fields = {name: result[name] for name in FIELDS if name in result}
    else:
        fields = {name: getattr(result, name) for name in FIELDS if hasattr(result, name)}
    confidence = fields.get("confidence")
    if isinstance(confidence, SupportsFloat) and not isinstance(confidence, int):
        fields["confidence"] = float(confidence)  # numpy's numbers, Decimal
    return fields


def read_answer(result: object) -> RouterAnswer:
    """Parse a router's result. An incomplete one is an error, so it cannot pass as "no route"."""
    fields = fields_of(result)
    if fields.get("error"):
        return RouterAnswer(error=f"the router reported: {fields['error']}")
    if problem := _problem_with(fields):
        return RouterAnswer(error=f"the answer {problem}")
    confidence, version = fields["confidence"], fields.get("classifier_version")
    decision = _decision(fields["skill_id"], None if confidence is None else float(confidence))
    return RouterAnswer(decision, version=version if isinstance(version, str) else None)


def read_name(skill: str | None) -> RouterAnswer:
    """Parse an answer that is only a skill's name, or None for no route."""
    if skill is None or _is_name(skill):
        return RouterAnswer(_decision(skill, None))
    return RouterAnswer(error="the answer is neither a skill's name nor None")


def _decision(skill: str | None, confidence: float | None) -> Decision:
    # Imported here because a Python router's process loads this module beside the user's code.
    from authoring.fixtures.outline import is_writable_target
    from authoring.masking import masked_name

    name = (skill or "none").strip()
    # Normalised like a fixture's target: the version is dropped and the name is masked.
    name = masked_name(name if is_writable_target(name) else name.partition("@")[0].strip())
    return Decision(() if name == "none" else (name,), confidence)


def describe_exception(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _problem_with(fields: dict[str, Any]) -> str | None:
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
    """Whether `skill` is a single word, apart from any `@version`.

    A model's "I cannot tell" must not count as another skill, which would pass a negative test.
    """
    return isinstance(skill, str) and len(skill.partition("@")[0].split()) == 1
