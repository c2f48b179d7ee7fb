"""Mining a messy random log gives what a few lines of plain Python give."""

import random
from collections import Counter, defaultdict
from datetime import datetime

import pytest
from rapidfuzz.distance import Levenshtein

from miner.evidence.coverage import Coverage
from miner.evidence.traffic import mine
from miner.query import LogQuery
from miner.records import Expectation
from miner.text.keys import key_of, one_line
from miner.text.masking import Masker
from miner.text.similar import Similarity
from tests.support import obs_row, write_log
from tests.traffic_support import column

PHRASES = [
    "write the stories for the checkout requirements",
    "audit the tickets of the last sprint, and list whatever lacks acceptance criteria",
    "tạo task cho lỗi đăng nhập",
    "mail the plan\nto ann@example.com",
]
ROUTES = ["task-author", "task-audit", None]


def mistyped(text, rng):
    for _ in range(rng.randrange(3)):
        place = rng.randrange(len(text))
        text = text[:place] + rng.choice("abcdefghijklmnopqrstuvwxyz") + text[place + 1 :]
    return text


def test_counts_users_weeks_and_coverage():
    rng, masker = random.Random(0), Masker()
    requests = [
        (
            mistyped(rng.choice(PHRASES), rng),
            rng.choice(ROUTES),
            mistyped("user-of-the-router", rng),
            datetime(2026, 5, rng.randint(1, 31)),
        )
        for _ in range(3000)
    ]
    rows = [obs_row(p, route, user=user, time=str(day)) for p, route, user, day in requests]
    write_log("logs/a.jsonl", rows[:2000])
    write_log("logs/b.jsonl.gz", rows[1500:])
    counts, users, weeks = Counter(), defaultdict(set), defaultdict(set)
    for phrase, route, user, day in requests:
        if day.day >= 4:
            row = masker.mask(one_line(phrase)), route
            counts[row] += 1
            users[row].add(user)
            weeks[row].add(day.strftime("%G-W%V"))

    traffic = mine(LogQuery(("logs",), since="2026-05-04"))
    found = traffic.describe([[row] for row in column(traffic, "row")])
    assert traffic.left_out["duplicate_id"] == 500
    assert {(c.phrase, c.route): (c.requests, c.users, set(c.weeks)) for c in found} == {
        row: (count, len(users[row]), weeks[row]) for row, count in counts.items()
    }

    tests = [Expectation("task-author", phrase, True) for phrase in PHRASES[:3]]
    keys = [key_of(test.phrase) for test in tests]
    covered = set(Coverage(traffic, tests).covered_rows)
    assert [row in covered for row in range(len(found))] == [
        key_of(c.phrase) in keys
        or (
            c.route == "task-author"
            and any(
                Similarity(traffic.store.query.similarity).similar(key_of(c.phrase), key)
                for key in keys
            )
        )
        for c in found
    ]


@pytest.mark.parametrize("threshold", [0.00001, 0.5, 0.7, 0.8, 0.9, 1])
def test_close_pairs_are_all_those_at_the_threshold(threshold):
    rng = random.Random(0)
    keys = ["".join(rng.choices("ab", k=rng.choice([4, 5, 10, 10, 70]))) for _ in range(150)]
    first, second, _ = Similarity(threshold).close_pairs(keys, keys)
    assert set(zip(first.tolist(), second.tolist(), strict=True)) == {
        (a, b)
        for a, one in enumerate(keys)
        for b, other in enumerate(keys)
        if Levenshtein.normalized_similarity(one, other, score_cutoff=threshold)
    }


def test_similar_pairs_are_those_that_are_similar():
    rng = random.Random(0)
    words = ["now", "no", "no w", "not", "cfo", "cto", "plan", "plans", "việc", "viec"]
    keys = [f"write {' '.join(rng.choices(words, k=2))} brief" for _ in range(100)]
    keys += ["!??????", "!???????", "long " * 300, "long " * 300 + "a"]
    similarity = Similarity(0.8, ["cfo-brief", "cto-brief"])
    assert set(similarity.similar_pairs(keys, keys)) == {
        (a, b)
        for a, one in enumerate(keys)
        for b, other in enumerate(keys)
        if similarity.similar(one, other)
    }
