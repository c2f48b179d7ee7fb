"""The descriptions to read beside a skill's failing tests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from authoring.catalog.skills import MAX_DESCRIPTION_LENGTH
from authoring.testing.judging import SuiteRun
from authoring.wording import shortened
from authoring.workspace import Workspace
from miner.records import match_of

_MAX_RIVALS = 3


@dataclass(frozen=True, slots=True)
class Advice:
    skill: str
    description: str


def advice_for(run: SuiteRun, workspace: Workspace) -> tuple[Advice, ...]:
    """The skill's description, then those of the skills it competes with in its failing tests."""
    failing = [row for row in run.rows if row.verdict == "fail"]
    if not failing:
        return ()
    own, skills = run.suite.skill, workspace.catalog.skills
    involved = (name for row in failing for name in {row.expected.route, row.routed_to})
    rivals = Counter(filter(None, (match_of(name, skills) for name in involved)))
    del rivals[own.id]
    closest = sorted(rivals, key=lambda name: (-rivals[name], name))[:_MAX_RIVALS]
    described = (own, *map(skills.__getitem__, closest))
    return tuple(Advice(skill.id, skill.masked_description) for skill in described)


def advice_lines(advice: Sequence[Advice]) -> Iterator[str]:
    for entry in advice:
        description = shortened(entry.description, MAX_DESCRIPTION_LENGTH) or "(nothing)"
        yield f"{entry.skill}'s description: {description}"
