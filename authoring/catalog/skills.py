"""The skills under a folder: what each SKILL.md declares, and its fixture."""

import os
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from authoring.catalog.plugins import is_in_cache, plugin_folders
from authoring.files import BOM, FileError, read_text, split_lines
from authoring.fixtures.attribution import Attribution
from authoring.fixtures.document import Fixture, FixtureRow, read_fixture
from authoring.fixtures.frontmatter import Block, find_block, load_block, to_fraction
from authoring.fixtures.values import set_frontmatter
from authoring.masking import BUILT_IN_MASK, Mask, masked_name
from miner.errors import Diagnostic, TrigmineError, did_you_mean
from miner.records import Expectation, SkillProfile

SKILL_FILE = "SKILL.md"
# Limits of the Agent Skills format.
MAX_NAME_LENGTH = 64
MAX_DESCRIPTION_LENGTH = 1024
_SKILL_FILES = (SKILL_FILE, "skill.md")
FIXTURE_FILE = Path("acceptance", "TRIGGER_TESTS.md")
# The only folders starting with a dot that are searched for skills.
_GROUPS = (".curated", ".experimental", ".system")
_PLUGIN_DEPTH = 4  # the most folder levels between a skill and the manifest that declares it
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
_CODEX_SETTINGS = Path("agents", "openai.yaml")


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
    is_from_agent: bool = False  # in the catalog only because of --from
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
        in_plugin = (f"{self.plugin}:{name}" for name in bare if self.plugin)
        return tuple(dict.fromkeys((self.id, *bare, *in_plugin)))

    @property
    def is_installed(self) -> bool:
        """Whether this is a copy that an agent installed and its next update will overwrite."""
        return is_in_cache(self.folder) or (self.is_from_agent and ".system" in self.folder.parts)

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


def _skill_file(folder: Path) -> Path:
    upper_case, lower_case = (folder / name for name in _SKILL_FILES)
    if not os.path.lexists(upper_case):
        # A page of documentation may be called skill.md too, and has no frontmatter.
        with suppress(FileError):
            if os.path.lexists(lower_case) and read_text(lower_case).lstrip().startswith("---"):
                return lower_case
    return upper_case


def is_skill(folder: Path) -> bool:
    return os.path.lexists(_skill_file(folder)) or os.path.lexists(folder / FIXTURE_FILE)


def holds_a_skill(folder: Path) -> bool:
    return any(os.path.lexists(_skill_file(found)) for found in _skill_folders(folder, [], set()))


def load_skill(folder: Path, mask: Mask = BUILT_IN_MASK) -> Skill:
    """Load the skill in `folder`. A file that cannot be read is skipped, with a warning."""
    warnings: list[Diagnostic] = []
    path = _skill_file(folder)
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
    return Skill(
        id=_name_of(folder),
        folder=folder,
        path=path,
        declared_name=_text(declared.get("name")) or _name_of(folder),
        description=_text(values.get("description")),
        when_to_use=_when_to_use(values),
        is_invocable=_is_invocable(folder, declared),
        status=_text(values.get("status")).lower() or None,
        personas=_names(values.get("persona")) | _names(values.get("personas")),
        defer_below=to_fraction(floor),
        fixture=fixture,
        fixture_error=fixture_error,
        warnings=tuple(warnings),
        block=block,
        mask=mask,
    )


def with_description_of(skill: Skill, text: str) -> Skill:
    """A copy of the skill with the description and `when_to_use` from this SKILL.md text."""
    values = _values(_parse_skill_file(text.lstrip(BOM), skill.path, [])[1])
    return replace(
        skill, description=_text(values.get("description")), when_to_use=_when_to_use(values)
    )


def with_new_description(skill: Skill, description: str) -> Skill:
    """A copy of the skill as it would be with this description. SKILL.md is not changed."""
    text = set_frontmatter(read_text(skill.path), "description", description, skill.path)
    return replace(with_description_of(skill, text), candidate_text=text)


