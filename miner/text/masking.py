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
# Non-ASCII forms of ASCII characters: full-width, and Arabic, Persian, Hindi and Thai digits.
_ZEROS = (0x660, 0x6F0, 0x966, 0xE50)
_ASCII_EQUIVALENT = (
    "[０-９＠-Ｚａ-ｚ" + "".join(f"{chr(zero)}-{chr(zero + 9)}" for zero in _ZEROS) + "]"
)
_AS_ASCII = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_AS_ASCII |= {zero + digit: ord("0") + digit for zero in _ZEROS for digit in range(10)}
_WIDE_DASH = re.compile(r"(?<=\d)[ー−‐](?=\d)")
# Invisible characters. Chat apps and web pages put them in numbers and addresses that people copy.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# Characters that NFC normalisation joins to the previous letter or replaces with an equivalent.
_NOT_COMPOSED = (
    "[\u0300-\u037e\u0653-\u0655\u093c\u0958-\u095f\u1161-\u11c2\u1f71-\u2001"
    "\u2126-\u212b\u3099\u309a\uf900-\ufb4e]"
)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_ESCAPED_WHITESPACE = re.compile(r"\\[nrt]")
# Masking one detail can make the next one detectable. Real text stops changing after 2 or 3 passes.
_MAX_PASSES = 8
# An upper limit. With the default 8 MB, RE2 keeps flushing its cache of DFA states.
_RE2_MEMORY = 64 << 20


class MaskPatternError(TrigmineError):
    """A pattern of the user's own that cannot be used."""


def _either(regexes: Iterable[str]) -> str:
    return "|".join(dict.fromkeys(f"(?:{regex})" for regex in regexes))


class _BuiltIn:
    """Groups of detectors, in the order they run. The last one looks for random tokens."""

    def __init__(self, groups: Sequence[Sequence[Detector]]) -> None:
        # The random-token hint counts characters, and would multiply RE2's states in the same set.
        *self._hinted_together, self._random_token = (each for group in groups for each in group)
        by_group = [_either(each.prefilter or each.hint for each in group) for group in groups]
        # Any long number passes the prefilter, as a colour code or `\n` may hide another hint.
        disguises = _either((NINE_DIGITS, _ASCII_EQUIVALENT, _INVISIBLE.pattern))
        self._signs = (*by_group, disguises)
        self.prefilters = (*by_group, _either((disguises, _NOT_COMPOSED)))

    def mask(self, text: str) -> str:
        """Mask in one pass. RE2 finds the hints, so Python's far slower `re` skips most words."""
        encoded = _utf8(text)
        if not any(signs.Match(encoded) for signs in self._each_sign):
            return text
        variants = _variants(text)
        hinted = {at for each in variants for at in self._all_hints.Match(_utf8(each)) or ()}
        for detector in (*(self._hinted_together[at] for at in sorted(hinted)), self._random_token):
            passing = (variant for variant in variants if _passes_prefilter(detector, variant))
            spans = [span for variant in passing for span in spans_of(detector, variant)]
            if (masked := _replace(text, spans, detector.kind)) != text:
                text, variants = masked, _variants(masked)
        return text

    @cached_property
    def _all_hints(self) -> Any:
        return _regex_set(*(detector.hint for detector in self._hinted_together))

    @cached_property
    def _each_sign(self) -> list[Any]:
        # Joined, these have so many states that RE2 takes half a second to build them.
        return list(map(_regex_set, self._signs))


_CURRENT, _FIRST = _BuiltIn(GROUPS), _BuiltIn(FIRST_GROUPS)
# RE2 regexes. Every text that the built-in detectors could change matches at least one. DuckDB must
# search for each separately: joined, they exceed its memory limit for a regex.
PREFILTERS, FIRST_PREFILTERS = _CURRENT.prefilters, _FIRST.prefilters


