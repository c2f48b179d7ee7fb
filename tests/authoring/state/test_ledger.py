import subprocess
import sys
from pathlib import Path

import pytest

from authoring.files import FileError
from authoring.state.ledger import SkillTrust, read_ledger, record_verdict

LEDGER = Path("state/trust.tsv")
ROW = b"plan\tpass\tT-1\t2026-05-04T09:00:00Z\n"


def write(data):
    LEDGER.parent.mkdir(exist_ok=True)
    LEDGER.write_bytes(data)


@pytest.mark.parametrize(
    ("runs", "passes", "tier"),
    [
        (0, 0, "no data"),
        (1, 0, "watch"),
        (9, 9, "watch"),
        (10, 8, "watch"),
        (10, 9, "trial"),
        (19, 19, "trial"),
        (20, 18, "trial"),
        (20, 19, "auto"),
        (10_000, 8_999, "watch"),
        (10_000, 9_000, "trial"),
        (10_000, 9_499, "trial"),
        (10_000, 9_500, "auto"),
    ],
)
def test_tier_boundaries(runs, passes, tier):
    assert SkillTrust("plan", runs, passes).tier == tier


def test_rows_of_other_tools_count():
    write(
        b"\xef\xbb\xbfplan\tpass\tT-1\t2026-07-19T10:00:00.123Z\n\n"
        b"plan\tfail\tT 2\t2026-07-19T17:00:00+07:00\r\n" + ROW.rstrip()
    )
    tally = read_ledger(LEDGER)
    assert (tally.skills, tally.malformed) == ((SkillTrust("plan", 3, 2),), ())


def test_malformed_rows_are_reported_by_line():
    bad = [b"plan pass\n", ROW.replace(b"pass", b"ok"), b"\xff" + ROW, ROW[4:], ROW[:20] + ROW]
    write(ROW + b"".join(bad) + ROW)
    tally = read_ledger(LEDGER)
    assert tally.skills == (SkillTrust("plan", 2, 2),)
    assert [line for line, _ in tally.malformed] == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("length", [2, 9, 13, 24])
def test_a_partly_written_last_line_is_kept_and_affects_no_other_row(length):
    write(ROW + ROW[:length])
    record_verdict(LEDGER, "plan", "T-2", passed=False)
    assert LEDGER.read_bytes().startswith(ROW + ROW[:length] + b"\nplan\tfail\tT-2\t")
    tally = read_ledger(LEDGER)
    assert tally.skills == (SkillTrust("plan", 2, 1),)
    assert [line for line, _ in tally.malformed] == [2]


def test_ten_thousand_rows():
    write((ROW * 3 + ROW.replace(b"pass", b"fail")) * 2_500)
    assert read_ledger(LEDGER).skills == (SkillTrust("plan", 10_000, 7_500),)


def test_concurrent_writers_lose_nothing():
    script = (
        "import sys, pathlib\n"
        "from authoring.state.ledger import record_verdict\n"
        "print(flush=True); sys.stdin.read()\n"
        "for n in range(8):\n"
        "    record_verdict(pathlib.Path(sys.argv[1]), 'plan', f'{sys.argv[2]}-{n}', passed=True)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", script, LEDGER, w], **pipes) for w in "abcd"]
    for writer in writers:  # all are ready before any starts
        writer.stdout.readline()
        writer.stdout.close()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 4
    tasks = [line.split("\t")[2] for line in LEDGER.read_text().splitlines() if line]
    assert sorted(tasks) == sorted(f"{w}-{n}" for w in "abcd" for n in range(8))
    assert read_ledger(LEDGER).malformed == ()
    assert Path("state/.gitignore").read_text() == "trust.tsv\n"


@pytest.mark.parametrize("name", ["trust.tsv", "#trust [1].tsv", "!trust.tsv"])
def test_git_ignores_the_ledger_by_one_line(name):
    subprocess.run(["git", "init", "-q"], check=True)
    Path(".gitignore").write_bytes(b"*.log")
    check = ["git", "check-ignore", "-q", f"./{name}"]
    assert subprocess.run(check).returncode == 1
    for task in ("T-1", "T-2"):
        record_verdict(Path(name), "plan", task, passed=True)
    assert subprocess.run(check).returncode == 0
    assert Path(".gitignore").read_text().splitlines()[:-1] == ["*.log"]


@pytest.mark.parametrize("line", ["trust.tsv\r\n", "/trust.tsv", "!trust.tsv\n"])
def test_an_existing_pattern_is_respected(line):
    Path(".gitignore").write_bytes(line.encode())
    record_verdict(Path("trust.tsv"), "plan", "T-1", passed=True)
    assert Path(".gitignore").read_bytes() == line.encode()


def test_a_folder_is_refused_as_a_ledger():
    LEDGER.mkdir(parents=True)
    with pytest.raises(FileError, match="not a regular file"):
        read_ledger(LEDGER)
    with pytest.raises(FileError, match="not a regular file"):
        record_verdict(LEDGER, "plan", "T-1", passed=True)
    assert not LEDGER.with_name(".gitignore").exists()
