import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import REPO, write_skill
from trigmine import Project

FIXTURE = ".claude/skills/pdf/acceptance/TRIGGER_TESTS.md"
ROUTER = """
def classify(phrase):
    with open("asked", "a") as file:
        file.write(phrase + "\\n")
    return {"skill_id": "pdf" if "merge" in phrase else None, "confidence": 1}
"""
ON = ["--trigmine", "--trigmine-router", "python:routing:classify"]


@pytest.fixture(autouse=True)
def project(isolated):
    Path("routing.py").write_text(ROUTER)
    Path("test_own.py").write_text("def test_own(): pass")
    write_skill(".claude/skills", "pdf", positives=["merge [a]::b", "split it", "old fault"])
    Project().check(router={"split it": "pdf"}.get, only="triggers", update_baseline=True)


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-p", "authoring.pytest_plugin", *arguments]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(REPO)}
    return subprocess.run(command, env=env, capture_output=True, text=True).stdout


def test_each_phrase_is_a_test_and_known_failures_are_xfail():
    shown = run_pytest(*ON, "-v")
    assert "1 failed, 2 passed, 1 xfailed" in shown
    assert f"{FIXTURE}::split it FAILED" in shown
    for line in ("expected: pdf", "got:      no route", f"at:       {FIXTURE}:12"):
        assert line in shown


def test_only_the_selected_phrases_are_asked():
    assert "1 passed" in run_pytest(*ON, f"{FIXTURE}::merge (a):b")
    assert Path("asked").read_text() == "merge [a]::b\n"


def test_it_is_off_unless_asked_for_and_loads_nothing():
    Path("test_own.py").write_text(
        "import sys\ndef test_own():\n"
        "    ours = {name for name in sys.modules if name.startswith(('authoring', 'miner'))}\n"
        "    assert ours == {'authoring', 'authoring.pytest_plugin'}\n"
    )
    assert " 1 passed in " in run_pytest()