def _values(declared: dict[str, Any]) -> dict[str, Any]:
    return _mapping(declared.get("metadata")) | {k: v for k, v in declared.items() if v}


def _when_to_use(values: dict[str, Any]) -> str:
    return _text(values.get("when_to_use") or values.get("when-to-use"))


def _is_invocable(folder: Path, declared: dict[str, Any]) -> bool:
    if _text(declared.get("disable-model-invocation")).lower() in ("true", "yes", "on"):
        return False
    path = folder / _CODEX_SETTINGS
    if not os.path.lexists(path):
        return True
    try:
        policy = _mapping(load_block(Block(0, 0, read_text(path)), path).get("policy"))
    except FileError:  # Codex also skips an unreadable settings file
        return True
    return _text(policy.get("allow_implicit_invocation")).lower() != "false"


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


@dataclass(frozen=True, slots=True)
class SkillFolder:
    """A place to look for skills."""

    path: Path
    plugin: str | None = None  # set if the plugin is known without looking for a manifest
    is_from_agent: bool = False
    is_single: bool = False  # a project that is itself a skill; its other folders are not searched


@dataclass(frozen=True)
class Catalog:
    root: Path
    skills: dict[str, Skill]  # by id, in order
    warnings: tuple[Diagnostic, ...] = ()
    hidden: tuple[Skill, ...] = ()  # skills left out because another skill has the same id
    unopened: tuple[tuple[Path, str], ...] = ()  # folders that cannot be listed, and why
    mask: Mask = BUILT_IN_MASK

    def get(self, name_or_path: str | Path) -> Skill:
        """Find a skill by name, or by the path of its folder, SKILL.md or fixture.

        The path may be outside the catalog.
        """
        if isinstance(name_or_path, str) and (known_id := self.id_of(name_or_path)):
            return self.skills[known_id]
        path = Path(name_or_path)
        for folder in (_folder_of(path), _folder_of(self.root / path)):
            if name_or_path and is_skill(folder):
                real = os.path.realpath(folder)
                known = (s for s in self.skills.values() if os.path.realpath(s.folder) == real)
                return next(known, None) or load_skill(folder, self.mask)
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


def load_catalog(
    root: Path, places: Iterable[SkillFolder] | None = None, mask: Mask = BUILT_IN_MASK
) -> Catalog:
    """Load every folder with a SKILL.md or a fixture, in `places` or else under `root`.

    A file that cannot be read gives a warning, and does not stop the rest from loading.
    """
    if not os.path.isdir(root):  # noqa: PTH112 (`is_dir` raises on a forbidden parent)
        raise CatalogError("there is no such folder. Name the catalog with --skills DIR.", root)
    unopened: list[tuple[Path, str]] = []
    found = _load_skills([SkillFolder(root)] if places is None else places, unopened, mask)
    by_id = defaultdict(list)
    for skill in _with_masked_ids(list(_with_plugin_prefixes(list(found)))):
        by_id[skill.id].append(skill)
    skills, hidden = {}, list[Skill]()
    warnings = [Diagnostic("folder_unreadable", cause, folder) for folder, cause in unopened]
    for name in sorted(by_id):
        chosen, *others = sorted(
            by_id[name],
            key=lambda s: (s.is_from_agent, s.fixture is None, s.fixture_error is None),
        )
        skills[name] = chosen
        # An agent often holds a copy of the project's skill, or the same one in two places.
        hidden += (other for other in others if not other.is_from_agent)
        if chosen.fixture or chosen.fixture_error or not chosen.is_installed:
            warnings.extend(chosen.warnings)
    catalog = Catalog(root, skills, tuple(warnings), tuple(hidden), tuple(unopened), mask)
    return replace(
        catalog, skills={name: with_target_ids(s, catalog) for name, s in skills.items()}
    )


