"""The coverage gap report as plain values. Every output format renders this one model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Literal

from authoring.catalog.sightings import Sighting
from authoring.json_output import (
    Json,
    JsonRecord,
    JsonResult,
    derived,
    in_json,
    not_in_json,
    to_json,
)
from authoring.reports.marking import Marking
from authoring.state.samples import Estimate
from miner.evidence.trends import PeriodUse
from miner.records import (
    ChangedRoute,
    Confusion,
    Contradiction,
    Gap,
    Guesses,
    Nearness,
    Phrase,
    Rate,
    Rates,
    Top,
    Topic,
    WorthChecking,
)
from miner.store.activity import Shown, Usage
from miner.window import day_name

FixtureState = Literal["present", "missing", "not needed", "unreadable", "not in catalog"]
SOURCES = ("obs", "guide", "intuition", "import", "unstated")
TEST_KINDS = {"fixture": "fixture", "eval_set": "eval set", "scenarios": "scenarios"}
FEW_REQUESTS = 20  # under this, one request moves a rate by over five points
BEST_PICKS = 5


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


def _weekly(rates: tuple[Rate, ...]) -> Json:
    return {"requests": [r.requests for r in rates], "untested": [r.untested for r in rates]}


def usage_figures(usage: Usage) -> Json:
    return {
        "chosen": usage.chosen,
        "after_reply": usage.after_reply,
        "by_name": usage.by_name,
        "last_used": day_name(usage.last_time) if usage.last_time else None,
    }


def _misroute_json(pair: Confusion) -> Json:
    return {
        "route": pair.route,
        "belongs": pair.rival,
        "requests": pair.requests,
        "confirmed": pair.requests,
        "confirmed_by": pair.confirmed_by,
        "examples": pair.examples,
    }


def _top(top: Top[object]) -> Json:
    return {"count": top.count, "requests": top.requests, "items": top.items}


@dataclass(frozen=True, kw_only=True)
class Stability(JsonRecord):
    stable: bool = derived(lambda stability: not stability.reasons)
    quoted_triggers: int  # in the skill's description
    reasons: tuple[str, ...]  # why it is not routing-stable


@dataclass(frozen=True, slots=True)
class Inventory:
    """The test files that a skill has, by kind."""

    fixture: bool
    eval_sets: int
    scenarios: int


@dataclass(frozen=True, kw_only=True)
class RouteGaps(JsonRecord):
    skill: str | None  # None for the requests with no route
    fixture: FixtureState | None
    rates: Rates = in_json(convert=rate_figures, inline=True)
    # The largest uncovered clusters. Only the page shows their variants.
    gaps: tuple[Gap, ...] = in_json(
        convert=lambda gaps: [{"phrase": gap.phrase, "requests": gap.requests} for gap in gaps]
    )
    few_requests: bool = derived(lambda route: 0 < route.rates.all.requests < FEW_REQUESTS)
    weekly: tuple[Rate, ...] = in_json(convert=_weekly)  # one for each of `GapReport.weeks`
    misrouted: int = derived(lambda route: route.lost + route.taken)
    lost: int  # requests confirmed to belong here, that went elsewhere or nowhere
    taken: int  # requests on this route, confirmed not to belong here
    nearness: Nearness | None = in_json(optional=True, default=None)  # see `with_guesses`
    best_picks_cover: int  # requests in its BEST_PICKS largest uncovered clusters
    command: str | None = None  # `next_step` as a command line; see `GapReport.with_commands`
    sources: Mapping[str, int]  # the number of fixture phrases from each of SOURCES
    stability: Stability | None  # None unless the skill is in the catalog and is invocable
    inventory: Inventory | None = None  # None unless the skill is one that the user tests
    usage: Usage = in_json(convert=usage_figures, default=Usage())
    shown: Shown = field(default_factory=Shown)
    # Set if an agent's newest listing cut its description, or lacks a skill that the user tests.
    shown_now: Sighting | None = None
    listing_characters: int | None = None  # what it takes from an agent's listing

    @property
    def next_step(self) -> str | None:
        """The command that adds tests for this skill, or None if there is none to offer."""
        return {"present": "suggest", "missing": "init"}.get(self.fixture or "")


@dataclass(frozen=True, slots=True)
class AgentLogs:
    """What is known only of an agent's logs."""

    requests: int  # all of them, even in a report on one skill
    first_day: str | None
    last_day: str | None
    days: int | None
    conversations: int  # those whose listing is known
    advice: tuple[str, ...]  # what would show the model more of the descriptions


