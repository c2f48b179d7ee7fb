from pathlib import Path

import pytest

from tests.support import REPO, obs_row, obs_rows, run_cli, run_json, write_log, write_skill


def routes(*options):
    return {
        entry["skill"]: entry["requests"]
        for entry in run_json("gaps", *options)["skills"]
        if entry["requests"]
    }


def test_each_source_accounts_for_its_rows_even_without_a_catalog():
    write_log("logs/a.jsonl", [*obs_rows(2, "hello"), "{cut", '{"kind": "cuo.other"}'])
    Path("logs/b.bin").write_bytes(b"\x00\x01\x02")
    good, bad = run_json("logs")["sources"]
    assert (good["path"], good["format"], good["first_day"]) == (
        "logs/a.jsonl",
        "obs",
        "2026-05-04",
    )
    assert good["left_out"] == {"broken_line": 1, "other_kind": 1}
    assert (good["rows"], good["requests"], good["first_bad_line"]) == (4, 2, 3)
    assert (bad["format"], bad["rows"]) == ("unknown", 0)
    assert "4 = 2 requests + 2 left out" in run_cli("logs").stdout


def test_a_renamed_skill_is_named_until_an_alias_maps_it():
    write_skill("skills", "task-author")
    write_log("logs/a.jsonl", [*obs_rows(2, "hello", "task-writer"), obs_row("hello")])
    assert run_json("logs")["unknown_routes"] == [
        {"route": "task-writer", "requests": 2, "nearest": "task-author"}
    ]
    Path("trigmine.yaml").write_text("aliases: {task-writer: task-author}\n")
    assert run_json("logs")["unknown_routes"] == []
    assert routes() == {"task-author": 3}


def test_a_plugins_skill_matches_a_catalog_skill_only_where_that_is_unambiguous():
    write_skill("skills", "pdf")
    write_skill("skills", "xlsx")
    names = ["office:pdf", "pdf", "a:xlsx", "b:xlsx", "a:other"]
    write_log("logs/a.jsonl", [obs_row("hello", name) for name in names])
    assert routes() == {"pdf": 2, "a:xlsx": 1, "b:xlsx": 1, "a:other": 1}


def test_ignored_skills_and_the_logs_word_for_none_are_no_route():
    write_skill("skills", "pdf")
    write_log("logs/a.jsonl", [obs_row("hi", name) for name in ("kit:style", "Fallback", "pdf")])
    Path("trigmine.yaml").write_text("ignore_skills: [style]\n")
    assert routes("--no-route", "fallback") == {None: 2, "pdf": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--map", "phrse=text"], "Fields: phrase"), (["--query", "{}"], "go together")],
)
def test_a_wrong_option_says_what_to_write(options, message):
    write_log("logs/a.jsonl", [obs_row("hello")])
    result = run_cli("logs", *options)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize("table", ["query,skill\n", "query,skill\n,pdf\n,pdf\n"])
def test_a_table_without_a_usable_row_is_an_error_alone_and_a_warning_among_others(table):
    write_log("logs/table.csv", table.splitlines())
    alone = run_cli("logs")
    write_log("logs/a.jsonl", [obs_row("hello")])
    mixed = run_cli("logs")
    assert (alone.exit_code, mixed.exit_code) == (2, 0)
    assert all("table.csv: " in result.stderr for result in (alone, mixed))


@pytest.mark.parametrize("pair", ["user=nowhere", "tool=nowhere", "conversation=nowhere"])
@pytest.mark.parametrize(
    "log",
    [
        *("obs/obs.jsonl", "tables/router.csv", "transcripts/claude.jsonl"),
        *("telemetry/claude-events.jsonl", "telemetry/langfuse-traces.json"),
    ],
)
def test_a_mapping_that_no_log_has_is_named_once(log, pair):
    for _ in ("first", "cached"):
        result = run_cli("logs", "--logs", REPO / "sample_logs" / log, "--map", pair)
        assert result.stderr.count(f"--map {pair}") == 1


@pytest.mark.parametrize(
    ("log", "pair"),
    [
        ("tables/router.csv", "phrase=QUERY"),
        ("telemetry/genai-spans.jsonl", "tool=skill"),
        ("telemetry/langfuse-traces.json", "tool=skill,user=id"),
    ],
)
def test_a_mapping_for_one_log_of_several_is_accepted(log, pair):
    logs = [f"--logs={REPO / 'sample_logs' / name}" for name in (log, "transcripts/claude.jsonl")]
    assert run_cli("logs", *logs, "--map", pair).stderr == ""


def test_a_tilde_before_an_unknown_user_is_a_missing_file():
    result = run_cli("logs", "--logs", "~no-such-user/a.jsonl")
    assert (result.exit_code, "no such file" in result.stderr) == (2, True)
