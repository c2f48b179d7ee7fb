"""Routers that are programs: a JSON line to stdin, a JSON line from stdout."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from authoring.processes import end_tree, start_tree
from authoring.runner.answers import MOST_BYTES, Answer, RouterError, read_answer
from authoring.runner.asking import NoAnswerError, ask_each, within

_GRACE_SECONDS = 1


class _OutOfStepError(Exception):
    """Output after which the next line cannot be trusted to answer the next phrase."""


class CommandRouter:
    """One process serves all phrases. After a fault a new one starts, with new pipes."""

    def __init__(self, name: str, command: Sequence[str], folder: Path, timeout: float) -> None:
        self.name = name
        self._command, self._folder, self._timeout = command, folder, timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._asked = 0

    def ask(self, phrases: Sequence[str]) -> list[Answer]:
        try:
            return ask_each(phrases, self._ask_one)
        finally:
            self._stop(_GRACE_SECONDS)

    def _ask_one(self, phrase: str) -> Answer:
        self._asked += 1
        try:
            if self._process is None:
                self._start()
            reply = self._exchange({"id": self._asked, "phrase": phrase})
            if reply.get("id", self._asked) != self._asked:
                raise _OutOfStepError("the answer has the id of another phrase")
        except _OutOfStepError as error:
            self._stop()
            return Answer(error=str(error))
        except NoAnswerError:
            self._stop()
            raise
        except (EOFError, BrokenPipeError):
            code = self._stop(_GRACE_SECONDS)
            raise NoAnswerError(f"the router ended with exit code {code} and no answer") from None
        return read_answer(reply)

    def _start(self) -> None:
        try:
            self._process = start_tree(self._command, self._folder)
        except OSError as error:
            raise self._cannot_start(f"{error.strerror}. Check the program's path") from error

    def _cannot_start(self, cause: str) -> Exception:
        # A restart that fails must not cost the answers that are already in.
        if self._asked > 1:
            return NoAnswerError(f"the router cannot be started again: {cause}")
        return RouterError(f"The router {self.name} cannot be started: {cause}.")

    def _stop(self, grace: float = 0) -> int | None:
        process, self._process = self._process, None
        return end_tree(process, grace) if process else None

    def _exchange(self, request: dict[str, object] | None) -> dict[str, Any]:
        process = self._process
        assert process
        output = within(self._timeout, lambda: _write_and_read(process, request))
        try:
            reply = json.loads(output)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise _OutOfStepError("the answer is not one JSON object on one line (log to stderr)")
        return reply


class PythonRouter(CommandRouter):
    """A function in a process of its own, where it can be ended, and print what it likes."""

    def __init__(self, module: str, function: str, folder: Path, timeout: float) -> None:
        # -P: the project's own modules must not shadow those that the worker needs.
        command = [sys.executable, "-P", "-m", "authoring.runner.python_worker", module, function]
        super().__init__(f"python:{module}:{function}", command, folder, timeout)

    def _start(self) -> None:
        super()._start()
        if cause := self._exchange(None).get("error"):
            self._stop()
            raise self._cannot_start(f"{cause}. Check that it imports from {self._folder}")


def _write_and_read(process: subprocess.Popen[bytes], request: dict[str, object] | None) -> bytes:
    assert process.stdin and process.stdout
    unsent = f"{json.dumps(request)}\n".encode() if request else b""
    while unsent:
        unsent = unsent[process.stdin.write(unsent) :]
    output = b""
    while not output.lstrip(b"\r\n").endswith(b"\n") and len(output) < MOST_BYTES:
        if not (chunk := process.stdout.read(MOST_BYTES)):
            raise EOFError
        output += chunk
    return output
