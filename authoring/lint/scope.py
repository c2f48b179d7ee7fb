"""What the lint rules look at. Each part is read once, when a rule first asks for it."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from authoring.catalog.folders import SKILL_FILE
from authoring.catalog.scenarios import Scenario, ScenarioError, read_scenario, scenarios_of
from authoring.catalog.set_finder import SetFinder
from authoring.catalog.skills import CatalogError, Skill
from authoring.catalog.trigger_sets import TriggerQuery, TriggerSet
from authoring.files import FileError, read_text, split_lines
from authoring.fixtures.document import Fixture, FixtureRow
from authoring.fixtures.frontmatter import Block, find_block, load_block
from authoring.lint.findings import Problem
from authoring.workspace import Workspace
from miner.errors import Diagnostic, typo_of
from miner.records import match_of

AGENT_SUFFIX = ".agent.md"
_AGENT_PLACES = ("agents", ".github/agents", ".claude/agents")
_FENCED = re.compile(r"```.*?```", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Page:
    """A SKILL.md or an agent file, as far as it could be read."""

    path: Path
    text: str = ""
    block: Block | None = None
    values: dict[str, Any] = field(default_factory=dict)
    error: Diagnostic | None = None

    @property
    def prose(self) -> str:
        """The text with fenced code blanked out, so that line numbers stay the same."""
        return _FENCED.sub(lambda example: "\n" * example[0].count("\n"), self.text)

    def problem(self, key: str, message: str, evidence: str = "") -> Problem:
        return Problem(self.path, self.block.line_of(key) if self.block else 1, message, evidence)


def _read_page(path: Path, block: Block | None = None) -> Page:
    """`block` is the frontmatter, if it has been found already."""
    text = ""
    try:
        text = read_text(path)
        block = block or find_block(split_lines(text), path)
        return Page(path, text, block, load_block(block, path) if block else {})
    except FileError as error:
        return Page(path, text, block, error=error.diagnostic)


@dataclass(frozen=True, slots=True)
class Evals:
    """A skill's trigger sets and scenarios, with a problem for each file that could not be used."""

    skill: Skill
    sets: list[TriggerSet]
    unread_sets: list[Problem]
    scenarios: list[Scenario] = field(default_factory=list)
    unread_scenarios: list[Problem] = field(default_factory=list)

    @property
    def queries(self) -> list[TriggerQuery]:
        return [query for found in self.sets for query in found.queries]

    @property
    def paths(self) -> list[Path]:
        files = (self.sets, self.unread_sets, self.scenarios, self.unread_scenarios)
        return [file.path for some in files for file in some]


def _read_evals(
    skill: Skill, finder: SetFinder, project_root: Path, names: Collection[str]
) -> Evals:
    sets, refusals = finder.find(skill)
    evals = Evals(skill, sets, list(map(Problem.of, refusals.values())))
    for path in scenarios_of(skill, project_root, names):
        try:
            evals.scenarios.append(read_scenario(path, names, skill.mask))
        except ScenarioError as error:
            evals.unread_scenarios.append(Problem.of(error.diagnostic))
    return evals


class Scope:
    def __init__(self, workspace: Workspace, skill: str | Path | None, strict: bool = False):
        self.settings, self.strict, self.is_whole_catalog = (
            workspace.settings,
            strict,
            skill is None,
        )
        self._project_root, self.is_for_agent = workspace.root, workspace.is_for_agent
        self._warn = workspace.warn
        # Cached, because headings, notes, messages and paths repeat throughout a catalog.
        self.mask, self.show_path = cache(workspace.mask), cache(workspace.show_path)
        # Not `workspace.catalog`, which would give each finding a second time as a warning.
        self.catalog = workspace.read_catalog()
        if not (skill or workspace.skills_folder or self.catalog.skills):
            self.catalog = workspace.catalog  # tells the user where skills are looked for
        self.skills = self._all() if skill is None else [self._one(workspace, skill)]
        self.fixtures = [skill.fixture for skill in self.skills if skill.fixture]

    def _all(self) -> list[Skill]:
        skills = [*self.catalog.skills.values(), *self.catalog.hidden, *self.catalog.unloaded]
        # A project's lint result must not depend on what its user happens to have installed.
        own = [s for s in skills if not s.is_from_agent and s.takes_tests]
        own = own or [skill for skill in skills if skill.is_own]
        if not own and not self.catalog.unopened:
            cause = (
                "every skill there is an installed copy or a command, so nothing was checked. "
                "Name one skill, or the folder of your own with --skills DIR."
                if skills
                else f"no folder there holds a {SKILL_FILE}, so nothing was checked. Most folders "
                "that start with . or _ are skipped. Name the catalog with --skills DIR."
            )
            raise CatalogError(cause, self.catalog.root)
        return own

    def _one(self, workspace: Workspace, skill: str | Path) -> Skill:
        if skill and not (isinstance(skill, str) and self.catalog.id_of(skill)):
            path = workspace.locate(skill)
            skill = path if path != Path(skill) and path.exists() else skill
        given = self.catalog.get(skill)
        return next(
            (s for s in self.catalog.hidden if s.folder.resolve() == given.folder.resolve()), given
        )

    @cached_property
    def rows(self) -> list[tuple[Fixture, FixtureRow]]:
        """Every fixture row, with skill names replaced by ids.

        The rows are not masked, since `lint` masks the findings.
        """
        return [
            (
                s.fixture,
                replace(row, skill=s.id, target=s.target_ids.get(row.target or "", row.target)),
            )
            for s in self.skills
            if s.fixture
            for row in s.fixture.entries
        ]

    @cached_property
    def evals(self) -> list[Evals]:
        names = {*self.catalog.skills, *(skill.id for skill in self.skills)}
        finder = SetFinder(self._project_root, self.catalog, self._warn)
        return [_read_evals(skill, finder, self._project_root, names) for skill in self.skills]

    @cached_property
    def pages(self) -> list[tuple[Skill, Page]]:
        return [(s, _read_page(s.path, s.block)) for s in self.skills if not s.is_command]

    @cached_property
    def agents(self) -> list[Page]:
        """The agent files next to the catalog and, if it is inside the project, the project's."""
        if not self.is_whole_catalog:
            return []
        root = Path(os.path.abspath(self.catalog.root))  # noqa: PTH100 (links are not followed)
        folders = [] if root == self._project_root else [root.parent / "agents"]
        if root.is_relative_to(self._project_root):
            folders += [self._project_root / place for place in _AGENT_PLACES]
        paths = {os.path.realpath(p): p for folder in folders for p in sorted(folder.glob("*.md"))}
        pages = map(_read_page, paths.values())
        # A README beside the agents has no frontmatter.
        return [page for page in pages if page.block or page.path.name.endswith(AGENT_SUFFIX)]

    def is_unknown_skill(self, name: str) -> bool:
        """Whether no skill in the catalog has this name.

        Always False if the catalog is empty, since there is nothing to check the name against.
        """
        return bool(self._names) and match_of(name, self._names) is None

    @cached_property
    def _names(self) -> set[str]:
        return {name for skill in self.catalog.skills.values() for name in skill.names}

    def no_such_skill(self, name: str) -> str:
        if renamed := dict(self.settings.aliases).get(name):
            return f"this skill is now called {renamed}"
        meant = typo_of(name, self.catalog.skills)
        return f"no such skill (did you mean {meant}?)" if meant else "no such skill"
