"""Lint rules that a fixture exists, has valid settings, and reads the same to other programs."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from authoring.catalog.skills import Skill
from authoring.files import BOM, split_lines
from authoring.fixtures.document import CONFLICT, Fixture, FixtureRow
from authoring.fixtures.frontmatter import SEMVER, to_fraction
from authoring.fixtures.plain import PlainRow, plain_row, read_plain
from authoring.git import marker_line
from authoring.lint.findings import FIXTURE, Problem, rule
from authoring.lint.scope import Scope


@rule(FIXTURE, "error", "Start one with `trigmine init SKILL`.")
def fixture_missing(scope: Scope) -> Iterator[Problem]:
    for skill in scope.skills:
        if skill.needs_fixture and not skill.has_fixture:
            yield Problem(skill.fixture_path, 1, "the file does not exist")


@rule(FIXTURE, "error", "Fix the file; none of its phrases can be tested until then.")
def fixture_unreadable(scope: Scope) -> Iterator[Problem]:
    for skill in scope.skills:
        if skill.fixture_error and skill.fixture_error.code != "merge_conflict":
            yield Problem.of(skill.fixture_error)


@rule(FIXTURE, "error", "Resolve it. `trigmine lint --fix` does, if both sides only added bullets.")
def merge_conflict(scope: Scope) -> Iterator[Problem]:
    for skill, page in scope.pages:
        if skill.fixture_error and skill.fixture_error.code == "merge_conflict":
            yield replace(Problem.of(skill.fixture_error), message=CONFLICT)
        if "<<<<<<< " in page.text and (line := marker_line(split_lines(page.prose))):
            yield Problem(page.path, line, CONFLICT)


@rule(FIXTURE, "error", "Save the file as UTF-8.")
def fixture_encoding(scope: Scope) -> Iterator[Problem]:
    for fixture in scope.fixtures:
        if fixture.encoding != "utf-8":
            yield Problem(fixture.path, 1, f"other programs cannot read {fixture.encoding.upper()}")


@rule(
    FIXTURE,
    "error",
    "Put skill_id, min_confidence and classifier_version between two '---' lines at the top.",
)
def frontmatter_missing(scope: Scope) -> Iterator[Problem]:
    for fixture in scope.fixtures:
        if fixture.block is None:
            yield Problem(fixture.path, 1, "the file has no frontmatter")


@rule(FIXTURE, "error", "Set skill_id to the name of the skill's folder.")
def skill_id_invalid(scope: Scope) -> Iterator[Problem]:
    for skill in scope.skills:
        names = {skill.folder_name, skill.expected_name, f"{skill.plugin}:{skill.folder_name}"}
        expected = f"the folder's name, {skill.expected_name}"
        yield from _setting(skill, "skill_id", names.__contains__, expected)


@rule(FIXTURE, "error", "Set min_confidence to a number from 0 to 1, such as 0.7.")
def min_confidence_invalid(scope: Scope) -> Iterator[Problem]:
    for skill in _asked_for(scope, "min_confidence"):
        yield from _setting(
            skill,
            "min_confidence",
            lambda text: to_fraction(text) is not None,
            "a number from 0 to 1",
        )


@rule(FIXTURE, "error", "Set classifier_version to the router's version, such as 3.0.0.")
def classifier_version_invalid(scope: Scope) -> Iterator[Problem]:
    for skill in _asked_for(scope, "classifier_version"):
        yield from _setting(skill, "classifier_version", SEMVER.fullmatch, "a semantic version")


def _asked_for(scope: Scope, key: str) -> list[Skill]:
    """An agent has no confidence and no version, so its user may leave these keys out."""
    if not scope.is_for_agent:
        return scope.skills
    return [skill for skill in scope.skills if skill.fixture and key in skill.fixture.frontmatter]


def _setting(
    skill: Skill, key: str, holds: Callable[[str], object], expected: str
) -> Iterator[Problem]:
    if (fixture := skill.fixture) and fixture.block:
        value = str(fixture.frontmatter.get(key, ""))
        if not holds(value):
            message = f"{key} is not {expected}" if value else f"{key} is missing"
            yield Problem(fixture.path, fixture.block.line_of(key), message, value)


@rule(FIXTURE, "error", "Raise min_confidence to the skill's defer_below or above.")
def confidence_relationship_invalid(scope: Scope) -> Iterator[Problem]:
    for skill in scope.skills:
        if (fixture := skill.fixture) and fixture.block and (floor := skill.defer_below):
            declared = to_fraction(fixture.frontmatter.get("min_confidence"))
            if declared is not None and declared < floor:
                message = f"min_confidence {declared} is under the skill's defer_below, {floor}"
                yield Problem(fixture.path, fixture.block.line_of("min_confidence"), message)


@rule(FIXTURE, "warning", "Check that the file is read as you meant it.")
def layout_doubtful(scope: Scope) -> Iterator[Problem]:
    for fixture in scope.fixtures:
        for warning in fixture.warnings:
            if warning.code != "min_confidence_invalid":  # which has a rule of its own
                yield Problem.of(warning)


@rule(FIXTURE, "error", "Run `trigmine lint --fix`; `--diff` shows what it would change.")
def layout_unreadable(scope: Scope) -> Iterator[Problem]:
    for fixture, rows in _plain_readings(scope):
        if rows is None:
            has_mark = fixture.text.startswith(BOM)
            cause = "a byte order mark" if has_mark else "indented or padded frontmatter"
            yield Problem(fixture.path, 1, f"other programs cannot read a fixture with {cause}")


@rule(FIXTURE, "error", 'Run `trigmine lint --fix`, or write `- "phrase" → target` on one line.')
def layout_misread(scope: Scope) -> Iterator[Problem]:
    for fixture, rows in _plain_readings(scope):
        if rows is not None:
            yield from _misread(fixture, Counter(rows))


def _plain_readings(scope: Scope) -> Iterator[tuple[Fixture, list[PlainRow] | None]]:
    """Yield each fixture with the rows that the plain reader finds in it.

    Fixtures that are not UTF-8 or have no frontmatter are skipped, since other rules report them.
    """
    for fixture in scope.fixtures:
        if fixture.encoding == "utf-8" and fixture.block:
            yield fixture, read_plain(fixture.text)


def _misread(fixture: Fixture, unmatched: Counter[PlainRow]) -> Iterator[Problem]:
    reported = {entry.line for entry in fixture.entries if entry.prose_target}
    for section in fixture.sections:
        is_plain = section.level == 2 and section.heading.startswith(("Positive", "Negative"))
        if section.kind in ("positive", "negative") and section.bullets and not is_plain:
            reported.update(bullet.line for bullet in section.bullets)
            message = "other programs do not recognise this heading, and miss its list"
            yield Problem(fixture.path, section.line, message, section.heading)
    for entry in fixture.entries:
        row = PlainRow.of(entry)
        if unmatched[row]:
            unmatched[row] -= 1
        elif entry.line not in reported:
            reported.add(entry.line)
            message = f"other programs misread {_fault(entry)}"
            yield Problem(fixture.path, entry.line, message, entry.bullet.text)
    if extra := +unmatched:
        yield from _taken_for_phrases(fixture, extra)


def _fault(entry: FixtureRow) -> str:
    if entry.bullet.last_line > entry.line:
        return "a wrapped line"
    if entry.comment:
        return "a trailing comment"
    if entry.arrow not in (None, "→"):
        return f"the arrow {entry.arrow}"
    return "this bullet"


def _taken_for_phrases(fixture: Fixture, extra: Counter[PlainRow]) -> Iterator[Problem]:
    """Report bullets in code fences, comments and remarks that the plain reader reads as rows."""
    own = {n for e in fixture.entries for n in range(e.line, e.bullet.last_line + 1)}
    for number, line in enumerate(map(str.strip, split_lines(fixture.text)), 1):
        if number in own or not line.startswith("- "):
            continue
        if any(plain_row(line[2:], is_positive=side) in extra for side in (True, False)):
            message = "other programs read this line as a phrase"
            yield Problem(fixture.path, number, message, line)
