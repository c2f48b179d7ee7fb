"""The report of `test`: each router's results, and what changed since a baseline."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from authoring.json_output import JsonResult, in_json, not_in_json
from authoring.routers.answers import RouterError
from authoring.state.baseline import Baseline
from authoring.state.outcomes import WHOLE_FILE, Outcome, Transition, expects, stored_verdict
from authoring.testing.advice import advice_lines
from authoring.testing.explanations import counts_text, explain, score_lines
from authoring.testing.judging import RouterRun
from authoring.testing.junit import JUnitSuite, add_output, junit_xml
from authoring.testing.trigger_results import RouterResult, SkillResult, router_result, skill_result
from authoring.workspace import Workspace

_MAX_REPEATS = 3  # a warning that applies to more fixtures than this is shown only once
_TRANSITIONS_IN_JSON: tuple[Transition, ...] = (
    "fixed",
    "broken",
    "still_failing",
    "failing",
    "rerouted",
)


@dataclass(frozen=True, slots=True)
class NamedTest:
    skill: str | None
    phrase: str


@dataclass(frozen=True, kw_only=True)
class TriggerReport(JsonResult):
    """What `Project.test` found."""

    passed: bool
    routers: tuple[RouterResult, ...]
    skills: tuple[SkillResult, ...]  # once for each router
    without_fixture: Sequence[str]
    baseline: Mapping[Transition, tuple[NamedTest, ...]] | None = in_json(
        optional=True, default=None
    )
    swept: Sequence[str] | None = in_json(optional=True)  # fixtures given a classifier_version
    # The rows of `skills` again, in order, as a baseline sees them. A skill's `error` comes first.
    outcomes: Sequence[Outcome] = not_in_json()

    @property
    def has_baseline(self) -> bool:
        return self.baseline is not None

    def against(self, baseline: Baseline) -> "TriggerReport":
        """The report compared with a baseline.

        It passes unless something broke, or a router gave no verdicts.
        """
        outcomes = baseline.compare("triggers", self.outcomes)
        passed = not any(o.blocks for o in outcomes) and not any(r.problem for r in self.routers)
        changes = {
            transition: tuple(
                dict.fromkeys(
                    NamedTest(o.skill, o.name) for o in outcomes if o.transition == transition
                )
            )
            for transition in _TRANSITIONS_IN_JSON
        }
        return replace(self, passed=passed, outcomes=outcomes, baseline=changes)

    def require_verdicts(self) -> None:
        for router in self.routers:
            if not router.problem:
                continue
            rows = (row for skill in self.skills_of(router) for row in skill.rows)
            cause = next((row.reason for row in rows), None)
            detail = "" if router.cli_error or not cause else f" ({cause})"
            raise RouterError(
                f"{router.router}: {router.problem}{detail}. Fix the router, or name another."
            )

    def skills_of(self, router: RouterResult) -> list[SkillResult]:
        return [skill for skill in self.skills if skill.router == router.router]

    def junit(self) -> bytes:
        """The verdicts as JUnit XML."""
        return junit_xml(_junit_suites(self))


def build_report(
    runs: Sequence[RouterRun],
    without_fixture: list[str],
    swept: list[str] | None,
    workspace: Workspace,
) -> TriggerReport:
    """Build the report, and warn of anything that makes its verdicts less reliable."""
    names = [run.router for run in runs]
    # Two commands that run the same program have the same name, so they are numbered.
    labels = [f"{name} #{n}" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]
    labelled = list(zip(labels, runs, strict=True))
    skills = [skill_result(own, label, workspace) for label, run in labelled for own in run.suites]
    report = TriggerReport(
        passed=all(run.passed for run in runs),
        routers=tuple(router_result(run, label, workspace) for label, run in labelled),
        skills=tuple(skills),
        without_fixture=without_fixture,
        swept=swept,
        outcomes=[outcome for skill in skills for outcome in _outcomes_of(skill)],
    )
    workspace.warn(*_warnings(report))
    return report


def _outcomes_of(skill: SkillResult) -> Iterator[Outcome]:
    outcome = partial(
        Outcome, skill.skill_id, router=skill.router, is_advisory=not skill.is_production
    )
    if skill.error:
        yield outcome("fixture", WHOLE_FILE, "error", reason=skill.error, details=(skill.error,))
    advice = tuple(advice_lines(skill.advice))
    for row in skill.rows:
        is_explained = row.failed or row.has_warning
        yield outcome(
            row.phrase,
            expects(row.is_positive, row.expected_skill),
            stored_verdict(row.verdict, counts_as_failure=row.failed),
            min_confidence=row.min_confidence,
            reason=row.reason or "",
            details=tuple(explain(skill, row)) if is_explained else (),
            advice=advice if is_explained else (),
            is_expected_to_fail=row.picked_as_misroute,
        )


def _warnings(report: TriggerReport) -> Iterator[str]:
    for router in report.routers:
        if router.agent and router.agent.nothing_triggered:
            yield (
                f"{router.router}: no skill triggered in any run, so the set-up may be at fault "
                "rather than the descriptions. Check that the CLI and its model use skills when "
                "run by hand."
            )
    is_stopped = any(router.cli_error for router in report.routers)
    paths = defaultdict(list)
    for skill in report.skills:
        is_swept = skill.path in (report.swept or ())
        for warning in skill.warnings:
            if not (is_swept and warning.code == "other_classifier_version"):
                paths[warning].append(skill.path)
    for warning, own in paths.items():  # a new classifier concerns every fixture at once
        places = own if len(own) <= _MAX_REPEATS else [f"{own[0]} and {len(own) - 1:,} more"]
        yield from (f"{place}: {warning}" for place in places)
    for skill in report.skills:
        if skill.failed and not skill.is_production and not is_stopped:
            yield f"{skill.skill_id} fails, but is a draft, so the run can pass."


def _junit_suites(report: TriggerReport) -> Iterator[JUnitSuite]:
    outcomes = iter(report.outcomes)
    for router in report.routers:
        suffix = f" [{router.router}]" if len(report.routers) > 1 else ""
        for skill in report.skills_of(router):
            suite = JUnitSuite(skill.skill_id + suffix)
            if skill.error:
                suite.add_outcome("fixture", next(outcomes))
            for row in skill.rows:
                name = f"{'positive' if row.is_positive else 'negative'}: {row.phrase}"
                add_output(suite.add_outcome(name, next(outcomes)), [counts_text(row)])
            add_output(suite.element, [*score_lines(skill.scores), *advice_lines(skill.advice)])
            yield suite
        if router.problem:
            suite = JUnitSuite(f"trigmine{suffix}")
            suite.add("run", "error", router.problem)
            yield suite
