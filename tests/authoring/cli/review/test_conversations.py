"""Evidence that only a conversation has: the next message, and the previous turn."""

import pytest

from tests.support import run_json, write_log, write_skill

VAGUE = "sort out the thing from yesterday"


def claude_session(path, *messages):
    rows = []
    for number, message in enumerate(messages):
        shared = {"sessionId": "s", "timestamp": f"2026-05-04T09:00:0{number}Z"}
        user = {"type": "user", "uuid": f"u{number}", **shared}
        if message.startswith("/"):
            name, _, words = message.partition(" ")
            command = f"<command-name>{name}</command-name><command-args>{words}</command-args>"
            rows.append(user | {"message": {"content": command}})
            body = f"Base directory for this skill: /skills{name}"
            rows.append(user | {"uuid": "body", "isMeta": True, "message": {"content": body}})
        else:
            rows.append(user | {"message": {"role": "user", "content": message}})
        reply = {"role": "assistant", "content": [{"type": "text", "text": "Done."}]}
        rows.append({"type": "assistant", "uuid": f"a{number}", **shared, "message": reply})
    write_log(path, rows)


@pytest.fixture(autouse=True)
def catalog():
    write_skill("skills", "task-author", positives=["Draft a task"], negatives=[])


def missed():
    return run_json("suggest", "task-author")["skills"][0]["candidates"]["missed"]


def test_invoking_a_skill_by_hand_marks_the_request_before_as_missed():
    others = ["what is for lunch today", "how tall is the tower"]
    claude_session("logs/s.jsonl", *others, VAGUE)
    assert not any("asked again" in candidate["why"] for candidate in missed())
    claude_session("logs/s.jsonl", *others, VAGUE, "/task-author do that")
    assert missed()[0]["phrase"] == VAGUE
    assert "asked again and got task-author" in missed()[0]["why"]


def test_one_key_shows_the_turn_before_masked(press):
    claude_session("logs/s.jsonl", "mail ann@example.com about it", VAGUE, "/task-author do that")
    assert 'Before it: "mail [REDACTED-EMAIL] about it"' in press("mq").stdout
