"""Expected failures. Each message says where, what, and what to do next."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

Severity = Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """An error or a warning. Callers should branch on `code` and the location, not the message."""

    code: str
    message: str  # without the location
    path: str | Path | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line, self.column) if part)
        return f"{place}: {self.message}" if place else self.message

    def with_note(self, sentence: str) -> "Diagnostic":
        return replace(self, message=f"{self.message} {sentence}")


class TrigmineError(Exception):
    """A wrong call or unusable input; the command line prints it and exits with 2.

    `path` and `line` are None unless a file is at fault. The default `code` comes from the name of
    the class: `no_logs` for `NoLogsError`.
    """

    def __init__(
        self,
        message: str,
        path: str | Path | None = None,
        line: int | None = None,
        column: int | None = None,
        *,
        code: str | None = None,
    ) -> None:
        words = re.findall("[A-Z][a-z]*", type(self).__name__.removesuffix("Error"))
        self.code = code or "_".join(words).lower()
        self.message, self.path, self.line, self.column = message, path, line, column
        super().__init__(str(self.diagnostic))

    @classmethod
    def of(cls, found: Diagnostic) -> Self:
        return cls(found.message, found.path, found.line, found.column, code=found.code)

    @property
    def diagnostic(self) -> Diagnostic:
        return Diagnostic(self.code, self.message, self.path, self.line, self.column)


class ModelError(TrigmineError):
    """An embedding model or language model that cannot be loaded or gives no usable reply."""


class LogError(TrigmineError):
    """A log that cannot be read."""


class NoLogsError(LogError):
    """There is no log file at the place named."""


class UnreadableError(Exception):
    """Why one file cannot be read, and the next step. The other files are still read."""


class NotALogError(UnreadableError):
    """Nothing in the file looks like a request, so skipping it makes no count incomplete."""


def did_you_mean(typed: str, names: Iterable[str], most: int = 3) -> str:
    """A sentence that suggests the nearest names, with a trailing space; empty if none is near."""
    from rapidfuzz import fuzz, process

    found = process.extract(
        typed, sorted(names), scorer=fuzz.WRatio, processor=str.lower, limit=most, score_cutoff=60
    )
    return f"Did you mean {' or '.join(repr(match[0]) for match in found)}? " if found else ""


def typo_of(typed: str, names: Iterable[str]) -> str | None:
    """The nearest name at most two edits away, or None.

    This is stricter than `did_you_mean`, because the hint is printed in a report and must be
    reliable.
    """
    from rapidfuzz import process
    from rapidfuzz.distance import Levenshtein

    found = process.extractOne(
        typed.lower(), list(names), scorer=Levenshtein.distance, score_cutoff=2
    )
    return found[0] if found else None
