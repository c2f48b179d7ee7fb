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
from miner.text.gist import gist_of

MAX_CLUSTERS = 40_000  # the maximum number of clusters that are ranked
MAX_EMBEDDED = 12_000
MAX_EXAMPLES = 200  # per skill; the latest are kept

_SENTENCE_END = re.compile(r"(?<=[.;!?])\s+")
_POINTS_ELSEWHERE = re.compile(r"→|->|\b(?:do not|don.t|never|not for|skip)\b", re.IGNORECASE)

Origin = Literal["fixture", "case", "label", "name", "description", "trigger"]


class Example(NamedTuple):
    """A text that belongs to a skill, according to its SKILL.md, a fixture or a review."""

    text: str
    origin: Origin
    weight: float = 1.0


def examples_in(skill: SkillProfile) -> list[Example]:
    """The examples from a skill's SKILL.md, starting with its name.

    Their weights are fixed, so they count for less as the skill gains other examples.
    """
    name = re.sub(r"[-_]", " ", skill.name.rpartition(":")[2])
    sentences = _SENTENCE_END.split(f"{skill.description} {skill.when_to_use}".strip())
    sentences = [
        sentence for sentence in sentences if sentence and not _POINTS_ELSEWHERE.search(sentence)
    ]
    parts = sentences if len(sentences) > 1 else []
    return [
        Example(name, "name"),
        *([Example(f"{name}: {' '.join(sentences)}", "description")] if sentences else []),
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
        """A digest of the skills' names, descriptions and triggers, and which are invocable."""
        return digest([(p.name, p.is_invocable, examples_in(p)) for p in self.profiles])

    @cached_property
    def identity(self) -> str:
        rows = (self.coverage.tests, self.ratified)
        expected = [[(row.skill, row.phrase, row.route) for row in some] for some in rows]
        return digest(
            self.described, expected, [(sorted(n.members), n.belongs) for n in self.labels]
        )

    def examples(self) -> dict[str, list[Example]]:
        """The examples of each skill. Skills that appear as routes in the log come first."""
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
                Example(gist_of(p), origin)
                for p, origin in [*phrases[name].items()][-MAX_EXAMPLES:]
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
        """Where each cluster belongs, by its id, according to a label or else a test."""
        tested: dict[int, str | None] = {}
        for test, cluster, route in self.coverage.tested_clusters:
            if test.route:
                tested[cluster] = test.route
            elif route in (None, test.skill):  # `→ none` only says "not here"
                tested.setdefault(cluster, None)
        return tested | self.labelled
