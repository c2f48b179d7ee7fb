"""An output never replaces an input, and replaces a file of the user's only with consent."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pexpect
import pytest

from tests.shop_support import BASELINE, fixture, write_shop_project
from tests.support import TRIGMINE, run_cli
from trigmine import Project, TrigmineError

WRITERS = ["gaps --html", "test --junit", "check --junit", "export refund --to evals --output"]
SET = "skills/refund/evals/evals.json"


@pytest.fixture(autouse=True)
def shop():
    write_shop_project()
    Path("trigmine.yaml").write_text("logs: logs\n")


def run(command, path, *more):
    return run_cli(*command.split(), path, *more)


@pytest.mark.parametrize("command", [*WRITERS, "check --summary"])
def test_an_input_is_never_written_to(command):
    Project().check(update_baseline=True)
    Path("link").symlink_to("logs/log.jsonl")
    os.link("skills/refund/SKILL.md", "twin")
    inputs = ["logs/log.jsonl", "skills/refund/SKILL.md", fixture("shipping"), "trigmine.yaml"]
    for path in map(Path, [*inputs, BASELINE, "link", "twin"]):
        before, result = path.read_bytes(), run(command, path, "--yes")
        assert (result.exit_code, result.stdout, path.read_bytes()) == (2, "", before)
    assert run(command, "skills/new/SKILL.md", "--yes").exit_code == 2


@pytest.mark.parametrize("command", WRITERS)
def test_a_users_file_is_replaced_only_with_consent(command):
    Path("mine").write_text("my notes")
    result = run(command, "mine")
    assert (result.exit_code, Path("mine").read_text()) == (2, "my notes")
    assert "--yes" in result.stderr
    assert run(command, "mine", "--yes").exit_code == 0
    first = Path("mine").read_text()
    Project().add("refund", "pay me back for it", positive=True)
    assert run(command, "mine").exit_code == 0
    assert "my notes" != first != Path("mine").read_text()


@pytest.mark.parametrize("command", WRITERS[:3])
def test_a_report_is_recognised_on_another_machine(command):
    run(command, "theirs")
    shutil.move("theirs", "report")
    Project().add("refund", "pay me back for it", positive=True)
    assert run(command, "report").exit_code == 0


def test_an_export_that_was_edited_counts_as_the_users_file():
    command = "export --to promptfoo --output"
    run(command, "promptfoo.yaml")
    with Path("promptfoo.yaml").open("a") as file:
        file.write("providers: [mine]\n")
    assert run(command, "promptfoo.yaml").exit_code == 2


def test_a_folder_of_sets_is_written_whole_or_not_at_all():
    Path("sets").mkdir()
    Path("sets/shipping.json").write_text("[]")
    with pytest.raises(TrigmineError, match=r"shipping\.json"):
        Project().export(to="evals", output="sets")
    assert [path.name for path in Path("sets").iterdir()] == ["shipping.json"]
    Project().export(to="evals", output="sets", overwrite=True)
    assert len(list(Path("sets").iterdir())) == 3


def test_a_trigger_set_is_an_input_to_all_but_export():
    assert run(WRITERS[3], SET).exit_code == 0
    assert run("check --junit", SET, "--yes").exit_code == 2
    shutil.copy(SET, "set.json")
    assert run("test refund --evals set.json --junit", "set.json", "--yes").exit_code == 2
    assert run("export refund --to skill-creator --output", SET).exit_code == 0


def test_logs_that_an_option_names_are_inputs():
    shutil.copy("logs/log.jsonl", "week1.jsonl")
    assert "one of the logs" in run("gaps --logs week*.jsonl --yes --html", "week1.jsonl").stderr


def test_junit_can_go_to_stdout():
    command = shlex.join([*TRIGMINE, "test", "--junit", "/dev/stdout"])
    assert b"<testsuites" in subprocess.check_output(command, shell=True)


def test_the_user_is_asked_in_a_terminal():
    Path("mine").write_text("my notes")
    for key, is_kept in (("n", True), ("y", False)):
        terminal = pexpect.spawn(TRIGMINE[0], [*TRIGMINE[1:], "test", "--junit", "mine"])
        terminal.expect_exact("Go on? [y/n]")
        terminal.sendline(key)
        terminal.expect(pexpect.EOF)
        assert (Path("mine").read_text() == "my notes") == is_kept
