"""Cursor, pi and OpenClaw, and the transcripts that are refused."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.miner.logs.transcripts.test_transcript_readers import outcomes, read
from tests.support import REPO, run_cli, run_json, write_log, write_skill

SAMPLES = REPO / "sample_logs/transcripts"


def sample_rows(agent):
    text = (
        (SAMPLES / f"{agent}.jsonl").read_text().replace('"/project"', json.dumps(str(Path.cwd())))
    )
    return text.splitlines()


@pytest.mark.parametrize(
    ("agent", "place", "skills"),
    [
        ("cursor", ".cursor/projects/{project}/agent-transcripts/s/s.jsonl", ".cursor/skills"),
        ("pi", ".pi/agent/sessions/--p--/s.jsonl", ".pi/agent/skills"),
        ("openclaw", ".openclaw/agents/main/sessions/s.jsonl", ".openclaw/workspace/skills"),
    ],
)
def test_from_reads_this_projects_conversations_and_the_agents_skills(agent, place, skills):
    Path(".git").mkdir()
    project = "-".join(Path.cwd().parts[1:])
    write_log(Path.home() / place.format(project=project), sample_rows(agent))
    write_skill(Path.home() / skills, "task-audit")
    report = run_json("gaps", "--from", agent)
    assert (report["requests"], report["inventory"]["skills"]) == (6, ["task-audit"])
    assert run_json("logs", "--from", agent)["sources"][0]["format"] == agent
    assert (
        "cannot run it" in run_cli("test", "task-audit", "--from", agent, "--router", agent).stderr
    )


def test_a_fork_of_a_pi_session_counts_its_copied_turns_once():
    header, *rows = sample_rows("pi")
    write_log("logs/a.jsonl", [header, *rows])
    write_log("logs/b.jsonl", [json.loads(header) | {"id": "fork"}, *rows[:3]])
    assert run_json("logs")["requests"] == 6


def message(role, content, **fields):
    return {
        "type": "message",
        "parentId": None,
        "message": {"role": role, "content": content, **fields},
    }


def test_openclaws_database_gives_what_was_typed_without_its_own_tasks():
    context = 'Conversation info (untrusted metadata):\n```json\n{"sender": "x"}\n```\n\n'
    call = {"type": "toolCall", "name": "read", "arguments": {"path": "skills/memo/SKILL.md"}}
    rows = [
        message("user", f"{context}[Mon 2026-05-04 09:00 UTC] draft a memo"),
        message("assistant", [call]),
        message("user", "Read HEARTBEAT.md if it exists"),
        message("user", "a task is done", provenance={"kind": "inter_session"}),
    ]
    with closing(sqlite3.connect("agent.sqlite")) as db, db:
        db.executescript("""
            CREATE TABLE session_windows (session_id, session_key, created_at);
            CREATE TABLE transcript_events (session_id, seq, event_json);
            INSERT INTO session_windows VALUES ('s', 'main', 1);""")
        events = [(n, json.dumps(row)) for n, row in enumerate(rows)]
        db.executemany("INSERT INTO transcript_events VALUES ('s', ?, ?)", events)
    assert outcomes(read(Path("agent.sqlite"))) == [("draft a memo", "memo")]


def test_a_cursor_subagents_skill_goes_to_the_request_that_started_it():
    def says(role, *parts):
        return {"role": role, "message": {"content": list(parts)}}

    def asks(text):
        return says("user", {"type": "text", "text": f"<user_query>{text}</user_query>"})

    def calls(tool, **given):
        return says("assistant", {"type": "tool_use", "name": tool, "input": given})

    main = [asks("draft a memo"), calls("Task", prompt="write it"), asks("what time is it")]
    write_log("logs/s/s.jsonl", main)
    write_log("logs/s/subagents/a.jsonl", [asks("write it"), calls("Read", path="memo/SKILL.md")])
    write_skill("skills", "memo")
    gaps = {s["skill"]: s["gaps"][0]["phrase"] for s in run_json("gaps")["skills"]}
    assert gaps == {"memo": "draft a memo", None: "what time is it"}


@pytest.mark.parametrize(
    ("name", "content", "agent"),
    [
        ("a.json", [{"role": "user", "content": [{"type": "text", "text": "<task>hi"}]}], "Cline"),
        ("a.txt", "user:\n<user_query>\nhi, all\n</user_query>", "Cursor's older text format"),
        ("a.jsonl", {"type": "session_start", "id": "s", "cwd": "/p"}, "Factory Droid"),
    ],
)
def test_a_transcript_that_is_not_read_is_refused_by_its_agents_name(name, content, agent):
    said = run_cli("logs", "--logs", write_log(name, [content])).stderr
    assert (agent in said, "--map" in said) == (True, False)
