"""The names that a target or a reference may use."""

from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from miner.evidence.records import match_of

_TYPO_DISTANCE = 2


@dataclass(frozen=True, slots=True)
class SkillNames:
    ids: tuple[str, ...]  # empty for a skill without a catalog, where no name can be checked
    aliases: dict[str, str]

    def lacks(self, name: str) -> bool:
        return bool(self.ids) and match_of(name, self.ids) is None

    def no_such_skill(self, name: str) -> str:
        if name in self.aliases:
            return f"this skill is now called {self.aliases[name]}"
        nearest = process.extractOne(
            name.lower(), self.ids, scorer=Levenshtein.distance, score_cutoff=_TYPO_DISTANCE
        )
        return f"no such skill (did you mean {nearest[0]}?)" if nearest else "no such skill"
