"""Starting a new skill, as a draft."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from authoring.catalog.folders import SKILL_FILE
from authoring.catalog.skills import MAX_DESCRIPTION_LENGTH, MAX_NAME_LENGTH, Catalog
from authoring.files import create_file
from miner.agents import AGENTS
from miner.errors import TrigmineError

_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")


def folder_for_drafts(catalog: Catalog, root: Path, agents: Sequence[str]) -> Path:
    """Where most of the project's own skills are, or else where its agent looks for them."""
    skills = (s for s in catalog.skills.values() if s.takes_tests and not s.is_command)
    folders = (s.folder.parent for s in skills if not s.is_installed)
    counts = Counter(f for f in folders if f.is_relative_to(root) or f.is_relative_to(catalog.root))
    usual = (folder for agent in agents for folder in AGENTS[agent].project_skills)
    return max(counts, key=counts.__getitem__, default=root / next(usual, "skills"))


def name_problem(name: str, catalog: Catalog, folder: Path) -> str | None:
    if not _NAME.fullmatch(name) or len(name) > MAX_NAME_LENGTH or name == "none":
        return (
            f"A name has up to {MAX_NAME_LENGTH} of a-z, 0-9 and single hyphens, as in git-commit."
        )
    if catalog.id_of(name) or (folder / name).exists():
        return f"{name} exists already. Choose another name."
    return None


def description_problem(description: str) -> str | None:
    if 0 < len(description) <= MAX_DESCRIPTION_LENGTH:
        return None
    return f"A description has 1 to {MAX_DESCRIPTION_LENGTH:,} characters."


def create_draft(name: str, description: str, catalog: Catalog, folder: Path) -> Path:
    """Create the skill's SKILL.md in `folder`, and return its path."""
    if problem := name_problem(name, catalog, folder) or description_problem(description):
        raise TrigmineError(problem)
    path, quoted = folder / name / SKILL_FILE, json.dumps(description, ensure_ascii=False)
    create_file(
        path,
        f'---\nname: "{name}"\ndescription: {quoted}\nmetadata:\n  status: draft\n---\n\n'
        f"# {name}\n\nThis skill is a draft, and has no instructions yet.\n",
    )
    return path
