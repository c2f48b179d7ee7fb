"""Decisions on record, in .trigmine/cases.jsonl: append-only, and the last record wins."""

import json
import os
import secrets
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from authoring.project.case_records import FORMAT_VERSION, Case, Label, Pick, from_record, to_record
from authoring.project.user import user_name
from miner.errors import TrigmineError
from miner.evidence.records import Expectation
from miner.text.keys import KEY_VERSION, key_digest

LOCK_SECONDS = 10


class CasesError(TrigmineError):
    """The cases cannot be read or added to."""


@dataclass
class Cases:
    """One project's cases, as one run sees them. Reading creates nothing on disk."""

    root: Path
    _latest: dict[str, Case] = field(default_factory=dict)

    @classmethod
    def load(cls, root: Path, warn: Callable[[str], None] = warnings.warn) -> "Cases":
        cases = cls(root)
        try:
            lines = cases.path.read_bytes().splitlines()
        except FileNotFoundError:
            return cases
        except OSError as error:
            raise CasesError(
                f"{cases.path}: cannot be read ({error.strerror}). Mend that and run this again."
            ) from error
        for number, line in enumerate(lines, 1):
            if line.strip():
                cases._read_line(line, f"{cases.path}:{number}", warn)
        return cases

    def _read_line(self, line: bytes, place: str, warn: Callable[[str], None]) -> None:
        try:
            record = json.loads(line)
            if record["version"] > FORMAT_VERSION:
                raise CasesError(
                    f"{place}: this case has format version {record['version']}, and this "
                    f"trigmine reads up to {FORMAT_VERSION}. Upgrade trigmine."
                )
            case = from_record(record)
        except (ValueError, KeyError, TypeError):
            warn(f"{place}: not a whole case, so it was passed over. Mend or delete the line.")
        else:
            self._latest[case.id] = case

    @property
    def path(self) -> Path:
        return self.root / ".trigmine" / "cases.jsonl"

    @cached_property
    def run(self) -> str:
        return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"

    @cached_property
    def who(self) -> str:
        return user_name(self.root)

    def all(self) -> list[Case]:
        return list(self._latest.values())

    def kept_out(self, skill: str, *, revisit: bool = False) -> set[str]:
        """Key digests not to offer. A pick that waits to be written is never offered twice."""
        return {
            member
            for case in self._latest.values()
            if case.skill == skill
            and ((case.pick and not case.written) or (case.label and not revisit))
            for member in case.members
        }

    def ratified(self) -> list[Expectation]:
        return [case.pick.expectation for case in self._latest.values() if case.pick]

    def unwritten(self, skill: str) -> list[Case]:
        return [
            case
            for case in self._latest.values()
            if case.pick and not case.written and skill in (case.skill, case.review)
        ]

    def case_for(self, skill: str, subject: str, keys: Iterable[str], *, review: str) -> Case:
        """The case on record for this subject, or a proposed one that is not yet on record."""
        case_id = key_digest(f"{skill}\n{subject}")
        members = {key_digest(key) for key in keys}
        # A cluster's leader can change from week to week; its members say when it was first seen.
        seen = [
            case.first_seen
            for case in self._latest.values()
            if case.skill == skill and not members.isdisjoint(case.members)
        ]
        new = Case(case_id, skill, (), review, first_seen=min(seen, default=_now()), run=self.run)
        case = self._latest.get(case_id, new)
        return replace(case, members=tuple(sorted(members)), review=review, key_version=KEY_VERSION)

    def decided(self, case: Case, label: Label, pick: Pick | None = None) -> Case:
        return replace(
            case.undecided(),
            label=label,
            pick=pick,
            run=self.run,
            decided_by=self.who,
            decided_at=_now(),
        )

    def propose(self, case: Case) -> None:
        if case.id not in self._latest:
            self.append([case])

    def append(self, cases: Sequence[Case]) -> None:
        """On return the cases are on disk."""
        from filelock import Timeout

        if not cases:
            return
        lines = "".join(json.dumps(to_record(case), ensure_ascii=False) + "\n" for case in cases)
        try:
            self._append(lines.encode("utf-8", "backslashreplace"))
        except Timeout as error:
            raise CasesError(
                f"{self.path}: another trigmine holds its lock. Run this again when it is done."
            ) from error
        except OSError as error:
            raise CasesError(
                f"{self.path}: cannot be written ({error.strerror}). Earlier decisions are kept; "
                "mend that and run this again."
            ) from error
        self._latest.update((case.id, case) for case in cases)

    def _append(self, lines: bytes) -> None:
        from filelock import FileLock

        folder = self.path.parent
        folder.mkdir(exist_ok=True)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*.lock\n", encoding="utf-8")
        with FileLock(folder / "cases.lock", timeout=LOCK_SECONDS), self.path.open("a+b") as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                # A line torn by a kill or a full disk must not swallow the next record.
                if file.read(1) != b"\n":
                    lines = b"\n" + lines
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
