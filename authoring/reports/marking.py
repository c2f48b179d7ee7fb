"""What the page needs in order to say what a mark will do, or that it is done already."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from authoring.files import FileError
from authoring.state.samples import sampled_members
from miner.text.keys import key_digest, keys_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from authoring.workspace import Workspace
    from miner.evidence.coverage import Coverage
    from miner.records import Label


@dataclass(frozen=True, slots=True)
class Marking:
    skills: Sequence[str]  # the whole catalog
    take_negatives: Sequence[str]
    take_positives: Sequence[str]
    # Phrases are given by key digest: a mark outlives the page that listed its phrase.
    on_record: dict[str, str | None]  # where a label or a test says that each belongs
    sampled: Sequence[str]


def marking_of(workspace: Workspace, coverage: Coverage, labels: Sequence[Label]) -> Marking:
    tested = [skill for skill in workspace.catalog.skills.values() if skill.takes_tests]
    tests = [test for test in coverage.tests if test.route]  # `→ none` only says "not here"
    digests = map(key_digest, keys_of([test.phrase for test in tests]))
    on_record = {digest: test.route for digest, test in zip(digests, tests, strict=True)}
    on_record |= {member: label.belongs for label in labels for member in label.members}
    try:
        sampled = sampled_members(workspace, coverage.traffic)
    except FileError:  # the report has warned of it, when it read the error rates
        sampled = set()
    # One sampled phrase keeps its whole cluster out of the tests.
    sampled.update(map(key_digest, keys_of(list(coverage.traffic.leaders_with(sampled)))))
    return Marking(
        skills=list(workspace.catalog.skills),
        take_negatives=[skill.id for skill in tested],
        take_positives=[skill.id for skill in tested if skill.is_invocable],
        on_record=on_record,
        sampled=sorted(sampled),
    )
