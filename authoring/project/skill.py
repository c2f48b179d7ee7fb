"""One skill: what its SKILL.md declares, and its fixture."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from authoring.fixtures.document import Fixture, FixtureError, read_fixture
from authoring.fixtures.encoding import read_text, split_lines
from authoring.fixtures.frontmatter import Block, find_block, load_block, to_fraction
from miner.evidence.records import Expectation

SKILL_FILE = "SKILL.md"
FIXTURE_FILE = Path("acceptance", "TRIGGER_TESTS.md")
_UNFINISHED = ("draft", "scaffold")
# A top-level key that trigmine uses, with the lines under it.
_USED_KEY = re.compile(
    r"^([\"']?)(description|status|personas?|metadata|confidence_band|defer_below)\1 *:"
    r".*\n(?:(?:[ \t#-].*)?\n)*",
    re.MULTILINE,
)
_ANCHOR = re.compile(r"&[\w-]+\s")
_FRONTMATTER_END = re.compile(r"\n---[ \t]*\r?\n")


@dataclass(frozen=True)
class Skill:
    id: str
    folder: Path
    description: str
    status: str | None
    personas: frozenset[str]
    defer_below: float | None
    fixture: Fixture | None
    fixture_error: str | None
    warnings: tuple[str, ...]
    block: Block | None = field(repr=False)

    @property
    def fixture_path(self) -> Path:
        return self.folder / FIXTURE_FILE

    @property
    def is_production(self) -> bool:
        return self.status not in _UNFINISHED

    @cached_property
    def frontmatter(self) -> dict[str, Any]:
        """All of SKILL.md's frontmatter, parsed on first use; of a broken one, the keys in use."""
        if self.block is None:
            return {}
        try:
            return load_block(self.block, self.folder / SKILL_FILE)
        except FixtureError:
            return _salvage(self.block, self.folder / SKILL_FILE)

    def expectations(self) -> list[Expectation]:
        if self.fixture is None:
            return []
        floor = self.fixture.min_confidence
        return [
            Expectation(self.id, entry.phrase, entry.is_positive, entry.target, floor)
            for entry in self.fixture.entries
        ]


def is_skill(folder: Path) -> bool:
    return os.path.lexists(folder / SKILL_FILE) or os.path.lexists(folder / FIXTURE_FILE)


def load_skill(folder: Path) -> Skill:
    """A file that cannot be read becomes a warning, and the skill stands without it."""
    warnings: list[str] = []
    block, declared = _read_skill_file(folder / SKILL_FILE, warnings)
    fixture, fixture_error = None, None
    if os.path.lexists(folder / FIXTURE_FILE):
        try:
            fixture = read_fixture(folder / FIXTURE_FILE)
            warnings.extend(fixture.warnings)
        except FixtureError as error:
            fixture_error = str(error)
            warnings.append(fixture_error)
    values = _mapping(declared.get("metadata")) | {k: v for k, v in declared.items() if v}
    floor = _mapping(values.get("confidence_band")).get("defer_below") or values.get("defer_below")
    if floor and to_fraction(floor) is None:
        warnings.append(
            f"{folder / SKILL_FILE}: defer_below is {floor!r}, so it is ignored. "
            "Write a number from 0 to 1."
        )
    return Skill(
        id=Path(os.path.abspath(folder)).name,  # noqa: PTH100 (`resolve` would rename a symlink)
        folder=folder,
        description=_text(values.get("description")),
        status=_text(values.get("status")).lower() or None,
        personas=_names(values.get("persona")) | _names(values.get("personas")),
        defer_below=to_fraction(floor),
        fixture=fixture,
        fixture_error=fixture_error,
        warnings=tuple(warnings),
        block=block,
    )


def _read_skill_file(path: Path, warnings: list[str]) -> tuple[Block | None, dict[str, Any]]:
    if not os.path.lexists(path):
        return None, {}
    block = None
    try:
        text, _ = read_text(path)
        if not text:
            raise FixtureError(f"{path}: the file is empty. Restore it, or describe the skill.")
        end = _FRONTMATTER_END.search(text, 4)  # the body can be long, and is not needed
        block = find_block(split_lines(text[: end.end()] if end else text), path)
        return block, _load_used_keys(block, path) if block else {}
    except FixtureError as error:
        warnings.append(str(error))
        return block, _salvage(block, path) if block else {}


def _load_used_keys(block: Block, path: Path) -> dict[str, Any]:
    """Real frontmatter runs to a hundred lines, and parsing all of it would dominate start-up."""
    used = "".join(match[0] for match in _used_keys(block))
    if used and not _ANCHOR.search(block.source):
        with suppress(FixtureError):  # the whole block gives the error its right line
            return load_block(replace(block, source=used), path)
    return load_block(block, path)


def _salvage(block: Block, path: Path) -> dict[str, Any]:
    """Key by key, since the usual fault is one unquoted colon in the description."""
    values: dict[str, Any] = {}
    for match in _used_keys(block):
        try:
            values |= load_block(replace(block, source=match[0]), path)
        except FixtureError:
            if match[2] == "description":
                values["description"] = match[0].partition(":")[2]
    return values


def _used_keys(block: Block) -> list[re.Match[str]]:
    return list(_USED_KEY.finditer(block.source.replace("\r\n", "\n").replace("\r", "\n")))


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def _names(value: object) -> frozenset[str]:
    items = value if isinstance(value, list) else _text(value).split(",")
    return frozenset(filter(None, map(_text, items)))
