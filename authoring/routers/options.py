"""Options for runs and model calls. An agent's runs cost money, so they need consent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from authoring.catalog.scenarios import LONGEST_TIMEOUT
from miner.errors import TrigmineError

DEFAULT_PROBES = 2000  # clusters that a trial asks about
DEFAULT_AGENT_PROBES = 60
DEFAULT_RUNS = 3
MAX_RUNS = 1000
MAX_JOBS = 64
MODEL_TIMEOUT = 600.0
MODEL_JOBS = 7  # the largest panel of critics in `temper run`


@dataclass(frozen=True, slots=True)
class Cost:
    """What is about to be spent on the user's accounts."""

    action: str  # as in `make 6 runs`
    plans: tuple[str, ...]  # a line for each agent
    # The logged phrases that a language model would get, masked. None for an agent's runs.
    phrases: tuple[str, ...] | None = None


Consent = bool | Callable[[Cost], bool]


def consents(yes: Consent, cost: Cost) -> bool:
    return (yes(cost) if callable(yes) else yes) is True


@dataclass(frozen=True, slots=True)
class RunOptions:
    runs: int  # for each phrase or scenario
    model: str | None
    yes: Consent
    timeout: float | None = None  # for one phrase; by default, the router's own
    jobs: int = 1
    fresh: bool = False  # do not resume the runs of an unfinished command
    tmux: bool = False
    on_run: Callable[[str], None] | None = None  # gets a line per finished run, from any thread

    def __post_init__(self) -> None:
        limits = {"runs": MAX_RUNS, "jobs": MAX_JOBS, "timeout": LONGEST_TIMEOUT}
        for name, limit in limits.items():
            if (value := getattr(self, name)) is not None and not 0 < value <= limit:
                raise TrigmineError(
                    f"{name} is {value}. Give a number above 0 and at most {limit}."
                )

    def require_consent(self, cost: Cost) -> None:
        if not consents(self.yes, cost):
            raise TrigmineError(
                f"This would {cost.action} on your account with the agent. "
                "Pass yes=True to go ahead."
            )


@dataclass(frozen=True, slots=True)
class ProbeDraw:
    """Which logged clusters a trial asks about."""

    limit: int | None  # None for the router's default
    seed: int


class ModelOptions(TypedDict, total=False):
    """`llm` is an agent CLI, or the URL of an OpenAI-compatible server.

    `router` takes only the first, and `api` only the second. The default is `llm` in trigmine.yaml.
    """

    llm: str | None
    router: str | None
    api: str | None
    model: str | None
    yes: Consent
    timeout: float  # for one call
    jobs: int
    max_tokens: int | None


def refuse_unknown(options: ModelOptions) -> None:
    """`**options` takes any keyword, so a mistyped one would be ignored in silence."""
    if unknown := sorted(options.keys() - ModelOptions.__annotations__):
        raise TypeError(f"got an unexpected keyword argument {unknown[0]!r}")
