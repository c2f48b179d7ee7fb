"""Catalogs as they are published and installed."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support import REPO, obs_row, run_cli, run_json, write_log, write_skill
from trigmine import Project

FAULTS = REPO / "tests/data/faults"
PHRASES = {"positives": ["Pair my account"], "negatives": [("Lunch?", None)]}


def copy_project(fault):
    shutil.copytree(FAULTS / fault, ".", dirs_exist_ok=True)


def write_json(path, fields):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(fields))


def ids(**options):
    return list(Project(**options).workspace.catalog.skills)


def requests(*options):
    return {s["skill"]: s["requests"] for s in run_json("gaps", *options)["skills"]}


def test_curated_and_experimental_folders_are_checked():
    copy_project("catalog-layout-not-found")
    assert run_json("lint")["skills"] == 2


def test_a_request_counts_under_the_skill_whose_name_it_carries():
    copy_project("name-differs-from-folder")
    assert requests() == {"postgres": 1}
    assert run_json("gaps", "postgres-table-design")["requests"] == 1


@pytest.mark.parametrize("config", ["skills: plugins", "{}"])
def test_two_plugins_may_each_have_a_skill_of_one_name(config):
    copy_project("plugin-skills-with-one-name")
    Path("trigmine.yaml").write_text(config)
    result = run_cli("test", "--json")
    tested = {skill["skill_id"]: skill for skill in json.loads(result.stdout)["skills"]}
    assert list(tested) == ["chat:access", "mail:access"]
    assert tested["chat:access"]["passed"]
    assert (result.exit_code, result.stderr) == (0, "")
    assert "skill_id is" not in run_cli("test").stdout
    assert run_json("lint")["errors"] == 0
    assert run_json("gaps", "chat:access")["untested"] == 0

    assert "chat:access or mail:access" in run_cli("add", "access", "--positive", "Hi").stderr
    run_json("add", "mail:access", "--negative", "Invite the bot", "--to", "chat:access")
    assert (
        "Invite the bot"
        in Path("plugins/mail/skills/access/acceptance/TRIGGER_TESTS.md").read_text()
    )


def test_a_bare_target_means_the_skill_of_the_same_plugin():
    for plugin in ("chat", "mail"):
        write_skill(f"plugins/{plugin}/skills", "access")
    write_skill("plugins/mail/skills", "send", negatives=[("Let Dana in", "access")])
    assert [row.target for row in Project().workspace.catalog.expectations()] == ["mail:access"]


def test_a_marketplace_names_its_plugins_and_their_folders():
    listed = [
        {"name": "office", "source": "./", "skills": ["./skills/pdf"]},
        {"name": "extra", "source": "./tools/x"},
        {"name": "far", "source": {"repo": "a/b"}},
        {"name": "out", "source": "../elsewhere"},
    ]
    write_json(".claude-plugin/marketplace.json", {"plugins": listed})
    write_skill("skills", "pdf")
    write_skill("tools/x/skills", "pdf")
    assert ids() == ["extra:pdf", "office:pdf"]


def test_a_repository_may_be_one_skill_under_any_name(monkeypatch):
    folder = write_skill(".", "memo", **PHRASES).rename("clone")
    (folder / ".git").mkdir()
    write_skill(folder / "venv", "other")
    monkeypatch.chdir(folder / "acceptance")
    report = Project().lint("memo")
    assert ids() == ["clone"]
    assert not {"name_invalid", "skill_id_invalid"} & {f.code for f in report.findings}


def test_a_lower_case_skill_file_is_a_skill_unless_it_is_only_a_page():
    folder = write_skill("skills", "memo", description="Writes memos.")
    (folder / "SKILL.md").rename(folder / "skill.md")
    (folder / "docs").mkdir()
    (folder / "docs/skill.md").write_text("# What a skill is\n")
    (skill,) = Project().workspace.catalog.skills.values()
    assert skill.description == "Writes memos."


@pytest.fixture
def home(monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"):
        monkeypatch.delenv(name, raising=False)
    return Path.home()


@pytest.mark.parametrize(
    ("agent", "personal", "plugin"),
    [
        ("claude", ".claude/skills", ".claude/plugins/cache/market/kit/1.0/skills"),
        ("codex", ".agents/skills", ".codex/plugins/cache/market/kit/1.0/skills"),
        ("gemini", ".gemini/skills", ".gemini/extensions/kit/skills"),
        ("copilot", ".copilot/skills", ".copilot/installed-plugins/market/kit/skills"),
        ("opencode", ".config/opencode/skill", None),
    ],
)
def test_an_agents_own_skills_count_only_with_from(home, agent, personal, plugin):
    write_skill("skills", "own")
    write_skill(home / personal, "own")
    write_skill(home / personal, "mine")
    if plugin:
        write_skill(home / plugin, "mine")
    assert ids() == ["own"]
    assert ids(from_=agent) == [*(["kit:mine"] if plugin else []), "mine", "own"]
    assert Project(from_=agent).lint().skills == 1
    assert not Project(from_=agent).workspace.skill("own").is_from_agent


def test_gaps_from_an_agent_works_in_a_folder_with_nothing_in_it(home):
    log = home / ".claude/projects/p/s.jsonl"
    log.parent.mkdir(parents=True)
    shutil.copy(FAULTS / "name-differs-from-folder/logs/s.jsonl", log)
    assert requests("--from", "claude") == {"db:postgres-table-design": 1}
    write_skill(home / ".claude/plugins/cache/market/db/1/skills", "postgres-table-design")
    assert requests("--from", "claude") == {"postgres-table-design": 1}


def test_only_the_current_version_counts_and_writing_into_it_is_warned_of(home):
    plugin = home / ".claude/plugins/cache/market/kit"
    current = write_skill(plugin / "a1/skills", "memo", **PHRASES)
    os.utime(plugin / "a1", (1, 1))
    write_skill(plugin / "b2/skills", "gone")
    (plugin / "b2/.orphaned_at").touch()
    assert ids(from_="claude") == ["memo"]
    result = run_cli("add", current, "--positive", "Write this up for the board")
    assert result.exit_code == 0
    assert "its next update will lose" in " ".join(result.stderr.split())


def test_a_duplicate_name_is_mentioned_only_by_commands_about_that_skill():
    for place in ("skills/x", "skills/y"):
        write_skill(place, "twin")
    write_skill("skills", "memo", **PHRASES)
    write_log("logs/a.jsonl", [obs_row("Pair my account", "memo")])
    for command in ("gaps", "test", "suggest"):
        assert "is also used by" not in run_cli(command, "memo").stderr
    assert "is also used by" in run_cli("gaps", "twin").stderr


def test_a_request_for_another_plugins_skill_of_the_same_name_is_counted_separately():
    write_skill("plugins/chat/skills", "access")
    write_log("logs/a.jsonl", [obs_row("a", "mail:access"), obs_row("b", "chat:access")])
    assert requests() == {"access": 1, "mail:access": 1}


def test_a_router_may_answer_with_any_name_of_a_skill():
    write_skill("plugins/db/skills", "postgres", positives=["Design a table"])
    Path("plugins/db/skills/postgres/SKILL.md").write_text("---\nname: tables\n---\n")
    write_skill("plugins/db/skills", "backup", negatives=[("Design a table", "tables")])
    for name in ("tables", "db:tables", "db:postgres"):
        assert Project().test(router=lambda phrase, name=name: name).passed
    assert not Project().test(router=lambda phrase: "other:tables").passed


def test_routing_to_the_projects_skill_does_not_pass_a_plugin_skill_of_the_same_name():
    write_skill("skills", "memo")
    write_skill("plugins/kit/skills", "memo", positives=["Write it up"])
    assert not Project().test("kit:memo", router=lambda phrase: "memo").passed


def test_exported_sets_of_skills_with_the_same_name_are_found_again():
    for plugin in ("chat", "mail"):
        write_skill(f"plugins/{plugin}/skills", "access", positives=[f"Pair my {plugin}"])
    Project().export(to="trigger-evals", output="tests/evals/triggers")
    workspace = Project().workspace
    (found,) = workspace.trigger_sets(workspace.skill("mail:access"))
    assert (found.path.name, found.queries[0].phrase) == ("mail-access.json", "Pair my mail")
