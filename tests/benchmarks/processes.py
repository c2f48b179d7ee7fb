"""Time and peak memory of whole processes, with and without a terminal."""

import itertools
import os
import pty
import subprocess
import sys
import tempfile
import termios
import time
from dataclasses import dataclass

from pexpect.fdpexpect import fdspawn

# Sent once by each prompt. The question's text is no marker, as it is drawn again on closing.
PROMPT_OPENS = "\x1b[?2004h"
QUESTIONS = ["Your answer", "Where does it belong?", "Also add it", "Which of these", "What next?"]
DECLINED = {"Also add it": "s", "Which of these": "\r"}
MAX_PROMPTS = 30
TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(command, folder, env):
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=errors
        )
        usage = _wait(process)
        seconds = time.perf_counter() - started
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{command} exited with {process.returncode}:\n{errors.read().decode()}")
    return Cost(seconds, *usage)


def prompts(command, folder, env, keys=""):
    """Time the wait for each prompt of a review, answering with `keys` in rotation."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 100))
    env = env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    screen = fdspawn(ours, timeout=TIMEOUT_SECONDS, encoding="utf-8")
    screen.delayafterread = None
    waits, presses = [], itertools.cycle(keys)
    started = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    try:
        while True:
            screen.expect_exact(PROMPT_OPENS)
            question = QUESTIONS[screen.expect_exact(QUESTIONS)]
            waits.append(time.perf_counter() - started)
            if not keys or question == "What next?" or len(waits) > MAX_PROMPTS:
                break
            started = time.perf_counter()
            screen.send(DECLINED.get(question) or next(presses))
    finally:
        process.kill()
        usage = _wait(process)
        screen.close()
    return [Cost(wait, *usage) for wait in waits]


def _wait(process):
    """Reap the process and give its CPU seconds and its peak resident memory in MB."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6
