"""Fixtures as other tools' trigger sets: masked, each with an id."""

import hashlib
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from authoring.catalog.skills import Skill, file_stem
from authoring.fixtures.edit import as_written
from authoring.json_output import Json, with_schema
from authoring.wording import json_text
from authoring.workspace import Workspace
from miner.errors import TrigmineError
from miner.records import Expectation

FORMATS = ("skill-creator", "evals", "trigger-evals", "promptfoo")
SIDES = ("train", "validation")
DEFAULT_SHARE = 0.4


class NothingToExportError(TrigmineError):
    """No fixture holds a phrase."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportedRow(Expectation):
    id: str


@dataclass(frozen=True, slots=True)
class Export:
    """What `Project.export` made."""

    format: str
    rows: dict[str, list[ExportedRow]]  # by skill
    is_one_skill: bool  # one skill was requested by name, not the whole catalog

    @property
    def text(self) -> str:
        """For a whole catalog, a JSON format is one object with a set for each name."""
        if self.format == "promptfoo":
            return _promptfoo_config([row for rows in self.rows.values() for row in rows])
        sets = self._sets(self.format)
        return json_text(next(iter(sets.values())) if self.is_one_skill else sets)

    def files(self, path: Path) -> dict[Path, str]:
        """A JSON format holds one skill, so for a whole catalog `path` is a folder of them."""
        if self.is_one_skill or self.format == "promptfoo":
            return {path: self.text}
        sets = self._sets(self.format).items()
        return {path / f"{file_stem(skill)}.json": json_text(one) for skill, one in sets}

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
    return Export(to, rows, is_one_skill=name is not None)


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


_HEADER = "# Add a provider that reports skill calls: under `providers`, or with --providers.\n"
# promptfoo renders each variable as a Nunjucks template, loads one that starts with a scheme such
# as `file://` or `package:`, and drops a final line break.
_INSTRUCTION = re.compile(r"\{[{%#]|[}%#]\}|^\s*[\w+.-]+:\S|^\s*package:|\n\Z")
# Inside a Nunjucks string a backslash escapes the next character, and so breaks up `{{`.
# `env` is broken up too: a template that mentions it is rendered on loading and then a second
# time, which would send the provider an environment variable.
_SPECIAL = re.compile(r'[\\"{}%#:]|(?<=en)v')


def _promptfoo_config(rows: Sequence[ExportedRow]) -> str:
    config = {
        "description": "Trigger tests exported by trigmine",
        "prompts": ["{{request}}"],
        "tests": list(map(_test, rows)),
    }
    return _HEADER + yaml.dump(
        config, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )


def _as_text(phrase: str) -> str:
    """The phrase, or a template that yields it. A phrase could close a `raw` block itself."""
    if not _INSTRUCTION.search(phrase):
        return phrase
    return '{{ "' + _SPECIAL.sub(r"\\\g<0>", phrase) + '" }}'


def _test(row: ExportedRow) -> dict[str, object]:
    kind = "skill-used" if row.is_positive else "not-skill-used"
    assertions = [{"type": kind, "value": _Quoted(_as_text(row.skill))}]
    if row.target and not row.is_positive:
        assertions.append({"type": "skill-used", "value": _Quoted(_as_text(row.target))})
    return {
        "description": _Quoted(row.id),
        "vars": {"request": _Quoted(_as_text(row.phrase))},
        "assert": assertions,
    }


class _Quoted(str):
    """A string that is always quoted: YAML versions disagree on whether `1e3` or `0o7` is text."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _Quoted, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", str(text), '"')
)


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
