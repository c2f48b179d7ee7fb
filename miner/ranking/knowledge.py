"""What people have said about where requests belong: in SKILL.md, in fixtures and in reviews."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from miner.evidence.coverage import Coverage
from miner.records import Expectation, Label, SkillProfile
from miner.store.cache import digest
from miner.text.asks import ask_of

MOST_CLUSTERS = 40_000  # that are ranked
MOST_EMBEDDED = 12_000
MOST_EXAMPLES = 200  # of one skill, the latest

_SENTENCE_END = re.compile(r"(?<=[.;!?])\s+")
_POINTS_ELSEWHERE = re.compile(r"→|->|\b(?:do not|don.t|never|not for|skip)\b", re.IGNORECASE)

Origin = Literal["fixture", "case", "label", "name", "description", "trigger"]


class Example(NamedTuple):
    """Something that a person said belongs to a skill."""

    text: str
    origin: Origin
    weight: float = 1.0


def examples_in(skill: SkillProfile) -> list[Example]:
    """The name first. Each further example of a skill thins out the share that these have."""
    name = re.sub(r"[-_]", " ", skill.name.rpartition(":")[2])
    said = _SENTENCE_END.split(f"{skill.description} {skill.when_to_use}".strip())
    said = [sentence for sentence in said if sentence and not _POINTS_ELSEWHERE.search(sentence)]
    parts = said if len(said) > 1 else []
    return [
        Example(name, "name"),
        *([Example(f"{name}: {' '.join(said)}", "description")] if said else []),
        *(Example(sentence, "description", 1 / len(parts)) for sentence in parts),
        *(Example(phrase, "trigger", len(skill.triggers) ** -0.5) for phrase in skill.triggers),
    ]


@dataclass(frozen=True)
class Knowledge:
    coverage: Coverage
    profiles: Sequence[SkillProfile]
    ratified: Sequence[Expectation] = ()
    labels: Sequence[Label] = ()

    @cached_property
    def described(self) -> str:
        """A digest of what the skills say of themselves."""
        return digest([(p.name, p.is_invocable, examples_in(p)) for p in self.profiles])

    @cached_property
    def identity(self) -> str:
        rows = (self.coverage.tests, self.ratified)
        said = [[(row.skill, row.phrase, row.route) for row in some] for some in rows]
        return digest(self.described, said, [(sorted(n.members), n.belongs) for n in self.labels])

    def examples(self) -> dict[str, list[Example]]:
        """By skill, the routes of the log first."""
        skills = {name: SkillProfile(name) for name in self.coverage.traffic.routes if name}
        skills |= {profile.name: profile for profile in self.profiles}
        phrases: dict[str | None, dict[str, Origin]] = defaultdict(dict)
        for row in self.ratified:
            phrases[row.route][row.phrase] = "case"
        for row in self.coverage.tests:
            phrases[row.route][row.phrase] = "fixture"
        return {
            name: examples_in(profile)
            + [
                Example(ask_of(p), origin)
                for p, origin in [*phrases[name].items()][-MOST_EXAMPLES:]
            ]
            for name, profile in skills.items()
        }

    @cached_property
    def labelled(self) -> dict[int, str | None]:
        """Where each labelled cluster belongs, by its id."""
        found = self.coverage.traffic.clusters_with({d for one in self.labels for d in one.members})
        return {
            cluster: label.belongs
            for label in self.labels
            for member in sorted(label.members)
            for cluster in found.get(member, ())
        }

    @cached_property
    def belongs(self) -> dict[int, str | None]:
        """The same for every cluster that a label or a test speaks for."""
        tested: dict[int, str | None] = {}
        for test, cluster, route in self.coverage.tested_clusters:
            if test.route:
                tested[cluster] = test.route
            elif route in (None, test.skill):  # `→ none` only says "not here"
                tested.setdefault(cluster, None)
        return tested | self.labelled
