"""OpenCode's sessions, whichever store they come from. A row is a message with its parts."""

import re
from collections.abc import Iterable

from miner.logs.adapter import BROKEN, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.transcripts import opencode_stores as stores
from miner.logs.transcripts.fields import Row, object_at, objects_at, text_at
from miner.logs.transcripts.session import INJECTED, SUBAGENT, SUMMARY, Session
from miner.query import ReadOptions

# A skill run as a command is saved as its body, these two lines, and then what was typed.
_SKILL_BODY_END = re.compile(r"^Base directory for this skill: (.+)\nRelative paths .*", re.M)
# `opencode run` has nobody to ask, so it starts its sessions with these turned off.
_DENIED_WHEN_HEADLESS = {"question", "plan_enter", "plan_exit"}


def _read(sessions: Iterable[stores.Saved], options: ReadOptions) -> Reading:
    reading = Reading()
    for info, messages in sessions:
        session = Session("opencode", options, reading)
        rules = objects_at(info, "permission")
        denied = {text_at(rule, "permission") for rule in rules if rule.get("action") == "deny"}
        for message in messages:
            about, parts = object_at(message, "info"), objects_at(message, "parts")
            if not about:
                session.end_turn()
                session.skip(BROKEN)
            elif info.get("parentID"):
                session.skip(SUBAGENT)
            elif about.get("role") == "user":
                _user(session, about, parts, headless=denied >= _DENIED_WHEN_HEADLESS)
            else:
                _reply(session, about, parts)
        session.finish()
    return reading


def _user(session: Session, about: Row, parts: list[Row], *, headless: bool) -> None:
    kinds = [part.get("type") for part in parts]
    typed = [
        text_at(part, "text")
        for part in parts
        if part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored"))
    ]
    if not typed and "file" not in kinds:
        session.skip(
            SUMMARY if "compaction" in kinds else SUBAGENT if "subtask" in kinds else INJECTED
        )
        return
    text, named = "\n".join(typed).strip(), []
    if body := _SKILL_BODY_END.search(text):
        named = [re.split(r"[/\\]", body[1].strip().rstrip("/\\"))[-1]]
        text = f"/{named[0]} {text[body.end() :].strip()}".strip()
    time = object_at(about, "time").get("created")
    session.ask(text, text_at(about, "id"), time, headless=headless).named = named


def _reply(session: Session, about: Row, parts: list[Row]) -> None:
    if about.get("summary") is True:
        session.skip(SUMMARY)
        return
    used = False
    for part in parts:
        state = object_at(part, "state")
        if part.get("type") == "tool" and state.get("status") != "error":
            used |= session.activations.call(text_at(part, "tool"), state.get("input"))
    error = object_at(about, "error")
    if error.get("name") == "MessageAbortedError":
        session.interrupt()
    elif error:
        session.break_off()
    session.count(used=used or bool(error))


def _recognises(content: Content) -> bool:
    return stores.reader_for(content) is not None


def _read_any_store(content: Content, options: ReadOptions) -> Reading:
    sessions_in = stores.reader_for(content)
    return _read(sessions_in(content) if sessions_in else (), options)


OPENCODE = EventAdapter("opencode", _recognises, _read_any_store)
