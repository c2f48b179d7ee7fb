"""A log that is unreadable, or changes while it is read, must never silently give a wrong count."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

from miner.errors import LogError
from miner.evidence.traffic import mine
from miner.logs.discover import find_logs
from miner.query import LogQuery
from miner.store.cache import Cache
from miner.store.ingester import Ingester
from tests.support import obs_rows, run_cli, write_log, write_skill
from tests.telemetry_support import logs, prompt

NOBODY = 65534


def mined(place="logs"):
    return mine(LogQuery((place,)))


def names(place):
    return [os.path.relpath(file.path) for file in find_logs([place])]


@pytest.fixture(autouse=True)
def log():
    return write_log("logs/a.jsonl", obs_rows(3, "plan it"))


@pytest.mark.parametrize("place", ["logs", "logs/*", "logs/**/*.jsonl", "l*/**"])
def test_links_are_followed_once_each(place):
    write_log("elsewhere/b.jsonl", obs_rows(2, "audit it"))
    write_log("logs/real/c.jsonl", obs_rows(1, "ship it"))
    links = {
        "one": "../elsewhere",
        "two": "../elsewhere",
        "loop": ".",
        "real/up": "..",
        "a": "real",
    }
    for name, target in links.items():
        Path("logs", name).symlink_to(target)
    assert names(place) == ["logs/a.jsonl", "logs/one/b.jsonl", "logs/real/c.jsonl"]
    mined(place).require_complete()


@pytest.mark.parametrize("place", ["logs", "logs/*/*.jsonl", "logs/**/*.jsonl"])
@pytest.mark.parametrize("mode", [0o000, 0o444, 0o111])
def test_an_unreadable_folder_is_listed(place, mode):
    write_log("logs/closed/b.jsonl", []).parent.chmod(mode)
    Path().chmod(0o755)
    user = os.geteuid()
    os.seteuid(user or NOBODY)  # root ignores permissions
    try:
        found = names(place)
    finally:
        os.seteuid(user)
        Path("logs/closed").chmod(0o755)
    assert "logs/closed" in found


ROWS = "".join(json.dumps(row) + "\n" for row in obs_rows(500, "audit it")).encode()
UNREAD = {
    "dangling link": lambda path: path.symlink_to("gone"),
    "link to itself": lambda path: path.symlink_to(path.name),
    "cut archive": lambda path: path.write_bytes(gzip.compress(ROWS)[:-900]),
    "damaged archive": lambda path: path.write_bytes(gzip.compress(ROWS)[:-8] + bytes(8)),
    "no route column": lambda path: path.write_text("query,chosen\nplan it,a\n"),
    "mostly broken": lambda path: path.write_bytes(ROWS[:3000] + b"{broken\n" * 50),
}


@pytest.mark.parametrize("way", UNREAD)
def test_a_log_that_cannot_be_read_is_reported_and_fails_a_gate(way):
    UNREAD[way](Path("logs/b"))
    for traffic in (mined(), mined()):
        assert [warning[:7] for warning in traffic.warnings][:1] == ["logs/b:"]
        with pytest.raises(LogError, match=r"could not be read in full: logs/b\."):
            traffic.require_complete()


@pytest.mark.parametrize("text", ["notes", "Hello, all\nsee you, then\n", '{"version": 2}'])
def test_a_file_that_is_not_a_log_is_only_a_warning(text):
    Path("logs/b.txt").write_text(text)
    assert len(mined().warnings) == 1
    mined().require_complete()


def _rotate(path):
    path.rename(f"{path}.1")
    write_log(path, obs_rows(1, "new"))


CHANGES = {
    "rotated or replaced": _rotate,
    "truncated": lambda path: os.truncate(path, 10),
    "rewritten": lambda path: write_log(path, obs_rows(9, "new")),
    "moved or deleted": Path.unlink,
}


def during_the_scan(monkeypatch, step, change):
    real = getattr(Ingester, step)

    def changing(*arguments):
        monkeypatch.setattr(Ingester, step, real)
        change()
        return real(*arguments)

    monkeypatch.setattr(Ingester, step, changing)


@pytest.mark.parametrize("step", ["_load", "_write"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_during_the_scan_is_reported_and_not_cached(log, monkeypatch, change, step):
    during_the_scan(monkeypatch, step, lambda: CHANGES[change](log))
    with pytest.raises(LogError, match=f"a.jsonl: the log was {change} while"):
        mined()
    assert not list(Cache().folder.glob("*.result"))


@pytest.mark.parametrize("step", ["_write", "_read_events"])
def test_lines_appended_during_the_scan_wait_for_the_next_run(log, monkeypatch, step):
    events = write_log("logs/b.jsonl", [logs(prompt("p1", 0, "merge the PDFs"))])
    path, row = (
        (log, obs_rows(1, "new")[0]) if step == "_write" else (events, logs(prompt("p2", 1, "new")))
    )
    during_the_scan(
        monkeypatch, step, lambda: path.write_text(f"{path.read_text()}{json.dumps(row)}\n")
    )
    assert [mined().requests, mined().requests] == [4, 5]


@pytest.mark.parametrize("change", CHANGES)
def test_a_later_lookup_uses_the_cached_scan_or_reports_the_change(log, change):
    mined()
    kept, lost = mined(), mined()
    CHANGES[change](log)
    assert [cluster.users for cluster in kept.find("plan it")] == [3]
    shutil.rmtree(Cache().folder)
    Cache()
    with pytest.raises(LogError, match=change):
        lost.find("plan it")


def test_one_problem_in_many_files_is_one_warning():
    for n in range(5):
        write_log(f"logs/b{n}.jsonl", [*obs_rows(n + 1, "plan it"), "{broken"])
        Path(f"logs/c{n}.csv").write_text("query,skill,time\n" + "plan it,a,soon\n" * (n + 1))
    times, broken = mined().warnings
    assert times.endswith("The same problem is in 4 more; `trigmine logs` shows each.")
    assert broken.startswith("logs/b0.jsonl:2: this line is broken and was left out, along with 4")
    assert run_cli("logs").stdout.count("first bad line") == 5


@pytest.mark.parametrize(
    "gate", ["gaps --fail-over 0.5", "gaps --fail-on-increase --baseline old.json", "test"]
)
def test_no_gate_passes_on_logs_that_it_could_not_read(gate):
    write_skill("skills", "task-author", positives=["plan it"])
    Path("logs/notes.txt").write_text("stray")
    Path("old.json").write_text(run_cli("gaps", "--json").stdout)
    assert run_cli(*gate.split()).exit_code == 0
    Path("logs/may").symlink_to("unmounted")
    result = run_cli(*gate.split())
    assert result.exit_code == 2
    assert "could not be read in full: logs/may" in result.stderr
    assert run_cli("gaps").exit_code == 0
