"""Lint rules for the phrases, targets and notes of one fixture."""

import re
from collections.abc import Iterator
from pathlib import Path

from authoring.files import BOM, split_lines
from authoring.fixtures.attribution import parse_note
from authoring.fixtures.document import FixtureRow
from authoring.fixtures.rules import (
    DUPLICATE_DISTANCE,
    MAX_PHRASE_LENGTH,
    are_paraphrase_distinct,
    bare_wording,
    is_rewording,
    missing_counts,
)
from authoring.lint.findings import FIXTURE, Problem, rule
from authoring.lint.scope import Scope
from authoring.wording import plural, without_hidden
from miner.text.detectors import NAMED_CREDENTIALS, RANDOM_TOKEN

# Narrow, because users do type "fix the <div>", "List<ITEM>" and "remove the TODO comments".
_PLACEHOLDER = re.compile(
    r"(?<!\w)<[A-Z][A-Z_ -]{3,}>"
    r"|(?i:(?<!\w)<(?:art[ei]fact|skill|phrase|trigger|placeholder|your)\b[\w -]*>)"
    r"|^(?:TODO|TBD|FIXME)(?::|$)"
    r"|(?i:^(?:<[^<>]*>|\{+[^{}]*\}+|\.{3}|…|todo|tbd|x{3,}|placeholder|lorem ipsum.*"
    r"|(?:(?:positive|negative|example|trigger|phrase) ?)+\d+)$)"
)
_SECRET_MARKS = {f"[REDACTED-{d.kind}]" for d in (*NAMED_CREDENTIALS, RANDOM_TOKEN)}


@rule(FIXTURE, "error", "Add real phrases with `trigmine suggest SKILL`.")
def insufficient_positive(scope: Scope) -> Iterator[Problem]:
    return _too_few(scope, "positive")


@rule(FIXTURE, "error", "Add real near misses with `trigmine suggest SKILL`.")
def insufficient_negative(scope: Scope) -> Iterator[Problem]:
    return _too_few(scope, "negative")


def _too_few(scope: Scope, kind: str) -> Iterator[Problem]:
    is_optional = "fixture_missing" in scope.settings.lint_ignore
    for skill in scope.skills:
        if not ((fixture := skill.fixture) and skill.is_invocable):
            continue
        rows = fixture.positives if kind == "positive" else fixture.negatives
        if missing := missing_counts(rows, scope.settings.floors)[kind == "negative"]:
            line = next((s.line for s in fixture.sections if s.kind == kind), 1)
            message = f"it has {plural(len(rows), kind)}, and needs {len(rows) + missing}"
            # Where having no fixture is no error, an incomplete one is none either.
            is_warning = is_optional or not skill.needs_fixture
            yield Problem(fixture.path, line, message, is_warning=is_warning)


@rule(FIXTURE, "error", "Replace one of the two with another way of asking.")
def paraphrase_duplicate(scope: Scope) -> Iterator[Problem]:
    for fixture in scope.fixtures:
        for index, row in enumerate(fixture.positives):
            priors = fixture.positives[:index]
            if near := [p for p in priors if not are_paraphrase_distinct(row.phrase, p.phrase)]:
                duplicate = next((p for p in near if is_rewording(row.phrase, p.phrase)), None)
                line = (duplicate or near[0]).line
                message = f"within {DUPLICATE_DISTANCE} edits of the positive on line {line}"
                yield Problem(
                    fixture.path, row.line, message, row.phrase, is_warning=duplicate is None
                )


@rule(FIXTURE, "error", "Keep the phrase in one list.")
def positive_and_negative(scope: Scope) -> Iterator[Problem]:
    for fixture in scope.fixtures:
        lines = {bare_wording(row.phrase): row.line for row in reversed(fixture.positives)}
        for row in fixture.negatives:
            if line := lines.get(bare_wording(row.phrase)):
                message = f"this negative is also the positive on line {line}"
                yield Problem(fixture.path, row.line, message, row.phrase)


@rule(FIXTURE, "error", "Decide where the phrase belongs, and remove the other line.")
def targets_disagree(scope: Scope) -> Iterator[Problem]:
    firsts: dict[tuple[Path, str], FixtureRow] = {}
    for fixture, row in scope.rows:
        if row.arrow and not row.prose_target:
            first = firsts.setdefault((fixture.path, bare_wording(row.phrase)), row)
            if first.target != row.target:
                message = f"line {first.line} sends this phrase to {first.target or 'none'}"
                yield Problem(fixture.path, row.line, message, row.phrase)


@rule(FIXTURE, "warning", "Remove the phrase, or let the model invoke that skill.")
def route_closed(scope: Scope) -> Iterator[Problem]:
    skills = scope.catalog.skills | {skill.id: skill for skill in scope.skills}
    for fixture, row in scope.rows:
        if row.route in skills and not skills[row.route].is_invocable:
            message = f"this can never pass: the model may not invoke {row.route}"
            yield Problem(fixture.path, row.line, message, row.phrase)


