"""One router's run over some skills: ask once for each phrase, then judge every row."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from authoring.project.skill import Skill
from authoring.runner.answers import Answer, Router, Runs
from authoring.runner.judging import Row, Verdict, judge
from authoring.runner.suites import Suite, phrases_of


@dataclass(frozen=True, slots=True)
class SkillRun:
    skill: Skill
    path: Path  # of the fixture or trigger set
    rows: tuple[Row, ...]
    error: str | None  # why the fixture could not be run
    warnings: tuple[str, ...]
    strict: bool

    @property
    def classifier_version(self) -> str:
        return (self.skill.fixture and self.skill.fixture.classifier_version) or "unknown"

    @property
    def failures(self) -> list[Row]:
        spared = ("pass",) if self.strict else ("pass", "unknown", "unavailable")
        return [row for row in self.rows if row.verdict not in spared]

    @property
    def failed(self) -> bool:
        return bool(self.error or self.failures)

    @property
    def passed(self) -> bool:
        """A skill whose phrases are all unknown has neither passed nor failed."""
        return not self.failed and any(row.verdict == "pass" for row in self.rows)


@dataclass(frozen=True, slots=True)
class Run:
    router: str
    skills: tuple[SkillRun, ...]

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(row.verdict for skill in self.skills for row in skill.rows)

    @property
    def tested(self) -> int:
        return self.counts["pass"] + self.counts["fail"]

    @property
    def blocking(self) -> list[SkillRun]:
        return [run for run in self.skills if run.failed and run.skill.is_production]

    @property
    def agent_runs(self) -> list[Runs]:
        """Empty unless the router is an agent."""
        return [row.answer.runs for skill in self.skills for row in skill.rows if row.answer.runs]

    @property
    def cli_error(self) -> str | None:
        """Why an agent's runs stopped. Unlike a failure, it counts for drafts too."""
        answers = (row.answer for skill in self.skills for row in skill.rows)
        return next((answer.error for answer in answers if answer.runs and answer.error), None)

    @property
    def passed(self) -> bool:
        return self.tested > 0 and not self.blocking and not self.cli_error


def run_suites(
    suites: Sequence[Suite],
    router: Router,
    *,
    strict: bool = False,
    version: str | None = None,
    default_version: str | None = None,
) -> Run:
    """The router's version is `version`, else what it answers, else `default_version`."""
    ordered = sorted(suites, key=lambda suite: suite.skill.id)
    phrases = phrases_of(ordered)
    answers = dict(zip(phrases, router.ask(phrases), strict=True)) if phrases else {}
    answered = {answer.version for answer in answers.values() if answer.version}
    versions = {version} if version else answered or set(filter(None, [default_version]))
    return Run(router.name, tuple(_run(suite, answers, versions, strict) for suite in ordered))


def _run(suite: Suite, answers: dict[str, Answer], versions: set[str], strict: bool) -> SkillRun:
    skill = suite.skill
    rows = tuple(
        judge(entry, answers[entry.phrase], skill.id, suite.min_confidence, strict=strict)
        for entry in suite.entries
    )
    warnings = _warnings(skill, versions) if rows and suite.path == skill.fixture_path else ()
    return SkillRun(skill, suite.path, rows, suite.error, tuple(warnings), strict)


def _warnings(skill: Skill, versions: set[str]) -> Iterator[str]:
    assert skill.fixture
    written_for = skill.fixture.classifier_version
    if written_for and (others := sorted(versions - {written_for})):
        yield f"written for classifier_version {written_for}, but run on {', '.join(others)}."
    # A misspelt heading drops its whole list, and the other half would pass unremarked.
    if not (skill.fixture.positives and skill.fixture.negatives):
        kind = "negative" if skill.fixture.positives else "positive"
        yield f"no {kind}s were found, so none was tested. Add some, or check their heading."
    if skill.fixture.block is None:
        yield f"no frontmatter, so min_confidence is {skill.fixture.min_confidence:g}."
    if (declared := skill.fixture.frontmatter.get("skill_id", skill.id)) != skill.id:
        yield f"skill_id is {declared!r}, but the folder's name is what was tested."
