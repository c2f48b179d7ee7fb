"""Write the synthetic conversations in sample_logs/transcripts and sample_logs/prompts."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

Row = dict[str, Any]
Turn = tuple[str, str | None]

HERE = Path(__file__).resolve().parent
FOLDER = HERE.parent / "sample_logs" / "transcripts"
PROMPTS = HERE.parent / "sample_logs" / "prompts"
SKILLS = HERE.parent / "sample_logs" / "skills"
FIRST_DAY_CUT, CUT_LENGTH = 4, 70
# What was typed, and the skill that was loaded. A leading slash invokes it by hand.
TURNS = (
    ("carve the checkout PRD into work items", "task-author"),
    ("yes, go ahead", None),
    ("what time is it in Hanoi", None),
    ("ticketize the refund flow", None),
    ("/task-author refund flow", "task-author"),
    ("sanity check the sprint tickets", "task-author"),
    ("no, review the sprint tickets for gaps", "task-audit"),
    ("write up what shipped this week for customers", "release-notes-author"),
)
START = int(datetime(2026, 6, 1, 9, tzinfo=UTC).timestamp())


def turns(day: int, typed: Iterable[Turn] = TURNS) -> Iterator[tuple[int, int, str, str | None]]:
    for number, (text, skill) in enumerate(typed):
        yield number, START + day * 86_400 + number * 120, text, skill


def iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def listing(day: int) -> Row:
    """What Claude Code lists of the sample skills. After the first days it is over budget."""
    entries = {}
    for path in sorted(SKILLS.glob("*/SKILL.md")):
        fields = yaml.safe_load(path.read_text(encoding="utf-8").split("---")[1])
        text = " ".join(fields["description"].split())
        is_cut = day >= FIRST_DAY_CUT and len(text) > CUT_LENGTH
        entries[fields["name"]] = f"{text[: CUT_LENGTH - 1]}…" if is_cut else text
    content = "\n".join(f"- {name}: {text}" for name, text in entries.items())
    return {"type": "skill_listing", "content": content, "isInitial": True, "names": [*entries]}


def claude(day: int = 0, typed: Iterable[Turn] = TURNS) -> Iterator[Row]:
    for number, time, text, skill in turns(day, typed):
        turn = f"u{number + 100 * day}"
        rows: list[tuple[str, Any, Row]] = [("user", text, {"promptSource": "typed"})]
        if text.startswith("/"):
            name, arguments = text.split(" ", 1)
            markup = f"<command-name>{name}</command-name><command-args>{arguments}</command-args>"
            rows = [("user", markup, {}), ("user", f"# {skill}", {"isMeta": True})]
        elif skill:
            call = {
                "type": "tool_use",
                "id": f"t{number}",
                "name": "Skill",
                "input": {"skill": skill},
            }
            result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": "Loaded"}
            rows += [("assistant", [call], {}), ("user", [result], {})]
        rows.append(("assistant", [{"type": "text", "text": "Done."}], {}))
        for step, (kind, content, more) in enumerate(rows):
            place = {"uuid": f"{turn}-{step}", "sessionId": f"s{day + 1}"}
            place["timestamp"] = iso(time + step)
            message = {"role": kind, "content": content}
            yield {"type": kind, **place, "entrypoint": "cli", "message": message, **more}
            if day and (number, step) == (0, 0):
                yield {"type": "attachment", **place, "uuid": f"l{day}", "attachment": listing(day)}


def codex() -> Iterator[Row]:
    yield {"type": "session_meta", "payload": {"id": "s1", "source": "cli"}}
    for number, time, text, skill in turns(1):
        typed = text.replace("/", "$")
        sent = [typed, f"<skill>\n<name>{skill}</name>\n</skill>"] if typed != text else [typed]
        event = {"type": "user_message", "message": typed}
        yield {"timestamp": iso(time), "type": "event_msg", "payload": event}
        items: list[Row] = [
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": part}]}
            for part in sent
        ]
        if skill and typed == text:
            command = json.dumps({"cmd": f"cat .agents/skills/{skill}/SKILL.md"})
            call = {"name": "exec_command", "call_id": f"c{number}", "arguments": command}
            items.append({"type": "function_call", **call})
        for item in items:
            yield {"timestamp": iso(time + 1), "type": "response_item", "payload": item}


def gemini() -> Iterator[Row]:
    yield {"sessionId": "s1", "projectHash": "0000", "kind": "main"}
    for number, time, text, skill in turns(2):
        yield {
            "id": f"u{number}",
            "timestamp": iso(time),
            "type": "user",
            "content": [{"text": text}],
        }
        call = {"name": "activate_skill", "args": {"name": skill}, "status": "success"}
        reply = {"type": "gemini", "content": "Done.", "toolCalls": [call] if skill else []}
        yield {"id": f"g{number}", "timestamp": iso(time + 1), **reply}


def copilot() -> Iterator[Row]:
    yield {"type": "session.start", "id": "e", "data": {"sessionId": "s1"}}
    for number, time, text, skill in turns(3):
        events: list[tuple[str, Row]] = [("user.message", {"content": text})]
        if skill:
            trigger = "user-invoked" if text.startswith("/") else "agent-invoked"
            events.append(("skill.invoked", {"name": skill, "trigger": trigger}))
        events.append(("assistant.message", {"content": "Done."}))
        for step, (kind, data) in enumerate(events):
            yield {
                "type": kind,
                "id": f"e{number}-{step}",
                "timestamp": iso(time + step),
                "data": data,
            }


def opencode(day: int) -> Iterator[Row]:
    for number, time, text, skill in turns(day):
        typed, reply = text, [{"type": "text", "text": "Done."}]
        tools = []
        if text.startswith("/"):
            base = f"Base directory for this skill: /project/.opencode/skills/{skill}"
            typed = f"# {skill}\n\n{base}\nRelative paths start there.\n\n{text.split(' ', 1)[1]}"
        elif skill:
            state = {"status": "completed", "input": {"name": skill}}
            tools = [{"type": "tool", "tool": "skill", "state": state}]
        messages = {"user": [{"type": "text", "text": typed}], "assistant": [*tools, *reply]}
        for step, (role, parts) in enumerate(messages.items()):
            created = {"created": (time + step) * 1000}
            info = {"id": f"msg_{day}{number}{step}", "role": role, "time": created}
            yield {"info": info, "parts": parts}


def cursor() -> Iterator[Row]:
    for _, _, text, skill in turns(6):
        attached = f"<manually_attached_skills>\nSkill Name: {skill}\n</manually_attached_skills>\n"
        typed = f"{attached * text.startswith('/')}<user_query>\n{text}\n</user_query>"
        yield {"role": "user", "message": {"content": [{"type": "text", "text": typed}]}}
        reply: list[Row] = [{"type": "text", "text": "Done."}]
        if skill and not text.startswith("/"):
            path = {"path": f"/project/.cursor/skills/{skill}/SKILL.md"}
            reply.append({"type": "tool_use", "name": "Read", "input": path})
        yield {"role": "assistant", "message": {"content": reply}}


def pi(day: int = 7) -> Iterator[Row]:
    yield {"type": "session", "version": 3, "id": f"s{day}", "cwd": "/project"}
    for number, time, text, skill in turns(day):
        typed, path = text, f"/project/.agents/skills/{skill}/SKILL.md"
        messages: list[Row] = [
            {"role": "assistant", "content": [{"type": "text", "text": "Done."}]}
        ]
        if text.startswith("/"):
            typed = f'<skill name="{skill}" location="{path}">\n</skill>\n\n{text.split(" ", 1)[1]}'
        elif skill:
            call = {
                "type": "toolCall",
                "id": f"c{number}",
                "name": "read",
                "arguments": {"path": path},
            }
            messages.insert(0, {"role": "assistant", "content": [call]})
        for step, message in enumerate([{"role": "user", "content": typed}, *messages]):
            place = {"id": f"m{number}{step}", "parentId": None, "timestamp": iso(time + step)}
            yield {"type": "message", **place, "message": message}


def openclaw() -> Iterator[Row]:
    for row in pi(8):
        if (message := row.get("message", {})).get("role") == "user":
            message["__openclaw"] = {"senderIsOwner": True}
        yield row


def write_database(path: Path) -> None:
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript("""
            CREATE TABLE session (id, parent_id);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, session_id, data);
            INSERT INTO session VALUES ('ses_2', NULL);""")
        for message in opencode(5):
            info = message["info"]
            key = info.pop("id")
            row = (key, info["time"]["created"], json.dumps(info))
            db.execute("INSERT INTO message VALUES (?, 'ses_2', ?, ?)", row)
            for number, part in enumerate(message["parts"]):
                values = (f"prt_{key[4:]}{number}", key, json.dumps(part))
                db.execute("INSERT INTO part VALUES (?, ?, 'ses_2', ?)", values)


def write_lines(path: Path, rows: Iterable[Row]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("".join(json.dumps(row) + "\n" for row in rows).encode())


def main() -> None:
    conversations = yaml.safe_load((HERE / "sample_prompts.yaml").read_text(encoding="utf-8"))
    for day, prompts in enumerate(conversations, 1):
        typed = [(prompt, None) if isinstance(prompt, str) else prompt for prompt in prompts]
        write_lines(PROMPTS / f"day-{day:02}.jsonl", claude(day, typed))
    for rows in (claude, codex, gemini, copilot, cursor, pi, openclaw):
        write_lines(FOLDER / f"{rows.__name__}.jsonl", rows())
    export = {"info": {"id": "ses_1"}, "messages": list(opencode(4))}
    (FOLDER / "opencode-export.json").write_bytes(json.dumps(export, indent=1).encode() + b"\n")
    write_database(FOLDER / "opencode.db")


if __name__ == "__main__":
    main()
