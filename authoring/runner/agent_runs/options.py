"""How the runs are made."""

from dataclasses import dataclass

AGENT_TIMEOUT = 120.0
DEFAULT_RUNS = 3


@dataclass(frozen=True, slots=True)
class RunOptions:
    runs: int  # for each phrase
    timeout: float
    jobs: int
    model: str | None
    fresh: bool  # reuse no run of a command that did not finish
    yes: bool  # do not ask first
