"""The coverage gap report as plain values. Every form of the report renders this one model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from miner.evidence.records import Contradiction, Rate, Rates

FixtureState = Literal["present", "missing", "unreadable", "not in catalog"]
SOURCES = ("obs", "guide", "intuition", "import", "unstated")
TEST_KINDS = {"fixture": "fixture", "eval_set": "eval set", "scenarios": "scenarios"}
FEW_REQUESTS = 20  # under this, one request moves a rate by over five points
BEST_PICKS = 5

Item = TypeVar("Item")


@dataclass(frozen=True)
class Top(Generic[Item]):
    """The head of a long list. The counts include what `min_users` or --no-phrases hides."""

    items: tuple[Item, ...]
    count: int
    requests: int = 0


@dataclass(frozen=True, slots=True)
class Phrase:
    phrase: str
    requests: int
    route: str | None


@dataclass(frozen=True, slots=True)
class Gap:
    """A cluster's requests that no fixture covers."""

    phrase: str
    requests: int
    variants: Top[Phrase]  # most used first, the phrase itself among them


@dataclass(frozen=True, slots=True)
class Stability:
    quoted_triggers: int  # in the skill's description
    reasons: tuple[str, ...]  # why it is not routing-stable

    @property
    def is_stable(self) -> bool:
        return not self.reasons


@dataclass(frozen=True, slots=True)
class Inventory:
    """The kinds of test that a skill has, in files."""

    fixture: bool
    eval_sets: int
    scenarios: int


@dataclass(frozen=True, slots=True)
class RouteGaps:
    skill: str | None  # None for the requests with no route
    fixture: FixtureState | None
    rates: Rates
    weekly: tuple[Rate, ...]  # for `GapReport.weeks`
    gaps: tuple[Gap, ...]  # the largest uncovered clusters
    best_picks_cover: int  # requests in its BEST_PICKS largest uncovered clusters
    likely_mistakes: int  # requests in its confusions, on either side
    command: str | None  # what to run to fine-tune it
    sources: Mapping[str, int]  # its fixture's phrases, by SOURCES
    stability: Stability | None  # None outside the catalog
    inventory: Inventory | None = None  # the same

    @property
    def has_few_requests(self) -> bool:
        return 0 < self.rates.all.requests < FEW_REQUESTS


@dataclass(frozen=True, slots=True)
class Confusion:
    """`route` took requests that `rival` had a claim on. One request can show several signs."""

    route: str | None
    rival: str | None
    requests: int
    hesitations: int
    close_runners_up: int
    user_corrections: int
    contradictions: int
    ratified_corrections: int
    examples: tuple[Phrase, ...]


@dataclass(frozen=True, slots=True)
class ChangedRoute:
    phrase: str
    before: str | None
    after: str | None
    week: str
    requests_before: int
    requests_after: int


@dataclass(frozen=True, slots=True)
class UntypedPhrase:
    skill: str
    phrase: str
    source: str


@dataclass(frozen=True, slots=True)
class GapReport:
    skill: str | None  # the one that was asked for; everything below is then about it
    rates: Rates
    routes: tuple[RouteGaps, ...]  # those with traffic, most untested requests first
    never_fired: tuple[RouteGaps, ...]  # the catalog's other skills
    start: tuple[RouteGaps, ...]  # skills of the catalog that need work, most in need first
    weeks: tuple[str, ...]
    weekly: tuple[Rate, ...]
    new_phrasings: Top[Phrase]  # clusters first seen in the last of `weeks`
    changed_routes: Top[ChangedRoute]
    confusions: tuple[Confusion, ...]  # most requests first
    contradictions: tuple[Contradiction, ...]  # most requests first; phrases are "" if hidden
    unrouted: Top[Phrase]  # recurring clusters that no skill takes and no fixture covers
    untyped: Top[UntypedPhrase]  # fixture phrases that no request in the window matches
    sources: Mapping[str, int]  # fixture phrases, by SOURCES
    left_out: Mapping[str, int]  # most rows first
    min_users: int  # phrases typed by fewer people are counted but not listed
    has_phrases: bool  # False for --no-phrases: the model then holds no phrase at all
    # Those that change what a rate means, so a baseline must share them.
    settings: Mapping[str, object] = field(default_factory=dict)

    @property
    def every_route(self) -> list[RouteGaps]:
        shown = {route.skill for route in self.routes}
        return [*self.routes, *(route for route in self.never_fired if route.skill not in shown)]

    @property
    def inventory(self) -> dict[str, list[str]]:
        """The catalog's skills that have each kind of test, and under `skills` all of them."""
        listed = sorted((r.skill, r.inventory) for r in self.every_route if r.skill and r.inventory)
        return {
            "skills": [name for name, _ in listed],
            "fixture": [name for name, has in listed if has.fixture],
            "eval_set": [name for name, has in listed if has.eval_sets],
            "scenarios": [name for name, has in listed if has.scenarios],
        }

    def routes_with(self, fixture: FixtureState) -> list[RouteGaps]:
        """Those that have traffic, busiest first."""
        routes = [r for r in self.routes if r.fixture == fixture and r.rates.all.requests]
        return sorted(routes, key=lambda route: -route.rates.all.requests)
