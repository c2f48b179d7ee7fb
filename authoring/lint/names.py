"""The names that a target or a reference may use."""

from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

_TYPO_DISTANCE = 2


@dataclass(frozen=True, slots=True)
class SkillNames:
    ids: tuple[str, ...]  # empty for a skill without a catalog, where no name can be checked
    aliases: dict[str, str]

    def lacks(self, name: str) -> bool:
        # `plugin:skill` is how agents name a skill that came with a plugin.
        return bool(self.ids) and name not in self.ids and name.rpartition(":")[2] not in self.ids

    def no_such_skill(self, name: str) -> str:
        if name in self.aliases:
            return f"this skill is now called {self.aliases[name]}"
        nearest = process.extractOne(
            name.lower(), self.ids, scorer=Levenshtein.distance, score_cutoff=_TYPO_DISTANCE
        )
        return f"no such skill (did you mean {nearest[0]}?)" if nearest else "no such skill"
