"""The plain values that go into the miner and come out of it. Every phrase here is masked."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

Queue = Literal["positive", "missed", "suspect", "negative"]
QUEUES: tuple[Queue, ...] = ("positive", "missed", "suspect", "negative")
Pool = Literal["sibling", "other persona", "none"]


@dataclass(frozen=True, slots=True)
class Expectation:
    """One row of a skill's fixture."""

    skill: str
    phrase: str
    is_positive: bool
    target: str | None = None  # of a negative; None for `→ none`
    min_confidence: float = 0.7

    @property
    def route(self) -> str | None:
        return self.skill if self.is_positive else self.target


@dataclass(frozen=True, slots=True)
class SkillProfile:
    name: str
    description: str = ""
    personas: frozenset[str] = frozenset()  # from SKILL.md; when empty, the logs decide


@dataclass(frozen=True, slots=True)
class Rate:
    requests: int
    untested: int

    @property
    def fraction(self) -> float | None:
        return self.untested / self.requests if self.requests else None


@dataclass(frozen=True, slots=True)
class Rates:
    all: Rate
    routed: Rate
    recurring: Rate


@dataclass(frozen=True, slots=True)
class Variant:
    row: int  # its place in `Traffic.rows`
    phrase: str
    key: str
    requests: int


@dataclass(frozen=True, slots=True)
class Cluster:
    """Requests with one route and similar phrases, with what the logs say about them."""

    variants: tuple[Variant, ...]  # most used first
    route: str | None
    confidence: float | None  # the mean
    users: int | None  # None for logs without users
    weeks: tuple[str, ...]  # ISO weeks in order, as 2026-W18
    hesitated: int  # requests on which the router asked the user
    logs: tuple[str, ...]  # file names, never paths; the one with most requests first
    previous: str | None = None  # what was typed before its latest request, if the log tells

    @property
    def phrase(self) -> str:
        return self.variants[0].phrase

    @property
    def requests(self) -> int:
        return sum(variant.requests for variant in self.variants)


@dataclass(frozen=True, slots=True)
class Candidate:
    queue: Queue
    cluster: Cluster
    why: str
    score: float  # higher comes first; comparable between `missed` and `suspect`
    pool: Pool | None = None  # of a `negative`


@dataclass(frozen=True, slots=True)
class Contradiction:
    phrase: str
    skill: str  # whose fixture holds the phrase
    route: str | None
    kind: Literal["route", "confidence"]
    requests: int


@dataclass(frozen=True, slots=True)
class Source:
    """One log file and what became of its rows."""

    path: str
    format: str
    rows: int
    requests: int
    left_out: dict[str, int]
    first_bad_line: int | None = None
    problem: str | None = None  # why it could not be read
    used: int = 0  # rows that told something about a request, such as its skill
    mapping: dict[str, str] = field(default_factory=dict)
    first_time: int | None = None  # of its requests, in epoch nanoseconds
    last_time: int | None = None

    @property
    def request_rows(self) -> int:
        """Equal to `requests`, unless the log has a count column."""
        return self.rows - self.used - sum(self.left_out.values())


def match_of(expected: str | None, skills: Collection[str | None]) -> str | None:
    """The one of `skills` that is meant. The logs and agents call `office:pdf` just `pdf`."""
    names = (expected, expected.rpartition(":")[2]) if expected else ()
    return next((name for name in names if name in skills), None)
