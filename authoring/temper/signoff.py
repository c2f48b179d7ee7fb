"""The review in which a person ratifies or rejects a tree's cases. A model never ratifies one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from authoring.json_output import Json, with_schema
from miner.errors import TrigmineError

if TYPE_CHECKING:  # `import trigmine` loads this module, and pydantic is slow to import
    from pathlib import Path

    from authoring.temper.decisions import TreeFile
    from authoring.temper.trees import TreeCase
    from authoring.workspace import Workspace


def sign_offs(workspace: Workspace, target: str | Path, *, revisit: bool) -> SignOffs:
    from authoring.temper.check import require_allowed
    from authoring.temper.decisions import find_subject
    from authoring.temper.export import schema_of

    decisions = find_subject(workspace, target, None, None).decisions
    for decision in decisions:
        require_allowed(decision)
    return SignOffs(
        SignOff(one, schema_of(one.tree, one.cases()), revisit=revisit) for one in decisions
    )


class SignOff:
    """The review of one tree's cases. Answers are kept in memory until `write`."""

    def __init__(self, decision: TreeFile, schema: Json, *, revisit: bool) -> None:
        self.decision = decision
        self.tree = decision.tree
        self.schema = schema
        offered = [case for case in decision.cases() if revisit or case.status == "proposed"]
        self.cases = sorted(offered, key=lambda case: bool(self.tree.agrees(case)))
        self._answers: list[tuple[TreeCase, TreeCase | None]] = []

    def next(self) -> TreeCase | None:
        """The next unanswered case. Cases that the tree disagrees with come first."""
        answered = {case.key for case, _ in self._answers}
        return next((case for case in self.cases if case.key not in answered), None)

    @property
    def answered(self) -> int:
        return len(self._answers)

    def ratify(self, case: TreeCase, expected: str | None = None) -> None:
        """Ratifies the case with `expected` as its label, or else with the label it has."""
        if not (label := expected or case.expected):
            raise TrigmineError("This case has no label. Give the outcome that it should have.")
        self._answers.append((case, case.updated(expected=label, status="ratified")))

    def reject(self, case: TreeCase) -> None:
        """Rejects the case. It is kept so that it is not proposed again, but fails no check."""
        self._answers.append((case, case.updated(status="resolved")))

    def skip(self, case: TreeCase) -> None:
        self._answers.append((case, None))

    def undo(self) -> None:
        del self._answers[-1:]

    def write(self) -> int:
        """Saves the rulings and returns their count. Rereads the file, as a run may add cases."""
        ruled = {case.key: ruling for case, ruling in self._answers if ruling}
        cases = self.decision.cases()
        for index, case in enumerate(cases):
            if one := ruled.get(case.key):
                cases[index] = self.tree.scored(
                    case.updated(expected=one.expected, status=one.status)
                )
        if ruled:
            self.decision.write_cases(cases)
        return len(ruled)

    def to_dict(self) -> Json:
        return with_schema(
            {
                "fn_name": self.tree.fn_name,
                "features": self.schema["properties"],
                "outcomes": self.tree.outcomes,
                "hard_constraints": self.tree.hard_constraints,
                "growth": [one.model_dump() for one in self.tree.growth],
                "gray_zones": self.tree.gray_zones,
                "cases": [self.tree.scored(case).to_dict() for case in self.cases],
            }
        )


class SignOffs(list[SignOff]):
    """One `SignOff` for each tree."""

    def to_dict(self) -> Json:
        return with_schema({"decisions": [sign_off.to_dict() for sign_off in self]})
