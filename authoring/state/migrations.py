"""Matching what was stored under earlier keys and an earlier mask with today's keys.

A case holds only digests, so it cannot be rewritten by itself. It is translated when it is read,
through the phrases at hand: those of the logs, of its own pick, and those that a person gives.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from authoring.state.case_records import Case, case_id, cluster_subject
from authoring.state.cases import Cases
from authoring.state.samples import SampleFile
from miner.text.keys import KEY_VERSION

if TYPE_CHECKING:
    from authoring.workspace import Workspace
    from miner.evidence.stored_keys import StoredPhrase
    from miner.evidence.traffic import Traffic


def load_cases(
    workspace: Workspace,
    traffic: Traffic | None = None,
    *,
    typed: Sequence[str] = (),
    warn_of_conflicts: bool = True,
) -> Cases:
    """The project's cases, with today's key digests for the phrases of `traffic` and `typed`."""

    def migrate(cases: list[Case]) -> list[Case]:
        for version in {case.key_version for case in cases if case.key_version < KEY_VERSION}:
            found = phrases_of([c for c in cases if c.key_version == version], version)
            cases = [_migrated(c, found) if c.key_version == version else c for c in cases]
        return cases

    def phrases_of(cases: Sequence[Case], version: int) -> dict[str, list[StoredPhrase]]:
        from miner.evidence.stored_keys import logged_as, typed_as

        picked = {case.pick.phrase for case in cases if case.pick and case.pick.phrase}
        found = typed_as([*typed, *sorted(picked)], version, workspace.masker)
        members = {member for case in cases for member in case.members}
        for digest, phrases in (logged_as(traffic, version, members) if traffic else {}).items():
            found[digest] = [*phrases, *found.get(digest, ())]
        return found

    return Cases.load(
        workspace.root, workspace.warn, warn_of_conflicts=warn_of_conflicts, migrate=migrate
    )


def _migrated(case: Case, found: Mapping[str, Sequence[StoredPhrase]]) -> Case:
    """One earlier key may be several today, as for `a/report.pdf` and `a/sales.xlsx`.

    The decision is then about the phrase that the person was shown, which the case's id tells.
    """

    def was_shown(one: StoredPhrase) -> bool:
        subjects = (cluster_subject(one.route, one.earlier), one.earlier)
        return any(case_id(case.skill, subject) == case.id for subject in subjects)

    def digests_for(member: str) -> set[str]:
        phrases = found.get(member, ())
        digests = {one.digest for one in phrases}
        if len(digests) > 1:
            digests = {one.digest for one in phrases if was_shown(one)} or digests
        return digests or {member}

    members = tuple(sorted(set[str]().union(*map(digests_for, case.members))))
    if members == case.members:
        return case
    return replace(case, members=members, stored_members=case.members)


def sampled_members(workspace: Workspace, traffic: Traffic) -> set[str]:
    """Today's key digests of every request that a sample on record has drawn."""
    from miner.evidence.stored_keys import logged_as

    file, members = SampleFile.load(workspace.root, workspace.warn), set[str]()
    for design in file.designs():
        digests = {draw.digest for draw in design.draws}
        if (version := file.key_version(design)) < KEY_VERSION:
            found = logged_as(traffic, version, digests).values()
            digests = {one.digest for phrases in found for one in phrases}
        members |= digests
    return members
