"""`test` opens with its failures by cause."""

from pathlib import Path

import pytest

from tests.agent_support import install_fake_agent
from tests.support import run_cli, write_skill
from trigmine import Project


def causes(router, **options):
    (found,) = Project().test(router=router, **options).to_dict()["routers"]
    return [tuple(one.values()) for one in found["causes"]]


def test_each_failure_has_one_cause():
    write_skill("skills", "me", positives=["a", "b", "c", "d", "e"], negatives=[("f", None)])
    write_skill("skills", "you")
    routes = {"a": (None, None), "b": ("you", 1), "c": ("me", 0.4), "e": ("me", 1), "f": ("me", 1)}
    assert causes(lambda p: dict(zip(("skill_id", "confidence"), routes[p], strict=True))) == [
        ("another skill", 2, ""),
        ("no route", 1, "meant for me"),
        (
            "right skill, under the confidence floor",
            1,
            "confidences reach 0.4, and min_confidence starts at 0.7",
        ),
        ("router error", 1, "the router reported: KeyError: 'd'"),
    ]


@pytest.mark.parametrize(
    ("spelling", "detail"),
    [
        ("'cuo/' + phrase", 'the router writes the right name as "cuo/NAME"'),
        ("phrase.upper()", "the router writes the right name with other case or punctuation"),
        ("'other'", "the router names a skill that the catalog lacks"),
    ],
)
def test_one_fault_in_a_large_catalog_is_named_first_and_not_listed_in_full(spelling, detail):
    for name in (f"skill-{n}" for n in range(100)):
        write_skill("skills", name, positives=[name])
    Path("router.py").write_text(
        f"def route(phrase): return {{'skill_id': {spelling}, 'confidence': 1}}"
    )
    lines = run_cli("test", "--router", "python:router:route").stdout.splitlines()
    assert lines[2:4] == ["Failures by cause", f"  100 another skill ({detail})"]
    assert "80 failures not listed. Name a SKILL, or pass --verbose." in lines
    assert run_cli("test", "-v", "--router", "python:router:route").stdout.count("got: ") == 100


def test_an_agents_failure_goes_by_its_commonest_wrong_run(tmp_path, monkeypatch):
    write_skill("skills", "me", positives=["a"])
    write_skill("skills", "you")
    install_fake_agent(tmp_path, monkeypatch, "claude", {"a": ["me", "you", "you", None]})
    found = causes("claude", runs=4, yes=True)
    assert found == [("another skill", 1, "went to you, not to me")]


@pytest.mark.parametrize("route", ["'me'", "None"])
def test_check_lists_no_layer_that_has_nothing_to_run(route):
    write_skill("skills", "me", positives=["first", "another one"], status="draft")
    Path("router.py").write_text(f"def route(p): return {{'skill_id': {route}, 'confidence': 1}}")
    said = run_cli("check", "--router", "python:router:route").stdout
    assert [name for name in ("triggers", "trees", "scenarios") if name in said] == ["triggers"]
    assert "no trees" in run_cli("check", "--only", "trees").stdout
