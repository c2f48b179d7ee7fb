"""Precision and recall of one skill over an agent's runs, and who took its misses."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from authoring.runner.judging import Row
from authoring.runner.run import SkillRun


def scores_of(run: SkillRun, mask: Callable[[str], str]) -> dict[str, Any]:
    """Counted in phrases with a verdict. A tie counts against the skill, on either side."""
    skill = run.skill.id
    rows = [row for row in run.rows if row.verdict in ("pass", "fail")]
    positives = [row for row in rows if row.entry.is_positive]
    misses = [row for row in positives if row.verdict == "fail"]
    hits = len(positives) - len(misses)
    strays = sum(not row.entry.is_positive and _fired_in_half(row, skill) for row in rows)
    return {
        "precision": hits / (hits + strays) if hits + strays else None,
        "recall": hits / len(positives) if positives else None,
        "true_positives": hits,
        "false_positives": strays,
        "false_negatives": len(misses),
        "misses": [
            {"phrase": mask(row.entry.phrase), "taken_by": _takers(row, skill, mask)}
            for row in misses
        ],
    }


def _fired_in_half(row: Row, skill: str) -> bool:
    assert row.answer.runs
    routes = row.answer.runs.answered
    return 2 * sum(skill in route for route in routes) >= len(routes)


def _takers(row: Row, skill: str, mask: Callable[[str], str]) -> list[dict[str, Any]]:
    """What fired in the runs where the skill did not, most often first; None for nothing."""
    assert row.answer.runs
    lost = [route for route in row.answer.runs.answered if skill not in route]
    takers = Counter(taker for route in lost for taker in route or [None])
    return [{"skill": name and mask(name), "runs": runs} for name, runs in takers.most_common()]
