"""What people have said about where requests belong: in SKILL.md, in fixtures and in reviews."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from miner.evidence.coverage import Coverage
from miner.records import Expectation, Label, SkillProfile
from miner.text.gist import gist_of

MAX_EXAMPLES = 200  # per skill; the latest are kept

_SENTENCE_END = re.compile(r"(?<=[.;!?])\s+")
_POINTS_ELSEWHERE = re.compile(r"→|->|\b(?:do not|don.t|never|not for|skip)\b", re.IGNORECASE)
# Words that steer any conversation. In a request, they say nothing about a skill of that name.
_EVERYDAY_WORDS = re.compile(
    "again|ask|back|begin|continue|do|done|finish|go|help|make|more|new|next|no|now|ok|please|"
    "proceed|redo|resume|retry|start|stop|thanks|try|undo|use|wait|work|yes",
    re.IGNORECASE,
)

Origin = Literal["fixture", "case", "name", "description", "trigger"]


class Example(NamedTuple):
    """A text that belongs to a skill, according to its SKILL.md, a fixture or a review."""

    text: str
    origin: Origin
    weight: float = 1.0


def name_words(skill: str) -> str:
    """The skill's name as words, or nothing if it is one everyday word."""
    name = re.sub(r"[-_]", " ", skill.rpartition(":")[2])
    return "" if _EVERYDAY_WORDS.fullmatch(name) else name


def examples_in(skill: SkillProfile) -> list[Example]:
    """The examples from a skill's SKILL.md.

    Their weights are fixed, so they count for less as the skill gains other examples.
    """
    text, triggers = f"{skill.description} {skill.when_to_use}", skill.triggers
    if not (name := name_words(skill.name)):
        word = re.compile(rf"\b{re.escape(skill.name.rpartition(':')[2])}\b", re.IGNORECASE)
        text, triggers = word.sub("", text), tuple(t for t in triggers if not word.fullmatch(t))
    sentences = [
        sentence
        for sentence in _SENTENCE_END.split(text.strip())
        if sentence and not _POINTS_ELSEWHERE.search(sentence)
    ]
    parts = sentences if len(sentences) > 1 else []
    whole = " ".join([f"{name}:", *sentences] if name else sentences)
    # A word by itself resembles every short request that holds it, whatever that is about.
    name_weight = 1 if " " in name or not sentences else 0.5
    return [
        *([Example(name, "name", name_weight)] if name else []),
        *([Example(whole, "description")] if sentences else []),
        *(Example(sentence, "description", 1 / len(parts)) for sentence in parts),
        *(Example(phrase, "trigger", len(triggers) ** -0.5) for phrase in triggers),
    ]


@dataclass(frozen=True)
class Knowledge:
    coverage: Coverage
    profiles: Sequence[SkillProfile]
    ratified: Sequence[Expectation] = ()
    labels: Sequence[Label] = ()

    @cached_property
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
    def negatives(self) -> list[tuple[str, str]]:
        """Pairs of a skill and a text that must not go there."""
        tests = self.coverage.tests
        return [(test.skill, gist_of(test.phrase)) for test in tests if not test.is_positive]

    @cached_property
    def labelled(self) -> dict[int, str | None]:
        """Where each labelled cluster belongs, by its id, in the order of the labels."""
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
