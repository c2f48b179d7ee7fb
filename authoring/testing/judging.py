"""One router's run over some skills: ask once for each phrase, then judge every row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from authoring.catalog.skills import Catalog, FixtureTest, Skill
from authoring.catalog.trigger_sets import TriggerQuery, TriggerSet
from authoring.fixtures.document import DEFAULT_MIN_CONFIDENCE
from authoring.routers.answers import AgentRuns, Router, RouterAnswer
from miner.errors import Diagnostic
from miner.records import Decision, Expectation, failure_of, match_of


@dataclass(frozen=True, slots=True, kw_only=True)
class SetRow(TriggerQuery):
    """A query of the trigger set at `path`."""

    path: Path


SuiteRow = FixtureTest | SetRow


def exact_phrase(row: SuiteRow) -> str:
    """What a router that `takes_unmasked` is sent. Only a fixture's phrase goes as written."""
    return row.unmasked_phrase if isinstance(row, FixtureTest) else row.phrase


@dataclass(frozen=True, slots=True)
class Suite:
    """The rows to run for one skill."""

    skill: Skill
    path: Path  # of the fixture, or else of the first trigger set
    rows: tuple[SuiteRow, ...]
    error: Diagnostic | None = None  # why a file gave no rows

    def results_path(self, agent: str) -> Path:
        return self.skill.folder / "evals" / "workspace" / "trigger-results" / f"{agent}.json"


def fixture_suite(skill: Skill) -> Suite:
    rows = () if skill.why_unloaded else skill.rows
    return Suite(skill, skill.fixture_path, rows, None if rows else _why_empty(skill))


def catalog_suites(catalog: Catalog, *, strict: bool = False) -> list[Suite]:
    """A suite for each skill that has a fixture.

    A router answers with a name, so the fixture of a skill hidden by a duplicate name cannot be
    run. With `strict` that is an error, unless it is a copy of the fixture that is run.
    """
    unloaded = (s for s in catalog.unloaded if not s.is_from_agent and s.id not in catalog.skills)
    suites = [fixture_suite(s) for s in (*catalog.skills.values(), *unloaded) if s.has_fixture]
    for skill in (s for s in catalog.hidden if strict and s.has_fixture):
        used = catalog.skills[skill.id].fixture
        if not (used and skill.fixture and used.text == skill.fixture.text):
            why = "not run, because another skill has the same name. Rename one of the two folders."
            error = Diagnostic("duplicate_name", why, skill.fixture_path)
            suites.append(Suite(skill, skill.fixture_path, (), error))
    return suites


def set_suite(skill: Skill, found: TriggerSet) -> Suite:
    if skill.why_unloaded:
        return fixture_suite(skill)
    floor = skill.fixture.min_confidence if skill.fixture else DEFAULT_MIN_CONFIDENCE
    rows = tuple(
        SetRow(
            skill.id,
            q.phrase,
            q.is_positive,
            q.target,
            floor,
            number=q.number,
            id=q.id,
            unmasked_phrase=q.unmasked_phrase,
            path=found.path,
        )
        for q in found.queries
    )
    error = None if rows else Diagnostic("no_phrases", "holds no queries. Add some.", found.path)
    return Suite(skill, found.path, rows, error)


def joined(first: Suite, second: Suite) -> Suite:
    """Merge two suites, skipping rows that `first` has, as in a set exported from its fixture."""
    held = {(row.phrase, row.is_positive) for row in first.rows}
    more = (row for row in second.rows if (row.phrase, row.is_positive) not in held)
    return replace(first, rows=(*first.rows, *more), error=first.error or second.error)


def phrases_of(suites: Iterable[Suite]) -> list[str]:
    """The distinct phrases of the suites. A phrase that several skills share appears once."""
    return list(dict.fromkeys(row.phrase for suite in suites for row in suite.rows))


