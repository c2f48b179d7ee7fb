"""Runs as plain, masked data: the --json object, and JUnit XML made from it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from authoring.fixtures.document import FixtureRow
from authoring.json_output import Json, with_schema
from authoring.routers.answers import RouterError
from authoring.state.baseline import Baseline, description_digest
from authoring.state.outcomes import Outcome, trigger_outcomes
from authoring.testing.advice import advice_for, advice_lines
from authoring.testing.judging import JudgedRow, RouterRun, SetRow, SuiteRun
from authoring.testing.junit import JUnitSuite, add_output, junit_xml
from authoring.wording import percent, plural
from authoring.workspace import Workspace

MISMATCH = "classifier_routing_mismatch"  # the convention's code for a row that fails
_LONGEST_REASON = 300
_MOST_REPEATS = 3  # of one warning


@dataclass(frozen=True, slots=True)
class TriggerReport:
    """What `Project.test` found."""

    passed: bool
    routers: list[Json]  # the totals of each
    skills: list[Json]  # once for each router, with their rows
    without_fixture: list[str]
    outcomes: list[Outcome]  # the rows again, as a baseline sees them
    has_baseline: bool = False
    swept: list[str] | None = None  # the fixtures whose classifier_version was set

    def to_dict(self) -> Json:
        names = ("passed", "routers", "skills", "without_fixture")
        fields = {name: getattr(self, name) for name in names}
        if self.has_baseline:
            shifts = ("fixed", "broken", "still_failing", "failing", "rerouted")
            fields["baseline"] = {shift: self._listed(shift) for shift in shifts}
        return with_schema(fields | ({} if self.swept is None else {"swept": self.swept}))

    def against(self, baseline: Baseline) -> "TriggerReport":
        """It passes unless something broke, or a router gave no verdicts."""
        outcomes = baseline.compare("triggers", self.outcomes)
        passed = not any(one.blocks for one in outcomes) and not any(map(problem_of, self.routers))
        return replace(self, passed=passed, outcomes=outcomes, has_baseline=True)

    def require_verdicts(self) -> None:
        for router in self.routers:
            if not (problem := problem_of(router)):
                continue
            rows = (row for skill in self.skills_of(router) for row in skill["rows"])
            cause = next((row["reason"] for row in rows), None)
            detail = "" if router.get("cli_error") or not cause else f" ({cause})"
            raise RouterError(
                f"{router['router']}: {problem}{detail}. Mend the router, or name another."
            )

    def _listed(self, shift: str) -> list[Json]:
        tests = dict.fromkeys((one.skill, one.name) for one in self.outcomes if one.shift == shift)
        return [{"skill": skill, "phrase": phrase} for skill, phrase in tests]

    def skills_of(self, router: Json) -> list[Json]:
        return [skill for skill in self.skills if skill["router"] == router["router"]]

    def junit(self) -> bytes:
        """The verdicts as JUnit XML."""
        return junit_xml(_junit_suites(self))


@dataclass(frozen=True, slots=True)
class ScenarioReport:
    """What `Project.scenario` or `Project.compare` found. All of it is masked."""

    passed: bool
    routers: list[Json]
    skill: str | None = None  # the one that was compared

    def to_dict(self) -> Json:
        compared = {"skill": self.skill} if self.skill else {}
        return with_schema({**compared, "passed": self.passed, "routers": self.routers})


class RunsInterrupted(KeyboardInterrupt):
    """Ctrl-C, with the report on the runs that were finished, and paid for, before it."""

    def __init__(self, report: ScenarioReport) -> None:
        super().__init__()
        self.report = report


def build_report(
    runs: Sequence[RouterRun], bare: list[str], swept: list[str] | None, workspace: Workspace
) -> TriggerReport:
    """Also warns of whatever puts the verdicts in doubt."""
    names = [run.router for run in runs]
    # Two commands with one program have one name.
    labels = [f"{name} #{n}" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]
    labelled = list(zip(labels, runs, strict=True))
    skills = [_skill(own, label, workspace) for label, run in labelled for own in run.suites]
    report = TriggerReport(
        passed=all(run.passed for run in runs),
        routers=[_router(run, label, workspace.masker.mask) for label, run in labelled],
        skills=skills,
        without_fixture=bare,
        swept=swept,
        outcomes=[outcome for skill in skills for outcome in _explained_outcomes(skill)],
    )
    workspace.warn(*_doubts(report))
    return report


def problem_of(router: Json) -> str | None:
    """Why its run cannot pass, whatever the verdicts."""
    return router.get("cli_error") or (None if router["tested"] else "nothing was tested")


def _explained_outcomes(skill: Json) -> Iterator[Outcome]:
    advice = tuple(advice_lines(skill["advice"]))
    for outcome in trigger_outcomes([skill]):
        if outcome.record and (outcome.failed or (outcome.verdict == "pass" and outcome.reason)):
            outcome = replace(outcome, details=tuple(explain(skill, outcome.record)), advice=advice)
        yield outcome


def _doubts(report: TriggerReport) -> Iterator[str]:
    for router in report.routers:
        if router.get("nothing_triggered"):
            yield (
                f"{router['router']}: no skill triggered in any run, so the set-up may be at fault "
                "rather than the descriptions. Check that the CLI and its model use skills when "
                "run by hand."
            )
    is_stopped = any(router.get("cli_error") for router in report.routers)
    paths = defaultdict(list)
    for skill in report.skills:
        for warning in skill["warnings"]:
            if not (skill["path"] in (report.swept or ()) and "classifier_version" in warning):
                paths[warning].append(skill["path"])
    for warning, own in paths.items():  # a new classifier concerns every fixture at once
        places = own if len(own) <= _MOST_REPEATS else [f"{own[0]} and {len(own) - 1:,} more"]
        yield from (f"{place}: {warning}" for place in places)
    for skill in report.skills:
        if skill["failed"] and not skill["is_production"] and not is_stopped:
            yield f"{skill['skill_id']} fails, but is a draft, so the run can pass."


def _router(run: RouterRun, label: str, mask: Callable[[str], str]) -> Json:
    verdicts = Counter[str](row.verdict for row in run.rows)
    counts = {verdict: verdicts[verdict] for verdict in ("pass", "fail", "error", "unknown")}
    record = {"router": label, "passed": run.passed, "tested": run.tested, "counts": counts}
    if run.agent_runs:
        routes = [route for runs in run.agent_runs for route in runs.answered]
        record["unavailable"] = verdicts["unavailable"]
        record["cli_error"] = run.cli_error and mask(run.cli_error)
        record["nothing_triggered"] = bool(routes) and not any(routes)
    return record


def _skill(run: SuiteRun, router: str, workspace: Workspace) -> Json:
    suite, mask, failures = run.suite, workspace.masker.mask, run.failures
    path, folder = map(workspace.show_path, (suite.path, suite.skill.folder))
    record = {
        "skill_id": suite.skill.id,
        "classifier_version": run.classifier_version,
        "description_digest": description_digest(suite.skill),
        "passed": run.passed,
        "failed": run.failed,
        "is_production": suite.skill.is_production,
        "router": router,
        "path": path,
        "error": suite.error and suite.error.replace(str(suite.skill.folder), folder),
        "warnings": list(run.warnings),
        "rows": [_row(row, row in failures, workspace) for row in run.rows],
        "advice": advice_for(run, workspace),
    }
    if any(row.answer.runs for row in run.rows):
        record |= _scores(run, mask)
        record["results_file"] = workspace.show_path(suite.results_path(router))
    return record


def _row(row: JudgedRow, failed: bool, workspace: Workspace) -> Json:
    expected, decision, mask = row.expected, row.answer.decision, workspace.masker.mask
    bullet = expected if isinstance(expected, FixtureRow) else None
    result, evidence = None, {}
    if decision and row.verdict in ("pass", "fail"):
        chosen, skills = row.routed_to and mask(row.routed_to), list(map(mask, decision.skills))
        result = {"skill_id": chosen, "confidence": decision.confidence, "skills": skills}
    if note := bullet.attribution if bullet else None:
        evidence = {"weeks": "..".join(note.weeks), "requests": note.requests, "users": note.users}
    record: Json = {
        "phrase": mask(expected.phrase),
        "expected_skill": expected.route and mask(expected.route),
        "is_positive": expected.is_positive,
        "classifier_result": result,
        "passed": row.verdict == "pass",
        "failed": failed,
        "verdict": row.verdict,
        "reason": row.reason and mask(row.reason)[:_LONGEST_REASON],
        "source": note and note.source and mask(note.source),
        "evidence": {name: value for name, value in evidence.items() if value},
        "line": bullet and bullet.line,
        "code": MISMATCH if row.verdict == "fail" else None,
        "min_confidence": expected.min_confidence,
        "picked_as_misroute": row.was_picked_as_misroute,
    }
    if isinstance(expected, SetRow):
        record |= {"item": expected.number, "path": workspace.show_path(expected.path)}
    if runs := row.answer.runs:
        routes = [None if route is None else list(map(mask, route)) for route in runs.routes]
        record |= {**runs.tally(expected.skill), "passing_runs": row.passing_runs, "routes": routes}
    return record


def _scores(run: SuiteRun, mask: Callable[[str], str]) -> Json:
    """Counted in phrases with a verdict. A tie counts against the skill, on either side."""
    skill = run.suite.skill.id
    rows = [row for row in run.rows if row.verdict in ("pass", "fail")]
    positives = [row for row in rows if row.expected.is_positive]
    misses = [row for row in positives if row.verdict == "fail"]
    hits = len(positives) - len(misses)
    strays = sum(not row.expected.is_positive and _fired_in_half(row, skill) for row in rows)
    return {
        "precision": hits / (hits + strays) if hits + strays else None,
        "recall": hits / len(positives) if positives else None,
        "true_positives": hits,
        "false_positives": strays,
        "false_negatives": len(misses),
        "misses": [
            {"phrase": mask(row.expected.phrase), "taken_by": _takers(row, skill, mask)}
            for row in misses
        ],
    }


def _fired_in_half(row: JudgedRow, skill: str) -> bool:
    assert row.answer.runs
    routes = row.answer.runs.answered
    return 2 * sum(skill in route for route in routes) >= len(routes)


def _takers(row: JudgedRow, skill: str, mask: Callable[[str], str]) -> list[Json]:
    """What fired in the runs where the skill did not, most often first; None for nothing."""
    assert row.answer.runs
    lost = [route for route in row.answer.runs.answered if skill not in route]
    takers = Counter(taker for route in lost for taker in route or [None])
    return [{"skill": name and mask(name), "runs": runs} for name, runs in takers.most_common()]


def explain(skill: Json, row: Json) -> list[str]:
    """Expected, got, and where the phrase came from."""
    expected = row["expected_skill"] or f"not {skill['skill_id']}"
    got = row["reason"]
    if "routes" in row and row["classifier_result"]:
        got = f"{_routes_text(row['routes'])} ({got})"
    elif result := row["classifier_result"]:
        confidence = "" if result["confidence"] is None else f" at {result['confidence']:g}"
        got = f"{', '.join(result['skills']) or 'no route'}{confidence} ({got})"
    facts = [f"{name}: {value}" for name, value in row["evidence"].items()]
    source = "; ".join([row["source"] or "not recorded", *facts])
    place = f":{row['line']}" if row["line"] else f", item {row['item']}"
    return [
        f"expected: {expected}",
        f"got:      {got}",
        f"source:   {source}",
        f"at:       {row.get('path', skill['path'])}{place}",
    ]


def counts_text(row: Json) -> str:
    """As in `2 of 3 runs passed, fired in 2`. Empty unless an agent's runs gave the verdict."""
    if "routes" not in row or not row["classifier_result"]:
        return ""
    late = f", {count} timed out" if (count := row["routes"].count(None)) else ""
    total = plural(row["total_runs"], "run")
    return f"{row['passing_runs']} of {total} passed, fired in {row['trigger_count']}{late}"