def _load_skills(
    places: Iterable[SkillFolder], unopened: list[tuple[Path, str]], mask: Mask
) -> Iterator[Skill]:
    seen: set[tuple[int, int]] = set()
    declared_in = cache(plugin_folders)
    for place in places:
        for folder in (
            [place.path] if place.is_single else _skill_folders(place.path, unopened, seen)
        ):
            plugin = place.plugin or _plugin_of(folder, declared_in)
            yield replace(
                load_skill(folder, mask), plugin=plugin, is_from_agent=place.is_from_agent
            )


def _plugin_of(folder: Path, declared_in: Callable[[Path], dict[Path, str]]) -> str | None:
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (a linked skill is the plugin's too)
    ancestors = [folder, *folder.parents][: _PLUGIN_DEPTH + 1]
    names = (declared_in(owner).get(inner) for owner in ancestors[1:] for inner in ancestors)
    return next(filter(None, names), None)


def _with_plugin_prefixes(skills: list[Skill]) -> Iterator[Skill]:
    """Prefix the plugin's name to each id that is also used outside that plugin.

    A skill that the user installed for an agent never changes the id of a project's skill.
    """
    id_plugin_pairs = {(skill.id, skill.plugin) for skill in skills}
    project_pairs = {(skill.id, skill.plugin) for skill in skills if not skill.is_from_agent}
    uses, project_uses = (
        Counter(name for name, _ in some) for some in (id_plugin_pairs, project_pairs)
    )
    for skill in skills:
        counts = project_uses if (skill.id, skill.plugin) in project_pairs else uses
        is_shared = skill.plugin and counts[skill.id] > 1
        yield replace(skill, id=f"{skill.plugin}:{skill.id}") if is_shared else skill


def _with_masked_ids(skills: list[Skill]) -> Iterator[Skill]:
    """Mask emails and secrets in ids, since an id is shown everywhere.

    The unmasked name still finds the skill.
    """
    uses = Counter[str]()
    for skill in skills:
        if (masked := masked_name(skill.id)) == skill.id:
            yield skill
        else:
            uses[masked] += 1
            yield replace(skill, id=masked if uses[masked] == 1 else f"{masked}-{uses[masked]}")


def with_target_ids(skill: Skill, catalog: Catalog) -> Skill:
    targets = {row.target for row in skill.fixture.negatives} if skill.fixture else ()
    ids = {name: catalog.id_of(name, skill.plugin) for name in targets if name}
    return replace(skill, target_ids={name: found for name, found in ids.items() if found})


def _skill_folders(
    root: Path, unopened: list[tuple[Path, str]], seen: set[tuple[int, int]]
) -> Iterator[Path]:
    """Yield the skill folders under `root`, breadth first and with symlinks last.

    Each real folder is visited once: `seen` holds the folders visited so far.
    """
    real_root = Path(os.path.realpath(root))
    # A link to a folder above the catalog would pull in everything beside it.
    above = {_identity(parent) for parent in real_root.parents}
    folders, links = deque([root]), deque[Path]()
    while folders or links:
        folder = (folders or links).popleft()
        try:
            if (identity := _identity(folder)) in seen or identity in above:
                continue
            seen.add(identity)
            with os.scandir(folder) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except NotADirectoryError:  # a link to a file
            continue
        except OSError as error:
            cause = (
                f"cannot be opened ({error.strerror}), so skills in it are left out. "
                "Check its permissions, or where it links to."
            )
            unopened.append((folder, cause))
            continue
        names = {entry.name for entry in entries}
        if names & {*_SKILL_FILES, FIXTURE_FILE.parts[0]} and is_skill(folder):
            yield folder
        for entry in entries:
            is_private = entry.name.startswith(("_", ".")) and entry.name not in _GROUPS
            if is_private or entry.name == "node_modules":
                continue
            if entry.is_symlink():
                if not entry.name.endswith(".md"):
                    links.append(folder / entry.name)
            elif entry.is_dir():
                folders.append(folder / entry.name)


def _identity(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino


def _folder_of(path: Path) -> Path:
    if path.name in _SKILL_FILES:
        return path.parent
    if path.name == FIXTURE_FILE.name:
        return path.absolute().parent.parent
    return path