def _why_empty(skill: Skill) -> Diagnostic:
    if skill.why_unloaded:
        return Diagnostic("skill_not_loaded", skill.why_unloaded, skill.path)
    if skill.fixture_error:
        return skill.fixture_error
    if skill.fixture:
        message = f"holds no phrases. Add some: trigmine suggest {skill.id}"
        return Diagnostic("no_phrases", message, skill.fixture_path)
    message = f"there is no such file. Start it: trigmine init {skill.id}"
    return Diagnostic("fixture_missing", message, skill.fixture_path)


RowVerdict = Literal["pass", "fail", "error", "unknown", "unavailable"]


@dataclass(frozen=True, slots=True)
class JudgedRow:
    expected: SuiteRow
    answer: RouterAnswer
    verdict: RowVerdict
    reason: str | None = None  # on a pass, this is a warning
    passing_runs: int = 0  # only for an agent

    @property
    def was_picked_as_misroute(self) -> bool:
        """Whether the row's note shows that it already failed when it was picked from the logs."""
        note = self.expected.attribution if isinstance(self.expected, FixtureTest) else None
        if not (note and note.route and note.source.startswith("obs")):
            return False
        logged = Decision(() if note.route == "none" else (note.route,))
        # A note records no confidence, so a row that fails on its logged route is taken to have
        # failed when it was picked too.
        fails_as_logged = self.verdict == "fail" and self.routed_to == logged.route
        return fails_as_logged or failure_of(self.expected, logged) is not None

    @property
    def routed_to(self) -> str | None:
        """The chosen skill. If several fired, it is the expected one when that is among them."""
        decision = self.answer.decision or Decision()
        return match_of(self.expected.route, decision.skills) or decision.route


def judge(expected: SuiteRow, answer: RouterAnswer, *, strict: bool = False) -> JudgedRow:
    if answer.error is not None:
        return JudgedRow(expected, answer, "error", answer.error)
    if answer.decision is None:
        return JudgedRow(expected, answer, "unknown", "not in the logs")
    if answer.runs is None:
        return JudgedRow(expected, answer, *_verdict(expected, answer.decision, strict))
    runs = [_verdict(expected, Decision(fired), strict) for fired in answer.runs.answered]
    return JudgedRow(expected, answer, *_majority(runs))


def _verdict(row: Expectation, decision: Decision, strict: bool) -> tuple[RowVerdict, str | None]:
    match failure_of(row, decision):
        case "came here":
            return "fail", "a negative routed here"
        case "went astray":
            return "fail", "routed elsewhere" if decision.skills else "routed nowhere"
        case "low confidence":
            return "fail", f"confidence is under min_confidence {row.min_confidence:g}"
    # A prose target, or none at all, only says "not here".
    if isinstance(row, FixtureTest) and row.is_marked_none and decision.skills:
        return "fail" if strict else "pass", "marked → none, but routed to another skill"
    return "pass", None


def _majority(runs: list[tuple[RowVerdict, str | None]]) -> tuple[RowVerdict, str | None, int]:
    """More than half of the answered runs must pass, each by the rules for a single answer."""
    if not runs:
        return "unavailable", "every run timed out", 0
    passes = sum(own == "pass" for own, _ in runs)
    verdict: RowVerdict = "pass" if 2 * passes > len(runs) else "fail"
    reason = Counter(why for own, why in runs if own == verdict).most_common(1)[0][0]
    return verdict, f"a tie: {reason}" if 2 * passes == len(runs) else reason, passes


@dataclass(frozen=True, slots=True)
class SuiteRun:
    suite: Suite
    rows: tuple[JudgedRow, ...]
    warnings: tuple[Diagnostic, ...]
    strict: bool

    @property
    def classifier_version(self) -> str:
        fixture = self.suite.skill.fixture
        return (fixture and fixture.classifier_version) or "unknown"

    @property
    def failures(self) -> list[JudgedRow]:
        tolerated = ("pass",) if self.strict else ("pass", "unknown", "unavailable")
        return [row for row in self.rows if row.verdict not in tolerated]

    @property
    def failed(self) -> bool:
        return bool(self.suite.error or self.failures)

    @property
    def passed(self) -> bool:
        """A skill whose phrases are all unknown has neither passed nor failed."""
        return not self.failed and any(row.verdict == "pass" for row in self.rows)


