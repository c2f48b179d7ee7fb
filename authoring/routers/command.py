"""A router that is a program, and answers a line of JSON with a line of JSON."""

import json
import subprocess
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from authoring.routers.answers import MAX_ANSWER_BYTES, RouterAnswer, RouterError, read_answer
from authoring.routers.asking import ONE_BY_ONE, NoAnswerError, Pace, ask_each, within
from authoring.routers.processes import end_process_tree, start_process_tree

_GRACE_SECONDS = 1


class _OutOfSyncError(Exception):
    """The output broke the protocol, so the next line may not answer the next phrase."""


@dataclass(frozen=True)
class CommandRouter:
    """Starts one process per job, and shares the phrases among the processes."""

    name: str
    command: Sequence[str]
    folder: Path  # where it runs
    timeout: float
    pace: Pace = ONE_BY_ONE
    # For a Python function: the first line to send. The reply says whether it could be imported.
    handshake: dict[str, object] | None = None
    takes_unmasked = True

    def ask(self, phrases: Sequence[str]) -> list[RouterAnswer]:
        with ExitStack() as stack:
            programs = [_Program(self) for _ in range(self.pace.jobs)]
            for program in programs:
                stack.callback(program.close)
            askers = [program.ask for program in programs]
            return ask_each(self.name, phrases, askers, self.pace.progress)


class _Program:
    """One process of a router. After a failure it is restarted, with new pipes."""

    def __init__(self, router: CommandRouter) -> None:
        self._router = router
        self._process: subprocess.Popen[bytes] | None = None
        self._asked = 0
        self._is_closed = False
        self._lock = threading.Lock()  # Ctrl-C closes it from another thread

    def ask(self, phrase: str) -> RouterAnswer:
        self._asked += 1
        try:
            process = self._process or self._start()
            reply = self._exchange(process, {"id": self._asked, "phrase": phrase})
            if reply.get("id", self._asked) != self._asked:
                raise _OutOfSyncError("the answer has the id of another phrase")
        except _OutOfSyncError as error:
            self._stop()
            return RouterAnswer(error=str(error))
        except NoAnswerError:
            self._stop()
            raise
        except (EOFError, BrokenPipeError):
            code = self._stop(_GRACE_SECONDS)
            raise NoAnswerError(f"the router ended with exit code {code} and no answer") from None
        return read_answer(reply)

    def close(self) -> None:
        self._is_closed = True
        self._stop(_GRACE_SECONDS)

    def _start(self) -> subprocess.Popen[bytes]:
        router = self._router
        with self._lock:
            if self._is_closed:
                raise NoAnswerError("the run was stopped")
            try:
                process = self._process = start_process_tree(router.command, router.folder)
            except OSError as error:
                raise self._cannot_start(f"{error.strerror}. Check the program's path") from error
        if router.handshake and (cause := self._exchange(process, router.handshake).get("error")):
            self._stop()
            raise self._cannot_start(f"{cause}. Check that it imports from {router.folder}")
        return process

    def _cannot_start(self, cause: str) -> Exception:
        # A failed restart must not discard the answers already received.
        if self._asked > 1:
            return NoAnswerError(f"the router cannot be started again: {cause}")
        return RouterError(f"The router {self._router.name} cannot be started: {cause}.")

    def _stop(self, grace: float = 0) -> int | None:
        with self._lock:
            process, self._process = self._process, None
            return end_process_tree(process, grace) if process else None

    def _exchange(
        self, process: subprocess.Popen[bytes], request: dict[str, object]
    ) -> dict[str, Any]:
        output = within(self._router.timeout, lambda: _write_and_read(process, request))
        try:
            reply = json.loads(output)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise _OutOfSyncError("the answer is not one JSON object on one line (log to stderr)")
        return reply


def _write_and_read(process: subprocess.Popen[bytes], request: dict[str, object]) -> bytes:
    assert process.stdin and process.stdout
    unsent = f"{json.dumps(request)}\n".encode()
    while unsent:
        unsent = unsent[process.stdin.write(unsent) :]
    output = b""
    while not output.lstrip(b"\r\n").endswith(b"\n") and len(output) < MAX_ANSWER_BYTES:
        if not (chunk := process.stdout.read(MAX_ANSWER_BYTES)):
            raise EOFError
        output += chunk
    return output
