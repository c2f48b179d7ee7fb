import gzip
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from miner.database import connect
from miner.logs.discover import find_logs
from miner.query import LogQuery, ReadOptions
from miner.store import ingest
from miner.store.cache import Cache
from tests.support import REPO, obs_row

CSV = "query,skill,score,date\n"


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    return connect(tmp_path_factory.mktemp("spill"))


def write(files):
    for name, data in files.items():
        path = Path("logs", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)


def read_logs(db, place="logs", *, persistent=True, **mapping):
    query = LogQuery((place,), reading=ReadOptions(tuple(mapping.items())))
    files = find_logs([place])
    return ingest.ingest_all(db, files, query, Cache(files, persistent=persistent), lambda *_: None)


def rows_of(db, ingested, columns="*"):
    scans = " UNION ALL ".join(row_set.scan for row_set in ingested.row_sets)
    rows = db.execute(f"SELECT {columns} FROM ({scans}) ORDER BY source, phrase").fetchall()
    assert len(rows) == sum(row_set.rows for row_set in ingested.row_sets)
    return rows


def facts_of(ingested):
    return [(g.format, g.problem, g.left_out, g.first_bad_line, g.mapping) for g in ingested.logs]


def lines(*rows):
    return "".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows)


def parquet(db, select):
    db.execute(f"COPY ({select}) TO 'made' (FORMAT parquet)")
    return Path("made").read_bytes()


def stored():
    return list(Cache().folder.glob("*.parquet"))


TOGETHER = {
    "csv": lambda db: [
        CSV + 'one,a,0.5,2026-05-01\n\n"two\nlines, ""quoted""",b,x,soon\n,,,\n',
        ("Title\n" + CSV + 'a 5" screen,a,0.1,\n,a,,\n' + CSV + "Total,,,").replace("\n", "\r\n"),
        CSV + "percent,a,80,\n",
        CSV + "day first,a,,13/05/2026\nalso,a,,04/05/2026\n",
        CSV + "either,a,,04/05/2026\n",
        CSV + "fine,a,,\ntoo,many,cells,in,it\n",
        CSV + '"open,a,,\nnext,b,,\n',
        CSV,
        gzip.compress(f"{CSV}packed,a,,\n".encode()),
        *["id\tquery\tskill\n1\tsame\ta\n"] * 2,
    ],
    "json": lambda db: [
        lines({"query": "one", "skill": "a"}, "", "{broken", {}),
        lines("{broken", {"query": "two", "skill": "b"}),
        lines({"query": "three", "skill": "b", "score": 0.5}),
        lines({"no": "phrase"}),
        *[json.dumps([{"query": "listed", "skill": "a"}, {}])] * 2,
        lines(obs_row("four"), {"kind": "other"}, "{broken"),
        lines("", obs_row("five"), "[1]"),
    ],
    "parquet": lambda db: [
        *(parquet(db, f"SELECT 'q{n}' AS query, 'a' AS skill") for n in range(2)),
        parquet(db, "SELECT 'list' AS query, ['a', 'b'] AS skill"),
        parquet(db, "SELECT 'more' AS query, 'a' AS skill, 0.5 AS score, 7 AS file_index"),
        b"PAR1 and no more",
    ],
}


@pytest.mark.parametrize("kind", TOGETHER)
def test_files_read_together_are_read_as_each_is_alone(db, kind):
    write({f"{n:02}": data for n, data in enumerate(TOGETHER[kind](db))})
    together = read_logs(db)
    assert len(stored()) < sum(log.is_table for log in together.logs)
    alone = [read_logs(db, str(path), persistent=False) for path in sorted(Path("logs").iterdir())]
    assert facts_of(together) == [facts_of(one)[0] for one in alone]
    assert rows_of(db, together) == [
        row for one in alone if one.logs[0].is_table for row in rows_of(db, one)
    ]


def test_each_of_many_files_reports_its_own_broken_line(db):
    row = {"query": "q", "skill": "a"}
    write({f"{n:03}": lines(*[row] * (1 + n % 7), "{broken", row) for n in range(200)})
    assert [log.first_bad_line for log in read_logs(db).logs] == [2 + n % 7 for n in range(200)]


def test_many_small_files_are_one_row_set_that_is_updated_on_each_change(db):
    write({f"{n:02}": f"{CSV}q{n},a,,\n" for n in range(20)})
    first = read_logs(db)
    assert len(first.row_sets) == len(stored()) == 1
    assert read_logs(db).row_sets == first.row_sets
    write({"00": f"{CSV}changed,a,,\n", "01": f"{CSV}q1,a,,\nq1 again,a,,\n"})
    Path("logs/02").unlink()
    second = read_logs(db)
    assert second.row_sets[0].name != first.row_sets[0].name
    assert rows_of(db, second) == rows_of(db, read_logs(db, persistent=False))


