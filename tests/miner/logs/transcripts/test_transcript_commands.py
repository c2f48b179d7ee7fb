import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from miner.errors import NoLogsError
from miner.logs.transcripts.places import agent_logs
from tests.support import REPO, run_json, write_log, zstd_packed

SAMPLES = REPO / "sample_logs" / "transcripts"
SKILLS = ("--skills", REPO / "sample_logs" / "skills")
# For each agent: its environment variable, the default folder that the variable overrides, and a
# transcript's path in that folder.
HOMES = {
    "claude": ("CLAUDE_CONFIG_DIR", ".claude", "projects/-p/s.jsonl"),
    "codex": ("CODEX_HOME", ".codex", "sessions/2026/06/02/rollout-1.jsonl"),
    "gemini": ("GEMINI_CLI_HOME", "", ".gemini/tmp/p/chats/session-1.jsonl"),
    "opencode": ("XDG_DATA_HOME", ".local/share", "opencode/opencode.db"),
    "copilot": ("COPILOT_HOME", ".copilot", "session-state/s/events.jsonl"),
}


@pytest.fixture(autouse=True)
def no_agent_variables(monkeypatch):
    for variable, _, _ in HOMES.values():
        monkeypatch.delenv(variable, raising=False)


def install(agent, home=None):
    _, usual, place = HOMES[agent]
    path = (home or Path.home() / usual) / place
    path.parent.mkdir(parents=True)
    return shutil.copyfile(SAMPLES / f"{agent}{path.suffix}", path)


@pytest.mark.parametrize("sample", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_suggest_works_from_each_sample(sample):
    summary = run_json("logs", "--logs", sample, *SKILLS)
    assert summary["requests"] == 6
    assert summary["left_out"]["follow_up"] == summary["left_out"]["invoked_by_name"] == 1
    offered = json.dumps(run_json("suggest", "task-author", "--logs", sample, *SKILLS))
    assert "carve the checkout PRD into work items" in offered
    assert "ticketize the refund flow" in offered
    assert "go ahead" not in offered


@pytest.mark.parametrize("agent", HOMES)
def test_from_finds_the_agents_folder(agent, tmp_path, monkeypatch):
    with pytest.raises(NoLogsError, match=Path.home().name):
        agent_logs(agent)
    usual = install(agent)
    (Path.home() / HOMES[agent][1] / "auth.json").write_text("{}")
    assert agent_logs(agent) == [usual]
    monkeypatch.setenv(HOMES[agent][0], str(tmp_path))
    assert [install(agent, tmp_path)] == agent_logs(agent)
    assert run_json("logs", "--from", agent, *SKILLS)["requests"] == 6


def test_a_plain_rollout_is_preferred_to_its_compressed_copy():
    plain = install("codex")
    Path(f"{plain}.zst").write_bytes(zstd_packed(plain.read_bytes()))
    assert agent_logs("codex") == [plain]
    plain.unlink()
    assert run_json("logs", "--from", "codex", *SKILLS)["requests"] == 6


def test_forks_count_once_and_files_without_prompts_are_no_problem():
    rows = [json.loads(line) for line in (SAMPLES / "claude.jsonl").read_text().splitlines()]
    write_log("logs/first.jsonl", rows)
    write_log("logs/fork.jsonl", [row | {"sessionId": "s2"} for row in rows])
    write_log("logs/agent-1.jsonl", [row | {"isSidechain": True} for row in rows])
    write_log("logs/title.jsonl", [{"type": "summary", "summary": "Tickets", "leafUuid": "u"}])
    summary = run_json("logs", "--logs", "logs", *SKILLS)
    assert (summary["requests"], summary["left_out"]["duplicate_id"]) == (6, 6)
    assert {(s["format"], s["problem"]) for s in summary["sources"]} == {("claude", None)}


def test_rows_that_are_only_in_the_wal_are_read():
    path = install("opencode")
    command = ("logs", "--logs", path.parent, *SKILLS)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("INSERT INTO message VALUES ('m', 'ses_2', 1, ?)", ['{"role": "user"}'])
        assert run_json(*command)["requests"] == 6
        before = path.read_bytes()
        db.execute(
            "INSERT INTO part VALUES ('p', 'm', 'ses_2', ?)", ['{"type":"text","text":"zip"}']
        )
        summary = run_json(*command)
        assert (summary["requests"], len(summary["sources"])) == (7, 1)
        assert path.read_bytes() == before
    assert run_json(*command)["requests"] == 7
    assert list(path.parent.iterdir()) == [path]


def test_older_opencode_storage_is_read_when_there_is_no_database():
    database = install("opencode")
    storage = database.parent / "storage"
    write_log(storage / "session/p/ses_1.json", [{"id": "ses_1"}])
    write_log(storage / "message/ses_1/msg_1.json", [{"id": "msg_1", "role": "user"}])
    write_log(storage / "part/msg_1/prt_1.json", [{"id": "prt_1", "type": "text", "text": "zip"}])
    assert agent_logs("opencode") == [database]
    database.unlink()
    assert run_json("logs", "--from", "opencode", *SKILLS)["requests"] == 1
    assert run_json("logs", "--logs", storage, *SKILLS)["rows"] == 1
