"""Listing and settling decisions and labels that were made independently and disagree.

They usually meet when two branches are merged.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from authoring.files import update_file
from authoring.fixtures.attribution import Pick
from authoring.git import is_merging, stage
from authoring.json_output import Json, with_schema
from authoring.review import writing
from authoring.review.cards import CardMaker
from authoring.review.merges import conflicted_files, resolve_files
from authoring.review.picks import is_whole_prompt, pick_json
from authoring.state.baseline import DEFAULT_BASELINE
from authoring.state.baseline_file import default_baseline
from authoring.state.case_records import Case
from authoring.state.cases import Cases, load_cases
from authoring.state.outcomes import expects
from authoring.state.sample_records import SampleAnswer, SampleDesign
from authoring.state.samples import SampleFile
from authoring.workspace import Workspace
from miner.errors import TrigmineError
from miner.text.keys import KEY_VERSION, key_digest


@dataclass(frozen=True, slots=True)
class Side:
    """One person's answer."""

    revision: str
    decision: str
    skill: str | None  # the skill whose test was decided on; None for a label
    decided_by: str | None
    decided_at: str | None


@dataclass(frozen=True, slots=True)
class Conflict:
    phrase: str | None  # None if no pick holds it and the logs no longer do
    sides: tuple[Side, ...]  # oldest first
    is_in_sample: bool = False  # the conflict is between labels of an `accuracy` sample


@dataclass(frozen=True, slots=True)
class Conflicts:
    conflicts: tuple[Conflict, ...]
    files: tuple[str, ...] = ()  # the files that still hold git's conflict markers

    def to_dict(self) -> Json:
        conflicts = [
            {
                "skill": conflict.sides[0].skill,
                "phrase": conflict.phrase,
                "in_sample": conflict.is_in_sample,
                "decisions": [asdict(side) for side in conflict.sides],
            }
            for conflict in self.conflicts
        ]
        return with_schema({"conflicts": conflicts, "files": self.files})


@dataclass(frozen=True, slots=True)
class Settled:
    """What `Project.settle` changed."""

    merged: tuple[str, ...]  # the files whose conflict markers it resolved
    removed: tuple[Pick, ...]  # the tests of the answers that lost

    def to_dict(self) -> Json:
        removed = list(map(pick_json, self.removed))
        return with_schema({"merged": self.merged, "removed": removed})


def list_conflicts(workspace: Workspace) -> Conflicts:
    from miner.evidence.sampling import phrases_of

    found = [
        Conflict(_phrase(workspace, sides), tuple(map(_side_of_case, sides)))
        for sides in _cases(workspace).conflicts()
    ]
    samples = SampleFile.load(workspace.root, workspace.warn, warn_of_conflicts=False)
    for design, digest, answers in _disputed_labels(samples):
        traffic, min_users = workspace.traffic(required=False), workspace.settings.min_users
        version = samples.key_version(design)
        phrases = phrases_of(traffic, [digest], min_users, version) if traffic.requests else {}
        sides = tuple(_side_of_label(digest, answer) for answer in answers)
        found.append(Conflict(phrases.get(digest), sides, is_in_sample=True))
    return Conflicts(tuple(found), tuple(map(workspace.show_path, conflicted_files(workspace))))


def settle(workspace: Workspace, revision: str | None) -> Settled:
    """Resolve the conflicted files, and then keep the decision `revision`, if one is given."""
    merged = resolve_files(workspace)
    _stage(workspace, merged)
    removed: list[Pick] = []
    if revision is not None and not _keep_label(workspace, revision):
        removed = _keep_decision(workspace, revision)
    return Settled(tuple(map(workspace.show_path, merged)), tuple(removed))


