"""Running an agent CLI once, within limits of time and output."""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import IO, Literal

from authoring.processes import end_tree, start_tree

MAX_OUTPUT_BYTES = 32 * 2**20
_STDERR_BYTES = 8192
_POLL_SECONDS = 0.05

Ending = Literal["exited", "timeout", "cancelled", "flooded"]


@dataclass(frozen=True, slots=True)
class Output:
    ending: Ending
    code: int
    stdout: bytes
    stderr: str  # its end only


def run(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    stdin: str,
    timeout: float,
    cancelled: Event,
) -> Output:
    # Files, not pipes: a child that outlives the CLI cannot keep us waiting, and nothing is
    # lost when the CLI exits before its pipe has drained.
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        process = start_tree(command, folder, env=environment, stdin=given, stdout=out, stderr=err)
        try:
            ending = _watch(process, (out, err), time.monotonic() + timeout, cancelled)
        finally:
            code = end_tree(process)
        out.seek(0)
        err.seek(max(0, _size(err) - _STDERR_BYTES))
        stderr = err.read(_STDERR_BYTES).decode(errors="replace")
        return Output(ending, code, out.read(MAX_OUTPUT_BYTES), stderr)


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
