"""Decisions on record, in .trigmine/cases.jsonl.

Each decision lists the earlier decisions that were on record when it was made, and a withdrawal
names the decision that it undoes. So which decisions are in effect depends on neither the order of
the lines nor a clock.
"""

import secrets
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

from authoring.files import FileError
from authoring.fixtures.attribution import Pick
from authoring.git import user_name
from authoring.masking import Mask
from authoring.state.case_records import (
    CATALOG,
    FORMAT_VERSION,
    Case,
    CaseLabel,
    case_id,
    record_of,
)
from authoring.state.local_phrases import LocalPhrases
from authoring.state.migrations import (
    has_full_text,
    read_case,
    upgrade_version_1,
    with_current_keys,
    with_phrase,
)
from authoring.state.record_files import STATE_FOLDER, RecordFile
from authoring.wording import plural
from authoring.workspace import Workspace
from miner.records import Label
from miner.text.keys import key_digest

if TYPE_CHECKING:
    from miner.evidence.traffic import Traffic


class Cases:
    """One project's cases, as one run sees them. Reading creates nothing on disk."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.path = root / STATE_FOLDER / "cases.jsonl"
        self._file = RecordFile(self.path, FORMAT_VERSION, "case")
        self._local = LocalPhrases(root)
        self._records: defaultdict[str, dict[str, Case]] = defaultdict(dict)  # by id and revision
        self._withdrawn: set[str] = set()
        self._removed: set[str] = set()  # revisions withdrawn after they were written
        self._closed: set[str] = set()  # revisions that were written or withdrawn
        self._waiting_ids: set[str] = set()  # the cases that may have an unwritten pick
        self._ids_by_skill: defaultdict[str, set[str]] = defaultdict(set)
        self._ids_by_member: defaultdict[str, set[str]] = defaultdict(set)
        # Unwritten picks whose phrases are stored only in another checkout.
        self._picks_elsewhere: list[Case] = []
        self._phrase_in_file: set[str] = set()  # the revisions whose line holds a phrase
        self._conflicts: list[tuple[Case, ...]] | None = None  # cached until a case is added

    @classmethod
    def load(
        cls,
        root: Path,
        warn: Callable[[str], None] = warnings.warn,
        *,
        warn_of_conflicts: bool = True,
        migrate: Callable[[list[Case]], list[Case]] = list,
        mask: Mask | None = None,
    ) -> "Cases":
        """Read the cases. `migrate` converts the members of earlier key versions to current ones.

        `mask` is applied to the stored phrases again, since a pattern may have been added.
        """
        cases = cls(root)
        lines = cases._file.read(lambda record: (read_case(record), has_full_text(record)), warn)
        full_texts = {case.revision for case, has_prompt in lines if has_prompt}
        cases._phrase_in_file = {
            case.revision for case, _ in lines if case.pick and case.pick.phrase
        }
        found = upgrade_version_1([case for case, _ in lines])
        phrases = cases._local.read()
        for case in migrate(found):
            if case.pick and not case.pick.phrase:
                if case.revision not in phrases:
                    cases._picks_elsewhere.append(case)
                    continue
                case = replace(case, pick=replace(case.pick, phrase=phrases[case.revision]))
            cases._index(case.masked(mask) if mask else case)
        if unconfirmed := full_texts | (cases._phrase_in_file - cases._written()):
            warn(
                f"{cases.path} holds text that nobody confirmed for git: an earlier trigmine "
                f"stored it with {plural(len(unconfirmed), 'pick')}. To remove it, run: "
                "trigmine scrub"
            )
        for sides in cases.conflicts() if warn_of_conflicts else ():
            made = "; ".join(f"{c.verdict} by {c.decided_by} at {c.decided_at}" for c in sides)
            warn(
                f"Decisions conflict on case {sides[0].id} of {sides[0].skill or 'triage'}: "
                f"{made}. Their tests are not written until you run `trigmine settle`."
            )
        return cases

    @cached_property
    def run(self) -> str:
        return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"

    @cached_property
    def who(self) -> str:
        return user_name(self.root)

    def all(self) -> list[Case]:
        """The decisions in effect and the undecided cases, oldest first."""
        return sorted((c for one in self._records for c in self._current(one)), key=_time_order)

    def excluded_digests(self, skill: str, *, revisit: bool = False) -> set[str]:
        """Key digests not to offer. A pick that waits to be written is never offered twice."""
        return {
            member
            # A plugin's skill is recorded under its bare name until another skill shares that name.
            for name in (skill, skill.rpartition(":")[2], CATALOG)
            for one in self._ids_by_skill[name]
            for case in self._current(one)
            if case.is_waiting or (case.label and not revisit)
            for member in case.members
        }

    def ratified(self) -> list[Pick]:
        return [case.pick for case in self.undisputed() if case.pick]

    def undisputed(self) -> list[Case]:
        """Like `all`, without the cases of clusters on which decisions conflict."""
        disputed = self._disputed_members()
        return [case for case in self.all() if disputed.isdisjoint(case.members)]

    def labels(self) -> list[Label]:
        """Where people said that clusters belong, in triage or by a pick.

        Each member has at most one label. A cluster has none while decisions on it conflict.
        """
        claims: defaultdict[str, list[Case]] = defaultdict(list)
        disputed = self._disputed_members()
        for case in self.all():
            if (case.skill == CATALOG and case.label) or case.specifies_route:
                for member in set(case.members) - disputed:
                    claims[member].append(case)
        members: defaultdict[Case, set[str]] = defaultdict(set)
        for member, cases in claims.items():
            for last in _not_overruled(cases)[-1:]:
                members[last].add(member)
        return [
            Label(frozenset(own), case.route)
            for case, own in members.items()
            if case.status == "ratified"
        ]

    def unwritten(self, skill: str | None = None) -> list[Case]:
        """The unwritten picks that are in no conflict.

        With `skill`, only the picks for that skill and the picks made in its review.
        """
        current = (case for one in self._waiting_ids for case in self._current(one))
        waiting = [c for c in current if c.is_waiting and skill in (None, c.skill, c.review)]
        return sorted((case for case in waiting if not self._conflict_over(case)), key=_time_order)

    def conflicts(self) -> list[tuple[Case, ...]]:
        """Groups of decisions on one cluster that disagree and were made independently."""
        if self._conflicts is None:
            found = {
                sides
                for one in self._records
                for case in self._in_effect(one)
                if case in (sides := self._conflict_over(case))
            }
            self._conflicts = sorted(found, key=lambda sides: list(map(_time_order, sides)))
        return self._conflicts

    def contested_phrases(self) -> set[str]:
        """The phrases of tests that are in a conflict, or were removed when one was settled."""
        disputed = self._disputed_members()
        return {
            case.unmasked_phrase
            for records in self._records.values()
            for case in records.values()
            if case.pick and (case.revision in self._removed or disputed.intersection(case.members))
        }

    def case_for(self, skill: str, subject: str, keys: Iterable[str], *, review: str) -> Case:
        """An undecided case for this subject, which need not be on record."""
        members = tuple(sorted({key_digest(key) for key in keys}))
        case = Case(case_id(skill, subject), skill, members, review, run=self.run)
        # A cluster's leader can change from week to week, so earlier cases are found by member.
        earlier = (c for one in self._overlapping(case) for c in self._current(one))
        seen = (c.first_seen for c in earlier if c.skill == skill)
        return replace(case, first_seen=min(seen, default=_now()))

    def decided(
        self, case: Case, label: CaseLabel, pick: Pick | None = None, belongs: str | None = None
    ) -> Case:
        """A new decision, which overrules those that this run knows of. `append` records it."""
        return replace(
            case.undecided(),
            label=label,
            belongs=belongs,
            pick=pick,
            run=self.run,
            decided_by=self.who,
            decided_at=_now(),
            revision=f"{time.time_ns():x}{secrets.token_hex(3)}",  # sorts within a second
            after=tuple(sorted(c.revision for c in self.decisions_on(case))),
        )

    def propose(self, case: Case) -> None:
        if case.id not in self._records:
            self.append([case])

    def append(self, cases: Sequence[Case]) -> None:
        """Write the cases to disk before returning. After an error, none of them is written."""
        if not cases:
            return
        # Phrases are stored first: if the case then fails to be written, its phrase is ignored.
        self._local.add({c.revision: c.pick.phrase for c in cases if c.pick and c.is_waiting})
        self._file.append(map(record_of, cases))
        for case in cases:
            self._index(case)
        self._file.keep_mergeable()
        with suppress(FileError):  # the cases are safe, and the next append tries again
            self._erase_closed_picks()

    def withdraw(self, decisions: Sequence[Case]) -> None:
        """Undo these decisions, which puts any that they overruled back in effect.

        The phrase of an unwritten pick is erased.
        """
        self.append(list(map(_withdrawal, decisions)))

    def overruled_by(self, kept: Case, sides: Sequence[Case]) -> list[Case]:
        """The decisions to withdraw if `kept` wins: answers that disagree, and their picks."""
        members = {member for side in sides for member in side.members}
        decisions = {
            c.revision: c for c in self._picks_elsewhere if members.intersection(c.members)
        }
        for side in sides:
            decisions |= {c.revision: c for c in self.decisions_on(side)}
        losers = [side for side in sides if side.disagrees_with(kept)]
        return [
            case
            for case in decisions.values()
            if case in losers
            or (case.pick and (case.disagrees_with(kept) or any(map(case.follows_from, losers))))
        ]

    def settle(self, sides: Sequence[Case], kept: Case) -> None:
        """End a conflict: record `kept` as a new decision, and withdraw the ones that disagree."""
        case = self.decided(kept, kept.label or "rejected", kept.pick, kept.belongs)
        after = tuple(sorted({*case.after, *(side.revision for side in sides)}))
        replaced = [*self.overruled_by(kept, sides), *([kept] if kept.is_waiting else [])]
        # Keep the original run id, by which `follows_from` links a decision to its picks.
        case = replace(case, written=kept.written, after=after, run=kept.run)
        self.append([case, *map(_withdrawal, replaced)])

    def scrub(self, mask: Mask) -> int:
        """Leave only the phrases of written picks in the file, masked; returns the lines changed.

        The phrases of unwritten picks move to the git-ignored file, so this checkout keeps them.
        """
        waiting = (c for one in self._waiting_ids for c in self._decisions(one) if c.is_waiting)
        self._local.add({c.revision: c.pick.phrase for c in waiting if c.pick})

        def confirmed(case: Case) -> str:
            return mask(case.pick.phrase) if case.pick and case.written else ""

        return self._file.rewrite(lambda record: with_phrase(record, confirmed))

    def _written(self) -> set[str]:
        return {c.revision for own in self._records.values() for c in own.values() if c.written}

    def _erase_closed_picks(self) -> None:
        """Erase the stored phrases that are no longer needed, even if a merge restored them."""
        self._local.drop(self._closed)
        if due := self._phrase_in_file & self._withdrawn:

            def phrase(case: Case) -> str:
                is_due = case.revision in due and not case.written
                return case.pick.phrase if case.pick and not is_due else ""

            self._file.rewrite(lambda record: with_phrase(record, phrase))
            self._phrase_in_file -= due

    def _index(self, case: Case) -> None:
        self._conflicts = None
        if case.revision and (case.written or case.label is None):
            self._closed.add(case.revision)
        if case.label is None and case.revision:
            (self._removed if case.written else self._withdrawn).add(case.revision)
            case = case.undecided()
        records = self._records[case.id]
        duplicates = (case, records.get(case.revision, case))
        records[case.revision] = min(duplicates, key=lambda c: (not c.written, c.first_seen, c.run))
        self._ids_by_skill[case.skill].add(case.id)
        if any(record.is_waiting for record in records.values()):
            self._waiting_ids.add(case.id)
        else:
            self._waiting_ids.discard(case.id)
        for member in case.members:
            self._ids_by_member[member].add(case.id)

    def _overlapping(self, case: Case) -> set[str]:
        """The ids of this case, and of the cases of any skill that ever shared a member with it."""
        return {case.id}.union(*(self._ids_by_member.get(member, ()) for member in case.members))

    def decisions_on(self, case: Case) -> list[Case]:
        """The decisions that share an id or a member with this case, whatever their skill.

        A label or a pick from any review can say where the cluster belongs.
        """
        return [decision for one in self._overlapping(case) for decision in self._decisions(one)]

    def _conflict_over(self, case: Case) -> tuple[Case, ...]:
        """The answers that conflict on this case's cluster, oldest first. Usually empty."""
        members = set(case.members)
        decisions = [
            other
            for other in self.decisions_on(case)
            # Format version 1 did not record whether a cluster with a new leader was revisited.
            if other.id == case.id
            or (min(case.version, other.version) > 1 and members.intersection(other.members))
        ]
        in_effect = [
            one
            for one in decisions
            if not any(
                one.revision in later.after
                and (later.skill == one.skill or later.disagrees_with(one))
                for later in decisions
            )
        ]
        pairs = (pair for pair in combinations(in_effect, 2) if pair[0].disagrees_with(pair[1]))
        sides = {side for pair in pairs for side in pair}
        return tuple(
            sorted((s for s in sides if not any(map(s.follows_from, sides))), key=_time_order)
        )

    def _disputed_members(self) -> set[str]:
        return {member for sides in self.conflicts() for side in sides for member in side.members}

    def _decisions(self, case_id: str) -> list[Case]:
        """The case's decisions that have not been withdrawn.

        An undo has no effect on a pick that has been written since, perhaps by a teammate.
        """
        return [
            case
            for case in self._records.get(case_id, {}).values()
            if case.label
            and case.revision not in self._removed
            and (case.written or case.revision not in self._withdrawn)
        ]

    def _in_effect(self, case_id: str) -> list[Case]:
        return _not_overruled(self._decisions(case_id))

    def _current(self, case_id: str) -> list[Case]:
        if in_effect := self._in_effect(case_id):
            return [case for case in in_effect if case.verdict == in_effect[-1].verdict]
        return [case for case in self._records.get(case_id, {}).values() if not case.label]


def load_cases(
    workspace: Workspace,
    traffic: "Traffic | None" = None,
    *,
    typed: Sequence[str] = (),
    warn_of_conflicts: bool = True,
) -> Cases:
    """The project's cases. Old key digests are migrated by the phrases of `traffic` and `typed`."""
    return Cases.load(
        workspace.root,
        workspace.warn,
        warn_of_conflicts=warn_of_conflicts,
        migrate=lambda cases: with_current_keys(cases, workspace.mask, traffic, typed),
        mask=workspace.mask,
    )


def _withdrawal(case: Case) -> Case:
    return replace(case.undecided(), revision=case.revision, written=case.written)


def _not_overruled(decisions: Sequence[Case]) -> list[Case]:
    """The decisions that none of the others overrules, oldest first."""
    if len(decisions) < 2:  # nearly always
        return list(decisions)
    overruled = {revision for case in decisions for revision in case.after}
    return sorted((case for case in decisions if case.revision not in overruled), key=_time_order)


def _time_order(case: Case) -> tuple[str, str, str]:
    return case.decided_at or case.first_seen, case.revision, case.id


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
