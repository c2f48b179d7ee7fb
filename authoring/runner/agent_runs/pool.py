"""Making runs side by side, each in a session of its own, and ending them all at once."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from authoring.agents.session import AgentSession, AgentTurn
from authoring.runner.agent_runs.journal import Slot
from authoring.runner.answers import Route, describe_exception
from miner.errors import TrigmineError

_POLL_SECONDS = 0.1


class RunPool:
    def __init__(
        self,
        new_session: Callable[[], AgentSession],
        timeout: float,
        record: Callable[[Slot, Route | None], None],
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
