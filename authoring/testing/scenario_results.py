"""What an agent did in a scenario. The fields are the keys of `scenario --json`."""

from dataclasses import dataclass
from typing import Literal

from authoring.catalog.scenarios import Scenario
from authoring.json_output import JsonRecord, JsonResult, derived, in_json, not_in_json

# "unchecked": the screen does not tell which skill fired. "unanswered": no complete reply came.
AssertionOutcome = Literal["passed", "failed", "unchecked", "unanswered"]
# "not_run": an earlier step ended the conversation.
StepStatus = Literal["passed", "failed", "unchecked", "timeout", "error", "not_run"]


@dataclass(frozen=True, slots=True)
class AssertionResult:
    type: str
    pattern: str
    description: str
    outcome: AssertionOutcome


@dataclass(frozen=True, slots=True)
class StepResult:
    name: str
    prompt: str
    timeout: float
    status: StepStatus
    skills: tuple[str, ...]
    reply: str | None
    error: str | None
    assertions: tuple[AssertionResult, ...]

    @property
    def was_cut_short(self) -> bool:
        return self.status in ("timeout", "error")


def _has_passed(run: "ScenarioRun") -> bool:
    outcomes = {assertion.outcome for step in run.steps for assertion in step.assertions}
    return run.is_complete and outcomes - {"unchecked"} == {"passed"}


@dataclass(frozen=True, kw_only=True)
class ScenarioRun(JsonRecord):
    """One conversation."""

    scenario: Scenario = not_in_json()
    passed: bool = derived(_has_passed)
    steps: tuple[StepResult, ...]

    @property
    def is_complete(self) -> bool:
        return not any(step.was_cut_short for step in self.steps)

    @property
    def has_error(self) -> bool:
        return any(step.status == "error" for step in self.steps)

    def fired(self, skill: str) -> bool:
        return any(skill in step.skills for step in self.steps)


@dataclass(frozen=True, slots=True)
class ScenarioResult:
    name: str
    path: str
    passed: bool  # in more than half of its planned runs
    passed_runs: int
    runs: tuple[ScenarioRun, ...]


@dataclass(frozen=True, slots=True)
class AgentSetup:
    router: str
    version: str
    model: str | None
    mode: Literal["headless", "tmux"]
    finished: bool = False  # every planned run was made


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentScenarios:
    agent: AgentSetup = in_json(inline=True)
    scenarios: tuple[ScenarioResult, ...]


@dataclass(frozen=True)
class ScenarioReport(JsonResult):
    """What `Project.scenario` found."""

    passed: bool
    routers: tuple[AgentScenarios, ...]


class RunsInterrupted(KeyboardInterrupt):
    """Raised on Ctrl-C. It carries the report on the runs already finished and paid for."""

    def __init__(self, report: JsonResult) -> None:
        super().__init__()
        self.report = report
