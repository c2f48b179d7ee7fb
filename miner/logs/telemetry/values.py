"""Loosely typed telemetry values: text, times, JSON inside strings, chat messages."""

import re
from datetime import datetime
from typing import Any

import orjson

from miner.store.window import epoch_ns

Row = dict[str, Any]

SKILL_TOOLS = ("skill", "activate_skill")
_SKILL_KEYS = ("skill", "skill_name", "name", "command")
_TEXT_KEYS = ("messages", "query", "prompt", "question", "input", "message", "text", "content")
_MOST_NESTING = 8


def text_of(value: Any) -> str | None:
    is_scalar = isinstance(value, str | int | float) and not isinstance(value, bool)
    return str(value) or None if is_scalar else None


def objects_of(value: Any) -> list[Row]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def decoded(value: Any) -> Any:
    """Exporters write a structure either as it is or as a JSON string."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            return orjson.loads(value)
        except orjson.JSONDecodeError:
            return value
    return value


def at_path(value: Any, path: str, null: Any = None) -> Any:
    """Follows a dotted path, also into JSON strings and through keys that hold dots."""
    value = decoded(value)
    if isinstance(value, list):
        value = {str(place): item for place, item in enumerate(value)}
    if not isinstance(value, dict):
        return None
    if path in value:
        return null if value[path] is None else value[path]
    keys = (key for key in value if path.startswith(f"{key}."))
    inner = (at_path(value[key], path[len(key) + 1 :], null) for key in keys)
    return next((found for found in inner if found is not None), None)


def time_ns(value: Any) -> int | None:
    """From ISO text (UTC if it has no zone), or an epoch in any unit from seconds down."""
    text = text_of(value) or ""
    if epoch := re.fullmatch(r"([0-9]{1,19})(?:\.([0-9]*))?", text):
        whole = int(epoch[1])
        zeros = 9 if whole < 10**11 else 6 if whole < 10**14 else 3 if whole < 10**17 else 0
        moment = int(epoch[1] + (epoch[2] or "").ljust(zeros, "0")[:zeros])
    else:
        try:
            parsed = datetime.fromisoformat(text)
        except ValueError:
            return None
        moment = epoch_ns(parsed)
    return moment if 0 < moment < 2**63 else None


def user_text(value: Any, depth: int = 0) -> str | None:
    """Plain text, or the last thing that the user said in a list of messages."""
    if depth > _MOST_NESTING:
        return None
    inner = decoded(value) if not depth else value
    if isinstance(inner, dict):
        keys = (key for key in (*_TEXT_KEYS, "parts") if key in inner)
        return next(filter(None, (user_text(inner[key], depth + 1) for key in keys)), None)
    if not isinstance(inner, list):
        return inner or None if isinstance(inner, str) else None
    items = objects_of(inner)
    if any("role" in item for item in items):
        said = (user_text(item, depth + 1) for item in items[::-1] if item.get("role") == "user")
        return next(filter(None, said), None)
    parts = (user_text(item, depth + 1) for item in items if item.get("type", "text") == "text")
    return "\n".join(filter(None, parts)) or None


def skill_in(arguments: Any) -> str | None:
    """The skill that a call of the skill tool names."""
    arguments = decoded(arguments)
    if isinstance(arguments, dict):
        return next(filter(None, (text_of(arguments.get(key)) for key in _SKILL_KEYS)), None)
    # Exporters cut long values, and half a JSON object is not a name.
    name = text_of(arguments)
    return name if name and not name.startswith(("{", "[", "<")) else None


def is_skill_tool(name: Any, chosen: str | None) -> bool:
    return isinstance(name, str) and name.lower() in ((chosen.lower(),) if chosen else SKILL_TOOLS)
