import pytest

from tests.support import write_skill
from tests.temper_support import ScriptedApi


@pytest.fixture
def api(monkeypatch):
    for name in ("TRIGMINE_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ScriptedApi() as server:
        yield server
        server.shutdown()


@pytest.fixture
def trees(tmp_path):
    """Where the skill `fares` keeps its trees."""
    return write_skill(tmp_path / "skills", "fares", status="draft") / "temper"
