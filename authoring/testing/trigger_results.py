"""What one router did with a skill's tests. The fields are the keys of `test --json`."""

from collections import Counter
from dataclasses import dataclass

from authoring.catalog.skills import FixtureTest
from authoring.json_output import in_json
from authoring.routers.answers import Fired, RunsStatus, RunTally
from authoring.state.baseline import description_digest
from authoring.testing.advice import Advice, advice_for
from authoring.testing.causes import FailureCause, causes_of
from authoring.testing.judging import JudgedRow, RouterRun, RowVerdict, SetRow, SuiteRun
from authoring.workspace import Workspace
from miner.errors import Diagnostic

MISMATCH = "classifier_routing_mismatch"  # the convention's code for a row that fails
_LONGEST_REASON = 300


@dataclass(frozen=True, slots=True)
class ClassifierResult:
    skill_id: str | None  # of several skills, the expected one if it is among them
    confidence: float | None
    skills: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a phrase's note says of its requests in the logs."""

    weeks: str | None = in_json(optional=True, default=None)
    requests: int | None = in_json(optional=True, default=None)
    users: int | None = in_json(optional=True, default=None)


@dataclass(frozen=True, slots=True)
class RowRuns:
    """An agent's runs of one phrase."""

    tally: RunTally = in_json(inline=True)
    passing_runs: int = 0
    routes: tuple[Fired | None, ...] = ()  # None for a run that timed out


@dataclass(frozen=True, slots=True, kw_only=True)
class RowResult:
    phrase: str
    expected_skill: str | None
    is_positive: bool
    classifier_result: ClassifierResult | None  # None without a verdict
    passed: bool
    failed: bool
    verdict: RowVerdict
    reason: str | None  # on a pass, this is a warning
    source: str | None
    evidence: Evidence
    line: int | None  # in the fixture
    code: str | None
    min_confidence: float
    picked_as_misroute: bool
    # For a row of a trigger set: its item number and the set's file.
    item: int | None = in_json(optional=True)
    path: str | None = in_json(optional=True)
    agent: RowRuns | None = in_json(inline=True)

    @property
    def has_warning(self) -> bool:
        return self.passed and bool(self.reason)

    @property
    def runs_status(self) -> RunsStatus | None:
        """Why an agent's runs give no verdict."""
        return self.agent.tally.status if self.agent else None


@dataclass(frozen=True, slots=True)
class TakenBy:
    skill: str | None
    runs: int


@dataclass(frozen=True, slots=True)
class Miss:
    phrase: str
    taken_by: tuple[TakenBy, ...]  # in the runs where the skill did not fire, most often first


@dataclass(frozen=True, slots=True)
class AgentScores:
    """Counts of phrases with a verdict. A tie counts against the skill, positive or negative."""

    precision: float | None
    recall: float | None
    true_positives: int
    false_positives: int
    false_negatives: int
    misses: tuple[Miss, ...]
    results_file: str


@dataclass(frozen=True, slots=True, kw_only=True)
class SkillResult:
    skill_id: str
    classifier_version: str
    description_digest: str
    passed: bool
    failed: bool
    is_production: bool
    router: str
    path: str
    error: str | None  # why a file gave no rows
    warnings: tuple[Diagnostic, ...] = in_json(convert=lambda warnings: list(map(str, warnings)))
    rows: tuple[RowResult, ...]
    advice: tuple[Advice, ...]
    scores: AgentScores | None = in_json(inline=True)


@dataclass(frozen=True, slots=True)
class AgentHealth:
    unavailable: int  # phrases whose every run timed out
    cli_error: str | None
    nothing_triggered: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class VerdictCounts:
    passed: int = in_json("pass")
    failed: int = in_json("fail")
    errors: int = in_json("error")
    unknown: int

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.errors + self.unknown


@dataclass(frozen=True, slots=True)
class RouterResult:
    router: str
    passed: bool
    tested: int
    counts: VerdictCounts
    causes: tuple[FailureCause, ...]
    agent: AgentHealth | None = in_json(inline=True)

    @property
    def cli_error(self) -> str | None:
        return self.agent.cli_error if self.agent else None

    @property
    def problem(self) -> str | None:
        """Why the router's run cannot pass, whatever the verdicts."""
        return self.cli_error or (None if self.tested else "nothing was tested")


