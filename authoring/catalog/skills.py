"""A skill, as its SKILL.md and its fixture declare it, and a catalog of skills."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from authoring.catalog.folders import (
    FIXTURE_FILE,
    SKILL_FILE,
    folder_of,
    is_skill,
    skill_file,
    too_deep_for,
)
from authoring.catalog.plugins import is_in_cache
from authoring.files import BOM, FileError, read_exact, read_text, split_lines
from authoring.fixtures.attribution import Attribution
from authoring.fixtures.document import Fixture, FixtureRow, read_fixture
from authoring.fixtures.frontmatter import Block, find_block, load_block, to_fraction
from authoring.fixtures.values import set_frontmatter
from authoring.masking import BUILT_IN_MASK, Mask
from miner.agents import AGENTS
from miner.errors import Diagnostic, TrigmineError, did_you_mean
from miner.logs.listing import listed_width
from miner.records import Expectation, SkillProfile

# Limits of the Agent Skills format.
MAX_NAME_LENGTH = 64
MAX_DESCRIPTION_LENGTH = 1024
_UNFINISHED = ("draft", "scaffold")
# A top-level key that trigmine uses, with the lines under it.
_USED_KEY = re.compile(
    r"^([\"']?)(name|description|when[_-]to[_-]use|disable-model-invocation|status|personas?"
    r"|metadata|confidence_band|defer_below)\1 *:"
    r".*\n(?:(?:[ \t#-].*)?\n)*",
    re.MULTILINE,
)
_ANCHOR = re.compile(r"&[\w-]+\s")
_FRONTMATTER_END = re.compile(r"\n---[ \t]*\r?\n")
_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”|「([^」]+)」|(?<!\w)[\'‘]([^\'’]+ [^\'’]+)[\'’](?!\w)')
# From "do not use" or the like to the end of the sentence. Phrases quoted there must not trigger.
_DO_NOT_USE = re.compile(
    r"\b(?:(?:not|don.t|never) (?:be )?(?:use|trigger|invoke|activate)\w*|not for)\b"
    r'(?:"[^"]*"|“[^”]*”|[^.])*',
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class FixtureTest(Expectation):
    """A row of a skill's fixture, masked, and with each skill called by its id."""

    line: int
    attribution: Attribution | None
    is_marked_none: bool  # `→ none`, as opposed to a target in prose or no arrow at all
    unmasked_phrase: str = field(repr=False)


