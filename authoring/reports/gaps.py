"""Building the coverage gap report."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from authoring.catalog.scenarios import scenarios_of
from authoring.catalog.skills import FixtureTest
from authoring.files import FileError
from authoring.reports.marking import marking_of
from authoring.reports.model import (
    BEST_PICKS,
    SOURCES,
    FixtureState,
    GapReport,
    Inventory,
    NewDescription,
    RouteGaps,
    Stability,
    UntypedPhrase,
)
from authoring.reports.usage import UsageReporter
from authoring.state.baseline import Baseline, description_digest
from authoring.state.baseline_file import default_baseline
from authoring.state.cases import Cases, load_cases
from authoring.state.samples import Estimate, SampleFile
from authoring.state.trials import TrialFile
from miner.evidence.confusion import confusions
from miner.evidence.misroutes import (
    Misrouted,
    Misroutes,
    OnRecord,
    confirmed_misroutes,
    count_once,
)
from miner.evidence.trends import new_phrasings, route_changes, use_around, weekly_trend
from miner.records import ChangedRoute, Contradiction, Rate, Top
from miner.text.keys import keys_of
from miner.window import day_name

if TYPE_CHECKING:
    from authoring.catalog.skills import Skill
    from authoring.workspace import Workspace
    from miner.evidence.traffic import Traffic


def _cases(workspace: Workspace, traffic: Traffic) -> Cases:
    try:
        return load_cases(workspace, traffic)
    except FileError as error:  # only a warning: no rate depends on the cases
        workspace.warn(f"{error} Until it is fixed, labels confirm no misroute.")
        return Cases(workspace.root)


def _estimates(workspace: Workspace) -> tuple[Estimate, ...]:
    try:
        file = SampleFile.load(workspace.root, workspace.warn)
    except FileError as error:
        workspace.warn(f"{error} Until it is fixed, no error rate is shown.")
        return ()
    return tuple(file.estimates(workspace.settings.tenant))


MIN_QUOTED_TRIGGERS = 2


def source_of(entry: FixtureTest) -> str:
    source = entry.attribution.source.removesuffix("-edited") if entry.attribution else ""
    return source if source in SOURCES else "unstated"


def count_sources(skill: Skill | None) -> dict[str, int]:
    counts = Counter(map(source_of, _entries(skill)))
    return {source: counts[source] for source in SOURCES}


def stability(skill: Skill, contradictions: Iterable[Contradiction], has_passed: bool) -> Stability:
    quoted = len(skill.triggers)
    reasons = []
    if quoted < MIN_QUOTED_TRIGGERS:
        reasons.append("its description quotes fewer than two trigger phrases")
    if not _entries(skill):
        reasons.append("it has no fixture to run")
    if any(contradiction.skill == skill.id for contradiction in contradictions):
        reasons.append("production contradicts its fixture")
    elif _entries(skill) and not has_passed:
        reasons.append("no passing run is on record (trigmine check --update-baseline)")
    return Stability(quoted_triggers=quoted, reasons=tuple(reasons))


def _entries(skill: Skill | None) -> tuple[FixtureTest, ...]:
    return skill.rows if skill else ()


def build_gap_report(
    workspace: Workspace,
    skill: str | None = None,
    *,
    limit: int,
    variants: int = 0,
    phrases: bool = True,
) -> GapReport:
    """The report for the whole catalog, or for `skill`, which is a name or a path.

    Each list holds at most `limit` phrases, and each gap at most `variants` variants.
    """
    return _Builder(workspace, skill, limit if phrases else 0, variants).report()


class _Builder:
    def __init__(self, workspace: Workspace, skill: str | None, limit: int, variants: int) -> None:
        self._workspace, self._limit = workspace, limit
        self._only = None if skill is None else workspace.skill(skill).id
        if skill is None:
            workspace.warn_of_duplicate_names()
        self._coverage = workspace.coverage()
        self._traffic = self._coverage.traffic
        self._skills = workspace.catalog.skills
        self._min_users = workspace.settings.min_users if self._traffic.has_users else 1
        self._trend = weekly_trend(self._coverage)
        self._gaps = self._coverage.gaps(max(limit, BEST_PICKS), self._min_users, variants)
        self._contradictions = self._coverage.contradictions()
        cases = _cases(workspace, self._traffic)
        self._labels = cases.labels()
        self._misroutes = self._find_misroutes(cases)
        self._confusions = confusions(self._traffic, self._misroutes, limit, self._min_users)
        self._lost: defaultdict[str | None, list[Misrouted]] = defaultdict(list)
        self._taken = Counter[str | None]()
        for one in self._misroutes.open:
            self._lost[one.belongs].append(one)
            self._taken[one.route] += one.requests

    def _find_misroutes(self, cases: Cases) -> Misroutes:
        picks = [(case.pick, case.members) for case in cases.undisputed() if case.pick]
        # The fixtures' own rows too: the coverage may spell a target as the logs do.
        tests = dict.fromkeys([*self._workspace.catalog.expectations(), *self._coverage.tests])
        passing = self._baseline.passing(self._skills.values(), tests)
        return confirmed_misroutes(self._coverage, OnRecord(self._labels, picks, passing))

    def report(self) -> GapReport:
        names = dict.fromkeys([*self._traffic.routes, *self._traffic.activity.usage, *self._skills])
        usage = UsageReporter(self._traffic, self._workspace.catalog)
        described = [usage.with_usage(self._describe(n)) for n in names if self._concerns(n)]
        in_logs = [r for r in described if r.rates.all.requests or r.usage.total or r.shown.total]
        in_logs.sort(key=lambda r: (-r.rates.all.untested, not r.rates.all.requests, r.skill or ""))
        left_out = sorted(self._traffic.left_out.items(), key=lambda item: (-item[1], item[0]))
        config = self._workspace.settings
        marking = marking_of(self._workspace, self._coverage, self._labels)
        return GapReport(
            skill=self._only,
            rates=described[0].rates if self._only else self._coverage.overall,
            routes=tuple(described if self._only else in_logs),
            never_fired=tuple(filter(usage.is_unused, described)),
            start=_most_in_need(r for r in described if r.stability),
            misrouted=self._count(self._misroutes.open),
            fixed=self._count(self._misroutes.fixed),
            weeks=self._trend.weeks,
            weekly=described[0].weekly if self._only else self._trend.overall,
            new_phrasings=new_phrasings(self._coverage, self._only, self._limit, self._min_users),
            changed_routes=self._changed_routes(),
            confusions=tuple(c for c in self._confusions if self._concerns(c.route, c.rival)),
            contradictions=tuple(
                c if self._limit else replace(c, phrase="")
                for c in self._contradictions
                if self._concerns(c.skill, c.route)
            ),
            unrouted=Top((), 0)
            if self._only
            else self._coverage.recurring_unrouted(self._limit, self._min_users),
            untyped=self._untyped(),
            sources={source: sum(r.sources[source] for r in described) for source in SOURCES},
            left_out={reason: rows for reason, rows in left_out if rows},
            min_users=self._min_users,
            accuracy=() if self._only else _estimates(self._workspace),
            has_phrases=bool(self._limit),
            settings={"tenant": config.tenant, "similarity": config.similarity},
            agent=usage.agent_logs(described),
            new_description=self._new_description(self._skills[self._only]) if self._only else None,
            # A digest would let a reader test a guess at a hidden phrase.
            marking=marking if self._limit else replace(marking, on_record={}, sampled=()),
        )

    def _new_description(self, skill: Skill) -> NewDescription | None:
        try:
            applied = TrialFile(self._workspace.root, self._workspace.warn).applied[skill.id]
        except FileError as error:  # only a warning: no rate depends on the trials
            self._workspace.warn(str(error))
            return None
        if not applied or applied[-1].description != description_digest(skill):
            return None
        *_, start, change = None, *(int(one.at.timestamp() * 10**9) for one in applied)
        assert change
        return NewDescription(day_name(change), *use_around(self._traffic, skill.id, start, change))

    def _count(self, misrouted: Iterable[Misrouted]) -> int:
        return count_once(one for one in misrouted if self._concerns(one.route, one.belongs))

    def _concerns(self, *routes: str | None) -> bool:
        return self._only is None or self._only in routes

    def _describe(self, route: str | None) -> RouteGaps:
        skill = self._skills.get(route) if route else None
        state = None if route is None else _fixture_state(skill)
        gaps = self._gaps.get(route, [])
        skill = skill if skill and skill.takes_tests else None
        return RouteGaps(
            skill=route,
            fixture=state,
            rates=self._coverage.rates(route),
            weekly=self._trend.by_route.get(route, (Rate(0, 0),) * len(self._trend.weeks)),
            gaps=tuple(gaps[: self._limit]),
            best_picks_cover=sum(gap.requests for gap in gaps[:BEST_PICKS]),
            lost=count_once(self._lost[route]) if route else 0,
            taken=self._taken[route],
            sources=count_sources(skill),
            stability=stability(skill, self._contradictions, self._has_passed(skill))
            if skill and skill.is_invocable
            else None,
            inventory=self._inventory(skill) if skill else None,
        )

    def _has_passed(self, skill: Skill) -> bool:
        """Whether the fixture passed in the baseline, or by replay if every phrase is logged."""
        phrases = [row.phrase for row in skill.rows]
        is_logged = self._logged_keys.issuperset(keys_of(phrases))
        return self._baseline.has_passed(skill, by_replay=is_logged)

    @cached_property
    def _logged_keys(self) -> set[str]:
        keys = keys_of([row.phrase for row in self._coverage.expectations])
        return {key for key, rows in self._traffic.rows_with(keys).items() if rows}

    @cached_property
    def _baseline(self) -> Baseline:
        try:
            return default_baseline(self._workspace)
        except FileError as error:  # only a warning: no rate depends on the baseline
            self._workspace.warn(str(error))
            return Baseline()

    def _inventory(self, skill: Skill) -> Inventory:
        return Inventory(
            fixture=skill.fixture is not None,
            eval_sets=len(self._workspace.trigger_sets(skill)),
            scenarios=len(scenarios_of(skill, self._workspace.root, self._skills)),
        )

    def _changed_routes(self) -> Top[ChangedRoute]:
        changes = [
            (change, may_show)
            for change, may_show in route_changes(self._traffic, self._min_users)
            if self._concerns(change.before, change.after)
        ]
        shown = [change for change, may_show in changes if may_show][: self._limit]
        return Top(tuple(shown), len(changes), sum(change.requests_after for change, _ in changes))

    def _untyped(self) -> Top[UntypedPhrase]:
        """The fixture phrases that match no request. Empty if there are no requests at all."""
        rows = [row for skill in self._skills.values() for row in skill.rows]
        untyped = [
            UntypedPhrase(rows[place].skill, rows[place].phrase, source_of(rows[place]))
            for place in self._coverage.untyped()
            if self._traffic.requests and self._concerns(rows[place].skill)
        ]
        return Top(tuple(untyped[: self._limit]), len(untyped))


def _most_in_need(routes: Iterable[RouteGaps]) -> tuple[RouteGaps, ...]:
    """The skills that need work. Misroutes rank above untested requests, a mere risk."""
    needy = (r for r in routes if r.next_step and (r.misrouted or r.rates.all.untested))
    return tuple(sorted(needy, key=lambda r: (-r.misrouted, -r.rates.all.untested, r.skill)))


def _fixture_state(skill: Skill | None) -> FixtureState:
    if skill is None:
        return "not in catalog"
    if skill.fixture_error:
        return "unreadable"
    return "present" if skill.fixture else "missing" if skill.needs_fixture else "not needed"
