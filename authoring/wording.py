"""Formatting of counts, rates and users' text, shared by every report."""

import json
import re
import unicodedata
from collections.abc import Sequence

from miner.records import Rate

# Direction marks and overrides, line separators, invisible spaces and tags, lone surrogates. The
# zero-width joiner and non-joiner are not listed, because emoji and Persian need them.
_HIDDEN = (
    r"\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff"
    r"\U000e0000-\U000e007f"
)
_UNSAFE = re.compile(rf"[\x00-\x1f{_HIDDEN}]")
_UNSAFE_IN_JSON = re.compile(f"[{_HIDDEN}]")


def visible(text: str) -> str:
    r"""Escape control and invisible characters for a terminal, as `\x1b`, `\n` or `\u202e`."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def without_hidden(text: str) -> str:
    """Remove the characters that `visible` escapes, except tabs and line breaks.

    This is for text that goes into a file that others will read.
    """
    return _UNSAFE.sub(_blank, text)


def _blank(match: re.Match[str]) -> str:
    """As in a key, a control character becomes a space and a format character is dropped."""
    if match[0] in "\t\n\r":
        return match[0]
    return "" if unicodedata.category(match[0]) == "Cf" else " "


def shortened(phrase: str, length: int = 600) -> str:
    """Truncate a phrase, so that a pasted document does not push the evidence off the screen."""
    return phrase if len(phrase) <= length else f"{phrase[:length]}…"


def json_text(document: object) -> str:
    """The document as indented JSON that is safe to show in a terminal."""
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return _UNSAFE_IN_JSON.sub(lambda match: json.dumps(match[0])[1:-1], text) + "\n"


def percent(fraction: float | None) -> str:
    """A percentage with one decimal. 0% and 100% are shown only when they are exact."""
    if fraction is None:
        return "no data"
    if fraction in (0, 1):
        return f"{fraction:.0%}"
    if 0 < fraction < 0.001:
        return "<0.1%"
    if 0.999 < fraction < 1:
        return ">99.9%"
    return f"{fraction:.1%}"


def rate_text(rate: Rate) -> str:
    """As in `82.5% (1,650 of 2,000)`."""
    if not rate.requests:
        return percent(None)
    return f"{percent(rate.fraction)} ({rate.untested:,} of {rate.requests:,})"


def week_span(weeks: Sequence[str]) -> str:
    """As in `2026-W18 to 2026-W20`. Empty for a log without times."""
    return " to ".join(dict.fromkeys([*weeks[:1], *weeks[-1:]]))


def plural(count: int, noun: str) -> str:
    """As in `1 request` and `2,000 requests`."""
    if count == 1:
        return f"1 {noun}"
    if re.search("[^aeiou]y$", noun):
        return f"{count:,} {noun[:-1]}ies"
    return f"{count:,} {noun}{'es' if noun.endswith(('s', 'x', 'ch', 'sh')) else 's'}"


def abbreviated_list(names: Sequence[str], most: int) -> str:
    """The first `most` names and a count of the rest, as in "a, b and 3 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
