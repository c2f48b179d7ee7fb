"""The demo's router. In the demo folder: trigmine check --router python:router:route

A request that holds a phrase quoted in a skill's description goes to that skill. Any other goes
with the logged request or the description that shares most words with it, so the router repeats
the log's mistakes until a description fixes them.
"""

import gzip
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml

HERE = Path(__file__).parent


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def logged_routes() -> Iterator[tuple[frozenset[str], str]]:
    for path in sorted(HERE.glob("logs/obs*.jsonl*")):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for row in map(json.loads, data.splitlines()):
            if row["kind"] == "cuo.routing_decision":
                chosen = row["path_taken"] != "defer" and (row["llm_pick"] or row["rule_scores"][0])
                skill = chosen["skill_name"].partition("@")[0] if chosen else ""
                yield frozenset(words(row["query"])), skill


QUOTES: dict[str, str] = {}
EXAMPLES: dict[frozenset[str], str] = {}
for path in sorted(HERE.glob("skills/*/SKILL.md")):
    skill = yaml.safe_load(path.read_text(encoding="utf-8").split("---")[1])
    for quote in re.findall(r'"([^"]+)"', skill["description"]):
        QUOTES[spaced(quote)] = skill["name"]
    EXAMPLES[frozenset(words(skill["description"]))] = skill["name"]
for (example, went_to), _ in Counter(logged_routes()).most_common():
    EXAMPLES.setdefault(example, went_to)


def route(phrase: str) -> dict[str, object]:
    if held := [quote for quote in QUOTES if quote in spaced(phrase)]:
        return {"skill_id": QUOTES[max(held, key=len)], "confidence": 0.9}
    asked = frozenset(words(phrase))
    likest = max(EXAMPLES, key=lambda example: len(asked & example) / (len(asked | example) or 1))
    return {"skill_id": EXAMPLES[likest] or None, "confidence": 0.75}
