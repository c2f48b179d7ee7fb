import gzip
import json
from pathlib import Path

import pytest

from miner.errors import LogError, NoLogsError, TrigmineError
from miner.evidence.traffic import mine
from miner.query import LogQuery
from tests.support import obs_row, obs_rows, write_log
from tests.traffic_support import column


def mined(rows, **options):
    return mine(LogQuery((str(write_log("obs.jsonl", rows)),), **options))


def pick(skill, confidence):
    return {"skill_name": f"{skill}@2.0", "confidence": confidence, "rationale": "because"}


@pytest.mark.parametrize(
    ("fields", "route", "confidence", "runner_up"),
    [
        ({}, "a", 0.6, "b"),
        ({"path_taken": "defer"}, None, None, "a"),
        ({"llm_pick": pick("b", 0.8)}, "b", 0.8, "a"),
        ({"llm_pick": pick("c", 0.8), "invocation_result": {"skill_name": "b"}}, "b", 0.5, "a"),
    ],
)
def test_the_route_is_the_invoked_skill_else_the_pick_else_the_best_score(
    fields, route, confidence, runner_up
):
    traffic = mined([obs_row("do it", "a", confidence=0.6, runners_up=[("b", 0.5)], **fields)])
    (cluster,) = traffic.find("do it")
    assert (cluster.route, cluster.confidence) == (route, confidence)
    assert column(traffic, "runner_up") == [runner_up]


def test_every_row_is_a_request_or_has_a_reason():
    repeated = obs_row("twice")
    rows = [repeated, "", repeated, '{"kind": "cuo.other"}', '{"query": "cut', "[1]", '{"a": 1}']
    rows += [obs_row(" \u00a0"), obs_row("x" * 100_001), obs_row("elsewhere", tenant="other")]
    rows += [obs_row("old", time="2025-01-01"), obs_row("timeless", ts_ns_start=None)]
    traffic = mined(rows, tenant="acme", since="2026-01-01")
    (source,) = traffic.sources
    assert (source.rows, source.requests, source.first_bad_line) == (11, 1, 5)
    assert traffic.left_out == {
        "broken_line": 2,
        "duplicate_id": 1,
        "empty_phrase": 1,
        "no_time": 1,
        "other_kind": 2,
        "other_tenant": 1,
        "outside_window": 1,
        "phrase_too_long": 1,
    }
    assert "obs.jsonl:5: " in traffic.warnings[0]


@pytest.mark.parametrize(
    ("window", "days"),
    [
        ({"since": "2026-05-04"}, ["04", "10", "11"]),
        ({"until": "2026-05-04"}, ["03", "04"]),
        ({"since": "2026-W19", "until": "2026-W19"}, ["04", "10"]),
        ({"since": "1d"}, ["10", "11"]),
        ({"until": "7d"}, ["03", "04"]),
        ({"since": "2026-05-11T06:00+07:00"}, ["10", "11"]),
    ],
)
def test_windows_include_their_last_day_or_week(window, days):
    rows = [obs_row(day, time=f"2026-05-{day}T23:59:59") for day in ("03", "04", "10", "11")]
    assert column(mined(rows, **window), "phrase") == days


@pytest.mark.parametrize("window", [{"since": "May"}, {"since": "2026-W60"}, {"until": "3"}])
def test_a_bad_time_shows_the_accepted_formats(window):
    with pytest.raises(TrigmineError, match="2026-W18"):
        mined([obs_row("a")], **window)


def test_an_empty_window_says_what_the_logs_hold():
    assert "2026-05-04 to 2026-05-04" in mined([obs_row("a")], since="2030-01-01").warnings[0]
    assert "the logs name acme" in mined([obs_row("a")], tenant="o'brien").warnings[0]


def test_phrases_that_are_equal_once_masked_merge_and_keep_all_their_users():
    rows = [obs_row(f"mail\n{name}@example.com", user=name) for name in ("ann", "bob")]
    (cluster,) = mined(rows).find("mail [REDACTED-EMAIL]")
    assert (cluster.requests, cluster.users, cluster.weeks) == (2, 2, ("2026-W19",))


def test_files_folders_and_globs_read_each_file_once():
    write_log("logs/q=hive/a[1].jsonl", [obs_row("bracket", request_id=None)])
    write_log("logs/q=hive/a1.jsonl", [obs_row("plain")])
    write_log("logs/it's.jsonl.gz", [obs_row("packed")]).rename("logs/it's.jsonl.gz.1")
    assert column(mine(LogQuery(("logs/q=hive/a[1].jsonl",))), "phrase") == ["bracket"]
    assert mine(LogQuery(("logs/**/*.jsonl",))).requests == 2
    assert mine(LogQuery(("logs", "logs/*"))).requests == 3


def test_one_bad_file_does_not_stop_the_rest():
    write_log("logs/good.jsonl", [obs_row("fine")])
    Path("logs/noise.bin").write_bytes(bytes(range(256)))
    traffic = mine(LogQuery(("logs",)))
    assert traffic.requests == 1
    assert "noise.bin" in traffic.warnings[0]
    with pytest.raises(LogError, match=r"noise\.bin"):
        mine(LogQuery(("logs/noise.bin",)))
    with pytest.raises(NoLogsError, match="nowhere"):
        mine(LogQuery(("nowhere",)))


def test_a_cut_off_archive_gives_its_first_part_and_a_warning():
    packed = gzip.compress("\n".join(map(json.dumps, obs_rows(2000, "hello"))).encode())
    Path("obs.gz").write_bytes(packed[: len(packed) // 2])
    traffic = mine(LogQuery(("obs.gz",)))
    assert 0 < traffic.requests < 2000
    assert "cut off" in traffic.warnings[0]


def test_a_line_of_forty_megabytes_is_read():
    assert mined([obs_row("small"), obs_row("large", image="x" * 40_000_000)]).requests == 2


def test_texts_whose_duckdb_hashes_collide_stay_apart():
    first, second = "when wav toyota created", "when was toyotakcreated"
    rows = [obs_row(text, request_id=text, user=text) for text in (first, second)]
    traffic = mined(rows)
    assert (traffic.requests, sorted(column(traffic, "phrase"))) == (2, [second, first])
    assert column(traffic, "requests") == [1, 1]
    assert traffic.describe([[0, 1]])[0].users == 2


def test_an_error_that_quotes_a_file_obeys_the_users_masks():
    Path("bare.csv").write_text("ship bluebird,planner\nship it,planner\n")
    with pytest.raises(LogError, match=r"ship \[REDACTED-CODE\]"):
        mine(LogQuery(("bare.csv",), mask_patterns=(("code", "bluebird"),)))
