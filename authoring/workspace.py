"""The project a command works in. Each part is loaded when it is first asked for."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from authoring.catalog.folders import SkillFolder
from authoring.catalog.loading import load_catalog
from authoring.catalog.offered import agent_places
from authoring.catalog.places import LOG_PLACE, find_places, project_skills
from authoring.catalog.set_finder import SetFinder
from authoring.catalog.skills import (
    Catalog,
    CatalogError,
    Skill,
    with_target_ids,
)
from authoring.catalog.trigger_sets import TriggerSet
from authoring.config_file import CONFIG_NAME, find_config
from authoring.masking import Mask
from authoring.permissions import Ask, NotAllowedError, Permissions
from authoring.setting_values import located
from authoring.settings import LOG_SOURCES, read_keywords
from miner.agents import AGENTS
from miner.errors import Diagnostic, NoLogsError, TrigmineError
from miner.query import LogQuery, Loki, Progress, ReadOptions, no_progress
from miner.records import Expectation
from miner.window import parse_bound

if TYPE_CHECKING:
    from miner.evidence.coverage import Coverage
    from miner.evidence.traffic import Traffic
    from miner.ranking.embeddings import Embedder


# Entered for each piece of long work, so that a display knows when the work is over.
ProgressFactory = Callable[[], AbstractContextManager[Progress]]
Ranking = Literal["meaning", "wording"]


class Workspace:
    def __init__(
        self,
        start: Path | None = None,
        *,
        warn: Callable[[str], None] | None = None,
        progress: ProgressFactory | None = None,
        ask: Ask | None = None,
        **keywords: object,
    ):
        """`keywords` are the settings that `Project` takes."""
        start = (start or Path.cwd()).resolve()
        self.working_folder = start  # paths are shown relative to it
        self.warnings: list[str] = []
        self.progress: ProgressFactory = progress or (lambda: nullcontext(no_progress))
        self._on_warning = warn
        given = read_keywords(keywords, start)
        # A log source given as an option replaces every kind of source in trigmine.yaml.
        unset = LOG_SOURCES if given.keys() & LOG_SOURCES.keys() else {}
        self.settings = replace(find_config(start), **(unset | given))
        self._places = find_places(start, self.settings.path.parent if self.settings.path else None)
        self.root = self._places.root
        self.mask = Mask(self.settings.mask)
        named, agents = self.settings.skills, self.settings.agents
        self._skill_folders = (
            [SkillFolder(named)] if named else project_skills(self._places.skills_owner, agents)
        )
        # The one folder that holds the project's skills, which is its root if there are several.
        several = len(self._skill_folders) > 1
        self.skills_folder = (
            self.root if several else next((f.path for f in self._skill_folders), None)
        )
        self._given = given
        self.permissions = Permissions(self.settings.path, ask, self.warn, self.settings.allow)
        self._traffic: Traffic | None = None
        self._given_by_path: list[str | Path] = []  # skills from outside the catalog
        self._trigger_sets: dict[Path, list[TriggerSet]] = {}
        if self.settings.skills and "skills" not in given:
            self.permissions.require_if_outside("skills", "reads and writes", self.settings.skills)

    def warn(self, *messages: str | Diagnostic) -> None:
        """Record and report each distinct message once, however often it is given."""
        for message in map(str, messages):
            if message not in self.warnings:
                self.warnings.append(message)
                if self._on_warning:
                    self._on_warning(message)

    @cached_property
    def catalog(self) -> Catalog:
        """The project's skills, plus any outside skill that was passed to `skill()` as a path."""
        if not self._has_skills:
            raise _no_skills()
        catalog = self.read_catalog()
        self.warn(*catalog.warnings)
        skills = dict(catalog.skills)
        for folder in self._given_by_path:
            skill = with_target_ids(catalog.get(folder), catalog)
            self.warn(*skill.warnings)
            skills[skill.id] = skill
        return replace(catalog, skills=dict(sorted(skills.items())))

    def with_skills(self, skills: Mapping[str, Skill]) -> Workspace:
        """A view in which routers see these skills in place of the catalog's."""
        view = copy.copy(self)
        vars(view)["catalog"] = replace(self.catalog, skills=dict(sorted(skills.items())))
        return view

    def read_catalog(self) -> Catalog:
        """Read the catalog from disk, including the skills of each --from agent.

        Unlike `catalog`, it allows a project without skills, and never warns.
        """
        self._permit_agents()
        agents = self.settings.agents
        places = [*self._skill_folders, *agent_places(agents, self.root)]
        return load_catalog(self.skills_folder or self.root, places, self.mask, agents, self.root)

    @property
    def is_for_agent(self) -> bool:
        """Whether the settings say that an agent routes. It has no confidence and no version."""
        settings = self.settings
        return bool(settings.agents) or set(settings.router or ["replay"]) <= AGENTS.keys()

    @property
    def _has_skills(self) -> bool:
        return bool(self.skills_folder or self.settings.agents or self._given_by_path)

    @cached_property
    def embedder(self) -> Embedder | None:
        """The embedding model, if `semantic` asks for it or it is already downloaded."""
        if self.settings.semantic is False:
            return None
        from miner.ranking.model_files import describe_download, needs_download

        if needs_download(self._model):
            if not self.settings.semantic:
                return None
            if self.settings.semantic_model or "semantic" not in self._given:
                key = "semantic_model" if self.settings.semantic_model else "semantic"
                self.permissions.require(key, f"downloads {describe_download(self._model)}")
        return self._load_model()

    @property
    def ranking(self) -> Ranking:
        return "meaning" if self.embedder else "wording"

    def offer_model(self) -> None:
        """Ask, before a review, whether to download the model. The answer is remembered."""
        if self.settings.semantic is not None or not (self.log_paths or self._has_explicit_sources):
            return
        from miner.ranking.model_files import can_download, describe_download, needs_download

        if needs_download(self._model) and can_download():
            question = (
                "Ranking by meaning finds more of the router's mistakes, and no phrase leaves "
                f"this machine. Download {describe_download(self._model)}?"
            )
            if self.permissions.can_ask and self.permissions.answer(question):
                vars(self)["embedder"] = self._load_model()

    @property
    def _model(self) -> str | Path:
        from miner.ranking.model_files import DEFAULT_MODEL

        return self.settings.semantic_model or DEFAULT_MODEL

    def _load_model(self) -> Embedder | None:
        from miner.errors import ModelError
        from miner.ranking.embeddings import Embedder

        try:
            if isinstance(self._model, Path):
                self.permissions.require_if_outside("semantic_model", "reads", self._model)
            with self.progress() as progress:
                return Embedder(
                    self._model, use_cache=not self.settings.no_cache, progress=progress
                )
        except (ModelError, NotAllowedError) as error:
            if self.settings.semantic:
                raise
            self.warn(f"Ranking by wording, as with --no-semantic. {error}")
            return None

    @property
    def log_paths(self) -> tuple[str, ...]:
        default = None if self._has_explicit_sources else self._places.logs
        return self.settings.logs or ((str(default),) if default else ())

    @property
    def _has_explicit_sources(self) -> bool:
        return bool(self.settings.logs or self.settings.agents or self.settings.loki)

    @property
    def skill_names(self) -> tuple[str, ...]:
        """The skills' names. Empty without a catalog, so that logs can be explored on their own."""
        return tuple(self.catalog.skills) if self._has_skills else ()

    def skill(self, name_or_path: str | Path) -> Skill:
        """Find a skill by name or path.

        A skill outside the catalog is added to it, so that its fixture counts as coverage.
        """
        catalog = self.catalog if self._has_skills else Catalog(self.root, {}, mask=self.mask)
        if name_or_path and not (isinstance(name_or_path, str) and catalog.id_of(name_or_path)):
            path = self.locate(name_or_path)
            name_or_path = path if path != Path(name_or_path) and path.exists() else name_or_path
        try:
            skill = catalog.get(name_or_path)
        except CatalogError:
            if self.skills_folder or catalog.skills:
                raise
            raise _no_skills() from None
        if skill is not catalog.skills.get(skill.id):
            self._given_by_path.append(skill.id if skill.is_command else skill.folder)
            self.reload_catalog()
        else:
            self.warn(*catalog.duplicate_name_warnings([skill.id]))
        self.warn_if_installed(skill)
        if skill.why_unloaded:
            self.warn(f"{skill.id}: {skill.why_unloaded}")
        return skill

    def warn_of_duplicate_names(self) -> None:
        """Warn of each skill that is left out because another has the same name.

        An operation on every skill calls this.
        """
        self.warn(*self.catalog.duplicate_name_warnings(self.catalog.skills))

    def warn_if_installed(self, skill: Skill) -> None:
        """Warn if the skill is an installed copy. Call this before writing into its folder."""
        if skill.is_installed:
            self.warn(
                f"{skill.folder} is an installed copy: its next update will lose whatever is "
                "written there. To keep a change, make it in the plugin's own repository."
            )

    def readable_skills(self) -> list[Skill]:
        """The skills whose fixture is readable or absent. The catalog warns about the others."""
        self.warn_of_duplicate_names()
        return [skill for skill in self.catalog.skills.values() if not skill.fixture_error]

    def reviewable_skills(self) -> list[Skill]:
        """The readable skills, without those of other authors that the user does not test."""
        return [skill for skill in self.readable_skills() if skill.takes_tests]

    def traffic(self, required: bool = True) -> Traffic:
        """The mined logs. Logs that the user named must exist even when none are required."""
        from miner.evidence.traffic import Traffic

        if self._traffic is None:
            try:
                self._traffic = self._mine()
            except NoLogsError:
                if required or self._has_explicit_sources:
                    raise
                return Traffic.empty()
        return self._traffic

    def coverage(self, required: bool = True) -> Coverage:
        # First, so that a missing catalog is reported before the slow reading of the logs.
        expectations = self.catalog.expectations()
        return self.coverage_of(self.traffic(required), expectations)

    def coverage_of(self, traffic: Traffic, fixture_rows: Sequence[Expectation]) -> Coverage:
        """The coverage of `traffic` by `fixture_rows` and by the skills' trigger sets.

        The result's `expectations` holds only the fixture rows.
        """
        from miner.evidence.coverage import Coverage

        return Coverage(traffic, fixture_rows, also=self._trigger_set_rows())

    @cached_property
    def set_finder(self) -> SetFinder:
        return SetFinder(self.root, self.catalog, self.warn)

    def trigger_sets(self, skill: Skill) -> list[TriggerSet]:
        if skill.folder not in self._trigger_sets:
            found, refusals = self.set_finder.find(skill)
            self.warn(*refusals.values())
            self._trigger_sets[skill.folder] = found
        return self._trigger_sets[skill.folder]

    def _trigger_set_rows(self) -> list[Expectation]:
        return [
            row
            for skill in self.catalog.skills.values()
            for found in self.trigger_sets(skill)
            for row in found.queries
        ]

    def reload_catalog(self) -> None:
        """Read the fixtures again after an edit. The mined logs are kept."""
        vars(self).pop("catalog", None)
        vars(self).pop("set_finder", None)

    def reload_trigger_sets(self) -> None:
        self._trigger_sets.clear()
        vars(self).pop("set_finder", None)

    def locate(self, path: str | Path) -> Path:
        """Convert a path from the caller or from `show_path` to one that this process can open."""
        return located(path, self.working_folder)

    def show_path(self, path: str | Path) -> str:
        """The path for display: relative to the working folder if inside it or the project."""
        absolute, here = Path(path).absolute(), self.working_folder
        in_project = absolute.is_relative_to(self.root) and here.is_relative_to(self.root)
        if in_project or absolute.is_relative_to(here):
            return os.path.relpath(absolute, here)
        return str(path)

    def show_diagnostic(self, found: Diagnostic) -> str:
        """Format a diagnostic with a short path. The message may quote a file, so it is masked."""
        path = found.path and self.show_path(found.path)
        return str(replace(found, path=path, message=self.mask(found.message)))

    def _mine(self) -> Traffic:
        from miner.evidence.traffic import mine

        skill_names = self.skill_names
        if not self.log_paths and not self._has_explicit_sources:
            raise NoLogsError(
                f"No logs found: {self.root} has no `{LOG_PLACE}` folder. Pass --logs PATH "
                f"(a file, folder or glob) or --from AGENT, or set `logs` in {CONFIG_NAME}."
            )
        self._check_configured_window()
        self._permit_sources()
        query = LogQuery(
            paths=self.log_paths,
            since=self.settings.since,
            until=self.settings.until,
            tenant=self.settings.tenant,
            similarity=self.settings.similarity,
            mask_patterns=self.settings.mask,
            skill_names=skill_names,
            use_cache=not self.settings.no_cache,
            reading=ReadOptions(
                self.settings.map,
                self.settings.include_headless,
                self.settings.encoding,
                self._conversations_folder(),
                filter_named_logs=self.settings.project,
            ),
            agents=self.settings.agents,
            loki=self._loki(),
            no_route=self.settings.no_route,
            aliases=self._aliases(),
            ignore_skills=self.settings.ignore_skills,
        )
        with self.progress() as progress:
            traffic = mine(query, progress)
        self.warn(*traffic.warnings)
        if self.settings.map:
            from miner.logs.tables.columns import unmapped_warnings

            self.warn(*unmapped_warnings(self.settings.map, traffic.sources))
        return traffic

    def _conversations_folder(self) -> str | None:
        """The folder in which a conversation must have taken place to count; None for any."""
        settings = self.settings
        if "all_projects" in self._given:
            return None
        if not settings.project:
            if not (settings.agents and self._places.is_project):
                return None
            if settings.all_projects:
                self.permissions.require("all_projects", "reads other projects' conversations")
                return None
        return str(self.root.resolve())

    def _check_configured_window(self) -> None:
        """Check `since` and `until` from trigmine.yaml, so that an error names the file.

        The later check would name a command-line option that the user never typed.
        """
        for key, text in (("since", self.settings.since), ("until", self.settings.until)):
            if text and key not in self._given:
                parse_bound(f"{self.settings.path}: {key}", text, ending=key == "until")

    def _permit_sources(self) -> None:
        if self._given.keys() & LOG_SOURCES.keys():
            return
        for path in self.settings.logs:
            self.permissions.require_if_outside("logs", "reads", path)
        self._permit_agents()

    def _permit_agents(self) -> None:
        if "agents" not in self._given and (agents := ", ".join(self.settings.agents)):
            self.permissions.require("from", f"reads your skills and conversations with {agents}")

    def _aliases(self) -> tuple[tuple[str, str], ...]:
        """The aliases in trigmine.yaml, plus each skill's alternative names."""
        names = self.catalog.aliases() if self._has_skills else {}
        renamed = {old: names.get(new, new) for old, new in self.settings.aliases}
        return tuple((names | renamed).items())

    def _loki(self) -> Loki | None:
        url, logql = self.settings.loki, self.settings.query
        if url and logql:
            if self.settings.path and "loki" not in self._given:
                from miner.logs.loki import describe_request, refuse_credentials_for_other_server

                refuse_credentials_for_other_server(url, self.show_path(self.settings.path))
                sent = describe_request(url)
                self.permissions.require("loki", f"sends {sent}", (url, logql, sent))
            return Loki(url, logql)
        if url or "query" in self._given:
            raise TrigmineError(
                "--loki and --query go together, as in: "
                """--loki http://localhost:3100 --query '{service_name="router"}'"""
            )
        return None


def _no_skills() -> CatalogError:
    return CatalogError(
        "No skills found: this project has no SKILL.md, apart from any in its tests, examples, "
        "dependencies or ignored folders. "
        f"Pass --skills DIR or set `skills` in {CONFIG_NAME}. "
        "--from AGENT adds that agent's own skills, such as those in ~/.claude/skills. "
        "To try the samples, run: trigmine demo"
    )