@dataclass(frozen=True)
class Skill:
    id: str  # the folder's name, or `plugin:name` if another skill has the same folder name
    folder: Path
    path: Path  # of its SKILL.md
    declared_name: str  # `name` in SKILL.md, which most agents use for the skill
    description: str
    when_to_use: str
    closed_in: frozenset[str]  # the agents in which its own files close it to the model
    is_invocable: bool  # whether the model may choose it; a person can call any skill by name
    status: str | None
    personas: frozenset[str]
    defer_below: float | None
    fixture: Fixture | None  # the document, not masked; `rows` has its tests
    fixture_error: Diagnostic | None
    warnings: tuple[Diagnostic, ...]
    block: Block | None = field(repr=False)
    mask: Mask = field(repr=False, compare=False)  # applied to text read from the skill's folder
    plugin: str | None = None
    copied_by: tuple[str, ...] = ()  # the other plugins that ship a copy of it
    is_from_agent: bool = False  # in the catalog only because of --from
    is_installed: bool = False  # a copy of someone's skill, which its next update overwrites
    is_command: bool = False  # one file, so `folder` does not exist and cannot hold a fixture
    too_deep_for: frozenset[str] = frozenset()  # the agents that do not look as far down
    why_unloaded: str | None = None  # set if no --from agent would load it
    # The text that routers get in place of its SKILL.md; see `with_new_description`.
    candidate_text: str | None = field(default=None, repr=False)
    # Maps each target name in the fixture to the id of the skill that it refers to.
    target_ids: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def folder_name(self) -> str:
        return _name_of(self.folder)

    @property
    def expected_name(self) -> str:
        """The name that SKILL.md should declare, which is the folder's name.

        A repository that is one skill may be cloned under any name, so there the declared name is
        accepted.
        """
        return self.declared_name if os.path.lexists(self.folder / ".git") else self.folder_name

    @property
    def names(self) -> tuple[str, ...]:
        """Every name that may refer to this skill in logs, fixtures and commands."""
        bare = (self.folder_name, self.declared_name)
        plugins = filter(None, (self.plugin, *self.copied_by))
        in_plugin = (f"{plugin}:{name}" for plugin in plugins for name in bare)
        return tuple(dict.fromkeys((self.id, *bare, *in_plugin)))

    @property
    def is_own(self) -> bool:
        """Whether the user can keep tests in its folder."""
        return not (self.is_installed or self.is_command)

    @property
    def has_fixture(self) -> bool:
        """Whether there is a file, even one that cannot be read."""
        return bool(self.fixture or self.fixture_error)

    @property
    def takes_tests(self) -> bool:
        """Whether it is the user's own, or another's that they test anyway."""
        return self.is_own or self.has_fixture

    @property
    def needs_fixture(self) -> bool:
        return self.is_invocable and self.is_own

    @property
    def listed_text(self) -> str:
        """What Claude Code lists after the name. Other agents list the description alone."""
        return " - ".join(filter(None, (self.description, self.when_to_use)))

    def listing_cost(self, agent: str) -> int:
        """The characters that its entry takes from this agent's listing, if there is room."""
        text = self.listed_text if agent == "claude" else self.description
        name = self.declared_name if agent != "claude" else self.id
        if self.plugin and not name.startswith(f"{self.plugin}:"):
            name = f"{self.plugin}:{name}"
        return listed_width(f"- {name}: {text[: AGENTS[agent].longest_description]}\n")

    @property
    def fixture_path(self) -> Path:
        return self.folder / FIXTURE_FILE

    @property
    def is_production(self) -> bool:
        return self.status not in _UNFINISHED

    @property
    def triggers(self) -> tuple[str, ...]:
        """The trigger phrases quoted in the description and `when_to_use`, in order."""
        texts = (_DO_NOT_USE.sub("", text) for text in (self.description, self.when_to_use))
        quotes = ("".join(groups) for text in texts for groups in _QUOTED.findall(text))
        return tuple(dict.fromkeys(filter(None, (quote.strip(" ,") for quote in quotes))))

    @cached_property
    def frontmatter(self) -> dict[str, Any]:
        """SKILL.md's whole frontmatter or, if it is invalid, only the keys that trigmine uses."""
        if self.block is None:
            return {}
        try:
            return load_block(self.block, self.path)
        except FileError:
            return _salvage(self.block, self.path)

    @cached_property
    def rows(self) -> tuple[FixtureTest, ...]:
        return tuple(map(self.test_in, self.fixture.entries)) if self.fixture else ()

    def test_in(self, row: FixtureRow) -> FixtureTest:
        note = row.attribution
        return FixtureTest(
            self.id,
            self.mask.phrase(row.phrase),
            row.is_positive,
            row.target and (self.target_ids.get(row.target) or self.mask(row.target)),
            row.min_confidence,
            line=row.line,
            attribution=note and replace(note, source=self.mask(note.source)),
            is_marked_none=bool(row.arrow)
            and not (row.is_positive or row.target or row.prose_target),
            unmasked_phrase=row.phrase,
        )

    @property
    def masked_description(self) -> str:
        """The description and `when_to_use`, masked and joined on one line."""
        return self.mask(" ".join(f"{self.description} {self.when_to_use}".split()))

    def expectations(self) -> list[Expectation]:
        return [
            Expectation(row.skill, row.phrase, row.is_positive, row.target, row.min_confidence)
            for row in self.rows
        ]


def file_stem(skill_id: str) -> str:
    """The skill id in a form for file names, which on Windows cannot contain a colon."""
    return skill_id.replace(":", "-")


def _name_of(folder: Path) -> str:
    return Path(os.path.abspath(folder)).name  # noqa: PTH100 (`resolve` would rename a symlink)


