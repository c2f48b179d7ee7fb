"""Reading a baseline: as it was written, as a merge left it, or from an earlier release."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import get_args

from authoring.files import FileError, load_json, read_text
from authoring.git import sides_of
from authoring.json_output import JSON_SCHEMA
from authoring.state.outcomes import (
    FORMAT_VERSION,
    STORED_FIELDS,
    USUAL_BASELINE,
    Baseline,
    Outcome,
    Verdict,
    lint_outcomes,
    trigger_outcomes,
)
from authoring.workspace import Workspace

# An earlier release named a router by its URL's path too, which may hold a token.
_PATH_OF_URL = re.compile(r"^(https?://[^/]*)/.*?( #\d+)?$")
# Each side of a conflict may have lost or gained its list's last line.
_LAST_COMMA = re.compile(r",(?=\s*\n\s*[]}])")


def usual_outcomes(workspace: Workspace) -> Baseline:
    """Empty if the project has no baseline."""
    path = workspace.root / USUAL_BASELINE
    return load_outcomes(workspace, path) if path.exists() else Baseline()


def load_outcomes(workspace: Workspace, path: Path, layer: str | None = None) -> Baseline:
    """As `read_outcomes`, with tests and routers named as they are today."""
    stored = read_outcomes(path, layer)
    shown = workspace.show_path(path)
    if stored.is_merged:
        workspace.warn(f"{shown} has a merge conflict. Both sides were read. Run: trigmine settle")
    outcomes = with_todays_names(workspace, stored)
    routers = (one.router or "" for some in stored.layers.values() for one in some)
    if any(_PATH_OF_URL.match(name) for name in routers if not name.endswith("/")):
        workspace.warn(
            f"{shown} holds the path of a router's URL, which may have a token in it. To remove "
            "it, run: trigmine scrub"
        )
    return outcomes


def with_todays_names(workspace: Workspace, stored: Baseline) -> Baseline:
    """A test is named by its masked phrase, and the mask may have changed since."""
    masker = workspace.masker
    skills = workspace.read_catalog().skills.values() if stored.layers.get("triggers") else ()
    rows = [row for skill in skills for row in skill.rows]
    names = {(row.skill, masker.first_mask(row.phrase)): masker.mask(row.phrase) for row in rows}
    names |= {(skill, name): name for (skill, _), name in names.items()}

    def renamed(one: Outcome) -> Outcome:
        name = names.get((one.skill or "", one.name)) or masker.mask(one.name)
        router = one.router and masker.mask(_PATH_OF_URL.sub(r"\1\2", one.router))
        return replace(one, name=name, router=router)

    layers = {layer: list(map(renamed, some)) for layer, some in stored.layers.items()}
    return replace(stored, layers=layers)


def read_outcomes(path: Path, layer: str | None = None) -> Baseline:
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
        return _outcomes_in(json.loads(_LAST_COMMA.sub("", text)), path, layer)

    try:
        if sides := sides_of(read_text(path), path):
            return of_side(sides.ours).merged(of_side(sides.theirs), of_side(sides.base))
        return _outcomes_in(load_json(path, FileError, remedy), path, layer)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise FileError(f"this is not a baseline for this command. {remedy}", path) from error


def _outcomes_in(old: object, path: Path, layer: str | None) -> Baseline:
    if not isinstance(old, dict) or old["schema"] != JSON_SCHEMA:
        raise ValueError
    if "outcomes" in old and old["version"] != FORMAT_VERSION:
        raise FileError("a later trigmine wrote this baseline. Upgrade trigmine.", path)
    if layer == "lint" and "findings" in old:
        return Baseline({layer: _checked(lint_outcomes(old["findings"]))}, records_warnings=True)
    if layer == "triggers" and "routers" in old:
        described = (skill for skill in old["skills"] if "description_digest" in skill)
        digests = {skill["skill_id"]: skill["description_digest"] for skill in described}
        return Baseline({layer: _checked(trigger_outcomes(old["skills"]))}, digests)
    layers = defaultdict[str, list[Outcome]](list)
    for kept in old["outcomes"]:
        layers[kept["layer"]] += _checked([Outcome(*map(kept.get, STORED_FIELDS))])
    return Baseline(dict(layers), dict(old["descriptions"]))


def _checked(outcomes: Iterable[Outcome]) -> list[Outcome]:
    checked = list(outcomes)
    for one in checked:
        texts = (one.skill or "", one.name, one.expects, one.router or "")
        is_typed = isinstance(one.min_confidence, float | int | None)
        if not (is_typed and one.verdict in get_args(Verdict)) or {*map(type, texts)} != {str}:
            raise ValueError
    return checked
