"""Which of an agent's conversations count, and what each says about a skill."""

from pathlib import Path

import pytest

from tests.miner.logs.transcripts.test_transcript_readers import skill_call, user
from tests.shop_support import TESTS, commit, git, write_shop_project
from tests.support import run_cli, run_json, write_log
from trigmine import Project, TrigmineError

OURS, THEIRS, MONEY = "refund the blue kettle", "draft the layoff memo", "I want my money back"


def write_conversation(name, folder, *rows):
    rows = [row | {"cwd": str(folder), "sessionId": name} for row in rows]
    return write_log(Path.home() / f".claude/projects/{name}/{name}.jsonl", rows)


def phrases(**options):
    return set(Project(from_="claude", **options).requests().phrase)


@pytest.fixture
def two_projects():
    write_conversation("ours", Path.cwd() / "src", user(OURS))
    return write_conversation(
        "theirs", Path.cwd().with_name(f"{Path.cwd().name}-client"), user(THEIRS)
    )


@pytest.mark.parametrize("make", [write_shop_project, commit, Path("trigmine.yaml").touch])
def test_a_project_reads_only_its_own_conversations_and_says_so(two_projects, make):
    make()
    assert phrases() == {OURS}
    assert "Left out 1 request from other projects" in run_cli("logs", "--from", "claude").stderr
    assert phrases(all_projects=True) == {OURS, THEIRS}


def test_a_worktree_is_the_same_project(two_projects, tmp_path_factory):
    commit()
    git("worktree", "add", str(tree := tmp_path_factory.mktemp("trees") / "fix"))
    write_conversation("tree", tree, user(MONEY))
    assert phrases() == {OURS, MONEY}


def test_outside_a_project_all_conversations_are_read(two_projects, monkeypatch):
    assert phrases() == {OURS, THEIRS}
    monkeypatch.chdir(Path.home())
    commit()
    assert phrases() == {OURS, THEIRS}


def test_a_named_transcript_is_read_unless_project_is_given(two_projects):
    write_shop_project()
    assert set(Project(logs=[two_projects]).requests().phrase) == {THEIRS}
    assert Project(logs=[two_projects], project=True).requests().empty


def test_a_cloned_file_cannot_ask_for_all_projects(two_projects):
    Path("trigmine.yaml").write_text("all_projects: true\n")
    with pytest.raises(TrigmineError, match="--allow all_projects"):
        phrases()
    assert phrases(allow="all_projects") == {OURS, THEIRS}


@pytest.mark.parametrize("fresh", [0, 1])
def test_a_request_for_an_already_loaded_skill_is_not_a_miss_or_a_failed_test(fresh):
    write_shop_project()
    for name in "abc":
        opening = [user(TESTS["refund"][0]), skill_call("refund")]
        write_conversation(
            name, Path.cwd(), *opening, user(MONEY), user("refund my last order too, please")
        )
    if fresh:
        write_conversation("fresh", Path.cwd(), user(MONEY))
    project = Project(from_="claude")
    misroutes = run_json("gaps", "--from", "claude")["misroutes"]
    assert [m["requests"] for m in misroutes] == [1] * fresh
    assert run_cli("test", "refund", "--from", "claude").exit_code == fresh
    assert not [card for card in project.triage().cards(10) if "refund" in card.guesses]
