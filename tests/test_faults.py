"""Each input in tests/data/faults that has no test of its own gives the value in its expect.txt."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import REPO, TRIGMINE, run_cli, run_json, write_skill
from trigmine import Project

MEMO, ROOM = "draft a memo on parking", "book the big room for Friday"


@pytest.fixture
def enter(tmp_path, monkeypatch):
    def enter(fault):
        folder = shutil.copytree(REPO / "tests/data/faults" / fault, tmp_path / fault)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
        for program in folder.glob("bin/*"):
            program.chmod(0o755)
        if (folder / "home").exists():
            monkeypatch.setenv("HOME", str(folder / "home"))
            monkeypatch.chdir(folder / "project")

    return enter


def routes(**options):
    table = Project(**options).requests().fillna({"route": ""})
    return sorted(zip(table.phrase, table.route, table.requests, strict=True))


def lint(*options):
    report = json.loads(run_cli("lint", "--json", *options).stdout)
    return report["skills"], {finding["code"]: finding["message"] for finding in report["findings"]}


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("codex-commands-in-a-list", {MEMO: "memo"}),
        ("codex-read-through-wrapper", {MEMO: "memo", ROOM: "rooms"}),
        ("opencode-fork-counted-twice", {MEMO: "memo", ROOM: "rooms"}),
        (
            "opencode-plugin-text-as-request",
            {"find my notes and write a memo": "memo", "ulw book the big room": "rooms"},
        ),
        ("queued-remark-takes-the-route", {}),
        (
            "skill-file-discussed-as-route",
            {
                MEMO: "memo",
                "proofread all my skills and change nothing yet": "",
                "what does the memo skill say about length?": "",
            },
        ),
        ("slash-name-inside-the-sentence", {MEMO: "memo"}),
        ("subagent-skill-shown-as-missed", {MEMO: "memo", ROOM: "rooms"}),
    ],
)
def test_each_request_has_its_route(enter, fault, expected):
    enter(fault)
    assert routes() == sorted((phrase, route, 1) for phrase, route in expected.items())


@pytest.mark.parametrize(
    ("fault", "options", "expected"),
    [
        ("csv-without-header", ["--map", "phrase=1,route=2"], {"memo": 2, "rooms": 1}),
        ("opencode-2-store", [], {"memo": 1, "rooms": 2, None: 1}),
        ("cursor-transcript-refused", ["--logs", "logs/chat.jsonl"], {"memo": 1, None: 1}),
        ("pi-transcript-refused", ["--logs", "logs/chat.jsonl"], {"memo": 1, None: 1}),
    ],
)
def test_the_log_is_read_without_a_warning(enter, fault, options, expected):
    enter(fault)
    result = run_cli("gaps", "--json", *options)
    skills = json.loads(result.stdout)["skills"]
    assert ({s["skill"]: s["requests"] for s in skills}, result.stderr) == (expected, "")


@pytest.mark.parametrize(
    ("fault", "log", "advice"),
    [
        ("qwen-taken-for-claude", "logs/chat.jsonl", "Qwen Code, which trigmine does not read"),
        ("rasa-examples-refused", "data/nlu.yml", "trigmine import SKILL FILE"),
    ],
)
def test_a_refusal_names_what_the_file_is(enter, fault, log, advice):
    enter(fault)
    said = run_cli("logs", "--logs", log).stderr
    assert advice in said
    assert "--map" not in said


def test_a_table_without_a_header_is_told_how_to_number_its_columns(enter):
    enter("csv-without-header")
    assert "--map phrase=1,route=2" in run_cli("gaps").stderr


def test_a_skill_that_a_remark_may_have_caused_is_still_a_use(enter):
    enter("queued-remark-takes-the-route")
    report = run_json("gaps")
    assert [(s["skill"], s["usage"]["chosen"]) for s in report["skills"]] == [("memo", 1)]
    assert [skill["skill"] for skill in report["never_fired"]] == ["rooms"]


def test_a_windows_user_name_is_masked_in_the_project_folder(enter):
    enter("user-name-in-windows-project-folder")
    assert "danaq" not in run_cli("gaps", "--json").stdout


@pytest.mark.parametrize(
    ("fault", "count"),
    [
        ("catalog-beside-root-skill", 3),
        ("catalog-in-top-level-folders", 2),
        ("catalog-of-another-agent", 2),
        ("marketplace-plugin-root", 1),
    ],
)
def test_every_skill_is_checked(enter, fault, count):
    enter(fault)
    assert lint()[0] == count


def test_a_plugins_built_copy_is_the_skill_even_while_its_description_is_edited(enter):
    enter("plugin-copy-as-rival-skill")
    assert run_cli("test").exit_code == 0
    count, findings = lint()
    assert (count, findings.keys() & {"description_overlap", "fixture_missing"}) == (1, set())

    source, copy = Path("skills/memo/SKILL.md"), Path("plugins/office/skills/memo/SKILL.md")
    copy.write_text(text := source.read_text() + "Keep a memo to one page. " * 5)
    source.write_text(text.replace("Writes internal", "Drafts"))
    assert Project().workspace.catalog.id_of("office:memo") == "memo"


def test_the_catalog_is_what_claude_offers(enter):
    enter("claude-catalog")
    rows = csv.DictReader(run_cli("gaps", "--from", "claude", "--csv").stdout.splitlines())
    assert {row["skill"]: row["fixture"] for row in rows if row["fixture"]} == {
        "release-notes": "missing",
        **dict.fromkeys(["changelog", "commit", "solo-review", "pdf", "art"], "not needed"),
    }
    catalog = Project(from_="claude").workspace.catalog
    assert all(
        map(catalog.id_of, ["kit:commit", "solo:solo-review", "docs-pack:pdf", "art-pack:art"])
    )
    assert "switched off" in run_cli("test", "old-deploy", "--from", "claude").stdout
    assert lint("--from", "claude")[1].keys() == {"fixture_missing", "skill_not_loaded"}


ON_CLAUDE = ("test", "billing-context", "--router", "claude", "--yes", "--runs", "1")


def test_a_skill_that_only_the_model_may_call_is_tested(enter):
    enter("claude-model-only-skill")
    assert "6 passed" in run_cli(*ON_CLAUDE).stdout


def test_a_skill_that_claude_does_not_load_cannot_pass(enter):
    enter("skill-too-deep")
    assert "Claude Code does not load" in lint()[1]["skill_not_loaded"]
    result = run_cli(*ON_CLAUDE)
    assert (result.exit_code, "nested this deep" in result.stderr) == (2, True)
    assert not Project(from_="claude").test(router=lambda phrase: "billing-context").passed

    Path(".claude/skills/billing-context").symlink_to("finance/billing-context")
    assert "6 passed" in run_cli(*ON_CLAUDE).stdout


def test_codexs_file_does_not_close_a_skill_for_claude(enter):
    enter("closed-for-one-agent")
    count, findings = lint("--allow", "from")
    assert (count, "route_closed" in findings) == (1, False)


def test_a_closed_skill_needs_no_fixture_unless_the_agent_ignores_the_mark(enter):
    enter("closed-skill")
    assert "fixture_missing" not in lint()[1] | lint("--from", "claude")[1]
    assert "fixture_missing" in lint("--from", "gemini")[1]


@pytest.mark.parametrize(("folder", "characters"), [("ascii", "8,119"), ("wide", "10,259")])
def test_the_listing_is_measured_as_claude_does(enter, monkeypatch, folder, characters):
    enter("listing-budget")
    monkeypatch.chdir(folder)
    assert f"take {characters} characters" in lint()[1]["listing_over_budget"]
    assert "listing_over_budget" not in lint("--from", "gemini")[1]


@pytest.mark.parametrize(
    ("fault", "requests"), [("trigger-set-not-json", 3), ("trigger-set-with-expected-skill", 2)]
)
def test_other_tools_sets_cover_their_requests(enter, fault, requests):
    enter(fault)
    result = run_cli("gaps", "--json")
    report = json.loads(result.stdout)
    assert (report["requests"], report["untested"], result.stderr) == (requests, 0, "")


def test_rasas_examples_are_offered_without_their_markup(enter):
    enter("rasa-examples-refused")
    offered = run_json("import", "memo", "data/nlu.yml")["candidates"]
    assert [(one["phrase"], one["should_trigger"]) for one in offered] == [
        (MEMO, True),
        ("announce the move to all staff", True),
    ]


def test_promptfoo_matches_a_plugin_skill_by_its_full_name(enter):
    def values():
        tests = yaml.safe_load(run_cli("export", "billing-context", "--to", "promptfoo").stdout)
        return [test["assert"][0]["value"] for test in tests["tests"]]

    enter("promptfoo-plugin-name")
    assert values() == [{"pattern": "*billing-context"}] * 6
    write_skill("skills", "old-billing-context")
    assert values() == ["acme:billing-context"] * 6


def test_copilot_studios_actions_and_agents_are_routes(enter):
    enter("copilot-studio-steps")
    expected = {"LeaveBalance", "Office365Outlook-SendanemailV2", "HelpDesk"}
    write_skill("skills", "other")
    assert sorted(route for _, route, _ in routes(logs=["log.json"])) == sorted(expected)
    assert run_json("logs", "--logs", "log.json")["left_out"]["test_chat"] == 1


def test_a_rasa_flow_is_a_route_and_a_slots_value_is_no_request(enter):
    enter("rasa-flows")
    write_skill("skills", "other")
    assert routes(logs=["tracker.json"]) == [("send money to my sister", "transfer_money", 1)]
    assert Project(logs=["tracker.json"]).requests().confidence.isna().all()


def test_lex_v1_has_its_follow_ups_confidence_and_runner_up(enter):
    enter("lex-v1")
    (source,) = run_json("logs", "--logs", "log.jsonl")["sources"]
    assert (source["format"], source["left_out"]) == ("lex", {"follow_up": 2})
    write_skill("skills", "other")
    (row,) = Project(logs=["log.jsonl"]).requests().itertuples()
    assert (row.route, row.confidence, row.runner_up) == ("BookHotel", 0.61, "BookCar")


@pytest.mark.parametrize(
    ("mode", "ending", "said"),
    [
        ("anthropic", "exit 0, 2 call(s)", "refunds"),
        ("reasoning", "exit 0, 2 call(s)", "refunds"),
        ("529", "exit 0, 2 call(s)", "refunds"),
        ("think", "exit 0, 1 call(s)", "refunds"),
        ("refusal", "exit 2, 1 call(s)", "refused: I can't help with that request."),
        ("length", "exit 2, 1 call(s)", "was cut off"),
        ("quota", "exit 2, 1 call(s)", "quota is used up"),
    ],
)
def test_the_model_client_fits_each_server(enter, mode, ending, said):
    enter("model-api")
    audit = ["temper", "audit", "--yes", "--model", "m", "--max-tokens", "4000"]
    command = [sys.executable, "server.py", mode, *TRIGMINE, *audit]
    done = subprocess.run(command, capture_output=True, text=True, input="")
    assert done.stdout.splitlines()[-1] == ending
    assert said in " ".join((done.stdout + done.stderr).split())
