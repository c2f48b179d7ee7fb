"""Runs as plain, masked data: the --json object, from which the other outputs are made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from authoring.project.workspace import Workspace
from authoring.runner.judging import VERDICTS, Row
from authoring.runner.run import Run, SkillRun

Record = dict[str, Any]
_LONGEST_REASON = 300


def build_report(runs: Sequence[Run], without_fixture: list[str], workspace: Workspace) -> Record:
    names = [run.router for run in runs]
    # Two commands with one program have one name.
    labels = [f"{name} #{n}" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]
    labelled = list(zip(labels, runs, strict=True))
    describer = _Describer(workspace)
    return {
        "passed": all(run.passed for run in runs),
        "routers": [
            {
                "router": label,
                "passed": run.passed,
                "tested": run.tested,
                "counts": {verdict: run.counts[verdict] for verdict in VERDICTS},
            }
            for label, run in labelled
        ],
        "skills": [
            describer.skill(skill, label) for label, run in labelled for skill in run.skills
        ],
        "without_fixture": without_fixture,
    }


def skills_of(report: Record, router: Record) -> list[Record]:
    return [skill for skill in report["skills"] if skill["router"] == router["router"]]


def explain(skill: Record, row: Record) -> list[str]:
    """Expected, got, and where the phrase came from."""
    expected = row["expected_skill"] or f"not {skill['skill_id']}"
    got = row["reason"]
    if result := row["classifier_result"]:
        confidence = "" if result["confidence"] is None else f" at {result['confidence']:g}"
        got = f"{', '.join(result['skills']) or 'no route'}{confidence} ({got})"
    facts = [f"{name}: {value}" for name, value in row["evidence"].items()]
    source = "; ".join([row["source"] or "not recorded", *facts])
    return [
        f"expected: {expected}",
        f"got:      {got}",
        f"source:   {source}",
        f"at:       {skill['path']}:{row['line']}",
    ]


@dataclass(frozen=True, slots=True)
class _Describer:
    workspace: Workspace

    def skill(self, run: SkillRun, router: str) -> Record:
        path = self.workspace.show_path(run.skill.fixture_path)
        return {
            "skill_id": run.skill.id,
            "classifier_version": run.classifier_version,
            "passed": run.passed,
            "failed": run.failed,
            "is_production": run.skill.is_production,
            "router": router,
            "path": path,
            "error": run.error and run.error.replace(str(run.skill.fixture_path), path),
            "warnings": list(run.warnings),
            "rows": [self._row(row, row in run.failures) for row in run.rows],
        }

    def _row(self, row: Row, failed: bool) -> Record:
        mask, note = self.workspace.masker.mask, row.entry.attribution
        result = None
        if row.verdict in ("pass", "fail"):
            skills = list(map(mask, row.answer.skills))
            chosen = row.routed_to and mask(row.routed_to)
            result = {"skill_id": chosen, "confidence": row.answer.confidence, "skills": skills}
        evidence = {}
        if note:
            evidence = {"weeks": "..".join(note.weeks), "requests": note.requests}
            evidence["users"] = note.users
        return {
            "phrase": mask(row.entry.phrase),
            "expected_skill": row.expected_skill,
            "is_positive": row.entry.is_positive,
            "classifier_result": result,
            "passed": row.verdict == "pass",
            "failed": failed,
            "verdict": row.verdict,
            "reason": row.reason and mask(row.reason)[:_LONGEST_REASON],
            "source": note and note.source,
            "evidence": {name: value for name, value in evidence.items() if value},
            "line": row.entry.line,
        }
