"""The coverage gap report as plain values. Every form of the report renders this one model."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from fractions import Fraction
from typing import Any, Literal

from authoring.state.samples import Estimate
from authoring.wording import Json, with_schema
from miner.records import (
    ChangedRoute,
    Confusion,
    Contradiction,
    Gap,
    Misroute,
    Nearness,
    Phrase,
    Rate,
    Rates,
    Top,
)

FixtureState = Literal["present", "missing", "unreadable", "not in catalog"]
SOURCES = ("obs", "guide", "intuition", "import", "unstated")
TEST_KINDS = {"fixture": "fixture", "eval_set": "eval set", "scenarios": "scenarios"}
FEW_REQUESTS = 20  # under this, one request moves a rate by over five points
BEST_PICKS = 5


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
    lost: int  # requests that probably belong here, and went elsewhere or nowhere
    taken: int  # requests on this route that probably do not belong here
    nearness: Nearness
    sources: Mapping[str, int]  # its fixture's phrases, by SOURCES
    stability: Stability | None  # None outside the catalog, and where no phrase may route to it
    inventory: Inventory | None = None  # None outside the catalog
    command: str | None = None  # `next_step` as a line to run; see `GapReport.with_commands`

    @property
    def likely_mistakes(self) -> int:
        return self.lost + self.taken

    @property
    def next_step(self) -> str | None:
        """The command that fine-tunes it, if it is a skill that can be worked on."""
        return {"present": "suggest", "missing": "init"}.get(self.fixture or "")

    @property
    def has_few_requests(self) -> bool:
        return 0 < self.rates.all.requests < FEW_REQUESTS


@dataclass(frozen=True, slots=True)
class UntypedPhrase:
    skill: str
    phrase: str
    source: str


@dataclass(frozen=True, slots=True)
class Change:
    before: Rate
    after: Rate

    @property
    def difference(self) -> Fraction | None:
        """Exact. None if either side has no data."""
        old, new = self.before, self.after
        if not old.requests or not new.requests:
            return None
        return Fraction(new.untested, new.requests) - Fraction(old.untested, old.requests)

    @property
    def text(self) -> str:
        """As in `up 1.2 points`."""
        if self.difference is None:
            return "no data before" if self.after.requests else "no data now"
        if not self.difference:
            return "unchanged"
        points = float(abs(self.difference)) * 100
        size = f"{points:.1f}" if points >= 0.1 else "<0.1"
        return f"{'up' if self.difference > 0 else 'down'} {size} points"


@dataclass(frozen=True, slots=True)
class BaselineChanges:
    all: Change
    routed: Change
    recurring: Change
    # Routes whose untested rate moved: the largest rise first, then those that came or went.
    routes: tuple[tuple[str | None, Change], ...]
    weeks: tuple[str, ...] = ()  # the baseline's; none if its logs had no times


@dataclass(frozen=True, slots=True)
class GapReport:
    skill: str | None  # the one that was asked for; everything below is then about it
    rates: Rates
    routes: tuple[RouteGaps, ...]  # those with traffic, most untested requests first
    never_fired: tuple[RouteGaps, ...]  # the catalog's other skills
    start: tuple[RouteGaps, ...]  # skills of the catalog that need work, most in need first
    misroutes: tuple[Misroute, ...]  # the weightiest first; those that belong to no skill last
    nearness: Nearness
    has_signal: bool  # False if there is too little to find mistakes by, so that 0 says nothing
    is_sampled: bool  # the mistakes and the nearness are estimated from a sample
    ranking: str  # what they were found by: meaning or wording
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
    baseline: BaselineChanges | None = None
    accuracy: tuple[Estimate, ...] = ()  # of the whole router, by sample; the latest last
    command: str | None = None  # the one to run next; see `with_commands`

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

    def with_commands(self, command_line: Callable[..., str]) -> "GapReport":
        """`command_line` is given the words of each command, such as a step and its skill."""
        report = self._with_routes(
            lambda r: replace(r, command=r.next_step and command_line(r.next_step, r.skill))
        )
        command = report.start[0].command if report.start else None
        if any(misroute.confirmed < misroute.requests for misroute in self.misroutes):
            command = command if self.skill else command_line("triage")
        elif self.misroutes:  # all are confirmed, so what is left is to mend them
            command = command_line("test", *filter(None, [self.skill]))
        return replace(report, command=command)

    def cut_to(self, limit: int) -> "GapReport":
        """As if it had been built with this smaller limit."""
        return replace(
            self._with_routes(lambda route: replace(route, gaps=route.gaps[:limit])),
            misroutes=tuple(replace(m, examples=m.examples[:limit]) for m in self.misroutes),
            new_phrasings=self.new_phrasings.cut_to(limit),
            changed_routes=self.changed_routes.cut_to(limit),
            unrouted=self.unrouted.cut_to(limit),
            untyped=self.untyped.cut_to(limit),
        )

    def _with_routes(self, change: Callable[[RouteGaps], RouteGaps]) -> "GapReport":
        return replace(
            self,
            routes=tuple(map(change, self.routes)),
            never_fired=tuple(map(change, self.never_fired)),
            start=tuple(map(change, self.start)),
        )

    def routes_with(self, fixture: FixtureState) -> list[RouteGaps]:
        """Those that have traffic, busiest first."""
        routes = [r for r in self.routes if r.fixture == fixture and r.rates.all.requests]
        return sorted(routes, key=lambda route: -route.rates.all.requests)

    def to_dict(self) -> Json:
        return with_schema(
            {
                "skill": self.skill,
                **rate_figures(self.rates),
                "left_out": dict(self.left_out),
                "contradictions": list(map(_fields, self.contradictions)),
                "skills_without_fixture": [route.skill for route in self.routes_with("missing")],
                "routes_not_in_catalog": [
                    route.skill for route in self.routes_with("not in catalog")
                ],
                "skills": list(map(_route, self.routes)),
                "never_fired": list(map(_route, self.never_fired)),
                "start": [route.skill for route in self.start],
                "command": self.command,
                "misroutes": [
                    _fields(misroute) | {"examples": list(map(_fields, misroute.examples))}
                    for misroute in self.misroutes
                ],
                "nearness": _fields(self.nearness),
                "has_signal": self.has_signal,
                "is_sampled": self.is_sampled,
                "ranking": self.ranking,
                "weeks": self.weeks,
                "weekly": _weekly(self.weekly),
                "new_phrasings": _top(self.new_phrasings),
                "changed_routes": _top(self.changed_routes),
                "confusions": [
                    _fields(confusion) | {"examples": list(map(_fields, confusion.examples))}
                    for confusion in self.confusions
                ],
                "unrouted": _top(self.unrouted),
                "untyped": _top(self.untyped),
                "sources": dict(self.sources),
                "inventory": self.inventory,
                "min_users": self.min_users,
                "has_phrases": self.has_phrases,
                "settings": dict(self.settings),
                "accuracy": list(map(asdict, self.accuracy)),
                "baseline": self.baseline and _changes(self.baseline),
            }
        )


def rate_figures(rates: Rates) -> Json:
    return {
        "requests": rates.all.requests,
        "untested": rates.all.untested,
        "untested_trigger_rate": rates.all.fraction,
        "routed_requests": rates.routed.requests,
        "routed_untested": rates.routed.untested,
        "routed_untested_rate": rates.routed.fraction,
        "recurring_requests": rates.recurring.requests,
        "recurring_untested": rates.recurring.untested,
        "recurring_untested_rate": rates.recurring.fraction,
    }


def _route(route: RouteGaps) -> Json:
    stability = route.stability
    return {
        "skill": route.skill,
        "fixture": route.fixture,
        **rate_figures(route.rates),
        "gaps": [{"phrase": gap.phrase, "requests": gap.requests} for gap in route.gaps],
        "few_requests": route.has_few_requests,
        "weekly": _weekly(route.weekly),
        "likely_mistakes": route.likely_mistakes,
        "lost": route.lost,
        "taken": route.taken,
        "nearness": _fields(route.nearness),
        "best_picks_cover": route.best_picks_cover,
        "command": route.command,
        "sources": dict(route.sources),
        "stability": stability and {"stable": stability.is_stable, **_fields(stability)},
        "inventory": route.inventory and _fields(route.inventory),
    }


def _weekly(rates: tuple[Rate, ...]) -> Json:
    return {"requests": [r.requests for r in rates], "untested": [r.untested for r in rates]}


def _top(top: Top[Any]) -> Json:
    return {"count": top.count, "requests": top.requests, "items": list(map(_fields, top.items))}


def _changes(changes: BaselineChanges) -> Json:
    return {
        "weeks": changes.weeks,
        "all": _change(changes.all),
        "routed": _change(changes.routed),
        "recurring": _change(changes.recurring),
        "skills": [{"skill": name, **_change(change)} for name, change in changes.routes],
    }


def _change(change: Change) -> Json:
    difference = None if change.difference is None else float(change.difference)
    return {"before": _fields(change.before), "after": _fields(change.after), "change": difference}


def _fields(record: Any) -> Json:
    """Like `asdict`, without its slow deep copy."""
    return {field.name: getattr(record, field.name) for field in fields(record)}
