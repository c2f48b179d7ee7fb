"""What to mine: the logs, the window, and the rules that shape their phrases."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass, field

DEFAULT_SIMILARITY = 0.8
ENCODING_ADVICE = "Give the name of an encoding, such as cp1250, shift_jis or utf-16-le."
# The fields that --map can assign a column to.
MAPPED_FIELDS = (
    *("phrase", "route", "confidence", "runner_up", "runner_up_confidence", "time", "user"),
    *("tenant", "persona", "conversation", "id", "count", "tool"),
)

# A callback that gets the name of a slow step, and the fraction done (None if unknown).
Progress = Callable[[str, float | None], None]


def no_progress(step: str, done: float | None) -> None:
    """The `Progress` of a caller that shows none."""


def text_encoding(name: str) -> str | None:
    """Python's own spelling of an encoding's name; None if it names no encoding of text."""
    try:
        "a".encode(name).decode(name, errors="replace")
    except (LookupError, ValueError):
        return None
    return codecs.lookup(name).name.removesuffix("-sig")


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """The settings that change how a file's rows are read."""

    mapping: tuple[tuple[str, str], ...] = ()  # --map, as (field, column or dotted path)
    include_headless: bool = False
    encoding: str | None = None  # of files that are not UTF-8, as `text_encoding` spells it
    project: str | None = None  # keep only the conversations held in this real path, or below
    filter_named_logs: bool = True  # if False, `project` applies only to what `agents` finds
    worktrees: tuple[str, ...] = ()  # the project in git's other checkouts; the store looks them up

    @property
    def project_folders(self) -> tuple[str, ...]:
        return (self.project, *self.worktrees) if self.project else ()


@dataclass(frozen=True, slots=True)
class Loki:
    url: str
    query: str  # LogQL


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
    reading: ReadOptions = field(default_factory=ReadOptions)
    agents: tuple[str, ...] = ()  # the agents whose default log folders to read
    loki: Loki | None = None
    no_route: tuple[str, ...] = ()  # the values that mean no route in the logs
    aliases: tuple[tuple[str, str], ...] = ()  # (name in the logs, name in the catalog)
    ignore_skills: tuple[str, ...] = ()  # always on, so never a routing decision
