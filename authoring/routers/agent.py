"""An agent CLI as a router: check it, make the runs that are missing, and write them down."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from authoring.catalog.scenarios import AGENT_TIMEOUT
from authoring.catalog.skills import Skill
from authoring.catalog.trigger_sets import TriggerQuery
from authoring.files import FileError, append_lines, read_lines, write_file
from authoring.routers.agents.session import (
    AgentSession,
    AgentTurn,
    Preflight,
    check_agent,
    settings_for,
)
from authoring.routers.answers import (
    AgentRuns,
    Fired,
    RouterAnswer,
    RouterError,
    RunsStatus,
    describe_exception,
)
from authoring.routers.options import Cost, RunOptions
from authoring.routers.pool import asking_step
from authoring.testing.judging import Suite
from authoring.wording import plural
from authoring.workspace import Workspace
from miner.errors import TrigmineError
from miner.query import Progress, no_progress
from miner.records import Decision, match_of
from miner.store.cache import cache_home

_POLL_SECONDS = 0.05
Slot = tuple[int, int]  # which phrase, and which of its runs
# Tests and their results say nothing to an agent, and the results change with every run.
_NOT_THE_SKILL = {"acceptance", "evals", "node_modules", "__pycache__", ".git"}


class Journal:
    """One line a run, in the cache folder. It holds no phrase, only a digest of the set-up."""

    def __init__(self, agent: str, subjects: Sequence[str], setup: object, timeout: float) -> None:
        name = _digest([agent, subjects])
        self._path = cache_home() / "trigger-runs" / f"{name}.jsonl"
        self._setup, self._timeout = _digest(setup), timeout

    def read(self) -> dict[Slot, Fired | None]:
        runs: dict[Slot, Fired | None] = {}
        lines = []
        with suppress(FileError):
            lines = list(read_lines(self._path))
        for line in lines:
            with suppress(ValueError, TypeError):  # a line that a kill cut short
                setup, phrase, run, route, timeout = json.loads(line)
                # A run that timed out may finish under a longer limit.
                if setup == self._setup and (route is not None or timeout >= self._timeout):
                    runs[phrase, run] = None if route is None else tuple(route)
        return runs

    def add(self, slot: Slot, route: Fired | None, warn: Callable[[str], None]) -> None:
        try:
            cache_home().mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            append_lines(self._path, [json.dumps([self._setup, *slot, route, self._timeout])])
        except (OSError, FileError):
            warn(
                f"{self._path.parent}: cannot be written, so these runs cannot be resumed. "
                "Set TRIGMINE_CACHE_DIR to a folder that you can write to."
            )

    def forget(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def contents_of(skills: Iterable[Skill]) -> list[object]:
    """Changes whenever a file of one of the skills does."""
    return [[skill.id, list(_file_digests(skill.folder))] for skill in skills]


def _file_digests(top: Path) -> Iterator[tuple[str, str]]:
    seen: set[Path] = set()
    for folder, children, names in os.walk(top, followlinks=True):
        real = Path(folder).resolve()
        if any(other.is_relative_to(real) for other in seen):  # a link that leads back up
            children.clear()
            continue
        seen.add(real)
        children[:] = sorted(set(children) - _NOT_THE_SKILL)
        for path in filter(os.path.isfile, sorted(Path(folder, name) for name in names)):
            with suppress(OSError), path.open("rb") as file:
                yield str(path.relative_to(top)), hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


class RunPool:
    def __init__(
        self,
        new_session: Callable[[], AgentSession],
        timeout: float,
        record: Callable[[Slot, Fired | None], None],
    ) -> None:
        """`record` gets each run as it ends, one at a time; None for one that timed out."""
        self.error: str | None = None  # of the run that failed twice; none starts after it
        self._new_session, self._timeout, self._record = new_session, timeout, record
        self._live: set[AgentSession] = set()
        self._lock = threading.Lock()
        self._is_stopping = False

    def run(self, phrases: Mapping[Slot, str], jobs: int) -> None:
        """However this ends, no process is left running."""
        futures: list[Future[None]] = []
        with ThreadPoolExecutor(jobs) as executor:
            try:
                for slot, phrase in phrases.items():
                    futures.append(executor.submit(self._run_one, slot, phrase))
                for future in futures:
                    # In short waits: Ctrl-C does not end a long one on every system.
                    while wait([future], _POLL_SECONDS).not_done:
                        pass
                    future.result()
            finally:
                self._stop()

    def _stop(self) -> None:
        self._is_stopping = True
        while self._live:
            with suppress(KeyboardInterrupt):  # a second Ctrl-C must not leave one behind
                with self._lock:
                    sessions = list(self._live)
                for session in sessions:
                    session.cancel()
                time.sleep(_POLL_SECONDS)

    def _run_one(self, slot: Slot, phrase: str) -> None:
        if self.error:
            return
        turn = self._attempt(phrase)
        if turn and turn.status == "error":
            turn = self._attempt(phrase)
        with self._lock:
            if turn and turn.status == "ok":
                self._record(slot, tuple(dict.fromkeys(turn.skills)))
            elif turn is None or self._is_stopping:
                return  # ended by us, which says nothing about the agent
            elif turn.status == "timeout":
                self._record(slot, None)
            else:
                self.error = self.error or turn.error or "it gave no reason"

    def _attempt(self, phrase: str) -> AgentTurn | None:
        if self._is_stopping:
            return None
        try:
            with self._new_session() as session:
                with self._lock:
                    self._live.add(session)
                try:
                    return None if self._is_stopping else session.send(phrase, self._timeout)
                finally:
                    with self._lock:
                        self._live.remove(session)
        except (TrigmineError, OSError) as error:
            return AgentTurn("error", (), "", describe_exception(error))


def check_writable(path: Path) -> None:
    """Better known before the runs are paid for."""
    nearest = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
    is_taken = path.exists() and not (path.is_file() and os.access(path, os.W_OK))
    if is_taken or not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise RouterError(
            f"the results cannot be written there, so nothing was run. Make "
            f"{path.parent} a folder that you can write to, or test a copy of the skill.",
            path,
        )


def write_results(
    suite: Suite, agent: str, runs: Mapping[str, AgentRuns], mask: Callable[[str], str]
) -> None:
    results = []
    has_set = any(isinstance(row, TriggerQuery) for row in suite.rows)
    for number, row in enumerate(suite.rows, 1):
        query_id: str | int = f"fixture-{number}" if has_set else f"q{number}"
        if isinstance(row, TriggerQuery):
            query_id = f"q{row.number}" if row.id is None else row.id
        results.append(
            {
                "id": mask(query_id) if isinstance(query_id, str) else query_id,
                "query": mask(row.phrase),
                "should_trigger": row.is_positive,
                **runs[row.phrase].tally(row.skill),
            }
        )
    if (path := suite.results_path(agent)).is_symlink():
        path.unlink()  # a link that came with a skill must not aim the results at another file
    write_file(path, json.dumps({"cli": agent, "results": results}, indent=2) + "\n")


class AgentRouter:
    def __init__(
        self,
        agent: str,
        workspace: Workspace,
        phrases: Sequence[str],
        options: RunOptions,
        suites: Sequence[Suite],
    ) -> None:
        """Raises unless the CLI is there and sees the skills of `suites`. Makes no run."""
        self.name = agent
        self._workspace, self._options = workspace, options
        self._suites = [suite for suite in suites if suite.rows]
        self._phrases = phrases
        catalog = list(workspace.catalog.skills.values())
        settings = settings_for(workspace, agent, options.model)
        tested = [suite.skill for suite in self._suites]
        for suite in self._suites:
            check_writable(suite.results_path(agent))
        preflight = Preflight("", ())  # with no phrases, the CLI is never needed
        if phrases:
            preflight = check_agent(agent, catalog, tested, settings)
        workspace.warn(*preflight.warnings)
        self._version = preflight.version
        sent = list(map(workspace.masker.mask, self._phrases))
        setup = [self._version, settings.model, sent, contents_of(catalog)]
        timeout = options.timeout or AGENT_TIMEOUT
        subjects = [str(skill.folder.resolve()) for skill in tested] or sent
        self._journal = Journal(agent, subjects, setup, timeout)
        self._slots = {(n, run): text for n, text in enumerate(sent) for run in range(options.runs)}
        kept = {} if options.fresh else self._journal.read()
        self._done = {slot: route for slot, route in kept.items() if slot in self._slots}
        new_session = partial(AgentSession, agent, catalog, settings)
        self._pool = RunPool(new_session, timeout, self._record)
        self._progress: Progress = no_progress

    @property
    def missing(self) -> dict[Slot, str]:
        return {slot: phrase for slot, phrase in self._slots.items() if slot not in self._done}

    @property
    def plan(self) -> str:
        phrases = plural(len(self._phrases), "phrase")
        kept = f"; resuming with {len(self._done):,} already made" if self._done else ""
        return (
            f"{self.name} {self._version}: {plural(len(self.missing), 'run')} to make "
            f"({phrases}, {self._options.runs} each{kept})."
        )

    def ask(self, phrases: Sequence[str]) -> list[RouterAnswer]:
        """`phrases` are among those it was made for. Results are written however this ends."""
        if self._options.fresh:
            self._journal.forget()
        try:
            with self._workspace.progress() as self._progress:
                self._report_progress()
                self._pool.run(self.missing, self._options.jobs)
        finally:
            runs = {phrase: self._runs_of(n) for n, phrase in enumerate(self._phrases)}
            for suite in self._suites:
                write_results(suite, self.name, runs, self._workspace.masker.mask)
            if self.missing:
                self._workspace.warn(
                    f"{self.name}: {len(self._done):,} of {len(self._slots):,} runs were made, "
                    "so the results are partial. Run the same command again to resume."
                )
        return [self._answer(runs[phrase]) for phrase in phrases]

    def finish(self) -> None:
        """Called once every router has run, so that Ctrl-C in a later one loses nothing here."""
        if not self.missing:
            self._journal.forget()

    def _record(self, slot: Slot, route: Fired | None) -> None:
        self._done[slot] = route
        self._journal.add(slot, route, self._workspace.warn)
        outcome = "timed out" if route is None else ", ".join(route) or "no skill"
        outcome = self._workspace.masker.mask(outcome)
        line = f'{self.name} {len(self._done)}/{len(self._slots)} "{self._slots[slot]}": {outcome}'
        if self._options.on_run:
            self._options.on_run(line)
        self._report_progress()

    def _report_progress(self) -> None:
        done = len(self._done) / (len(self._slots) or 1)
        self._progress(asking_step(self.name, len(self._phrases)), done)

    def _runs_of(self, number: int) -> AgentRuns:
        slots = [(number, run) for run in range(self._options.runs)]
        routes = tuple(self._done[slot] for slot in slots if slot in self._done)
        status: RunsStatus | None = None
        if len(routes) < len(slots):
            status = "cli_error" if self._pool.error else "interrupted"
        elif all(route is None for route in routes):
            status = "unavailable"
        return AgentRuns(routes, status)

    def _answer(self, runs: AgentRuns) -> RouterAnswer:
        if runs.status == "cli_error":
            error = f"a run of {self.name} failed twice: {self._pool.error}"
            return RouterAnswer(error=error, runs=runs)
        return RouterAnswer(Decision(runs.usual_skills), runs=runs)


@contextmanager
def agent_routers(
    agents: Iterable[str],
    workspace: Workspace,
    phrases: Sequence[str],
    options: RunOptions,
    suites: Sequence[Suite] = (),
) -> Iterator[list[AgentRouter]]:
    """Their runs are kept for resuming until the block ends without an exception."""
    _warn_of_absent_targets(workspace, suites)
    routers = [AgentRouter(agent, workspace, phrases, options, suites) for agent in agents]
    if count := sum(len(router.missing) for router in routers):
        plans = tuple(router.plan for router in routers)
        options.require_consent(Cost(f"make {plural(count, 'run')}", plans))
    yield routers
    for router in routers:
        router.finish()


def _warn_of_absent_targets(workspace: Workspace, suites: Sequence[Suite]) -> None:
    for suite in suites:
        targets = {row.target for row in suite.rows if row.target}
        if absent := sorted(t for t in targets if not match_of(t, workspace.catalog.skills)):
            workspace.warn(
                f"{workspace.show_path(suite.path)}: negatives expect {', '.join(absent)}, which "
                "the catalog lacks, so they will fail. Correct the name, or pass --skills DIR."
            )
