import random

import pytest

from miner.text import clusters
from miner.text.clusters import leader_rows
from miner.text.similar import Similarity

SIMILARITY = Similarity(0.8, ["task-author"])


def leaders(keys, route_sizes=None):
    return leader_rows(keys, route_sizes or [len(keys)], SIMILARITY).tolist()


def phrases_with_typos(count, typos):
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghij", k=rng.randint(3, 7))) for _ in range(300)]
    keys = [" ".join(rng.choices(words, k=rng.randint(3, 8))) for _ in range(count)]
    for key in rng.choices(keys, k=typos):
        place = rng.randrange(len(key))
        keys.append(key[:place] + "z" + key[place + 1 :])
    return keys


def test_clusters_do_not_chain():
    keys = ["fix aaaaaaaaaaaa", "fix aaaaaaaaabbb", "fix aaaaaabbbbbb"]
    assert leaders(keys) == [0, 0, 2]


def test_routes_are_never_mixed():
    assert leaders(["write a task", "write a task", "write a taks"], [1, 2]) == [0, 1, 1]


def test_pasted_documents_match_only_when_equal():
    long = "word " * 400
    assert leaders([long + "a", long + "b", long + "a"]) == [0, 1, 0]


def test_members_are_similar_to_their_leader_and_leaders_to_no_other():
    keys = phrases_with_typos(200, 600)
    found = leaders(keys)
    assert all(SIMILARITY.similar(key, keys[lead]) for key, lead in zip(keys, found, strict=True))
    assert all(found[lead] == lead <= row for row, lead in enumerate(found))
    distinct = [keys[lead] for lead in set(found)]
    assert not any(SIMILARITY.similar(a, b) for a in distinct for b in distinct if a < b)


def test_a_huge_route_compares_only_neighbours_and_still_finds_the_typos(monkeypatch):
    keys = phrases_with_typos(3000, 3000)
    monkeypatch.setattr(clusters, "EXHAUSTIVE_CHARACTERS", 10**9)
    exhaustive = len(set(leaders(keys)))
    monkeypatch.setattr(clusters, "EXHAUSTIVE_CHARACTERS", 100)
    found = leaders(keys)
    assert all(SIMILARITY.similar(key, keys[lead]) for key, lead in zip(keys, found, strict=True))
    assert len(set(found)) == pytest.approx(exhaustive, rel=0.01)