def score_lines(skill: Json) -> list[str]:
    if "recall" not in skill:
        return []
    hits = skill["true_positives"]

    def share(name: str, wrong: int) -> str:
        counts = f" ({hits:,} of {hits + wrong:,})" if hits + wrong else ""
        return f"{name} {percent(skill[name])}{counts}"

    precision = share("precision", skill["false_positives"])
    lines = [f"{precision}, {share('recall', skill['false_negatives'])}"]
    for miss in skill["misses"]:
        takers = (
            f"{t['skill'] or 'no skill'} in {plural(t['runs'], 'run')}" for t in miss["taken_by"]
        )
        lines.append(f'missed "{miss["phrase"]}": taken by {", ".join(takers)}')
    return lines


def _routes_text(routes: list[list[str] | None]) -> str:
    counts = Counter(" + ".join(route) or "no skill" for route in routes if route is not None)
    return ", ".join(f"{name} in {plural(runs, 'run')}" for name, runs in counts.most_common())


def _junit_suites(report: TriggerReport) -> Iterator[JUnitSuite]:
    by_suite = defaultdict(list)
    for outcome in report.outcomes:
        by_suite[outcome.router, outcome.skill].append(outcome)
    for router in report.routers:
        suffix = f" [{router['router']}]" if len(report.routers) > 1 else ""
        for skill in report.skills_of(router):
            suite = JUnitSuite(skill["skill_id"] + suffix)
            for outcome in by_suite.pop((router["router"], skill["skill_id"]), ()):
                if row := outcome.record:
                    name = f"{'positive' if row['is_positive'] else 'negative'}: {row['phrase']}"
                    add_output(suite.add_outcome(name, outcome), [counts_text(row)])
                else:
                    suite.add_outcome(outcome.name, outcome)
            add_output(suite.element, [*score_lines(skill), *advice_lines(skill["advice"])])
            yield suite
        if problem := problem_of(router):
            suite = JUnitSuite(f"trigmine{suffix}")
            suite.add("run", "error", problem)
            yield suite
