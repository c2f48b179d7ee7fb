import json
import os
import shutil
import socket
from pathlib import Path

import pytest

from miner.agents import CLIS


def pytest_addoption(parser):
    parser.addoption("--agent", action="append", choices=CLIS, help="default: all")


def pytest_generate_tests(metafunc):
    if "agent" in metafunc.fixturenames:
        metafunc.parametrize("agent", metafunc.config.getoption("agent", None) or CLIS)


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, tmp_path_factory, monkeypatch):
    """Unlike the default tests, these keep the sandbox's home, which holds the CLIs' settings."""
    interfaces = [name for _, name in socket.if_nameindex()]
    if "AGENT_SANDBOX" not in os.environ or interfaces != ["lo"]:
        pytest.fail("This test needs the sandbox. Run `make test-agents`.", pytrace=False)
    if "agent" in request.fixturenames:
        agent = request.getfixturevalue("agent")
        assert shutil.which(agent), f"{agent} is missing: run scripts/install_agents.sh {agent}"
    monkeypatch.setenv("TRIGMINE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.chdir(tmp_path)


class Model:
    """The sandbox's scripted model, as a test sees it."""

    def __init__(self):
        self._log = Path(os.environ["MODEL_LOG"])
        self._log.write_text("")
        self.follow([])

    def follow(self, rules):
        Path(os.environ["MODEL_RULES"]).write_text(json.dumps(rules))

    def requests(self):
        *whole_lines, _ = self._log.read_text().split("\n")
        return [json.loads(line) for line in whole_lines]


@pytest.fixture
def model(isolated):
    return Model()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working folder with the skills pdf and sheets, whose bodies the model quotes."""
    folder = tmp_path / "project"
    for name, subject in {"pdf": "PDF files", "sheets": "spreadsheets"}.items():
        skill = folder / "skills" / name
        skill.mkdir(parents=True)
        (skill / "SKILL.md").write_text(
            f"---\nname: {name}\ndescription: Works with {subject}.\n---\nSAY[{name}-body]\n"
        )
    (folder / "trigmine.yaml").write_text("skills: skills\n")
    monkeypatch.chdir(folder)
    return folder
