"""Joins the signals of all telemetry files into requests.

A signal is what one telemetry row says about a turn. The files are joined together because log
rotation can split a turn between them.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, Required, TypedDict

from miner.logs.adapter import OTHER_KIND, Reading, Request
from miner.logs.conversation import CLEARS, COMMAND, HEADLESS, Turn, requests_of
from miner.query import ReadOptions

TelemetrySource = Literal["claude_event", "claude_span", "genai", "gemini", "langfuse"]


class Signal(TypedDict, total=False):
    # activation: a skill started. call: the skill tool ran. command: the person typed /name,
    # which may have sent the turn's prompt. compaction: the session's history was summarised.
    # step: any other part of the turn.
    role: Required[Literal["prompt", "activation", "call", "command", "compaction", "step"]]
    origin: Required[TelemetrySource]
    turn: Required[str | None]  # the prompt id or trace id
    session: str | None
    time: int | None
    row: str | None  # the row's own id

    # Fields of a prompt.
    text: str | None  # None if hidden
    id: str | None
    user: str | None
    reason: str | None
    command: str | None  # what the person invoked by name
    is_fallback: bool  # used as the request only if the turn has no other prompt
    continues: bool  # it repeats an earlier prompt, possibly from another trace
    skills: list[str | None]  # if the row itself lists them; None for a hidden name
    needs_steps: bool  # its skills are in other rows, which may not have been exported
    columns: dict[str, Any]  # further request columns, from --map

    # Fields of an activation, a call or a command.
    skill: str | None  # None if hidden
    by: Literal["model", "user", "skill"]


REDACTED_PROMPT = "redacted_prompt"
HIDDEN_SKILL = "hidden_skill"

# An event and a span report the same prompt if they have the same text and session, and are at most
# this far apart.
_SAME_PROMPT_NS = 5 * 10**9
_COMMAND_TO_PROMPT_NS = 2 * 10**9  # too soon after a command for a person to have typed a prompt
# Claude Code's span shows `!git status` without the `!` or any other sign of a shell command. Its
# events distinguish the two, but with only spans the text must be matched.
_SHELL_COMMAND = re.compile(
    r"(?!.* (?:the|an?|is|are|was|it|this|my|me|to|for|and|not|please)\b)(?:\./\S+|ls|cd|pwd|echo|"
    r"cat|grep|rg|mkdir|rm|cp|mv|git|gh|npm|npx|pnpm|yarn|pip|uv|pytest|cargo|docker|kubectl|curl)"
    r"(?: [!->@-~]+){0,6}"
)
_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_PROBLEMS = {
    ("claude", REDACTED_PROMPT): "prompts are <REDACTED> or missing. "
    "Run Claude Code with OTEL_LOG_USER_PROMPTS=1",
    ("claude", HIDDEN_SKILL): "skill names are hidden (custom_skill). "
    "Run Claude Code with OTEL_LOG_TOOL_DETAILS=1",
    ("genai", REDACTED_PROMPT): "gen_ai.input.messages is missing or cut off. "
    f"Turn on content capture, usually with {_CAPTURE}",
    ("genai", HIDDEN_SKILL): "gen_ai.tool.call.arguments names no skill. "
    f"Turn on content capture, usually with {_CAPTURE}",
    ("gemini", REDACTED_PROMPT): "prompts are missing or cut off. "
    "Set telemetry.logPrompts in Gemini CLI, and export its logs too",
    ("gemini", HIDDEN_SKILL): "skill names are missing. "
    "Set telemetry.logPrompts in Gemini CLI, and export its logs too",
    ("langfuse", REDACTED_PROMPT): "some traces have no text as input. "
    "Export the `io` fields, or pass --map phrase=PATH",
    ("langfuse", HIDDEN_SKILL): "some traces do not show their skill. "
    "Export their observations with the `io` fields too, or pass --map route=PATH",
}
_NO_SKILLS = (
    "no row shows a skill, so every request has no route. Check that the export holds the "
    "skill events too; --map tool=NAME names a skill tool of your own"
)


@dataclass(slots=True)
class _ReadSignal:
    signal: Signal
    reading: Reading

    @property
    def time(self) -> int:
        return self.signal.get("time") or 0


@dataclass(slots=True)
class _Exchange:
    prompt: _ReadSignal
    others: list[Signal] = field(default_factory=list)


def join(readings: list[Reading], options: ReadOptions) -> None:
    rows = _take_signals(readings)
    by_turn, sessions = _exchanges([row for row in rows if row.signal["role"] == "prompt"])
    compactions: dict[str | None, list[int]] = defaultdict(list)
    for row in rows:
        if row.signal["role"] == "compaction":
            compactions[row.signal.get("session")].append(row.time)
            row.reading.left_out[OTHER_KIND] += 1
        elif row.signal["role"] != "prompt":
            _attach(row, by_turn, sessions)
    readings_with_requests, has_skills = [], False
    for session, exchanges in sessions.items():
        _mark_shell_commands(exchanges)
        # Without a session, one prompt says nothing about the next.
        for conversation in [exchanges] if session else [[each] for each in exchanges]:
            turns = [_turn(exchange, options) for exchange in conversation]
            # Only for Claude Code and Gemini CLI is it known that a skill stays loaded.
            if conversation[0].prompt.signal["origin"].startswith(("claude", "gemini")):
                _carry_loaded_skills(turns, compactions[session])
            for exchange, turn, request in zip(
                conversation, turns, requests_of(turns, session or ""), strict=True
            ):
                _record(exchange.prompt, request)
                has_skills |= bool(turn.skills or turn.named) or turn.reason == HIDDEN_SKILL
                readings_with_requests += [] if turn.reason else [exchange.prompt.reading]
    if readings_with_requests and not has_skills:
        _warn(readings_with_requests[0], _NO_SKILLS)


def _carry_loaded_skills(turns: list[Turn], compactions: list[int]) -> None:
    for before, turn in pairwise(turns):
        is_compacted = any((before.time or 0) <= time < (turn.time or 0) for time in compactions)
        if not (is_compacted or CLEARS.match(before.text)):
            turn.loaded = sorted({*before.loaded, *before.skills, *before.named})


def _take_signals(readings: list[Reading]) -> list[_ReadSignal]:
    """Removes the signals from the readings, and returns them by time, without duplicates.

    Records that are already requests stay in their readings.
    """
    rows, seen = [], set()
    for reading in readings:
        signals = [record for record in reading.records if "role" in record]
        reading.records = [record for record in reading.records if "role" not in record]
        for signal in signals:
            identity = (signal["origin"], signal["role"], signal["turn"], signal.get("row"))
            if signal.get("row") and (key := (*identity, signal.get("needs_steps"))) in seen:
                reading.left_out["duplicate_id"] += 1
                continue
            if signal.get("row"):
                seen.add(key)
            rows.append(_ReadSignal(signal, reading))
    return sorted(rows, key=lambda row: row.time)


def _exchanges(
    prompts: list[_ReadSignal],
) -> tuple[dict[str, _Exchange], dict[str | None, list[_Exchange]]]:
    by_turn: dict[str, _Exchange] = {}
    sessions: dict[str | None, list[_Exchange]] = defaultdict(list)
    events: dict[tuple[str | None, str | None], list[_Exchange]] = defaultdict(list)
    latest: dict[tuple[str | None, str | None], _Exchange] = {}
    for row in sorted(prompts, key=_precedence):
        signal = row.signal
        prompt_key = (signal.get("session"), signal.get("text"))
        known = by_turn.get(signal["turn"] or "")
        if not known and signal["origin"] == "claude_span":
            near = (
                e for e in events[prompt_key] if abs(e.prompt.time - row.time) <= _SAME_PROMPT_NS
            )
            known = next(near, None)
        if not known and signal.get("continues"):
            known = latest.get(prompt_key)
        exchange = latest[prompt_key] = known or _Exchange(row)
        if signal["turn"]:
            by_turn[signal["turn"]] = exchange
        if known:
            known.others.append(signal)
            _count_extra_prompt(row, known.prompt.signal)
            continue
        sessions[signal.get("session")].append(exchange)
        if signal["origin"] == "claude_event":
            events[prompt_key].append(exchange)
    for exchanges in sessions.values():
        exchanges.sort(key=lambda exchange: exchange.prompt.time)
    return by_turn, sessions


def _precedence(row: _ReadSignal) -> tuple[bool, ...]:
    """Sorts first the prompt that is the turn's request. The earliest wins a tie."""
    signal = row.signal
    is_span = signal["origin"] == "claude_span"
    return is_span, signal.get("text") is None, signal.get("is_fallback", False)