@rule(FIXTURE, "warning", "Remove it: people and routers see different text on this line.")
def hidden_character(scope: Scope) -> Iterator[Problem]:
    for fixture in scope.fixtures:
        for number, line in enumerate(split_lines(fixture.text.removeprefix(BOM)), 1):
            if without_hidden(line) != line:
                message = "the line holds a control, direction or invisible character"
                yield Problem(fixture.path, number, message, line.strip())


@rule(FIXTURE, "error", "Shorten the phrase.")
def phrase_too_long(scope: Scope) -> Iterator[Problem]:
    for fixture, row in scope.rows:
        if len(row.phrase) > MAX_PHRASE_LENGTH:
            message = f"{len(row.phrase)} characters, over the limit of {MAX_PHRASE_LENGTH}"
            yield Problem(fixture.path, row.line, message, row.phrase)


@rule(FIXTURE, "error", "Replace it with what a user would type, or with a real skill's name.")
def placeholder(scope: Scope) -> Iterator[Problem]:
    for fixture, row in scope.rows:
        was_typed = row.attribution is not None and row.attribution.source == "obs"
        if not was_typed and _PLACEHOLDER.search(row.phrase):
            yield Problem(fixture.path, row.line, "the phrase holds a placeholder", row.phrase)
        if (prose := row.prose_target) and _PLACEHOLDER.search(prose):
            yield Problem(fixture.path, row.line, "the target holds a placeholder", prose)


@rule(FIXTURE, "error", "Name one skill after the arrow, or none; explain it in the notes.")
def prose_target(scope: Scope) -> Iterator[Problem]:
    for fixture, row in scope.rows:
        if (prose := row.prose_target) and not _PLACEHOLDER.search(prose):
            yield Problem(fixture.path, row.line, "the target is not a skill's name", prose)


@rule(FIXTURE, "warning", "End the bullet with `→ skill` or `→ none`.")
def target_missing(scope: Scope) -> Iterator[Problem]:
    for fixture, row in scope.rows:
        if not row.is_positive and row.arrow is None:
            yield Problem(fixture.path, row.line, "the negative has no target", row.phrase)


@rule(FIXTURE, "error", "Name another skill or none, or make the phrase a positive.")
def self_target(scope: Scope) -> Iterator[Problem]:
    for fixture, row in scope.rows:
        if row.target == row.skill:
            yield Problem(
                fixture.path, row.line, "the negative points at its own skill", row.phrase
            )


@rule(FIXTURE, "error", "Name a skill of the catalog after the arrow, or none.")
def unknown_target(scope: Scope) -> Iterator[Problem]:
    for fixture, row in scope.rows:
        if row.target and row.target != row.skill and scope.is_unknown_skill(row.target):
            yield Problem(fixture.path, row.line, scope.no_such_skill(row.target), row.target)
        elif row.target and (several := scope.catalog.ids_named(row.target)):
            yield Problem(fixture.path, row.line, f"ambiguous: {' or '.join(several)}", row.target)


@rule(FIXTURE, "warning", "Say where the phrases came from, under '## Authoring notes'.")
def attribution_missing(scope: Scope) -> Iterator[Problem]:
    for fixture in scope.fixtures:
        unattributed = [entry for entry in fixture.entries if entry.attribution is None]
        # The convention allows notes in prose, and those cannot be matched to phrases.
        has_prose = any(
            any(parse_note(bullet.text) is None for bullet in section.bullets)
            or (not section.bullets and section.last_line > section.line)
            for section in fixture.sections
            if section.kind == "notes"
        )
        if unattributed and not has_prose:
            message = (
                f"no source for {len(unattributed)} of {plural(len(fixture.entries), 'phrase')}"
            )
            yield Problem(fixture.path, unattributed[0].line, message)


@rule(FIXTURE, "error", "Revoke the secret, and write a mark such as [REDACTED] in its place.")
def unmasked_secret(scope: Scope) -> Iterator[Problem]:
    return _leaks(scope, "a credential is not masked", is_secret=True)


@rule(FIXTURE, "error", "Write a mark such as [REDACTED-EMAIL] in its place.")
def unmasked_detail(scope: Scope) -> Iterator[Problem]:
    return _leaks(scope, "a personal detail is not masked", is_secret=False)


def _leaks(scope: Scope, message: str, *, is_secret: bool) -> Iterator[Problem]:
    """Check every line for unmasked text, since notes and comments are committed too."""
    for fixture in scope.fixtures:
        for number, line in enumerate(map(str.strip, split_lines(fixture.text)), 1):
            if (masked := scope.mask(line)) == line:
                continue
            if is_secret == any(masked.count(mark) > line.count(mark) for mark in _SECRET_MARKS):
                yield Problem(fixture.path, number, message, line)
