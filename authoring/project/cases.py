"""Decisions on record, in .trigmine/cases.jsonl: append-only, and the last record wins."""

import getpass
import json
import os
import secrets
import subprocess
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from authoring.fixtures.attribution import Attribution
from miner.errors import TrigmineError
from miner.evidence.records import Expectation
from miner.text.keys import KEY_VERSION, key_digest

FORMAT_VERSION = 1
LOCK_SECONDS = 10

Status = Literal["proposed", "resolved", "ratified"]
Label = Literal["positive", "negative", "ambiguous", "rejected"]
STATUS_OF: dict[Label | None, Status] = {
    None: "proposed",
    "ambiguous": "resolved",
    "rejected": "resolved",
    "positive": "ratified",
    "negative": "ratified",
}


class CasesError(TrigmineError):
    """The cases cannot be read or added to."""


@dataclass(frozen=True, slots=True)
class Routing:
    """What the logs say the router did with a phrase."""

    route: str | None
    confidence: float | None


@dataclass(frozen=True, slots=True)
class Pick:
    """A phrase that a person chose for one skill's fixture."""

    skill: str
    phrase: str
    is_positive: bool
    target: str | None
    attribution: Attribution
    routing: Routing | None = None  # None for a phrase that the logs do not hold
    full_text: str | None = None  # of a phrase that was too long for a fixture

    @property
    def label(self) -> Label:
        return "positive" if self.is_positive else "negative"

    @property
    def expectation(self) -> Expectation:
        return Expectation(self.skill, self.phrase, self.is_positive, self.target)


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    skill: str
    members: tuple[str, ...]  # key digests
    review: str  # the skill under review, whose picks can reach a second fixture
    label: Label | None = None
    pick: Pick | None = None  # only a ratified case holds text
    written: bool = False
    first_seen: str = ""
    run: str = ""
    decided_by: str | None = None
    decided_at: str | None = None
    key_version: int = KEY_VERSION

    @property
    def status(self) -> Status:
        return STATUS_OF[self.label]

    def undecided(self) -> "Case":
        return replace(self, label=None, pick=None, written=False, decided_by=None, decided_at=None)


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
            case = _from_record(record)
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
        return os.environ.get("TRIGMINE_USER") or _git_user(self.root) or _login()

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
        lines = "".join(json.dumps(_to_record(case), ensure_ascii=False) + "\n" for case in cases)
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


def _to_record(case: Case) -> dict[str, Any]:
    record = {"version": FORMAT_VERSION, "status": case.status, **asdict(case)}
    pick = record.pop("pick")
    if pick:
        del pick["is_positive"]  # the label says it
        record.update(pick)
    else:
        del record["written"]
    return record


def _from_record(record: dict[str, Any]) -> Case:
    pick = None
    if STATUS_OF[record["label"]] == "ratified":
        attribution = dict(record["attribution"])
        attribution["weeks"] = tuple(attribution.get("weeks", ()))
        attribution["extra"] = tuple(map(tuple, attribution.get("extra", ())))
        pick = Pick(
            _text(record["skill"]),
            _text(record["phrase"]),
            record["label"] == "positive",
            record.get("target"),
            Attribution(**attribution),
            Routing(**record["routing"]) if record.get("routing") else None,
            record.get("full_text"),
        )
    return Case(
        id=_text(record["id"]),
        skill=_text(record["skill"]),
        members=tuple(map(_text, record["members"])),
        review=_text(record["review"]),
        label=record["label"],
        pick=pick,
        written=bool(record.get("written")),
        first_seen=_text(record["first_seen"]),
        run=record["run"],
        decided_by=record.get("decided_by"),
        decided_at=record.get("decided_at"),
        key_version=record["key_version"],
    )


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _git_user(root: Path) -> str:
    try:
        answer = subprocess.run(
            ["git", "config", "user.name"], cwd=root, capture_output=True, timeout=5, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return answer.stdout.decode("utf-8", "replace").strip()


def _login() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container's user need not have a name
        return "unknown"
