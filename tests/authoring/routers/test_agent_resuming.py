import json
import signal
import subprocess
from pathlib import Path

import pytest

from tests.agent_support import CRASH, HANG, install_fake_agent, is_gone, wait_until
from tests.support import TRIGMINE, run_cli, write_skill

TEST = ("test", "pdf", "--router", "claude", "--yes", "--runs", "1")


def test_ctrl_c_kills_all_processes_and_a_rerun_makes_only_missing_runs(tmp_path, monkeypatch):
    write_skill("skills", "pdf", positives=["a", "b", "c", "d"])
    fake = install_fake_agent(tmp_path, monkeypatch, "claude", {"a": "pdf", "*": HANG})
    with subprocess.Popen(
        [*TRIGMINE, *TEST, "--jobs", "2"],
    ) as process:
        wait_until(lambda: len(fake.calls) >= 3)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert all(is_gone(pid) for c in fake.calls for pid in (c["pid"], c["child"]) if pid)
    assert not [call for call in fake.calls if Path(call["cwd"]).exists()]
    partial = json.loads(Path("skills/pdf/evals/workspace/trigger-results/claude.json").read_text())
    assert [row.get("status") for row in partial["results"]] == [None, *["interrupted"] * 3]

    for expected in (["b", "c", "d"], ["a", "b", "c", "d"]):  # a finished run is not resumed
        fake = install_fake_agent(tmp_path, monkeypatch, "claude", {"*": "pdf"})
        assert run_cli(*TEST).exit_code == 0
        assert fake.phrases == expected


@pytest.mark.parametrize("change", ["nothing", "sibling", "phrases", "model", "version", "fresh"])
def test_runs_are_reused_only_for_the_same_set_up(tmp_path, monkeypatch, change):
    write_skill("skills", "pdf", positives=["a", "b"])
    write_skill("skills", "xlsx")
    install_fake_agent(tmp_path, monkeypatch, "claude", {"a": "pdf", "b": CRASH})
    assert run_cli(*TEST).exit_code == 1
    if change == "sibling":
        write_skill("skills", "xlsx", description="Also handles PDFs")
    if change == "phrases":
        write_skill("skills", "pdf", positives=["a", "c"])
    upgrade = {"version": "99.0"} if change == "version" else {}
    fake = install_fake_agent(tmp_path, monkeypatch, "claude", {"*": "pdf"}, **upgrade)
    options = {"model": ["--model", "other"], "fresh": ["--fresh"]}.get(change, [])
    assert run_cli(*TEST, *options).exit_code == 0
    assert ("a" in fake.phrases) == (change != "nothing")
