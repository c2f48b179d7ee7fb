"""Every command of the guide, as written. Those of docs/ci.md are in authoring/test_ci_page.py."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trigmine
from tests.agent_support import install_fake_agent
from tests.support import REPO, run_cli, write_log

GUIDE = [REPO / "README.md", *sorted(REPO.glob("docs/*.md"))]
ROUTER = "python:router:route"


def blocks(page, language):
    text = (REPO / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True) for line in lines]


def run_all(page, **more):
    """Each command's result, by its words. `more` holds further options, by command."""
    results = {}
    for program, *words in commands(page):
        assert program == "trigmine"
        results[" ".join(words)] = run_cli(*words, *more.get(words[0], ()))
    return results


def failures(results):
    return {command: result.exit_code for command, result in results.items() if result.exit_code}


def test_the_guide_is_short_and_every_page_is_tested():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in GUIDE) <= 3500
    names = {"README", "your-logs", "weekly-loop", "ci", "python", "privacy"}
    assert {page.stem for page in GUIDE} == names


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_readmes_make_targets():
    assert commands("README.md") == [["make", "demo"], ["make", "test"], ["pipx", "install", "."]]
    assert "\nmake test\n" in (REPO / ".ci/run").read_text()
    installed = f"--old-file={sys.prefix}/.installed"
    command = ["make", "-f", REPO / "Makefile", installed, f"VENV={sys.prefix}", "demo"]
    shown = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    assert b"Confirmed misroutes" in shown.stdout


def test_the_readme_shows_what_the_demo_shows(samples, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    report, card, verdict = (block.splitlines() for block in blocks("README.md", "console"))
    assert run_cli(*report[0].split()[2:]).stdout.splitlines() == report[1:]
    assert "\n".join(card[1:5]) in run_cli(*card[0].split()[2:]).stdout
    assert "\n".join(verdict[1:]) in run_cli("demo", samples).stdout


def test_your_logs(samples, monkeypatch):
    for file in shutil.copytree("transcripts", Path.home() / ".claude/projects/shop").iterdir():
        rows = map(json.loads, file.read_text().splitlines())
        write_log(file, [row | {"cwd": str(Path.cwd())} for row in rows])
    Path("export.csv").write_text("said,picked\nsplit this epic,task-author\n")
    agent = install_fake_agent(samples.parent, monkeypatch, "claude")
    results = run_all("docs/your-logs.md", test=["--yes", "--runs", "1"])
    # The agent loads no skill, and `init` needs a terminal.
    assert failures(results) == {
        "test task-audit --router claude": 1,
        "init incident-postmortem --from claude": 2,
    }
    assert "terminal" in results["init incident-postmortem --from claude"].stderr
    assert results["gaps --from claude"].stdout.startswith("3 of 96 requests reached a skill")
    assert "No misroute is confirmed yet" in results["gaps --from claude"].stdout
    assert "Check the quality of these tasks" in agent.phrases
    Path("trigmine.yaml").write_text(*blocks("docs/your-logs.md", "yaml"))
    assert run_cli("test", "prd-audit", "--allow", "router").stdout.startswith(f"Router: {ROUTER}")


def test_the_weekly_loop(samples, monkeypatch):
    monkeypatch.setenv("TRIGMINE_ALLOW", "router")  # in a terminal, the person is asked
    Path("trigmine.yaml").write_text(f"logs: logs\nrouter: {ROUTER}\n")
    mark = {"phrase": "ticketize this", "route": None, "belongs": "task-author"}
    marks = {"format": "trigmine-marks", "version": 1, "marks": [mark]}
    Path("trigmine-marks.json").write_text(json.dumps(marks))
    sample = trigmine.Project().accuracy()
    for _ in range(10):
        sample.answer(card := sample.next(), card.route)
    results = run_all("docs/weekly-loop.md")
    assert failures(results) == {}
    assert "ticketize this" in results["import trigmine-marks.json"].stdout
    assert "Confirmed misses" in results["improve task-audit"].stdout


def test_from_python(samples):
    exec(*blocks("docs/python.md", "python"), {})
    assert Path(".trigmine/trials.jsonl").exists()
    assert "Split this epic" in Path("skills/task-author/acceptance/TRIGGER_TESTS.md").read_text()


def test_privacy(samples):
    Path("trigmine.yaml").write_text(*blocks("docs/privacy.md", "yaml"))
    assert trigmine.Project().workspace.mask("CUST-123456") == "[REDACTED-CUSTOMER]"
    assert failures(run_all("docs/privacy.md")) == {}
    assert "look over the tasks" not in Path("report.html").read_text(encoding="utf-8")
