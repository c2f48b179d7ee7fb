"""What the operations on trees return."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from authoring.json_output import Json, JsonResult, not_in_json, to_json, with_schema
from miner.errors import Severity


@dataclass(frozen=True, slots=True)
class TreeFinding:
    code: str
    node: int | None  # counted from 1
    message: str
    severity: Severity = "error"
    # Text quoted from the tree or the case. A baseline identifies a finding by this and its code.
    evidence: str = not_in_json("")

    def __str__(self) -> str:
        return f"node {self.node}: {self.message}" if self.node else self.message


@dataclass(frozen=True, slots=True)
class TreeCheck:
    path: str
    fn_name: str | None  # None if the file cannot be read
    findings: tuple[TreeFinding, ...]
    cases: tuple[Json, ...]  # in the file's order, with this tree's predictions

    @property
    def passed(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)


@dataclass(frozen=True, slots=True)
class TreeReport:
    trees: tuple[TreeCheck, ...]

    @property
    def passed(self) -> bool:
        return all(tree.passed for tree in self.trees)

    def to_dict(self) -> Json:
        trees = self.trees
        return with_schema(
            {
                "passed": self.passed,
                "findings": [to_json(f) | {"tree": t.path} for t in trees for f in t.findings],
                "cases": [case | {"tree": t.path} for t in trees for case in t.cases],
                "trees": [
                    {"path": t.path, "fn_name": t.fn_name, "passed": t.passed} for t in trees
                ],
            }
        )


@dataclass(frozen=True)
class TemperedSkill(JsonResult):
    folder: Path
    files: tuple[str, ...]  # relative to `folder`


@dataclass(frozen=True, slots=True)
class Round:
    number: int
    critiques: tuple[Json, ...]  # persona, score, verdict and detail; the worst first
    rulings: tuple[Json, ...]  # persona, decision and rationale
    changes: tuple[str, ...]  # to the features and outcomes
    objections: tuple[str, ...]  # why the revision was not adopted
    tree: Json
    findings: tuple[str, ...]  # problems in `tree`, which are passed to the next round's arbiter
    cases: int
    quiet_rounds: int

    @property
    def scores(self) -> list[float]:
        return [critique["score"] for critique in self.critiques]


@dataclass(frozen=True, slots=True)
class BehaviourChange:
    input: Json
    before: str | None  # None where a condition raises
    after: str | None


@dataclass(frozen=True, slots=True)
class TemperRun:
    run_id: str
    ending: Literal["plateau", "round_cap", "stop", "abort"]
    calls: int
    rounds: tuple[Round, ...]  # for a resumed run, only the rounds since it resumed
    check: TreeCheck | None  # None after an abort
    behaviour_changes: tuple[BehaviourChange, ...] | None  # None without an earlier tree

    @property
    def passed(self) -> bool:
        return self.check is None or self.check.passed

    def to_dict(self) -> Json:
        return with_schema({"passed": self.passed, **to_json(self)})


@dataclass(frozen=True, slots=True)
class AuditRow:
    skill: str
    verdict: str
    score: float
    decisiveness: int
    combinatorics: int
    stakes: int
    bounded_share: float
    top_finding: str
    fix: str
    requests: int | None  # None without logs


@dataclass(frozen=True)
class TemperAudit(JsonResult):
    skills: tuple[AuditRow, ...]  # the best to temper first
    unjudged: tuple[str, ...]  # the skills for which the model call failed
