"""Text that was removed from the logs is removed from the cache on the next run."""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from miner.errors import LogError
from miner.evidence.traffic import mine
from miner.query import LogQuery
from miner.store.cache import cache_home
from tests.miner.logs.transcripts.test_transcript_readers import user
from tests.support import obs_row, obs_rows, write_log
from tests.traffic_support import every_cluster

SECRET, LOG = "bluebird", Path("logs/a.jsonl")


def run(place="logs", **options):
    return [cluster.phrase for cluster in every_cluster(mine(LogQuery((place,), **options)))]


def cached():
    return set((cache_home() / "mined").glob("[!.]*"))


def files_containing(text=SECRET):
    files = filter(Path.is_file, cache_home().rglob("*"))
    return [path for path in files if text.encode() in path.read_bytes()]


def write_secret(row=obs_row):
    """Writes a log long enough to get a bookmark, with the secret far from either end."""
    rows = [row(f"plan step {n} " + "at length " * 300) for n in range(100)]
    write_log(LOG, [*rows[:50], row(f"the word is {SECRET}"), *rows[50:]])


def overwrite_and_append():
    with LOG.open("r+b") as log:
        data = log.read()
        log.seek(0)
        log.write(data.replace(SECRET.encode(), b"x" * len(SECRET)) + data.splitlines(True)[0])


CHANGES = {
    "edited": lambda: LOG.write_text(LOG.read_text().replace(SECRET, "gone")),
    "overwritten and grown": overwrite_and_append,
    "truncated": lambda: os.truncate(LOG, 10_000),
    "replaced": lambda: write_log("new", [obs_row("new")]).replace(LOG),
    "rotated": lambda: LOG.rename("old") and write_log(LOG, [obs_row("new")]),
    "deleted": LOG.unlink,
}


@pytest.mark.parametrize("row", [obs_row, user], ids=["table", "transcript"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_log_leaves_nothing_behind_whatever_the_options(change, row):
    write_secret(row)
    run()
    run(str(LOG), similarity=0.9)
    assert files_containing()
    CHANGES[change]()
    with suppress(LogError):
        run()
    assert not files_containing()


def test_a_table_that_small_logs_share_is_deleted_when_any_of_them_changes():
    write_log("logs/a.jsonl.gz", [obs_row(SECRET)])
    write_log("logs/b.jsonl.gz", [obs_row("kept")])
    run()
    Path("logs/a.jsonl.gz").write_bytes(gzip.compress(json.dumps(obs_row("new")).encode()))
    assert (run(), files_containing()) == (["kept", "new"], [])


@pytest.mark.parametrize("use_cache", [True, False])
def test_a_run_on_other_logs_forgets_too_and_keeps_what_is_valid(use_cache):
    write_log("other/a.jsonl", obs_rows(2, "kept"))
    run("other")
    valid = cached()
    write_secret()
    run()
    CHANGES["edited"]()
    run("other", use_cache=use_cache)
    assert (cached(), files_containing()) == (valid, [])


def test_the_other_logs_of_a_folder_are_not_read_again():
    write_log("logs/b.csv", ["query,skill", "kept,a"])
    run("logs/b.csv")
    (segment,) = (path for path in cached() if path.suffix == ".parquet")
    write_secret()
    run()
    LOG.unlink()
    run()
    assert [path for path in cached() if path.suffix == ".parquet"] == [segment]


def test_files_of_older_releases_are_deleted():
    write_log(LOG, [obs_row("new")])
    for name in ("0" * 32 + ".result", "vectors-1.sqlite", "trigmine-killed/copy-1"):
        write_log(cache_home() / "mined" / name, [SECRET])
    run()
    assert not files_containing()


def test_a_row_deleted_from_a_database_that_is_still_open_is_forgotten():
    Path("logs").mkdir()
    with closing(sqlite3.connect("logs/opencode.db", isolation_level=None)) as db:
        db.executescript(f"""
            PRAGMA journal_mode = WAL;
            CREATE TABLE session (id);
            CREATE TABLE message AS
                SELECT 'm' id, 's' session_id, 1 time_created, '{{"role": "user"}}' data;
            CREATE TABLE part AS
                SELECT 'p' id, 'm' message_id, '{{"type": "text", "text": "{SECRET}"}}' data""")
        assert run() == [SECRET]
        db.execute("DELETE FROM part")
        assert (run(), files_containing()) == ([], [])


def test_a_change_to_a_part_file_of_an_older_opencode_session_is_noticed():
    write_log("storage/session/p/ses_1.json", [{"id": "ses_1"}])
    write_log("storage/message/ses_1/msg_1.json", [{"id": "msg_1", "role": "user"}])
    for text in (SECRET, "scrubbed"):
        write_log("storage/part/msg_1/prt_1.json", [{"type": "text", "text": text}])
        assert run("storage/session") == [text]
    assert not files_containing()


WAITING = f"""
from miner.evidence.traffic import mine
from miner.query import LogQuery
traffic = mine(LogQuery(("logs",)))
(traffic.store.cache.scratch / "spill").write_text("{SECRET}")
input("ready\\n")
print(len(traffic.find("the word is {SECRET}")))
"""


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_run_in_progress_keeps_its_files_until_it_ends(is_killed):
    write_secret()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WAITING], **pipes) as waiting:
        assert waiting.stdout.readline() == "ready\n"
        CHANGES["edited"]()
        run()
        if is_killed:
            waiting.kill()
            waiting.wait()
            run()
        else:
            assert waiting.communicate("\n")[0] == "1\n"
    assert not files_containing()
