"""Reading a baseline: as it was written, as a merge left it, or from an earlier release."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import get_args

from authoring.files import FileError, load_json, read_text
from authoring.git import sides_of
from authoring.json_output import JSON_SCHEMA, Json
from authoring.state.baseline import DEFAULT_BASELINE, FORMAT_VERSION, STORED_FIELDS, Baseline
from authoring.state.migrations import names_a_url_path, with_current_names
from authoring.state.outcomes import (
    WHOLE_FILE,
    Outcome,
    Verdict,
    expects,
    finding_name,
    stored_verdict,
)
from authoring.workspace import Workspace

# Each side of a conflict may have lost or gained its list's last line.
_LAST_COMMA = re.compile(r",(?=\s*\n\s*[]}])")


def default_baseline(workspace: Workspace) -> Baseline:
    """Empty if the project has no baseline."""
    path = workspace.root / DEFAULT_BASELINE
    return load_baseline(workspace, path) if path.exists() else Baseline()


def load_baseline(workspace: Workspace, path: Path, layer: str | None = None) -> Baseline:
    """As `read_baseline_file`, with tests and routers named as they are today."""
    stored = read_baseline_file(path, layer)
    shown = workspace.show_path(path)
    if stored.is_merged:
        workspace.warn(f"{shown} has a merge conflict. Both sides were read. Run: trigmine settle")
    outcomes = with_todays_names(workspace, stored)
    if any(names_a_url_path(one) for some in stored.layers.values() for one in some):
        workspace.warn(
            f"{shown} holds the path of a router's URL, which may have a token in it. To remove "
            "it, run: trigmine scrub"
        )
    return outcomes


def with_todays_names(workspace: Workspace, stored: Baseline) -> Baseline:
    """A test is named by its masked phrase, and the mask may have changed since."""
    skills = workspace.read_catalog().skills.values() if stored.layers.get("triggers") else ()
    return replace(stored, layers=with_current_names(stored.layers, skills, workspace.mask))


def read_baseline_file(path: Path, layer: str | None = None) -> Baseline:
    """The baseline of `check`; for the `layer` lint or triggers, also its command's --json."""
    command = {"lint": "lint --json > FILE", "triggers": "test --json > FILE"}.get(layer or "")
    remedy = f"Write one with: trigmine {command or 'check --update-baseline'}"
    if not path.exists():
        raise FileError(f"there is no such baseline. {remedy}", path)
    if not command:  # an update refuses it too, since it keeps what was not run
        remedy = f"Restore the file, or delete it. {remedy}"

    def of_side(text: str | None) -> Baseline:
        if not text:
            return Baseline()
        return _baseline_in(json.loads(_LAST_COMMA.sub("", text)), path, layer)

    try:
        if sides := sides_of(read_text(path), path):
            return of_side(sides.ours).merged(of_side(sides.theirs), of_side(sides.base))
        return _baseline_in(load_json(path, FileError, remedy), path, layer)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise FileError(f"this is not a baseline for this command. {remedy}", path) from error


def _baseline_in(old: object, path: Path, layer: str | None) -> Baseline:
    if not isinstance(old, dict) or old["schema"] != JSON_SCHEMA:
        raise ValueError
    if "outcomes" in old and old["version"] != FORMAT_VERSION:
        raise FileError("a later trigmine wrote this baseline. Upgrade trigmine.", path)
    if layer == "lint" and "findings" in old:
        return Baseline(
            {layer: _checked(map(_finding_outcome, old["findings"]))}, records_warnings=True
        )
    if layer == "triggers" and "routers" in old:
        described = (skill for skill in old["skills"] if "description_digest" in skill)
        digests = {skill["skill_id"]: skill["description_digest"] for skill in described}
        return Baseline({layer: _checked(_test_outcomes(old["skills"]))}, digests)
    layers = defaultdict[str, list[Outcome]](list)
    for kept in old["outcomes"]:
        layers[kept["layer"]] += _checked([Outcome(*map(kept.get, STORED_FIELDS))])
    return Baseline(dict(layers), dict(old["descriptions"]))


def _finding_outcome(finding: Json) -> Outcome:
    """From the file of an earlier `lint --json`."""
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
    """From the file of an earlier `test --json`."""
    for skill in skills:
        name, router = skill["skill_id"], skill["router"]
        if skill["error"]:
            yield Outcome(name, "fixture", WHOLE_FILE, "error", router)
        for row in skill["rows"]:
            expected = expects(row["is_positive"], row["expected_skill"])
            verdict = stored_verdict(row["verdict"], counts_as_failure=row["failed"])
            yield Outcome(name, row["phrase"], expected, verdict, router, row.get("min_confidence"))


def _checked(outcomes: Iterable[Outcome]) -> list[Outcome]:
    checked = list(outcomes)
    for one in checked:
        texts = (one.skill or "", one.name, one.expects, one.router or "")
        is_typed = isinstance(one.min_confidence, float | int | None)
        if not (is_typed and one.verdict in get_args(Verdict)) or {*map(type, texts)} != {str}:
            raise ValueError
    return checked
