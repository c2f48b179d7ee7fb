"""Checks that compare one skill with the others."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

from authoring.fixtures.document import Entry
from authoring.fixtures.edit import comparable
from authoring.lint.findings import Problem
from authoring.project.skill import Skill

HEAVY_OVERLAP = 0.7
_RARE_OVERLAP = 0.35
_COMMON_SHARE = 0.05
_COMMON_AT_LEAST = 4
_PUNCTUATION = re.compile(r"[.,;:!?\"'’“”-]")


def wording(phrase: str) -> str:
    """Stricter than a key: "port to Python 2" and "port to Python 3" may route differently."""
    return comparable(_PUNCTUATION.sub(" ", phrase)) or phrase


def shared_positives(skills: Sequence[Skill]) -> Iterator[tuple[Skill, Problem]]:
    holders: dict[str, list[tuple[Skill, Entry]]] = {}
    for skill in skills:
        for entry in skill.fixture.positives if skill.fixture else ():
            holders.setdefault(wording(entry.phrase), []).append((skill, entry))
    for sharing in holders.values():
        for skill, entry in sharing:
            if other := next((s.id for s, _ in sharing if s.id != skill.id), None):
                message = f"also a positive of {other}"
                path = skill.fixture_path
                yield skill, Problem("positive_elsewhere", path, entry.line, message, entry.phrase)


def overlapping_descriptions(skills: Sequence[Skill]) -> Iterator[tuple[Skill, Skill, float]]:
    """Each skill with its closest rival, and the share of their words that both use.

    Descriptions written from one template share most words and still tell their skills apart,
    so the words that are rare in the catalog must overlap as well.
    """
    words = [set(re.findall(r"\w+", skill.description.casefold())) for skill in skills]
    uses = Counter(word for own in words for word in own)
    common = max(_COMMON_AT_LEAST, _COMMON_SHARE * len(skills))
    # A set of words is an integer with one bit a word: 250 skills make 31,125 pairs.
    bits = {word: 1 << place for place, word in enumerate(uses)}
    rare = sum(bits[word] for word, count in uses.items() if count <= common)
    described = [(i, sum(bits[word] for word in own)) for i, own in enumerate(words) if own]
    closest: dict[int, tuple[float, int]] = {}
    for (one, first), (other, second) in combinations(described, 2):
        share = _overlap(first, second)
        if share < HEAVY_OVERLAP:
            continue
        if share < 1 and _overlap(first & rare, second & rare) < _RARE_OVERLAP:
            continue
        for index, rival in ((one, other), (other, one)):
            if share > closest.get(index, (0, 0))[0]:
                closest[index] = share, rival
    for index, (share, rival) in closest.items():
        yield skills[index], skills[rival], share


def _overlap(first: int, second: int) -> float:
    return (first & second).bit_count() / (first | second).bit_count() if first or second else 0
