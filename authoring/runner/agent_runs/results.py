"""evals/workspace/trigger-results/<cli>.json: whether the skill fired, run by run."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from authoring.project.skill import Skill
from authoring.runner.answers import RouterError, Runs
from authoring.runner.suites import SetEntry, Suite

_FOLDER = Path("evals", "workspace", "trigger-results")


def results_path(skill: Skill, agent: str) -> Path:
    return skill.folder / _FOLDER / f"{agent}.json"


def check_writable(path: Path) -> None:
    """Better known before the runs are paid for."""
    nearest = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
    if path.is_dir() or not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise RouterError(
            f"{path}: the results cannot be written there, so nothing was run. Make "
            f"{path.parent} a folder that you can write to, or test a copy of the skill."
        )


def write_results(
    suite: Suite, agent: str, runs: Mapping[str, Runs], mask: Callable[[str], str]
) -> None:
    results = []
    for number, entry in enumerate(suite.entries, 1):
        given = entry.id if isinstance(entry, SetEntry) else None
        query_id = f"q{number}" if given is None else given
        results.append(
            {
                "id": mask(query_id) if isinstance(query_id, str) else query_id,
                "query": mask(entry.phrase),
                "should_trigger": entry.is_positive,
                **runs[entry.phrase].tally(suite.skill.id),
            }
        )
    text = json.dumps({"cli": agent, "results": results}, indent=2)
    _replace(results_path(suite.skill, agent), f"{text}\n".encode())


def _replace(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
