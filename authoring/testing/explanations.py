"""The lines that explain a test's result, in the terminal, in JUnit XML and in pytest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from authoring.routers.answers import Fired
from authoring.testing.trigger_results import AgentScores, RowResult, SkillResult
from authoring.wording import percent, plural


def explain(skill: SkillResult, row: RowResult) -> list[str]:
    """What was expected, what the router did, and where the phrase came from."""
    got = row.reason
    if (result := row.classifier_result) and row.agent:
        got = f"{_routes_text(row.agent.routes)} ({got})"
    elif result:
        confidence = "" if result.confidence is None else f" at {result.confidence:g}"
        got = f"{', '.join(result.skills) or 'no route'}{confidence} ({got})"
    facts = [f"{name}: {value}" for name, value in asdict(row.evidence).items() if value]
    place = f":{row.line}" if row.line else f", item {row.item}"
    return [
        f"expected: {row.expected_skill or f'not {skill.skill_id}'}",
        f"got:      {got}",
        f"source:   {'; '.join([row.source or 'not recorded', *facts])}",
        f"at:       {row.path or skill.path}{place}",
    ]


def counts_text(row: RowResult) -> str:
    """As in `2 of 3 runs passed, fired in 2`. Empty unless an agent's runs gave the verdict."""
    if not (row.agent and row.classifier_result):
        return ""
    tally = row.agent.tally
    timeouts = f", {count} timed out" if (count := row.agent.routes.count(None)) else ""
    total = plural(tally.total_runs, "run")
    return f"{row.agent.passing_runs} of {total} passed, fired in {tally.trigger_count}{timeouts}"


def score_lines(scores: AgentScores | None) -> list[str]:
    if scores is None:
        return []
    hits = scores.true_positives

    def share(fraction: float | None, wrong: int) -> str:
        return percent(fraction) + (f" ({hits:,} of {hits + wrong:,})" if hits + wrong else "")

    precision = share(scores.precision, scores.false_positives)
    lines = [f"precision {precision}, recall {share(scores.recall, scores.false_negatives)}"]
    for miss in scores.misses:
        takers = (f"{t.skill or 'no skill'} in {plural(t.runs, 'run')}" for t in miss.taken_by)
        lines.append(f'missed "{miss.phrase}": taken by {", ".join(takers)}')
    return lines


def _routes_text(routes: Sequence[Fired | None]) -> str:
    counts = Counter(" + ".join(route) or "no skill" for route in routes if route is not None)
    return ", ".join(f"{name} in {plural(runs, 'run')}" for name, runs in counts.most_common())
