"""Claude Code's events and beta spans. Attribute names are in Loki's spelling: `_` for `.`."""

from miner.logs.telemetry.signals import Signal
from miner.logs.telemetry.values import Row, skill_in, text_of, time_ns

PREFIX = "claude_code."
_REDACTED = "<REDACTED>"
# What stands for a name without OTEL_LOG_TOOL_DETAILS.
_PLACEHOLDERS = ("custom_skill", "custom", "mcp", _REDACTED)


def event_name(body: object, attributes: Row) -> str | None:
    """None for a row that is not Claude Code's. logcli may have removed any label."""
    if isinstance(body, str) and body.startswith(PREFIX):
        return body.removeprefix(PREFIX).strip()
    name = text_of(attributes.get("event_name")) or ""
    service = text_of(attributes.get("service_name")) or ""
    if name.startswith(PREFIX) or service.startswith("claude-code") or "prompt_id" in attributes:
        return name.removeprefix(PREFIX) or None
    return None


def from_event(name: str, attributes: Row, time: int | None) -> Signal | None:
    signal = Signal(
        role="prompt",
        origin="claude_event",
        turn=text_of(attributes.get("prompt_id")),
        session=text_of(attributes.get("session_id")),
        time=time or time_ns(attributes.get("event_timestamp")),
    )
    if name == "user_prompt":
        _add_prompt(signal, attributes, "prompt")
    elif name == "skill_activated":
        trigger = attributes.get("invocation_trigger")
        signal["role"] = "activation"
        signal["skill"] = _shown(attributes.get("skill_name"))
        signal["by"] = (
            "user" if trigger == "user-slash" else "skill" if trigger == "nested-skill" else "model"
        )
    elif name == "tool_result" and _is_skill_call(attributes):
        signal["role"] = "call"
        signal["skill"] = _shown(skill_in(attributes.get("tool_parameters")))
    else:
        return None
    return signal


def from_span(name: str, trace: str | None, attributes: Row, time: int | None) -> Signal | None:
    session = text_of(attributes.get("session_id"))
    signal = Signal(role="prompt", origin="claude_span", turn=trace, session=session, time=time)
    if name == f"{PREFIX}interaction":
        _add_prompt(signal, attributes, "user_prompt")
    elif name == f"{PREFIX}tool" and _is_skill_call(attributes):
        signal["role"] = "call"
        signal["skill"] = _shown(attributes.get("skill_name"))
    else:
        return None
    return signal


def _add_prompt(signal: Signal, attributes: Row, key: str) -> None:
    text = attributes.get(key)
    signal["text"] = text if isinstance(text, str) and text != _REDACTED else None
    # A transcript has the message's uuid too, so a turn that is in both counts once.
    signal["id"] = text_of(attributes.get("message_uuid")) or signal["turn"]
    signal["user"] = text_of(attributes.get("user_id") or attributes.get("user_email"))
    command = attributes.get("command_name") or _leading_command(signal["text"] or "")
    if (text_of(attributes.get("app_entrypoint")) or "").startswith("sdk"):
        signal["reason"] = "headless"
    elif attributes.get("command_source") == "builtin":
        signal["reason"] = "command"
    elif command:
        signal["reason"] = "invoked_by_name"
        signal["command"] = _shown(command)


def _leading_command(text: str) -> str | None:
    """Spans have no `command_name`. A path such as /etc/hosts is not a command."""
    word = text.split(maxsplit=1)[0] if text.startswith("/") else ""
    return word[1:] if "/" not in word[1:] and "." not in word else None


def _is_skill_call(attributes: Row) -> bool:
    failed = attributes.get("success") in ("false", False)
    return attributes.get("tool_name") == "Skill" and not failed


def _shown(name: object) -> str | None:
    return None if name in _PLACEHOLDERS else text_of(name)
