"""What to mine: the logs, the window, and the rules that shape their phrases."""

from collections.abc import Callable
from dataclasses import dataclass

DEFAULT_SIMILARITY = 0.8

# Told what long work is under way, and the share of it that is done if that is known.
Progress = Callable[[str, float | None], None]


def no_progress(step: str, done: float | None) -> None:
    """The `Progress` of a caller that shows none."""


@dataclass(frozen=True, slots=True)
class LogQuery:
    paths: tuple[str, ...]  # files, folders or globs
    since: str | None = None
    until: str | None = None
    tenant: str | None = None
    similarity: float = DEFAULT_SIMILARITY
    mask_patterns: tuple[tuple[str, str], ...] = ()  # the user's own, as (name, regex)
    skill_names: tuple[str, ...] = ()
    use_cache: bool = True