class Masker:
    """The built-in detectors, and the user's own patterns as (name, regex)."""

    def __init__(self, patterns: Sequence[tuple[str, str]] = ()) -> None:
        self._user_patterns = [
            (_kind_of(name), _user_pattern(name, regex)) for name, regex in patterns
        ]

    def matches_user_pattern(self, text: str) -> bool:
        if not self._user_patterns:
            return False
        variants = _variants(text) | _variants(_normalised(text))
        return any(pattern.search(each) for each in variants for _, pattern in self._user_patterns)

    def mask(self, text: str) -> str:
        """The text with its details replaced by marks. Masking it again changes nothing."""
        return self._mask_until_stable(text, _CURRENT)

    def first_mask(self, text: str) -> str:
        """The text as masked for key versions 1 and 2. It leaks: never show or write it."""
        return self._mask_until_stable(text, _FIRST)

    def _mask_until_stable(self, text: str, built_in: _BuiltIn) -> str:
        for _ in range(_MAX_PASSES):
            before = text
            # Built-in detectors run first: they would miss an email that a user's pattern had
            # partly masked.
            text = self._mask_user_patterns(built_in.mask(text))
            if (normalised := _normalised(text)) != text:
                masked = self._mask_user_patterns(built_in.mask(normalised))
                text = text if masked == normalised else masked
            if text == before:
                return text
        return "[REDACTED-TEXT]"

    def _mask_user_patterns(self, text: str) -> str:
        for kind, pattern in self._user_patterns:
            spans = [match.span() for each in _variants(text) for match in pattern.finditer(each)]
            text = _replace(text, spans, kind)
        return text


def has_mask(text: str) -> bool:
    """Whether the text contains a mark, either added by trigmine or already in the log."""
    return _MARK.search(text) is not None


def spans_of(detector: Detector, text: str) -> Iterator[Span]:
    """The spans that the detector confirms.

    Only words near a hint are searched, with the same result as a search of the whole text.
    """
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


def _passes_prefilter(detector: Detector, text: str) -> bool:
    return not detector.prefilter or bool(_regex_set(detector.prefilter).Match(_utf8(text)))


@cache
def _regex_set(*regexes: str) -> Any:
    """Its `Match` gives the indexes of those found. Even for one, that is quicker than `search`."""
    together = re2.Set.SearchSet(_options(re2.Options.Encoding.UTF8))
    for regex in regexes:
        together.Add(regex.encode())
    together.Compile()
    return together


@lru_cache(maxsize=4)  # enough for all the variants of one text
def _byte_for_character(text: str) -> bytes:
    """Encode each character as one byte, so that RE2's byte offsets are character offsets.

    A character beyond Latin-1 becomes `?`, which can only make a hint match more often.
    """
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
    """The compiled hint and pattern, and a regex that skips to the next match within a word."""
    return (
        re2.compile(_byte_for_character(detector.hint), _options(re2.Options.Encoding.LATIN1)),
        re.compile(detector.pattern, detector.flags),
        re.compile(f"[^ ]*?(?={detector.pattern})", detector.flags),
    )


def _variants(text: str) -> set[str]:
    """The text, and variants of it in which hidden details can be found.

    All have the same length, so a span in one is valid in the others.
    """
    # Colour codes and escapes such as `\n` end in a letter, which hides where a detail starts. The
    # original text is searched too, because a Windows path only looks like it has escapes.
    plain = _ESCAPED_WHITESPACE.sub("  ", text) if "\\" in text else text
    if "\x1b" in text:
        plain = _COLOUR_CODE.sub(lambda code: " " * len(code[0]), plain)
    variants = {text, plain}
    if not text.isascii() and re.search(_ASCII_EQUIVALENT, text):
        variants |= {_WIDE_DASH.sub("-", variant).translate(_AS_ASCII) for variant in variants}
    return variants


def _normalised(text: str) -> str:
    """The text in NFC, without invisible characters.

    macOS and some keyboards store an accent separately from its letter.
    """
    return text if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def _replace(text: str, spans: Sequence[Span], kind: str) -> str:
    """Replace the spans, which may overlap, with marks. Existing marks are left intact."""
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


def _user_pattern(name: str, regex: str) -> re.Pattern[str]:
    regex = unicodedata.normalize("NFC", regex)
    where = f"The mask pattern {name!r} ({regex!r})"
    try:
        pattern = re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise MaskPatternError(
            f"{where} is not a regular expression: {error}. Correct it in trigmine.yaml."
        ) from error
    # The second sample catches zero-width patterns, such as `\b`.
    if any(not match[0] for sample in ("", "Aa 0-_.") for match in pattern.finditer(sample)):
        raise MaskPatternError(
            f"{where} matches the empty string. "
            "In trigmine.yaml, make it require at least one character (use + instead of *)."
        )
    return pattern


def _kind_of(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name.upper().replace("Đ", "D")).encode("ascii", "ignore")
    return "-".join(re.findall("[A-Z0-9]+", plain.decode()))[:_MAX_KIND_LENGTH] or "CUSTOM"
