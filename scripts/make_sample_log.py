#!/usr/bin/env python3
"""Write sample_logs/obs and sample_logs/misroutes.csv from sample_phrases.yaml."""

import argparse
import csv
import gzip
import hashlib
import io
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from random import Random
from typing import Any

import yaml

HERE = Path(__file__).resolve().parent
SEED = 2026
YEAR = 2026
USERS = 90
OTHER_ROWS = 100
REPEATED_ROWS = 15
TENANTS = ("tenant-a", "tenant-b", "tenant-c")
PERSONAS = ("product",) * 5 + ("engineering",) * 3 + ("finance",)
# Relative traffic from Monday to Saturday, and by hour in UTC: 08:00 to 18:00 at UTC+7.
DAY_WEIGHTS = (22, 22, 20, 19, 16, 1)
HOUR_WEIGHTS = {1: 4, 2: 12, 3: 14, 4: 10, 5: 3, 6: 7, 7: 13, 8: 13, 9: 10, 10: 5}
BEST_SCORE = {"sure": (0.75, 0.95), "hesitant": (0.56, 0.66), "model": (0.22, 0.46)}
SECOND = 10**9
MILLISECOND = 10**6

Row = dict[str, Any]


@dataclass(frozen=True)
class Group:
    """Phrases that the router treats alike. sample_phrases.yaml describes the fields."""

    route: str | None
    requests: int
    phrases: Sequence[str]
    belongs: str | None = None
    how: str = "sure"
    rivals: Sequence[str] = ()
    weeks: Sequence[int] = (18, 23)
    verbatim: bool = False


def fill_slots(template: str, slots: dict[str, list[str]], rng: Random) -> str:
    values = {
        "task": [f"TASK-{number}" for number in range(100, 480)],
        "prd": [f"PRD-{number}" for number in range(3, 45)],
        "inc": [f"INC-{number}" for number in range(200, 230)],
        "order": [str(number) for number in range(10400, 10900)],
        "version": [f"v2.{minor}.{patch}" for minor in range(1, 5) for patch in range(4)],
        **slots,
    }
    return re.sub(r"<(\w+)>", lambda slot: rng.choice(values[slot[1]]), template)


def as_typed(phrase: str, rng: Random) -> str:
    """Now and then drop the accents, mistype a word, or change the case or the punctuation."""
    if rng.random() < 0.3:
        letters = unicodedata.normalize("NFD", phrase.replace("đ", "d"))
        phrase = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = list(re.finditer(r"[a-z]{5,}", phrase))
    if words and rng.random() < 0.06:
        word = rng.choice(words)
        at = rng.randrange(word.start() + 1, word.end() - 1)
        first, second = phrase[at], phrase[at + 1]
        typo = rng.choice([second + first, second, first + first + second])
        phrase = phrase[:at] + typo + phrase[at + 2 :]
    capitalised = phrase[0].upper() + phrase[1:]
    lowered = phrase if "[REDACTED" in phrase else phrase.lower()
    phrase = rng.choices([phrase, lowered, capitalised], [70, 20, 10])[0]
    if rng.random() < 0.1:
        phrase = phrase.rstrip(".?!") + rng.choice(["", ".", ".", "?", "!", "..."])
    return phrase


def score(skill: str, confidence: float) -> Row:
    return {"skill_name": f"{skill}@1.0", "confidence": round(confidence, 2)}


def decide(group: Group, template: str, query: str, skills: Row) -> Row:
    """Route one request. A query always scores the same, and its variants score about the same."""
    stable = Random(f"{group.route} {template}")
    jitter = Random(query).uniform(-0.02, 0.02)
    if group.route is None:
        ranked = group.rivals or stable.sample(sorted(skills), stable.choice([0, 0, 1]))
        best = 0.09 if group.rivals else stable.uniform(0.01, 0.05)
        scores = [score(skill, best / rank) for rank, skill in enumerate(ranked, 1)]
        return {"rule_scores": scores, "path_taken": "defer", "llm_pick": None}

    # A group that names its rivals is a confusable one: the winner is weaker, the runner-up nearer.
    confusable = group.how == "sure" and bool(group.rivals)
    best = stable.uniform(*((0.73, 0.8) if confusable else BEST_SCORE[group.how])) + jitter
    default_rivals = skills[group.route]["rivals"]
    rivals = group.rivals or stable.sample(
        default_rivals, stable.randint(1, min(2, len(default_rivals)))
    )
    closeness = (0.15, 0.55) if group.how == "sure" and not confusable else (0.85, 0.96)
    second = best * stable.uniform(*closeness)
    ranked = [group.route, *rivals]
    path = "ask" if group.how == "hesitant" else "auto"
    pick = None
    if group.how == "model":
        if stable.random() < 0.3:  # The model overrules the best rule score.
            ranked[0], ranked[1] = ranked[1], ranked[0]
        confidence = round(stable.uniform(0.54, 0.92) + jitter, 2)
        pick = score(group.route, confidence) | {"rationale": f"Closest in intent: {group.route}."}
        path = "cascade_then_auto" if confidence >= 0.7 else "cascade_then_ask"
        if stable.random() < 0.15:
            path = "cascade"
    confidences = (best, second, second * 0.45)
    scores = [score(skill, confidences[rank]) for rank, skill in enumerate(ranked)]
    return {"rule_scores": scores, "path_taken": path, "llm_pick": pick}


