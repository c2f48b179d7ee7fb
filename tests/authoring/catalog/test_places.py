import subprocess
from pathlib import Path

import pytest

from authoring.catalog.places import Places, find_places
from tests.support import run_cli, run_json, write_log, write_skill
from trigmine import Project

TESTS = {"positives": ["Write it up"]}


def found(root=".", **options):
    """The folder of each skill in the catalog, by its id."""
    skills = Project(root, **options).workspace.catalog.skills
    return {name: skill.folder.relative_to(Path.cwd()).as_posix() for name, skill in skills.items()}


@pytest.mark.parametrize(
    "place", ["modules/skill", "skills", ".claude/skills", ".opencode/skill", ".qwen/skills"]
)
def test_usual_places_are_found_from_inside_a_skill(place, tmp_path):
    skill = write_skill(tmp_path / place, "a")
    (tmp_path / "logs").mkdir()
    assert find_places(skill) == Places(tmp_path, tmp_path, tmp_path / "logs", is_project=True)
    assert found(skill) == {"a": f"{place}/a"}


def test_the_search_stops_at_the_git_root(tmp_path):
    write_skill(tmp_path / "skills", "a")
    (tmp_path / "logs").mkdir()
    (tmp_path / "repo/.git").mkdir(parents=True)
    repo = tmp_path / "repo"
    assert find_places(repo / "src") == Places(repo, repo, None, is_project=True)


def test_logs_above_the_project_are_not_its_own(tmp_path):
    write_skill(tmp_path / "app/skills", "a")
    (tmp_path / "logs").mkdir()
    assert find_places(tmp_path / "app").logs is None


@pytest.mark.parametrize("start", [".", "work", ".claude"])
def test_the_home_folder_is_never_searched(start, monkeypatch):
    for place in (".claude/skills", ".agents/skills", ".qwen/skills", "downloads/kit"):
        write_skill(Path.home() / place, "a")
    for folder in (".claude/logs", "work"):
        (Path.home() / folder).mkdir()
    monkeypatch.chdir(Path.home() / start)
    assert find_places(Path.cwd()).logs is None
    assert "No skills found" in run_cli("lint").stderr


def test_a_folder_with_skills_wins_over_one_that_only_has_the_name():
    Path("skills").mkdir()
    write_skill(".claude/skills", "a")
    assert Project().workspace.skills_folder == Path.cwd() / ".claude/skills"


def test_skills_are_found_wherever_the_repository_keeps_them():
    wanted = [
        *("skills/a", ".cursor/skills/b", "c", "team/sales/d", "packages/x/skills/tests"),
        *("apps/web/.claude/skills/e", "build"),
    ]
    unwanted = ["node_modules/x/skills/f", "tests/data/g", "examples/h", "template", "_old/i"]
    for path in [*wanted, *unwanted, "clone/skills/j", "env/lib/k", "scratch/l"]:
        write_skill(".", path)
    subprocess.run(["git", "init", "-q"], check=True)
    Path("clone/.git").mkdir()
    Path("env/pyvenv.cfg").touch()
    Path(".gitignore").write_text("scratch/\n")
    assert sorted(found().values()) == sorted(wanted)
    assert found("team/sales/d") == found()


def test_a_skill_kept_once_for_each_agent_or_language_is_one_skill():
    write_skill("skills", "memo", description="Writes memos.")
    write_skill("docs/vi/skills", "memo", description="Viết bản ghi nhớ.")
    write_skill(".cursor/skills", "memo")
    assert (found(), run_json("gaps", "--logs", log())["inventory"]["skills"]) == (
        {"memo": "skills/memo"},
        ["memo"],
    )
    write_skill(".claude/skills", "memo", **TESTS)
    assert found() == {"memo": ".claude/skills/memo"}
    assert "skill_hidden" not in run_cli("lint").stdout


def log():
    return write_log("log.csv", ["query,skill", "hi,memo"])


def test_two_skills_of_one_name_with_their_own_tests_are_not_merged_in_silence():
    write_skill("web/skills", "deploy", positives=["Ship the site"])
    write_skill("api/skills", "deploy", positives=["Ship the API"])
    assert "skill_hidden" in run_cli("lint").stdout


def test_with_from_the_folders_of_other_agents_are_left_out():
    for place, name in ((".claude/skills", "a"), (".cursor/skills", "b"), ("skills", "c")):
        write_skill(place, name)
    assert list(found(from_="claude")) == ["a", "c"]
    assert list(found(from_="cursor")) == ["a", "b", "c"]
