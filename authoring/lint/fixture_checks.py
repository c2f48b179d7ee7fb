"""Rule FM-113 for one skill's fixture."""

import re
from collections.abc import Callable, Iterator

from authoring.fixtures.attribution import parse_note
from authoring.fixtures.document import Entry, Fixture
from authoring.fixtures.encoding import split_lines
from authoring.fixtures.frontmatter import to_fraction
from authoring.fixtures.rules import DUPLICATE_DISTANCE, MAX_PHRASE_LENGTH, are_paraphrase_distinct
from authoring.lint.across import wording
from authoring.lint.findings import Problem, from_message, key_line
from authoring.lint.layout import check_layout
from authoring.lint.names import SkillNames
from authoring.project.skill import Skill
from authoring.terminal import plural
from miner.text.credentials import NAMED_CREDENTIALS, RANDOM_TOKEN

_NUMBER = r"(?:0|[1-9][0-9]*)"
_LABELS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_SEMVER = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_LABELS})?(?:\+{_LABELS})?")
# Narrow, because users do type "fix the <div>", "List<ITEM>" and "remove the TODO comments".
_PLACEHOLDER = re.compile(
    r"(?<!\w)<[A-Z][A-Z_ -]{3,}>"
    r"|(?i:(?<!\w)<(?:art[ei]fact|skill|phrase|trigger|placeholder|your)\b[\w -]*>)"
    r"|^(?:TODO|TBD|FIXME)(?::|$)"
    r"|(?i:^(?:<[^<>]*>|\{+[^{}]*\}+|\.{3}|…|todo|tbd|x{3,}|placeholder|lorem ipsum.*"
    r"|(?:(?:positive|negative|example|trigger|phrase) ?)+\d+)$)"
)
_SECRET_MARKS = {f"[REDACTED-{d.kind}]" for d in (*NAMED_CREDENTIALS, RANDOM_TOKEN)}


def check_fixture(
    skill: Skill, names: SkillNames, floors: tuple[int, int], mask: Callable[[str], str]
) -> Iterator[Problem]:
    fixture = skill.fixture
    if skill.fixture_error:
        yield from_message("fixture_unreadable", skill.fixture_path, skill.fixture_error)
    elif fixture is None:
        yield Problem("fixture_missing", skill.fixture_path, 1, "the file does not exist")
    else:
        yield from _frontmatter(skill, fixture)
        yield from check_layout(fixture)
        yield from _counts(fixture, floors)
        yield from _repeats(fixture)
        for entry in fixture.entries:
            yield from _phrase(fixture, entry)
        for entry in fixture.negatives:
            yield from _target(skill, entry, names)
        yield from _attribution(fixture)
        yield from _leaks(fixture, mask)


def _frontmatter(skill: Skill, fixture: Fixture) -> Iterator[Problem]:
    block, path = fixture.block, fixture.path
    if block is None:
        yield Problem("frontmatter_missing", path, 1, "the file has no frontmatter")
        return
    rules: dict[str, tuple[Callable[[str], object], str]] = {
        "skill_id": (lambda text: text == skill.id, f"the folder's name, {skill.id}"),
        "min_confidence": (lambda text: to_fraction(text) is not None, "a number from 0 to 1"),
        "classifier_version": (_SEMVER.fullmatch, "a semantic version"),
    }
    for key, (holds, expected) in rules.items():
        value = str(fixture.frontmatter.get(key, ""))
        if not holds(value):
            message = f"{key} is not {expected}" if value else f"{key} is missing"
            yield Problem(f"{key}_invalid", path, key_line(block, key), message, value)
    declared = to_fraction(fixture.frontmatter.get("min_confidence"))
    if declared is not None and skill.defer_below is not None and declared < skill.defer_below:
        yield Problem(
            "confidence_relationship_invalid",
            path,
            key_line(block, "min_confidence"),
            f"min_confidence {declared} is under the skill's defer_below, {skill.defer_below}",
        )