def week_start(week: int) -> int:
    return (date.fromisocalendar(YEAR, week, 1) - date(1970, 1, 1)).days * 86_400 * SECOND


def working_time(weeks: Sequence[int], rng: Random) -> int:
    (day,) = rng.choices(range(len(DAY_WEIGHTS)), DAY_WEIGHTS)
    (hour,) = rng.choices(list(HOUR_WEIGHTS), list(HOUR_WEIGHTS.values()))
    offset = (day * 24 + hour) * 3600 * SECOND + rng.randrange(3600 * SECOND)
    return week_start(rng.randint(weeks[0], weeks[1])) + offset


def pick_user(persona: str | None, rng: Random) -> Row:
    """Choose among the users of a persona, or among all. A few are much busier than the rest."""
    users = [user for user in range(USERS) if persona in (None, PERSONAS[user % len(PERSONAS)])]
    (user,) = rng.choices(users, [1 / (rank + 6) for rank in range(len(users))])
    return {
        "tenant_id": TENANTS[user // len(PERSONAS) % len(TENANTS)],
        "subject_id_hash16": hashlib.sha256(f"user {user}".encode()).hexdigest()[:16],
        "persona_key": PERSONAS[user % len(PERSONAS)],
    }


def requests(group: Group, source: Row, rng: Random) -> Iterator[Row]:
    zipf = [1 / rank**1.1 for rank in range(1, len(group.phrases) + 1)]
    repeats = rng.choices(group.phrases, zipf, k=group.requests - len(group.phrases))
    skill = group.route or next(iter(group.rivals), None)
    persona = source["skills"][skill]["persona"] if skill else None
    for template in [*group.phrases, *repeats]:
        query = fill_slots(template, source["slots"], rng)
        if not group.verbatim:
            query = as_typed(query, rng)
        decision = decide(group, template, query, source["skills"])
        invocation = None
        if decision["path_taken"].endswith("auto"):
            invocation = {
                "skill_name": f"{group.route}@1.0",
                "exit_code": int(rng.random() < 0.02),
                "duration_ms": round(rng.uniform(400, 9000), 1),
            }
        start = working_time(group.weeks, rng)
        routing_ms = rng.randint(300, 900) if decision["llm_pick"] else rng.randint(4, 30)
        yield {
            "kind": "cuo.routing_decision",
            **pick_user(persona, rng),
            "query": query,
            **decision,
            "invocation_result": invocation,
            "request_id": f"{rng.getrandbits(104):026X}",
            "trace_id": f"{rng.getrandbits(128):032x}",
            "ts_ns_start": start,
            "ts_ns_end": start + routing_ms * MILLISECOND,
        }


def other_row(request: Row, rng: Random) -> Row:
    """Make a row that is not a request, in the trace of one that invoked a skill."""
    invocation = request["invocation_result"]
    kind, fields, duration_ms = rng.choice(
        [("cuo.skill_invocation", invocation, invocation["duration_ms"])] * 3
        + [("cuo.catalog_reload", {"skills": 8}, 40)]
    )
    return {
        "kind": kind,
        "tenant_id": request["tenant_id"],
        **fields,
        "trace_id": request["trace_id"],
        "ts_ns_start": request["ts_ns_end"],
        "ts_ns_end": request["ts_ns_end"] + round(duration_ms * MILLISECOND),
    }


def build(source: Row) -> tuple[list[Row], dict[str, str]]:
    """The log's rows, and where each misrouted phrase belongs."""
    rng = Random(SEED)
    groups = (Group(**fields) for fields in source["groups"])
    made = [(row, group.belongs) for group in groups for row in requests(group, source, rng)]
    rows = [row for row, _ in made]
    invoked = [row for row in rows if row["invocation_result"]]
    others = [other_row(row, rng) for row in rng.sample(invoked, OTHER_ROWS)]
    delivered_twice = rng.sample(rows, REPEATED_ROWS)
    logged = sorted(rows + others + delivered_twice, key=lambda row: row["ts_ns_start"])
    return logged, {row["query"]: belongs for row, belongs in made if belongs}


def json_lines(rows: list[Row]) -> bytes:
    lines = (json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in rows)
    return "".join(lines).encode()


def compress(data: bytes) -> bytes:
    # Unlike gzip.compress, GzipFile writes the same header on every platform and Python version.
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="wb", mtime=0) as file:
        file.write(data)
    return buffer.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", type=Path, default=HERE.parent / "sample_logs" / "obs")
    out = parser.parse_args().out
    rows, misroutes = build(
        yaml.safe_load((HERE / "sample_phrases.yaml").read_text(encoding="utf-8"))
    )
    rotated = [row for row in rows if row["ts_ns_start"] < week_start(21)]
    out.mkdir(parents=True, exist_ok=True)
    (out / "obs-2026-W18-W20.jsonl.gz").write_bytes(compress(json_lines(rotated)))
    (out / "obs.jsonl").write_bytes(json_lines(rows[len(rotated) :]))
    with (out.parent / "misroutes.csv").open("w", encoding="utf-8", newline="") as file:
        table = [("phrase", "belongs"), *sorted(misroutes.items())]
        csv.writer(file, lineterminator="\n").writerows(table)


if __name__ == "__main__":
    main()
