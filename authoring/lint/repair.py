"""Mend a fixture's layout, so that the plain reader sees what trigmine sees."""

import re
from collections import defaultdict
from pathlib import Path

from authoring.fixtures.bullets import split_bullet, starts_with_arrow
from authoring.fixtures.document import Entry, Fixture, parse_fixture
from authoring.fixtures.encoding import BOM, line_ending, split_lines
from authoring.fixtures.errors import FixtureError
from authoring.fixtures.frontmatter import Block, find_block, load_block
from authoring.fixtures.outline import HEADINGS, Section, read_outline
from authoring.fixtures.plain import PlainRow, plain_row

_LISTS = ("positive", "negative")
_PLAIN_LISTS = ("## Positive", "## Negative")
_HEADING_WORDS = re.compile(
    r"\b(positives?|negatives?|must|should(n't)?|not|triggers?|route|here)\b|[\W_]", re.IGNORECASE
)
_REMARK_OPENERS = ("(", "[", "#", "<!--", "-", "—", "–", "/")


def repair(text: str, path: Path) -> str:
    """The same phrases and targets in plain layout. Save it as UTF-8: it has no byte order mark."""
    text = _without_tab_margin(text, path)
    before = parse_fixture(text, path)
    lines = [line.lstrip(BOM) for line in split_lines(text)]
    start = before.block.closing + 1 if before.block else 0
    if opened := read_outline(lines, start).unclosed_line:
        raise FixtureError(
            f"{path}:{opened}: this code fence or comment never closes, so it is unclear "
            "which phrases count. Nothing was changed; close it and run this again."
        )
    layout = _Layout(lines)
    if before.block:
        _mend_frontmatter(layout, before.block, before)
    _mend_headings(layout, before, start)
    notes = _mend_bullets(layout, before)
    after = parse_fixture(layout.text(), path)
    after = parse_fixture(_with_notes(after, notes), path)
    after = parse_fixture(_without_false_rows(after), path)
    if _meaning(after) != _meaning(before):
        raise FixtureError(
            f"{path}: mending the layout would change how a phrase, target or setting is read. "
            "Nothing was changed; mend the lines that `trigmine lint` names by hand."
        )
    return after.text