def test_appended_lines_are_a_new_row_set_and_nothing_old_is_hashed_twice(db):
    rows = obs_row("one"), obs_row("two")
    write({"obs": lines(rows[0])})
    (first,), (segment,) = read_logs(db).row_sets, stored()
    write({"obs": lines(*rows)})
    # Only hashing could reveal damage that keeps the size and the modified time.
    intact, before = segment.read_bytes(), segment.stat()
    damaged = intact.replace(b"one", b"eno")
    segment.write_bytes(damaged)
    os.utime(segment, ns=(before.st_atime_ns, before.st_mtime_ns))
    old, new = read_logs(db).row_sets
    assert (old, new.rows) == (first, 1)
    segment.write_bytes(intact)  # with a new modified time, as after the cache was copied
    assert read_logs(db).row_sets == [old, new]
    segment.write_bytes(damaged)
    assert old not in read_logs(db).row_sets


MAY_14 = 1_778_716_800 * 10**9


@pytest.mark.parametrize(
    "table",
    [
        lambda db: "query\nq\n",
        lambda db: "query,score\nq,0.5\n",
        lambda db: lines({"query": "q"}),
        lambda db: parquet(db, "SELECT 'q' AS query"),
    ],
)
def test_partition_folders_are_columns(db, table):
    routes = ("office%3Apdf", "__HIVE_DEFAULT_PARTITION__")
    write({f"day=2026-05-14/tenant=a%2Fb's/route={route}/part-0": table(db) for route in routes})
    assert rows_of(db, read_logs(db), "phrase, routes, tenant, time") == [
        ("q", route, "a/b's", MAY_14) for route in ("", "office:pdf")
    ]


def test_a_column_of_the_file_wins_over_a_folder(db):
    folder = "user=far/above/route=x/Tenant=x/org=o/year=2026/month=5/day=14"
    write({f"{folder}/part": "query,skill,tenant\nq,a,own\n"})
    assert rows_of(db, read_logs(db), 'routes, tenant, "user", time') == [
        ("a", "own", None, MAY_14)
    ]
    assert rows_of(db, read_logs(db, tenant="org"), "tenant") == [("o",)]


def test_an_obs_log_takes_a_missing_field_from_its_folder(db):
    rows = [obs_row("one") | {"tenant_id": "own"}, obs_row("two") | {"tenant_id": None}]
    write({"tenant_id=acme/part": lines(*rows)})
    assert rows_of(db, read_logs(db), "tenant") == [("own",), ("acme",)]


SCRIPT = """
from miner.database import connect
from miner.logs.discover import find_logs
from miner.query import ReadOptions
from miner.store import ingest
from miner.store.cache import Cache

print("started")
ingest.BYTES_PER_WORKER = 1
bundles = [(file,) for file in find_logs(["logs"])]
with ingest._reading_ahead(bundles, Cache(find_logs(["logs"])), ReadOptions(), 2) as futures:
    print(len([future.result() for future in futures.values()]))
"""


def test_workers_fill_the_cache_for_a_script_without_a_main_guard(db):
    shutil.copytree(REPO / "sample_logs/transcripts", "logs")
    for name in ("miner", "signal", "multiprocessing"):
        Path(f"{name}.py").write_text("raise SystemExit('imported from the working folder')")
    Path("tools").mkdir()
    Path("tools/script.py").write_text(SCRIPT)
    run = subprocess.run(
        [sys.executable, "tools/script.py"], capture_output=True, text=True, check=False
    )
    files = len(find_logs(["logs"]))
    assert (run.stdout, run.stderr) == (f"started\n{files}\n", "")
    assert len(list(Cache().folder.glob("*.result"))) == files
    assert rows_of(db, read_logs(db)) == rows_of(db, read_logs(db, persistent=False))


def test_no_worker_outlives_the_run(db, monkeypatch):
    shutil.copytree(REPO / "sample_logs/transcripts", "logs")
    alone = rows_of(db, read_logs(db, persistent=False))
    monkeypatch.setattr(ingest, "BYTES_PER_WORKER", 1)
    monkeypatch.setattr(ingest, "BUNDLE_FILES", 1)
    monkeypatch.setattr(ingest, "threads_of", lambda db: 2)
    assert rows_of(db, read_logs(db)) == alone
    assert not multiprocessing.active_children()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_transcript_is_read_under_a_name_that_is_not_utf8(db):
    sample = min((REPO / "sample_logs/transcripts").glob("claude*"))
    write({os.fsdecode(b"caf\xe9.jsonl"): sample.read_bytes()})
    assert set(rows_of(db, read_logs(db), "source")) == {(find_logs(["logs"])[0].source,)}
