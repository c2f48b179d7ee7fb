import os
import signal
from pathlib import Path

import pytest

from authoring.demo import copy_samples


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Every test starts in its own empty `tmp_path`, with a home and a cache beside it."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("TRIGMINE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    for name in ("XDG_STATE_HOME", "TRIGMINE_ALLOW", "CI"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def samples(tmp_path, monkeypatch) -> Path:
    """The demo project (skills/, logs/, trigmine.yaml), which is also the working folder."""
    project = tmp_path / "project"
    copy_samples(project)
    monkeypatch.chdir(project)
    return project


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time of packing, and parallel workers must agree on every name."""
    return argname if isinstance(val, bytes) else None


def pytest_configure():
    # The hub's client reads these when it is imported. No test finds or is offered a real model.
    os.environ |= {"HF_HUB_CACHE": os.devnull, "HF_HUB_OFFLINE": "1"}
    # A shell's background job, as in some CI, ignores SIGINT, and so would its children.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
