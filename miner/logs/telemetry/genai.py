"""Spans that follow OpenTelemetry's GenAI conventions. A trace is one turn."""

from miner.logs.telemetry.signals import Signal
from miner.logs.telemetry.values import Row, is_skill_tool, skill_in, text_of, user_text

_PROMPTED = ("invoke_agent", "chat", "generate_content")


def is_genai(attributes: Row) -> bool:
    return any(key.startswith("gen_ai_") for key in attributes)


def from_span(
    trace: str | None, attributes: Row, time: int | None, tool: str | None
) -> Signal | None:
    session = text_of(attributes.get("gen_ai_conversation_id") or attributes.get("session_id"))
    signal = Signal(role="prompt", origin="genai", turn=trace, session=session, time=time)
    messages = attributes.get("gen_ai_input_messages")
    if is_skill_tool(attributes.get("gen_ai_tool_name"), tool):
        signal["role"] = "call"
        signal["skill"] = skill_in(attributes.get("gen_ai_tool_call_arguments"))
    elif messages or attributes.get("gen_ai_operation_name") in _PROMPTED:
        # Exporters cut long values, and half a list of messages is not what anyone typed.
        is_cut = (text := user_text(messages)) == messages and str(text).startswith("[")
        signal["text"] = None if is_cut else text
        signal["id"] = trace
        signal["user"] = text_of(attributes.get("user_id") or attributes.get("enduser_id"))
    else:
        return None
    return signal
