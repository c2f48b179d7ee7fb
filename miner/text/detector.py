"""What every kind of secret or personal detail has in common: a way to find it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Span = tuple[int, int]


def whole_detail(match: re.Match[str]) -> Span | None:
    """The pattern's last group that matched, or else the whole match."""
    return match.span(match.lastindex or 0)


@dataclass(frozen=True, slots=True)
class Detector:
    kind: str  # names the mark: EMAIL gives [REDACTED-EMAIL]
    # Must take linear time: bound each repeat, or let it start only where its run starts.
    pattern: str
    # A cheap regex that Python and RE2 read alike, found in every text that this would mask.
    hint: str
    # Picks what to mask in a match; None when it only looked like a detail.
    confirm: Callable[[re.Match[str]], Span | None] = whole_detail
    flags: re.RegexFlag = re.ASCII

    def spans(self, text: str) -> Iterator[Span]:
        for match in re.finditer(self.pattern, text, self.flags):
            if span := self.confirm(match):
                yield span
