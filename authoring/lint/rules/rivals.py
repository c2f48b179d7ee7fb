"""Lint rules for competing skills: a shared name, a shared positive or similar descriptions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

from authoring.catalog.skills import Skill
from authoring.fixtures.document import FixtureRow
from authoring.fixtures.rules import (
    bare_wording,
)
from authoring.lint.findings import FIXTURE, STRUCTURE, Problem, rule
from authoring.lint.scope import Scope

HEAVY_OVERLAP = 0.7
_RARE_OVERLAP = 0.35
_COMMON_SHARE = 0.05
_COMMON_AT_LEAST = 4


@rule(STRUCTURE, "error", "Rename one of the two folders.")
def skill_hidden(scope: Scope) -> Iterator[Problem]:
    hidden = {skill.folder for skill in scope.catalog.hidden}
    for skill, page in scope.pages:
        if skill.folder in hidden:
            used = scope.show_path(scope.catalog.skills[skill.id].folder)
            yield Problem(page.path, 1, f"{used} has the same name, and is used instead")


@rule(FIXTURE, "error", "Keep it in one skill, and make it a negative of the other.")
def positive_elsewhere(scope: Scope) -> Iterator[Problem]:
    holders: dict[str, list[tuple[Skill, FixtureRow]]] = {}
    for skill in _rivals(scope):
        for row in skill.fixture.positives if skill.fixture else ():
            holders.setdefault(bare_wording(row.phrase), []).append((skill, row))
    checked = {skill.folder for skill in scope.skills}
    for sharing in holders.values():
        for skill, row in sharing:
            other = next((s.id for s, _ in sharing if s.id != skill.id), None)
            if other and skill.folder in checked:
                yield Problem(
                    skill.fixture_path, row.line, f"also a positive of {other}", row.phrase
                )


@rule(STRUCTURE, "warning", "Say in each description when to use the other skill.")
def description_overlap(scope: Scope) -> Iterator[Problem]:
    pages = {skill.folder: page for skill, page in scope.pages}
    for skill, rival, share in overlapping_descriptions(_rivals(scope)):
        if page := pages.get(skill.folder):
            message = f"the description shares {share:.0%} of its words with that of {rival.id}"
            yield page.problem("description", message)


def _rivals(scope: Scope) -> list[Skill]:
    """The skills to compare. A skill given by its path replaces the catalog's skill of that id."""
    given = {} if scope.is_whole_catalog else {skill.id: skill for skill in scope.skills}
    return list((scope.catalog.skills | given).values())


def overlapping_descriptions(skills: Sequence[Skill]) -> Iterator[tuple[Skill, Skill, float]]:
    """Each skill with its closest rival, and the share of their words that both use.

    Descriptions written from one template share most words and still tell their skills apart,
    so the words that are rare in the catalog must overlap as well.
    """
    words = [set(re.findall(r"\w+", skill.description.casefold())) for skill in skills]
    uses = Counter(word for own in words for word in own)
    common = max(_COMMON_AT_LEAST, _COMMON_SHARE * len(skills))
    # Word sets are bitmasks, one bit per word, for speed: 250 skills make 31,125 pairs.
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
