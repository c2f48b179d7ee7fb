import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from miner.evidence.coverage import Coverage
from miner.evidence.traffic import mine
from miner.query import LogQuery
from miner.records import Expectation
from miner.store import rollup
from miner.store.cache import Cache
from miner.text.keys import keys_of
from tests.support import TRIGMINE, obs_row, obs_rows, run_cli, write_log
from tests.traffic_support import every_cluster

LOG = Path("logs/obs.jsonl")


def answer(**options):
    traffic = mine(LogQuery(("logs",), **options))
    return traffic.sources, every_cluster(traffic)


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


@pytest.mark.parametrize("pattern", ["*.parquet", "*.result", "*.table", "*"])
@pytest.mark.parametrize("damage", [lambda data: data[:9], lambda d: d.replace(b"o", b"a")])
def test_a_damaged_cache_is_rebuilt(pattern, damage):
    write_log(LOG, [*obs_rows(3, "hello world"), "{"])
    expected = answer()
    for path in filter(Path.is_file, Cache().folder.glob(pattern)):
        path.write_bytes(damage(path.read_bytes()))
    assert answer() == expected


def test_concurrent_runs_and_a_run_without_a_cache_print_the_same(samples):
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
    stale, fresh = cache.path("stale", ".result"), cache.path("fresh", ".result")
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
    covered = [Coverage(mine(LogQuery(("logs",))), rows).covered_rows for rows in edits]
    assert covered == [[0], [0, 1], [1], [0], [1], []]


def test_a_truncated_or_corrupted_result_is_not_loaded():
    cache = Cache()
    cache.save("key", ["việc", 3])
    assert cache.load("key") == ["việc", 3]
    path = cache.path("key", ".result")
    whole = path.read_bytes()
    for place in range(len(whole)):
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            path.write_bytes(damaged)
            assert cache.load("key") is None


def test_only_the_new_texts_of_a_grown_log_are_masked_and_keyed(monkeypatch):
    write_log(LOG, [obs_row("mail ann@example.com"), obs_row("plan the sprint")])
    answer()
    keyed = []
    monkeypatch.setattr(rollup, "keys_of", lambda texts: keyed.extend(texts) or keys_of(texts))
    with LOG.open("a") as log:
        log.writelines(json.dumps(obs_row(text)) + "\n" for text in ("plan the sprint", "new"))
    assert [cluster.requests for cluster in answer()[1]] == [2, 1, 1]
    assert keyed == ["new"]


def test_a_damaged_table_is_rebuilt_for_a_new_query():
    write_log(LOG, obs_rows(3, "hello world"))
    mine(LogQuery(("logs",)))
    for path in Cache().folder.glob("*.table"):
        path.write_bytes(path.read_bytes().replace(b"hello", b"hallo"))
    assert phrases() == ["hello world"]


def test_an_appended_row_may_repeat_an_earlier_one():
    write_log(LOG, [first := obs_row("first")])
    answer()
    for row, requests in [(obs_row("second"), 2), (first, 2), (obs_row("third"), 3)]:
        with LOG.open("a") as log:
            log.write(json.dumps(row) + "\n")
        assert answer() == answer(use_cache=False)
        assert answer()[0][0].requests == requests
