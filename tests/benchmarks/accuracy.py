"""How wide the interval of `accuracy` is, and how often it holds the true error rate."""

import argparse
import csv
import random
import tempfile
from pathlib import Path
from statistics import mean

from miner.evidence.estimates import LabelledSample
from miner.evidence.sampling import draw_sample
from miner.text.keys import key_digest, keys_of
from miner.text.masking import Masker
from tests.benchmarks.markdown import print_header, print_row
from tests.benchmarks.workloads import ROUTED, make_workload
from trigmine import Project

EARLY = 30  # labels of a sample that is finished early


def shared_log(table, folder):
    make_workload.build(table, folder)
    rows = make_workload.read_table(table)
    return [(row["phrase"], make_workload.route_of(row), row["truth"], 1) for row in rows]


def synthetic_log(kind, folder):
    rng, rows = random.Random(0), []
    for rank in range(1, 3001):
        phrase = " ".join("".join(rng.choices("bdgklmnprstaeiou", k=6)) for _ in range(4))
        if kind == "heavy repeats":
            confidence = rng.random()
            truth = "a" if rng.random() < confidence else "b"
            rows.append((phrase, "a", truth, max(1, int(100_000 / rank**1.2)), confidence))
        else:
            route = "a" if rng.random() < 0.02 else ""
            rows.append((phrase, route, "a" if rng.random() < (0.6 if route else 0.03) else "", 1))
    (folder / "logs").mkdir()
    with (folder / "logs" / "requests.csv").open("w", newline="") as log:
        header = ("phrase", "route", "count", "confidence")[: len(rows[0]) - 1]
        csv.writer(log).writerows([header, *((*row[:2], *row[3:]) for row in rows)])
    return [row[:4] for row in rows]


def measure(folder, rows, draws):
    """Each row is (phrase, route, correct route, number of requests)."""
    keys = keys_of([Masker().mask(phrase) for phrase, *_ in rows])
    truths = {key_digest(key): row[2] or None for key, row in zip(keys, rows, strict=True)}
    true = sum(n for _, route, truth, n in rows if route != truth) / sum(row[3] for row in rows)
    in_skill = [row for row in rows if row[2]]
    reached = sum(n for _, route, to, n in in_skill if route == to) / sum(r[3] for r in in_skill)
    traffic, full, early, of_skills = Project(folder, no_cache=True).workspace.traffic(), [], [], []
    for seed in range(draws):
        drawn = draw_sample(traffic, 100, seed, min_users=1).draws
        labels = [(draw.digest, truths[draw.digest]) for draw in drawn]
        sample = LabelledSample(drawn, dict(labels))
        full.append(sample.error_rate())
        early.append(LabelledSample(drawn, dict(labels[:EARLY])).error_rate())
        of_skills.append(sample.in_skill_accuracy())
    figures = [true]
    for found, value in ((full, true), (early, true), (list(filter(None, of_skills)), reached)):
        figures.append(mean((i.high - i.low) / 2 for i in found))
        figures.append(mean(i.low <= value <= i.high for i in found))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    draws = parser.parse_args().draws

    def report(name, build, source):
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(Path(folder), build(source, Path(folder)), draws)
        print_row(name, *(f"{figure:.3f}" for figure in figures))
        return figures

    widths = ("Half width", f"At {EARLY} labels", "Of in-skill accuracy")
    print_header("Log", "Error rate", *(title for width in widths for title in (width, "Covers")))
    tables = sorted(ROUTED.glob("*.traffic.csv"))
    shared = [report(table.name.split(".")[0], shared_log, table) for table in tables]
    print_row("Mean", *(f"{mean(column):.3f}" for column in zip(*shared, strict=True)))
    for kind in ("heavy repeats", "98% unrouted"):
        report(f"synthetic, {kind}", synthetic_log, kind)


if __name__ == "__main__":
    main()
