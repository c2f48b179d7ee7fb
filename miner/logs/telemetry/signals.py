"""What one row of telemetry says about a turn. `turns.join` puts the rows of a turn together."""

from typing import Any, Literal, Required, TypedDict

Origin = Literal["claude_event", "claude_span", "genai", "langfuse"]


class Signal(TypedDict, total=False):
    # activation: a skill started. call: the skill tool ran. step: any other part of the turn.
    role: Required[Literal["prompt", "activation", "call", "step"]]
    origin: Required[Origin]
    turn: Required[str | None]  # the prompt id or trace id
    session: str | None
    time: int | None
    row: str | None  # the row's own id

    # Of a prompt.
    text: str | None  # None if hidden
    id: str | None
    user: str | None
    reason: str | None
    command: str | None  # what the person invoked by name
    is_fallback: bool  # stands for the request only if the turn has no other prompt
    skills: list[str | None]  # where the row itself holds them; None for a hidden one
    needs_steps: bool  # its skills are in other rows, which may not have been exported
    columns: dict[str, Any]  # further request columns, from --map

    # Of an activation or a call.
    skill: str | None  # None if hidden
    by: Literal["model", "user", "skill"]
