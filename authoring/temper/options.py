"""The profiles of a run."""

from dataclasses import dataclass
from typing import Literal

Match = Literal["exact", "label"]
Gate = Literal["continue", "stop", "abort"]


@dataclass(frozen=True, slots=True)
class Profile:
    rounds: int
    quiet_rounds: int  # the run ends after this many rounds in a row without improvement
    is_gated: bool
    panel: tuple[str, ...]


_CRITICS = ("schema_critic", "outcome_critic", "overengineering_critic")
ATTACKERS = ("literalist", "edge_case_hunter", "bad_faith_actor", "domain_expert")
PROFILES = {
    "quick": Profile(8, 2, False, ("edge_case_hunter", "overengineering_critic")),
    "standard": Profile(20, 3, True, ("edge_case_hunter", "domain_expert", *_CRITICS)),
    "audit-grade": Profile(50, 5, True, (*ATTACKERS, *_CRITICS)),
}