def _count_extra_prompt(row: _ReadSignal, first: Signal) -> None:
    signal = row.signal
    if signal["origin"].startswith("claude") or signal.get("row") == first.get("row"):
        row.reading.left_out["duplicate_id"] += 1
    elif signal.get("text") in (None, first.get("text")):
        row.reading.used += 1
    else:
        row.reading.left_out["inner_prompt"] += 1


def _attach(
    row: _ReadSignal, by_turn: dict[str, _Exchange], sessions: dict[str | None, list[_Exchange]]
) -> None:
    signal = row.signal
    exchange = by_turn.get(signal["turn"] or "")
    if not signal["turn"] and signal["origin"] == "claude_event":
        # Older releases have no prompt id, and logcli drops the id if every row has the same one.
        candidates = sessions.get(signal.get("session"), [])
        place = bisect_right(candidates, row.time, key=lambda each: each.prompt.time)
        exchange = candidates[place - 1] if place else None
    elif not signal["turn"] and signal["role"] == "command":
        candidates = sessions.get(signal.get("session"), [])
        place = bisect_right(candidates, row.time - 1, key=lambda each: each.prompt.time)
        following = candidates[place : place + 1]
        exchange = next(
            (e for e in following if e.prompt.time - row.time < _COMMAND_TO_PROMPT_NS), None
        )
    if exchange:
        exchange.others.append(signal)
    if signal["role"] == "step":
        row.reading.left_out[OTHER_KIND] += 1
    elif exchange:
        row.reading.used += 1
    else:
        row.reading.left_out[COMMAND if signal["role"] == "command" else "no_prompt"] += 1


