"""An agent CLI as a router: check the CLI, make the missing runs, and record their results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Lock

from authoring.catalog.scenarios import AGENT_TIMEOUT
from authoring.catalog.skills import Skill
from authoring.routers.agents.preflight import Preflight, check_agent
from authoring.routers.agents.session import AgentSession, SessionGroup, settings_for
from authoring.routers.answers import (
    AgentRuns,
    Fired,
    RouterAnswer,
    RunsStatus,
    describe_exception,
)
from authoring.routers.asking import asking_step
from authoring.routers.journal import Journal, Slot, contents_of
from authoring.routers.options import Cost, RunOptions
from authoring.routers.pool import run_calls
from authoring.wording import plural
from authoring.workspace import Workspace
from miner.errors import TrigmineError
from miner.query import Progress, no_progress
from miner.records import Decision

# Called with the agent's name and its runs by phrase, even after an error or Ctrl-C.
SaveRuns = Callable[[str, Mapping[str, AgentRuns]], None]


class RunBudget:
    """The runs that the user has agreed to, retries included. Several routers can share one."""

    def __init__(self) -> None:
        self.left: int | None = None  # None until the user has agreed
        self._lock = Lock()

    def take(self) -> bool:
        with self._lock:
            if not self.left:
                return False
            self.left -= 1
            return True


class AgentRouter:
    takes_unmasked = False

    def __init__(
        self,
        agent: str,
        workspace: Workspace,
        phrases: Sequence[str],
        options: RunOptions,
        tested: Sequence[Skill],
        save: SaveRuns = lambda agent, runs: None,
        budget: RunBudget | None = None,
    ) -> None:
        """Raises unless the CLI is installed and lists the `tested` skills. Makes no run.

        With a `budget`, the runs of any earlier command on the same skills are reused.
        """
        self.name = agent
        self._workspace, self._options = workspace, options
        self._save, self._budget = save, budget
        self._phrases = phrases
        catalog = list(workspace.catalog.skills.values())
        settings = settings_for(workspace, agent, options.model)
        preflight = Preflight("", ())  # with no phrases, the CLI is never needed
        if phrases:
            preflight = check_agent(agent, catalog, tested, settings)
        workspace.warn(*preflight.warnings)
        self.version = preflight.version
        setup = [self.version, settings.model, contents_of(catalog)]
        timeout = options.timeout or AGENT_TIMEOUT
        if budget:
            self._journal = Journal(agent, setup, setup, timeout)
        else:
            subjects = [str(skill.folder.resolve()) for skill in tested] or phrases
            self._journal = Journal(agent, subjects, [setup, phrases], timeout)
        self._done = {} if options.fresh else self._journal.read(phrases)
        self._slots = self._slots_for(phrases, again=False)  # the runs that are being made
        self._new_session = partial(AgentSession, agent, catalog, settings)
        self._timeout = timeout
        self._recording = Lock()
        self._error: str | None = None  # from a run that failed twice; no run starts after that
        self._progress: Progress = no_progress

    def missing(self, phrases: Sequence[str] | None = None, *, again: bool = False) -> list[Slot]:
        """The runs that `ask` would make for these phrases, or by default for all."""
        slots = self._slots_for(self._phrases if phrases is None else phrases, again=again)
        return [slot for slot in slots if slot not in self._done]

    @property
    def plan(self) -> str:
        phrases = plural(len(self._phrases), "phrase")
        kept = f"; resuming with {self._made:,} already made" if self._made else ""
        return (
            f"{self.name} {self.version}: {plural(len(self.missing()), 'run')} to make "
            f"({phrases}, {self._options.runs} each{kept})."
        )

    def ask(self, phrases: Sequence[str], *, again: bool = False) -> list[RouterAnswer]:
        """`phrases` must be among the constructor's. Results are saved even after an exception.

        `again` gives a second answer, from runs of its own.
        """
        if self._options.fresh and not again:
            self._journal.delete()
        asked = phrases if again else self._phrases
        self._slots = self._slots_for(asked, again=again)
        try:
            with self._workspace.progress() as self._progress:
                self._report_progress()
                self._make_missing_runs()
        finally:
            runs = {phrase: self._runs_of(phrase, again) for phrase in asked}
            self._save(self.name, runs)
            if self._made < len(self._slots):
                self._workspace.warn(
                    f"{self.name}: {self._made:,} of {len(self._slots):,} runs were made, "
                    "so the results are partial. Run the same command again to resume."
                )
        return [self._answer(runs[phrase]) for phrase in phrases]

    def finish(self) -> None:
        """Delete the journal if every run was made.

        Called only after all routers have run, so that Ctrl-C in a later router does not lose this
        one's runs.
        """
        if not self.missing():
            self._journal.delete()

    @property
    def _made(self) -> int:
        return sum(slot in self._done for slot in self._slots)

    def _slots_for(self, phrases: Sequence[str], *, again: bool) -> list[Slot]:
        runs = range(self._options.runs)
        # A second answer has negative numbers, which no higher --runs will take for the first.
        return [(phrase, ~run if again else run) for phrase in phrases for run in runs]

    def _make_missing_runs(self) -> None:
        """No process is left running, even after an error or Ctrl-C."""
        sessions = SessionGroup()
        workers = [partial(self._run, sessions)] * self._options.jobs
        missing = [slot for slot in self._slots if slot not in self._done]
        try:
            for _, call in run_calls(missing, workers, should_stop=lambda: self._error):
                self._error = self._error or call.result()
        finally:
            sessions.stop()

    def _run(self, sessions: SessionGroup, slot: Slot) -> str | None:
        """Make one run, and retry it once after an error. Returns the second error, if any."""
        return self._attempt(sessions, slot) and self._attempt(sessions, slot)

    def _attempt(self, sessions: SessionGroup, slot: Slot) -> str | None:
        if self._budget and not self._budget.take():
            return None
        try:
            with sessions.open(self._new_session()) as session:
                turn = session.send(slot[0], self._timeout)
                # Inside the session, so that `stop` waits until a finished run is recorded.
                with self._recording:
                    if turn.status == "ok":
                        self._record(slot, tuple(dict.fromkeys(turn.skills)))
                    elif turn.status == "timeout":
                        self._record(slot, None)
        except (TrigmineError, OSError) as error:
            return self._workspace.mask(describe_exception(error))
        return (turn.error or "it gave no reason") if turn.status == "error" else None

    def _record(self, slot: Slot, route: Fired | None) -> None:
        self._done[slot] = route
        self._journal.add(slot, route, self._workspace.warn)
        outcome = "timed out" if route is None else ", ".join(route) or "no skill"
        line = f'{self.name} {self._made}/{len(self._slots)} "{slot[0]}": {outcome}'
        if self._options.on_run:
            self._options.on_run(line)
        self._report_progress()

    def _report_progress(self) -> None:
        done = self._made / (len(self._slots) or 1)
        self._progress(asking_step(self.name, len(self._slots) // self._options.runs), done)

    def _runs_of(self, phrase: str, again: bool) -> AgentRuns:
        slots = self._slots_for([phrase], again=again)
        routes = tuple(self._done[slot] for slot in slots if slot in self._done)
        status: RunsStatus | None = None
        if len(routes) < len(slots):
            status = "cli_error" if self._error else "interrupted"
        elif all(route is None for route in routes):
            status = "unavailable"
        return AgentRuns(routes, status)

    def _answer(self, runs: AgentRuns) -> RouterAnswer:
        if runs.status == "cli_error":
            error = f"a run of {self.name} failed twice: {self._error}"
            return RouterAnswer(error=error, runs=runs)
        return RouterAnswer(Decision(runs.majority_skills), runs=runs)


@contextmanager
def agent_routers(
    agents: Iterable[str],
    workspace: Workspace,
    phrases: Sequence[str],
    options: RunOptions,
    tested: Sequence[Skill] = (),
    save: SaveRuns = lambda agent, runs: None,
) -> Iterator[list[AgentRouter]]:
    """Yield a router for each agent, once the user has agreed to the cost.

    The runs stay in the journal, for resuming, until the block ends without an exception.
    """
    routers = [AgentRouter(agent, workspace, phrases, options, tested, save) for agent in agents]
    if count := sum(len(router.missing()) for router in routers):
        plans = tuple(router.plan for router in routers)
        options.require_consent(Cost(f"make {plural(count, 'run')}", plans))
    yield routers
    for router in routers:
        router.finish()
