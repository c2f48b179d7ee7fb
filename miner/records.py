"""The plain values that go into the miner and come out of it. Every phrase here is masked."""

from collections.abc import Collection
from dataclasses import astuple, dataclass, field, replace
from typing import Generic, Literal, TypeVar

Queue = Literal["positive", "missed", "suspect", "negative"]
QUEUES: tuple[Queue, ...] = ("positive", "missed", "suspect", "negative")
Pool = Literal["sibling", "other persona", "none"]

Item = TypeVar("Item")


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
class Decision:
    """What a router did with one phrase."""

    skills: tuple[str, ...] = ()  # empty for no route
    confidence: float | None = None  # None when the router has no such thing

    @property
    def route(self) -> str | None:
        return next(iter(self.skills), None)


Failure = Literal["came here", "went astray", "low confidence"]


def failure_of(expectation: Expectation, decision: Decision) -> Failure | None:
    """Why the fixture row fails on this decision, or None if it passes. All checks use this."""
    if not expectation.is_positive and expectation.skill in decision.skills:
        return "came here"
    if expectation.route is None:  # `→ none` only says "not here"
        return None
    # A target may be spelt with its plugin's name; a skill's own id is exact.
    reached = match_of(expectation.route, decision.skills)
    if not reached or (expectation.is_positive and reached != expectation.skill):
        return "went astray"
    if decision.confidence is not None and decision.confidence < expectation.min_confidence:
        return "low confidence"
    return None


@dataclass(frozen=True, slots=True)
class SkillProfile:
    name: str
    description: str = ""
    personas: frozenset[str] = frozenset()  # from SKILL.md; when empty, the logs decide
    when_to_use: str = ""
    triggers: tuple[str, ...] = ()  # example phrases quoted in `description` or `when_to_use`
    is_invocable: bool = True  # False if only a person may call it, so that no phrase routes to it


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
class Phrase:
    """A listed phrase, and how many requests on one route it represents."""

    phrase: str
    requests: int
    route: str | None


@dataclass(frozen=True)
class Top(Generic[Item]):
    """The first items of a long list. The counts include what `min_users` or --no-phrases hides."""

    items: tuple[Item, ...]
    count: int
    requests: int = 0

    def cut_to(self, limit: int) -> "Top[Item]":
        return replace(self, items=self.items[:limit])


@dataclass(frozen=True, slots=True)
class Gap:
    """A cluster's requests that no fixture covers."""

    phrase: str
    requests: int
    variants: Top[Phrase]  # most used first, the phrase itself among them


@dataclass(frozen=True, slots=True)
class Variant:
    """One spelling of a cluster's request."""

    phrase: str
    key: str
    requests: int
    decision: Decision  # its route, and its mean confidence
    users: int | None  # None if its requests name no user

    def may_show(self, min_users: int) -> bool:
        return self.users is None or self.users >= min_users


@dataclass(frozen=True, slots=True)
class Cluster:
    """Requests with one route and similar phrases, with what the logs say about them."""

    id: int  # valid within one `Traffic`; both halves of a split cluster keep it
    variants: tuple[Variant, ...]  # most used first
    route: str | None
    confidence: float | None  # the mean
    users: int | None  # None for logs without users
    weeks: tuple[str, ...]  # ISO weeks in order, as 2026-W18
    hesitated: int  # requests on which the router asked the user
    logs: tuple[str, ...]  # file names, never paths; the one with most requests first
    previous: str | None = None  # what was typed before its latest request, if it was logged
    listing: str | None = None  # the id of the latest listing that any of its requests had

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
    guesses: tuple[str, ...] = ()  # up to three likely skills other than its route, best first


@dataclass(frozen=True, slots=True)
class Answer:
    """What a person said of a candidate in this review."""

    candidate: Candidate
    verdict: Literal["labelled", "ambiguous", "rejected", "skipped"]
    belongs: str | None = None  # if labelled; None for no skill


@dataclass(frozen=True, slots=True)
class Probe:
    """A cluster that a trial asks about, under its most used phrase that may be shown."""

    phrase: str
    requests: int
    drawn: int  # how many of them the random draw took; all, unless the log was too large
    logged: Decision
    keys: tuple[str, ...]  # of the cluster's members, with the key of `phrase` first
    cluster: int
    corrected_to: str | None  # the skill that a user switched to after one of its requests


