"""One run: a scenario's steps in one conversation, and what each assertion came to."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from authoring.agents.session import AgentSession, AgentSettings, AgentTurn
from authoring.project.skill import Skill
from authoring.scenarios.files import Assertion, Scenario, Step
from authoring.scenarios.interactive import interactive_conversation

# "unchecked": the screen does not tell which skill fired. "unanswered": there was no whole reply.
Outcome = Literal["passed", "failed", "unchecked", "unanswered"]
Send = Callable[[str, float], AgentTurn]


@dataclass(frozen=True, slots=True)
class Agent:
    name: str
    settings: AgentSettings
    tmux: bool


@dataclass(frozen=True, slots=True)
class StepResult:
    step: Step
    turn: AgentTurn | None  # None: an earlier step ended the conversation
    outcomes: tuple[Outcome, ...]  # one for each assertion

    @property
    def status(self) -> str:
        if self.turn is None:
            return "not_run"
        if self.turn.status != "ok":
            return self.turn.status
        if "failed" in self.outcomes:
            return "failed"
        return "unchecked" if set(self.outcomes) == {"unchecked"} else "passed"


@dataclass(frozen=True, slots=True)
class Run:
    scenario: Scenario
    steps: tuple[StepResult, ...]

    @property
    def is_complete(self) -> bool:
        return all(step.turn and step.turn.status == "ok" for step in self.steps)

    @property
    def has_error(self) -> bool:
        return any(step.status == "error" for step in self.steps)

    @property
    def passed(self) -> bool:
        outcomes = {outcome for step in self.steps for outcome in step.outcomes}
        return self.is_complete and outcomes - {"unchecked"} == {"passed"}

    def fired(self, skill: str) -> bool:
        return any(step.turn and skill in step.turn.skills for step in self.steps)


def run_scenario(scenario: Scenario, skills: Sequence[Skill], agent: Agent) -> Run:
    """A failed assertion lets the conversation go on; a timeout or an error ends it."""
    results = []
    is_over = False
    with _conversation(skills, agent) as send:
        for step in scenario.steps:
            turn = None if is_over else send(step.prompt, step.timeout)
            is_over = turn is None or turn.status != "ok"
            outcomes = tuple(_outcome(check, turn, agent) for check in step.assertions)
            results.append(StepResult(step, turn, outcomes))
    return Run(scenario, tuple(results))


@contextmanager
def _conversation(skills: Sequence[Skill], agent: Agent) -> Iterator[Send]:
    with AgentSession(agent.name, skills, agent.settings, resumable=True) as session:
        if agent.tmux:
            with interactive_conversation(session) as conversation:
                yield conversation.send
        else:
            yield session.send


def _outcome(assertion: Assertion, turn: AgentTurn | None, agent: Agent) -> Outcome:
    if turn is None or turn.status != "ok":
        return "unanswered"
    if agent.tmux and assertion.is_about_skill:
        return "unchecked"
    return "passed" if assertion.holds(turn.text, turn.skills) else "failed"
