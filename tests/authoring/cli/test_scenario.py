import json
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.agent_support import CRASH, HANG, Reply, install_fake_agent, wait_until
from tests.support import TRIGMINE, run_cli, write_skill

RUN = ("--router", "claude", "--yes")


def step(prompt, timeout=60, **patterns):
    assertions = [{"type": kind, "pattern": pattern} for kind, pattern in patterns.items()]
    return {"prompt": prompt, "timeout": timeout, "assertions": assertions}


def write_scenario(*steps, name="pdf-workflow"):
    path = Path(f"tests/evals/scenarios/{name}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"steps": steps}))
    return path


@pytest.fixture
def agent(tmp_path, monkeypatch):
    write_skill("skills", "pdf")
    write_skill("skills", "sheets")
    return lambda script=None, **more: install_fake_agent(
        tmp_path, monkeypatch, "claude", script, **more
    )


def test_steps_share_a_conversation_and_see_only_their_own_reply(agent):
    fake = agent({"merge": Reply("pdf", "Joined."), "chart": Reply("sheets", "Drawn.")})
    write_scenario(
        step("merge", regex="^Join", not_contains="merge", skill="pdf"),
        step("chart", contains="Drawn", not_contains="Joined", not_skill="pdf"),
    )
    result = run_cli("scenario", "pdf", *RUN)
    assert result.exit_code == 0, result.output
    assert "1 of 1 scenario passed. Assertions: 6 passed." in result.stdout
    first, second = fake.calls
    assert second["resumed"] and first["session"] == second["session"]


@pytest.mark.parametrize(("fault", "said"), [(HANG, "timed out after 1 s"), (CRASH, "error")])
def test_a_missing_reply_passes_no_assertion_and_ends_the_conversation(agent, fault, said):
    fake = agent({"one": fault})
    timeout = 1 if fault is HANG else 60
    write_scenario(step("one", timeout, not_contains="x", not_skill="pdf"), step("two", regex="."))
    result = run_cli("scenario", *RUN)
    assert result.exit_code == 1
    assert f"step 1: {said}" in result.stdout and "step 2: not run" in result.stdout
    assert "Assertions: 0 passed, 3 had no reply to check." in result.stdout
    assert "two" not in fake.phrases


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_replies_are_checked_whole_but_shown_masked_and_escaped(agent, form):
    agent({"*": Reply(text="ask ann@example.com \x1b[2J\nPASS")})
    write_scenario(step("who", not_contains="ann@example.com"))
    result = run_cli("scenario", *RUN, *form)
    assert result.exit_code == 1
    assert "ask [" in result.stdout
    assert not any(text in result.stdout for text in ("ann@", "\x1b", "\nPASS"))


def test_the_majority_of_runs_decides(agent):
    agent({"merge": ["pdf", None, "pdf"]})
    result = run_cli("scenario", write_scenario(step("merge", skill="pdf")), *RUN, "--runs", 3)
    assert result.exit_code == 0
    assert "PASS  pdf-workflow  2 of 3 runs passed" in result.stdout


def test_ctrl_c_reports_the_finished_runs_and_ends_the_agent(agent):
    fake = agent({"slow": HANG})
    write_scenario(step("quick", contains="Done"), name="pdf-a")
    write_scenario(step("slow", contains="Done"), name="pdf-b")
    with subprocess.Popen(
        [*TRIGMINE, "scenario", *RUN],
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        wait_until(lambda: len(fake.calls) >= 2)
        process.send_signal(signal.SIGINT)
        report = process.communicate()[0]
    assert process.returncode == 130
    assert "PASS  pdf-a" in report and "NOT RUN  pdf-b" in report
    assert not psutil.pid_exists(fake.calls[1]["pid"])


def test_a_cli_that_keeps_failing_is_abandoned(agent):
    fake = agent({"*": CRASH})
    write_scenario(step("merge", regex="."))
    result = run_cli("scenario", *RUN, "--runs", 9)
    assert (result.exit_code, len(fake.calls)) == (1, 2)
    assert "the rest were not made" in result.stderr


def test_no_run_starts_with_a_bad_file_an_unseen_skill_or_no_consent(agent):
    def refusal(*arguments):
        result = run_cli(*arguments)
        assert (result.exit_code, fake.calls) == (2, [])
        return result.stderr

    fake = agent(unlisted=["sheets"])
    assert "pdf has no scenarios" in refusal("scenario", "pdf", *RUN)
    write_scenario(step("merge", regex="."), step("more"))
    assert "12 turns in 6 runs" in refusal("compare", "pdf", "--router", "claude")
    write_scenario(step("chart", skill="sheets"), name="sheets-a")
    assert "does not see the skill sheets" in refusal("scenario", *RUN)
    assert "Nothing to compare" in refusal("compare", "sheets", *RUN)
    write_scenario(step("merge", regex="("), name="pdf-z")
    assert "pdf-z.json: step 1, assertion 1" in refusal("scenario", "pdf", *RUN)


def test_the_sample_scenario_can_pass(samples, tmp_path, monkeypatch):
    replies = {
        "Is the first task ready for development?": Reply("task-audit", "It is ready."),
        "*": Reply("task-author", "Save a basket. Acceptance criteria: kept. Blocked by: none."),
    }
    install_fake_agent(tmp_path, monkeypatch, "claude", replies)
    assert "Assertions: 8 passed." in run_cli("scenario", "task-author", *RUN).stdout


def test_compare_removes_only_the_skill(agent):
    fake = agent({"merge": Reply("pdf", "Joined.", text_without="No idea.")})
    write_scenario(step("merge", contains="Joined", skill="pdf"))
    result = run_cli("compare", "pdf", *RUN)
    assert result.exit_code == 0
    assert result.stdout.split("\n")[1:] == [
        "With pdf:    100% (3 of 3 assertions, 3 runs)",
        "Without pdf: 0% (0 of 3 assertions, 3 runs)",
        "pdf fired in 3 of 3 runs that had it.",
        "Difference: +100.0 points (95% interval +20.6 to +100.0)",
        "Verdict: valuable (more than +10 points)",
        "",
    ]
    assert [sorted(call["installed"]) for call in fake.calls] == [["pdf", "sheets"], ["sheets"]] * 3


def test_compare_ignores_skill_assertions_and_runs_that_were_cut_short(agent):
    agent({"merge": ["pdf", CRASH, "pdf"]})
    write_scenario(step("merge", contains="Done", skill="pdf"))
    result = run_cli("compare", "pdf", *RUN, "--runs", 2)
    assert "Without pdf: 100% (1 of 1 assertion, 1 run)" in result.stdout
    assert "0 runs with the skill, 1 without" in result.stdout
    assert "Verdict: redundant" in result.stdout and "Too few runs to tell" in result.stdout


@pytest.mark.parametrize(("runs", "code"), [(1, 0), (3, 1)])
def test_a_harmful_verdict_fails_only_when_conclusive(agent, runs, code):
    agent({"merge": Reply("pdf", "Broken.", text_without="Joined.")})
    write_scenario(step("merge", contains="Joined"))
    result = run_cli("compare", "pdf", *RUN, "--runs", runs, "--json")
    router = json.loads(result.stdout)["routers"][0]
    assert (router["verdict"], result.exit_code) == ("harmful", code)
