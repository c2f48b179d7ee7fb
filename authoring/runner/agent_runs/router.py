"""An agent CLI as a router: check it, make the runs that are missing, and write them down."""

from collections.abc import Sequence
from functools import partial

import click

from authoring import terminal
from authoring.agents.preflight import Preflight, check_agent
from authoring.agents.session import AgentSession, settings_for
from authoring.project.workspace import Workspace
from authoring.runner.agent_runs.journal import Journal, Slot, contents_of
from authoring.runner.agent_runs.options import RunOptions
from authoring.runner.agent_runs.pool import RunPool
from authoring.runner.agent_runs.results import check_writable, results_path, write_results
from authoring.runner.answers import Answer, Route, Runs, RunsStatus
from authoring.runner.suites import Suite, phrases_of


class AgentRouter:
    def __init__(
        self, agent: str, workspace: Workspace, suites: Sequence[Suite], options: RunOptions
    ) -> None:
        """Raises unless the CLI is there and sees the skills. Makes no run."""
        self.name = agent
        self._workspace, self._options = workspace, options
        self._suites = [suite for suite in suites if suite.entries]
        self._phrases = phrases_of(suites)
        self._catalog = list(workspace.catalog.skills.values())
        self._settings = settings_for(workspace, agent, options.model)
        tested = [suite.skill for suite in self._suites]
        for skill in tested:
            check_writable(results_path(skill, agent))
        preflight = Preflight("", (), False)  # with no phrases, the CLI is never needed
        if tested:
            preflight = check_agent(agent, self._catalog, tested, self._settings)
        for warning in preflight.warnings:
            terminal.warn(warning)
        self._version = preflight.version
        sent = list(map(workspace.masker.mask, self._phrases))
        setup = [self._version, self._settings.model, sent, contents_of(self._catalog)]
        self._journal = Journal(agent, tested, setup, options.timeout)
        self._slots = {(n, run): text for n, text in enumerate(sent) for run in range(options.runs)}
        kept = {} if options.fresh else self._journal.read()
        self._done = {slot: route for slot, route in kept.items() if slot in self._slots}
        self._pool = RunPool(
            partial(AgentSession, agent, self._catalog, self._settings),
            options.timeout,
            self._record,
        )

    @property
    def missing(self) -> dict[Slot, str]:
        return {slot: phrase for slot, phrase in self._slots.items() if slot not in self._done}

    @property
    def plan(self) -> str:
        phrases = terminal.plural(len(self._phrases), "phrase")
        kept = f"; resuming with {len(self._done):,} already made" if self._done else ""
        return (
            f"{self.name} {self._version}: {terminal.plural(len(self.missing), 'run')} to make "
            f"({phrases}, {self._options.runs} each{kept})."
        )

    def ask(self, phrases: Sequence[str]) -> list[Answer]:
        """`phrases` are among those of the suites. The results are written however this ends."""
        if self._options.fresh:
            self._journal.forget()
        try:
            self._pool.run(self.missing, self._options.jobs)
        finally:
            runs = {phrase: self._runs_of(n) for n, phrase in enumerate(self._phrases)}
            for suite in self._suites:
                write_results(suite, self.name, runs, self._workspace.masker.mask)
            if self.missing:
                terminal.warn(
                    f"{self.name}: {len(self._done):,} of {len(self._slots):,} runs were made, "
                    "so the results are partial. Run the same command again to resume."
                )
        return [self._answer(runs[phrase]) for phrase in phrases]

    def finish(self) -> None:
        """Called once every router has run, so that Ctrl-C in a later one loses nothing here."""
        if not self.missing:
            self._journal.forget()

    def _record(self, slot: Slot, route: Route | None) -> None:
        self._done[slot] = route
        self._journal.add(slot, route)
        outcome = "timed out" if route is None else ", ".join(route) or "no skill"
        outcome = self._workspace.masker.mask(outcome)
        line = f'{self.name} {len(self._done)}/{len(self._slots)} "{self._slots[slot]}": {outcome}'
        click.echo(terminal.visible(line), err=True)

    def _runs_of(self, number: int) -> Runs:
        slots = [(number, run) for run in range(self._options.runs)]
        routes = tuple(self._done[slot] for slot in slots if slot in self._done)
        status: RunsStatus | None = None
        if len(routes) < len(slots):
            status = "cli_error" if self._pool.error else "interrupted"
        elif all(route is None for route in routes):
            status = "unavailable"
        return Runs(routes, status)

    def _answer(self, runs: Runs) -> Answer:
        if runs.status == "cli_error":
            return Answer(error=f"a run of {self.name} failed twice: {self._pool.error}", runs=runs)
        return Answer(skills=runs.usual_skills, runs=runs)
