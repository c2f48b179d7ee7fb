import json
import os
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

from miner.evidence.coverage import Coverage
from miner.evidence.records import Expectation
from miner.mine import mine
from miner.query import LogQuery
from miner.store.array_file import read_arrays, write_arrays
from miner.store.cache import Cache
from tests.support import TRIGMINE, obs_row, obs_rows, run_cli, write_log

LOG = Path("logs/obs.jsonl")


def answer(**options):
    traffic = mine(LogQuery(("logs",), **options))
    clusters = range(len(traffic.clusters.leader))
    return traffic.sources, traffic.describe([traffic.members(cluster) for cluster in clusters])


def phrases(**options):
    return [cluster.phrase for cluster in answer(**options)[1]]


def segments():
    return set(Cache().folder.glob("*.parquet"))


def test_an_appended_file_keeps_its_first_segment():
    write_log(LOG, obs_rows(500, "first"))
    answer()
    (first,) = segments()
    with LOG.open("a") as log:
        log.write(json.dumps(obs_row("second")) + "\n")
    assert phrases() == ["first", "second"]
    (added,) = segments() - {first}
    assert added.stat().st_size < first.stat().st_size / 2


def test_a_log_cut_at_any_bytes_and_then_continued_reads_like_a_fresh_one():
    rows = [obs_row(f"việc {word}") for word in ("one", "two", "three", "four")]
    data = write_log(LOG, [rows[0], rows[1], "{broken", "", rows[0], *rows[2:]]).read_bytes()
    ends = [place for place, byte in enumerate(data) if byte == ord("\n")]
    cuts = {*random.Random(0).sample(range(ends[0], len(data)), 4), *ends[1:4], len(data)}
    for cut in sorted(cuts):
        LOG.write_bytes(data[:cut])
        assert answer() == answer(use_cache=False)


@pytest.mark.parametrize("appended", [[], [obs_row("later")]])
def test_a_rewrite_is_seen_even_with_the_old_size_and_time(appended):
    write_log(LOG, [*obs_rows(50, "same"), obs_row("aaaa"), *obs_rows(50, "same")])
    before = LOG.stat()
    assert "aaaa" in phrases()
    LOG.write_text(LOG.read_text().replace("aaaa", "bbbb") + "".join(map(json.dumps, appended)))
    os.utime(LOG, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "bbbb" in phrases()


def test_rotation_and_deletion_are_seen():
    write_log(LOG, [obs_row("old")])
    answer()
    rotated = LOG.rename("logs/obs.jsonl.1")
    write_log(LOG, [obs_row("new")])
    assert phrases() == ["new", "old"]
    rotated.unlink()
    assert phrases() == ["new"]


def test_changed_masking_rules_apply_at_once():
    write_log(LOG, [obs_row("ship project bluebird")])
    answer()
    assert "bluebird" not in phrases(mask_patterns=(("code", "bluebird"),))[0]


@pytest.mark.parametrize("pattern", ["*.parquet", "*.arrays", "*.json", "*"])
@pytest.mark.parametrize("damage", [lambda data: data[:9], lambda d: d.replace(b"o", b"a")])
def test_a_damaged_cache_is_rebuilt(pattern, damage):
    write_log(LOG, [*obs_rows(3, "hello world"), "{"])
    expected = answer()
    for path in filter(Path.is_file, Cache().folder.glob(pattern)):
        path.write_bytes(damage(path.read_bytes()))
    assert answer() == expected


def test_runs_at_once_and_without_a_cache_print_the_same(samples):
    command = [*TRIGMINE, "gaps", "--json"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") for _ in range(3)]
    assert {run.communicate()[0] for run in runs} == {
        run_cli("gaps", "--json", "--no-cache").stdout
    }


def test_a_cache_that_cannot_be_made_is_a_warning(monkeypatch):
    monkeypatch.setenv("TRIGMINE_CACHE_DIR", str(write_log(LOG, [obs_row("hello")])))
    traffic = mine(LogQuery(("logs",)))
    assert traffic.requests == 1
    assert "TRIGMINE_CACHE_DIR" in traffic.warnings[0]


def test_the_cache_is_private_and_forgets_what_is_not_used():
    cache = Cache()
    stale, fresh = cache.path("stale", ".arrays"), cache.path("fresh", ".arrays")
    stale.touch()
    fresh.touch()
    os.utime(stale, (0, 0))
    cache.prune()
    assert (stale.exists(), fresh.exists()) == (False, True)
    assert cache.folder.stat().st_mode & 0o077 == 0


def test_coverage_follows_each_edit_to_the_fixtures():
    write_log(LOG, [obs_row("plan the next sprint", "a"), obs_row("audit the old plans", "b")])
    plan = Expectation("a", "plan the next sprints", True)
    audit = Expectation("b", "audit the old plan", True)
    exact = Expectation("b", "plan the next sprint", True)
    edits = [[plan], [plan, audit], [audit], [exact], [audit], []]
    covered = [Coverage(mine(LogQuery(("logs",))), rows).covered.tolist() for rows in edits]
    assert covered == [[1, 0], [1, 1], [0, 1], [1, 0], [0, 1], [0, 0]]


def test_arrays_come_back_whole_or_not_at_all():
    path = Path("arrays")
    arrays = {"odd": np.arange(3, dtype=np.uint8), "none": np.zeros((4, 0), np.float32)}
    arrays |= {"turned": np.arange(6.0).reshape(2, 3).T, "text": np.array(["a", "việc"])}
    write_arrays(path, arrays)
    np.testing.assert_equal(read_arrays(path), arrays)
    whole = path.read_bytes()
    for place in range(len(whole)):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :],
        ):
            path.write_bytes(damaged)
            assert read_arrays(path) is None
