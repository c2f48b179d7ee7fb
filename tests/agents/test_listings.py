"""What a real CLI showed its model, as trigmine reads it from that CLI's own transcript."""

import subprocess
from pathlib import Path

import pytest

from miner.agents import CLIS
from tests.support import run_cli, run_json, write_skill

CODEX = ["codex", "exec", "--skip-git-repo-check", "--sandbox=read-only"]
COMMANDS = {
    "claude": ["claude", "--allowedTools=Skill", "--print"],
    "codex": [*CODEX, "--config=features.omit_skill_descriptions=false"],
    "copilot": ["copilot", "--allow-tool=skill", "--prompt"],
}


def description(name):
    return f"Handles {name} work, " + "and is described at some length " * 12 + "to the end."


def ask(command, phrase):
    subprocess.run([*command, phrase], input=b"", capture_output=True, timeout=120, check=True)


def gaps(agent):
    report = run_json("gaps", "--from", agent, "--include-headless")
    return {skill["skill"]: skill for skill in report["skills"]}


@pytest.fixture
def add_skills(agent):
    if agent not in COMMANDS:
        pytest.skip("it does not record its listing")
    subprocess.run(["git", "init", "-q"], check=True)

    def add_skills(*names):
        for name in names:
            write_skill(CLIS[agent].scratch_skills, name, description=description(name))

    return add_skills


def test_the_transcript_says_what_the_model_was_sent(agent, add_skills, model):
    add_skills("pdf")
    ask(COMMANDS[agent], "load:pdf")
    add_skills(*(names := [f"skill-{number:03}" for number in range(120)]))
    earlier = len(model.requests())
    ask(COMMANDS[agent], "hello there")
    sent = str(model.requests()[earlier:])

    skills = gaps(agent)
    assert skills["pdf"]["usage"]["chosen"] == 1
    assert skills["pdf"]["shown"]["whole"] >= 1
    # The first conversation came before these skills, and in the second they are over the budget.
    shown = {name: skills[name]["shown"] for name in names}
    whole = {name for name in names if shown[name]["whole"]}
    assert whole == {name for name in names if description(name) in sent} != set(names)
    assert all(one["absent"] == 1 + (name not in sent) for name, one in shown.items())
    for name in (name for name in names if shown[name]["cut"]):
        assert skills[name]["shown_now"]["text"] in sent
    assert "For more room in" in run_cli("gaps", "--from", agent, "--include-headless").stdout


def test_a_skill_closed_to_the_model_is_absent_without_being_a_problem(agent, add_skills):
    add_skills("pdf")
    closed = write_skill(CLIS[agent].scratch_skills, "deploy", **{"disable-model-invocation": True})
    (closed / "agents").mkdir()
    Path(closed, "agents/openai.yaml").write_text("policy:\n  allow_implicit_invocation: false\n")
    ask(COMMANDS[agent], "hello there")
    deploy = gaps(agent)["deploy"]
    assert (deploy["shown"]["absent"], deploy["shown_now"]) == (1, None)
