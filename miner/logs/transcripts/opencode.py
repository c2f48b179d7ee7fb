"""OpenCode's sessions. A row is a message with its parts."""

import re

from miner.logs.adapter import BROKEN, OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.conversation import COMMAND, SUBAGENT
from miner.logs.json_lines import JsonObject, object_at, objects_at, text_at, texts_at
from miner.logs.transcripts.conversations import join_conversations
from miner.logs.transcripts.opencode_stores import reader_for, time_created
from miner.logs.transcripts.session import INJECTED, SUMMARY, Session
from miner.logs.typed import typed_part
from miner.query import ReadOptions

# A skill run as a command is saved as its body, these two lines, and then what was typed.
_SKILL_BODY_END = re.compile(r"^Base directory for this skill: (.+)\nRelative paths .*", re.M)
# /init is saved as its expanded prompt, with nothing to show that it was a command.
_INIT = (
    "Create or update `AGENTS.md` for this repository.\n",
    "Please analyze this codebase and create an AGENTS.md file containing:\n",
)
# `opencode run` has nobody to ask, so it starts its sessions with these turned off.
_DENIED_WHEN_HEADLESS = {"question", "plan_enter", "plan_exit"}
_FORK_TITLE = re.compile(r"\(fork #\d+\)$")
# Plugins do not mark what they write as synthetic. They sign a whole message, or put a rule
# between a mode's instructions and what was typed.
_PLUGIN_NOTICE = re.compile(
    r"<!-- [A-Z]+_INTERNAL_[A-Z_]+ -->\Z|\A\[SYSTEM (?:DIRECTIVE|REMINDER)\b"
)
_MODE = re.compile(r"\s*(?:\[[\w-]+-mode\]|<[\w-]+-mode>)")
_RULE = re.compile(r"\n\n+---\n")


def _read(content: Content, options: ReadOptions) -> Reading:
    reading, sessions_in = Reading(), reader_for(content)
    for info, messages in sessions_in(content) if sessions_in else ():
        session = Session("opencode", options, reading)
        session.id, session.parent = text_at(info, "id"), text_at(info, "parentID") or None
        session.forked_from = "" if _is_fork(info, messages) else None
        session.set_working_folder(text_at(info, "directory"))
        rules = objects_at(info, "permission")
        denied = {text_at(rule, "permission") for rule in rules if rule.get("action") == "deny"}
        session.is_headless = denied >= _DENIED_WHEN_HEADLESS
        _read_messages(session, messages)
        session.finish()
    return reading


def _is_fork(info: JsonObject, messages: list[JsonObject]) -> bool:
    """OpenCode 1 marks a fork only by its title, and by messages that are older than it is."""
    first = time_created(object_at(messages[0], "info")) if messages else 0
    has_title = _FORK_TITLE.search(text_at(info, "title"))
    return bool(info.get("fork") or has_title or 0 < first < time_created(info))


def _read_messages(session: Session, messages: list[JsonObject]) -> None:
    agent, is_working = None, False
    for message in messages:
        metadata, parts = object_at(message, "info"), objects_at(message, "parts")
        session.time = object_at(metadata, "time").get("created")
        if not metadata:
            session.end_turn()
            session.reading.left_out[BROKEN] += 1
        elif metadata.get("role") == "user":
            if agent == "plan" and metadata.get("agent") != agent:
                session.end_turn()  # OpenCode itself may have sent this, to start on the plan
            agent = metadata.get("agent")
            _user(session, metadata, parts, mid_turn=is_working)
        elif metadata.get("role") == "idle":
            is_working = False
            if metadata.get("outcome") == "interrupted":
                session.interrupt()
            session.skip(OTHER_KIND)
        else:
            if metadata.get("role") == "assistant":
                is_working = metadata.get("finish") == "tool-calls" and not metadata.get("error")
            _reply(session, metadata, parts)


def _user(
    session: Session, metadata: JsonObject, parts: list[JsonObject], *, mid_turn: bool
) -> None:
    kinds = [part.get("type") for part in parts]
    typed = [
        text_at(part, "text")
        for part in parts
        if part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored"))
    ]
    if "compaction" in kinds:
        session.unload_skills()
    if not typed and "file" not in kinds:
        session.skip(
            SUMMARY if "compaction" in kinds else SUBAGENT if "subtask" in kinds else INJECTED
        )
        return
    text = _without_modes("\n".join(typed).strip())
    named = texts_at(metadata, "skills")
    if body := _SKILL_BODY_END.search(text):
        named = [re.split(r"[/\\]", body[1].strip().rstrip("/\\"))[-1]]
        text = f"/{named[0]} {text[body.end() :].strip()}".strip()
    if text.startswith(_INIT):
        session.skip_program_task(COMMAND)
    elif _PLUGIN_NOTICE.search(text) or (any(typed) and not typed_part(text)):
        session.skip(INJECTED)
    else:
        session.ask(typed_part(text), text_at(metadata, "id"), mid_turn=mid_turn).named = named


def _without_modes(text: str) -> str:
    """The text without the instructions of a mode, which a plugin puts before or after it."""
    parts = _RULE.split(text)
    if len(parts) == 1 and _MODE.match(text):
        parts = text.rsplit("\n---\n", 1)
    kept = [part for part in parts if not _MODE.match(part)]
    return "\n\n---\n\n".join(kept).strip() if len(parts) > max(1, len(kept)) else text


def _reply(session: Session, metadata: JsonObject, parts: list[JsonObject]) -> None:
    if metadata.get("summary") is True:
        session.unload_skills()
        session.skip(SUMMARY)
        return
    used = False
    for part in parts:
        state = object_at(part, "state")
        if part.get("type") == "tool" and state.get("status") != "error":
            used |= session.activations.call(text_at(part, "tool"), state.get("input"))
    error = object_at(metadata, "error")
    if error.get("name") == "MessageAbortedError" or error.get("type") == "aborted":
        session.interrupt()
    elif error:
        session.mark_failed()
    session.count(used=used or bool(error))


def _recognises(content: Content) -> bool:
    return reader_for(content) is not None


OPENCODE = EventAdapter("opencode", _recognises, _read, join_conversations)
