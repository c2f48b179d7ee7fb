"""Hints for fixing a skill's failing tests. Nothing here writes a new description."""

import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from authoring.catalog.skills import MAX_DESCRIPTION_LENGTH, FixtureTest, Skill
from authoring.testing.judging import JudgedRow, SuiteRun
from authoring.wording import shortened
from authoring.workspace import Workspace
from miner.records import match_of
from miner.text.keys import key_of
from miner.text.masking import has_mask

_MAX_RIVALS = 3
_MAX_WORDS = 12
# Phrases from these sources are ignored, because a description should fit what users really type.
_INVENTED_SOURCES = ("intuition", "guide")
_PUNCTUATION = f"{string.punctuation}“”‘’«»¿¡…。，！？"
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_FUNCTION_WORDS = """a about after again all also am an and any are as at be been before but by can
could did do does for from get give had has have he hello her here hi him his how i i'd i'm if in
into is it it's its just know let like me my need no not now of on one or our out please she should
so some tell than thanks that the their them then there these they this those to too u up us want
was we were what what's when where which who why will with would you your"""


@dataclass(frozen=True, slots=True)
class Advice:
    skill: str
    description: str
    lacks: tuple[str, ...]  # words of its failing phrases that the description does not have


def advice_for(run: SuiteRun, workspace: Workspace) -> tuple[Advice, ...]:
    """Advice for the skill, then for the skills it competes with in its failing tests.

    Each entry has a skill's description and the words missing from it. The words come from the
    failing real phrases that should have gone to that skill.
    """
    failing = [row for row in run.rows if row.verdict == "fail"]
    if not failing:
        return ()
    own, skills = run.suite.skill, workspace.catalog.skills
    involved = (name for row in failing for name in {row.expected.route, row.routed_to})
    rivals = Counter(filter(None, (match_of(name, skills) for name in involved)))
    del rivals[own.id]
    closest = sorted(rivals, key=lambda name: (-rivals[name], name))[:_MAX_RIVALS]

    def described(skill: Skill) -> Advice:
        wanted = [row for row in failing if match_of(row.expected.route, [skill.id])]
        phrases = [row.expected.phrase for row in wanted if _may_be_real(row)]
        text = skill.masked_description
        return Advice(skill.id, text, tuple(_missing_words(text, phrases)))

    return tuple(described(skill) for skill in (own, *map(skills.__getitem__, closest)))


def advice_lines(advice: Sequence[Advice]) -> Iterator[str]:
    for entry in advice:
        description = shortened(entry.description, MAX_DESCRIPTION_LENGTH) or "(nothing)"
        yield f"{entry.skill}'s description: {description}"
        if entry.lacks:
            yield f"  words it lacks from its failing phrases: {', '.join(entry.lacks)}"


def _may_be_real(row: JudgedRow) -> bool:
    note = row.expected.attribution if isinstance(row.expected, FixtureTest) else None
    return not (note and note.source in _INVENTED_SOURCES)


def _missing_words(description: str, phrases: Sequence[str]) -> list[str]:
    """The words of `phrases` that the description lacks, those in the most phrases first."""
    known = _words(f"{description} {_FUNCTION_WORDS}")
    uses, spelling = Counter[str](), dict[str, str]()
    for phrase in phrases:
        words = {stem: word for stem, word in _words(phrase).items() if stem not in known}
        uses.update(words.keys())
        spelling = words | spelling
    return [spelling[stem] for stem, _ in uses.most_common(_MAX_WORDS)]


def _words(text: str) -> dict[str, str]:
    """The words of `text`, keyed by stem. Masks, URLs and identifiers are left out."""
    pieces = (piece for piece in text.split() if not has_mask(piece) and "://" not in piece)
    parts = (part for piece in pieces for part in re.split(r"[-/,.;:!?()]", piece))
    words = (part.strip(_PUNCTUATION).lower() for part in parts)
    return {
        _ENDING.sub("", key_of(word)): word
        for word in words
        if word[:1].isalpha() and not any(map(str.isdigit, word))
    }
