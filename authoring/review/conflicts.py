"""Decisions that people made on one cluster without sight of one another, and that differ."""

from dataclasses import dataclass

from authoring.catalog.case_records import Case
from authoring.catalog.cases import Cases
from authoring.catalog.workspace import Workspace
from authoring.review.cards import CardMaker
from authoring.wording import Json, with_schema
from miner.errors import TrigmineError


@dataclass(frozen=True, slots=True)
class Conflict:
    phrase: str | None  # None if no pick holds it and the logs no longer do
    sides: tuple[Case, ...]  # the last one counts meanwhile


@dataclass(frozen=True, slots=True)
class Conflicts:
    conflicts: tuple[Conflict, ...]

    def to_dict(self) -> Json:
        conflicts = [
            {
                "skill": conflict.sides[0].skill or None,
                "phrase": conflict.phrase,
                "decisions": [
                    {
                        "revision": side.revision,
                        "decision": side.verdict,
                        "decided_by": side.decided_by,
                        "decided_at": side.decided_at,
                    }
                    for side in conflict.sides
                ],
            }
            for conflict in self.conflicts
        ]
        return with_schema({"conflicts": conflicts})


def list_conflicts(workspace: Workspace) -> Conflicts:
    cases = Cases.load(workspace.root, workspace.warn, warn_of_conflicts=False)
    return Conflicts(tuple(Conflict(_phrase(workspace, s), s) for s in cases.conflicts()))


def settle(workspace: Workspace, revision: str) -> None:
    cases = Cases.load(workspace.root, workspace.warn, warn_of_conflicts=False)
    sides = {
        c for sides in cases.conflicts() if revision in (s.revision for s in sides) for c in sides
    }
    kept = next((side for side in sides if side.revision == revision), None)
    if kept is None:
        raise TrigmineError(
            f"No conflict has a decision {revision!r}. `trigmine settle --json` lists them."
        )
    cases.settle(list(sides), kept)
    for side in sides:
        if side.pick and side.written and side.verdict != kept.verdict:
            phrase = workspace.masker.mask(side.pick.phrase)
            workspace.warn(f'"{phrase}" is still a {side.label} of {side.skill}. Remove its row.')


def _phrase(workspace: Workspace, sides: tuple[Case, ...]) -> str | None:
    if pick := next((side.pick for side in sides if side.pick), None):
        return workspace.masker.mask(pick.phrase)
    traffic = workspace.traffic(required=False)
    maker = CardMaker(traffic, workspace.config.min_users)
    phrases = traffic.leaders_with(sides[0].members) if traffic.requests else {}
    return next(filter(maker.logged, phrases), None)
