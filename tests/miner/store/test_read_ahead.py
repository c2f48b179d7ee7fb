import shutil
import sys
import time
from pathlib import Path

import psutil
import pytest

from miner.logs.discover import LogFile
from miner.mine import mine
from miner.query import LogQuery, ReadOptions
from miner.store import intake, read_ahead
from miner.store.cache import Cache
from miner.store.database import connect
from miner.store.ingest import Ingester
from tests.support import REPO


def answer(**options):
    traffic = mine(LogQuery(("logs",), **options))
    return traffic.sources, list(traffic.rows.phrase), traffic.rows.requests.tolist()


@pytest.fixture
def alone(monkeypatch):
    """The answer without helpers. From here on, any files are worth one."""
    shutil.copytree(REPO / "sample_logs/transcripts", "logs")
    found = answer(use_cache=False)
    monkeypatch.setattr(read_ahead, "WORTH_A_HELPER", 1)
    monkeypatch.setattr(intake, "threads_of", lambda db: 3)
    return found


def test_what_helpers_read_gives_the_same_answer(alone):
    Path("miner.py").write_text("raise SystemExit")
    files = [LogFile.at(path.resolve()) for path in sorted(Path("logs").iterdir())]
    cache, options = Cache(), ReadOptions()
    ingester = Ingester(connect(cache.folder), cache, options)
    with read_ahead.reading_ahead(files, cache, options, cores=3):
        deadline = time.monotonic() + 60
        while not all(map(ingester.has_met, files)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
    assert answer() == alone
    assert len(list(cache.folder.glob("*.json"))) == len(files)


def test_no_helper_outlives_the_run(alone):
    before = set(psutil.Process().children())
    assert answer() == alone
    assert set(psutil.Process().children()) <= before


def test_the_run_reads_what_helpers_could_not(alone, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert answer() == alone
