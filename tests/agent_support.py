"""Fake agent CLIs for the default tests.

    fake = install_fake_agent(tmp_path, monkeypatch, "claude", {
        "merge these": "pdf",                          # short for Reply("pdf")
        "chart it": Reply(("xlsx", "pdf"), text="Here you are."),
        "flaky": [CRASH, "pdf", None],                 # one for each call; the last repeats
        "slow": HANG,
        "*": Reply(text="No idea."),                   # any other phrase; by default, no skill
    })
    fake.phrases, fake.calls

PATH then holds only the fakes and a few ordinary programs, so no real CLI can be reached.
"""

import json
import shlex
import shutil
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil
import pytest

_PROGRAM = Path(__file__).with_name("fake_agent.py")
_ORDINARY = {name: shutil.which(name) for name in ("sh", "env", "git", "tmux", "sleep", "cat")}


@dataclass(frozen=True)
class Reply:
    skills: str | tuple[str, ...] = ()  # any that the workspace does not have are skipped
    text: str = "Done."
    text_without: str | None = None  # said in place of `text` when none of `skills` is installed
    if_described: str = ""  # a skill fires only if its SKILL.md in the workspace holds this text
    fault: str | None = None  # hang, crash, garbage, cut, failed_load or flood
    stderr: str = ""
    raw: str | None = None  # printed in place of the stream
    exit: int = 0


HANG = Reply(fault="hang")
CRASH = Reply(fault="crash", stderr="something broke", exit=1)
GARBAGE = Reply(fault="garbage")
CUT = Reply(fault="cut")


@dataclass(frozen=True)
class FakeAgent:
    log: Path

    @property
    def calls(self):
        """Each turn: phrase, stdin, argv, env, cwd, installed, session, resumed, pid, child."""
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [json.loads(line) for line in lines]

    @property
    def phrases(self):
        return [call["phrase"] for call in self.calls]


def install_fake_agent(
    folder, monkeypatch, agent, script=None, *, unlisted=(), personal=(), version="1.2.3"
):
    """Put a fake `agent` CLI on PATH, which answers as `script` says.

    Its list of skills leaves out `unlisted`, and places `personal` in the home folder. Several
    agents may share a `folder`. Installing one again clears its record of calls.
    """
    programs = Path(folder).absolute() / "fake-agents"
    programs.mkdir(parents=True, exist_ok=True)
    plan, log = programs / f"{agent}.json", programs / f"{agent}.calls"
    log.unlink(missing_ok=True)
    replies = {phrase: _replies(value) for phrase, value in (script or {}).items()}
    settings = {"agent": agent, "script": replies, "log": str(log), "default": asdict(Reply())}
    settings |= {"unlisted": [*unlisted], "personal": [*personal], "version": version}
    plan.write_text(json.dumps(settings))
    command = shlex.join([sys.executable, "-IS", str(_PROGRAM), str(plan)])
    (programs / agent).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (programs / agent).chmod(0o755)
    for name, path in _ORDINARY.items():
        if path and not (programs / name).exists():
            (programs / name).symlink_to(path)
    monkeypatch.setenv("PATH", str(programs))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "OPENCODE_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    return FakeAgent(log)


def _replies(value):
    values = value if isinstance(value, list) else [value]
    return [asdict(one if isinstance(one, Reply) else Reply(one or ())) for one in values]


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("waited in vain")


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True
