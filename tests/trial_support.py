"""A project for trials: a router that follows the words of descriptions, and unique requests."""

import csv
import json
from itertools import islice
from pathlib import Path
from random import Random

from tests.support import write_skill
from trigmine import Project

DESCRIPTIONS = {
    "pdf": "Handles: merge",
    "sheets": "Handles: chart table",
    "slides": "Handles: deck",
}
# By a request's first word: where it belongs, and how many there are.
TOPICS = {
    "merge": ("pdf", 20),
    "split": ("pdf", 60),
    "chart": ("sheets", 30),
    "table": ("sheets", 6),
    "joke": (None, 80),
}
BETTER, WORSE = "Handles: merge split", "Handles: merge joke"
SKILL = Path("skills/pdf/SKILL.md")
TRIALS = Path(".trigmine/trials.jsonl")
PROGRAM = "python:router:route"
_SOURCE = """
from pathlib import Path
def route(phrase):
    Path("asked.txt").write_text(phrase)
    for path in sorted(Path("skills").glob("*/SKILL.md")):
        if phrase.split()[0] in path.read_text().partition("Handles:")[2]:
            return {"skill_id": path.parent.name, "confidence": 0.9}
    return {"skill_id": None, "confidence": None}
"""


def route(phrase, descriptions):
    word = phrase.split()[0]
    return next((name for name, text in descriptions.items() if word in text.split()), None)


def belongs(phrase):
    return TOPICS[phrase.split()[0]][0]


def phrases(word, count, seed=0):
    random = Random(f"{word} {seed}")
    rest = ("".join(random.choices("bdgklmnprst", k=5)) for _ in range(3 * count))
    return [" ".join([word, *islice(rest, 3)]) for _ in range(count)]


def write_requests(requests, name="logs/requests.csv", day="2026-05-04"):
    Path(name).parent.mkdir(exist_ok=True)
    with Path(name).open("w", newline="") as log:
        rows = [(phrase, route(phrase, DESCRIPTIONS), day) for phrase in requests]
        csv.writer(log).writerows([("phrase", "route", "time"), *rows])


def write_office(**counts):
    """Write the skills, the log and router.py. `counts` replace those of TOPICS."""
    for name, description in DESCRIPTIONS.items():
        write_skill("skills", name, description=description)
    sizes = {word: count for word, (_, count) in TOPICS.items()} | counts
    write_requests([phrase for word, count in sizes.items() for phrase in phrases(word, count)])
    Path("router.py").write_text(_SOURCE)


def improve(description, router=route, **options):
    return Project().improve("pdf", description=description, router=router, **options)


def label(trial, most=None):
    """Answer truthfully, up to `most` times. Returns the phrases that were asked about."""
    asked = []
    while len(asked) != most and (card := trial.next()):
        trial.answer(card, belongs(card.phrase))
        asked.append(card.phrase)
    return asked


def finished(trial):
    label(trial)
    return json.loads(json.dumps(trial.to_dict()))


def project_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
