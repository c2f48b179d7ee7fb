import json
from pathlib import Path
from xml.etree import ElementTree

from tests.agent_support import CRASH, GARBAGE, HANG, Reply, install_fake_agent
from tests.support import obs_row, run_cli, run_json, write_log, write_skill

CLAUDE = ("--router", "claude", "--yes")


def results(skill="pdf", agent="claude"):
    path = Path("skills", skill, "evals/workspace/trigger-results", f"{agent}.json")
    return json.loads(path.read_text())["results"]


def test_majorities_scores_and_the_results_file(tmp_path, monkeypatch):
    write_skill("skills", "pdf", positives=["merge", "split"], negatives=[("sum", "xlsx")])
    write_skill("skills", "xlsx")
    script = {"merge": [Reply(("xlsx", "pdf")), None, "pdf"], "split": ["xlsx", "pdf", "xlsx"]}
    install_fake_agent(tmp_path, monkeypatch, "claude", script)
    result = run_cli("test", "pdf", *CLAUDE, "--junit", "out.xml")
    assert result.exit_code == 1
    assert "9 runs to make" in result.stderr
    assert "claude 9/9" in result.stderr
    for line in (
        'pass    "merge" (2 of 3 runs passed, fired in 2)',
        'fail    "sum" (0 of 3 runs passed, fired in 0)',  # its target did not fire
        "precision 100% (1 of 1), recall 50.0% (1 of 2)",
        'missed "split": taken by xlsx in 2 runs',
    ):
        assert line in result.stdout
    assert results()[0] == {
        "id": "q1",
        "query": "merge",
        "should_trigger": True,
        "runs": [True, False, True],
        "trigger_count": 2,
        "total_runs": 3,
    }
    assert "recall 50.0%" in ElementTree.parse("out.xml").findtext("testsuite/system-out")


def test_a_tie_fails_on_either_side(tmp_path, monkeypatch):
    write_skill("skills", "pdf", positives=["merge"], negatives=[("hi", None)])
    install_fake_agent(
        tmp_path, monkeypatch, "claude", {"merge": ["pdf", None], "hi": [None, "pdf"]}
    )
    skill = json.loads(run_cli("test", *CLAUDE, "--runs", 2, "--json").stdout)["skills"][0]
    assert [row["verdict"] for row in skill["rows"]] == ["fail", "fail"]
    assert (skill["precision"], skill["recall"], skill["false_positives"]) == (0, 0, 1)
    assert skill["misses"] == [{"phrase": "merge", "taken_by": [{"skill": None, "runs": 1}]}]


def test_timeouts_are_null_and_never_a_passing_negative(tmp_path, monkeypatch):
    write_skill("skills", "pdf", positives=["merge"], negatives=[("slow", None)])
    install_fake_agent(tmp_path, monkeypatch, "claude", {"merge": [HANG, "pdf"], "slow": HANG})
    report = run_json("test", *CLAUDE, "--runs", 2, "--timeout", 1.5, "--jobs", 4)
    merge, slow = results()
    assert (set(merge["runs"]), merge["total_runs"]) == ({None, True}, 1)
    assert (slow["runs"], slow["total_runs"], slow["status"]) == ([None, None], 0, "unavailable")
    router = report["routers"][0]
    assert (router["tested"], router["counts"]["pass"], router["unavailable"]) == (1, 1, 1)


def test_a_run_with_only_timeouts_does_not_pass(tmp_path, monkeypatch):
    write_skill("skills", "pdf", negatives=[("slow", None)])
    install_fake_agent(tmp_path, monkeypatch, "claude", {"slow": HANG})
    result = run_cli("test", *CLAUDE, "--runs", 1, "--timeout", 0.1)
    assert result.exit_code == 1
    assert "1 phrase unavailable and left out of the totals" in result.stdout
    assert "precision no data, recall no data" in result.stdout


def test_a_second_crash_stops_that_cli_even_for_a_draft(tmp_path, monkeypatch):
    write_skill("skills", "pdf", positives=["a", "b"], negatives=[("c", None)], status="draft")
    script = {"a": [GARBAGE, "pdf"], "b": CRASH}
    claude = install_fake_agent(tmp_path, monkeypatch, "claude", script)
    codex = install_fake_agent(tmp_path, monkeypatch, "codex", {"a": "pdf", "b": "pdf"})
    result = run_cli("test", *CLAUDE, "--router", "codex", "--runs", 1, "--junit", "out.xml")
    assert result.exit_code == 1
    assert "something broke" in result.stdout
    assert "can pass" not in result.stderr
    assert (claude.phrases, codex.phrases) == (["a", "a", "b", "b"], ["a", "b", "c"])
    assert [row.get("status") for row in results()] == [None, "cli_error", "cli_error"]
    assert ElementTree.parse("out.xml").getroot().get("errors") == "1"


def test_a_shared_phrase_runs_once_and_nothing_firing_gives_a_warning(tmp_path, monkeypatch):
    write_skill("skills", "pdf", positives=["merge"])
    write_skill("skills", "xlsx", negatives=[("merge", "pdf")])
    fake = install_fake_agent(tmp_path, monkeypatch, "claude")
    result = run_cli("test", *CLAUDE, "--runs", 1, "--model", "small")
    assert fake.phrases == ["merge"]
    assert any("small" in argument for argument in fake.calls[0]["argv"])
    assert results("pdf")[0]["runs"] == results("xlsx")[0]["runs"] == [False]
    assert "the set-up may be at fault" in result.stderr


def test_no_run_is_made_without_consent_or_a_working_set_up(tmp_path, monkeypatch):
    write_skill("skills", "pdf", positives=["merge", "split"])
    fake = install_fake_agent(tmp_path, monkeypatch, "claude")
    install_fake_agent(tmp_path, monkeypatch, "codex", unlisted=["pdf"])

    def refusal(*arguments):
        result = run_cli("test", *arguments)
        assert (result.exit_code, fake.calls) == (2, [])
        return result.stderr

    assert "would make 6 runs" in refusal("--router", "claude")
    assert "gemini is not on PATH" in refusal(*CLAUDE, "--router", "gemini")
    assert "does not see the skill pdf" in refusal(*CLAUDE, "--router", "codex")
    assert "No logs found" in refusal(*CLAUDE, "--router", "replay")
    Path("skills/pdf/evals").write_text("in the way")
    assert "cannot be written" in refusal(*CLAUDE)


def test_a_trigger_set_is_masked_and_serves_any_router(tmp_path, monkeypatch):
    write_skill("skills", "pdf")
    query = "mail ann@example.com the pdf"
    Path("set.json").write_text(json.dumps([{"id": 7, "query": query, "should_trigger": True}]))
    write_log("logs/obs.jsonl", [obs_row(query, "xlsx")])
    fake = install_fake_agent(tmp_path, monkeypatch, "claude", {"*": "pdf"})
    result = run_cli("test", "pdf", "--evals", "set.json", *CLAUDE, "--router", "replay")
    assert "PASS pdf" in result.stdout
    assert "set.json, item 1" in result.stdout
    assert results()[0]["id"] == 7
    assert "ann@" not in f"{result.output}{results()}{fake.phrases}"
    assert run_cli("test", "--evals", "set.json").exit_code == 2