def load_skill(
    folder: Path, mask: Mask = BUILT_IN_MASK, agents: Collection[str] = (), path: Path | None = None
) -> Skill:
    """Load the skill in `folder`. A file that cannot be read is skipped, with a warning.

    It is invocable if any of `agents` lets the model choose it; with none, if all agents do.
    `path` is its file, if that is not the folder's SKILL.md.
    """
    warnings: list[Diagnostic] = []
    path = path or skill_file(folder)
    block, declared = _read_skill_file(path, warnings)
    fixture, fixture_error = None, None
    if os.path.lexists(folder / FIXTURE_FILE):
        try:
            fixture = read_fixture(folder / FIXTURE_FILE)
            warnings.extend(fixture.warnings)
        except FileError as error:
            fixture_error = error.diagnostic
            warnings.append(fixture_error)
    values = _values(declared)
    floor = _mapping(values.get("confidence_band")).get("defer_below") or values.get("defer_below")
    if floor and to_fraction(floor) is None:
        message = f"defer_below is {floor!r}, so it is ignored. Write a number from 0 to 1."
        warnings.append(Diagnostic("defer_below_invalid", message, path))
    closed_in = frozenset(_agents_closing(folder, declared))
    return Skill(
        id=_name_of(folder),
        folder=folder,
        path=path,
        declared_name=_text(declared.get("name")) or _name_of(folder),
        description=_text(values.get("description")),
        when_to_use=_when_to_use(values),
        closed_in=closed_in,
        is_invocable=not closed_in.issuperset(agents) if agents else not closed_in,
        status=_text(values.get("status")).lower() or None,
        personas=_names(values.get("persona")) | _names(values.get("personas")),
        defer_below=to_fraction(floor),
        fixture=fixture,
        fixture_error=fixture_error,
        warnings=tuple(warnings),
        block=block,
        mask=mask,
        is_installed=is_in_cache(folder),
        too_deep_for=too_deep_for(folder),
    )


def with_description_of(skill: Skill, text: str) -> Skill:
    """A copy of the skill with the description and `when_to_use` from this SKILL.md text."""
    values = _values(_parse_skill_file(text.lstrip(BOM), skill.path, [])[1])
    return replace(
        skill, description=_text(values.get("description")), when_to_use=_when_to_use(values)
    )


def with_new_description(skill: Skill, description: str) -> Skill:
    """A copy of the skill as it would be with this description. SKILL.md is not changed."""
    old = skill.candidate_text or read_exact(skill.path)[0]
    text = set_frontmatter(old, "description", description, skill.path)
    return replace(with_description_of(skill, text), candidate_text=text)


def _values(declared: dict[str, Any]) -> dict[str, Any]:
    return _mapping(declared.get("metadata")) | {k: v for k, v in declared.items() if v}


def _when_to_use(values: dict[str, Any]) -> str:
    return _text(values.get("when_to_use") or values.get("when-to-use"))


def _agents_closing(folder: Path, declared: dict[str, Any]) -> Iterator[str]:
    value = _text(declared.get("disable-model-invocation")).lower()
    for name, agent in AGENTS.items():
        file = agent.closing_file
        if value in agent.closing_values or (file and _forbids_implicit_use(folder / file)):
            yield name


def _forbids_implicit_use(path: Path) -> bool:
    if not os.path.lexists(path):
        return False
    try:
        policy = _mapping(load_block(Block(0, 0, read_text(path)), path).get("policy"))
    except FileError:  # Codex also skips an unreadable settings file
        return False
    return _text(policy.get("allow_implicit_invocation")).lower() == "false"


def body_of(skill: Skill) -> str:
    """The skill's instructions, without the frontmatter. Empty if the file cannot be read."""
    try:
        text = read_text(skill.path)
    except FileError:
        return ""
    end = _FRONTMATTER_END.search(text) if skill.block else None
    return text[end.end() if end else 0 :].replace("\r\n", "\n").strip()


def _read_skill_file(path: Path, warnings: list[Diagnostic]) -> tuple[Block | None, dict[str, Any]]:
    if not os.path.lexists(path):
        return None, {}
    try:
        return _parse_skill_file(read_text(path), path, warnings)
    except FileError as error:
        warnings.append(error.diagnostic)
        return None, {}


def _parse_skill_file(
    text: str, path: Path, warnings: list[Diagnostic]
) -> tuple[Block | None, dict[str, Any]]:
    block = None
    try:
        if not text:
            raise FileError("the file is empty. Restore it, or describe the skill.", path)
        end = _FRONTMATTER_END.search(text, 4)  # the body can be long, and is not needed
        block = find_block(split_lines(text[: end.end()] if end else text), path)
        return block, _load_used_keys(block, path) if block else {}
    except FileError as error:
        warnings.append(error.diagnostic)
        return block, _salvage(block, path) if block else {}


def _load_used_keys(block: Block, path: Path) -> dict[str, Any]:
    """Parse only the keys that trigmine uses, where that is possible.

    Real frontmatter runs to a hundred lines, and parsing all of it would dominate start-up.
    """
    used = "".join(match[0] for match in _used_keys(block))
    if used and not _ANCHOR.search(block.source):
        with suppress(FileError):  # parsing the whole block, below, reports the right line number
            return load_block(replace(block, source=used), path)
    return load_block(block, path)


