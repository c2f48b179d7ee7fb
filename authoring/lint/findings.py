"""What a check found, before and after it is graded and masked."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from authoring.fixtures.encoding import split_lines
from authoring.fixtures.frontmatter import Block

Severity = Literal["error", "warning"]

_TOP_LEVEL_KEY = re.compile(r"""^([ \t]*)["']?([\w-]+)["']?[ \t]*:""")


@dataclass(frozen=True, slots=True)
class Problem:
    """As a check yields it. Its text is not masked yet, so it is never shown."""

    code: str
    path: Path
    line: int
    message: str
    evidence: str = ""  # the user's own text, whole: a secret cut in half would escape masking


@dataclass(frozen=True, slots=True)
class Finding:
    skill: str | None  # None for an agent file or a folder
    rule_id: str
    code: str
    severity: Severity
    path: str
    line: int
    message: str
    evidence: str
    suggestion: str
    verdict: str = "needs_human"


def from_message(code: str, path: Path, message: str) -> Problem:
    """From an error or a warning of the readers, which starts with `path:` or `path:line:`."""
    place = re.match(r"(?::(\d+))?: ", rest := message.removeprefix(str(path)))
    if place is None:
        return Problem(code, path, 1, message)
    return Problem(code, path, int(place[1] or 1), rest[place.end() :])


def key_line(block: Block, key: str) -> int:
    """The line of a top-level key, or of the frontmatter's opening if it is absent."""
    top = None
    for number, line in enumerate(split_lines(block.source), block.opening + 2):
        if match := _TOP_LEVEL_KEY.match(line):
            top = match[1] if top is None else top
            if (match[1], match[2]) == (top, key):
                return number
    return block.opening + 1