def _counts(fixture: Fixture, floors: tuple[int, int]) -> Iterator[Problem]:
    lists = {"positive": fixture.positives, "negative": fixture.negatives}
    for (kind, entries), floor in zip(lists.items(), floors, strict=True):
        if len(entries) < floor:
            line = next((s.line for s in fixture.sections if s.kind == kind), 1)
            message = f"it has {plural(len(entries), kind)}, and needs {floor}"
            yield Problem(f"insufficient_{kind}", fixture.path, line, message)


def _repeats(fixture: Fixture) -> Iterator[Problem]:
    for index, entry in enumerate(fixture.positives):
        for earlier in fixture.positives[:index]:
            if not are_paraphrase_distinct(entry.phrase, earlier.phrase):
                message = (
                    f"within {DUPLICATE_DISTANCE} edits of the positive on line {earlier.line}"
                )
                yield Problem(
                    "paraphrase_duplicate", fixture.path, entry.line, message, entry.phrase
                )
                break
    positive_lines: dict[str, int] = {}
    for entry in fixture.entries:
        key = wording(entry.phrase)
        if entry.is_positive:
            positive_lines.setdefault(key, entry.line)
        elif key in positive_lines:
            message = f"this negative is also the positive on line {positive_lines[key]}"
            yield Problem("positive_and_negative", fixture.path, entry.line, message, entry.phrase)


def _phrase(fixture: Fixture, entry: Entry) -> Iterator[Problem]:
    if len(entry.phrase) > MAX_PHRASE_LENGTH:
        message = f"{len(entry.phrase)} characters, over the limit of {MAX_PHRASE_LENGTH}"
        yield Problem("phrase_too_long", fixture.path, entry.line, message, entry.phrase)
    was_typed = entry.attribution is not None and entry.attribution.source == "obs"
    if not was_typed and _PLACEHOLDER.search(entry.phrase):
        message = "the phrase holds a placeholder"
        yield Problem("placeholder", fixture.path, entry.line, message, entry.phrase)


def _target(skill: Skill, entry: Entry, names: SkillNames) -> Iterator[Problem]:
    def problem(code: str, message: str, evidence: str) -> Problem:
        return Problem(code, skill.fixture_path, entry.line, message, evidence)

    if entry.prose_target and _PLACEHOLDER.search(entry.prose_target):
        yield problem("placeholder", "the target holds a placeholder", entry.prose_target)
    elif entry.prose_target:
        yield problem("prose_target", "the target is not a skill's name", entry.prose_target)
    elif entry.arrow is None:
        yield problem("target_missing", "the negative has no target", entry.phrase)
    elif entry.target == skill.id:
        yield problem("self_target", "the negative points at its own skill", entry.phrase)
    elif entry.target and names.lacks(entry.target):
        yield problem("unknown_target", names.no_such_skill(entry.target), entry.target)


def _attribution(fixture: Fixture) -> Iterator[Problem]:
    bare = [entry for entry in fixture.entries if entry.attribution is None]
    # The convention allows notes in prose, and those cannot be matched to phrases.
    has_prose = any(
        any(parse_note(bullet.text) is None for bullet in section.bullets)
        or (not section.bullets and section.last_line > section.line)
        for section in fixture.sections
        if section.kind == "notes"
    )
    if bare and not has_prose:
        message = f"no source for {len(bare)} of {plural(len(fixture.entries), 'phrase')}"
        yield Problem("attribution_missing", fixture.path, bare[0].line, message)


def _leaks(fixture: Fixture, mask: Callable[[str], str]) -> Iterator[Problem]:
    """Every line, since notes and comments go into git with the phrases."""
    for number, line in enumerate(map(str.strip, split_lines(fixture.text)), 1):
        if (masked := mask(line)) == line:
            continue
        if any(masked.count(mark) > line.count(mark) for mark in _SECRET_MARKS):
            yield Problem("unmasked_secret", fixture.path, number, "a credential is in clear", line)
        else:
            yield Problem("unmasked_detail", fixture.path, number, "a detail is in clear", line)