def _mark_shell_commands(exchanges: list[_Exchange]) -> None:
    """In Claude Code a `!command` has a span like any prompt's, but no `user_prompt` event."""
    for exchange in exchanges:
        prompt, others = exchange.prompt.signal, exchange.others
        if prompt["origin"] == "claude_span" and not prompt.get("reason"):
            has_events = any(signal["origin"] == "claude_event" for signal in others)
            if has_events or (not others and _SHELL_COMMAND.fullmatch(prompt.get("text") or "")):
                prompt["reason"] = COMMAND


def _turn(exchange: _Exchange, options: ReadOptions) -> Turn:
    prompt, others = exchange.prompt.signal, exchange.others
    # An activation and a call can describe one use, and only the activation says who chose it.
    uses = [signal for signal in others if signal["role"] == "activation"] or [
        signal for signal in others if signal["role"] == "call"
    ]
    chosen = [skill for signal in (prompt, *others) for skill in signal.get("skills", [])]
    called = [use.get("skill") for use in uses if use.get("by", "model") == "model"]
    # A tool's span may lack the arguments that the model's answer shows.
    chosen += filter(None, called) if any(chosen) else called
    commands = [signal.get("skill") for signal in others if signal["role"] == "command"]
    by_user = [u.get("skill") for u in uses if u.get("by") == "user" or u.get("skill") in commands]
    is_unknown = all(signal.get("needs_steps") for signal in (prompt, *others))
    reason = prompt.get("reason")
    if reason == HEADLESS and options.include_headless:
        reason = "invoked_by_name" if prompt.get("command") else None
    if not reason and by_user:
        reason = "invoked_by_name"
    if not reason and commands:
        reason = COMMAND
    if not reason and prompt.get("text") is None:
        reason = REDACTED_PROMPT
    if None in chosen or is_unknown:
        # Warn even if the prompt is hidden too, so that one restart of the agent fixes both.
        if reason in (None, REDACTED_PROMPT):
            _explain(exchange.prompt, HIDDEN_SKILL)
        reason = reason or HIDDEN_SKILL
    if reason == REDACTED_PROMPT:
        _explain(exchange.prompt, reason)
    return Turn(
        text=prompt.get("text") or "",
        skills=list(dict.fromkeys(filter(None, chosen))),
        named=list(dict.fromkeys(filter(None, by_user or [prompt.get("command")]))),
        id=prompt.get("id"),
        time=prompt.get("time"),
        user=prompt.get("user"),
        reason=reason,
        is_scripted=reason == HEADLESS,
        nested=[name for use in uses if use.get("by") == "skill" and (name := use.get("skill"))],
    )


def _record(prompt: _ReadSignal, request: Request) -> None:
    prompt.reading.records.append({**prompt.signal.get("columns", {}), **request})


def _explain(prompt: _ReadSignal, reason: str) -> None:
    _warn(prompt.reading, _PROBLEMS[prompt.signal["origin"].partition("_")[0], reason])


def _warn(reading: Reading, problem: str) -> None:
    if problem not in (reading.problem or ""):
        reading.problem = f"{reading.problem}. Also, {problem}" if reading.problem else problem
