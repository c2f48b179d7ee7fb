"""How each kind of router is shown a candidate, and what an agent's runs cost."""

import shutil
import sys
from pathlib import Path

import pytest

from authoring.routers import project_copy
from tests.agent_support import CRASH, Reply, install_fake_agent
from tests.support import run_cli
from tests.trial_support import (
    BETTER,
    PROGRAM,
    finished,
    improve,
    phrases,
    project_files,
    write_office,
)
from trigmine import Project, RouterError, TrigmineError

COMMAND = """
import json, sys
from router import route
for line in sys.stdin:
    print(json.dumps(route(json.loads(line)["phrase"])), flush=True)
"""


@pytest.fixture(autouse=True)
def office():
    write_office()


@pytest.mark.parametrize(
    "router", [PROGRAM, "cmd:{python} serve.py", "cmd:{python} {here}/serve.py"]
)
def test_a_program_runs_in_a_copy_of_the_project(router):
    Path("serve.py").write_text(COMMAND)
    Path("skills/pdf/SKILL.md").chmod(0o444)
    before = project_files()
    trial = improve(BETTER, router.format(python=sys.executable, here=Path.cwd()))
    assert (trial.to_dict()["moved"], project_files()) == (60, before)


def test_a_skill_that_is_linked_from_outside_is_copied_too(tmp_path_factory):
    outside = shutil.move("skills/pdf", tmp_path_factory.mktemp("outside"))
    Path("skills/pdf").symlink_to(outside)
    assert improve(BETTER, PROGRAM).to_dict()["moved"] == 60
    assert "split" not in Path(outside, "SKILL.md").read_text()


def test_large_files_are_out_of_the_routers_reach_and_a_huge_project_is_refused(monkeypatch):
    monkeypatch.setattr(project_copy, "_LARGEST_COPIED_LOG_BYTES", 2000)
    with Path("router.py").open("a") as router:
        router.write("open('logs/requests.csv', 'a').write('x,y,z')\n")
        router.write("open('index.bin', 'a').write('rebuilt')")
    Path("index.bin").write_text("x" * 3000)
    before = project_files()
    assert (improve(BETTER, PROGRAM).to_dict()["moved"], project_files()) == (60, before)
    monkeypatch.setattr(project_copy, "_MOST_FILES", 2)
    with pytest.raises(RouterError, match="smaller folder"):
        improve(BETTER, PROGRAM)


def test_a_named_function_with_a_second_parameter_is_handed_the_descriptions():
    Path("two.py").write_text(
        "def route(phrase, skills):\n"
        "    found = (name for name in skills if phrase.split()[0] in skills[name])\n"
        "    return {'skill_id': next(found, None), 'confidence': 1}"
    )
    assert finished(improve(BETTER, "python:two:route"))["verdict"] == "better"


@pytest.mark.parametrize(
    ("router", "cause"), [(None, "needs a live router"), ("http://127.0.0.1:9", "A URL cannot")]
)
def test_a_router_that_cannot_see_a_candidate_is_refused(router, cause):
    with pytest.raises(RouterError, match=cause):
        improve(BETTER, router)


@pytest.fixture
def agent(tmp_path_factory, monkeypatch):
    """Installs an agent that loads pdf for these phrases if its description mentions `split`."""

    def install(requests, *first):
        reply = Reply("pdf", if_described="split")
        script = {phrase: [*first, reply] for phrase in requests}
        return install_fake_agent(tmp_path_factory.mktemp("agent"), monkeypatch, "claude", script)

    return install


def test_an_agent_gets_the_nearest_requests_and_is_asked_again_about_each_move(agent):
    fake, costs = agent(phrases("split", 60)), []
    result = finished(
        improve(BETTER, "claude", limit=12, jobs=2, yes=lambda c: not costs.append(c))
    )
    (cost,) = costs
    assert (cost.action, "24 runs to make" in cost.plans[0]) == ("make up to 48 runs", True)
    assert (result["verdict"], result["asked"]) == ("better", 12)
    assert len(fake.calls) == 24 + 2 * result["moved"]
    assert {phrase.split()[0] for phrase in fake.phrases} >= {"split", "merge"}
    assert "about the 12 phrases nearest to pdf" in result["notes"][0]
    made = len(fake.calls)
    assert improve(BETTER, "claude", limit=12).to_dict()["verdict"] == "better"
    assert len(fake.calls) == made


def test_no_run_is_made_without_a_yes(agent):
    fake = agent([])
    result = run_cli("improve", "pdf", "--description", BETTER, "--router", "claude", "--limit", 2)
    assert (result.exit_code, "--yes" in result.stderr, fake.calls) == (2, True, [])
    assert "Never more than 8" in result.stderr


def test_retries_never_pass_the_stated_cost(agent):
    write_office(split=3, merge=0, chart=0, table=0, joke=0)
    fake = agent(phrases("split", 3), CRASH)
    result = improve(BETTER, "claude", yes=True).to_dict()
    assert (len(fake.calls), result["errors"]) == (12, {"no runs were left": 3})


def test_after_an_agent_fails_the_same_call_makes_only_the_missing_runs(
    agent, tmp_path_factory, monkeypatch
):
    write_office(split=0, merge=0, chart=0, table=0, joke=1)
    folder = tmp_path_factory.mktemp("failing")
    fake = install_fake_agent(folder, monkeypatch, "claude", {"*": [None, CRASH, CRASH, None]})
    with pytest.raises(TrigmineError, match="failed twice"):
        improve(BETTER, "claude", yes=True)
    assert improve(BETTER, "claude", yes=True).to_dict()["verdict"] == "unchanged"
    assert len(fake.calls) == 4


def test_a_description_is_tried_as_the_logs_show_it_cut(samples):
    skill = Project(logs="transcripts").workspace.skill("task-audit").description
    shown = []

    def router(phrase, descriptions):
        shown.append(descriptions["task-audit"])

    project = Project(logs="transcripts")
    result = project.improve("task-audit", f"Vets. {skill}", router).to_dict()
    assert all(len(text) < len(skill) for text in shown)
    assert {text[:5] for text in shown} == {"Vets.", skill[:5]}
    assert "cut to" in result["notes"][-1]
    assert "Rewording past the cut will not help" in result["obstacles"][0]
    shown.clear()
    result = project.improve("task-audit", f"{skill} More.", router).to_dict()
    assert (result["verdict"], "past the cut" in result["notes"][0]) == ("unchanged", True)
    assert shown == []
