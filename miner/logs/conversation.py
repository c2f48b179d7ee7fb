"""From the turns of one conversation to requests, with what the person did next."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from miner.logs.adapter import ROUTE_SEPARATOR, Request


@dataclass(slots=True)
class Turn:
    """What a person sent, and what the agent did before their next message."""

    text: str
    skills: list[str] = field(default_factory=list)  # that the model chose
    named: list[str] = field(default_factory=list)  # that the person invoked by hand
    id: str | None = None
    time: int | None = None  # epoch nanoseconds
    user: str | None = None
    reason: str | None = None  # why it is left out, if the reader knows: "headless", "interrupted"


def requests_of(turns: Sequence[Turn]) -> list[Request]:
    """One record for each turn; those that are no routing decision carry their reason."""
    return [
        Request(
            phrase=turn.text,
            routes=ROUTE_SEPARATOR.join(turn.skills),
            id=turn.id,
            time=turn.time,
            user=turn.user,
            reason=turn.reason or ("invoked_by_name" if turn.named else None),
            previous=turns[place - 1].text if place else None,
        )
        for place, turn in enumerate(turns)
    ]
