"""Audit verdicts, one tab-separated row each: skill, pass or fail, task id, time. Append-only."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from authoring.fixtures.encoding import BOM, line_ending, split_lines
from authoring.fixtures.files import update_file
from miner.errors import TrigmineError

DEFAULT_LEDGER = Path("docs/tasks/.workflow/skill-trust.tsv")
VERDICTS = ("pass", "fail")

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d(:?\d\d)?)?")
_NOT_FOR_A_CELL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class LedgerError(TrigmineError):
    """The ledger cannot be read or added to."""


@dataclass(frozen=True, slots=True)
class Standing:
    skill: str
    runs: int
    passes: int

    @property
    def rate(self) -> float | None:
        return self.passes / self.runs if self.runs else None

    @property
    def tier(self) -> str:
        """A label for people to read. Nothing may decide by it."""
        if not self.runs:
            return "no data"
        # Whole numbers, so that no rounding moves a boundary.
        if self.runs < 10 or 100 * self.passes < 90 * self.runs:
            return "watch"
        return "auto" if self.runs >= 20 and 100 * self.passes >= 95 * self.runs else "trial"


@dataclass(frozen=True, slots=True)
class Tally:
    standings: tuple[Standing, ...]  # by name
    malformed: tuple[tuple[int, str], ...]  # (line, what is wrong with it)


def read_ledger(path: Path, skills: Iterable[str] = ()) -> Tally:
    """Count in one pass. Each of `skills` has a standing, even with no runs."""
    runs, passes = Counter(dict.fromkeys(skills, 0)), Counter[str]()
    malformed = []
    try:
        _refuse_other_than_a_file(path)
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(file, 1):
                if not line.strip():
                    continue
                cells = [cell.strip() for cell in line.split("\t")]
                if fault := _fault_in(cells):
                    malformed.append((number, fault))
                else:
                    runs[cells[0]] += 1
                    passes[cells[0]] += cells[1] == "pass"
    except FileNotFoundError:
        pass  # nothing is recorded yet
    except OSError as error:
        raise LedgerError(
            f"{path}: cannot be read ({error.strerror}). Check the path and its permissions."
        ) from error
    standings = (Standing(skill, runs[skill], passes[skill]) for skill in sorted(runs))
    return Tally(tuple(standings), tuple(malformed))


def check_cell(name: str, value: str) -> None:
    """Refuse what would split a row, or leave a hole in it."""
    if _NOT_FOR_A_CELL.search(value):
        raise LedgerError(
            f"The {name} {value!r} holds a tab, a line break or another character that is not "
            "text. Nothing was recorded; remove it and run this again."
        )
    if not value.strip():
        raise LedgerError(f"The {name} is empty. Nothing was recorded; give one.")


def record_verdict(path: Path, skill: str, task_id: str, *, passed: bool) -> None:
    """On return the row is on disk, and git ignores the ledger."""
    check_cell("skill", skill)
    check_cell("task id", task_id)
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    row = "\t".join((skill.strip(), "pass" if passed else "fail", task_id.strip(), now))
    try:
        _refuse_other_than_a_file(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        _ignore_in_git(path)
        _append(path, f"{row}\n".encode())
    except OSError as error:
        raise LedgerError(
            f"{error.filename or path}: cannot be written ({error.strerror or error}). Earlier "
            "rows are kept; check the permissions and the free space, then run this again."
        ) from error


def _fault_in(cells: list[str]) -> str | None:
    if len(cells) != 4 or not all(cells):
        return "a row needs a skill, a verdict, a task id and a time, with tabs between them"
    if cells[1] not in VERDICTS:
        return "the verdict is neither pass nor fail"
    if not _TIME.fullmatch(cells[3]):
        return "the time is cut short, or is not like 2026-05-04T09:00:00Z"
    if _NOT_FOR_A_CELL.search(cells[0]):
        return "the skill's name is not UTF-8 text"
    return None


def _refuse_other_than_a_file(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise LedgerError(f"{path}: this is not a regular file. Set `ledger` to a file's path.")


def _append(path: Path, row: bytes) -> None:
    # One unbuffered write in append mode, which the system keeps whole. A lock would add
    # nothing: other tools append to this file without one.
    with path.open("a+b", buffering=0) as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            # A line torn by a kill or a full disk must not swallow this row.
            if file.read(1) != b"\n":
                row = b"\n" + row
        if file.write(row) != len(row):
            raise OSError("only part of the row fitted")
        os.fsync(file.fileno())


def _ignore_in_git(ledger: Path) -> None:
    """In the .gitignore beside it, where the pattern holds wherever the git root is."""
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
        gitignore.touch()
    update_file(gitignore, with_pattern)
