"""Would a program with the convention's plain reader see the phrases that trigmine sees?"""

from collections import Counter
from collections.abc import Iterator

from authoring.fixtures.document import Entry, Fixture, FixtureError
from authoring.fixtures.encoding import BOM, split_lines
from authoring.fixtures.plain import PlainRow, plain_row, read_plain
from authoring.lint.findings import Problem, from_message


def check_layout(fixture: Fixture) -> Iterator[Problem]:
    path = fixture.path
    for warning in fixture.warnings:
        doubt = from_message("layout_doubtful", path, warning)
        if not doubt.message.startswith("min_confidence is"):  # that has a code of its own
            yield doubt
    if fixture.encoding != "utf-8":
        message = f"other programs cannot read {fixture.encoding.upper()}"
        yield Problem("fixture_encoding", path, 1, message)
    elif fixture.block is not None:
        try:
            rows = read_plain(fixture.text, path)
        except FixtureError:
            cause = (
                "a byte order mark"
                if fixture.text.startswith(BOM)
                else "indented or padded frontmatter"
            )
            yield Problem("layout_unreadable", path, 1, f"a plain reader stops at {cause}")
        else:
            yield from _misread(fixture, Counter(rows))


def _misread(fixture: Fixture, unmatched: Counter[PlainRow]) -> Iterator[Problem]:
    reported = {entry.line for entry in fixture.entries if entry.prose_target}
    for section in fixture.sections:
        is_plain = section.level == 2 and section.heading.startswith(("Positive", "Negative"))
        if section.kind in ("positive", "negative") and section.bullets and not is_plain:
            reported.update(bullet.line for bullet in section.bullets)
            message = "a plain reader does not know this heading, and misses its list"
            yield Problem("layout_misread", fixture.path, section.line, message, section.heading)
    for entry in fixture.entries:
        row = PlainRow(entry.phrase, entry.is_positive, entry.target)
        if unmatched[row]:
            unmatched[row] -= 1
        elif entry.line not in reported:
            reported.add(entry.line)
            message = f"a plain reader misreads {_fault(entry)}"
            yield Problem("layout_misread", fixture.path, entry.line, message, entry.bullet.text)
    if extra := +unmatched:
        yield from _taken_for_phrases(fixture, extra)


def _fault(entry: Entry) -> str:
    if entry.bullet.last_line > entry.line:
        return "a wrapped line"
    if entry.comment:
        return "a trailing comment"
    if entry.arrow not in (None, "→"):
        return f"the arrow {entry.arrow}"
    return "this bullet"


def _taken_for_phrases(fixture: Fixture, extra: Counter[PlainRow]) -> Iterator[Problem]:
    """Bullets in code fences, comments and remarks, which only a plain reader takes."""
    own = {n for e in fixture.entries for n in range(e.line, e.bullet.last_line + 1)}
    for number, line in enumerate(map(str.strip, split_lines(fixture.text)), 1):
        if number in own or not line.startswith("- "):
            continue
        if any(plain_row(line[2:], is_positive=side) in extra for side in (True, False)):
            message = "a plain reader takes this for a phrase"
            yield Problem("layout_misread", fixture.path, number, message, line)
