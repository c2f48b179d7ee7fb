"""OpenTelemetry's GenAI conventions, in spans or events, and Gemini CLI's dialect of them.

Attribute names are in Loki's spelling: `_` for `.`.
"""

from typing import Any

from miner.logs.conversation import COMMAND, HEADLESS
from miner.logs.json_lines import JsonObject, object_at, objects_at, objects_of
from miner.logs.telemetry.rows import as_text, decoded, is_skill_tool, skill_in, user_text
from miner.logs.telemetry.turns import Signal
from miner.logs.typed import typed_part

GEMINI_PREFIX = "gemini_cli."
# The older conventions: an event for each message of a call, and one for its answer.
MESSAGE_EVENTS = {f"gen_ai.{role}.message" for role in ("system", "user", "assistant", "tool")}
MESSAGE_EVENTS.add("gen_ai.choice")
_PROMPT_OPERATIONS = ("invoke_agent", "chat", "generate_content", "llm_call")
_ATTACHED = "--- Content from referenced"
_GEMINI_INIT = "You are an AI agent that brings the power of Gemini"


def is_genai(attributes: JsonObject) -> bool:
    return any(key.startswith("gen_ai_") for key in attributes)


def new_prompt(attributes: JsonObject, time: int | None) -> Signal:
    names = (attributes.get("service_name"), attributes.get("gen_ai_agent_name"))
    is_gemini = "gemini-cli" in names or str(attributes.get("event_name")).startswith(GEMINI_PREFIX)
    turn = as_text(attributes.get("trace_id") or attributes.get("prompt_id"))
    user = ("user_id", "enduser_id", "user_email", "installation_id")
    return Signal(
        role="prompt",
        origin="gemini" if is_gemini else "genai",
        turn=turn,
        id=turn,
        session=as_text(attributes.get("gen_ai_conversation_id") or attributes.get("session_id")),
        time=time,
        user=next(filter(None, (as_text(attributes.get(key)) for key in user)), None),
        reason=HEADLESS
        if is_gemini and attributes.get("interactive") in (False, "false")
        else None,
    )


def from_operation(attributes: JsonObject, time: int | None, tool: str | None) -> Signal | None:
    """The signal for a GenAI span, or for the event that holds the span's content."""
    signal, given = new_prompt(attributes, time), attributes.get("gen_ai_input_messages")
    operation, is_gemini = attributes.get("gen_ai_operation_name"), signal["origin"] == "gemini"
    if name := attributes.get("gen_ai_tool_name"):
        call = decoded(given) if is_gemini else None
        call = call if isinstance(call, dict) else {}
        signal["role"] = "call"
        signal["skill"] = skill_in(attributes.get("gen_ai_tool_call_arguments") or call.get("args"))
        signal["by"] = "user" if call.get("isClientInitiated") else "model"
        return signal if is_skill_tool(name, tool) else None
    if operation not in _PROMPT_OPERATIONS and (is_gemini or not given):
        return None
    messages = objects_of(decoded(given))
    # Exporters cut long values, and half a list of messages is not what anyone typed.
    is_cut = (text := user_text(given)) == given and str(text).startswith("[")
    signal["text"] = _typed_in_gemini(messages) if is_gemini else None if is_cut else text
    signal["continues"] = bool(messages) and _is_tool_result(messages[-1])
    signal["skills"] = _skills_called(decoded(attributes.get("gen_ai_output_messages")), tool)
    if is_gemini:
        signal["is_fallback"] = True  # Gemini CLI's `user_prompt` event has the prompt as typed
        if (signal["text"] or "").startswith(_GEMINI_INIT):
            signal["reason"] = COMMAND
        # Without a trace id, a subagent's call looks like a prompt, so rely on the `user_prompt`
        # event. The exception is a prompt with an @file, which has no such event.
        if not signal["turn"] and not (messages and _ATTACHED in str(messages[-1])):
            return None
        signal["continues"] = not signal["turn"]
    return signal


def add_message(signal: Signal, name: str, body: Any, tool: str | None) -> None:
    """Adds one of MESSAGE_EVENTS to the signal of its model call. The events arrive in order."""
    message = body if isinstance(body := decoded(body), dict) else {}
    if name == "gen_ai.choice":
        called = _skills_called([message.get("message")], tool)
        signal["skills"] = [*signal.get("skills", []), *called]
    elif name == "gen_ai.user.message":
        signal["text"], signal["continues"] = user_text(message), False
    elif name == "gen_ai.tool.message":
        signal["continues"] = True


def from_gemini_event(attributes: JsonObject, time: int | None, tool: str | None) -> Signal | None:
    signal = new_prompt(attributes, time)
    name = str(attributes.get("event_name")).removeprefix(GEMINI_PREFIX)
    if name == "user_prompt":
        signal["text"] = (text := as_text(attributes.get("prompt"))) and typed_part(text)
    elif name == "chat_compression":
        signal["role"] = "compaction"
    elif name == "slash_command":
        signal["role"], signal["skill"] = "command", as_text(attributes.get("command"))
    elif name == "tool_call" and is_skill_tool(attributes.get("function_name"), tool):
        signal["role"], signal["skill"] = "call", skill_in(attributes.get("function_args"))
    else:
        return None
    return signal


def _typed_in_gemini(messages: list[JsonObject]) -> str | None:
    """The last text that the person typed.

    Gemini CLI puts context and shell output in earlier parts of the message, and attached files in
    later parts.
    """
    for message in reversed(messages):
        parts = objects_at(message, "parts") if message.get("role") == "user" else []
        typed = None
        for text in filter(None, map(user_text, parts)):
            if text.lstrip().startswith(_ATTACHED):
                break
            typed = typed_part(text) or typed
        if typed:
            return typed
    return None


def _is_tool_result(message: JsonObject) -> bool:
    kinds = (part.get("type") for part in objects_at(message, "parts"))
    return message.get("role") == "tool" or "tool_call_response" in kinds


def _skills_called(messages: Any, tool: str | None) -> list[str | None]:
    calls = (
        object_at(part, "function") or object_at(part, "functionCall") or part
        for message in objects_of(messages)
        for part in objects_at(message, "parts") + objects_at(message, "tool_calls")
    )
    return [
        skill_in(call.get("arguments") or call.get("args"))
        for call in calls
        if is_skill_tool(call.get("name"), tool)
    ]
