"""The profiles of a run, and how the model is reached."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from authoring.routers.options import Consent

Match = Literal["exact", "label"]
Gate = Literal["continue", "stop", "abort"]

MODEL_TIMEOUT = 600.0
JOBS = 7  # the largest panel


@dataclass(frozen=True, slots=True)
class Profile:
    rounds: int
    quiet_rounds: int  # so many without improvement end the run
    is_gated: bool
    panel: tuple[str, ...]


_CRITICS = ("schema_critic", "outcome_critic", "overengineering_critic")
ATTACKERS = ("literalist", "edge_case_hunter", "bad_faith_actor", "domain_expert")
PROFILES = {
    "quick": Profile(8, 2, False, ("edge_case_hunter", "overengineering_critic")),
    "standard": Profile(20, 3, True, ("edge_case_hunter", "domain_expert", *_CRITICS)),
    "audit-grade": Profile(50, 5, True, (*ATTACKERS, *_CRITICS)),
}


class ModelOptions(TypedDict, total=False):
    """One of `router`, an agent CLI, and `api`, the URL of an OpenAI-compatible server."""

    router: str | None
    api: str | None
    model: str | None
    yes: Consent
    timeout: float  # for one call
    jobs: int
    max_tokens: int | None
