"""`trigmine test --router AGENT` with each real CLI."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from miner.agents import SCRATCH_PREFIX
from tests.support import TRIGMINE, run_process


def arguments_for(agent, project, queries):
    rows = [{"query": query, "should_trigger": wanted} for query, wanted in queries.items()]
    evals = project / "evals.json"
    evals.write_text(json.dumps(rows))
    return ["test", "pdf", f"--router={agent}", f"--evals={evals}", "--runs=1", "--yes"]


def results_of(agent, project):
    path = project / "skills/pdf/evals/workspace/trigger-results" / f"{agent}.json"
    document = json.loads(path.read_text())
    assert document["cli"] == agent
    return document["results"]


def sandbox_processes():
    """The sandbox's processes, found by network namespace, which even an orphan keeps."""
    ours, found = Path("/proc/self/ns/net").readlink(), set()
    for pid in psutil.pids():
        with suppress(OSError):
            if Path(f"/proc/{pid}/ns/net").readlink() == ours:
                found.add(pid)
    return found


def scratch_workspaces():
    return set(Path(os.environ["TMPDIR"]).glob(f"{SCRATCH_PREFIX}*"))


def test_the_whole_turn_is_read_and_siblings_compete(agent, project, model):
    model.follow(
        [
            {"when": "merge", "do": "look load:sheets load:pdf"},
            {"when": "table", "do": "load:sheets"},
        ]
    )
    queries = {"merge these files": True, "pull out this table": True, "tell me a joke": False}

    result = run_process(*arguments_for(agent, project, queries), "--jobs=2", "--json")

    assert result.returncode == 1, result.stderr
    assert [row["runs"] for row in results_of(agent, project)] == [[True], [False], [False]]
    [skill] = json.loads(result.stdout)["skills"]
    assert (skill["precision"], skill["recall"]) == (1, 0.5)
    assert skill["misses"] == [
        {"phrase": "pull out this table", "taken_by": [{"skill": "sheets", "runs": 1}]}
    ]
    requests = model.requests()
    assert all({"pdf", "sheets"} <= set(request["offered"]) for request in requests)
    assert {request["phrase"]: request["says"] for request in requests} == {
        "merge these files": ["sheets-body", "pdf-body"],
        "pull out this table": ["sheets-body"],
        "tell me a joke": [],
    }


def test_a_timeout_is_null_and_leaves_nothing_behind(agent, project, model):
    before = sandbox_processes(), scratch_workspaces()

    result = run_process(*arguments_for(agent, project, {"hang": False}), "--timeout=6")

    assert result.returncode == 1, result.stderr
    [row] = results_of(agent, project)
    assert (row["runs"], row["total_runs"], row["status"]) == ([None], 0, "unavailable")
    assert (sandbox_processes(), scratch_workspaces()) == before


def test_ctrl_c_ends_a_cli_that_is_waiting_for_the_model(agent, project, model):
    before = sandbox_processes(), scratch_workspaces()
    command = [*TRIGMINE, *arguments_for(agent, project, {"hang": True})]

    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as trigmine:
        while trigmine.poll() is None and not model.requests():
            time.sleep(0.1)
        trigmine.send_signal(signal.SIGINT)

    assert trigmine.returncode == 130
    assert [row["status"] for row in results_of(agent, project)] == ["interrupted"]
    assert (sandbox_processes(), scratch_workspaces()) == before


def test_the_model_is_shown_the_descriptions(agent, project, model):
    result = run_process(*arguments_for(agent, project, {"tell me a joke": False}))

    assert result.returncode == 0, result.stderr
    assert "Works with spreadsheets." in json.dumps([r["body"] for r in model.requests()])
