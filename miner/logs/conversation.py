"""From the turns of one conversation to requests, with what the person did next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from miner.logs.adapter import ROUTE_SEPARATOR, Request
from miner.logs.wording import asks_again, is_follow_up

COMMAND = "command"  # one of the agent's own, such as /clear
FOLLOW_UP = "follow_up"
HEADLESS = "headless"
INVOKED_BY_NAME = "invoked_by_name"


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
    requests, real = [], []
    for turn in turns:
        is_bare = not turn.named and is_follow_up(turn.text)
        reason = INVOKED_BY_NAME if turn.named else FOLLOW_UP if is_bare else None
        request = Request(
            phrase=turn.text,
            routes=ROUTE_SEPARATOR.join(turn.skills),
            id=turn.id,
            time=turn.time,
            user=turn.user,
            reason=turn.reason or reason,
            previous=None,
        )
        requests.append(request)
        if not is_bare and turn.reason not in (COMMAND, HEADLESS) and (turn.text or turn.named):
            real.append((turn, request))
    for (turn, request), (following, next_request) in pairwise(real):
        next_request["previous"] = turn.text
        if not request["reason"] and (wanted := _wanted_instead(turn, following)):
            request["corrected_to"] = ROUTE_SEPARATOR.join(wanted)
    return requests


def _wanted_instead(turn: Turn, following: Turn) -> list[str]:
    new = [skill for skill in following.named or following.skills if skill not in turn.skills]
    return new if new and (following.named or asks_again(turn.text, following.text)) else []
