"""The file in a skill's evals/workspace that records an agent's runs, as other tools read it."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from authoring.catalog.trigger_sets import TriggerQuery
from authoring.files import write_file
from authoring.json_output import in_json, to_json
from authoring.routers.answers import AgentRuns, RouterError, RunTally
from authoring.testing.judging import Suite


def check_writable(path: Path) -> None:
    """Raise if the results cannot be written, so that this is known before runs are paid for."""
    nearest = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
    is_taken = path.exists() and not (path.is_file() and os.access(path, os.W_OK))
    if is_taken or not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise RouterError(
            f"the results cannot be written there, so nothing was run. Make "
            f"{path.parent} a folder that you can write to, or test a copy of the skill.",
            path,
        )


@dataclass(frozen=True, slots=True)
class _QueryResult:
    id: str | int
    query: str
    should_trigger: bool
    tally: RunTally = in_json(inline=True)


def write_results(suite: Suite, agent: str, runs: Mapping[str, AgentRuns]) -> None:
    results = []
    has_set = any(isinstance(row, TriggerQuery) for row in suite.rows)
    for number, row in enumerate(suite.rows, 1):
        query_id: str | int = f"fixture-{number}" if has_set else f"q{number}"
        if isinstance(row, TriggerQuery):
            query_id = f"q{row.number}" if row.id is None else row.id
        tally = runs[row.phrase].tally(row.skill)
        results.append(_QueryResult(query_id, row.phrase, row.is_positive, tally))
    if (path := suite.results_path(agent)).is_symlink():
        path.unlink()  # a symlink shipped with a skill must not redirect the write to another file
    write_file(path, json.dumps(to_json({"cli": agent, "results": results}), indent=2) + "\n")
