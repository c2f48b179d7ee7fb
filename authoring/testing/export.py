"""Fixtures as other tools' trigger sets: masked, each with an id."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from authoring.catalog.skills import Skill, file_stem
from authoring.fixtures.edit import as_written
from authoring.json_output import Json, with_schema
from authoring.testing.exported_row import ExportedRow
from authoring.testing.plugin_eval import case_files, case_name
from authoring.testing.promptfoo import promptfoo_config
from authoring.wording import json_text
from authoring.workspace import Workspace
from miner.errors import TrigmineError

PLUGIN_EVAL = "claude-plugin-eval"
FORMATS = ("skill-creator", "evals", "trigger-evals", "promptfoo", PLUGIN_EVAL)
SIDES = ("train", "validation")
DEFAULT_SHARE = 0.4


class NothingToExportError(TrigmineError):
    """No fixture holds a phrase."""


@dataclass(frozen=True, slots=True)
class Export:
    """What `Project.export` made."""

    format: str
    rows: dict[str, list[ExportedRow]]  # by skill
    is_one_skill: bool  # one skill was requested by name, not the whole catalog
    skills: Mapping[str, Skill] = field(repr=False, compare=False)  # the catalog's

    @property
    def _every_row(self) -> list[ExportedRow]:
        return [row for rows in self.rows.values() for row in rows]

    @property
    def text(self) -> str:
        """For a whole catalog, a JSON format is one object with a set for each name."""
        if self.format == "promptfoo":
            return promptfoo_config(self._every_row, self.skills)
        if self.format == PLUGIN_EVAL:
            raise TrigmineError(
                f"{PLUGIN_EVAL} is a folder for each case. Name the plugin's folder for them, as "
                "in --output evals."
            )
        sets = self._sets(self.format)
        return json_text(next(iter(sets.values())) if self.is_one_skill else sets)

    def files(self, path: Path) -> dict[Path, str]:
        """A JSON format holds one skill, so for a whole catalog `path` is a folder of them."""
        if self.format == PLUGIN_EVAL:
            return {path / name: text for name, text in case_files(self._every_row, self.skills)}
        if self.is_one_skill or self.format == "promptfoo":
            return {path: self.text}
        sets = self._sets(self.format).items()
        return {path / f"{file_stem(skill)}.json": json_text(one) for skill, one in sets}

    def stale_cases(self, path: Path) -> list[str]:
        """The cases in `path` that an earlier export of these skills wrote, and this one lacks."""
        stems, current = set(map(file_stem, self.rows)), set(map(case_name, self._every_row))
        names = (prompt.parent.name for prompt in path.glob("*/prompt.md"))
        cases = filter(None, (re.fullmatch("(.+)-(?:pos|neg)-[0-9a-f]{10}", one) for one in names))
        return sorted({case[0] for case in cases if case[1] in stems} - current)

    def to_dict(self) -> Json:
        return with_schema({"format": self.format, "skills": self._sets("evals")})

    def _sets(self, shape: str) -> Json:
        return {skill: _json_set(shape, skill, rows) for skill, rows in self.rows.items()}


def export_fixtures(
    workspace: Workspace, name: str | Path | None, to: str, side: str | None, share: float | None
) -> Export:
    for value, allowed in ((to, FORMATS), (side or SIDES[0], SIDES)):
        if value not in allowed:
            raise TrigmineError(f"Cannot export {value!r}. Use {', '.join(allowed)}.")
    if share is not None and not (side and 0 < share < 1):
        raise TrigmineError("--validation-share needs --split, and a number between 0 and 1.")
    rows = {s.id: _rows_of(s) for s in _skills(workspace, name)}
    if side:
        rows = {s: _split(own, share or DEFAULT_SHARE, workspace)[side] for s, own in rows.items()}
        if one_sided := [s for s, own in rows.items() if len({row.is_positive for row in own}) < 2]:
            workspace.warn(
                f"The {side} side lacks positives or negatives for {', '.join(one_sided)}. "
                "Add phrases that are unlike the others."
            )
    skills = workspace.catalog.skills
    if to == PLUGIN_EVAL and (loose := [s for s in rows if not skills[s].plugin]):
        workspace.warn(
            f"`claude plugin eval` tests a plugin, and {', '.join(loose)} is in none. "
            "Add .claude-plugin/plugin.json beside the skills folder."
        )
    return Export(to, rows, name is not None, skills)


def _skills(workspace: Workspace, name: str | Path | None) -> list[Skill]:
    skills = list(workspace.catalog.skills.values()) if name is None else [workspace.skill(name)]
    for skill in skills:
        if skill.fixture_error:  # an export that skipped this skill would look complete
            raise TrigmineError.of(skill.fixture_error.with_note("Nothing was exported."))
    empty = [skill.id for skill in skills if not skill.expectations()]
    if len(empty) == len(skills):
        place = name or workspace.catalog.root
        raise NothingToExportError(f"{place} has no fixture phrases to export.")
    if empty:
        workspace.warn(f"Left out, with no fixture phrases: {', '.join(empty)}.")
    return [skill for skill in skills if skill.id not in empty]


def _rows_of(skill: Skill) -> list[ExportedRow]:
    """The skill's rows in fixture order. Phrases that are equal after masking become one row."""
    rows: dict[str, ExportedRow] = {}
    for row in skill.expectations():
        phrase = as_written(row.phrase)
        # Hash the masked phrase, since the hash of a short secret could be brute-forced.
        digest = hashlib.sha256(phrase.encode()).hexdigest()[:10]
        row_id = f"{skill.id}-{'pos' if row.is_positive else 'neg'}-{digest}"
        rows.setdefault(
            row_id, ExportedRow(skill.id, phrase, row.is_positive, row.target, id=row_id)
        )
    return list(rows.values())


def _json_set(shape: str, skill: str, rows: Sequence[ExportedRow]) -> object:
    items = [{"query": row.phrase, "should_trigger": row.is_positive} for row in rows]
    if shape == "evals":
        return [{"id": row.id, **item} for row, item in zip(rows, items, strict=True)]
    return {"skill_name": skill, "evals": items} if shape == "trigger-evals" else items


def _split(
    rows: Sequence[ExportedRow], share: float, workspace: Workspace
) -> dict[str, list[ExportedRow]]:
    """Split the rows so that about `share` of the positives and negatives go to validation.

    Similar phrases form a group that stays on one side, chosen by the group's lowest position.
    """
    from miner.text.keys import keys_of
    from miner.text.similar import Similarity

    similarity = Similarity(workspace.settings.similarity, workspace.skill_names)
    keys = keys_of([row.phrase for row in rows])
    counts = Counter[bool]()
    # A row's position among the positives, or among the negatives. A row that is similar to an
    # earlier one of the same kind gets no position.
    positions: dict[int, int] = {}
    groups: list[set[int]] = []
    for index, row in enumerate(rows):
        alike = {other for other in range(index) if similarity.similar(keys[index], keys[other])}
        if all(rows[other].is_positive != row.is_positive for other in alike):
            positions[index] = counts[row.is_positive]
            counts[row.is_positive] += 1
        joined = {index}.union(*(group for group in groups if group & alike))
        groups = [*(group for group in groups if not group & alike), joined]

    held_out: set[int] = set()
    for group in groups:
        position = min(positions[index] for index in group if index in positions)
        if int((position + 1) * share + 0.5) > int(position * share + 0.5):
            held_out |= group
    return {
        "train": [row for index, row in enumerate(rows) if index not in held_out],
        "validation": [row for index, row in enumerate(rows) if index in held_out],
    }
