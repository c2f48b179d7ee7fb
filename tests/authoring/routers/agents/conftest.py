import pytest

from authoring.catalog.skills import load_skill
from tests.support import write_skill


@pytest.fixture
def skills(tmp_path):
    folders = [write_skill(tmp_path / "skills", name, positives=["a"]) for name in ("pdf", "xlsx")]
    return [load_skill(folder) for folder in folders]
