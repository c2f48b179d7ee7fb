"""Replacing secrets and personal details with marks such as `[REDACTED-EMAIL]`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

import re2  # type: ignore[import-untyped]

from miner.errors import TrigmineError
from miner.text.detectors import GROUPS, NINE_DIGITS, Detector, Span
from miner.text.detectors.first_mask import FIRST_GROUPS

_MAX_KIND_LENGTH = 40
_MARK = re.compile(rf"\[REDACTED(?:-[A-Z0-9_-]{{1,{_MAX_KIND_LENGTH}}})?\]")
# Other keyboards type twins of ASCII: full-width, and Arabic, Persian, Hindi and Thai digits.
_ZEROS = (0x660, 0x6F0, 0x966, 0xE50)
_TWIN = "[０-９＠-Ｚａ-ｚ" + "".join(f"{chr(zero)}-{chr(zero + 9)}" for zero in _ZEROS) + "]"
_AS_ASCII = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_AS_ASCII |= {zero + digit: ord("0") + digit for zero in _ZEROS for digit in range(10)}
_WIDE_DASH = re.compile(r"(?<=\d)[ー−‐](?=\d)")
# Chat apps and pages put these into the numbers and addresses that people copy from them.
_UNSEEN = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# What Unicode's usual form (NFC) joins to the letter before it, or swaps for a twin.
_NOT_COMPOSED = (
    "[\u0300-\u037e\u0653-\u0655\u093c\u0958-\u095f\u1161-\u11c2\u1f71-\u2001"
    "\u2126-\u212b\u3099\u309a\uf900-\ufb4e]"
)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_SPELLED_BREAK = re.compile(r"\\[nrt]")
# A mark can uncover the detail next to it. Real text settles in two passes or three.
_MAX_PASSES = 8
# A ceiling. With the usual 8 MB, RE2 keeps forgetting the states that it has worked out.
_RE2_MEMORY = 64 << 20


class MaskPatternError(TrigmineError):
    """A pattern of the user's own that cannot be used."""


def _either(regexes: Iterable[str]) -> str:
    return "|".join(dict.fromkeys(f"(?:{regex})" for regex in regexes))


class _BuiltIn:
    """Groups of detectors, in the order they run. The last one looks for random tokens."""

    def __init__(self, groups: Sequence[Sequence[Detector]]) -> None:
        # Counting the length of each word beside all other hints would multiply RE2's states.
        *self._hinted_together, self._random_token = (each for group in groups for each in group)
        signs = [_either(each.sign or each.hint for each in group) for group in groups]
        # Any long number lets a text in: a colour code or `\n` in it may hide another hint.
        disguises = _either((NINE_DIGITS, _TWIN, _UNSEEN.pattern))
        self._signs = _either((*signs, disguises))
        self.prefilters = (*signs, _either((disguises, _NOT_COMPOSED)))

    def mask(self, text: str) -> str:
        """One pass. RE2 finds the hints, so that Python's far slower `re` skips most words."""
        if not _searcher(self._signs).search(_utf8(text)):
            return text
        readings = _readings(text)
        hinted = {at for each in readings for at in self._all_hints.Match(_utf8(each)) or ()}
        for detector in (*(self._hinted_together[at] for at in sorted(hinted)), self._random_token):
            signed = (reading for reading in readings if _has_sign(detector, reading))
            spans = [span for reading in signed for span in spans_of(detector, reading)]
            if (masked := _replace(text, spans, detector.kind)) != text:
                text, readings = masked, _readings(masked)
        return text

    @cached_property
    def _all_hints(self) -> Any:
        hints = re2.Set.SearchSet(_options(re2.Options.Encoding.UTF8))
        for detector in self._hinted_together:
            hints.Add(detector.hint.encode())
        hints.Compile()
        return hints


_CURRENT, _FIRST = _BuiltIn(GROUPS), _BuiltIn(FIRST_GROUPS)
# RE2 regexes, one of which is found in every text that the built-in detectors could change. Have
# DuckDB search for each apart: joined, they outgrow the memory that it gives a regex.
PREFILTERS, FIRST_PREFILTERS = _CURRENT.prefilters, _FIRST.prefilters


class Masker:
    """The built-in detectors, and the user's own patterns as (name, regex)."""

    def __init__(self, patterns: Sequence[tuple[str, str]] = ()) -> None:
        self._own = [(_kind_of(name), _own_pattern(name, regex)) for name, regex in patterns]

    def has_own_match(self, text: str) -> bool:
        if not self._own:
            return False
        readings = _readings(text) | _readings(_as_seen(text))
        return any(pattern.search(each) for each in readings for _, pattern in self._own)

    def mask(self, text: str) -> str:
        """The text with marks for its details. Marks stay, so masking twice changes nothing."""
        return self._settled(text, _CURRENT)

    def first_mask(self, text: str) -> str:
        """The text as masked for keys of versions 1 and 2. It leaks, so never show or write it."""
        return self._settled(text, _FIRST)

    def _settled(self, text: str, built_in: _BuiltIn) -> str:
        for _ in range(_MAX_PASSES):
            before = text
            # Built-in ones first: a pattern that took half an email would hide the rest from them.
            text = self._mask_own(built_in.mask(text))
            if (seen := _as_seen(text)) != text:
                masked = self._mask_own(built_in.mask(seen))
                text = text if masked == seen else masked
            if text == before:
                return text
        return "[REDACTED-TEXT]"

    def _mask_own(self, text: str) -> str:
        for kind, pattern in self._own:
            spans = [match.span() for each in _readings(text) for match in pattern.finditer(each)]
            text = _replace(text, spans, kind)
        return text


