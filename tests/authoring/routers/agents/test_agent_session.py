import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from authoring.catalog.skills import load_skill
from authoring.routers.agents.preflight import check_agent
from authoring.routers.agents.session import AgentSession, AgentSettings, settings_for
from authoring.workspace import Workspace
from miner.agents import CLIS
from miner.errors import TrigmineError
from tests.agent_support import HANG, Reply, install_fake_agent, is_gone, wait_until
from tests.support import REPO, run_json, write_skill

CAPTURES = REPO / "tests" / "data" / "agent-captures"
every_agent = pytest.mark.parametrize("agent", CLIS)


@pytest.fixture
def install(tmp_path, monkeypatch):
    return lambda *args, **options: install_fake_agent(tmp_path, monkeypatch, *args, **options)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_the_workspace_holds_flat_copies_without_the_answers(install, skills, tmp_path):
    install("claude")
    pdf = skills[0].folder
    nested = load_skill(write_skill(pdf / "more", "forms", positives=["a"]))
    write(pdf / "evals" / "workspace" / "result.json", "{}")
    write(pdf / "data" / "set.json", '[{"query": "a", "should_trigger": true}]')
    write(pdf / "data" / "sizes.json", "[]")
    write(tmp_path / "shared.md", "original")
    (pdf / "shared.md").symlink_to(tmp_path / "shared.md")
    (pdf / "loop").symlink_to(tmp_path)
    (pdf / "broken").symlink_to(tmp_path / "absent")
    with AgentSession("claude", [*skills, nested]) as session:
        place = session.folder / ".claude" / "skills"
        files = {path.relative_to(place).as_posix() for path in place.rglob("*") if path.is_file()}
        (place / "pdf" / "shared.md").write_text("changed")
        assert (session.folder / ".git" / "HEAD").is_file()
    expected = "pdf/SKILL.md pdf/shared.md pdf/data/sizes.json xlsx/SKILL.md forms/SKILL.md"
    assert files == set(expected.split())
    assert (tmp_path / "shared.md").read_text() == "original"
    assert not session.folder.parent.exists()


def test_parallel_sessions_share_nothing(install, skills, monkeypatch):
    fake = install("claude", {"*": ("pdf", "xlsx")})
    monkeypatch.setenv("GIT_DIR", "elsewhere")
    monkeypatch.setenv("CLAUDECODE", "1")

    def ask(skill):
        with AgentSession("claude", [skill]) as session:
            return session.send("hello", 30).skills

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, skills * 2)) == [("pdf",), ("xlsx",)] * 2
    assert len({Path(call["cwd"]).parent for call in fake.calls}) == 4
    assert not {"GIT_DIR", "CLAUDECODE"} & set(fake.calls[0]["env"])


@pytest.mark.parametrize(
    ("agent", "escaped"),
    [
        ("claude", "^/pdf ^@a.txt $pdf $5 a@b.co"),
        ("gemini", "^/pdf @^a.txt $pdf $5 a@^b.co"),
        ("codex", "^/pdf @a.txt $^pdf $5 a@b.co"),
        ("opencode", "^/pdf @a.txt $pdf $5 a@b.co"),
        ("copilot", "^/pdf @a.txt $pdf $5 a@b.co"),
    ],
)
def test_phrases_are_escaped_and_sent_on_stdin(agent, escaped, install, skills):
    fake = install(agent)
    sent = [escaped, "^ !ls", "--help; `id` and/or café!"]
    with AgentSession(agent, skills) as session:
        for phrase in sent:
            assert session.send(phrase.replace("^", ""), 30).status == "ok"
    assert [call["stdin"].replace("\N{WORD JOINER}", "^") for call in fake.calls] == sent
    assert len({tuple(call["argv"]) for call in fake.calls}) == 1


@pytest.mark.parametrize(("timeout", "status"), [(0.8, "timeout"), (60, "error")])
def test_a_timeout_or_a_cancel_ends_the_whole_tree(timeout, status, install, skills):
    fake = install("codex", {"*": HANG})
    with AgentSession("codex", skills) as session, ThreadPoolExecutor() as pool:
        turn = pool.submit(session.send, "hello", timeout)
        wait_until(lambda: fake.calls)
        if status == "error":
            session.cancel()
        assert turn.result().status == status
    wait_until(lambda: is_gone(fake.calls[0]["pid"]) and is_gone(fake.calls[0]["child"]))


