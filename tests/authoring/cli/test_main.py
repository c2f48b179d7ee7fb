import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from authoring.cli.main import COMMANDS
from tests.support import TRIGMINE, obs_row, run_cli, run_process, write_log, write_skill
from trigmine import Project


@pytest.fixture
def project():
    write_skill("skills", "task-author")
    write_log("logs/obs.jsonl", [obs_row("Tạo công việc")])


def imported_by(*args):
    command = [sys.executable, "-X", "importtime", *TRIGMINE[1:], *args]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_help_loads_no_command():
    imported = imported_by("--help")
    assert "click" in imported
    assert not imported & {"authoring.cli.options", "rich", "yaml", "numpy", "duckdb"}


def test_gaps_loads_no_prompts(project):
    assert "questionary" not in imported_by("gaps")


def test_help_lists_the_main_job_first():
    text = run_cli("--help").stdout
    assert sorted(COMMANDS, key=lambda name: text.index(f"\n  {name} "))[0] == "gaps"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_listed_command_exists(command):
    assert run_cli(command, "--help").stdout.startswith(f"Usage: trigmine {command} ")


def test_version():
    assert run_cli("--version").stdout == f"trigmine {version('trigmine')}\n"


def test_a_mistyped_command_gets_the_nearest_name():
    result = run_cli("sugest")
    assert result.exit_code == 2
    assert "Did you mean 'suggest'?" in result.stderr


def test_an_expected_failure_is_a_message_on_stderr():
    Path("trigmine.yaml").write_text("maks: a\n")
    result = run_cli("gaps")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("error: ")
    assert "trigmine.yaml:1: unknown key 'maks'" in result.stderr


def test_a_file_system_failure_names_the_path():
    Path("file").touch()
    result = run_cli("demo", "file/demo")
    assert result.exit_code == 2
    assert "file/demo: Not a directory" in result.stderr


@pytest.mark.parametrize(
    "option",
    ["--similarity=80", "--similarity=nan", "--min-users=0", "--logs=", "--tenant=", "--skills=no"],
)
def test_an_unusable_option_is_named(option):
    result = run_cli("gaps", option)
    assert result.exit_code == 2
    assert option.partition("=")[0] in result.stderr


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_ends_quietly(project, flags):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*TRIGMINE, "gaps", *flags], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_one_message(project):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*TRIGMINE, "gaps"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2
    assert result.stderr.startswith("error: No space left")
    assert result.stderr.count("\n") == 1


def test_ctrl_c_exits_with_130(monkeypatch):
    monkeypatch.setattr(Project, "logs", lambda self: signal.raise_signal(signal.SIGINT))
    result = run_cli("logs")
    assert (result.exit_code, result.stderr) == (130, "\nInterrupted.\n")


def test_an_ascii_terminal_gets_escapes_not_a_crash(project):
    result = run_process("suggest", "task-author", env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert result.returncode == 0
    assert r"T\u1ea1o" in result.stdout
