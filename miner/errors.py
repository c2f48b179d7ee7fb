"""Expected failures. Each message says where, what, and what to do next."""

from collections.abc import Iterable


class TrigmineError(Exception):
    """A wrong call or unusable input; the command line prints it and exits with 2."""


class LogError(TrigmineError):
    """A log that cannot be read."""


class NoLogsError(LogError):
    """There is no log file at the place named."""


class UnreadableError(Exception):
    """Why one file cannot be read, and the next step. The other files are still read."""


class NotALogError(UnreadableError):
    """Nothing in the file looks like a request, so no number is the worse without it."""


def did_you_mean(typed: str, names: Iterable[str], most: int = 3) -> str:
    """A sentence with the names nearest to a mistyped one, and a space after it; or nothing."""
    from rapidfuzz import fuzz, process

    found = process.extract(
        typed, sorted(names), scorer=fuzz.WRatio, processor=str.lower, limit=most, score_cutoff=60
    )
    return f"Did you mean {' or '.join(repr(match[0]) for match in found)}? " if found else ""


def typo_of(typed: str, names: Iterable[str]) -> str | None:
    """The name at most two edits away: for a hint that stands in a report, and must be sure."""
    from rapidfuzz import process
    from rapidfuzz.distance import Levenshtein

    found = process.extractOne(
        typed.lower(), list(names), scorer=Levenshtein.distance, score_cutoff=2
    )
    return found[0] if found else None
