"""The listing: the names and descriptions of skills that an agent showed its model."""

import html
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import xxhash

_CLAUDE_ENTRY = re.compile(r"^- (\S+?)(?: \([^\s()]+\))?(?:: |:?$)", re.MULTILINE)
_CODEX_ENTRY = re.compile(r"^- (.+?): (.*)\((?:file|[\w ]+ resource): (.+)\)$", re.MULTILINE)
_XML_ENTRY = re.compile(r"<skill>((?:(?!<skill>).)*?)</skill>\n?", re.DOTALL)
_XML_NAMES_ONLY = re.compile(r"^Additional skills available[^:\n]*: (.+)", re.MULTILINE)


class ListingEntry(NamedTuple):
    name: str
    description: str  # on one line; empty if the skill was listed by name alone
    characters: int  # what the whole entry took from the listing


@dataclass(frozen=True)
class Listing:
    agent: str
    entries: Mapping[str, ListingEntry]  # by name

    @cached_property
    def id(self) -> str:
        return _id_of(self.agent, frozenset(self.entries.values()))


@lru_cache(maxsize=64)  # many conversations have the same listing
def _id_of(agent: str, entries: frozenset[ListingEntry]) -> str:
    return xxhash.xxh3_128_hexdigest(ascii((agent, sorted(entries))).encode())


def by_name(entries: Iterable[ListingEntry]) -> dict[str, ListingEntry]:
    """Of two entries with one name, the model saw at least the longer."""
    return {one.name: one for one in sorted(entries, key=lambda one: len(one.description))}


def listed_width(text: str) -> int:
    """The characters that the text takes from a listing. A wide character counts twice."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


@lru_cache(maxsize=4096)  # every conversation repeats its entries
def _entry(name: str, description: str, whole: str) -> ListingEntry:
    return ListingEntry(name, " ".join(description.split()), listed_width(whole.rstrip("\n")) + 1)


def claude_entries(content: str, names: Collection[str]) -> Iterator[ListingEntry]:
    """`names`, which older releases lack, tell an entry from a bullet inside a description."""
    opening = _CLAUDE_ENTRY
    if names:
        known = "|".join(map(re.escape, names))
        opening = re.compile(rf"^- ({known})(?: \([^()\n]+\))?(?:: |:?$)", re.MULTILINE)
    starts = list(opening.finditer(content))
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        end = following.start() if following else len(content)
        yield _entry(start[1], content[start.end() : end], content[start.start() : end])


def codex_entries(text: str) -> Iterator[tuple[ListingEntry, str]]:
    """Each entry, with the path of its SKILL.md."""
    for found in _CODEX_ENTRY.finditer(text):
        yield _entry(found[1], found[2], found[0]), found[3]


def xml_entries(prompt: str) -> list[ListingEntry] | None:
    """The skills in a system prompt of Copilot CLI or pi; None if it has no listing."""
    before, closed, _ = prompt.rpartition("</available_skills>")
    if not closed:
        return None
    block = before.rpartition("<available_skills>")[2]
    entries = [
        _entry(_element("name", found[1]), _element("description", found[1]), found[0])
        for found in _XML_ENTRY.finditer(block)
    ]
    for line in _XML_NAMES_ONLY.findall(block):
        entries += (_entry(name, "", f"{name},") for name in html.unescape(line).split(", "))
    return [entry for entry in entries if entry.name]


def _element(tag: str, xml: str) -> str:
    return html.unescape(xml.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]).strip()
