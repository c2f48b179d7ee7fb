"""One router's run over some skills: ask once for each phrase, then judge every row."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from authoring.project.skill import Skill
from authoring.runner.answers import Answer, Router
from authoring.runner.judging import Row, Verdict, judge


@dataclass(frozen=True, slots=True)
class SkillRun:
    skill: Skill
    rows: tuple[Row, ...]
    error: str | None  # why the fixture could not be run
    warnings: tuple[str, ...]
    strict: bool

    @property
    def classifier_version(self) -> str:
        return (self.skill.fixture and self.skill.fixture.classifier_version) or "unknown"

    @property
    def failures(self) -> list[Row]:
        spared = ("pass",) if self.strict else ("pass", "unknown")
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
    def passed(self) -> bool:
        return self.tested > 0 and not self.blocking


def has_fixture(skill: Skill) -> bool:
    return bool(skill.fixture or skill.fixture_error)


def run_skills(
    skills: Iterable[Skill],
    router: Router,
    *,
    strict: bool = False,
    version: str | None = None,
    default_version: str | None = None,
) -> Run:
    """The router's version is `version`, else what it answers, else `default_version`."""
    ordered = sorted(skills, key=lambda skill: skill.id)
    entries = (entry for skill in ordered if skill.fixture for entry in skill.fixture.entries)
    phrases = list(dict.fromkeys(entry.phrase for entry in entries))
    answers = dict(zip(phrases, router.ask(phrases), strict=True)) if phrases else {}
    answered = {answer.version for answer in answers.values() if answer.version}
    versions = {version} if version else answered or set(filter(None, [default_version]))
    return Run(router.name, tuple(_run(skill, answers, versions, strict) for skill in ordered))


def _run(skill: Skill, answers: dict[str, Answer], versions: set[str], strict: bool) -> SkillRun:
    fixture = skill.fixture
    if fixture is None or not fixture.entries:
        return SkillRun(skill, (), _why_not_run(skill), (), strict)
    rows = tuple(
        judge(entry, answers[entry.phrase], skill.id, fixture.min_confidence, strict=strict)
        for entry in fixture.entries
    )
    return SkillRun(skill, rows, None, tuple(_warnings(skill, versions)), strict)


def _why_not_run(skill: Skill) -> str:
    if skill.fixture_error:
        return skill.fixture_error
    if skill.fixture:
        return f"{skill.fixture_path}: holds no phrases. Add some: trigmine suggest {skill.id}"
    return f"{skill.fixture_path}: there is no such file. Start it: trigmine init {skill.id}"


def _warnings(skill: Skill, versions: set[str]) -> Iterator[str]:
    assert skill.fixture
    written_for = skill.fixture.classifier_version
    if written_for and (others := sorted(versions - {written_for})):
        yield f"written for classifier_version {written_for}, but run on {', '.join(others)}."
    if skill.fixture.block is None:
        yield f"no frontmatter, so min_confidence is {skill.fixture.min_confidence:g}."
    if (declared := skill.fixture.frontmatter.get("skill_id", skill.id)) != skill.id:
        yield f"skill_id is {declared!r}, but the folder's name is what was tested."
