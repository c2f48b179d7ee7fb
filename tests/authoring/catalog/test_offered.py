"""With --from, the catalog is what that agent offers its model."""

import json
from pathlib import Path

import pytest

from miner.errors import TrigmineError
from tests.support import press_keys, run_cli, write_log, write_skill
from trigmine import Project

CACHE = ".claude/plugins/cache/market"


def save(path, content):
    write_log(path, [content if isinstance(content, str) else json.dumps(content)])


def catalog(agent):
    return Project(from_=agent).workspace.catalog


@pytest.fixture(autouse=True)
def home(monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"):
        monkeypatch.delenv(name, raising=False)
    Path(".git").mkdir()
    return Path.home()


@pytest.mark.parametrize(
    ("agent", "file", "settings"),
    [
        (
            "claude",
            "~/.claude/settings.json",
            {"skillOverrides": {"old": "off", "new": "name-only"}},
        ),
        ("claude", ".claude/settings.local.json", {"skillOverrides": {"old": "off"}}),
        ("codex", "~/.codex/config.toml", '[[skills.config]]\nname = "old"\nenabled = false'),
        (
            "codex",
            "~/.codex/config.toml",
            '[[skills.config]]\npath = "~/.agents/skills/old/SKILL.md"\nenabled = false',
        ),
        ("gemini", "~/.gemini/settings.json", '{"skills": {"disabled": ["old",]}} // mine'),
        ("copilot", "~/.copilot/settings.json", {"disabledSkills": ["old"]}),
        ("opencode", "opencode.json", {"permission": {"skill": {"*": "deny", "n*": "allow"}}}),
        (
            "openclaw",
            "~/.openclaw/openclaw.json",
            {"skills": {"entries": {"old": {"enabled": False}}}},
        ),
    ],
)
def test_a_skill_that_is_switched_off_is_left_out(home, agent, file, settings):
    for name in ("old", "new"):
        write_skill(home / (".claude/skills" if agent == "claude" else ".agents/skills"), name)
    assert list(catalog(agent).skills) == ["new", "old"]
    save(Path(file).expanduser(), settings)
    assert list(catalog(agent).skills) == ["new"]


def test_a_setting_can_close_a_skill_to_the_model():
    write_skill(".claude/skills", "deploy")
    save(".claude/settings.json", {"skillOverrides": {"deploy": "user-invocable-only"}})
    assert not catalog("claude").skills["deploy"].is_invocable


def test_only_plugins_that_are_installed_and_enabled_here_count(home):
    for plugin in ("on", "off", "removed", "elsewhere", "here"):
        write_skill(home / CACHE / plugin / "1/skills", f"{plugin}-skill")
    write_skill(home / CACHE / "on/2/skills", "fetched-later")
    register = {
        "on@market": [{"scope": "user", "installPath": str(home / CACHE / "on/1")}],
        "off@market": [{"scope": "user"}],
        "elsewhere@market": [{"scope": "project", "projectPath": "/other"}],
        "here@market": [{"scope": "project", "projectPath": str(Path.cwd())}],
    }
    save(home / ".claude/plugins/installed_plugins.json", {"version": 2, "plugins": register})
    save(home / ".claude/settings.json", {"enabledPlugins": {"off@market": False}})
    assert list(catalog("claude").skills) == ["here-skill", "on-skill"]


def test_commands_are_skills_that_take_no_fixture():
    save(".claude/commands/git/sync.md", "# Sync the branch\n\nPull, then push.")
    write_skill("skills", "memo")
    assert catalog("claude").skills["git:sync"].description == "Sync the branch"
    assert list(catalog("codex").skills) == ["memo"]
    write_log(Path.home() / ".claude/projects/p/s.jsonl", [{"type": "summary", "leafUuid": "u"}])
    with pytest.raises(TrigmineError, match="is a command, which has no folder"):
        Project(from_="claude").init("git:sync")


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("gemini", ["top"]),
        ("copilot", ["grouped", "top"]),
        ("codex", ["grouped", "inner", "top"]),
    ],
)
def test_agents_look_to_different_depths(agent, expected):
    for path in ("top", "top/inner", "group/grouped"):
        write_skill(".agents/skills", path)
    assert list(catalog(agent).skills) == expected


def test_installed_skills_need_no_fixture_and_get_no_picks():
    write_skill(".agents/skills", "theirs", description="Plots sales figures as a chart.")
    write_skill("skills", "mine")
    save("skills-lock.json", {"version": 1, "skills": {"theirs": {"source": "acme/skills"}}})
    findings = Project().lint().findings
    assert [f.skill for f in findings if f.code == "fixture_missing"] == ["mine"]
    write_log("logs/a.csv", ["query,skill", "plot the sales figures,mine"])
    triage = Project().triage()
    card = triage.context.card_maker.logged("plot the sales figures")
    assert [pick.skill for pick in triage.tests_from(card, "theirs")] == ["mine"]
    assert [review.skill.id for review in Project().reviews()] == ["mine"]


def test_lint_does_not_pass_when_every_skill_is_installed():
    write_skill(".agents/skills", "theirs")
    save("skills-lock.json", {"version": 1, "skills": {"theirs": {"source": "acme/skills"}}})
    result = run_cli("lint")
    assert result.exit_code == 2
    assert "installed copy" in result.stderr


def test_an_agents_user_need_not_give_a_confidence_or_a_version():
    fixture = (
        write_skill("skills", "memo", positives=["Write it up"]) / "acceptance/TRIGGER_TESTS.md"
    )
    fixture.write_text(
        fixture.read_text().replace("min_confidence: 0.7\nclassifier_version: 3.0.0\n", "")
    )
    assert "classifier_version" in run_cli("lint").stdout
    said = run_cli("lint", "--from", "claude").stdout
    assert ("classifier_version" in said, "min_confidence" in said) == (False, False)


def test_an_agents_user_is_asked_for_no_setting_and_no_persona():
    write_skill("skills", "memo", defer_below=0.8, persona="office")
    write_skill("skills", "rooms", positives=["Book a room"], persona="facilities")
    first_answer = "oWrite it up\rp"
    assert "lowest confidence" in press_keys("", "init", "memo").stdout
    save("trigmine.yaml", "router: claude")
    said = press_keys(first_answer, "init", "memo").stdout
    assert "another skill (such as rooms)" in " ".join(said.split())
    assert not [word for word in ("confidence", "version", "persona") if word in said]