def has_mask(text: str) -> bool:
    """Whether the text holds a mark, ours or one that the log came with."""
    return _MARK.search(text) is not None


def spans_of(detector: Detector, text: str) -> Iterator[Span]:
    """What the detector would confirm in a search of the whole text."""
    hint, pattern, up_to_match = _compiled(detector)
    at = 0
    for found in hint.finditer(_byte_for_character(text)):
        start, end = found.span()
        at = text.rfind(" ", at, start) + 1 or at
        while at < end:
            before = up_to_match.match(text, at)
            if before and (match := pattern.match(text, before.end())):
                if span := detector.detail_in(match):
                    yield span
                at = max(match.end(), match.start() + 1)
            else:
                at = text.find(" ", at) + 1 or len(text)


def _has_sign(detector: Detector, text: str) -> bool:
    return not detector.sign or bool(_searcher(detector.sign).search(_utf8(text)))


@cache
def _searcher(regex: str) -> Any:
    return re2.compile(regex.encode(), _options(re2.Options.Encoding.UTF8))


@lru_cache(maxsize=4)  # the readings of one text
def _byte_for_character(text: str) -> bytes:
    """RE2 counts in bytes. The `?` for a wider character can only make a hint match more."""
    return text.encode("latin-1", "replace")


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _options(encoding: Any) -> Any:
    options = re2.Options()
    options.encoding = encoding
    options.never_capture = True
    options.max_mem = _RE2_MEMORY
    return options


@cache
def _compiled(detector: Detector) -> tuple[Any, re.Pattern[str], re.Pattern[str]]:
    """The hint, the pattern, and what leads up to the pattern's next match in one word."""
    return (
        re2.compile(_byte_for_character(detector.hint), _options(re2.Options.Encoding.LATIN1)),
        re.compile(detector.pattern, detector.flags),
        re.compile(f"[^ ]*?(?={detector.pattern})", detector.flags),
    )


def _readings(text: str) -> set[str]:
    """The text as it is, and as details may hide in it. All have its length, so spans agree."""
    # Colour codes and spelled-out line breaks end in a letter, which hides where a detail starts.
    # They stay in one reading: a Windows path just looks escaped.
    plain = _SPELLED_BREAK.sub("  ", text) if "\\" in text else text
    if "\x1b" in text:
        plain = _COLOUR_CODE.sub(lambda code: " " * len(code[0]), plain)
    readings = {text, plain}
    if not text.isascii() and re.search(_TWIN, text):
        readings |= {_WIDE_DASH.sub("-", reading).translate(_AS_ASCII) for reading in readings}
    return readings


def _as_seen(text: str) -> str:
    """macOS and some keyboards store an accent apart from its letter."""
    return text if text.isascii() else unicodedata.normalize("NFC", _UNSEEN.sub("", text))


def _replace(text: str, spans: Sequence[Span], kind: str) -> str:
    """Put a mark over the spans, which may overlap, and around the marks already there."""
    if not spans:
        return text
    hidden = bytearray(len(text))
    for start, end in spans:
        hidden[start:end] = b"\x01" * (end - start)
    for kept in _MARK.finditer(text):
        hidden[kept.start() : kept.end()] = bytes(len(kept[0]))
    pieces, done = [], 0
    for run in re.finditer(b"\x01\x01*", hidden):  # `re` is quick to find a literal first byte
        pieces += [text[done : run.start()], f"[REDACTED-{kind}]"]
        done = run.end()
    return "".join(pieces) + text[done:]


def _own_pattern(name: str, regex: str) -> re.Pattern[str]:
    regex = unicodedata.normalize("NFC", regex)
    where = f"The mask pattern {name!r} ({regex!r})"
    try:
        pattern = re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise MaskPatternError(
            f"{where} is not a regular expression: {error}. Correct it in trigmine.yaml."
        ) from error
    # The second sample catches patterns that only look around, such as `\b`.
    if any(not match[0] for sample in ("", "Aa 0-_.") for match in pattern.finditer(sample)):
        raise MaskPatternError(
            f"{where} matches the empty string. "
            "Make it need at least one character (+ for *) in trigmine.yaml."
        )
    return pattern


def _kind_of(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name.upper().replace("Đ", "D")).encode("ascii", "ignore")
    return "-".join(re.findall("[A-Z0-9]+", plain.decode()))[:_MAX_KIND_LENGTH] or "CUSTOM"
