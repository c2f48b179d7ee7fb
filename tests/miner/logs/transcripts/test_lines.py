from itertools import accumulate
from pathlib import Path

import pytest

from miner.logs.content import Content
from miner.logs.formats import adapter_named
from miner.logs.transcripts import lines
from miner.query import ReadOptions
from tests.support import REPO, run_json

FOLDERS = (REPO / "tests" / "data" / "agent-captures", REPO / "sample_logs" / "transcripts")
AGENTS = ("claude", "codex", "copilot", "gemini")
LOG, BOOKMARK = Path("log.jsonl"), Path("bookmark")


@pytest.fixture(autouse=True)
def bookmark_every_file(monkeypatch):
    monkeypatch.setattr(lines, "MIN_BOOKMARK_BYTES", 0)


def transcripts(agent):
    found = [path for folder in FOLDERS for path in sorted((folder / agent).rglob("*.jsonl"))]
    assert found
    return [path.read_bytes() for path in found]


def read(agent, data, bookmark=None, include_headless=True):
    LOG.write_bytes(data)
    options = ReadOptions(include_headless=include_headless)
    adapter = adapter_named(agent)
    reading = adapter.read(Content(LOG, LOG, bookmark=bookmark), options)
    adapter.join([reading], options)
    return reading


@pytest.mark.parametrize("agent", AGENTS)
def test_resuming_a_growing_transcript_equals_reading_it_from_the_start(agent):
    for data in transcripts(agent):
        for end in accumulate(map(len, data.splitlines(keepends=True))):
            for cut in (end - 20, end - 1, end):
                assert read(agent, data[:cut], BOOKMARK) == read(agent, data[:cut])


@pytest.mark.parametrize("agent", AGENTS)
def test_only_the_new_lines_are_parsed(agent, monkeypatch):
    data, parsed = max(transcripts(agent), key=len), []
    logs = Path("logs")
    logs.mkdir()
    (logs / LOG).write_bytes(data)
    run_json("logs", "--include-headless")
    (logs / LOG).write_bytes(data + b"\n{broken\n")
    uncached = run_json("logs", "--include-headless", "--no-cache")
    monkeypatch.setattr(lines, "parse_object", parsed.append)
    assert run_json("logs", "--include-headless") == uncached
    assert parsed == [b"{broken\n"]


def test_a_bookmark_is_ignored_once_anything_before_it_changes():
    data = transcripts("claude")[0]
    for other in (data.replace(b'"user"', b'"resu"'), data[: len(data) // 2], b"\n" + data):
        read("claude", data, BOOKMARK)
        assert read("claude", other, BOOKMARK) == read("claude", other)
    read("claude", data, BOOKMARK, include_headless=False)
    assert read("claude", data, BOOKMARK) == read("claude", data)
    for damaged in (b"", BOOKMARK.read_bytes()[:-5], BOOKMARK.read_bytes().replace(b"e", b"a")):
        BOOKMARK.write_bytes(damaged)
        assert read("claude", data, BOOKMARK) == read("claude", data)
