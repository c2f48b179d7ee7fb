import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from miner.ranking.fit import fit_routes
from miner.ranking.likeness import Space, embedded
from miner.ranking.meaning import Lens

KEYS = ["draft the launch plan", "pay this invoice", "请帮我创建任务", "a", ""]


def space_of(keys):
    raw = embedded(keys, None)
    return Space.from_phrases(raw, keys, Lens(raw[0], raw[:0]), None)


def likeness_to(phrase):
    space = space_of(KEYS)
    return space.of_phrases([phrase], [phrase]).likeness(space.of_clusters(np.arange(5)))[0]


def test_likeness_is_graded():
    same, typo, loose, unrelated = (
        likeness_to(phrase)[0]
        for phrase in ("draft the launch plan", "draft the lanch plan", "planning", "zzz")
    )
    assert same == pytest.approx(1)
    assert same > typo > loose > unrelated == 0


def test_scripts_without_spaces_have_likeness_too():
    assert np.flatnonzero(likeness_to("创建任务吧")).tolist() == [2]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("ab é字", max_size=12), min_size=1, max_size=6))
def test_a_phrase_is_placed_where_its_cluster_is(keys):
    space = Space.from_arrays(space_of(keys).to_arrays(), None)
    stored, placed = space.of_clusters(np.arange(len(keys))), space.of_phrases(keys, keys)
    assert np.allclose(stored.likeness(stored), placed.likeness(stored))


def test_a_wrong_route_cannot_vouch_for_itself():
    things = ["march", "hanoi", "acme", "travel", "rent", "tools"]
    keys = [f"pay the invoice for {x}" for x in things] + [f"draft a plan on {x}" for x in things]
    route = np.array([1] * 5 + [2] * 7)  # the last invoice went to the planner
    fitted = fit_routes(space_of(keys), route, 3, np.full(12, 0.9))
    best = fitted["contenders"][np.arange(12), fitted["classified"].argmax(axis=1)]
    assert best.tolist() == [1] * 6 + [2] * 6


def test_clusters_beyond_the_cap_on_teachers_are_still_scored(monkeypatch):
    monkeypatch.setattr("miner.ranking.fit.MOST_TEACHERS", 6)
    keys = [f"{verb} {x}" for verb in ("invoice", "planning") for x in "abcdefghij"]
    route = np.repeat([1, 2], 10)
    fitted = fit_routes(space_of(keys), route, 3, np.full(20, 0.9))
    best = fitted["contenders"][np.arange(20), fitted["classified"].argmax(axis=1)]
    assert best.tolist() == route.tolist()