@dataclass(frozen=True, slots=True)
class RouterRun:
    router: str
    suites: tuple[SuiteRun, ...]
    versions: frozenset[str]  # of the router

    @property
    def rows(self) -> list[JudgedRow]:
        return [row for run in self.suites for row in run.rows]

    @property
    def tested(self) -> int:
        return sum(row.verdict in ("pass", "fail") for row in self.rows)

    @property
    def agent_runs(self) -> list[AgentRuns]:
        """Empty unless the router is an agent."""
        return [row.answer.runs for row in self.rows if row.answer.runs]

    @property
    def cli_error(self) -> str | None:
        """Why an agent's runs stopped. Unlike a failed test, this fails the run even for drafts."""
        answers = (row.answer for row in self.rows)
        return next((answer.error for answer in answers if answer.runs and answer.error), None)

    @property
    def passed(self) -> bool:
        is_blocked = any(run.failed and run.suite.skill.is_production for run in self.suites)
        return self.tested > 0 and not is_blocked and not self.cli_error


def run_suites(
    suites: Sequence[Suite],
    router: Router,
    *,
    strict: bool = False,
    version: str | None = None,
    default_version: str | None = None,
) -> RouterRun:
    """The router's version is `version`, else the one it reports, else `default_version`."""
    ordered = sorted(suites, key=lambda suite: suite.skill.id)

    def sent(row: SuiteRow) -> str:
        return exact_phrase(row) if router.takes_unmasked else row.phrase

    phrases = list(dict.fromkeys(sent(row) for suite in ordered for row in suite.rows))
    answers = dict(zip(phrases, router.ask(phrases), strict=True)) if phrases else {}
    answered = {answer.version for answer in answers.values() if answer.version}
    versions = {version} if version else answered or set(filter(None, [default_version]))

    def run(suite: Suite) -> SuiteRun:
        rows = tuple(judge(row, answers[sent(row)], strict=strict) for row in suite.rows)
        is_fixture = rows and isinstance(suite.rows[0], FixtureTest)
        warnings = tuple(_warnings(suite.skill, versions, rows)) if is_fixture else ()
        return SuiteRun(suite, rows, warnings, strict)

    return RouterRun(router.name, tuple(map(run, ordered)), frozenset(versions))


def _warnings(skill: Skill, versions: set[str], rows: Sequence[JudgedRow]) -> Iterator[Diagnostic]:
    assert skill.fixture
    written_for = skill.fixture.classifier_version
    if written_for and (others := sorted(versions - {written_for})):
        is_major = written_for.split(".")[0] != others[-1].split(".")[0]
        hint = " If it passes, `trigmine test --sweep` records that." if is_major else ""
        message = f"written for classifier_version {written_for}, but run on {', '.join(others)}."
        yield Diagnostic("other_classifier_version", message + hint)
    # A misspelt heading drops its whole list, and the other half would pass without a warning.
    if not (skill.fixture.positives and skill.fixture.negatives):
        kind = "negative" if skill.fixture.positives else "positive"
        message = f"no {kind}s were found, so none was tested. Add some, or check their heading."
        yield Diagnostic("list_missing", message)
    decisions = (row.answer.decision for row in rows)
    if skill.fixture.block is None and any(d and d.confidence is not None for d in decisions):
        message = f"no frontmatter, so min_confidence is {skill.fixture.min_confidence:g}."
        yield Diagnostic("frontmatter_missing", message)
    if (declared := skill.fixture.frontmatter.get("skill_id", skill.id)) not in skill.names:
        message = f"skill_id is {declared!r}, but the folder's name is what was tested."
        yield Diagnostic("skill_id_invalid", message)
