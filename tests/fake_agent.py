"""The program behind `install_fake_agent`. Its rows have the shape of the captured streams."""

# ruff: noqa: T201

import fcntl
import json
import os
import sys
import time
from pathlib import Path

PLACES = {"claude": ".claude/skills", "gemini": ".gemini/skills", "copilot": ".github/skills"}
REFUSAL = "loading failed"


def claude(session, skills, text, ok):
    def message(kind, **part):
        return {"type": kind, "message": {"content": [part]}, "session_id": session}

    yield {"type": "system", "subtype": "init", "session_id": session}
    for skill in skills:
        yield message("assistant", type="tool_use", id=skill, name="Skill", input={"skill": skill})
        failure = {} if ok else {"is_error": True, "content": REFUSAL}
        yield message("user", type="tool_result", tool_use_id=skill, **failure)
    yield message("assistant", type="text", text=text)
    yield {"type": "result", "subtype": "success", "is_error": False, "session_id": session}


def gemini(session, skills, text, ok):
    yield {"type": "init", "session_id": session}
    for skill in skills:
        call = {"tool_name": "activate_skill", "parameters": {"name": skill}}
        yield {"type": "tool_use", "tool_id": skill, **call}
        result = {"status": "success"} if ok else {"status": "error", "error": {"message": REFUSAL}}
        yield {"type": "tool_result", "tool_id": skill, **result}
    for piece in (text[:2], text[2:]):
        yield {"type": "message", "role": "assistant", "content": piece, "delta": True}
    yield {"type": "result", "status": "success"}


def opencode(session, skills, text, ok):
    def event(kind, **part):
        return {"type": kind, "sessionID": session, "part": part}

    for skill in skills:
        state = {"status": "completed"} if ok else {"status": "error", "error": REFUSAL}
        yield event("step_start")
        yield event(
            "tool_use", tool="skill", callID=skill, state=state | {"input": {"name": skill}}
        )
        yield event("step_finish", reason="tool-calls")
    yield event("step_start")
    yield event("text", text=text)
    yield event("step_finish", reason="stop")


def codex(session, skills, text, ok):
    yield {"type": "thread.started", "thread_id": session}
    for skill in skills:
        command = f"/bin/bash -lc 'cat .agents/skills/{skill}/SKILL.md'"
        item = {"id": skill, "type": "command_execution", "command": command}
        yield {"type": "item.started", "item": item}
        result = {"exit_code": 0} if ok else {"exit_code": 1, "aggregated_output": REFUSAL}
        yield {"type": "item.completed", "item": item | result}
    yield {"type": "item.completed", "item": {"id": "last", "type": "agent_message", "text": text}}
    yield {"type": "turn.completed"}


def copilot(session, skills, text, ok):
    for skill in skills:
        call = {"toolCallId": skill, "toolName": "skill", "arguments": {"skill": skill}}
        yield {"type": "tool.execution_start", "data": call}
        result = {"success": True} if ok else {"success": False, "error": {"message": REFUSAL}}
        yield {"type": "tool.execution_complete", "data": {"toolCallId": skill, **result}}
    yield {"type": "assistant.message", "data": {"content": text}}
    yield {"type": "result", "sessionId": session, "exitCode": 0}


STREAMS = {stream.__name__: stream for stream in (claude, gemini, opencode, codex, copilot)}


def listing(agent, paths):
    if agent == "claude":
        return json.dumps({"type": "system", "subtype": "init", "skills": list(paths)})
    if agent == "gemini":
        return "\n".join(f"{name} [Enabled]\n  Location:    {p}\n" for name, p in paths.items())
    if agent == "codex":
        text = "\n".join(f"- {name}: Does things. (file: {path})" for name, path in paths.items())
        return json.dumps([{"content": [{"text": text}]}])
    key = "location" if agent == "opencode" else "path"
    return json.dumps([{"name": name, key: str(path)} for name, path in paths.items()])


def resumed_session(arguments):
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before == "resume" or word.startswith(("--resume=", "--session=")):
            return word.rpartition("=")[2]
    return None


def start_child():
    """Start a child process in its own session, as agents do for shell commands."""
    command = [sys.executable, "-IS", "-c", "import time; time.sleep(120)"]
    return os.posix_spawn(sys.executable, command, {}, setsid=True)


def take_turn(plan, arguments, stdin, installed):
    phrase = stdin.replace("\N{WORD JOINER}", "")
    replies = plan["script"].get(phrase) or plan["script"].get("*") or [plan["default"]]
    resumed = resumed_session(arguments)
    session = resumed or f"session-{os.getpid()}"
    with Path(plan["log"]).open("a+") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        log.seek(0)
        earlier = sum(json.loads(line)["phrase"] == phrase for line in log)
        reply = replies[min(earlier, len(replies) - 1)]
        call = {"phrase": phrase, "stdin": stdin, "argv": arguments, "cwd": str(Path.cwd())}
        call |= {"installed": installed, "session": session, "resumed": bool(resumed)}
        call |= {"pid": os.getpid(), "child": start_child() if reply["fault"] == "hang" else None}
        call["env"] = sorted(os.environ)  # names only: values may be secrets
        log.write(json.dumps(call) + "\n")
        log.flush()
        fcntl.flock(log, fcntl.LOCK_UN)
    return session, reply


def answer(agent, session, reply, installed):
    wanted = [reply["skills"]] if isinstance(reply["skills"], str) else reply["skills"]
    skills, fault = [skill for skill in wanted if skill in installed], reply["fault"]
    skills = [s for s in skills if reply["if_described"].encode() in installed[s].read_bytes()]
    text = reply["text"] if skills or reply["text_without"] is None else reply["text_without"]
    rows = STREAMS[agent](session, skills, text, ok=fault != "failed_load")
    lines = [json.dumps(row) for row in rows]
    if fault in ("hang", "crash", "cut"):
        lines.pop()
    elif fault == "garbage":
        lines.insert(1, "<html>Bad gateway</html>")
    print("\n".join(lines) if reply["raw"] is None else reply["raw"], flush=True)
    print(reply["stderr"], file=sys.stderr, flush=True)
    if fault == "flood":
        print("x" * 2**26, flush=True)
    if fault in ("hang", "flood"):
        time.sleep(120)
    return reply["exit"] or int(fault == "crash")


def main(plan_file, *arguments):
    plan = json.loads(Path(plan_file).read_text())
    agent = plan["agent"]
    if "--version" in arguments:
        return print(f"{agent} {plan['version']}")
    found = sorted(Path.cwd().glob(f"{PLACES.get(agent, '.agents/skills')}/*/SKILL.md"))
    paths = {path.parent.name: path for path in found if path.parent.name not in plan["unlisted"]}
    stdin = sys.stdin.buffer.read().decode()
    if {"list", "debug"} & set(arguments) or (agent, stdin) == ("claude", "/clear"):
        paths |= {name: Path.home() / "skills" / name / "SKILL.md" for name in plan["personal"]}
        return print(listing(agent, paths))
    session, reply = take_turn(plan, list(arguments), stdin, list(paths))
    return answer(agent, session, reply, paths)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
