"""Replacing secrets and personal details with marks such as `[REDACTED-EMAIL]`."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from miner.errors import TrigmineError
from miner.text.credentials import NAMED_CREDENTIALS, RANDOM_TOKEN
from miner.text.detector import Detector, Span
from miner.text.personal import PERSONAL_DETAILS

DETECTORS = (*NAMED_CREDENTIALS, *PERSONAL_DETAILS, RANDOM_TOKEN)

_MAX_KIND_LENGTH = 40
_MARK = re.compile(rf"\[REDACTED(?:-[A-Z0-9_-]{{1,{_MAX_KIND_LENGTH}}})?\]")
# East Asian keyboards type full-width twins of the ASCII characters.
_FULL_WIDTH = "[０-９＠-Ｚａ-ｚ]"
_AS_ASCII = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_HINTS = (*(detector.hint for detector in DETECTORS), _FULL_WIDTH)
_PREFILTER = "|".join(dict.fromkeys(f"(?:{hint})" for hint in _HINTS))
# Colour codes and spelled-out line breaks end in a letter, which hides where a detail starts.
_ESCAPE = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]|\\[nrt]")
# A mark can uncover the detail next to it. Real text settles in two passes or three.
_MAX_PASSES = 8


class MaskPatternError(TrigmineError):
    """A pattern of the user's own that cannot be used."""


class Masker:
    """The built-in detectors, and the user's own patterns as (name, regex)."""

    def __init__(self, patterns: Sequence[tuple[str, str]] = ()) -> None:
        patterns = [(name, _composed(regex)) for name, regex in patterns]
        self._own = tuple(_own_detector(name, regex) for name, regex in patterns)
        self._own_patterns = [re.compile(regex) for _, regex in patterns]

    @property
    def prefilter(self) -> str | None:
        """An RE2 regex found in every text that `mask` could change, if there is one."""
        return None if self._own else _PREFILTER

    def has_own_match(self, text: str) -> bool:
        readings = _readings(text) | _readings(_composed(text))
        return any(own.search(each) for each in readings for own in self._own_patterns)

    def mask(self, text: str) -> str:
        """The text with marks for its details. Marks stay, so masking twice changes nothing."""
        for _ in range(_MAX_PASSES):
            before = text
            # Built-in ones first: a pattern that took half an email would hide the rest from them.
            if re.search(_PREFILTER, text, re.ASCII):
                text = _mask_with(DETECTORS, text)
            text = _mask_with(self._own, text)
            # macOS and some keyboards store an accent apart from its letter.
            if self._own and (composed := _composed(text)) != text:
                masked = _mask_with(self._own, composed)
                text = text if masked == composed else masked
            if text == before:
                return text
        return "[REDACTED-TEXT]"


def has_mask(text: str) -> bool:
    """Whether the text holds a mark, ours or one that the log came with."""
    return _MARK.search(text) is not None


def _mask_with(detectors: Iterable[Detector], text: str) -> str:
    readings = _readings(text)
    for detector in detectors:
        if spans := [span for reading in readings for span in detector.spans(reading)]:
            text = _replace(text, spans, f"[REDACTED-{detector.kind}]")
            readings = _readings(text)
    return text


def _readings(text: str) -> set[str]:
    """The text as it is, and as details may hide in it. All have its length, so spans agree."""
    # The escapes stay in one reading: a Windows path just looks escaped.
    readings = {text, _ESCAPE.sub(lambda escape: " " * len(escape[0]), text)}
    if not text.isascii() and re.search(_FULL_WIDTH, text):
        readings |= {reading.translate(_AS_ASCII) for reading in readings}
    return readings


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _replace(text: str, spans: Iterable[Span], mark: str) -> str:
    """Put the mark over the spans, which may overlap, and around the marks already there."""
    hidden = bytearray(len(text))
    for start, end in spans:
        hidden[start:end] = b"\x01" * (end - start)
    for kept in _MARK.finditer(text):
        hidden[kept.start() : kept.end()] = bytes(len(kept[0]))
    pieces, done = [], 0
    for run in re.finditer(b"\x01+", hidden):
        pieces += [text[done : run.start()], mark]
        done = run.end()
    return "".join(pieces) + text[done:]


def _own_detector(name: str, regex: str) -> Detector:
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
    plain = unicodedata.normalize("NFKD", name.upper().replace("Đ", "D")).encode("ascii", "ignore")
    kind = "-".join(re.findall("[A-Z0-9]+", plain.decode()))[:_MAX_KIND_LENGTH] or "CUSTOM"
    return Detector(kind, regex, hint="", confirm=re.Match.span, flags=re.NOFLAG)
