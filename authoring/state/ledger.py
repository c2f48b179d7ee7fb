"""Audit verdicts, one tab-separated row each: skill, pass or fail, task id, time. Append-only."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from authoring.catalog.skills import CatalogError
from authoring.files import (
    BOM,
    FileError,
    append_lines,
    create_file,
    line_ending,
    read_lines,
    split_lines,
    update_file,
)
from authoring.json_output import Json, with_schema
from authoring.workspace import Workspace
from miner.errors import TrigmineError

DEFAULT_LEDGER = Path("docs/tasks/.workflow/skill-trust.tsv")
VERDICTS = ("pass", "fail")

_MAX_LISTED_PROBLEMS = 20
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d(:?\d\d)?)?")
_FORBIDDEN_IN_CELL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class SkillTrust:
    skill: str
    runs: int
    passes: int

    @property
    def rate(self) -> float | None:
        return self.passes / self.runs if self.runs else None

    @property
    def tier(self) -> str:
        """A rating for people to read. No automatic decision may depend on it."""
        if not self.runs:
            return "no data"
        # Integer arithmetic, so that rounding cannot move a threshold.
        if self.runs < 10 or 100 * self.passes < 90 * self.runs:
            return "watch"
        return "auto" if self.runs >= 20 and 100 * self.passes >= 95 * self.runs else "trial"


@dataclass(frozen=True, slots=True)
class TrustReport:
    ledger: Path
    skills: tuple[SkillTrust, ...]  # sorted by name
    malformed: tuple[tuple[int, str], ...]  # (line, what is wrong with it)

    def to_dict(self) -> Json:
        skills = [asdict(s) | {"rate": s.rate, "tier": s.tier} for s in self.skills]
        malformed = [{"line": line, "message": fault} for line, fault in self.malformed]
        return with_schema({"skills": skills, "malformed": malformed})


@dataclass(frozen=True, slots=True)
class LedgerRow:
    """A verdict as it was recorded: masked, and under the skill's id."""

    ledger: Path
    skill: str
    passed: bool
    task_id: str

    def to_dict(self) -> Json:
        return with_schema({"skill": self.skill, "passed": self.passed, "task_id": self.task_id})


def trust(workspace: Workspace) -> TrustReport:
    report = read_ledger(_ledger_path(workspace), workspace.skill_names)
    ledger = workspace.show_path(report.ledger)
    for line, fault in report.malformed[:_MAX_LISTED_PROBLEMS]:
        workspace.warn(f"{ledger}:{line}: not counted: {fault}. Fix or delete the line.")
    if more := report.malformed[_MAX_LISTED_PROBLEMS:]:
        workspace.warn(f"{ledger}: {len(more):,} more not counted; --json lists every line.")
    return report


def record(workspace: Workspace, skill: str, task_id: str, *, passed: bool) -> LedgerRow:
    """Record a verdict. A skill that is not in the catalog is recorded as typed, with a warning."""
    _check_cells(skill, task_id)  # before masking, which could hide an invalid character
    mask, warnings = workspace.mask, []
    try:
        skill = workspace.skill(skill.strip()).id
    except CatalogError as error:
        skill = mask(skill.strip())
        warnings.append(f"'{skill}' was recorded as typed. {mask(str(error))}")
    row = LedgerRow(_ledger_path(workspace), skill, passed, mask(task_id))
    record_verdict(row.ledger, row.skill, row.task_id, passed=passed)
    workspace.warn(*warnings)
    return row


def read_ledger(path: Path, skills: Iterable[str] = ()) -> TrustReport:
    """Count runs and passes per skill. Each of `skills` is in the report, even with no runs."""
    runs, passes = Counter(dict.fromkeys(skills, 0)), Counter[str]()
    malformed = []
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        cells = [cell.strip() for cell in line.split("\t")]
        if fault := _row_problem(cells):
            malformed.append((number, fault))
        else:
            runs[cells[0]] += 1
            passes[cells[0]] += cells[1] == "pass"
    counted = (SkillTrust(skill, runs[skill], passes[skill]) for skill in sorted(runs))
    return TrustReport(path, tuple(counted), tuple(malformed))


def record_verdict(path: Path, skill: str, task_id: str, *, passed: bool) -> None:
    """Write a row to disk before returning, and make git ignore the ledger."""
    _check_cells(skill, task_id)
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    row = "\t".join((skill.strip(), "pass" if passed else "fail", task_id.strip(), now))
    if not os.path.isdir(path):  # noqa: PTH112 (never raises; the append refuses a folder)
        _ignore_in_git(path)
    append_lines(path, [row])


def _ledger_path(workspace: Workspace) -> Path:
    path = workspace.settings.ledger or workspace.root / DEFAULT_LEDGER
    workspace.permissions.require_if_outside("ledger", "reads and appends to", path)
    return path


def _check_cells(skill: str, task_id: str) -> None:
    """Refuse a value that would split the row or leave a cell empty."""
    for name, value in (("skill", skill), ("task id", task_id)):
        if _FORBIDDEN_IN_CELL.search(value):
            raise TrigmineError(
                f"The {name} {value!r} holds a tab, a line break or another character that is not "
                "text. Nothing was recorded; remove it and run this again."
            )
        if not value.strip():
            raise TrigmineError(f"The {name} is empty. Nothing was recorded; give one.")


def _row_problem(cells: list[str]) -> str | None:
    if len(cells) != 4 or not all(cells):
        return "a row needs a skill, a verdict, a task id and a time, with tabs between them"
    if cells[1] not in VERDICTS:
        return "the verdict is neither pass nor fail"
    if not _TIME.fullmatch(cells[3]):
        return "the time is cut short, or is not like 2026-05-04T09:00:00Z"
    if _FORBIDDEN_IN_CELL.search(cells[0]):
        return "the skill's name is not UTF-8 text"
    return None


def _ignore_in_git(ledger: Path) -> None:
    """List the ledger in the .gitignore of its own folder, which works wherever the git root is."""
    pattern = re.sub(r"[\\*?\[]|^[#!]| $", r"\\\g<0>", ledger.name)

    def with_pattern(text: str) -> str:
        lines = split_lines(text.removeprefix(BOM))
        # A `!` line is the user's decision to commit the ledger.
        if any(line.rstrip("\r\n").lstrip("!/") == pattern for line in lines):
            return text
        ending = line_ending(lines, len(lines))
        gap = ending if lines and not text.endswith("\n") else ""
        return f"{text}{gap}{pattern}{ending}"

    gitignore = ledger.with_name(".gitignore")
    if not gitignore.exists():
        with suppress(FileError):  # another run created it, or the update below reports the error
            create_file(gitignore, "")
    update_file(gitignore, with_pattern)
