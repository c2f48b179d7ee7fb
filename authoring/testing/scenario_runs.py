"""Running scenarios: check the agents and confirm the cost, then hold one conversation per run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from authoring.catalog.scenarios import Assertion, Scenario, ScenarioError, Step
from authoring.catalog.skills import Skill
from authoring.json_output import JsonResult
from authoring.routers.agents.interactive import NOT_A_MESSAGE, find_tmux, interactive_conversation
from authoring.routers.agents.preflight import check_agent
from authoring.routers.agents.session import AgentSession, AgentTurn, settings_for
from authoring.routers.options import Cost, RunOptions
from authoring.testing.scenario_results import (
    AgentScenarios,
    AgentSetup,
    AssertionOutcome,
    AssertionResult,
    RunsInterrupted,
    ScenarioReport,
    ScenarioResult,
    ScenarioRun,
    StepResult,
    StepStatus,
)
from authoring.testing.scenario_selection import choose_scenarios, skills_tested
from authoring.wording import plural
from authoring.workspace import Workspace

_ERRORS_IN_A_ROW = 2  # after this many, assume the CLI is broken or out of quota
Report = TypeVar("Report", bound=JsonResult)
Send = Callable[[str, float], AgentTurn]


class ScenarioPlan:
    """`catalogs` holds the whole catalog and, for a comparison, a copy without the tested skill."""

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
        # Interleaved, so that a model's drift or an early stop favours no scenario or side.
        self._order = [
            (scenario, skills)
            for _ in range(options.runs)
            for scenario in scenarios
            for skills in catalogs
        ]

    def execute(
        self, agents: str | Sequence[str], wanted: Sequence[Skill]
    ) -> list[tuple[AgentSetup, list[ScenarioRun]]]:
        """Make the runs, and return each agent's set-up and runs. Each CLI must list `wanted`."""
        names = [agents] if isinstance(agents, str) else list(dict.fromkeys(agents))
        if not names:
            raise ScenarioError("No agent was named, so nothing was run. Name one as the router.")
        results: list[tuple[AgentSetup, list[ScenarioRun]]] = [
            (self._check(name, wanted), []) for name in names
        ]
        turns = sum(len(scenario.steps) for scenario, _ in self._order)
        each = f"{plural(turns, 'turn')} in {plural(len(self._order), 'run')}"
        plans = tuple(f"{name}: {each}." for name in names)
        self._options.require_consent(Cost(f"take {plural(turns * len(names), 'turn')}", plans))
        try:
            for agent, runs in results:
                self._run_all(agent.router, runs)
        except KeyboardInterrupt:
            self._was_interrupted = True
        return [(replace(a, finished=len(runs) == len(self._order)), runs) for a, runs in results]

    def raise_if_interrupted(self, report: Report) -> Report:
        if self._was_interrupted:
            raise RunsInterrupted(report)
        return report

    def _check(self, agent: str, wanted: Sequence[Skill]) -> AgentSetup:
        settings = settings_for(self._workspace, agent, self._options.model)
        found = check_agent(agent, self._catalog, wanted, settings)
        self._workspace.warn(*found.warnings)
        return AgentSetup(
            agent, found.version, settings.model, "tmux" if self._options.tmux else "headless"
        )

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
                turn = None if is_over else send(step.unmasked_prompt, step.timeout)
                is_over = turn is None or turn.status != "ok"
                results.append(self._step_result(step, turn))
        return ScenarioRun(scenario=scenario, steps=tuple(results))

    def _step_result(self, step: Step, turn: AgentTurn | None) -> StepResult:
        assertions = tuple(
            AssertionResult(one.type, one.pattern, one.description, self._outcome(one, turn))
            for one in step.assertions
        )
        return StepResult(
            name=step.name,
            prompt=step.prompt,
            timeout=step.timeout,
            status=_status(turn, {assertion.outcome for assertion in assertions}),
            skills=turn.skills if turn else (),
            reply=turn.text if turn else None,
            error=turn.error if turn else None,
            assertions=assertions,
        )

    @contextmanager
    def _conversation(self, agent: str, skills: Sequence[Skill]) -> Iterator[Send]:
        settings = settings_for(self._workspace, agent, self._options.model)
        with AgentSession(agent, skills, settings, resumable=True) as session:
            if self._options.tmux:
                with interactive_conversation(session) as send:
                    yield send
            else:
                yield session.send

    def _outcome(self, assertion: Assertion, turn: AgentTurn | None) -> AssertionOutcome:
        if turn is None or turn.status != "ok":
            return "unanswered"
        if self._options.tmux and assertion.is_about_skill:
            return "unchecked"
        return "passed" if assertion.holds(turn.unmasked_text, turn.skills) else "failed"


def _status(turn: AgentTurn | None, outcomes: set[AssertionOutcome]) -> StepStatus:
    if turn is None:
        return "not_run"
    if turn.status != "ok":
        return turn.status
    if "failed" in outcomes:
        return "failed"
    return "unchecked" if outcomes == {"unchecked"} else "passed"


def run_scenarios(
    workspace: Workspace,
    targets: Sequence[str | Path],
    agents: str | Sequence[str],
    options: RunOptions,
) -> ScenarioReport:
    """A scenario passes if more than half of its planned runs do."""
    scenarios = choose_scenarios(workspace, targets)
    plan = ScenarioPlan(workspace, scenarios, [list(workspace.catalog.skills.values())], options)

    def result_of(scenario: Scenario, runs: list[ScenarioRun]) -> ScenarioResult:
        own = tuple(run for run in runs if run.scenario is scenario)
        passes = sum(run.passed for run in own)
        return ScenarioResult(
            scenario.name, scenario.path.as_posix(), passes * 2 > options.runs, passes, own
        )

    routers = tuple(
        AgentScenarios(agent=agent, scenarios=tuple(result_of(one, runs) for one in scenarios))
        for agent, runs in plan.execute(agents, skills_tested(workspace, scenarios))
    )
    passed = all(scenario.passed for router in routers for scenario in router.scenarios)
    return plan.raise_if_interrupted(ScenarioReport(passed, routers))


def check_typeable(scenarios: Sequence[Scenario]) -> None:
    for scenario in scenarios:
        for number, step in enumerate(scenario.steps, 1):
            if found := NOT_A_MESSAGE.search(step.unmasked_prompt):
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