class _Layout:
    """Lines that are replaced by their original number, each keeping its ending."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._new = list(lines)

    def __len__(self) -> int:
        return len(self._lines)

    def original(self, number: int) -> str:
        return self._lines[number - 1].rstrip("\r\n")

    def put(self, number: int, *texts: str, through: int | None = None) -> None:
        last = through or number
        ending = self._lines[last - 1][len(self.original(last)) :]
        joined = line_ending(self._lines, number).join(texts) + ending if texts else ""
        self._new[number - 1 : last] = [joined, *[""] * (last - number)]

    def dedent(self, first: int, last: int, indent: str) -> None:
        for number in range(first, last + 1):
            self.put(number, self.original(number).removeprefix(indent))

    def text(self, first: int = 1, last: int | None = None) -> str:
        return "".join(self._new[first - 1 : last])


def _meaning(fixture: Fixture) -> tuple[object, ...]:
    rows = [
        (e.phrase, e.is_positive, e.target, e.prose_target, e.attribution) for e in fixture.entries
    ]
    return fixture.frontmatter, rows


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _without_tab_margin(text: str, path: Path) -> str:
    """YAML refuses tabs, so a frontmatter that is indented by them cannot be read until now."""
    lines = split_lines(text.removeprefix(BOM))
    block = find_block(lines, path)
    if block is None or "\t" not in (margin := _indent_of(lines[block.opening])):
        return text
    layout = _Layout(lines)
    layout.dedent(block.opening + 1, block.closing + 1, margin)
    return layout.text()


def _mend_frontmatter(layout: _Layout, block: Block, fixture: Fixture) -> None:
    opening, closing = block.opening + 1, block.closing + 1
    layout.put(1, "---", through=opening)
    layout.put(closing, "---")
    layout.dedent(opening + 1, closing - 1, _indent_of(layout.original(opening)))
    dedented = Block(block.opening, block.closing, layout.text(opening + 1, closing - 1))
    try:
        is_same = load_block(dedented, fixture.path) == fixture.frontmatter
    except FixtureError:
        is_same = False
    if not is_same:  # the keys are indented less than the rules; YAML reads them as they are
        layout.dedent(opening + 1, closing - 1, "")


def _mend_headings(layout: _Layout, fixture: Fixture, start: int) -> None:
    """Move each section to the margin, and give it the level that ends the list above it."""
    sections = fixture.sections
    layout.dedent(start + 1, sections[0].line - 1, sections[0].indent)
    ends = [section.line - 1 for section in sections[1:]] + [len(layout)]
    above: Section | None = None
    for section, end in zip(sections, ends, strict=True):
        layout.dedent(section.line, end, section.indent)
        for bullet in section.bullets:
            if not bullet.indent.startswith(section.indent):
                layout.dedent(bullet.line, bullet.last_line, "")
        if section.kind:
            _demote_subheadings(layout, section)
        follows_known = above is not None and above.kind is not None
        if section.kind or follows_known:
            title, line = _title(section), layout.original(section.line).lstrip()
            if not line.startswith(f"## {title}"):
                layout.put(section.line, f"## {title}".rstrip())
        above = section


def _demote_subheadings(layout: _Layout, section: Section) -> None:
    """Under a `#` heading that becomes `##`, a `##` would end the section."""
    if section.level > 1:
        return
    for number in range(section.line + 1, section.last_line + 1):
        if re.match(r"##(?!#)", line := layout.original(number).strip()):
            layout.put(number, f"#{line}")


def _title(section: Section) -> str:
    if section.kind is None or section.kind == "notes":
        return section.heading
    if section.heading.startswith(f"{section.kind.title()} triggers"):
        return section.heading
    says_more = _HEADING_WORDS.sub("", section.heading)
    return HEADINGS[section.kind] + (f" — {section.heading}" if says_more else "")


def _mend_bullets(layout: _Layout, fixture: Fixture) -> list[str]:
    """Give each phrase one line at the margin. Returns the comments, as notes."""
    entries_at = defaultdict(list)
    for entry in fixture.entries:
        entries_at[entry.line].append(entry)
    notes: list[str] = []
    for bullet in (b for s in fixture.sections if s.kind in _LISTS for b in s.bullets):
        entries = entries_at[bullet.line]
        texts, remarks = _rewritten(entries) or ([bullet.text], [])
        notes += remarks
        is_plain = layout.original(bullet.line).rstrip() == f"- {bullet.text}".rstrip()
        if not is_plain or texts != [bullet.text]:
            bullets = (f"- {text}".rstrip() for text in texts)
            layout.put(bullet.line, *bullets, through=bullet.last_line)
        # Prose right below must not end up deeper than the bullet, or it would join it.
        below = bullet.last_line + 1
        if bullet.indent and below <= len(layout) and layout.text(below, below)[:1] in " \t":
            layout.put(below, layout.original(below).lstrip())
    return notes


def _rewritten(entries: list[Entry]) -> tuple[list[str], list[str]] | None:
    """New texts and notes for the entries of one bullet, or None to keep its text."""
    if not entries or _needs_a_person(first := entries[0]):
        return None
    if len(entries) == 1 and _is_read_plainly(first.bullet.text, first):
        return None
    texts = [f'"{entry.phrase}"{_arrow_and_target(entry)}' for entry in entries]
    if not all(map(_reads_back, texts, entries)):
        return None
    remarks = [first.comment] if first.comment else []
    if first.target:
        versioned = re.findall(rf"{re.escape(first.target)}@[\w.+-]+", first.bullet.text)
        remarks += [f"the target was written as {name}" for name in versioned[-1:]]
    subject = " / ".join(f'"{entry.phrase}"' for entry in entries)
    return texts, [f"On {subject}: {remark}" for remark in remarks]


def _needs_a_person(entry: Entry) -> bool:
    """What follows the phrase may be a target, and in the notes nobody would see the mistake."""
    if not entry.comment:
        return False
    if entry.is_positive:
        return starts_with_arrow(entry.comment)
    return entry.arrow is None and not entry.comment.startswith(_REMARK_OPENERS)


def _is_read_plainly(text: str, entry: Entry) -> bool:
    row = PlainRow(entry.phrase, entry.is_positive, entry.target or entry.prose_target)
    return plain_row(text, is_positive=entry.is_positive) == row


def _arrow_and_target(entry: Entry) -> str:
    if entry.is_positive or (entry.arrow is None and "→" not in entry.phrase):
        return ""
    if target := entry.target or entry.prose_target:
        return f" → {target}"
    # A bare arrow is a target that the author has yet to name.
    text = entry.bullet.text.removesuffix(entry.comment or "")
    return " →" if entry.arrow and text.endswith(entry.arrow) else " → none"


def _reads_back(text: str, entry: Entry) -> bool:
    parts = split_bullet(text, is_positive=entry.is_positive)
    found = (parts.phrase, parts.target, parts.prose_target, parts.comment)
    return found == (entry.phrase, entry.target, entry.prose_target, None)


def _with_notes(fixture: Fixture, notes: list[str]) -> str:
    if not notes:
        return fixture.text
    layout = _Layout(split_lines(fixture.text))
    section = next((s for s in reversed(fixture.sections) if s.kind == "notes"), None)
    new = [f"- {note}" for note in notes]
    if section is None:
        section, new = fixture.sections[-1], ["", f"## {HEADINGS['notes']}", "", *new]
    elif not section.bullets or section.bullets[-1].last_line != section.last_line:
        new.insert(0, "")
    layout.put(section.last_line, layout.original(section.last_line), *new)
    return layout.text()


def _without_false_rows(fixture: Fixture) -> str:
    """Change the marks that only the plain reader takes for a phrase or a heading.

    It knows nothing of comments, code fences, rules or empty bullets.
    """
    layout = _Layout(split_lines(fixture.text))
    headings = {section.line for section in fixture.sections}
    phrases = {entry.line for entry in fixture.entries}
    is_in_list = False
    for number in range(fixture.block.closing + 2 if fixture.block else 1, len(layout) + 1):
        line = layout.original(number)
        text, indent = line.strip(), _indent_of(line)
        if number in headings:
            is_in_list = text.startswith(_PLAIN_LISTS) if text.startswith("## ") else is_in_list
        elif text.startswith(_PLAIN_LISTS) or (is_in_list and text.startswith("## ")):
            layout.put(number, f"{indent}#{text}")
        elif is_in_list and text.startswith("- ") and number not in phrases:
            is_rule = re.fullmatch(r"-(\s*-){2,}", text)
            layout.put(number, indent + ("***" if is_rule else f"*{text[1:]}"))
    return layout.text()