def _keep_label(workspace: Workspace, revision: str) -> bool:
    """Keep the disputed sample label with this revision. Returns False if there is none."""
    samples = SampleFile.load(workspace.root, workspace.warn, warn_of_conflicts=False)
    for design, digest, answers in _disputed_labels(samples):
        for answer in answers:
            if _side_of_label(digest, answer).revision == revision:
                samples.record(design, digest, "labelled", answer.belongs or None)
                _stage(workspace, [samples.path])
                return True
    return False


def _keep_decision(workspace: Workspace, revision: str) -> list[Pick]:
    """Settle a conflict in favour of this revision. Returns the tests that were removed."""
    cases = _cases(workspace)
    involved = (sides for sides in cases.conflicts() if revision in (s.revision for s in sides))
    sides = list({side for sides in involved for side in sides})
    kept = next((side for side in sides if side.revision == revision), None)
    if kept is None:
        raise TrigmineError(
            f"No conflict has a decision {revision!r}. `trigmine settle --json` lists them."
        )
    overruled = cases.overruled_by(kept, sides)
    remaining = [case for case in cases.decisions_on(kept) if case not in overruled]
    shared = _tests_of(remaining)  # two answers can make the same test
    losing = [pick for row, pick in _tests_of(overruled).items() if row not in shared]
    # The test files change first, so that the conflict stays open if one cannot be changed.
    changed = {pick: paths for pick in losing if (paths := writing.remove(workspace, pick))}
    _forget_outcomes(workspace, list(changed))
    cases.settle(sides, kept)
    _stage(workspace, [cases.path, *(path for paths in changed.values() for path in paths)])
    return list(changed)


def _tests_of(cases: Sequence[Case]) -> dict[object, Pick]:
    """The written picks, keyed by the row in their file. A trigger set's rows have no target."""
    picks = (case.pick for case in cases if case.pick and case.written)
    return {
        (
            pick.skill,
            pick.phrase,
            pick.is_positive,
            None if is_whole_prompt(pick) else pick.target,
        ): pick
        for pick in picks
    }


def _forget_outcomes(workspace: Workspace, tests: Sequence[Pick]) -> None:
    if tests and (path := workspace.root / DEFAULT_BASELINE).exists():
        gone = {(test.skill, test.phrase, expects(test.is_positive, test.route)) for test in tests}
        update_file(path, lambda _: default_baseline(workspace).without(gone).text())
        _stage(workspace, [path])


def _stage(workspace: Workspace, paths: Sequence[Path]) -> None:
    """During a merge, stage the files so that `git commit` can finish it."""
    if paths and is_merging(workspace.root):
        for path in paths:
            stage(path)


def _cases(workspace: Workspace) -> Cases:
    """Load the cases. The logs are read only if needed to migrate an earlier key version."""
    stored = load_cases(workspace, warn_of_conflicts=False)
    if all(case.key_version == KEY_VERSION for case in stored.all()):
        return stored
    return load_cases(workspace, workspace.traffic(required=False), warn_of_conflicts=False)


def _disputed_labels(samples: SampleFile) -> Iterator[tuple[SampleDesign, str, list[SampleAnswer]]]:
    for design in samples.designs():
        yield from ((design, *disputed) for disputed in samples.disputed(design).items())


def _side_of_case(case: Case) -> Side:
    return Side(case.revision, case.verdict, case.skill or None, case.decided_by, case.decided_at)


def _side_of_label(digest: str, answer: SampleAnswer) -> Side:
    revision, decision = (
        key_digest(digest + answer.at),
        f"belongs to {answer.belongs or 'no skill'}",
    )
    return Side(revision, decision, None, answer.by or None, f"{answer.at[:19]}Z")


def _phrase(workspace: Workspace, sides: tuple[Case, ...]) -> str | None:
    if pick := next((side.pick for side in sides if side.pick), None):
        return pick.phrase
    traffic = workspace.traffic(required=False)
    maker = CardMaker(workspace, traffic)
    phrases = traffic.leaders_with(sides[0].members) if traffic.requests else {}
    return next(filter(maker.logged, phrases), None)
