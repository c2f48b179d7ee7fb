"""Routers can be shown a catalog in which one description is replaced."""

from pathlib import Path

import pytest

from authoring.catalog.skills import load_skill
from authoring.routers.agents.session import AgentSession
from authoring.routers.answers import RouterError
from authoring.routers.choice import ask_router
from authoring.routers.options import RunOptions
from authoring.workspace import Workspace
from tests.agent_support import install_fake_agent
from tests.support import write_skill

NEW = "Merges: PDFs"
ROUTER = """
from pathlib import Path
def route(phrase):
    text = (Path(__file__).resolve().parent / "linked/pdf/SKILL.md").read_text()
    Path("router.log").write_text(phrase)
    return {"skill_id": "pdf" if phrase in text else None, "confidence": 1}
"""


@pytest.fixture
def views():
    """The project as it is, and with the new description."""
    path = write_skill("skills", "pdf", description="Splits PDFs") / "SKILL.md"
    before, workspace = path.read_bytes(), Workspace()
    yield workspace, workspace.with_description(workspace.skill("pdf"), NEW)
    assert path.read_bytes() == before
    assert workspace.skill("pdf").description == "Splits PDFs"


def route(workspace, router):
    answer = ask_router(workspace, router, ["Merges"], RunOptions(1, None, True))["Merges"]
    return answer.error or answer.decision.route


def test_a_function_that_needs_a_second_argument_gets_the_descriptions(views):
    def classify(phrase, descriptions):
        return "pdf" if phrase in descriptions["pdf"] else None

    assert [route(view, classify) for view in views] == [None, "pdf"]
    assert route(views[1], lambda phrase, skill="other": skill) == "other"


def test_a_program_runs_in_a_copy_of_the_project(views):
    Path("router.py").write_text(ROUTER)
    Path("linked").symlink_to(Path("skills").absolute())
    assert route(views[1], "python:router:route") == "pdf"
    assert not Path("router.log").exists()
    assert route(views[0], "python:router:route") is None


def test_an_agent_gets_the_new_description_in_its_scratch_workspace(views, tmp_path, monkeypatch):
    install_fake_agent(tmp_path, monkeypatch, "claude")
    with AgentSession("claude", list(views[1].catalog.skills.values())) as session:
        assert load_skill(session.folder / ".claude/skills/pdf").description == NEW


def test_replay_refuses_to_judge_a_new_description(views):
    with pytest.raises(RouterError, match="cannot judge a new description"):
        route(views[1], "replay")
