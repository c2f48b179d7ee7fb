"""Mistakes that a simulated reviewer finds in 20 decisions a skill. See docs/benchmarks.md."""

import math
import random
from collections import Counter

from miner.evidence.records import Expectation
from miner.ranking.ranker import Answer
from tests.benchmarks.labelled import LabelledLog
from tests.benchmarks.workloads import DATA_SETS, make_workload, print_header, print_row

DECISIONS = 20
EARLY = 5
MAX_SKILLS = 50  # evenly spaced by name; the others are still in the catalog


def likely_mistakes(queues):
    return sorted([*queues["missed"], *queues["suspect"]], key=lambda candidate: -candidate.score)


def answers_to(log, skill, ranking, *, rerank):
    answers, waiting = [], likely_mistakes(ranking.queues())
    while waiting and len(answers) < DECISIONS:
        belongs = log.truth(waiting[0].cluster.phrase) == skill
        answers.append(Answer(waiting[0], "positive" if belongs else "negative"))
        waiting = likely_mistakes(ranking.queues(answers)) if rerank else waiting[1:]
    return answers


def rankings_of(log, ratified=()):
    ranker = log.ranker(ratified)
    skills = log.skills[:: math.ceil(len(log.skills) / MAX_SKILLS)]
    return {skill: ranker.for_skill(skill, limit=DECISIONS) for skill in skills}


def review(log, rankings, *, rerank=True):
    """The counts over all skills, and the cases that were ratified."""
    counts, ratified = Counter(), []
    mistakes = Counter(skill for pair in log.mistakes() for skill in pair)
    for skill, ranking in rankings.items():
        counts["possible"] += min(DECISIONS, mistakes[skill])
        for number, answer in enumerate(answers_to(log, skill, ranking, rerank=rerank)):
            cluster, belongs = answer.candidate.cluster, answer.label == "positive"
            is_mistake = belongs != (cluster.route == skill)
            counts.update(decisions=1, found=is_mistake, early=is_mistake and number < EARLY)
            target = None if belongs else log.truth(cluster.phrase)
            ratified.append(Expectation(skill, cluster.phrase, belongs, target))
    return counts, ratified


def measure(table):
    rows = make_workload.read_table(table)
    whole = LabelledLog(table, rows)
    rankings = rankings_of(whole)
    yield "First, opening order", review(whole, rankings, rerank=False)[0]
    yield "First, re-ranked", review(whole, rankings)[0]

    random.Random(0).shuffle(rows)
    half = len(rows) // 2
    earlier, later = LabelledLog(table, rows[:half]), LabelledLog(table, rows[half:])
    _, ratified = review(earlier, rankings_of(earlier))
    yield "Second, without cases", review(later, rankings_of(later))[0]
    yield "Second, with cases", review(later, rankings_of(later, ratified))[0]


def main():
    columns = ("Decisions", "Found", "Possible", "Precision", f"Found in the first {EARLY}")
    print_header("Data", "Review", *columns)
    for name, tables in DATA_SETS.items():
        totals = {}
        for table in tables:
            for way, counts in measure(table):
                totals.setdefault(way, Counter()).update(counts)
        for way, total in totals.items():
            figures = [total[count] for count in ("decisions", "found", "possible")]
            precision = total["found"] / max(1, total["decisions"])
            print_row(name, way, *figures, f"{precision:.2f}", total["early"])


if __name__ == "__main__":
    main()
