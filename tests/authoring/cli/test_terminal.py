import json
import os
import subprocess
import sys

import pexpect
import pytest

from authoring.cli import terminal
from authoring.json_output import with_schema

IMPORT = "import sys, time\nfrom authoring.cli.terminal import *\n"


def run(code, **env):
    command = [sys.executable, "-c", IMPORT + code]
    return subprocess.run(command, env=os.environ | env, capture_output=True, check=True, input=b"")


def spawn(code, **env):
    env = os.environ | {"TERM": "xterm"} | env
    return pexpect.spawn(sys.executable, ["-c", IMPORT + code], env=env, encoding="utf-8")


def test_markup_is_text_and_warnings_go_to_stderr(capsys):
    terminal.out().print("[/bold] :smile:")
    terminal.warn("bad [red]\x1b")
    assert capsys.readouterr() == ("[/bold] :smile:\n", "warning: bad [red]\\x1b\n")


def test_json_starts_with_its_schema_and_holds_no_raw_escape(capsys):
    phrase = "đ\x1b\x9b\u202e\ud83d \U000e0041"
    terminal.print_json(with_schema({"phrase": phrase}))
    printed = capsys.readouterr().out
    assert list(json.loads(printed).items()) == [("schema", 1), ("phrase", phrase)]
    assert printed.replace("\n", "").isprintable()


def test_an_ascii_stdout_survives_an_arrow():
    result = run(r"out().print('\u2192'); print_json({'a': '\u2192'})", PYTHONIOENCODING="ascii")
    line, rest = result.stdout.split(b"\n", 1)
    assert line == rb"\u2192"
    assert json.loads(rest)["a"] == "→"


def test_without_a_terminal_there_is_no_progress(capsys):
    with terminal.progress() as report:
        report("Reading", 0.5)
    assert (terminal.is_interactive(), capsys.readouterr()) == (False, ("", ""))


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
