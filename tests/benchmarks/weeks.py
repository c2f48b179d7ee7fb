"""Four weeks of editing descriptions: keeping only what a trial calls better, against keeping all.

A labelled set is shuffled into five weeks. Each week, every skill that missed three requests gets
the obvious edit, which quotes them. Accuracy is measured on the week after, which no edit has seen.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from statistics import mean

import numpy as np

import trigmine
from authoring.catalog.skills import MAX_DESCRIPTION_LENGTH
from miner.ranking.likeness import Space
from miner.text.keys import key_of
from miner.text.masking import Masker
from tests.benchmarks.markdown import print_header, print_row
from tests.benchmarks.workloads import ROUTED, make_workload

SETS = ("toole", "uipath", "banking77", "sofmattress-bert")
WEEKS, QUOTES, EDITS_A_WEEK, LONGEST_QUOTE = 4, 3, 6, 100
FLOORS = {False: 0.1, True: 0.3}  # the likeness under which nothing is routed; True is by meaning


def labelled_set(name):
    """Its requests as (masked phrase, skill or None), and its skills' descriptions."""
    table, mask = ROUTED / f"{name}.traffic.csv", Masker().mask
    rows = [(mask(row["phrase"]), row["truth"] or None) for row in make_workload.read_table(table)]
    if (described := make_workload.table_beside(table, "skills")).exists():
        return rows, {s["name"]: s["description"] for s in make_workload.read_table(described)}
    names = sorted({truth for _, truth in rows if truth})
    return rows, {name: f"Handles {name.replace('-', ' ')} requests." for name in names}


def nearest_description(phrases, embed):
    """A router that picks the nearest description, by TF-IDF or else by an embedding."""
    space, _ = Space.fitted(phrases, None)

    @cache
    def vector(text):
        return embed([text])[0] if embed else space.vectorise([text], None).wording

    @cache
    def likeness(phrase, text):
        one, other = vector(phrase), vector(text)
        return float(one @ other) if embed else float(one.multiply(other).sum())

    def route(phrase, skills):
        scores = [likeness(phrase, f"{name}: {text}") for name, text in skills.items()]
        return list(skills)[np.argmax(scores)] if max(scores) >= FLOORS[bool(embed)] else None

    return route


def edits(week, skills, route):
    """For the skills that missed most: three missed requests, and the description quoting them."""
    missed = [(p, truth) for p, truth in week if truth and route(p, skills) != truth]
    found = []
    for skill, count in Counter(truth for _, truth in missed).most_common():
        quoted = [phrase for phrase, truth in missed if truth == skill][:QUOTES]
        quotes = ", ".join(f'"{" ".join(phrase[:LONGEST_QUOTE].split())}"' for phrase in quoted)
        text = f"{skills[skill]} Also for {quotes}."
        if count >= QUOTES and len(text) <= MAX_DESCRIPTION_LENGTH:
            found.append((skill, quoted, text))
    return found[:EDITS_A_WEEK]


def is_better(folder, route, counts, logged, skills, edit):
    """Run a trial on the weeks so far, answering from the set's labels."""
    skill, quoted, text = edit
    catalog = [{"name": name, "description": about} for name, about in skills.items()]
    make_workload.build_for_agent([{"phrase": p, "routed": ""} for p, _ in logged], catalog, folder)
    # The writer saw the quoted requests, so they become tests.
    tests = folder / "skills" / skill / "evals" / f"week-{len(logged)}.json"
    tests.parent.mkdir(exist_ok=True)
    tests.write_text(json.dumps([{"query": p, "should_trigger": True} for p in quoted]))
    truths = {key_of(phrase): truth for phrase, truth in logged}
    project = trigmine.Project(folder, semantic=False)
    trial = project.improve(skill, text, route, limit=len(logged))
    while card := trial.next():
        trial.answer(card, truths[key_of(card.phrase)])
    verdict = trial.result().verdict
    counts.update({"edits": 1, "answers": trial.answers, verdict: 1})
    return verdict == "better"


def play(weeks, start, route, keeps):
    """The accuracy on the week after each week's edits: overall, and of requests for a skill."""
    skills, logged, accuracies = dict(start), [], []
    for week, after in pairwise(weeks):
        logged += week
        for edit in edits(week, skills, route):
            if keeps(logged, skills, edit):
                skills[edit[0]] = edit[2]
        right = [(route(phrase, skills) == truth, truth) for phrase, truth in after]
        accuracies.append((mean(r for r, _ in right), mean(r for r, truth in right if truth)))
    return accuracies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--semantic", action="store_true", help="route by the embedding model")
    parser.add_argument("--shuffles", type=int, default=3)
    arguments = parser.parse_args()
    print_header(
        "Set", "Edits kept", *(f"Week {n + 2}" for n in range(WEEKS)), "For a skill", "Trials"
    )
    with tempfile.TemporaryDirectory() as empty:
        embed = trigmine.Project(empty, semantic=arguments.semantic).workspace.embedder
        for name in SETS:
            report(name, embed, arguments.shuffles)


def report(name, embed, shuffles):
    rows, skills = labelled_set(name)
    route, counts = nearest_description([phrase for phrase, _ in rows], embed), Counter()
    results = {"none": [], "all": [], "better": []}
    for seed in range(shuffles):
        shuffled = random.Random(seed).sample(rows, len(rows))
        weeks = [shuffled[n :: WEEKS + 1] for n in range(WEEKS + 1)]
        results["none"].append(play(weeks, skills, route, lambda *_: False))
        results["all"].append(play(weeks, skills, route, lambda *_: True))
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "logs").mkdir()
            keeps = partial(is_better, Path(folder), route, counts)
            results["better"].append(play(weeks, skills, route, keeps))
    trials = (
        f"{counts['better']} better and {counts['worse']} worse of {counts['edits']}; "
        f"{counts['answers'] / max(counts['edits'], 1):.0f} answers each"
    )
    for kept, runs in results.items():
        means = np.mean(runs, axis=0)
        figures = (f"{100 * figure:.1f}" for figure in (*means[:, 0], means[-1, 1]))
        print_row(name, kept, *figures, trials if kept == "better" else "")


if __name__ == "__main__":
    main()
