"""What a skill adds: its scenarios' pass rate with it and without it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal

from authoring.catalog.scenarios import TEXT_TYPES, Scenario, ScenarioError
from authoring.json_output import JsonResult, in_json, to_json
from authoring.routers.options import RunOptions
from authoring.testing.scenario_results import AgentSetup, ScenarioRun
from authoring.testing.scenario_runs import ScenarioPlan
from authoring.testing.scenario_selection import choose_scenarios
from authoring.workspace import Workspace

ComparisonVerdict = Literal["valuable", "marginal", "redundant", "harmful"]
_Z = 1.959964  # 95%


def verdict_for(difference: Fraction | float) -> ComparisonVerdict:
    if difference > Fraction(10, 100):
        return "valuable"
    if difference >= Fraction(1, 100):
        return "marginal"
    return "redundant" if difference >= 0 else "harmful"


@dataclass(frozen=True, slots=True)
class PassRate:
    counts: tuple[tuple[int, int], ...]  # for each run: assertions passed, and checked

    @property
    def passed(self) -> int:
        return sum(passed for passed, _ in self.counts)

    @property
    def total(self) -> int:
        return sum(total for _, total in self.counts)

    @property
    def fraction(self) -> Fraction:
        """Exact, because in floats 0.8 - 0.7 is above the boundary of 10 points."""
        return Fraction(self.passed, self.total)

    def margins(self) -> tuple[float, float]:
        """How far Wilson's interval reaches below and above the rate.

        One reply decides many assertions, so a run is one trial; runs of unequal size count as
        fewer (Kish). The spread between runs is not used: three equal runs would claim certainty.
        """
        trials = self.total**2 / sum(total**2 for _, total in self.counts)
        rate, prior = float(self.fraction), _Z**2 / trials
        centre = (rate + prior / 2) / (1 + prior)
        reach = math.sqrt(prior * rate * (1 - rate) + prior**2 / 4) / (1 + prior)
        return rate - (centre - reach), centre + reach - rate


@dataclass(frozen=True, slots=True)
class SkillEffect:
    with_skill: PassRate
    without_skill: PassRate

    @property
    def difference(self) -> Fraction:
        return self.with_skill.fraction - self.without_skill.fraction

    @property
    def interval(self) -> tuple[float, float]:
        """Newcombe's 95% interval for the difference."""
        below, above = self.with_skill.margins()
        other_below, other_above = self.without_skill.margins()
        difference = float(self.difference)
        return (
            difference - math.hypot(below, other_above),
            difference + math.hypot(above, other_below),
        )

    @property
    def is_conclusive(self) -> bool:
        low, high = self.interval
        return verdict_for(low) == verdict_for(high)


def _effect(pairs: Sequence[tuple[ScenarioRun, ScenarioRun]]) -> SkillEffect | None:
    """Each pair is one scenario with and without the skill. None if no pair was completed.

    If either run was cut short the pair is dropped, so both sides cover the same assertions.
    """
    complete = [pair for pair in pairs if all(run.is_complete for run in pair)]
    if not complete:
        return None
    sides = (PassRate(tuple(map(_text_counts, runs))) for runs in zip(*complete, strict=True))
    return SkillEffect(*sides)


def _text_counts(run: ScenarioRun) -> tuple[int, int]:
    """The number of text assertions that passed, and their total.

    Assertions on skills are left out: an absent skill cannot fire, so they would make every skill
    look valuable.
    """
    passed = sum(
        assertion.outcome == "passed" and assertion.type in TEXT_TYPES
        for step in run.steps
        for assertion in step.assertions
    )
    return passed, run.scenario.text_assertions


@dataclass(frozen=True, slots=True, kw_only=True)
class ComparedSide:
    """The runs with the skill, or those without it."""

    pass_rate: float | None  # None without a verdict
    passed: int
    assertions: int
    compared_runs: int
    cut_short: int
    skill_fired: int | None  # None with --tmux, which cannot tell which skill fired
    runs: tuple[ScenarioRun, ...] = in_json(
        convert=lambda runs: [{"scenario": run.scenario.name, **to_json(run)} for run in runs]
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentComparison:
    agent: AgentSetup = in_json(inline=True)
    verdict: ComparisonVerdict | None = None
    conclusive: bool = False
    difference: float | None = None
    interval: tuple[float, float] | None = None
    with_skill: ComparedSide
    without_skill: ComparedSide

    @property
    def passed(self) -> bool:
        is_harmful = self.verdict == "harmful" and self.conclusive
        return self.agent.finished and self.verdict is not None and not is_harmful


@dataclass(frozen=True)
class ComparisonReport(JsonResult):
    """What `Project.compare` found."""

    skill: str
    passed: bool
    routers: tuple[AgentComparison, ...]


def compare_skill(
    workspace: Workspace,
    skill: str | Path,
    files: Sequence[str | Path],
    agents: str | Sequence[str],
    options: RunOptions,
) -> ComparisonReport:
    """The report passes if every agent gives a verdict, and none is conclusively "harmful"."""
    tested = workspace.skill(skill)
    scenarios = _comparable(choose_scenarios(workspace, files or [skill]), workspace)
    catalog = list(workspace.catalog.skills.values())
    others = [other for other in catalog if other.id != tested.id]
    plan = ScenarioPlan(workspace, scenarios, [catalog, others], options)
    routers = tuple(_comparison(tested.id, *each) for each in plan.execute(agents, [tested]))
    return plan.raise_if_interrupted(
        ComparisonReport(tested.id, all(r.passed for r in routers), routers)
    )


def _comparable(scenarios: list[Scenario], workspace: Workspace) -> list[Scenario]:
    for scenario in scenarios:
        if not scenario.text_assertions:
            workspace.warn(f"{scenario.path}: all its assertions are on skills, so it is left out.")
    if kept := [scenario for scenario in scenarios if scenario.text_assertions]:
        return kept
    raise ScenarioError("Nothing to compare. Add a regex, contains or not_contains assertion.")


def _comparison(skill: str, agent: AgentSetup, runs: Sequence[ScenarioRun]) -> AgentComparison:
    """`runs` alternates between a run with the skill and the matching run without it."""
    present, absent = runs[::2], runs[1::2]
    pairs = list(zip(present, absent, strict=False))
    has_leaked = any(without.fired(skill) for _, without in pairs)
    effect = None if has_leaked else _effect(pairs)

    def side(own: Sequence[ScenarioRun], rate: PassRate | None) -> ComparedSide:
        return ComparedSide(
            pass_rate=round(float(rate.fraction), 6) if rate else None,
            passed=rate.passed if rate else 0,
            assertions=rate.total if rate else 0,
            compared_runs=len(rate.counts) if rate else 0,
            cut_short=sum(not run.is_complete for run in own),
            skill_fired=None if agent.mode == "tmux" else sum(run.fired(skill) for run in own),
            runs=tuple(own),
        )

    if effect is None:
        return AgentComparison(
            agent=agent, with_skill=side(present, None), without_skill=side(absent, None)
        )
    low, high = effect.interval
    return AgentComparison(
        agent=agent,
        verdict=verdict_for(effect.difference),
        conclusive=effect.is_conclusive,
        difference=round(float(effect.difference), 6),
        interval=(round(low, 6), round(high, 6)),
        with_skill=side(present, effect.with_skill),
        without_skill=side(absent, effect.without_skill),
    )
