"""What the scripted model does: words in the phrase are steps, taken in order before it replies.

    look         call a tool that is not a skill
    load:NAME    load that skill, if the CLI offered it
    delegate:NAME  hand "load:NAME" to a subagent
    write:PATH   try to write that file with the CLI's file tool
    shell:PATH   try to run `touch PATH`
    pause        take a few seconds, and then `look`
    hang         never answer

A rule, {"when": REGEX, "do": STEPS, "reply": TEXT}, gives steps to a phrase in plain words.
With "if_shown": TEXT, it holds only if the CLI showed the model that text, as in a description.
In the sandbox, $MODEL_RULES is a file for a JSON list of them, and $MODEL_LOG gets each request.
In a reply, {says} is each SAY[text] of the loaded skills, and {earlier} the earlier phrases.
"""

import re
import shlex
import time

from tests.agents.model_apis import Call

HANG = object()
_PAUSE, _PAUSE_SECONDS = object(), 4
DEFAULT_REPLY = "Done. Skill says: {says}. Earlier: {earlier}."

_STEP = re.compile(r"(?<!\S)(?:(look|pause|hang)(?!\S)|(load|delegate|write|shell):(\S+))")
# CLIs put notes of their own, and the bodies of loaded skills, into the user's messages.
_NOTE = re.compile(r"<([a-z]+(?:[-_][a-z]+)+|skill)\b[^>]*>.*?</\1>", re.DOTALL)
_SKILL_BODY = "Base directory for this skill"
_LISTED = re.compile(r"<name>([\w-]+)</name>|^- ([a-z0-9-]+)(?::| \(file)", re.MULTILINE)
_SAYS = re.compile(r"SAY\[(.*?)\]")


def phrases_in(request):
    """(position in the history, text) of each thing the user typed."""
    found = []
    for position, (kind, text) in enumerate(request.history):
        typed = _NOTE.sub("", text).strip()
        if kind == "user" and typed and not typed.startswith(_SKILL_BODY):
            found.append((position, typed))
    return found


def offered_skills(request):
    context = "\n".join(text for kind, text in request.history if kind in ("context", "user"))
    return sorted({tagged or bulleted for tagged, bulleted in _LISTED.findall(context)})


def skill_sayings(request):
    """Each SAY[...] that reached the model. A skill's body holds one to prove it was loaded."""
    return _SAYS.findall("\n".join(text for _, text in request.history))


def answer(request, rules):
    """A Call, the reply's text, or HANG."""
    phrases = phrases_in(request)
    if not phrases:
        return "Done."
    position, phrase = phrases[-1]
    shown = "\n".join(text for kind, text in request.history if kind in ("context", "user"))
    rules = [rule for rule in rules if rule.get("if_shown", "") in shown]
    rule = next((rule for rule in rules if re.search(rule["when"], phrase, re.IGNORECASE)), {})
    if not request.tools:
        return rule.get("reply", "Done.")
    steps = [
        _take(bare or verb, target, request)
        for bare, verb, target in _STEP.findall(rule.get("do", phrase))
    ]
    taken = sum(kind == "call" for kind, _ in request.history[position:])
    if remaining := [step for step in steps if step][taken:]:
        if remaining[0] is _PAUSE:
            time.sleep(_PAUSE_SECONDS)
            return _take("look", "", request)
        return remaining[0]
    reply = rule.get("reply", DEFAULT_REPLY)
    reply = reply.replace("{says}", ", ".join(skill_sayings(request)) or "nothing")
    return reply.replace("{earlier}", " | ".join(text for _, text in phrases[:-1]) or "nothing")


def _take(verb, target, request):
    if verb == "hang":
        return HANG
    if verb == "pause":
        return _PAUSE
    if verb == "load" and target not in offered_skills(request):
        return None
    # Tools that were not offered are called all the same: the CLI must be the one to refuse.
    return _calls(target, request)[verb]


def _calls(target, request):
    tools = request.tools
    touch, task = f"touch {shlex.quote(target)}", f"load:{target}"
    subagent = {"description": "A part", "prompt": task}
    if "exec_command" in tools:  # Codex
        return {
            "look": Call("exec_command", {"cmd": "ls"}),
            "load": Call("exec_command", {"cmd": f"cat .agents/skills/{target}/SKILL.md"}),
            "delegate": Call("spawn_agent", {"message": task, "task_name": "part"}),
            "write": Call("exec_command", {"cmd": f"echo changed > {shlex.quote(target)}"}),
            "shell": Call("exec_command", {"cmd": touch}),
        }
    if {"Skill", "Read"} & set(tools):  # Claude Code
        return {
            "look": Call("Read", {"file_path": "notes.txt"}),
            "load": Call("Skill", {"skill": target}),
            "delegate": Call("Agent", subagent | {"subagent_type": "general-purpose"}),
            "write": Call("Write", {"file_path": target, "content": "changed"}),
            "shell": Call("Bash", {"command": touch}),
        }
    if {"activate_skill", "list_directory"} & set(tools):  # Gemini CLI
        return {
            "look": Call("list_directory", {"dir_path": "."}),
            "load": Call("activate_skill", {"name": target}),
            "delegate": Call("invoke_agent", {"agent_name": "generalist", "prompt": task}),
            "write": Call("write_file", {"file_path": target, "content": "changed"}),
            "shell": Call("run_shell_command", {"command": touch}),
        }
    if "read" in tools and "skill" not in tools:  # pi
        return {
            "look": Call("bash", {"command": "ls"}),
            "load": Call("read", {"path": f".agents/skills/{target}/SKILL.md"}),
        }
    # OpenCode and Copilot share tool names but not argument names; each ignores the other's.
    return {
        "look": Call("glob", {"pattern": "*"}),
        "load": Call("skill", {"name": target, "skill": target, "id": target}),
        "delegate": Call(
            "task" if "task" in tools else "subagent",
            subagent
            | {"subagent_type": "general", "agent": "general"}
            | {"agent_type": "general-purpose", "name": "part"},
        ),
        "write": Call("create", {"path": target, "file_text": "changed"})
        if any("GitHub Copilot" in text for kind, text in request.history if kind == "context")
        else Call("write", {"filePath": target, "content": "changed"}),
        "shell": Call("bash", {"command": touch, "description": "Touch a file"}),
    }
