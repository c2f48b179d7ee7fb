"""Starting a program so that it can be killed together with all its descendants."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import IO, Any, Literal

MAX_OUTPUT_BYTES = 32 * 2**20
_STDERR_BYTES = 8192
_POLL_SECONDS = 0.05
_KILL_SECONDS = 2
_KILLED = -9  # the exit code that Popen reports after SIGKILL

Ending = Literal["exited", "timeout", "cancelled", "flooded"]


@dataclass(frozen=True, slots=True)
class ProgramOutput:
    ending: Ending
    code: int
    stdout: bytes
    stderr: str  # only the last `_STDERR_BYTES`


def start_process_tree(
    command: Sequence[str], folder: Path, **options: Any
) -> subprocess.Popen[bytes]:
    """Start without a shell. stdin and stdout are unbuffered pipes, unless `options` override."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    return subprocess.Popen(command, cwd=folder, start_new_session=True, **(pipes | options))


def end_process_tree(process: subprocess.Popen[bytes], grace: float = 0) -> int:
    """Close stdin, give the program `grace` seconds, kill what is left. Returns its exit code."""
    import psutil

    # Listed first: once the parent exits, descendants outside its process group cannot be found.
    descendants = []
    if process.returncode is None:
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
    try:
        if grace and process.stdin:
            process.stdin.close()
        process.wait(grace)
    except (OSError, subprocess.TimeoutExpired):
        pass
    finally:
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()
    for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
        with suppress(OSError):
            pipe.close()
    try:
        return process.wait(_KILL_SECONDS)
    except subprocess.TimeoutExpired:
        # Ctrl-C inside an earlier `wait` can leave Popen's lock held. Without a timeout, this one
        # would then never return.
        return _KILLED


def run_process_tree(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    stdin: str,
    timeout: float,
    cancelled: Event,
) -> ProgramOutput:
    """Run a program until it exits, times out, prints too much or is cancelled.

    Nothing that it started is left running.
    """
    # Files, not pipes: a child that outlives the program cannot keep us waiting, and nothing is
    # lost when the program exits before its pipe has drained.
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        process = start_process_tree(
            command, folder, env=environment, stdin=given, stdout=out, stderr=err
        )
        try:
            ending = _watch(process, (out, err), time.monotonic() + timeout, cancelled)
        finally:
            code = end_process_tree(process)
        out.seek(0)
        err.seek(max(0, _size(err) - _STDERR_BYTES))
        stderr = err.read(_STDERR_BYTES).decode(errors="replace")
        return ProgramOutput(ending, code, out.read(MAX_OUTPUT_BYTES), stderr)


def _watch(
    process: subprocess.Popen[bytes], files: Sequence[IO[bytes]], deadline: float, cancelled: Event
) -> Ending:
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        if sum(map(_size, files)) > MAX_OUTPUT_BYTES:
            return "flooded"
        if process.returncode is not None:
            return "exited"
        if cancelled.is_set():
            return "cancelled"
        if time.monotonic() > deadline:
            return "timeout"


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