def router_result(run: RouterRun, name: str, workspace: Workspace) -> RouterResult:
    verdicts = Counter(row.verdict for row in run.rows)
    counts = VerdictCounts(
        passed=verdicts["pass"],
        failed=verdicts["fail"],
        errors=verdicts["error"],
        unknown=verdicts["unknown"],
    )
    health = None
    if run.agent_runs:
        routes = [route for runs in run.agent_runs for route in runs.answered]
        health = AgentHealth(
            verdicts["unavailable"], run.cli_error, bool(routes) and not any(routes)
        )
    # A phrase that replay has not seen is no failure of the router's, even under --strict.
    failures = (row for suite in run.suites for row in suite.failures if row.verdict != "unknown")
    causes = causes_of(failures, workspace.catalog.skills)
    return RouterResult(name, run.passed, run.tested, counts, causes, health)


def skill_result(run: SuiteRun, router: str, workspace: Workspace) -> SkillResult:
    suite, failures, scores = run.suite, run.failures, None
    if any(row.answer.runs for row in run.rows):
        scores = _scores(run, workspace.show_path(suite.results_path(router)))
    return SkillResult(
        skill_id=suite.skill.id,
        classifier_version=run.classifier_version,
        description_digest=description_digest(suite.skill),
        passed=run.passed,
        failed=run.failed,
        is_production=suite.skill.is_production,
        router=router,
        path=workspace.show_path(suite.path),
        error=workspace.show_diagnostic(suite.error) if suite.error else None,
        warnings=run.warnings,
        rows=tuple(_row_result(row, row in failures, workspace) for row in run.rows),
        advice=advice_for(run, workspace),
        scores=scores,
    )


def _row_result(row: JudgedRow, failed: bool, workspace: Workspace) -> RowResult:
    expected, decision, runs = row.expected, row.answer.decision, row.answer.runs
    note = expected.attribution if isinstance(expected, FixtureTest) else None
    result, evidence = None, Evidence()
    if decision and row.verdict in ("pass", "fail"):
        result = ClassifierResult(row.routed_to, decision.confidence, decision.skills)
    if note:
        evidence = Evidence(
            "..".join(note.weeks) or None, note.requests or None, note.users or None
        )
    return RowResult(
        phrase=expected.phrase,
        expected_skill=expected.route,
        is_positive=expected.is_positive,
        classifier_result=result,
        passed=row.verdict == "pass",
        failed=failed,
        verdict=row.verdict,
        reason=row.reason and row.reason[:_LONGEST_REASON],
        source=note.source if note else None,
        evidence=evidence,
        line=expected.line if isinstance(expected, FixtureTest) else None,
        code=MISMATCH if row.verdict == "fail" else None,
        min_confidence=expected.min_confidence,
        picked_as_misroute=row.was_picked_as_misroute,
        item=expected.number if isinstance(expected, SetRow) else None,
        path=workspace.show_path(expected.path) if isinstance(expected, SetRow) else None,
        agent=RowRuns(runs.tally(expected.skill), row.passing_runs, runs.routes) if runs else None,
    )


def _scores(run: SuiteRun, results_file: str) -> AgentScores:
    skill = run.suite.skill.id
    rows = [row for row in run.rows if row.verdict in ("pass", "fail")]
    positives = [row for row in rows if row.expected.is_positive]
    misses = [row for row in positives if row.verdict == "fail"]
    hits = len(positives) - len(misses)
    wrong = sum(not row.expected.is_positive and _fired_in_half(row, skill) for row in rows)
    return AgentScores(
        precision=hits / (hits + wrong) if hits + wrong else None,
        recall=hits / len(positives) if positives else None,
        true_positives=hits,
        false_positives=wrong,
        false_negatives=len(misses),
        misses=tuple(Miss(row.expected.phrase, _taken_by(row, skill)) for row in misses),
        results_file=results_file,
    )


def _fired_in_half(row: JudgedRow, skill: str) -> bool:
    assert row.answer.runs
    routes = row.answer.runs.answered
    return 2 * sum(skill in route for route in routes) >= len(routes)


def _taken_by(row: JudgedRow, skill: str) -> tuple[TakenBy, ...]:
    assert row.answer.runs
    lost = [route for route in row.answer.runs.answered if skill not in route]
    takers = Counter(taker for route in lost for taker in route or [None])
    return tuple(TakenBy(name, runs) for name, runs in takers.most_common())