@dataclass(frozen=True, slots=True)
class Label:
    """A person's decision on where a cluster belongs."""

    members: frozenset[str]  # key digests
    belongs: str | None  # None for no skill


@dataclass(frozen=True, slots=True)
class Contradiction:
    phrase: str
    skill: str  # whose fixture holds the phrase
    route: str | None
    kind: Literal["route", "confidence"]
    requests: int


@dataclass(frozen=True, slots=True)
class Confusion:
    """A route and a rival: the requests confirmed to belong to the rival, and the log's signs."""

    route: str | None
    rival: str | None  # None if the requests belong to no skill, or only not to `route`
    requests: int  # the confirmed misroutes, which is the pair's count in every report
    # How many of those a label, a test and a user confirm. One request can have all three.
    ratified_corrections: int
    contradictions: int
    user_corrections: int
    # Signs, which confirm nothing: the rival scored almost as high, or the router asked the user.
    close_runners_up: int
    hesitations: int
    examples: tuple[Phrase, ...]  # of the misroutes, most requests first
    sign_examples: tuple[Phrase, ...]  # of the other requests that show a sign

    @property
    def signs(self) -> int:
        return self.close_runners_up + self.hesitations

    @property
    def confirmed_by(self) -> list[str]:
        counts = {
            "label": self.ratified_corrections,
            "test": self.contradictions,
            "correction": self.user_corrections,
        }
        return [kind for kind, requests in counts.items() if requests]

    def cut_to(self, limit: int) -> "Confusion":
        return replace(
            self, examples=self.examples[:limit], sign_examples=self.sign_examples[:limit]
        )


@dataclass(frozen=True, slots=True)
class Nearness:
    """Counts of requests, by how they relate to the test that is most similar to each."""

    agreeing: int = 0  # near a test that their route would pass
    disagreeing: int = 0  # near a test that their route would fail
    far: int = 0  # not near any test

    def __add__(self, other: "Nearness") -> "Nearness":
        return Nearness(*map(sum, zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True, slots=True)
class WorthChecking:
    """A request that the ranking supposes went astray. It is a question, and is never counted."""

    phrase: str
    requests: int
    route: str | None
    guess: str | None  # where it may belong


@dataclass(frozen=True, slots=True)
class Topic:
    """Requests with no route that mean much the same."""

    topic: int  # from 1, the largest first
    words: tuple[str, ...]  # what sets it apart from the other requests
    phrases: tuple[Phrase, ...]  # a phrase for each cluster, the most central first
    clusters: tuple[int, ...] = ()  # their ids, in the same order
    guess: str | None = None  # a skill that it may belong to after all

    @property
    def phrase(self) -> str:
        return self.phrases[0].phrase

    @property
    def requests(self) -> int:
        return sum(phrase.requests for phrase in self.phrases)

    def summary(self) -> dict[str, object]:
        """The topic as JSON has it."""
        return {
            "topic": self.topic,
            "words": list(self.words),
            "phrase": self.phrase,
            "requests": self.requests,
            "phrasings": len(self.phrases),
        }


@dataclass(frozen=True, slots=True)
class Guesses:
    """What the ranking adds to the whole gap report."""

    ranking: str  # meaning or wording
    worth_checking: tuple[WorthChecking, ...]  # the likeliest first
    nearness: dict[str | None, Nearness]  # by route
    topics: tuple[Topic, ...]


@dataclass(frozen=True, slots=True)
class ChangedRoute:
    phrase: str
    before: str | None
    after: str | None
    week: str  # the first on the new route
    requests_before: int
    requests_after: int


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
    used: int = 0  # rows that added a detail to a request, such as its skill
    mapping: dict[str, str] = field(default_factory=dict)
    first_time: int | None = None  # of its requests, in epoch nanoseconds
    last_time: int | None = None
    is_incomplete: bool = False  # it may hold requests that could not be read

    @property
    def request_rows(self) -> int:
        """Equal to `requests`, unless the log has a count column."""
        return self.rows - self.used - sum(self.left_out.values())


def match_of(expected: str | None, skills: Collection[str | None]) -> str | None:
    """The name in `skills` that matches `expected`.

    Logs and agents may drop the plugin's name, so `office:pdf` also matches `pdf`.
    """
    names = (expected, expected.rpartition(":")[2]) if expected else ()
    return next((name for name in names if name in skills), None)