@dataclass(frozen=True, slots=True)
class NewDescription:
    """A skill's use before and since `improve` applied its current description."""

    day: str
    before: PeriodUse  # from the change before that one, if there was one
    since: PeriodUse


@dataclass(frozen=True, slots=True)
class UntypedPhrase:
    skill: str
    phrase: str
    source: str


def _difference(change: "Change") -> Fraction | None:
    old, new = change.before, change.after
    if not old.requests or not new.requests:
        return None
    return Fraction(new.untested, new.requests) - Fraction(old.untested, old.requests)


@dataclass(frozen=True)
class Change(JsonRecord):
    before: Rate
    after: Rate
    difference: Fraction | None = derived(_difference, key="change")  # None if a side has no data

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
class UsageChange:
    skill: str
    before: int
    after: int


@dataclass(frozen=True, slots=True)
class MisrouteChange:
    route: str | None
    belongs: str | None
    before: int
    after: int


@dataclass(frozen=True, slots=True)
class MisroutedChange:
    before: int | None  # None if the baseline does not say
    after: int


@dataclass(frozen=True, slots=True, kw_only=True)
class BaselineChanges:
    weeks: tuple[str, ...]  # the baseline's weeks; empty if its logs had no timestamps
    all: Change
    routed: Change
    recurring: Change
    # Routes whose untested rate changed, largest rise first. Routes in only one report come last.
    routes: tuple[tuple[str | None, Change], ...] = in_json(
        "skills", convert=lambda routes: [{"skill": name, **to_json(c)} for name, c in routes]
    )
    # Only what changed. Skills that began or ceased to be used come first, then the largest change.
    usage: tuple[UsageChange, ...]
    usage_counts: Literal["uses", "requests"]  # requests, if the baseline records no other use
    misrouted: MisroutedChange
    misroutes: tuple[MisrouteChange, ...]  # only what changed, the largest change first
    counted_corrections: bool  # False if users' corrections confirmed no misroute in the baseline


def _skills_by_test(report: "GapReport") -> dict[str, list[str]]:
    listed = sorted((r.skill, r.inventory) for r in report.every_route if r.skill and r.inventory)
    return {
        "skills": [name for name, _ in listed],
        "fixture": [name for name, has in listed if has.fixture],
        "eval_set": [name for name, has in listed if has.eval_sets],
        "scenarios": [name for name, has in listed if has.scenarios],
    }


def _names(routes: Iterable[RouteGaps]) -> list[str | None]:
    return [route.skill for route in routes]


