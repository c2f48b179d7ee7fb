import json
import os
import subprocess
import sys

import pexpect
import pytest

from authoring import terminal
from miner.evidence.records import Rate

IMPORT = "import sys, time\nfrom authoring.terminal import *\n"


def run(code, **env):
    command = [sys.executable, "-c", IMPORT + code]
    return subprocess.run(command, env=os.environ | env, capture_output=True, check=True, input=b"")


def spawn(code, **env):
    env = os.environ | {"TERM": "xterm"} | env
    return pexpect.spawn(sys.executable, ["-c", IMPORT + code], env=env, encoding="utf-8")


def test_escapes_are_spelled_out_and_real_text_is_kept():
    assert terminal.visible("\x1b[2J\n\x9b\u202e\ud83d") == r"\x1b[2J\n\x9b\u202e\ud83d"
    assert terminal.visible("Đổi → 👩\u200d💻") == "Đổi → 👩\u200d💻"


def test_markup_is_text_and_warnings_go_to_stderr(capsys):
    terminal.out().print("[/bold] :smile:")
    terminal.warn("bad [red]\x1b")
    assert capsys.readouterr() == ("[/bold] :smile:\n", "warning: bad [red]\\x1b\n")


def test_json_starts_with_its_schema_and_holds_no_raw_escape(capsys):
    phrase = "đ\x1b\x9b\u202e\ud83d \U000e0041"
    terminal.print_json({"phrase": phrase})
    printed = capsys.readouterr().out
    assert list(json.loads(printed).items()) == [("schema", 1), ("phrase", phrase)]
    assert printed.replace("\n", "").isprintable()


def test_an_ascii_stdout_survives_an_arrow():
    result = run(r"out().print('\u2192'); print_json({'a': '\u2192'})", PYTHONIOENCODING="ascii")
    line, rest = result.stdout.split(b"\n", 1)
    assert line == rb"\u2192"
    assert json.loads(rest)["a"] == "→"


def test_without_a_terminal_there_is_no_progress_and_rich_is_not_loaded():
    result = run(
        "with progress() as report: report('Reading', 0.5)\n"
        "print(is_interactive(), 'rich' in sys.modules)"
    )
    assert (result.stdout.strip(), result.stderr) == (b"False False", b"")


def test_progress_appears_on_a_terminal_while_work_is_silent():
    child = spawn(
        "with progress() as report:\n"
        " report('Reading [/x]', None); input(); report('Clustering', 0.5); input()\n"
        "print('interactive', is_interactive())"
    )
    for shown in ("Reading [/x]", "50%"):
        child.expect_exact(shown)
        child.sendline()
    child.expect_exact("interactive True")
    child.close()


@pytest.mark.parametrize(("no_color", "is_styled"), [("", True), ("1", False)])
def test_no_color_is_honoured(no_color, is_styled):
    child = spawn("out().print('hi', style='bold red')", NO_COLOR=no_color)
    assert ("\x1b[" in child.read()) is is_styled


@pytest.mark.parametrize(
    ("fraction", "text"),
    [
        (None, "no data"),
        (0, "0%"),
        (1e-5, "<0.1%"),
        (0.5, "50.0%"),
        (0.9999, ">99.9%"),
        (1, "100%"),
    ],
)
def test_only_exact_rates_read_as_all_or_nothing(fraction, text):
    assert terminal.percent(fraction) == text


def test_a_rate_comes_with_its_counts():
    assert terminal.rate_text(Rate(2000, 1650)) == "82.5% (1,650 of 2,000)"
    assert terminal.rate_text(Rate(0, 0)) == "no data"


def test_plurals():
    counts = [(1, "user"), (2000, "day"), (0, "miss"), (2, "entry")]
    expected = ["1 user", "2,000 days", "0 misses", "2 entries"]
    assert [terminal.plural(*count) for count in counts] == expected
