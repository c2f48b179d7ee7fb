"""All the runs of one command: checked and counted first, then made one after another."""

from collections.abc import Sequence
from dataclasses import dataclass

import click

from authoring import terminal
from authoring.agents.consent import confirm_spending
from authoring.agents.preflight import check_agent
from authoring.agents.session import settings_for
from authoring.project.skill import Skill
from authoring.project.workspace import Workspace
from authoring.scenarios.files import Scenario, ScenarioError
from authoring.scenarios.interactive import check_typeable
from authoring.scenarios.report import Record
from authoring.scenarios.running import Agent, Run, run_scenario
from authoring.scenarios.tmux import find_tmux

_ERRORS_IN_A_ROW = 2  # then the CLI is taken to be out of order, as with a spent quota


@dataclass(frozen=True, slots=True)
class PlanOptions:
    agents: tuple[str, ...]
    model: str | None
    runs: int
    tmux: bool
    yes: bool


class Plan:
    """`catalogs` holds the whole catalog and, for a comparison, the same without one skill."""

    def __init__(
        self,
        workspace: Workspace,
        scenarios: Sequence[Scenario],
        catalogs: Sequence[Sequence[Skill]],
        options: PlanOptions,
    ) -> None:
        self.agents = [
            Agent(name, settings_for(workspace, name, options.model), options.tmux)
            for name in dict.fromkeys(options.agents)
        ]
        self.runs: dict[str, list[Run]] = {agent.name: [] for agent in self.agents}
        self.was_interrupted = False
        self._scenarios = scenarios
        self._catalogs = catalogs
        self._options = options
        self._versions: dict[str, str] = {}
        # Round by round, so that a model's drift or an early stop favours no scenario or side.
        self._order = [
            (scenario, skills)
            for _ in range(options.runs)
            for scenario in scenarios
            for skills in catalogs
        ]
        self._turns = sum(len(scenario.steps) for scenario, _ in self._order)

    def carry_out(self, wanted: Sequence[Skill]) -> None:
        """Each CLI must see the `wanted` skills. After Ctrl-C the finished runs are kept."""
        self._check(wanted)
        self._confirm()
        try:
            for agent in self.agents:
                self._run(agent)
        except KeyboardInterrupt:
            self.was_interrupted = True

    def describe(self, agent: Agent) -> Record:
        return {
            "router": agent.name,
            "version": self._versions[agent.name],
            "model": agent.settings.model,
            "mode": "tmux" if agent.tmux else "headless",
            "finished": len(self.runs[agent.name]) == len(self._order),
        }

    def _check(self, wanted: Sequence[Skill]) -> None:
        if self._options.tmux:
            find_tmux()
            check_typeable(self._scenarios)
            for scenario in self._scenarios:
                if not scenario.text_assertions:
                    raise ScenarioError(
                        f"{scenario.path}: all its assertions are on skills, which --tmux cannot "
                        "check. Add one on the reply, or leave --tmux out."
                    )
        for agent in self.agents:
            found = check_agent(agent.name, self._catalogs[0], wanted, agent.settings)
            self._versions[agent.name] = found.version
            for warning in found.warnings:
                terminal.warn(warning)

    def _confirm(self) -> None:
        for agent in self.agents:
            runs = terminal.plural(len(self._order), "run")
            click.echo(f"{agent.name}: {terminal.plural(self._turns, 'turn')} in {runs}.", err=True)
        if not self._options.yes:
            turns = terminal.plural(self._turns * len(self.agents), "turn")
            confirm_spending(f"take {turns}", "lower --runs")

    def _run(self, agent: Agent) -> None:
        runs = self.runs[agent.name]
        with terminal.progress() as progress:
            for scenario, skills in self._order:
                if sum(run.has_error for run in runs[-_ERRORS_IN_A_ROW:]) == _ERRORS_IN_A_ROW:
                    terminal.warn(
                        f"{agent.name}: {_ERRORS_IN_A_ROW} runs in a row ended in an error, so "
                        "the rest were not made."
                    )
                    return
                progress(f"{agent.name}: {scenario.path.stem}", len(runs) / len(self._order))
                runs.append(run_scenario(scenario, skills, agent))
