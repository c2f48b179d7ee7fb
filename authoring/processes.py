"""Starting a program so that it, and all that it started, can be ended."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil


def start_tree(command: Sequence[str], folder: Path, **options: Any) -> subprocess.Popen[bytes]:
    """No shell, and unbuffered pipes to stdin and stdout unless `options` for Popen differ."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    return subprocess.Popen(command, cwd=folder, start_new_session=True, **(pipes | options))


def end_tree(process: subprocess.Popen[bytes], grace: float = 0) -> int:
    """Close stdin, give the program `grace` seconds, kill what is left. Returns its exit code."""
    # Listed first: once their parent is gone, those outside its group cannot be traced.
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
    return process.wait()


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A tree has its own session, so a cancelled CI job reaches it only through our clean-up."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