def _salvage(block: Block, path: Path) -> dict[str, Any]:
    """Recover what can be read from invalid YAML, by parsing each used key separately.

    The most common mistake is one unquoted colon in the description.
    """
    values: dict[str, Any] = {}
    for match in _used_keys(block):
        try:
            values |= load_block(replace(block, source=match[0]), path)
        except FileError:
            if match[2] in ("description", "when_to_use"):
                values[match[2]] = match[0].partition(":")[2]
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


class CatalogError(TrigmineError):
    """No such catalog, or no such skill."""


@dataclass(frozen=True)
class Catalog:
    root: Path
    skills: dict[str, Skill]  # by id, in order
    warnings: tuple[Diagnostic, ...] = ()
    hidden: tuple[Skill, ...] = ()  # skills left out because another skill has the same id
    unloaded: tuple[Skill, ...] = ()  # skills left out because no --from agent would load them
    unopened: tuple[tuple[Path, str], ...] = ()  # folders that cannot be listed, and why
    mask: Mask = BUILT_IN_MASK
    agents: tuple[str, ...] = ()  # those of --from

    def get(self, name_or_path: str | Path) -> Skill:
        """Find a skill by name, or by the path of its folder, SKILL.md or fixture.

        The path may be outside the catalog.
        """
        if isinstance(name_or_path, str) and (known_id := self.id_of(name_or_path)):
            return self.skills[known_id]
        if unloaded := next((s for s in self.unloaded if name_or_path in s.names), None):
            return unloaded
        path = Path(name_or_path)
        for folder in (folder_of(path), folder_of(self.root / path)):
            if name_or_path and is_skill(folder):
                real = os.path.realpath(folder)
                skills = (*self.skills.values(), *self.unloaded)
                known = (s for s in skills if os.path.realpath(s.folder) == real)
                return next(known, None) or load_skill(folder, self.mask, self.agents)
        if ids := " or ".join(self.ids_named(str(name_or_path))):
            raise CatalogError(f"Several skills are called '{name_or_path}'. Name one: {ids}.")
        raise CatalogError(
            f"There is no skill '{name_or_path}' in {self.root}. {self._advice(path.name)}"
        )

    def id_of(self, name: str, plugin: str | None = None) -> str | None:
        """The id of the skill with this name, or None if the name is unknown or ambiguous.

        If `plugin` is given, that plugin's skills take precedence.
        """
        named = self._by_name.get(name, [])
        if own := [skill for skill in named if plugin and skill.plugin == plugin]:
            named = own
        if name in self.skills and self.skills[name] in named:
            return name
        return named[0].id if len(named) == 1 else None

    def ids_named(self, name: str) -> list[str]:
        """The ids that an ambiguous name may refer to; empty if the name is not ambiguous."""
        return [] if self.id_of(name) else [skill.id for skill in self._by_name.get(name, ())]

    def aliases(self) -> dict[str, str]:
        """Map each unambiguous alternative name of a skill to the skill's id."""
        resolved = ((name, self.id_of(name)) for name in self._by_name if name not in self.skills)
        return {name: skill for name, skill in resolved if skill}

    @cached_property
    def _by_name(self) -> dict[str, list[Skill]]:
        named = defaultdict(list)
        for skill in self.skills.values():
            for name in skill.names:
                named[name].append(skill)
        return dict(named)

    def duplicate_name_warnings(self, ids: Collection[str]) -> list[str]:
        return [
            f"{other.folder}: the name '{other.id}' is also used by "
            f"{self.skills[other.id].folder}, which takes precedence. "
            "Rename one, or give this one by its path."
            for other in self.hidden
            if other.id in ids
        ]

    def expectations(self) -> list[Expectation]:
        return [row for skill in self.skills.values() for row in skill.expectations()]

    def profiles(self) -> list[SkillProfile]:
        return [
            SkillProfile(s.id, s.description, s.personas, s.when_to_use, s.triggers, s.is_invocable)
            for s in self.skills.values()
        ]

    def _advice(self, name: str) -> str:
        if not self.skills:
            return f"No folder there holds a {SKILL_FILE}; name the catalog with --skills DIR."
        return f"{did_you_mean(name, self.skills)}Give a skill's name, or the path of its folder."


def with_target_ids(skill: Skill, catalog: Catalog) -> Skill:
    targets = {row.target for row in skill.fixture.negatives} if skill.fixture else ()
    ids = {name: catalog.id_of(name, skill.plugin) for name in targets if name}
    return replace(skill, target_ids={name: found for name, found in ids.items() if found})