@dataclass(frozen=True, kw_only=True)
class GapReport(JsonResult):
    skill: str | None  # if set, the report is limited to this skill
    rates: Rates = in_json(convert=rate_figures, inline=True)
    left_out: Mapping[str, int]  # most rows first
    contradictions: tuple[Contradiction, ...]  # most requests first; phrases are "" if hidden
    skills_without_fixture: list[str | None] = derived(
        lambda report: _names(report.routes_with("missing"))
    )
    routes_not_in_catalog: list[str | None] = derived(
        lambda report: _names(report.routes_with("not in catalog"))
    )
    # The routes that were used or are in a known listing, most untested first.
    routes: tuple[RouteGaps, ...] = in_json("skills")
    never_fired: tuple[RouteGaps, ...]  # catalog skills that were not used in any way
    # Skills of the catalog that need work, most in need first.
    start: tuple[RouteGaps, ...] = in_json(convert=_names)
    command: str | None = None  # the command to run next; see `with_commands`
    misrouted: int  # confirmed requests; one that went to several skills counts once
    misroutes: tuple[Confusion, ...] = derived(
        lambda report: tuple(pair for pair in report.confusions if pair.requests),
        convert=lambda pairs: list(map(_misroute_json, pairs)),
    )
    fixed: int  # misrouted requests that are not counted, since their tests pass on a live router
    weeks: tuple[str, ...]
    weekly: tuple[Rate, ...] = in_json(convert=_weekly)
    new_phrasings: Top[Phrase] = in_json(convert=_top)  # clusters first seen in the last week
    changed_routes: Top[ChangedRoute] = in_json(convert=_top)
    confusions: tuple[Confusion, ...]  # most misroutes first, then most signs
    # Recurring clusters that no skill takes and no fixture covers.
    unrouted: Top[Phrase] = in_json(convert=_top)
    # Fixture phrases that no request in the window matches.
    untyped: Top[UntypedPhrase] = in_json(convert=_top)
    sources: Mapping[str, int]  # the number of fixture phrases from each of SOURCES
    # For each kind of test, the catalog skills that have it. The key `skills` lists every skill.
    inventory: dict[str, list[str]] = derived(_skills_by_test)
    min_users: int  # phrases typed by fewer people are counted but not listed
    has_phrases: bool  # False for --no-phrases: the model then holds no phrase at all
    marking: Marking = not_in_json()
    # The settings that change what a rate means. A baseline must have the same values.
    settings: Mapping[str, object] = field(default_factory=dict)
    accuracy: tuple[Estimate, ...] = ()  # the router's error rate in each sample, latest last
    baseline: BaselineChanges | None = None
    agent: AgentLogs | None = None  # None unless most requests were typed to an agent
    new_description: NewDescription | None = in_json(optional=True, default=None)  # of `skill`
    # What the ranking supposes. All are None until `with_guesses`.
    ranking: str | None = in_json(optional=True, default=None)  # meaning or wording
    worth_checking: tuple[WorthChecking, ...] | None = in_json(optional=True, default=None)
    nearness: Nearness | None = in_json(optional=True, default=None)
    topics: tuple[Topic, ...] | None = in_json(
        convert=lambda topics: list(map(Topic.summary, topics)), optional=True, default=None
    )

    @property
    def every_route(self) -> list[RouteGaps]:
        shown = {route.skill for route in self.routes}
        return [*self.routes, *(route for route in self.never_fired if route.skill not in shown)]

    def with_commands(self, command_line: Callable[..., str]) -> "GapReport":
        """A copy with the `command` fields filled in.

        `command_line` builds a command line from its arguments, such as "suggest" and a skill.
        """
        report = self._with_routes(
            lambda r: replace(r, command=r.next_step and command_line(r.next_step, r.skill))
        )
        command = report.start[0].command if report.start else None
        tested = (p for p in self.misroutes if p.ratified_corrections and p.contradictions)
        own = {route.skill for route in self.every_route if route.stability}
        if skill := next((s for p in tested for s in (p.rival, p.route) if s in own), None):
            # A review has made tests of them, so the next step is to fix them.
            command = command_line("improve", skill)
        elif self.rates.all.requests and not self.skill:
            command = command_line("triage")
        return replace(report, command=command)

    def with_guesses(self, guesses: Guesses) -> "GapReport":
        """A copy with what the ranking supposes. No count of the report changes."""
        near = guesses.nearness
        return replace(
            self._with_routes(lambda r: replace(r, nearness=near.get(r.skill, Nearness()))),
            ranking=guesses.ranking,
            worth_checking=guesses.worth_checking if self.has_phrases else (),
            nearness=sum((n for r, n in near.items() if self.skill in (None, r)), Nearness()),
            topics=guesses.topics if self.has_phrases and not self.skill else (),
        )

    def without_guesses(self) -> "GapReport":
        report = self._with_routes(lambda route: replace(route, nearness=None))
        return replace(report, ranking=None, worth_checking=None, nearness=None, topics=None)

    def cut_to(self, limit: int) -> "GapReport":
        """A copy with shorter lists, as if the report had been built with this smaller limit."""
        return replace(
            self._with_routes(lambda route: replace(route, gaps=route.gaps[:limit])),
            confusions=tuple(pair.cut_to(limit) for pair in self.confusions),
            worth_checking=self.worth_checking and self.worth_checking[:limit],
            topics=self.topics and self.topics[:limit],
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
        """The routes that have traffic and this fixture state, busiest first."""
        routes = [r for r in self.routes if r.fixture == fixture and r.rates.all.requests]
        return sorted(routes, key=lambda route: -route.rates.all.requests)
