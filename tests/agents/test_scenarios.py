"""Scenarios and comparisons through the real CLIs, headless and on their interactive screens."""

import json
from pathlib import Path

import pytest

from tests.support import run_cli

MODES = pytest.mark.parametrize("mode", [(), ("--tmux",)], ids=["headless", "tmux"])


def write_scenario(project, *steps):
    path = project / "tests/evals/scenarios/pdf-workflow.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"steps": steps}))


def step(prompt, timeout=90, **patterns):
    assertions = [{"type": kind, "pattern": pattern} for kind, pattern in patterns.items()]
    return {"prompt": prompt, "timeout": timeout, "assertions": assertions}


@MODES
def test_each_step_sees_only_its_own_reply(agent, mode, model, project):
    long_line = " ".join(f"word{number}" for number in range(90))
    model.follow([{"when": "quince", "do": "look load:pdf", "reply": f"{{says}}\n\n{long_line}"}])
    write_scenario(
        project,
        step("merge the quince files; Enter\nC-c", contains=long_line, skill="pdf"),
        step("and then?", regex=r"Earlier:.*quince", not_contains="word7", not_skill="pdf"),
        step("hang", timeout=8, not_contains="anything"),
        step("never sent", not_contains="anything"),
    )
    result = run_cli("scenario", "--router", agent, "--yes", "--json", *mode)
    assert result.exit_code == 1, result.stderr
    steps = json.loads(result.stdout)["routers"][0]["scenarios"][0]["runs"][0]["steps"]
    statuses = [one["status"] for one in steps]
    assert statuses == ["passed", "passed", "timeout", "not_run"], result.stdout
    assert steps[0]["reply"].split() == ["pdf-body", *long_line.split()]
    # Codex copies itself into the home folder to run a server there that outlives its screen.
    assert not Path.home().joinpath(".codex/packages/app-server-daemon").exists()


def test_compare_takes_the_skill_away(agent, model, project):
    write_scenario(project, step("load:pdf", contains="pdf-body", skill="pdf"))
    result = run_cli("compare", "pdf", "--router", agent, "--runs", 1, "--yes", "--json")
    assert result.exit_code == 0, result.stdout + result.stderr
    router = json.loads(result.stdout)["routers"][0]
    assert (router["difference"], router["conclusive"]) == (1, False)
    offers = {frozenset(request["offered"]) & {"pdf", "sheets"} for request in model.requests()}
    assert offers == {frozenset({"pdf", "sheets"}), frozenset({"sheets"})}