def test_a_skill_is_reported_by_its_folder_not_its_declared_name(install, tmp_path):
    folder = write_skill(tmp_path, "pdf").rename(tmp_path / "documents")
    install("gemini", {"*": Reply(raw=(CAPTURES / "gemini/stream/activating.jsonl").read_text())})
    with AgentSession("gemini", [load_skill(folder)]) as session:
        assert session.send("hello", 30).skills == ("documents",)


def test_claude_keeps_the_login_but_no_other_user_setting(install, skills):
    install("claude")
    own = {"apiKeyHelper": "get-key", "env": {"AWS_REGION": "here"}, "permissions": {"allow": []}}
    write(Path.home() / ".claude" / "settings.json", json.dumps(own))
    with AgentSession("claude", skills) as session:
        _, environment = session.interactive_command()
        settings = json.loads((session.folder.parent / "settings.json").read_text())
    assert (environment["AWS_REGION"], environment["HOME"]) == ("here", str(Path.home()))
    assert set(settings) == {"apiKeyHelper", "disableAllHooks", "disableSkillShellExecution"}


@pytest.mark.parametrize(
    ("agent", "path", "text", "expected"),
    [
        ("codex", ".codex/config.toml", '[mcp_servers."a.b"]', '{"a.b"={enabled=false}}'),
        ("copilot", ".copilot/mcp-config.json", '{"mcpServers": {"a": {}, // b\n}}', "server=a"),
    ],
)
def test_the_users_mcp_servers_are_turned_off(agent, path, text, expected, install):
    install(agent)
    write(Path.home() / path, text)
    with AgentSession(agent, []) as session:
        assert any(word.endswith(expected) for word in session.interactive_command()[0])


def test_the_model_comes_from_the_option_or_the_config(install, tmp_path):
    fake = install("claude")
    write(tmp_path / "trigmine.yaml", "models: {claude: small}")
    assert settings_for(Workspace(), "claude", "large").model == "large"
    assert settings_for(Workspace(), "codex", None).model is None
    with AgentSession("claude", [], settings_for(Workspace(), "claude", None)) as session:
        session.send("hello", 30)
    assert "--model=small" in fake.calls[0]["argv"]
    write(tmp_path / "trigmine.yaml", "models: {clod: small}")
    with pytest.raises(TrigmineError, match="unknown agent 'clod'"):
        Workspace()


@every_agent
def test_preflight_requires_the_wanted_skills_and_makes_no_model_call(agent, install, skills):
    fake = install(agent, unlisted=["xlsx"])
    found = check_agent(agent, skills, skills[:1], AgentSettings())
    assert (found.version, fake.calls) == ("1.2.3", [])
    assert not [warning for warning in found.warnings if "pdf" in warning]
    with pytest.raises(TrigmineError, match="does not see the skill xlsx"):
        check_agent(agent, skills, skills, AgentSettings())


@every_agent
def test_a_personal_skill_of_the_same_name_is_a_warning(agent, install, skills):
    install(agent, personal=["pdf"])
    write_skill(Path.home() / ".claude" / "skills", "pdf")
    warnings = check_agent(agent, skills, skills, AgentSettings()).warnings
    assert sum("overrides" in warning for warning in warnings) == 1


def test_codex_without_descriptions_is_a_warning(install):
    install("codex")
    text = "- `r1` = `/p/skills`\n- pdf: (file: r1/pdf/SKILL.md)\n- b: A (file: c) (file: r1/b)"
    with AgentSession("codex", []) as session:
        listed = session.driver.read_listing(json.dumps([{"content": [{"text": text}]}]))
        assert [skill.path for skill in listed] == ["/p/skills/pdf/SKILL.md", "/p/skills/b"]
        assert "no room for some" in session.driver.warnings(listed)[0]


def test_a_missing_cli_says_how_to_install_it(install, skills):
    install("claude")
    with pytest.raises(TrigmineError, match="npm install -g @openai/codex"):
        check_agent("codex", skills, skills, AgentSettings())


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "copilot"])
def test_saved_transcripts_of_our_own_runs_are_not_mined(agent, install, tmp_path):
    install(agent)
    with AgentSession(agent, []) as session:
        folder = session.folder
    run = json.loads((CAPTURES / agent / "expected.json").read_text())["prompts"][0]
    real = shutil.copy(CAPTURES / agent / run["transcript"], tmp_path / "real.jsonl")
    own = tmp_path / (folder.name if agent == "gemini" else "own") / "session.jsonl"
    write(own, real.read_text().replace('"/proj"', json.dumps(str(folder))))
    assert run_json("logs", "--include-headless", "--logs", real)["requests"] == 1
    summary = run_json("logs", "--include-headless", "--logs", own)
    assert (summary["requests"], summary["left_out"]["trigmine_run"]) == (0, 1)
