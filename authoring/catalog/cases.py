"""Decisions on record, in .trigmine/cases.jsonl.

Each decision names the earlier ones that its maker had on record, and a withdrawal names the
decision that it takes back. So neither the order of the lines nor a clock says what stands.
"""

import getpass
import os
import secrets
import subprocess
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from authoring.catalog.case_records import (
    CATALOG,
    FORMAT_VERSION,
    Case,
    NewerFormatError,
    Verdict,
    from_line,
    to_line,
    upgraded,
)
from authoring.files import FileError, append_lines, create_file, drop_lines, read_lines
from authoring.fixtures.attribution import Pick
from miner.records import Label
from miner.text.keys import key_digest


def keep_mergeable(records: Path) -> None:
    """Have git keep both sides' lines in this file of records, and in those beside it."""
    if not (attributes := records.with_name(".gitattributes")).exists():
        with suppress(FileError):  # another run got there first
            create_file(attributes, "*.jsonl merge=union\n")


class Cases:
    """One project's cases, as one run sees them. Reading creates nothing on disk."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.path = root / ".trigmine" / "cases.jsonl"
        self._records: defaultdict[str, dict[str, Case]] = defaultdict(dict)  # by id and revision
        self._withdrawn: set[str] = set()
        self._picked: set[str] = set()  # the ids that may have a pick waiting
        self._ids: defaultdict[str, set[str]] = defaultdict(set)  # by skill
        self._holders: defaultdict[tuple[str, str], set[str]] = defaultdict(set)  # and by member

    @classmethod
    def load(
        cls,
        root: Path,
        warn: Callable[[str], None] = warnings.warn,
        *,
        warn_of_conflicts: bool = True,
    ) -> "Cases":
        cases = cls(root)
        old: defaultdict[str, list[Case]] = defaultdict(list)
        for number, line in enumerate(read_lines(cases.path), 1):
            case = cases._read(line, number)
            if case and case.version == 1:
                old[case.id].append(case)
            elif case:
                cases._keep(case)
            elif line.startswith("<<<<<<<"):  # the merge was made without the attribute
                warn(
                    f"{cases.path}:{number}: git's conflict markers. Both sides were read; "
                    "keep both, and delete only the markers."
                )
            elif line.strip() and not line.startswith(("|||||||", "=======", ">>>>>>>")):
                warn(
                    f"{cases.path}:{number}: not a whole case, so it was passed over. "
                    "Mend or delete the line."
                )
        for lines in old.values():
            for case in upgraded(lines):
                cases._keep(case)
        for sides in cases.conflicts() if warn_of_conflicts else ():
            made = "; ".join(f"{c.verdict} by {c.decided_by} at {c.decided_at}" for c in sides)
            warn(
                f"Decisions conflict on case {sides[0].id} of {sides[0].skill or 'triage'}: "
                f"{made}. The latest counts until you choose with `trigmine settle`."
            )
        return cases

    @cached_property
    def run(self) -> str:
        return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"

    @cached_property
    def who(self) -> str:
        return os.environ.get("TRIGMINE_USER") or _git_user(self.root) or _login()

    def all(self) -> list[Case]:
        """The decisions that count, and the cases that have none; the oldest first."""
        return sorted((c for case_id in self._records for c in self._current(case_id)), key=_age)

    def kept_out(self, skill: str, *, revisit: bool = False) -> set[str]:
        """Key digests not to offer. A pick that waits to be written is never offered twice."""
        return {
            member
            # A plugin's skill had its bare name for an id, until a namesake came.
            for name in (skill, skill.rpartition(":")[2], CATALOG)
            for case_id in self._ids[name]
            for case in self._current(case_id)
            if case.is_waiting or (case.label and not revisit)
            for member in case.members
        }

    def ratified(self) -> list[Pick]:
        return [case.pick for case in self.all() if case.pick]

    def labels(self) -> list[Label]:
        """Where people said that clusters belong, in triage or by a pick. No member has two.

        A negative `→ none` only says "not here", so it is no label.
        """
        claims: defaultdict[str, list[Case]] = defaultdict(list)
        for case in self.all():
            if (case.skill == CATALOG and case.label) or (case.pick and case.pick.route):
                for member in case.members:
                    claims[member].append(case)
        members: defaultdict[Case, set[str]] = defaultdict(set)
        for member, cases in claims.items():
            for last in _not_overruled(cases)[-1:]:
                members[last].add(member)
        return [
            Label(frozenset(own), case.pick.route if case.pick else case.belongs)
            for case, own in members.items()
            if case.status == "ratified"
        ]

    def unwritten(self, skill: str | None = None) -> list[Case]:
        """The picks that wait, for one skill or from its review; without a skill, all."""
        current = (case for case_id in self._picked for case in self._current(case_id))
        return sorted(
            (c for c in current if c.is_waiting and skill in (None, c.skill, c.review)), key=_age
        )

    def conflicts(self) -> list[tuple[Case, ...]]:
        """Decisions on one cluster that differ, and were made without sight of one another."""
        found = set()
        for case_id in self._records:
            for case in self._standing(case_id):
                # Version 1 does not tell whether a cluster with a new leader was revisited.
                ids = self._overlapping(case) if case.version > 1 else {case_id}
                members = set(case.members)
                rivals = (c for other in ids for c in self._standing(other))
                sides = _not_overruled(
                    [c for c in rivals if c.id == case_id or members.intersection(c.members)]
                )
                if case in sides and any(side.verdict != case.verdict for side in sides):
                    found.add(tuple(sides))
        return sorted(found, key=lambda sides: list(map(_age, sides)))

    def case_for(self, skill: str, subject: str, keys: Iterable[str], *, review: str) -> Case:
        """The case of this subject, undecided. It need not be on record."""
        members = tuple(sorted({key_digest(key) for key in keys}))
        case = Case(key_digest(f"{skill}\n{subject}"), skill, members, review, run=self.run)
        # A cluster's leader can change from week to week; its members say when it was first seen.
        seen = (c.first_seen for one in self._overlapping(case) for c in self._current(one))
        return replace(case, first_seen=min(seen, default=_now()))

    def decided(
        self, case: Case, label: Verdict, pick: Pick | None = None, belongs: str | None = None
    ) -> Case:
        """A new decision, which overrules those that this run knows of. `append` records it."""
        # Whatever the skill under review, a label and a pick can both say where a member belongs.
        ids = self._overlapping(case).union(
            *(self._overlapping(replace(case, skill=skill)) for skill in self._ids)
        )
        return replace(
            case.undecided(),
            label=label,
            belongs=belongs,
            pick=pick,
            run=self.run,
            decided_by=self.who,
            decided_at=_now(),
            revision=f"{time.time_ns():x}{secrets.token_hex(3)}",  # sorts within a second
            after=tuple(sorted(c.revision for one in ids for c in self._decisions(one))),
        )

    def propose(self, case: Case) -> None:
        if case.id not in self._records:
            self.append([case])

    def append(self, cases: Sequence[Case]) -> None:
        """On return the cases are on disk."""
        if not cases:
            return
        append_lines(self.path, map(to_line, cases))
        for case in cases:
            self._keep(case)
        keep_mergeable(self.path)
        self._erase_withdrawn_picks()

    def withdraw(self, decisions: Sequence[Case]) -> None:
        """What they overruled stands again. The lines of withdrawn picks go, text and all."""
        self.append([replace(case.undecided(), revision=case.revision) for case in decisions])

    def settle(self, sides: Sequence[Case], kept: Case) -> None:
        """End a conflict by deciding anew as `kept` did."""
        case = self.decided(kept, kept.label or "rejected", kept.pick, kept.belongs)
        after = tuple(sorted({*case.after, *(side.revision for side in sides)}))
        self.append([replace(case, written=kept.written, after=after)])
        self.withdraw([side for side in sides if side.is_waiting])

    def _read(self, line: str, number: int) -> Case | None:
        try:
            return from_line(line)
        except NewerFormatError as newer:
            raise FileError(
                f"{self.path}:{number}: this case has format version {newer}, "
                f"and this trigmine reads up to {FORMAT_VERSION}. Upgrade trigmine."
            ) from newer

    def _erase_withdrawn_picks(self) -> None:
        """Also one that a merge brought back."""

        def is_due(case: Case | None) -> bool:
            return case is not None and case.is_waiting and case.revision in self._withdrawn

        if due := [c for one in self._picked for c in self._records[one].values() if is_due(c)]:
            drop_lines(
                self.path, lambda line, n: '"phrase"' in line and is_due(self._read(line, n))
            )
            for case in due:
                del self._records[case.id][case.revision]

    def _keep(self, case: Case) -> None:
        if case.label is None and case.revision:
            self._withdrawn.add(case.revision)
            case = case.undecided()
        records = self._records[case.id]
        twins = (case, records.get(case.revision, case))
        records[case.revision] = min(twins, key=lambda c: (not c.written, c.first_seen, c.run))
        self._ids[case.skill].add(case.id)
        if any(record.is_waiting for record in records.values()):
            self._picked.add(case.id)
        else:
            self._picked.discard(case.id)
        for member in case.members:
            self._holders[case.skill, member].add(case.id)

    def _overlapping(self, case: Case) -> set[str]:
        """The ids of this case, and of the skill's cases that ever shared a member with it."""
        return {case.id}.union(*(self._holders.get((case.skill, m), ()) for m in case.members))

    def _decisions(self, case_id: str) -> list[Case]:
        """A pick that reached its fixture is past withdrawing."""
        records = self._records.get(case_id, {}).values()
        return [c for c in records if c.label and (c.written or c.revision not in self._withdrawn)]

    def _standing(self, case_id: str) -> list[Case]:
        return _not_overruled(self._decisions(case_id))

    def _current(self, case_id: str) -> list[Case]:
        if standing := self._standing(case_id):
            return [case for case in standing if case.verdict == standing[-1].verdict]
        return [case for case in self._records.get(case_id, {}).values() if not case.label]


def _not_overruled(decisions: Sequence[Case]) -> list[Case]:
    """The latest comes last."""
    if len(decisions) < 2:  # nearly always
        return list(decisions)
    overruled = {revision for case in decisions for revision in case.after}
    return sorted((case for case in decisions if case.revision not in overruled), key=_age)


def _age(case: Case) -> tuple[str, str, str]:
    return case.decided_at or case.first_seen, case.revision, case.id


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


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
