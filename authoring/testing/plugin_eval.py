"""Exported rows as cases for `claude plugin eval`: a folder each, with a prompt and graders."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml

from authoring.catalog.skills import Skill, file_stem
from authoring.testing.exported_row import ExportedRow

# `arm: both` keeps this check in the score when a case also runs without the plugin.
_NEVER = {"min": 0, "max": 0, "arm": "both"}
_JAVASCRIPT_SPECIAL = re.compile(r"[\\^$.*+?()\[\]{}|/]")


def case_name(row: ExportedRow) -> str:
    return file_stem(row.id)


def case_files(
    rows: Sequence[ExportedRow], skills: Mapping[str, Skill]
) -> Iterator[tuple[Path, str]]:
    """Each file's path below the evals folder, and its text."""
    for row in rows:
        case, skill = Path(case_name(row)), skills[row.skill]
        settings = {"tags": [row.skill], "allowed_tools": ["Skill"]}
        yield case / "prompt.md", f"{_frontmatter(settings)}\n{row.phrase}\n"
        if row.is_positive:
            yield case / "graders/fired.md", _frontmatter(_grader(skill))
            continue
        yield case / "graders/not-fired.md", _frontmatter(_grader(skill) | _NEVER)
        target = skills.get(row.target or "")
        if target and target.plugin == skill.plugin:  # a run loads only this plugin
            yield case / "graders/target-fired.md", _frontmatter(_grader(target))


def _grader(skill: Skill) -> dict[str, object]:
    """Releases differ in whether they call a skill by its folder's name or by its `name`."""
    names = dict.fromkeys((skill.declared_name, skill.folder_name))
    either = "|".join(_JAVASCRIPT_SPECIAL.sub(r"\\\g<0>", name) for name in names)
    name = f"(?:{either})" if len(names) > 1 else either
    pattern = rf'"skill"\s*:\s*"(?:[\w.-]+:)?{name}"'
    return {"type": "tool_used", "tool": "Skill", "input_match": pattern}


def _frontmatter(fields: Mapping[str, object]) -> str:
    return f"---\n{yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=1000)}---\n"
