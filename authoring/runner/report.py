"""Runs as plain, masked data: the --json object, from which the other outputs are made."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from authoring.project.workspace import Workspace
from authoring.runner.agent_runs.results import results_path
from authoring.runner.judging import VERDICTS, Row
from authoring.runner.run import Run, SkillRun
from authoring.runner.scores import scores_of
from authoring.runner.suites import SetEntry
from authoring.terminal import percent, plural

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
        "routers": [_router(run, label, workspace) for label, run in labelled],
        "skills": [
            describer.skill(skill, label) for label, run in labelled for skill in run.skills
        ],
        "without_fixture": without_fixture,
    }


def _router(run: Run, label: str, workspace: Workspace) -> Record:
    counts = {verdict: run.counts[verdict] for verdict in VERDICTS}
    record = {"router": label, "passed": run.passed, "tested": run.tested, "counts": counts}
    if run.agent_runs:
        routes = [route for runs in run.agent_runs for route in runs.answered]
        record["unavailable"] = run.counts["unavailable"]
        record["cli_error"] = run.cli_error and workspace.masker.mask(run.cli_error)
        record["nothing_triggered"] = bool(routes) and not any(routes)
    return record


def skills_of(report: Record, router: Record) -> list[Record]:
    return [skill for skill in report["skills"] if skill["router"] == router["router"]]


def explain(skill: Record, row: Record) -> list[str]:
    """Expected, got, and where the phrase came from."""
    expected = row["expected_skill"] or f"not {skill['skill_id']}"
    got = row["reason"]
    if "routes" in row and row["classifier_result"]:
        got = f"{_routes_text(row['routes'])} ({got})"
    elif result := row["classifier_result"]:
        confidence = "" if result["confidence"] is None else f" at {result['confidence']:g}"
        got = f"{', '.join(result['skills']) or 'no route'}{confidence} ({got})"
    facts = [f"{name}: {value}" for name, value in row["evidence"].items()]
    source = "; ".join([row["source"] or "not recorded", *facts])
    place = f":{row['line']}" if row["line"] else f", item {row['item']}"
    return [
        f"expected: {expected}",
        f"got:      {got}",
        f"source:   {source}",
        f"at:       {skill['path']}{place}",
    ]


def counts_text(row: Record) -> str:
    """As in `2 of 3 runs passed, fired in 2`. Empty unless an agent's runs gave the verdict."""
    if "routes" not in row or not row["classifier_result"]:
        return ""
    late = f", {count} timed out" if (count := row["routes"].count(None)) else ""
    total = plural(row["total_runs"], "run")
    return f"{row['passing_runs']} of {total} passed, fired in {row['trigger_count']}{late}"


def score_lines(skill: Record) -> list[str]:
    if "recall" not in skill:
        return []
    hits = skill["true_positives"]

    def share(name: str, wrong: int) -> str:
        counts = f" ({hits:,} of {hits + wrong:,})" if hits + wrong else ""
        return f"{name} {percent(skill[name])}{counts}"

    precision = share("precision", skill["false_positives"])
    lines = [f"{precision}, {share('recall', skill['false_negatives'])}"]
    for miss in skill["misses"]:
        takers = (
            f"{t['skill'] or 'no skill'} in {plural(t['runs'], 'run')}" for t in miss["taken_by"]
        )
        lines.append(f'missed "{miss["phrase"]}": taken by {", ".join(takers)}')
    return lines


def _routes_text(routes: list[list[str] | None]) -> str:
    counts = Counter(" + ".join(route) or "no skill" for route in routes if route is not None)
    return ", ".join(f"{name} in {plural(runs, 'run')}" for name, runs in counts.most_common())


@dataclass(frozen=True, slots=True)
class _Describer:
    workspace: Workspace

    def skill(self, run: SkillRun, router: str) -> Record:
        path = self.workspace.show_path(run.path)
        record = {
            "skill_id": run.skill.id,
            "classifier_version": run.classifier_version,
            "passed": run.passed,
            "failed": run.failed,
            "is_production": run.skill.is_production,
            "router": router,
            "path": path,
            "error": run.error and run.error.replace(str(run.path), path),
            "warnings": list(run.warnings),
            "rows": [
                self._row(row, row in run.failures) | self._runs(row, run.skill.id)
                for row in run.rows
            ],
        }
        if any(row.answer.runs for row in run.rows):
            record |= scores_of(run, self.workspace.masker.mask)
            record["results_file"] = self.workspace.show_path(results_path(run.skill, router))
        return record

    def _runs(self, row: Row, skill: str) -> Record:
        if (runs := row.answer.runs) is None:
            return {}
        mask = self.workspace.masker.mask
        routes = [None if route is None else list(map(mask, route)) for route in runs.routes]
        return {**runs.tally(skill), "passing_runs": row.passing_runs, "routes": routes}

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
            "expected_skill": row.expected_skill and mask(row.expected_skill),
            "is_positive": row.entry.is_positive,
            "classifier_result": result,
            "passed": row.verdict == "pass",
            "failed": failed,
            "verdict": row.verdict,
            "reason": row.reason and mask(row.reason)[:_LONGEST_REASON],
            "source": note and note.source and mask(note.source),
            "evidence": {name: value for name, value in evidence.items() if value},
            "line": row.entry.line,
            **({"item": row.entry.number} if isinstance(row.entry, SetEntry) else {}),
        }
