"""The project a command works in. Each part is loaded when it is first asked for."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from authoring import terminal
from authoring.project.catalog import Catalog, CatalogError, Skill, load_catalog, load_skill
from authoring.project.config import CONFIG_NAME, find_config
from authoring.project.places import LOG_PLACE, SKILL_PLACES, find_places
from authoring.project.trigger_sets import TriggerSet, sets_of
from miner.errors import NoLogsError, TrigmineError
from miner.evidence.records import Expectation
from miner.query import LogQuery, Loki, ReadOptions

if TYPE_CHECKING:
    from miner.evidence.coverage import Coverage
    from miner.evidence.traffic import Traffic
    from miner.semantic.embedder import Embedder
    from miner.text.masking import Masker

_NO_SOURCES: dict[str, Any] = {"logs": (), "agents": (), "loki": None}


class Workspace:
    def __init__(
        self,
        start: Path | None = None,
        *,
        use_cache: bool = True,
        semantic: bool = False,
        **options: Any,
    ):
        """`options` are fields of `Config`; those that are set win over trigmine.yaml."""
        start = (start or Path.cwd()).resolve()
        given = {key: value for key, value in options.items() if value not in (None, (), False)}
        # Naming a source means that source alone, whichever kind trigmine.yaml names.
        unset = _NO_SOURCES if given.keys() & _NO_SOURCES.keys() else {}
        self.config = replace(find_config(start), **(unset | given))
        self._places = find_places(start, self.config.path.parent if self.config.path else None)
        self.skills_folder = self.config.skills or self._places.skills
        self.root = self._places.root
        self._given = given
        self._use_cache = use_cache
        self._semantic = semantic
        self._traffic: Traffic | None = None
        self._given_by_path: list[Path] = []  # skills from outside the catalog
        self._trigger_sets: dict[Path, list[TriggerSet]] = {}
        self._warned: set[str] = set()

    @cached_property
    def catalog(self) -> Catalog:
        """The project's skills, and any other that `skill` was given by its path."""
        if self.skills_folder:
            catalog = load_catalog(self.skills_folder)
        elif self._given_by_path:
            catalog = Catalog(self.root, {})
        else:
            raise _no_skills()
        self._warn_once(catalog.warnings)
        skills = dict(catalog.skills)
        for skill in map(load_skill, self._given_by_path):
            self._warn_once(skill.warnings)
            skills[skill.id] = skill
        return replace(catalog, skills=dict(sorted(skills.items())))

    @cached_property
    def masker(self) -> Masker:
        from miner.text.masking import Masker

        return Masker(self.config.mask)

    @cached_property
    def embedder(self) -> Embedder | None:
        """The embedding model, if --semantic asked for one."""
        if not self._semantic:
            return None
        from miner.semantic.embedder import Embedder

        with terminal.progress() as progress:
            model = self.config.semantic_model
            return Embedder(model, use_cache=self._use_cache, progress=progress)

    @property
    def log_paths(self) -> tuple[str, ...]:
        usual = None if self._names_sources else self._places.logs
        return self.config.logs or ((str(usual),) if usual else ())

    @property
    def _names_sources(self) -> bool:
        return bool(self.config.logs or self.config.agents or self.config.loki)

    @property
    def skill_names(self) -> tuple[str, ...]:
        """Empty without a catalog: logs can be looked at before there are skills."""
        return tuple(self.catalog.skills) if self.skills_folder or self._given_by_path else ()

    def skill(self, name_or_path: str | Path) -> Skill:
        """A skill from outside the catalog joins it, so that its fixture counts as coverage."""
        catalog = self.catalog if self.skills_folder else Catalog(self.root, {})
        try:
            skill = catalog.get(name_or_path)
        except CatalogError:
            if self.skills_folder:
                raise
            raise _no_skills() from None
        if skill is not catalog.skills.get(skill.id):
            self._given_by_path.append(skill.folder)
            self.reload_catalog()
        return skill

    def traffic(self, required: bool = True) -> Traffic:
        """The mined logs. Logs that the user named must exist even when none are required."""
        from miner.evidence.traffic import Traffic

        if self._traffic is None:
            try:
                self._traffic = self._mine()
            except NoLogsError:
                if required or self._names_sources:
                    raise
                return Traffic.empty()
        return self._traffic

    def coverage(self, required: bool = True) -> Coverage:
        expectations = self.expectations()  # a missing catalog is reported before the long work
        return self.coverage_of(self.traffic(required), expectations)

    def coverage_of(self, traffic: Traffic, fixture_rows: Sequence[Expectation]) -> Coverage:
        """Trigger sets cover requests too, but `expectations` stays the fixtures' own rows."""
        from miner.evidence.coverage import Coverage

        return Coverage(traffic, fixture_rows, also=self._trigger_set_rows())

    def trigger_sets(self, skill: Skill) -> list[TriggerSet]:
        if skill.folder not in self._trigger_sets:
            found = sets_of(skill, self.root, lambda warning: self._warn_once([warning]))
            self._trigger_sets[skill.folder] = found
        return self._trigger_sets[skill.folder]

    def _trigger_set_rows(self) -> list[Expectation]:
        return [
            replace(row, phrase=self.masker.mask(row.phrase))
            for skill in self.catalog.skills.values()
            for found in self.trigger_sets(skill)
            for row in found.expectations(skill.id)
        ]

    def expectations(self) -> list[Expectation]:
        """Every fixture row, masked as the logs are, so that the two can be compared."""
        rows = self.catalog.expectations()
        return [replace(row, phrase=self.masker.mask(row.phrase)) for row in rows]

    def reload_catalog(self) -> None:
        """Read the fixtures again after an edit. The mined logs are kept."""
        vars(self).pop("catalog", None)

    def show_path(self, path: str | Path) -> str:
        """Relative to the working folder if the path is inside it or the project."""
        absolute, here = Path(path).absolute(), Path.cwd()
        in_project = absolute.is_relative_to(self.root) and here.is_relative_to(self.root)
        if in_project or absolute.is_relative_to(here):
            return os.path.relpath(absolute, here)
        return str(path)

    def command_line(self, *words: str) -> str:
        """A command to suggest, with the options that make it see the same skills and logs."""
        arguments = ["trigmine", *words]
        for key, given in self._given.items():
            option = "--from" if key == "agents" else f"--{key.replace('_', '-')}"
            for value in given if isinstance(given, tuple) else [given]:
                arguments += [option] if value is True else [option, _as_typed(key, value)]
        if self._semantic and words[0] in ("suggest", "init"):
            arguments.append("--semantic")
        return terminal.visible(shlex.join(arguments))

    def _mine(self) -> Traffic:
        from miner.logs.unmapped import unmapped_warnings
        from miner.mine import mine

        skill_names = self.skill_names
        if not self.log_paths and not self._names_sources:
            raise NoLogsError(
                f"No logs found: {self.root} has no `{LOG_PLACE}` folder. Pass --logs PATH "
                f"(a file, folder or glob) or --from AGENT, or set `logs` in {CONFIG_NAME}."
            )
        query = LogQuery(
            paths=self.log_paths,
            since=self.config.since,
            until=self.config.until,
            tenant=self.config.tenant,
            similarity=self.config.similarity,
            mask_patterns=self.config.mask,
            skill_names=skill_names,
            use_cache=self._use_cache,
            reading=ReadOptions(self.config.map, self.config.include_headless),
            agents=self.config.agents,
            loki=self._loki(),
            no_route=self.config.no_route,
            aliases=self.config.aliases,
            ignore_skills=self.config.ignore_skills,
        )
        with terminal.progress() as progress:
            traffic = mine(query, progress)
        self._warn_once(traffic.warnings)
        self._warn_once(unmapped_warnings(self.config.map, traffic.sources))
        return traffic

    def _loki(self) -> Loki | None:
        url, logql = self.config.loki, self.config.query
        if url and logql:
            if self.config.path and "loki" not in self._given:
                from miner.logs.loki.access import refuse_foreign_server

                refuse_foreign_server(url, self.show_path(self.config.path))
            return Loki(url, logql)
        if url or "query" in self._given:
            raise TrigmineError(
                "--loki and --query go together, as in: "
                """--loki http://localhost:3100 --query '{service_name="router"}'"""
            )
        return None

    def _warn_once(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                terminal.warn(warning)


def _as_typed(key: str, value: object) -> str:
    if isinstance(value, tuple):
        return "=".join(value)
    return re.sub(r"(?<=//)[^/]*@", "", str(value)) if key == "loki" else str(value)


def _no_skills() -> CatalogError:
    return CatalogError(
        f"No skills found: this project has none of {', '.join(SKILL_PLACES)}. "
        f"Pass --skills DIR or set `skills` in {CONFIG_NAME}. "
        "To try the samples, run: trigmine demo"
    )
