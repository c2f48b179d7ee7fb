"""Which scenario files belong to a skill. None of them is opened."""

import os
from collections.abc import Collection
from pathlib import Path

from authoring.project.skill import Skill, is_skill

PROJECT_SCENARIOS = Path("tests", "evals", "scenarios")
OWN_SCENARIOS = Path("evals", "scenarios")


def scenarios_of(skill: Skill, project_root: Path, names: Collection[str] = ()) -> list[Path]:
    """tests/evals/scenarios/NAME.json and NAME-*.json, then all in the skill's evals/scenarios/.

    pdf-forms-fill.json is not pdf's if there is a skill pdf-forms: beside it, or among `names`.
    """

    def is_ours(stem: str) -> bool:
        if not f"{stem}-".startswith(f"{skill.id}-"):
            return False
        words = stem.split("-")
        ends = range(skill.id.count("-") + 2, len(words) + 1)
        longer = ("-".join(words[:end]) for end in ends)
        return not any(name in names or is_skill(skill.folder.parent / name) for name in longer)

    shared = [path for path in json_files(project_root / PROJECT_SCENARIOS) if is_ours(path.stem)]
    return shared + json_files(skill.folder / OWN_SCENARIOS)


def json_files(folder: Path) -> list[Path]:
    """Those directly in the folder, in order; none if there is no such folder."""
    try:
        with os.scandir(folder) as scan:
            names = sorted(entry.name for entry in scan if not entry.is_dir())
    except OSError:
        return []
    return [folder / name for name in names if name.lower().endswith(".json") and name[0] != "."]
