"""How well the ranking finds mistakes, each set with weights that were fitted without it."""

import argparse
import os
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from miner.records import Answer
from tests.benchmarks import fit
from tests.benchmarks.labelled import FAMILIES, labelled_logs
from tests.benchmarks.markdown import print_header, print_row

CARDS = 100


def queue_figures(log, ranker):
    skills = sorted(path.name for path in (log.folder / "skills").iterdir())
    wrong = {(phrase, truth, route) for phrase, truth, route in log.rows if truth != route}
    possible = {
        "missed": Counter(truth for _, truth, _ in wrong),
        "suspect": Counter(route for _, _, route in wrong),
    }
    confused = {frozenset((truth, route)) for _, truth, route in wrong}
    hits, shown, cards, padding = Counter(), Counter(), 0, 0
    for skill, queues in ranker.queues_for(skills, limit=10, decided={}).items():
        cards += sum(map(len, queues.values()))
        # A negative is a real near miss if the router confuses its true route with this skill.
        truths = (log.truth(candidate.cluster.phrase) for candidate in queues["negative"])
        padding += sum(frozenset((truth, skill)) not in confused for truth in truths)
        for name, first in (("missed", 5), ("missed", 10), ("suspect", 5), ("negative", 10)):
            for candidate in queues[name][:first]:
                shown[name, first] += 1
                belongs = log.truth(candidate.cluster.phrase) == skill
                hits[name, first] += belongs == (name == "missed")
    figures = {}
    for name, counts in possible.items():
        figures[f"{name} found"] = hits[name, 5] / sum(min(5, counts[skill]) for skill in skills)
        figures[f"{name} precision"] = hits[name, 5] / max(1, shown[name, 5])
    return figures | {
        "right in ten": hits["missed", 10] / max(1, shown["missed", 10]),
        "negatives": shown["negative", 10],
        "padding": padding / max(1, shown["negative", 10]),
        "cards": cards,
    }


def triage_figures(log, ranker):
    queue, answers = ranker.triage(), []
    while len(answers) < CARDS and (cards := queue.cards(answers, 1)):
        answers.append(Answer(cards[0], "labelled", log.truth(cards[0].cluster.phrase)))

    def misses(cards):
        pairs = [(card.cluster.route, log.truth(card.cluster.phrase)) for card in cards]
        return [(route, truth) for route, truth in pairs if truth not in (None, route)]

    found = misses(answer.candidate for answer in answers)
    return {
        "misses in 100 cards": len(found),
        "without learning": len(misses(queue.cards([], CARDS))),
        "pairs": len(set(found)),
    }


def report_figures(log, semantic):
    report = log.project(semantic).gaps(limit=20)
    wrong = [{truth, route} for _, truth, route in log.rows if truth != route]
    busiest = sorted(report.start, key=lambda route: -route.rates.all.requests)
    shown = [
        log.truth(example.phrase) not in (None, misroute.route)
        for misroute in report.misroutes
        if misroute.belongs
        for example in misroute.examples
    ]

    def held(routes):
        return sum(not pair.isdisjoint(route.skill for route in routes[:5]) for pair in wrong)

    return {
        "misroutes in the first five": held(report.start),
        "by traffic": held(busiest),
        "listed": len(shown),
        "listed precision": sum(shown) / max(1, len(shown)),
        "near a test": 1 - report.nearness.far / report.rates.all.requests,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the projects and their cache")
    parser.add_argument("--semantic", action="store_true")
    options = parser.parse_args()
    os.environ["TRIGMINE_CACHE_DIR"] = str(options.folder / "cache")
    logs = list(labelled_logs(options.folder))
    sets = []
    for log in logs:
        beliefs = log.ranker(options.semantic).beliefs
        sets.append((log, fit.training_set(log, beliefs)))
    names = list(beliefs.features)
    print_header("Weights from", *names)
    print_row("all sets", *fit.fitted(sets, names).values())
    groups = defaultdict(list)
    for family in FAMILIES:
        fit.use(fit.fitted([each for each in sets if each[0].family != family], names))
        for log in (log for log in logs if log.family == family):
            ranker = log.ranker(options.semantic)
            figures = queue_figures(log, ranker) | triage_figures(log, ranker)
            groups[log.group].append(figures | report_figures(log, options.semantic))
    columns = list(groups[FAMILIES[0]][0])
    print_header("Set", *columns)
    for group, rows in groups.items():
        print_row(group, *(f"{round(mean(row[name] for row in rows), 2):g}" for name in columns))


if __name__ == "__main__":
    main()
