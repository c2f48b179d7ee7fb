"""What people have said about routes: fixtures, ratified cases, names and descriptions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from miner.evidence.records import Expectation, SkillProfile
from miner.text.keys import keys_of

Origin = Literal["fixture", "case", "name", "description"]


@dataclass(frozen=True, slots=True)
class Example:
    phrase: str
    key: str
    route: str | None  # where it belongs
    origin: Origin
    barred_from: frozenset[str] = frozenset()  # the skills that list it as a negative


def gather_examples(
    fixtures: Sequence[Expectation],
    ratified: Sequence[Expectation],
    profiles: Sequence[SkillProfile],
) -> list[Example]:
    """One example for each key and route, however many fixtures repeat it."""
    said: list[tuple[str, str | None, Origin, list[str]]] = []
    labelled: tuple[tuple[Origin, Sequence[Expectation]], ...] = (
        ("fixture", fixtures),
        ("case", ratified),
    )
    for origin, rows in labelled:
        said += [(r.phrase, r.route, origin, [] if r.is_positive else [r.skill]) for r in rows]
    said += [(skill.name, skill.name, "name", []) for skill in profiles]
    said += [(skill.description, skill.name, "description", []) for skill in profiles]

    examples: dict[tuple[str, str | None], Example] = {}
    keys = keys_of([phrase for phrase, *_ in said])
    for key, (phrase, route, origin, barred) in zip(keys, said, strict=True):
        first = examples.get((key, route), Example(phrase, key, route, origin))
        if key or origin == "name":
            barred_from = first.barred_from.union(barred)
            examples[key, route] = Example(first.phrase, key, route, first.origin, barred_from)
    return list(examples.values())
