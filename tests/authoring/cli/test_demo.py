from pathlib import Path

import pexpect
import pytest

import trigmine
from authoring.demo import copy_samples
from tests.support import REPO, TRIGMINE, run_cli


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_without_a_terminal_it_shows_gaps_and_candidates_and_edits_nothing():
    result = run_cli("demo")
    assert (result.exit_code, result.stderr) == (0, "")
    gaps, candidates = result.stdout.split("$ trigmine triage", 1)
    assert "Untested trigger rate" in gaps
    assert "may belong to" in candidates
    assert "cd trigmine-demo" in candidates
    assert contents("trigmine-demo/skills") == contents(REPO / "sample_logs/skills")
    assert contents("trigmine-demo/logs") == contents(REPO / "sample_logs/obs")


def test_from_python_it_copies_the_samples_and_opens_them():
    project = trigmine.Project.demo("tour", since="2026-W20")
    assert contents("tour/skills") == contents(REPO / "sample_logs/skills")
    assert 0 < len(project.requests()) < len(trigmine.Project.demo("tour").requests())


def test_a_second_run_keeps_the_users_changes(samples):
    with (samples / "skills/task-author/acceptance/TRIGGER_TESTS.md").open("a") as fixture:
        fixture.write("\nMy note.\n")
    (samples / "logs/obs-2026-W18-W20.jsonl.gz").unlink()
    before = contents(samples)
    assert run_cli("demo", samples).stdout.startswith("Carrying on")
    assert contents(samples) == before


@pytest.mark.parametrize("name", ["notes.txt", "trigmine.yaml"])
def test_a_folder_of_the_users_is_left_alone(name, tmp_path):
    Path(name).write_text("logs: mine\n")
    result = run_cli("demo", ".")
    assert result.exit_code == 2
    assert "not a demo folder" in result.stderr
    assert contents(tmp_path) == {Path(name): b"logs: mine\n"}


def test_a_copy_that_was_cut_short_is_finished(tmp_path, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupt)
        assert run_cli("demo", "cut").exit_code == 130
    copy_samples(tmp_path / "cut")
    copy_samples(tmp_path / "whole")
    assert contents("cut") == contents("whole")


def test_in_a_terminal_it_opens_triage():
    child = pexpect.spawn(TRIGMINE[0], [*TRIGMINE[1:], "demo"], encoding="utf-8", timeout=60)
    child.expect("Untested trigger rate")
    child.expect("Go on and fix one")
    child.send("y")
    child.expect("Where does it belong")
    child.sendintr()
    child.expect(pexpect.EOF)
    child.close()
    assert child.exitstatus == 130
    assert contents("trigmine-demo/skills") == contents(REPO / "sample_logs/skills")


def test_the_sample_prompts_are_unique_often_long_and_seldom_routed(samples):
    requests = trigmine.Project(logs=["transcripts"]).requests()
    assert set(requests.requests) == {1}
    assert (requests.phrase.str.len() > 120).mean() > 0.25
    assert 0 < requests.route.notna().mean() < 0.05
