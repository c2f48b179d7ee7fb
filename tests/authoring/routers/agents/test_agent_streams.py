"""Captured streams of the real CLIs, whole and damaged, replayed by a fake one."""

import json

import pytest

from authoring.routers.agents.session import AgentSession
from miner.agents import CLIS
from tests.agent_support import CRASH, GARBAGE, Reply, install_fake_agent
from tests.support import REPO

CAPTURES = REPO / "tests" / "data" / "agent-captures"
RUNS = [
    pytest.param(agent, run, id=f"{agent}-{run['run']}")
    for agent in CLIS
    for run in json.loads((CAPTURES / agent / "expected.json").read_text())["prompts"]
    if run.get("stream")
]
every_agent = pytest.mark.parametrize("agent", CLIS)


def captured(agent, name="activating"):
    return (CAPTURES / agent / "stream" / f"{name}.jsonl").read_text()


@pytest.fixture
def play(tmp_path, monkeypatch, skills):
    def play(agent, reply):
        install_fake_agent(tmp_path, monkeypatch, agent, {"*": reply})
        with AgentSession(agent, skills) as session:
            return session.send("hello", 30)

    return play


@pytest.mark.parametrize(("agent", "run"), RUNS)
def test_captured_stream_gives_the_models_choice_and_resumes(agent, run, tmp_path, monkeypatch):
    raw = (CAPTURES / agent / run["stream"]).read_text()
    fake = install_fake_agent(tmp_path, monkeypatch, agent, {"first": Reply(raw=raw)})
    with AgentSession(agent, [], resumable=True) as session:
        turn = session.send("first", 30)
        session.send("second", 30)
    chosen = () if run["chosen_by"] == "user" and agent != "gemini" else tuple(run["skills"])
    assert (turn.status, turn.skills, turn.error) == ("ok", chosen, None)
    assert turn.text
    assert [call["resumed"] for call in fake.calls] == [False, True]
    assert fake.calls[1]["session"] == run["session"]


@every_agent
def test_a_truncated_stream_is_an_error(agent, play):
    whole = captured(agent).rstrip()
    for cut in ("", whole[:-20], whole.rpartition("\n")[0]):
        assert play(agent, Reply(raw=cut)).status == "error"


@every_agent
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (CRASH, "exited with 1: something broke"),
        (GARBAGE, "line 2 of its output"),
        (Reply("pdf", fault="failed_load"), "could not load the skill pdf: loading failed"),
    ],
    ids=["crash", "garbage", "failed_load"],
)
def test_a_cli_failure_is_an_error_rather_than_no_skill(agent, reply, reason, play):
    turn = play(agent, reply)
    assert turn.status == "error"
    assert reason in turn.error


@every_agent
def test_the_whole_turn_is_read(agent, play):
    turn = play(agent, Reply(("xlsx", "absent", "pdf"), text="All done."))
    assert (turn.status, turn.skills, turn.text) == ("ok", ("xlsx", "pdf"), "All done.")


def test_a_notice_before_the_stream_is_harmless(play):
    turn = play("gemini", Reply(raw="Loaded credentials.\n" + captured("gemini")))
    assert (turn.status, turn.skills) == ("ok", ("pdf",))


@pytest.mark.parametrize(("name", "status"), [("activating", "ok"), ("plain", "timeout")])
def test_claudes_turn_limit_is_a_result_only_after_an_activation(name, status, play):
    *rows, _ = captured("claude", name).splitlines()
    limit = json.dumps({"type": "result", "subtype": "error_max_turns", "is_error": True})
    assert play("claude", Reply(raw="\n".join([*rows, limit]), exit=1)).status == status


def test_codex_read_the_skill_even_if_the_rest_of_the_command_failed(play):
    turn = play("codex", Reply(raw=captured("codex").replace('"exit_code":0', '"exit_code":2')))
    assert (turn.status, turn.skills) == ("ok", ("pdf",))


@pytest.mark.parametrize(
    ("agent", "row"),
    [
        ("claude", {"type": "result", "subtype": "success", "is_error": True, "result": "quota"}),
        ("gemini", {"type": "result", "status": "error", "error": {"message": "quota"}}),
        ("opencode", {"type": "error", "error": {"data": {"message": "quota"}}}),
        ("codex", {"type": "turn.failed", "error": {"message": "quota"}}),
        ("copilot", {"type": "session.error", "data": {"message": "quota"}}),
    ],
)
def test_a_reported_failure_is_an_error_whatever_the_exit_code(agent, row, play):
    turn = play(agent, Reply(raw=json.dumps(row)))
    assert (turn.status, turn.error) == ("error", f"{agent}: quota")


def test_errors_are_masked_short_and_plain(play):
    noise = "x " * 9000 + "\x1b[31mno seat for ann@example.com\x07"
    error = play("claude", Reply(fault="crash", stderr=noise)).error
    assert "no seat for" in error
    assert "ann@" not in error
    assert error.isprintable()
    assert len(error) < 500


def test_output_is_bounded(play):
    assert play("claude", Reply(fault="flood")).error == "claude: printed more than 32 MB"
