"""`impact`: the trial of a change that is already made."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.agent_support import install_fake_agent
from tests.shop_support import commit, describe, git
from tests.support import press_keys, run_cli, run_json, write_skill
from tests.trial_support import (
    BETTER,
    PROGRAM,
    belongs,
    finished,
    improve,
    label,
    project_files,
    route,
    write_office,
)
from trigmine import Project

THRESHOLD = """
import json, sys
for line in sys.stdin:
    word = json.loads(line)["phrase"].split()[0]
    score = {"merge": 0.9, "split": 0.5}.get(word, 0)
    skill = "pdf" if score > float(sys.argv[1]) else None
    print(json.dumps({"skill_id": skill, "confidence": 1}), flush=True)
"""


@pytest.fixture(autouse=True)
def office():
    write_office()
    commit()


def impact(router=PROGRAM, **options):
    return Project().impact(router, **options)


def test_against_the_logs_in_a_terminal():
    describe("pdf", f'"{BETTER}"')
    flags = ("impact", "--router", PROGRAM, "--against", "logs")
    assert f"trigmine impact --against logs --router {PROGRAM}" in press_keys("111q", *flags).stdout
    said = " ".join(press_keys("1" * 7, *flags).stdout.split())
    assert "Better than the logged routes. 60 of 196 requests move." in said
    assert "In all, about 60 gained and 0 lost" in said
    moves = run_json(*flags)["moved"]
    assert [move["effect"] for move in moves].count("gain") == 10
    assert {(move["before"], move["after"], move["requests"]) for move in moves} == {
        (None, "pdf", 1)
    }
    assert run_cli(*flags, "-v").stdout.count('1× "split') == 60


def test_an_edit_is_compared_with_the_old_description_and_not_blamed_for_the_router():
    def unlike_the_logs(phrase, descriptions):
        return "slides" if phrase.startswith("joke") else route(phrase, descriptions)

    describe("pdf", f'"{BETTER}"')
    result = finished(impact(unlike_the_logs))
    assert (result["verdict"], result["against"], len(result["moved"])) == ("better", "HEAD", 60)
    assert len(impact(unlike_the_logs, against="logs").moved) == 140


def test_the_answers_of_improve_prove_the_same_edit_once_it_is_committed():
    label(trial := improve(BETTER, PROGRAM))
    trial.apply()
    commit()
    assert run_json("impact", "--router", PROGRAM, "--against", "HEAD~")["verdict"] == "better"


def test_a_rule_is_compared_with_its_earlier_code(monkeypatch):
    source = Path("router.py").read_text()
    Path("src").mkdir()
    Path("src/rules.py").write_text("WORD = ''")
    monkeypatch.setenv("PYTHONPATH", str(Path("src").absolute()))
    monkeypatch.syspath_prepend(Path("src").absolute())
    rule = "    if phrase.split()[0] == WORD: return {'skill_id': 'pdf', 'confidence': 1}\n    for"
    Path("router.py").write_text(f"from rules import WORD\n{source.replace('    for', rule)}")
    commit()
    git("tag", "last-month")
    Path("src/rules.py").write_text("WORD = 'joke'")
    commit()
    before = project_files()
    trial = impact(against="last-month")
    assert project_files() == before
    assert finished(trial)["verdict"] == "worse"
    Path("src/rules.py").write_text("WORD = 'split'")  # revised, so it needs fresh answers
    assert len(label(trial := impact(against="last-month"))) == 10
    assert trial.to_dict()["verdict"] == "better"


@pytest.mark.parametrize("answers", [9, None])
def test_a_rule_that_is_widened_does_not_keep_its_verdict(answers):
    write_office(split=20, joke=400)
    label(impact(belongs), most=answers)
    widened = impact(lambda phrase: belongs(phrase) or "pdf")
    assert widened.to_dict()["verdict"] == "unclear"
    assert finished(widened)["verdict"] == "worse"


def test_a_threshold_in_trigmine_yaml_is_compared_with_the_earlier_one():
    Path("serve.py").write_text(THRESHOLD)
    Path("trigmine.yaml").write_text(f"router: cmd:{sys.executable} serve.py 0.7")
    commit()
    Path("trigmine.yaml").write_text(f"router: cmd:{sys.executable} serve.py 0.3")
    assert finished(Project(allow="router").impact(against="HEAD"))["verdict"] == "better"


@pytest.mark.parametrize("router", [PROGRAM, route])
@pytest.mark.parametrize("is_committed", [True, False])
def test_skills_that_were_added_or_deleted_since(router, is_committed):
    git("tag", "before")
    shutil.rmtree("skills/sheets")
    write_skill("skills", "jester", description="Handles: joke")
    if is_committed:
        commit()
    routes = impact(router, against="before").to_dict()["routes"]
    found = [(one["before"], one["after"], one["requests"]) for one in routes]
    assert found == [(None, "jester", 80), ("sheets", None, 36)]


def test_a_link_that_was_added_since_does_not_remove_its_target():
    Path("linked").symlink_to("skills")
    commit()
    assert impact(against="HEAD~").to_dict()["verdict"] == "unchanged"


def test_a_router_that_did_not_exist_then_is_named_as_the_cause():
    shutil.copy("router.py", "newer.py")
    commit()
    said = run_cli("impact", "--router", "python:newer:route", "--against", "HEAD~").stderr
    assert "as it was at HEAD~: The router python:newer:route cannot be started" in said


def test_a_project_in_a_sub_folder_of_its_repository():
    Path("inner").mkdir()
    for name in ("skills", "logs", "router.py"):
        shutil.move(name, "inner")
    Path("inner/trigmine.yaml").write_text("skills: skills")
    commit()
    write_skill("inner/skills", "pdf", description=BETTER)
    assert len(Project("inner").impact(PROGRAM, against="HEAD").moved) == 60


def test_a_move_that_was_called_ambiguous_is_not_asked_about():
    write_office(split=2)
    press_keys("aq", "triage", "--find", "split")
    trial = impact(belongs)
    assert sorted(move.effect or "" for move in trial.moved) == ["", "ambiguous"]
    assert len(label(trial)) == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "needs a live router"),
        (("--router", PROGRAM, "--against", "nope"), "no revision 'nope'"),
        (("--router", PROGRAM, "--against", "--output=x"), "no revision"),
        (("--router", "http://127.0.0.1:9", "--against", "HEAD"), "A URL cannot"),
    ],
)
def test_a_wrong_call_is_explained(flags, cause):
    result = run_cli("impact", *flags)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_an_agent_runs_only_after_a_yes(tmp_path_factory, monkeypatch):
    fake = install_fake_agent(tmp_path_factory.mktemp("a"), monkeypatch, "claude", {"*": "slides"})
    flags = ("impact", "--router", "claude", "--limit", "2")
    assert "2 runs to make" in press_keys("n", *flags).stderr
    assert not fake.calls
    moved = run_json(*flags, "--yes")["moved"]
    assert sorted(move["phrase"] for move in moved * 2) == sorted(fake.phrases)
