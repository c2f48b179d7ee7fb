"""Runs as plain records, which `--json` prints and the text is made from. All text is masked."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from authoring.scenarios.comparison import Comparison, PassRate, compare_runs, verdict_for
from authoring.scenarios.files import Scenario
from authoring.scenarios.running import Run, StepResult

Record = dict[str, Any]
Mask = Callable[[str], str]


def scenario_records(
    scenarios: Sequence[Scenario], runs: Sequence[Run], planned: int, mask: Mask
) -> list[Record]:
    """A scenario passes if most of its `planned` runs do."""
    records = []
    for scenario in scenarios:
        own = [run for run in runs if run.scenario is scenario]
        passes = sum(run.passed for run in own)
        records.append(
            {
                "name": mask(scenario.name),
                "path": scenario.path.as_posix(),
                "passed": passes * 2 > planned,
                "passed_runs": passes,
                "runs": [_run_record(run, mask) for run in own],
            }
        )
    return records


def comparison_record(
    skill: str, in_turns: Sequence[Run], mask: Mask, *, sees_skills: bool
) -> Record:
    """`in_turns` alternates between a run with the skill and its partner without."""
    pairs = list(zip(in_turns[::2], in_turns[1::2], strict=False))
    has_leaked = any(without.fired(skill) for _, without in pairs)
    comparison = None if has_leaked else compare_runs(pairs)
    rates = (comparison.with_skill, comparison.without_skill) if comparison else (None, None)
    record: Record = _verdict_fields(comparison)
    for index, side in enumerate(("with_skill", "without_skill")):
        runs = in_turns[index::2]
        record[side] = _rate_fields(rates[index]) | {
            "cut_short": sum(not run.is_complete for run in runs),
            "skill_fired": sum(run.fired(skill) for run in runs) if sees_skills else None,
            "runs": [
                {"scenario": mask(run.scenario.name)} | _run_record(run, mask) for run in runs
            ],
        }
    return record


def outcome_counts(scenarios: Sequence[Record]) -> Counter[str]:
    return Counter(
        assertion["outcome"]
        for scenario in scenarios
        for run in scenario["runs"]
        for step in run["steps"]
        for assertion in step["assertions"]
    )


def _verdict_fields(comparison: Comparison | None) -> Record:
    if comparison is None:
        return {"verdict": None, "conclusive": False, "difference": None, "interval": None}
    return {
        "verdict": verdict_for(comparison.difference),
        "conclusive": comparison.is_conclusive,
        "difference": round(float(comparison.difference), 6),
        "interval": [round(end, 6) for end in comparison.interval],
    }


def _rate_fields(rate: PassRate | None) -> Record:
    return {
        "pass_rate": round(float(rate.fraction), 6) if rate else None,
        "passed": rate.passed if rate else 0,
        "assertions": rate.total if rate else 0,
        "compared_runs": len(rate.counts) if rate else 0,
    }


def _run_record(run: Run, mask: Mask) -> Record:
    return {"passed": run.passed, "steps": [_step_record(step, mask) for step in run.steps]}


def _step_record(result: StepResult, mask: Mask) -> Record:
    step, turn = result.step, result.turn
    return {
        "name": mask(step.name),
        "prompt": mask(step.prompt),
        "timeout": step.timeout,
        "status": result.status,
        "skills": [mask(skill) for skill in turn.skills] if turn else [],
        "reply": mask(turn.text) if turn else None,
        "error": mask(turn.error) if turn and turn.error else None,
        "assertions": [
            {
                "type": assertion.type,
                "pattern": mask(assertion.pattern),
                "description": mask(assertion.description),
                "outcome": outcome,
            }
            for assertion, outcome in zip(step.assertions, result.outcomes, strict=True)
        ],
    }
