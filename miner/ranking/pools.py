"""The three pools that a skill's negatives are drawn from."""

import re
from collections.abc import Mapping, Sequence

from miner.records import Pool, SkillProfile


class Pools:
    """Siblings share a persona (from SKILL.md, else from the logs) or the first word of a name."""

    def __init__(
        self, profiles: Sequence[SkillProfile], logged_personas: Mapping[str, frozenset[str]]
    ) -> None:
        declared = {profile.name: profile.personas for profile in profiles if profile.personas}
        personas = {name: held for name, held in {**logged_personas, **declared}.items() if held}
        # A persona that every skill has would make siblings of them all.
        universal = frozenset.intersection(*personas.values()) if personas else frozenset()
        self._personas = {name: held - universal for name, held in personas.items()}

    def of(self, skill: str, target: str | None) -> Pool:
        if target is None:
            return "none"
        shared = self._personas.get(skill, frozenset()) & self._personas.get(target, frozenset())
        return "sibling" if shared or _stem(skill) == _stem(target) else "other persona"


def _stem(name: str) -> str:
    return re.split(r"[-_\s]", name.casefold(), maxsplit=1)[0]
