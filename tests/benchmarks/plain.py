"""`gaps` as one would first write it, with pandas and rapidfuzz. It masks and checks nothing."""

import re
import sys
from pathlib import Path

import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein


def route_of(row):
    choices = [row.invocation_result, row.llm_pick, *row.rule_scores]
    names = [choice["skill_name"] for choice in choices if isinstance(choice, dict)]
    return names[0].split("@")[0] if names and row.path_taken != "defer" else ""


def key_of(phrase):
    return " ".join(re.findall(r"\w+", phrase.casefold()))


def nearest(key, others):
    scorer = Levenshtein.normalized_similarity
    return process.extractOne(key, others, scorer=scorer, score_cutoff=0.8)


def positives(skills, route):
    fixture = skills / route / "acceptance" / "TRIGGER_TESTS.md"
    text = fixture.read_text(encoding="utf-8") if fixture.exists() else ""
    return [key_of(phrase) for phrase in re.findall(r'^- "(.*)"$', text, re.MULTILINE)]


def main(log, skills):
    table = pd.read_json(log, lines=True)
    table = table[table.kind == "cuo.routing_decision"]
    table = table.assign(route=[route_of(row) for row in table.itertuples()])
    for route, requests in table.groupby("route"):
        tested, leaders, untested = positives(skills, route), [], 0
        for phrase, count in requests["query"].value_counts().items():
            key = key_of(phrase)
            if not nearest(key, tested):
                untested += count
            if not nearest(key, leaders):
                leaders.append(key)
        sys.stdout.write(f"{route or 'none'} {len(requests)} {untested} {len(leaders)}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
