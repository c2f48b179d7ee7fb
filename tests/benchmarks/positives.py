"""Later traffic that five positives a skill cover, by how they were picked."""

import itertools
import random
from collections import Counter

from miner.evidence.records import Expectation
from tests.benchmarks.labelled import LabelledLog
from tests.benchmarks.workloads import DATA_SETS, make_workload, print_header, print_row

PICKS = 5
ROWS = {"sofmattress": 4_000, "clinc150": 60_000}


def from_queue(log):
    queues = log.ranker().queues_for(log.skills, limit=PICKS, decided={})
    return [
        Expectation(skill, candidate.cluster.phrase, True)
        for skill in log.skills
        for candidate in queues[skill]["positive"]
    ]


def most_frequent(log):
    picks = []
    for skill in log.skills:
        span = log.traffic.rows_of(skill)  # most used first
        rows = [row for row in range(span.start, span.stop) if not log.coverage.covered[row]]
        picks += [Expectation(skill, log.traffic.rows.phrase[row], True) for row in rows[:PICKS]]
    return picks


def newly_covered(log, picks):
    return log.coverage.overall.all.untested - log.coverage.with_added(picks).overall.all.untested


def measure(table, size, popularity):
    phrases, rng = make_workload.read_table(table), random.Random(0)
    # The first rows of a table become the most used, and clinc150's belong to no skill.
    if popularity == "shuffled":
        rng.shuffle(phrases)
    rows = list(make_workload.long_tail(phrases, size, rng))
    earlier, later = LabelledLog(table, rows[: size // 2]), LabelledLog(table, rows[size // 2 :])
    for way, pick in (("`positive` queue", from_queue), ("Most frequent", most_frequent)):
        picks = pick(earlier)
        true = [row for row in picks if earlier.truth(row.phrase) == row.skill]
        counts = Counter(picks=len(picks), true=len(true), requests=later.traffic.requests)
        counts.update(by_all=newly_covered(later, picks), by_true=newly_covered(later, true))
        yield way, counts


def main():
    columns = ("Picks", "True", "Covered by all", "Covered by the true")
    print_header("Data", "Popularity", "Picked by", *columns)
    for name, popularity in itertools.product(DATA_SETS, ("shuffled", "table order")):
        totals = {}
        for table in DATA_SETS[name]:
            for way, counts in measure(table, ROWS[name], popularity):
                totals.setdefault(way, Counter()).update(counts)
        for way, total in totals.items():
            true = f"{total['true']} ({total['true'] / total['picks']:.0%})"
            shares = [f"{total[by] / total['requests']:.1%}" for by in ("by_all", "by_true")]
            print_row(name, popularity, way, total["picks"], true, *shares)


if __name__ == "__main__":
    main()
