"""What the commands print on the samples, compared with the files in tests/recorded.

After a change that is meant to alter the output, run `make record` and read the diff.
"""

import json
import os
import shlex
from pathlib import Path

import pytest

from tests.agent_support import Reply, install_fake_agent
from tests.support import REPO, press_keys, run_cli

RECORDED = Path(__file__).with_name("recorded")
ROUTER = "--router python:router:route"
FIXTURE = "skills/task-author/acceptance/TRIGGER_TESTS.md"
MARKS = {
    "format": "trigmine-marks",
    "version": 1,
    "marks": [
        {"phrase": "brak prd-23 into tickets", "route": "task-audit", "belongs": "task-author"},
        {"phrase": "Nobody typed this", "route": None, "belongs": None},
    ],
}
TRIGGER_SET = [
    {"query": "Send ann@example.com the tasks for this spec", "should_trigger": True},
    {"query": "What is the weather like?", "should_trigger": False},
    {"query": "What is the weather like?", "should_trigger": False},
]

# A line is a command. `KEYS | command` presses keys, `command > FILE` saves the output, and
# `cat FILE` shows a file.
SESSIONS = {
    "gaps": [
        "gaps",
        "gaps --all --limit 2",
        "gaps --json --limit 1",
        "gaps task-author --markdown --limit 2",
        "gaps --csv",
        "gaps task-author --json --until 2026-W20 > old.json",
        "gaps task-author --json --limit 1 --baseline old.json --fail-on-increase",
        "gaps --logs transcripts",
        "logs",
        "logs --json",
    ],
    "suggest": [
        "suggest task-author --limit 2",
        "suggest task-author --limit 1 --json",
        "py\rusrqbjp\rqw | suggest task-author --limit 3",
        f"cat {FIXTURE}",
        "ps\rq | suggest task-audit --limit 2",
        "qk | suggest task-audit --limit 2",
        "qd | suggest task-audit --limit 2",
        "\r\rppq | init incident-postmortem --limit 3",
    ],
    "triage": [
        "triage --limit 3",
        "triage --limit 2 --json",
        "triage --limit 3 --logs transcripts",
        "1\ru1\rgas?q\x1bmbq\x1bw | triage",
        f"cat {FIXTURE}",
        "1\rq\x1bk | triage",
        "q\x1bd | triage",
        "120suq | accuracy --size 8",
        "accuracy --json",
        f"accuracy {ROUTER}",
    ],
    "import": [
        "add task-author --positive 'Ask bob@example.com to split this epic'",
        "add task-author --negative 'Is the PRD complete?' --to prd-audit --json",
        "import task-author set.json",
        "import task-author set.json --json",
        "pn0qw | import task-author set.json",
        "import marks.json",
        "import marks.json --json",
        "yq\rw | import marks.json",
        f"cat {FIXTURE}",
        "export task-author --to evals",
        "export task-author --to promptfoo --split validation",
        "settle",
        "scrub --json",
        "trust record task-author pass T-1",
        "trust",
        "trust --json",
    ],
    "test": [
        "test",
        "test task-author --json",
        f"test task-author {ROUTER} --junit junit.xml",
        "cat junit.xml",
        f"test task-author {ROUTER} --evals set.json",
        "test --json > old.json",
        f"test {ROUTER} --baseline old.json",
        f"impact {ROUTER} --limit 30",
        f"impact {ROUTER} --limit 10 --json",
        f'improve task-audit {ROUTER} --description \'Use for "proofread" or "these tasks".\'',
        f"improve task-audit {ROUTER} --description 'Use for \"proofread\".' --json",
    ],
    "check": [
        "lint",
        "lint --json",
        "lint incident-postmortem --format issues",
        "check",
        f"check {ROUTER} --update-baseline",
        "cat .trigmine/baseline.json",
        "add task-author --positive 'Sort these out for me'",
        f"check {ROUTER} --json --summary summary.md",
        "cat summary.md",
        "temper check",
        "temper check --json",
        "temper review task-audit",
    ],
    "agents": [
        "test task-author --router claude --yes --runs 1 --junit junit.xml",
        "cat junit.xml",
        "test task-author --router claude --yes --runs 1 --json",
        "scenario --router claude --yes --verbose",
        "scenario --router claude --yes --json",
        "compare task-author --router claude --yes --runs 1",
        "compare task-author --router claude --yes --runs 1 --json",
        "check task-author --router claude --yes --runs 1 --only scenarios",
    ],
}


def output_of(line):
    if line.startswith("cat "):
        return Path(line.removeprefix("cat ")).read_text(encoding="utf-8")
    keys, _, command = line.rpartition(" | ")
    command, _, file = command.partition(" > ")
    words = shlex.split(command)
    result = press_keys(keys, *words) if keys else run_cli(*words)
    if file:
        Path(file).write_text(result.stdout, encoding="utf-8")
        return ""
    stderr = "".join(f"[stderr] {line}\n" for line in result.stderr.splitlines())
    return f"{result.stdout}{stderr}[exit {result.exit_code}]\n"


@pytest.mark.parametrize("name", SESSIONS)
def test_the_output_is_as_recorded(name, samples, tmp_path, monkeypatch):
    Path("marks.json").write_text(json.dumps(MARKS))
    Path("set.json").write_text(json.dumps(TRIGGER_SET))
    reply = Reply("task-author", text="TASK-1 for ann@example.com", text_without="No tasks.")
    install_fake_agent(tmp_path, monkeypatch, "claude", {"*": reply})
    steps = (f"$ {line!r}\n{output_of(line)}" for line in SESSIONS[name])
    printed = "\n".join(steps).replace(str(samples), "PROJECT").replace(str(REPO), "REPO")
    recording = RECORDED / f"{name}.txt"
    if os.environ.get("TRIGMINE_RECORD"):
        recording.write_text(printed, encoding="utf-8")
    assert printed == recording.read_text(encoding="utf-8")
