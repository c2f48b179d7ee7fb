"""Reading a baseline file, including one with conflict markers or from an earlier release."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import get_args

from authoring.files import FileError, load_json, read_text
from authoring.git import conflict_sides
from authoring.json_output import JSON_SCHEMA, Json
from authoring.state.baseline import DEFAULT_BASELINE, FORMAT_VERSION, STORED_FIELDS, Baseline
from authoring.state.migrations import router_has_url_path, with_current_names
from authoring.state.outcomes import (
    WHOLE_FILE,
    Outcome,
    Verdict,
    expects,
    finding_name,
    stored_verdict,
)
from authoring.workspace import Workspace

# One side of a conflict may lack the last line of a list, which leaves a trailing comma.
_LAST_COMMA = re.compile(r",(?=\s*\n\s*[]}])")


def default_baseline(workspace: Workspace) -> Baseline:
    """The project's baseline, or an empty one if it has none."""
    path = workspace.root / DEFAULT_BASELINE
    return load_baseline(workspace, path) if path.exists() else Baseline()


def load_baseline(workspace: Workspace, path: Path, layer: str | None = None) -> Baseline:
    """Like `read_baseline_file`, with test and router names converted to their current form."""
    stored = read_baseline_file(path, layer)
    shown = workspace.show_path(path)
    if stored.is_merged:
        workspace.warn(f"{shown} has a merge conflict. Both sides were read. Run: trigmine settle")
    outcomes = migrate_names(workspace, stored)
    if any(router_has_url_path(one) for some in stored.layers.values() for one in some):
        workspace.warn(
            f"{shown} holds the path of a router's URL, which may have a token in it. To remove "
            "it, run: trigmine scrub"
        )
    return outcomes


def migrate_names(workspace: Workspace, stored: Baseline) -> Baseline:
    """Update the stored names: a test's name is its masked phrase, and masking may have changed."""
    skills = workspace.read_catalog().skills.values() if stored.layers.get("triggers") else ()
    return replace(stored, layers=with_current_names(stored.layers, skills, workspace.mask))


def read_baseline_file(path: Path, layer: str | None = None) -> Baseline:
    """Read a baseline that `check` wrote.

    If `layer` is lint or triggers, the output of `lint --json` or `test --json` is accepted too.
    """
    command = {"lint": "lint --json > FILE", "triggers": "test --json > FILE"}.get(layer or "")
    remedy = f"Write one with: trigmine {command or 'check --update-baseline'}"
    if not path.exists():
        raise FileError(f"there is no such baseline. {remedy}", path)
    if not command:  # --update-baseline also reads the file, to keep outcomes that it did not run
        remedy = f"Restore the file, or delete it. {remedy}"

    def parse_side(text: str | None) -> Baseline:
        if not text:
            return Baseline()
        return _parse_baseline(json.loads(_LAST_COMMA.sub("", text)), path, layer)

    try:
        if sides := conflict_sides(read_text(path), path):
            return parse_side(sides.ours).merged(parse_side(sides.theirs), parse_side(sides.base))
        return _parse_baseline(load_json(path, FileError, remedy), path, layer)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise FileError(f"this is not a baseline for this command. {remedy}", path) from error


def _parse_baseline(old: object, path: Path, layer: str | None) -> Baseline:
    if not isinstance(old, dict) or old["schema"] != JSON_SCHEMA:
        raise ValueError
    if "outcomes" in old and old["version"] != FORMAT_VERSION:
        raise FileError("a newer trigmine wrote this baseline. Upgrade trigmine.", path)
    if layer == "lint" and "findings" in old:
        return Baseline(
            {layer: _validated(map(_finding_outcome, old["findings"]))}, records_warnings=True
        )
    if layer == "triggers" and "routers" in old:
        described = (skill for skill in old["skills"] if "description_digest" in skill)
        digests = {skill["skill_id"]: skill["description_digest"] for skill in described}
        return Baseline({layer: _validated(_test_outcomes(old["skills"]))}, digests)
    layers = defaultdict[str, list[Outcome]](list)
    for kept in old["outcomes"]:
        layers[kept["layer"]] += _validated([Outcome(*map(kept.get, STORED_FIELDS))])
    return Baseline(dict(layers), dict(old["descriptions"]))


def _finding_outcome(finding: Json) -> Outcome:
    """The outcome for one finding in the saved output of `lint --json`."""
    name = finding_name(finding["code"], finding["path"], finding["evidence"])
    severity = finding["severity"]
    return Outcome(
        finding["skill"],
        name,
        f"no {severity}",
        "fail",
        is_advisory=severity != "error",
        reported_as=finding,
    )


def _test_outcomes(skills: Iterable[Json]) -> Iterator[Outcome]:
    """The outcomes in the saved output of `test --json`."""
    for skill in skills:
        name, router = skill["skill_id"], skill["router"]
        if skill["error"]:
            yield Outcome(name, "fixture", WHOLE_FILE, "error", router)
        for row in skill["rows"]:
            expected = expects(row["is_positive"], row["expected_skill"])
            verdict = stored_verdict(row["verdict"], counts_as_failure=row["failed"])
            yield Outcome(name, row["phrase"], expected, verdict, router, row.get("min_confidence"))


def _validated(outcomes: Iterable[Outcome]) -> list[Outcome]:
    checked = list(outcomes)
    for one in checked:
        texts = (one.skill or "", one.name, one.expects, one.router or "")
        is_typed = isinstance(one.min_confidence, float | int | None)
        if not (is_typed and one.verdict in get_args(Verdict)) or {*map(type, texts)} != {str}:
            raise ValueError
    return checked
