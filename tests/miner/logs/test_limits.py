import gzip
import json
import re
from pathlib import Path

import duckdb
import pytest

from miner.errors import UnreadableError
from miner.evidence.traffic import mine
from miner.logs import limits
from miner.query import LogQuery
from miner.store import segments
from tests.support import REPO, obs_row, write_log, zstd_packed

ROW = json.dumps(obs_row("plan it")).encode() + b"\n"
PACKERS = {"gzip": gzip.compress, "zstd": zstd_packed, "plain": bytes}


def source_of(data):
    write_log("logs/good", [obs_row("audit it")])
    Path("logs/tried").write_bytes(data)
    return mine(LogQuery(("logs",))).sources[1]


@pytest.mark.parametrize(
    ("packer", "filler"),
    [("gzip", b"{}\n"), ("zstd", b"\n"), ("plain", b"x\r"), ("plain", b"{},")],
)
def test_a_file_of_mostly_empty_records_is_refused(packer, filler):
    source = source_of(PACKERS[packer](ROW + filler * 2_100_000))
    assert "over 2,000,000 lines or JSON values" in source.problem
    assert source.is_incomplete


@pytest.mark.parametrize("packer", ["gzip", "zstd"])
def test_an_archive_that_expands_too_much_is_refused(packer, monkeypatch):
    assert "over 5,000,000 rows" in source_of(PACKERS[packer](ROW + b"{}\n" * 5_100_000)).problem
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED_BYTES", 2**22)
    assert "over 4 MB" in source_of(PACKERS[packer](ROW + b" " * 2**23)).problem


def test_a_parquet_file_that_expands_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED_ROWS", 50_000)
    duckdb.sql("COPY (SELECT 'q' AS query, 'a' AS skill FROM range(60000)) TO 'made.parquet'")
    assert "over 50,000 rows" in source_of(Path("made.parquet").read_bytes()).problem


SAMPLES = [
    "tables/router.csv",
    "telemetry/claude-events.jsonl",
    "chatbots/lex.jsonl",
    "obs/obs.jsonl",
]


@pytest.mark.parametrize("sample", [*SAMPLES, "transcripts/claude*"])
def test_each_kind_of_reader_stops_at_too_many_broken_lines(sample, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BROKEN_ROWS", 5)
    text = min((REPO / "sample_logs").glob(sample)).read_bytes()
    broken = b"{a" + b",a;a" * len(re.findall(b"[,;]", text.splitlines()[0])) + b",a;a\n"
    source = source_of(text + broken * 2)
    assert (source.left_out["broken_line"], source.first_bad_line) == (2, text.count(b"\n") + 1)
    assert "over 5 of its lines are broken" in source_of(text + broken * 8).problem


@pytest.mark.parametrize("sample", [*SAMPLES[1:], "telemetry/langfuse-observations.jsonl"])
def test_a_deeply_nested_line_does_not_affect_other_lines(sample):
    text = (REPO / "sample_logs" / sample).read_bytes()
    deep = b'{"a":' * 100_000 + b"1" + b"}" * 100_000 + b"\n"
    assert source_of(text + deep).requests == source_of(text).requests > 0


def test_broken_lines_are_found_among_many_rows_of_other_kinds(monkeypatch):
    monkeypatch.setattr(segments, "MANY_FIELDLESS_ROWS", 1)
    write_log("log", [obs_row("plan it"), "", {"other": 1}, "{broken", {}, "[1]"])
    (source,) = mine(LogQuery(("log",))).sources
    assert (source.left_out, source.first_bad_line) == ({"broken_line": 2, "other_kind": 2}, 4)


def test_a_multiline_cell_does_not_count_as_ragged_rows(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BROKEN_ROWS", 5)
    limits.refuse_many_ragged(write_log("log", ['"one', *["more"] * 5000, 'last",a']), ",", 2)
    with pytest.raises(UnreadableError, match="over 5 of its lines"):
        limits.refuse_many_ragged(write_log("log", ["more"] * 5000), ",", 2)
