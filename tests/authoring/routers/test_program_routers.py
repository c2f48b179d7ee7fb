import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from authoring.routers.command import CommandRouter
from authoring.routers.processes import end_process_tree, start_process_tree
from tests.agent_support import is_gone, wait_until
from tests.support import TRIGMINE, run_cli, run_process, write_skill

ROUTER = """
import json, os, pathlib, subprocess, sys, time
for line in sys.stdin:
    request = json.loads(line)
    phrase = request["phrase"]
    if phrase in ("hang", "spawn"):
        nap = [sys.executable, "-IS", "-c", "import time; time.sleep(100)"]
        pids = [subprocess.Popen(nap, start_new_session=own).pid for own in (False, True)]
        pathlib.Path("draft").write_text(json.dumps([os.getpid(), *pids]))
        os.rename("draft", "pids")
    if phrase == "hang":
        time.sleep(100)
    if phrase == "late":
        time.sleep(0.7)
    if phrase == "crash":
        sys.exit(3)
    if phrase == "noise":
        print("thinking", flush=True)
    number = -1 if phrase == "wrong_id" else request["id"]
    answer = {"skill_id": phrase, "confidence": 1} | ({} if phrase == "late" else {"id": number})
    if " " in phrase:
        answer |= {"skill_id": None, "classifier_version": phrase}
    print(json.dumps(answer), flush=True)
"""
COMMAND = [sys.executable, "-IS", "program.py"]


@pytest.fixture(autouse=True)
def program(isolated):
    Path("program.py").write_text(ROUTER)


def ask(*phrases, timeout=30):
    return CommandRouter("cmd", COMMAND, Path.cwd(), timeout).ask(phrases)


def tree_is_gone():
    return all(map(is_gone, json.loads(Path("pids").read_text())))


def test_a_phrase_arrives_as_it_was_typed():
    phrase = '$(touch x); "đổi" `y` \\n'
    assert ask(phrase)[0].version == phrase


def test_a_router_failure_affects_only_its_own_phrase():
    answers = ask("noise", "a", "crash", "b", "wrong_id", "c")
    assert [answer.decision and answer.decision.route for answer in answers] == [
        None,
        "a",
        None,
        "b",
        None,
        "c",
    ]
    assert all(answer.error for answer in answers[::2])
    assert "exit code 3" in answers[2].error


def test_a_late_answer_is_not_taken_for_the_next():
    late, following = ask("late", "next", timeout=0.5)
    assert late.error == "no answer within 0.5 s"
    assert following.decision.skills == ("next",)


def test_a_router_that_is_down_is_given_up_on():
    assert ask(*["crash"] * 5, "a")[-1].error.startswith("not asked")


def test_the_tree_ends_with_the_run():
    assert ask("spawn")[0].decision.skills == ("spawn",)
    wait_until(tree_is_gone)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_hung_tree_ends_when_the_run_is_cancelled(jobs):
    write_skill("skills", "me", positives=["hang"])
    router = f"cmd:{shlex.join(COMMAND)}"
    with subprocess.Popen([*TRIGMINE, "test", "--router", router, "--jobs", jobs]) as run:
        wait_until(Path("pids").exists)
        run.terminate()
    assert run.returncode == 143
    wait_until(tree_is_gone)


def test_a_function_may_print_raise_or_hang():
    Path("routing.py").write_text(
        "import os\nprint('loading')\n"
        "def classify(phrase):\n"
        "    os.write(1, b'noise')\n"
        "    while phrase == 'hang': pass\n"
        "    if phrase == 'raise': raise KeyError('model')\n"
        "    return {'skill_id': 'me', 'confidence': 0.9, 'classifier_version': '4.0.0'}\n"
    )
    write_skill("skills", "me", positives=["a"], negatives=[("raise", None), ("hang", None)])
    result = run_process("test", "--router", "python:routing:classify", "--timeout", 1.5, "--json")
    rows = json.loads(result.stdout)["skills"][0]["rows"]
    assert [row["verdict"] for row in rows] == ["pass", "error", "error"]
    assert "KeyError: 'model'" in rows[1]["reason"]
    assert "written for classifier_version 3.0.0, but run on 4.0.0" in result.stderr
    assert result.returncode == 1


@pytest.mark.parametrize(
    ("router", "cause"),
    [
        ("python:absent_module:classify", "No module named"),
        ("cmd:./absent", "cannot be started"),
        ("cmd:", "names no command"),
        ("cmd:a 'b", "quotes"),
        ("python:json", "not a router"),
    ],
)
def test_an_unusable_router_is_a_usage_error(router, cause):
    write_skill("skills", "me", positives=["a"])
    result = run_cli("test", "--router", router)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_configured_routers_run_beside_the_config(monkeypatch):
    folder = write_skill("skills", "me", positives=["me"])
    routers = [f"cmd:{shlex.join([*COMMAND, flag])}" for flag in ("--a", "--b")]
    Path("trigmine.yaml").write_text(f"router: {json.dumps(routers)}")
    monkeypatch.chdir(folder)
    report = json.loads(run_cli("test", "--json", "--allow", "router").stdout)
    assert report["passed"]
    assert [skill["router"][-2:] for skill in report["skills"]] == ["#1", "#2"]


@pytest.mark.skipif(sys.platform == "win32", reason="Popen has no such lock there")
def test_a_program_is_ended_even_if_ctrl_c_left_popen_locked():
    process = start_process_tree([sys.executable, "-c", "input()"], Path.cwd())
    # A test cannot time Ctrl-C to land inside `wait`, so it holds the lock that this leaves held.
    with process._waitpid_lock:
        assert end_process_tree(process) == -9
    assert process.wait() == -9


@pytest.mark.parametrize(
    ("module", "helper"),
    [
        ("tools/routing/main.py", "from rules import SKILL"),
        ("tools/routing/main", "from rules import SKILL"),
        ("tools.routing.main", "from rules import SKILL"),
        ("tools/routing/main.py", "from .rules import SKILL"),
        ("tools/routing/main.py", "from routing.rules import SKILL"),
    ],
)
def test_a_router_in_a_sub_folder_needs_no_pythonpath(module, helper):
    write_skill("skills", "me", positives=["a"])
    (folder := Path("tools/routing")).mkdir(parents=True)
    if "from rules" not in helper:
        (folder / "__init__.py").touch()
    (folder / "rules.py").write_text("SKILL = 'me'")
    (folder / "main.py").write_text(
        f"{helper}\ndef route(phrase): return {{'skill_id': SKILL, 'confidence': 1}}"
    )
    assert run_cli("test", "--router", f"python:{module}:route").exit_code == 0
