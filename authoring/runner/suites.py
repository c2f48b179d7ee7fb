"""The rows that one skill is tested on: those of its fixture, or of a trigger set."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from authoring.fixtures.document import DEFAULT_MIN_CONFIDENCE, Entry
from authoring.project.catalog import Catalog
from authoring.project.skill import Skill
from authoring.project.trigger_sets import TriggerSet


@dataclass(frozen=True, slots=True)
class SetEntry:
    """An item of a trigger set. It names no target, so a negative only says "not here"."""

    phrase: str
    is_positive: bool
    number: int
    id: str | int | None
    target: None = None
    arrow: None = None
    prose_target: None = None
    attribution: None = None
    line: None = None


@dataclass(frozen=True, slots=True)
class Suite:
    skill: Skill
    path: Path
    entries: tuple[Entry | SetEntry, ...]
    error: str | None = None  # why there are no entries

    @property
    def min_confidence(self) -> float:
        return self.skill.fixture.min_confidence if self.skill.fixture else DEFAULT_MIN_CONFIDENCE


def fixture_suite(skill: Skill) -> Suite:
    entries = skill.fixture.entries if skill.fixture else ()
    return Suite(skill, skill.fixture_path, entries, None if entries else _why_empty(skill))


def catalog_suites(catalog: Catalog, *, strict: bool = False) -> list[Suite]:
    """A router answers by name, so a hidden skill's fixture cannot be run. `strict` fails it."""
    suites = [fixture_suite(skill) for skill in catalog.skills.values() if has_fixture(skill)]
    for skill in filter(has_fixture, catalog.hidden if strict else ()):
        used = catalog.skills[skill.id].fixture
        if not (used and skill.fixture and used.text == skill.fixture.text):
            why = "not run, because another skill has the same name. Rename one of the two folders."
            suites.append(Suite(skill, skill.fixture_path, (), f"{skill.fixture_path}: {why}"))
    return suites


def has_fixture(skill: Skill) -> bool:
    return bool(skill.fixture or skill.fixture_error)


def set_suite(skill: Skill, found: TriggerSet, mask: Callable[[str], str]) -> Suite:
    entries = tuple(
        SetEntry(mask(query.query), query.should_trigger, query.number, query.id)
        for query in found.queries
    )
    error = None if entries else f"{found.path}: holds no queries. Add some."
    return Suite(skill, found.path, entries, error)


def phrases_of(suites: Iterable[Suite]) -> list[str]:
    """Each once, however many skills share it."""
    return list(dict.fromkeys(entry.phrase for suite in suites for entry in suite.entries))


def _why_empty(skill: Skill) -> str:
    if skill.fixture_error:
        return skill.fixture_error
    if skill.fixture:
        return f"{skill.fixture_path}: holds no phrases. Add some: trigmine suggest {skill.id}"
    return f"{skill.fixture_path}: there is no such file. Start it: trigmine init {skill.id}"
