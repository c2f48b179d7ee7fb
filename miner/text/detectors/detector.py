"""The `Detector` record, and helpers for writing detectors.

A detail is a secret or a piece of personal data that must be masked.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

Span = tuple[int, int]

# Chinese, Japanese, Korean and Thai, where a detail may adjoin other text without a space.
UNSPACED = "\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af"


def whole_detail(match: re.Match[str]) -> Span | None:
    """The pattern's last group that matched, or else the whole match."""
    return match.span(match.lastindex or 0)


@dataclass(frozen=True, slots=True)
class Detector:
    kind: str  # names the mark: EMAIL gives [REDACTED-EMAIL]
    # Must run in linear time: bound each repeat, or anchor it to the start of the run that it
    # matches.
    pattern: str
    # An RE2 regex. `pattern` is tried only in the words that the hint overlaps, so the hint must
    # match for every detail: at the start of the match, or later with no space in between.
    # Characters beyond Latin-1 may appear only inside a [class].
    hint: str
    # Returns the span to mask in a match, or None for a false positive.
    confirm: Callable[[re.Match[str]], Span | None] = whole_detail
    flags: re.RegexFlag = re.ASCII
    # Given the text and a confirmed span, returns True if the span is harmless and must not be
    # masked.
    unless: Callable[[str, Span], bool] | None = None
    # An RE2 regex that matches every text with a detail. Set it when the hint matches too many
    # texts that have none.
    prefilter: str | None = None

    def detail_in(self, match: re.Match[str]) -> Span | None:
        span = self.confirm(match)
        return None if span and self.unless and self.unless(match.string, span) else span


def any_of(words: str) -> str:
    """A regex for any of the comma-separated words, in any script, that is also valid as a hint."""
    return re.sub(r"[^\x00-\xff]", r"[\g<0>]", words).replace(", ", "|")


def before(text: str, at: int, length: int = 60) -> str:
    """The text just before `at`. Checks read a bounded context, which keeps masking linear."""
    return text[max(0, at - length) : at]


def after(text: str, at: int, length: int = 160) -> str:
    return text[at : at + length]


def moved(span: Span, by: int) -> Span:
    return span[0] + by, span[1] + by
