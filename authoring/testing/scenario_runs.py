"""Running scenarios: checked and counted first, then one conversation a run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from authoring.catalog.scenarios import Assertion, Scenario, ScenarioError, Step
from authoring.catalog.skills import Skill
from authoring.json_output import Json
from authoring.routers.agents.interactive import NOT_A_MESSAGE, find_tmux, interactive_conversation
from authoring.routers.agents.preflight import check_agent
from authoring.routers.agents.session import AgentSession, AgentTurn, settings_for
from authoring.routers.options import Cost, RunOptions
from authoring.testing.report import RunsInterrupted, ScenarioReport
from authoring.testing.scenario_selection import choose_scenarios, skills_tested
from authoring.wording import plural
from authoring.workspace import Workspace

_ERRORS_IN_A_ROW = 2  # then the CLI is taken to be out of order, as with a spent quota
# "unchecked": the screen does not tell which skill fired. "unanswered": there was no whole reply.
AssertionOutcome = Literal["passed", "failed", "unchecked", "unanswered"]
Send = Callable[[str, float], AgentTurn]


@dataclass(frozen=True, slots=True)
class StepResult:
    step: Step
    turn: AgentTurn | None  # None: an earlier step ended the conversation
    outcomes: tuple[AssertionOutcome, ...]  # one for each assertion

    @property
    def status(self) -> str:
        if self.turn is None:
            return "not_run"
        if self.turn.status != "ok":
            return self.turn.status
        if "failed" in self.outcomes:
            return "failed"
        return "unchecked" if set(self.outcomes) == {"unchecked"} else "passed"

    def to_dict(self, mask: Callable[[str], str]) -> Json:
        step, turn = self.step, self.turn
        return {
            "name": mask(step.name),
            "prompt": mask(step.prompt),
            "timeout": step.timeout,
            "status": self.status,
            "skills": [mask(skill) for skill in turn.skills] if turn else [],
            "reply": mask(turn.text) if turn else None,
            "error": mask(turn.error) if turn and turn.error else None,
            "assertions": [
                {
                    "type": assertion.type,
                    "pattern": mask(assertion.pattern),
                    "description": mask(assertion.description),
                    "outcome": outcome,
                }
                for assertion, outcome in zip(step.assertions, self.outcomes, strict=True)
            ],
        }


@dataclass(frozen=True, slots=True)
class ScenarioRun:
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

    def to_dict(self, mask: Callable[[str], str]) -> Json:
        return {"passed": self.passed, "steps": [step.to_dict(mask) for step in self.steps]}


class ScenarioPlan:
    """`catalogs` holds the whole catalog and, for a comparison, the same without one skill."""

    def __init__(
        self,
        workspace: Workspace,
        scenarios: Sequence[Scenario],
        catalogs: Sequence[Sequence[Skill]],
        options: RunOptions,
    ) -> None:
        if options.tmux:
            find_tmux()
            check_typeable(scenarios)
        self._workspace, self._catalog, self._options = workspace, catalogs[0], options
        self._was_interrupted = False
        # Round by round, so that a model's drift or an early stop favours no scenario or side.
        self._order = [
            (scenario, skills)
            for _ in range(options.runs)
            for scenario in scenarios
            for skills in catalogs
        ]

    def carry_out(
        self, agents: str | Sequence[str], wanted: Sequence[Skill]
    ) -> list[tuple[Json, list[ScenarioRun]]]:
        """A heading and the runs for each agent, whose CLI must see the `wanted` skills."""
        names = [agents] if isinstance(agents, str) else list(dict.fromkeys(agents))
        if not names:
            raise ScenarioError("No agent was named, so nothing was run. Name one as the router.")
        results: list[tuple[Json, list[ScenarioRun]]] = [
            (self._check(name, wanted), []) for name in names
        ]
        turns = sum(len(scenario.steps) for scenario, _ in self._order)
        each = f"{plural(turns, 'turn')} in {plural(len(self._order), 'run')}"
        plans = tuple(f"{name}: {each}." for name in names)
        self._options.require_consent(Cost(f"take {plural(turns * len(names), 'turn')}", plans))
        try:
            for heading, runs in results:
                self._run_all(heading["router"], runs)
                heading["finished"] = len(runs) == len(self._order)
        except KeyboardInterrupt:
            self._was_interrupted = True
        return results

    def conclude(self, report: ScenarioReport) -> ScenarioReport:
        if self._was_interrupted:
            raise RunsInterrupted(report)
        return report

    def _check(self, agent: str, wanted: Sequence[Skill]) -> Json:
        settings = settings_for(self._workspace, agent, self._options.model)
        found = check_agent(agent, self._catalog, wanted, settings)
        self._workspace.warn(*found.warnings)
        return {
            "router": agent,
            "version": found.version,
            "model": settings.model,
            "mode": "tmux" if self._options.tmux else "headless",
            "finished": False,
        }

    def _run_all(self, agent: str, runs: list[ScenarioRun]) -> None:
        with self._workspace.progress() as progress:
            for scenario, skills in self._order:
                if sum(run.has_error for run in runs[-_ERRORS_IN_A_ROW:]) == _ERRORS_IN_A_ROW:
                    self._workspace.warn(
                        f"{agent}: {_ERRORS_IN_A_ROW} runs in a row ended in an error, so "
                        "the rest were not made."
                    )
                    return
                progress(f"{agent}: {scenario.path.stem}", len(runs) / len(self._order))
                runs.append(self._run(agent, scenario, skills))

    def _run(self, agent: str, scenario: Scenario, skills: Sequence[Skill]) -> ScenarioRun:
        """A failed assertion lets the conversation go on; a timeout or an error ends it."""
        results = []
        is_over = False
        with self._conversation(agent, skills) as send:
            for step in scenario.steps:
                turn = None if is_over else send(step.prompt, step.timeout)
                is_over = turn is None or turn.status != "ok"
                outcomes = tuple(self._outcome(check, turn) for check in step.assertions)
                results.append(StepResult(step, turn, outcomes))
        return ScenarioRun(scenario, tuple(results))

    @contextmanager
    def _conversation(self, agent: str, skills: Sequence[Skill]) -> Iterator[Send]:
        settings = settings_for(self._workspace, agent, self._options.model)
        with AgentSession(agent, skills, settings, resumable=True) as session:
            if self._options.tmux:
                with interactive_conversation(session) as conversation:
                    yield conversation.send
            else:
                yield session.send

    def _outcome(self, assertion: Assertion, turn: AgentTurn | None) -> AssertionOutcome:
        if turn is None or turn.status != "ok":
            return "unanswered"
        if self._options.tmux and assertion.is_about_skill:
            return "unchecked"
        return "passed" if assertion.holds(turn.text, turn.skills) else "failed"


def run_scenarios(
    workspace: Workspace,
    targets: Sequence[str | Path],
    agents: str | Sequence[str],
    options: RunOptions,
) -> ScenarioReport:
    """A scenario passes if most of its planned runs do."""
    scenarios, mask = choose_scenarios(workspace, targets), workspace.masker.mask
    plan = ScenarioPlan(workspace, scenarios, [list(workspace.catalog.skills.values())], options)

    def described(scenario: Scenario, runs: list[ScenarioRun]) -> Json:
        own = [run for run in runs if run.scenario is scenario]
        passes = sum(run.passed for run in own)
        return {
            "name": mask(scenario.name),
            "path": scenario.path.as_posix(),
            "passed": passes * 2 > options.runs,
            "passed_runs": passes,
            "runs": [run.to_dict(mask) for run in own],
        }

    routers = [
        heading | {"scenarios": [described(scenario, runs) for scenario in scenarios]}
        for heading, runs in plan.carry_out(agents, skills_tested(workspace, scenarios))
    ]
    passed = all(scenario["passed"] for router in routers for scenario in router["scenarios"])
    return plan.conclude(ScenarioReport(passed, routers))


def check_typeable(scenarios: Sequence[Scenario]) -> None:
    for scenario in scenarios:
        for number, step in enumerate(scenario.steps, 1):
            if found := NOT_A_MESSAGE.search(step.prompt):
                raise ScenarioError(
                    f'step {number}: an interactive screen takes "{found[0][0]}" '
                    "in that place as a command. Reword the prompt, or leave --tmux out.",
                    scenario.path,
                )
        if not scenario.text_assertions:
            raise ScenarioError(
                "all its assertions are on skills, which --tmux cannot "
                "check. Add one on the reply, or leave --tmux out.",
                scenario.path,
            )
