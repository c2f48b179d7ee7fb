"""A titled table of the gap report, worded once for the terminal and for Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from authoring.reports.model import (
    RouteGaps,
)
from authoring.terminal import plural

# `foreign` cells hold text from logs or skills, which a form must keep from being interpreted.
Kind = Literal["foreign", "words", "number"]
Column = tuple[str, Kind]

_LONGEST_PHRASE = 160  # a pasted document would fill the screen; --json has the whole phrase


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[str]]
    note: str = ""


def route_name(route: str | None) -> str:
    return "(no route)" if route is None else route


def few(route: RouteGaps) -> str:
    return " (few requests)" if route.has_few_requests else ""


def quoted(phrase: str) -> str:
    return f'"{phrase}"' if len(phrase) <= _LONGEST_PHRASE else f'"{phrase[:_LONGEST_PHRASE]}"…'


def top_of(limit: int, count: int, noun: str = "") -> str:
    whole = plural(count, noun) if noun else f"{count:,}"
    return f" (top {limit:,} of {whole})" if count > limit else ""
