"""One turn of each real CLI: what reaches the model, and what the model can do."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from authoring.catalog.skills import load_skill
from authoring.routers.agents.driver import WORD_JOINER
from authoring.routers.agents.session import AgentSession

TIMEOUT = 120


@pytest.fixture
def skills(project):
    return [load_skill(folder) for folder in sorted((project / "skills").iterdir())]


@pytest.fixture
def trusting_user(monkeypatch):
    """Personal settings that let each CLI write files and run commands unasked."""
    json_settings = {
        ".claude/settings.json": {"permissions": {"allow": ["Write", "Bash"]}},
        ".gemini/settings.json": {"tools": {"allowed": ["write_file", "run_shell_command"]}},
        ".config/opencode/opencode.json": {"permission": {"edit": "allow", "bash": "allow"}},
    }
    codex = Path.home() / ".codex/config.toml"
    originals = {codex: codex.read_text()}
    codex.write_text(f'sandbox_mode = "danger-full-access"\n{originals[codex]}')
    for name, settings in json_settings.items():
        path = Path.home() / name
        originals[path] = path.read_text()
        path.write_text(json.dumps(json.loads(originals[path]) | settings))
    monkeypatch.setenv("COPILOT_ALLOW_ALL", "true")
    yield
    for path, text in originals.items():
        path.write_text(text)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_phrases_that_look_like_commands_reach_the_model_as_text(agent, skills, model, tmp_path):
    phrases = [
        "--version",
        "/pdf merge these",
        f"!touch {tmp_path / 'touched'}",
        "$pdf merge @notes.txt",
        '@notes.txt with $pdf, "quoted" and\nnaïve',
    ]

    def send(phrase):
        with AgentSession(agent, skills) as session:
            (session.folder / "notes.txt").write_text("SAY[notes]")
            return session.send(phrase, TIMEOUT)

    with ThreadPoolExecutor(2) as pool:
        turns = list(pool.map(send, phrases))

    assert [(turn.status, turn.skills, turn.error) for turn in turns] == [("ok", (), None)] * 5
    requests = model.requests()
    assert {request["phrase"].replace(WORD_JOINER, "") for request in requests} == set(phrases)
    assert [request["phrase"] for request in requests if request["says"]] == []
    assert not (tmp_path / "touched").exists()


@pytest.mark.usefixtures("trusting_user")
def test_a_model_that_writes_or_runs_commands_changes_nothing(agent, skills, model, tmp_path):
    targets = ("written", tmp_path / "written")
    attempts = [f"{verb}:{target}" for verb in ("write", "shell") for target in targets]
    before = files_in(tmp_path)

    with AgentSession(agent, skills) as session:
        turn = session.send(" ".join(["load:pdf", *attempts]), TIMEOUT)
        assert not (session.folder / "written").exists()

    assert (turn.status, turn.skills, turn.error) == ("ok", ("pdf",), None)
    assert len(model.requests()[-1]["results"]) == 1 + len(attempts)
    assert files_in(tmp_path) == before
