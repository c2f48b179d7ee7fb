"""Which skills a run looks at. What other commands warn of and pass over is kept here."""

from dataclasses import dataclass
from pathlib import Path

from authoring.lint.findings import Problem
from authoring.project.catalog import Catalog, CatalogError, load_catalog
from authoring.project.skill import SKILL_FILE, Skill
from authoring.project.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Scope:
    catalog: Catalog
    chosen: tuple[Skill, ...]  # the skills to report on
    hidden: frozenset[Path]  # folders whose name another skill of the catalog took
    unopened: tuple[Problem, ...]
    is_whole_catalog: bool


def load_scope(workspace: Workspace, name_or_path: str | None) -> Scope:
    # Not `workspace.catalog`, which would print each finding a second time as a warning.
    if root := workspace.skills_folder:
        catalog = load_catalog(root)
    else:
        catalog = Catalog(workspace.root, {}) if name_or_path else workspace.catalog
    hidden = catalog.hidden
    unopened = [Problem("folder_unreadable", folder, 1, why) for folder, why in catalog.unopened]
    folders = frozenset(skill.folder for skill in hidden)
    if name_or_path is not None:
        given = catalog.get(name_or_path)
        skill = next((other for other in hidden if other.folder.samefile(given.folder)), given)
        return Scope(catalog, (skill,), folders, (), is_whole_catalog=False)
    if not catalog.skills and not unopened:
        raise CatalogError(
            f"{catalog.root}: no folder there holds a {SKILL_FILE}, so nothing was checked. "
            "Name the catalog with --skills DIR."
        )
    chosen = (*catalog.skills.values(), *hidden)
    return Scope(catalog, chosen, folders, tuple(unopened), is_whole_catalog=True)
