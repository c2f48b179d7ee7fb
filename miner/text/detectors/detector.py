"""What a detector is, and the pieces that many are made of."""

import re
from collections.abc import Callable
from dataclasses import dataclass

Span = tuple[int, int]

# Chinese, Japanese, Korean and Thai run on into a detail without a space.
UNSPACED = "\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af"


def whole_detail(match: re.Match[str]) -> Span | None:
    """The pattern's last group that matched, or else the whole match."""
    return match.span(match.lastindex or 0)


@dataclass(frozen=True, slots=True)
class Detector:
    kind: str  # names the mark: EMAIL gives [REDACTED-EMAIL]
    # Must take linear time: bound each repeat, or let it start only where its run starts.
    pattern: str
    # An RE2 regex. The pattern is tried only in the words that this touches, so it must be found
    # for every detail: at the start of the match, or later with no space between. Characters past
    # Latin-1 may stand only in a [class].
    hint: str
    # Picks what to mask in a match; None when it only looked like a detail.
    confirm: Callable[[re.Match[str]], Span | None] = whole_detail
    flags: re.RegexFlag = re.ASCII
    # Given the text and a confirmed span, says that it is harmless after all.
    unless: Callable[[str, Span], bool] | None = None
    # An RE2 regex found in every text with a detail, where the hint is found in too many others.
    sign: str | None = None

    def detail_in(self, match: re.Match[str]) -> Span | None:
        span = self.confirm(match)
        return None if span and self.unless and self.unless(match.string, span) else span


def any_of(words: str) -> str:
    """A regex for words of any script that is also fit for a hint."""
    return re.sub(r"[^\x00-\xff]", r"[\g<0>]", words).replace(", ", "|")


def before(text: str, at: int, length: int = 60) -> str:
    """Checks look at a few characters only, which keeps them linear in time."""
    return text[max(0, at - length) : at]


def after(text: str, at: int, length: int = 160) -> str:
    return text[at : at + length]


def moved(span: Span, by: int) -> Span:
    return span[0] + by, span[1] + by
