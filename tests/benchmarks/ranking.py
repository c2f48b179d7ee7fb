"""How many true mistakes the ranking puts first, with and without a simulated second opinion."""

import argparse
import os
import random
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from miner.ranking.opinions import Opinion
from miner.records import Answer
from tests.benchmarks.labelled import labelled_logs
from tests.benchmarks.markdown import print_header, print_row

CARDS = 100
JUDGED = 225
# How often a simulated model gives the true label. Otherwise it names a skill at random.
MODELS = {"right 90%": 0.9, "right 50%": 0.5, "random": 0.0}


def queue_figures(log, ranker):
    skills = log.skills
    wrong = {(phrase, truth, route) for phrase, truth, route in log.rows if truth != route}
    possible = {
        "missed": Counter(truth for _, truth, _ in wrong),
        "suspect": Counter(route for _, _, route in wrong),
    }
    confused = {frozenset((truth, route)) for _, truth, route in wrong}
    hits, negatives = Counter(), []
    for skill, queues in ranker.queues_for(skills, limit=10, decided={}).items():
        # A negative is a real near miss if the router confuses its true route with this skill.
        truths = (log.truth(candidate.cluster.phrase) for candidate in queues["negative"])
        negatives += [frozenset((truth, skill)) in confused for truth in truths]
        for name in possible:
            for candidate in queues[name][:5]:
                hits[name] += (log.truth(candidate.cluster.phrase) == skill) == (name == "missed")
    found = {
        f"{name} found": hits[name] / sum(min(5, counts[skill]) for skill in skills)
        for name, counts in possible.items()
    }
    return found | {"padding": 1 - mean(negatives)}


def misses_in_triage(log, ranker):
    """For each card, whether it is a true miss."""
    queue, answers = ranker.triage(), []
    while len(answers) < CARDS and (cards := queue.cards(answers, 1)):
        answers.append(Answer(cards[0], "labelled", log.truth(cards[0].cluster.phrase)))
    return [answer.belongs not in (None, answer.candidate.cluster.route) for answer in answers]


def simulated_opinions(log, phrases, accuracy):
    rng = random.Random(0)
    return {
        key: Opinion(log.truth(phrase) if rng.random() < accuracy else rng.choice(log.skills), True)
        for key, phrase in phrases.items()
    }


def figures(log, semantic):
    ranker = log.ranker(semantic)
    misses = misses_in_triage(log, ranker)
    found = queue_figures(log, ranker) | {"in 20": sum(misses[:20]), "in 100": sum(misses)}
    phrases = ranker.worth_judging(None, (), JUDGED)
    for name, accuracy in MODELS.items():
        opinions = simulated_opinions(log, phrases, accuracy)
        found[name] = sum(misses_in_triage(log, log.ranker(semantic, opinions.get)))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the projects and their cache")
    parser.add_argument("--semantic", action="store_true")
    options = parser.parse_args()
    os.environ["TRIGMINE_CACHE_DIR"] = str(options.folder / "cache")
    groups = defaultdict(list)
    for log in labelled_logs(options.folder):
        groups[log.group].append(figures(log, options.semantic))
    columns = list(next(iter(groups.values()))[0])
    print_header("Set", *columns)
    for group, rows in groups.items():
        print_row(group, *(f"{round(mean(row[name] for row in rows), 2):g}" for name in columns))


if __name__ == "__main__":
    main()
