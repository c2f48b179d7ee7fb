"""How often each skill was used, and how much of its description the model was shown."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from miner.logs.listing import ListingEntry

Visibility = Literal["whole", "cut", "name_only", "absent"]

_ELLIPSES = ("…", "...")
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)\]]*$")
_EVEN_CUT_SPREAD = 4  # characters by which descriptions that were cut to one length may differ
_MIN_EVENLY_CUT = 3


@dataclass(frozen=True, slots=True)
class Usage:
    chosen: int = 0  # by the model, for a request
    after_reply: int = 0  # by the model, with no request of its own, as after "yes"
    by_name: int = 0  # by the person
    last_time: int | None = None  # epoch nanoseconds

    @property
    def total(self) -> int:
        return self.chosen + self.after_reply + self.by_name


@dataclass(frozen=True, slots=True)
class Shown:
    """The conversations with a known listing, by what it held of one skill."""

    whole: int = 0
    cut: int = 0
    name_only: int = 0
    absent: int = 0

    @property
    def total(self) -> int:
        return self.whole + self.cut + self.name_only + self.absent


@dataclass(frozen=True)
class LoggedListing:
    """A listing from the logs, with its entries under the names that routes have."""

    agent: str
    entries: Mapping[str, ListingEntry]  # not masked
    conversations: int  # those in which it was the last listing
    last_time: int

    def visibility(self, skill: str, description: str) -> Visibility:
        """`description` is the skill's today, which may be newer; empty if it is not known."""
        if (entry := self.entries.get(skill)) is None:
            return "absent"
        if not entry.description:
            return "name_only"
        text = entry.description
        if text == description:
            return "whole"
        return (
            "cut"
            if text.endswith(_ELLIPSES) or self._is_cut_unmarked(text, description)
            else "whole"
        )

    def _is_cut_unmarked(self, text: str, description: str) -> bool:
        if self.agent != "codex":
            return False
        # A start that ends a sentence may be an older description, to which the author has added.
        is_start = description.startswith(text) and not _SENTENCE_END.search(text)
        return is_start or len(text) >= self._even_cut_length

    @cached_property
    def _even_cut_length(self) -> float:
        """The length to which Codex shrank the longer descriptions; infinite if it did not."""
        texts = [entry.description for entry in self.entries.values()]
        least = max(map(len, texts)) - _EVEN_CUT_SPREAD
        longest = [text for text in texts if len(text) >= least]
        unfinished = sum(not _SENTENCE_END.search(text) for text in longest)
        is_shrunk = unfinished >= _MIN_EVENLY_CUT and 2 * len(longest) > len(texts)
        return least if is_shrunk else float("inf")


@dataclass(frozen=True, slots=True)
class Activity:
    """What the logs show of each skill, beyond the requests that were routed to it."""

    usage: Mapping[str, Usage] = field(default_factory=dict)
    listings: Mapping[str, LoggedListing] = field(default_factory=dict)  # by id
    always_on: frozenset[str] = frozenset()  # `ignore_skills`, whose uses are not counted
    is_of_agent: bool = False  # most of the requests were typed to an agent
    first_time: int | None = None
    last_time: int | None = None

    def shown(self, skill: str, description: str) -> Shown:
        counts = Counter[str]()
        for listing in self.listings.values() if skill not in self.always_on else ():
            counts[listing.visibility(skill, description)] += listing.conversations
        return Shown(**counts)

    def newest_listings(self) -> list[LoggedListing]:
        """Each agent's newest listing, the newest of them first."""
        ended = (listing for listing in self.listings.values() if listing.conversations)
        newest: dict[str, LoggedListing] = {}
        for listing in sorted(ended, key=lambda listing: -listing.last_time):
            newest.setdefault(listing.agent, listing)
        return list(newest.values())
