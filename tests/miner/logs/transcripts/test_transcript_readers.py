import copy
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from miner.agents import CLIS
from miner.logs.content import Content
from miner.logs.formats import adapter_named, recognise
from miner.query import ReadOptions
from tests.support import REPO, write_log

CAPTURES = REPO / "tests" / "data" / "agent-captures"
SAMPLES = REPO / "sample_logs" / "transcripts"


def read(path, agent=None, **options):
    content, options = Content(path, path), ReadOptions(**options)
    adapter = adapter_named(agent) if agent else recognise(content)
    reading = adapter.read(content, options)
    adapter.join([reading], options)
    return reading


def outcomes(reading):
    typed = (r for r in reading.records if r["reason"] not in ("other_kind", "subagent"))
    return [(r["phrase"], r["reason"] or r["routes"]) for r in typed]


def row_count(reading):
    return len(reading.records) + reading.used + reading.left_out.total()


def read_rows(*rows):
    reading = read(write_log(Path("log.jsonl"), rows))
    assert row_count(reading) == len(rows)
    return reading


@pytest.mark.parametrize("agent", CLIS)
def test_captures_give_the_expected_answers(agent):
    prompts = json.loads((CAPTURES / agent / "expected.json").read_text())["prompts"]
    for name in {prompt["transcript"] for prompt in prompts}:
        path = CAPTURES / agent / name
        reading = read(path, include_headless=True)
        expected = [prompt for prompt in prompts if prompt["transcript"] == name]
        for (phrase, outcome), prompt in zip(outcomes(reading), expected, strict=True):
            if prompt["chosen_by"] == "user":
                assert phrase.endswith(prompt["prompt"])
                assert outcome == "invoked_by_name"
            elif (agent, prompt["run"]) == ("gemini", "named"):
                assert (phrase, outcome) == (prompt["prompt"], "command")
            else:
                assert (phrase, outcome) == (prompt["prompt"], "".join(prompt["skills"]))
        if path.suffix == ".jsonl":
            assert row_count(reading) == len(path.read_bytes().splitlines())
        if agent in ("claude", "codex", "opencode"):
            assert {record["reason"] for record in read(path).records} == {"headless"}


@pytest.mark.parametrize("include_headless", [True, False])
def test_the_captured_database_agrees_with_its_exports(tmp_path, include_headless):
    saved = CAPTURES / "opencode" / "saved"
    with closing(sqlite3.connect("opencode.db")) as db:
        db.executescript((saved / "opencode.sql").read_text())
    stored, *exports = (
        read(path, include_headless=include_headless).records
        for path in (tmp_path / "opencode.db", *saved.glob("*.json"))
    )
    assert len(stored) == 4
    assert {r["id"]: r for r in stored} == {r["id"]: r for some in exports for r in some}


def user(content, **fields):
    return {"type": "user", "sessionId": "s", "message": {"content": content}, **fields}


def skill_call(skill, **fields):
    call = {"type": "tool_use", "id": skill, "name": "Skill", "input": {"skill": skill}}
    return user([call], type="assistant", **fields)


def test_claude_keeps_only_what_was_typed():
    place = {"parentUuid": "p", "timestamp": "2026-05-01T09:00:00Z"}
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "chart it"}
    reading = read_rows(
        user("<system-reminder>x</system-reminder>merge files", uuid="1", **place),
        skill_call("denied"),
        user([{"type": "tool_result", "tool_use_id": "denied", "is_error": True}]),
        user("body", sourceToolUseID="t"),
        user("<system-reminder>x</system-reminder>"),
        user("done", origin={"kind": "task-notification"}),
        user("so far", isCompactSummary=True),
        user("merge files", uuid="1"),
        user("merge files", uuid="2", **place),
        skill_call("nested", isSidechain=True),
        skill_call("pdf"),
        user("<command-name>/clear</command-name>"),
        user("<local-command-caveat>x</local-command-caveat>", isMeta=True),
        user("why does <command-name>/pdf</command-name> show"),
        {"type": "attachment", "attachment": queued},
        skill_call("chart"),
        user("delete it"),
        user("[Request interrupted by user]"),
        '{"type": "user", "mess',
    )
    assert outcomes(reading) == [
        ("merge files", "pdf"),
        ("/clear", "command"),
        ("why does <command-name>/pdf</command-name> show", "mid_turn"),
        ("chart it", "mid_turn"),
        ("delete it", "interrupted"),
    ]
    expected = {"injected": 4, "replayed": 2, "summary": 1, "tool_result": 1}
    assert reading.left_out == expected | {"broken_line": 1}


def test_claude_parses_tool_results_that_are_truncated_or_failed():
    result = {"tool_use_id": "pdf", "type": "tool_result", "is_error": True}
    start = {"parentUuid": "p", "isSidechain": False, "type": "user"}
    row = start | {"message": {"role": "user", "content": [result]}, "uuid": "u"}
    line = json.dumps(row, separators=(",", ":"))
    rows = (user("merge files"), skill_call("pdf"), line, line, line[:-20], line[:-20] + line)
    reading = read_rows(*rows)
    assert outcomes(reading) == [("merge files", "")]
    assert (reading.left_out, reading.first_bad_line) == ({"tool_result": 2, "broken_line": 2}, 5)


def event(kind, row="event_msg", **payload):
    return {"type": row, "payload": {"type": kind, **payload}}


def test_codex_handles_skill_names_failures_duplicate_prompts_and_subagents():
    listing = "- merger: Joins files (file: /skills/pdf/SKILL.md)"
    command = {"type": "CommandExecution", "command": ["cat", "/skills/pdf/SKILL.md"]}
    rows = [
        event("message", "response_item", role="developer", content=[{"text": listing}]),
        event("user_message", message="merge files"),
        event("item_completed", item={"type": "UserMessage", "content": [{"text": "merge files"}]}),
        event("item_completed", item=command),
        event("user_message", message="split files"),
        event("function_call", "response_item", name="shell", call_id="c", arguments=command),
        event("item_completed", item=command | {"exit_code": 1}),
        event("user_message", message="delete it"),
        event("turn_aborted"),
    ]
    expected = [("merge files", "merger"), ("split files", ""), ("delete it", "interrupted")]
    assert outcomes(read_rows(*rows)) == expected
    meta = event("", "session_meta", source={"subagent": "review"})
    assert read_rows(meta, *rows).left_out == {"subagent": 10}


def test_gemini_applies_its_changes(tmp_path):
    header = {"sessionId": "s", "projectHash": "h"}
    call = {"name": "activate_skill", "args": {"name": "pdf"}, "status": "scheduled"}
    prompt = {"id": "1", "type": "user", "content": "expanded", "displayContent": "merge files"}
    reading = read_rows(
        header,
        prompt,
        {"id": "2", "type": "gemini", "toolCalls": [call]},
        {"id": "2", "type": "gemini", "toolCalls": [call | {"status": "error"}]},
        {"id": "3", "type": "user", "content": "taken back"},
        {"$rewindTo": "3"},
        {"id": "4", "type": "user", "content": {"text": "removed"}},
        {"id": "5", "type": "user", "content": "draft"},
        {"$patch": {"removeIds": ["4"], "updates": [{"id": "5", "content": "Use the skill pdf"}]}},
    )
    assert outcomes(reading) == [("merge files", ""), ("Use the skill pdf", "invoked_by_name")]
    twin = tmp_path / "twin.json"
    twin.write_text(json.dumps(header | {"messages": [prompt]}, indent=2))
    assert read(twin).records[0]["id"] == reading.records[0]["id"]
    replaced = write_log(
        "set.jsonl", [header, prompt | {"id": "0"}, {"$set": {"messages": [prompt]}}]
    )
    assert outcomes(read(replaced)) == [("merge files", "")]


def test_copilot_detects_who_invoked_a_skill():
    events = [
        ("user.message", {"content": "merge files"}),
        ("skill.invoked", {"name": "style", "trigger": "context-load"}),
        ("user.message", {"content": "body", "source": "skill-style"}),
        (
            "tool.execution_start",
            {"toolCallId": "c", "toolName": "skill", "arguments": {"skill": "x"}},
        ),
        ("tool.execution_complete", {"toolCallId": "c", "success": False}),
        ("skill.invoked", {"name": "pdf", "trigger": "user-invoked"}),
        ("user.message", {"content": "merge both files"}),
        ("user.message", {"content": "delete it"}),
        ("abort", {}),
    ]
    reading = read_rows(*({"type": k, "id": str(n), "data": d} for n, (k, d) in enumerate(events)))
    assert [outcome for _, outcome in outcomes(reading)] == ["", "invoked_by_name", "interrupted"]
    assert reading.records[0]["corrected_to"] == "pdf"


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "faults/gemini-file-text-in-phrase/logs/s.json",
        "agent-captures/opencode/interactive/session.json",
    ],
)
def test_the_order_of_a_documents_keys_does_not_matter(name, backwards):
    path, twin = CAPTURES.parent / name, Path("twin.json")
    fields = sorted(json.loads(path.read_text()).items(), reverse=backwards)
    twin.write_text(json.dumps(dict(fields), indent=2))
    assert read(twin).records == read(path).records


def with_wrong_types(value):
    """`value` with each of its parts in turn replaced by things of other types."""
    yield from (None, 1e300, "text", [[], {}], {"type": []})
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for part in with_wrong_types(value[key]):
                changed = copy.copy(value)
                changed[key] = part
                yield changed


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "copilot"])
def test_rows_of_any_shape_are_counted(agent):
    lines = (SAMPLES / f"{agent}.jsonl").read_text().splitlines()
    rows = [row for line in lines for row in (line, *with_wrong_types(json.loads(line)))]
    path = write_log("odd.jsonl", rows)
    assert row_count(read(path, agent)) == len(rows)


def test_opencode_messages_of_any_shape_are_counted():
    export = json.loads((SAMPLES / "opencode-export.json").read_text())
    odd = [
        m
        for message in export["messages"]
        for m in with_wrong_types(message)
        if isinstance(m, dict)
    ]
    assert row_count(read(write_log("odd.json", [export | {"messages": odd}]))) == len(odd)


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "copilot"])
def test_the_skill_of_a_broken_prompt_goes_to_no_other_request(agent):
    lines = (SAMPLES / f"{agent}.jsonl").read_text().splitlines()
    whole = outcomes(read(SAMPLES / f"{agent}.jsonl"))
    for lost, _ in whole[1:]:
        reading = read_rows(*(line[:-1] if f'"{lost}"' in line else line for line in lines))
        assert set(outcomes(reading)) <= set(whole)


def test_a_broken_tool_result_does_not_end_the_turn():
    call = {"type": "tool_use", "name": "Skill", "input": {"skill": "pdf"}}
    reading = read_rows(
        {"type": "user", "message": {"content": "merge these files"}},
        '{"type":"user","message":{"content":[{"type":"tool_result","content":"cut',
        {"type": "assistant", "message": {"content": [call]}},
    )
    assert outcomes(reading) == [("merge these files", "pdf")]


RESULT = (
    b'{"parentUuid":"a1","isSidechain":false,"promptId":"p1","type":"user","message":'
    b'{"role":"user","content":[{"tool_use_id":"t1","type":"tool_result","content":"TEXT"}]},'
    b'"uuid":"u2","gitBranch":"main"}'
)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (RESULT, "tool_result"),
        (RESULT.replace(b"TEXT", rb"{\"parentUuid\":\"quoted\"}"), "tool_result"),
        (RESULT.replace(b"TEXT", rb"\ud83d"), "tool_result"),
        (RESULT.replace(b"TEXT", b"\xff"), "tool_result"),
        (RESULT.replace(b'"p1"', b"7"), "tool_result"),
        (b"\xef\xbb\xbf" + RESULT, "tool_result"),
        (RESULT[:-20], "broken_line"),
        (RESULT[:-20] + RESULT, "broken_line"),
        (RESULT + RESULT, "broken_line"),
    ],
)
def test_a_tool_result_is_skipped_unread_only_if_its_line_is_whole(line, reason):
    Path("log.jsonl").write_bytes(line + b"\n")
    assert read(Path("log.jsonl"), "claude").left_out == {reason: 1}


@pytest.mark.parametrize("time", [1_780_000_000, 1_780_000_000_000, "2026-05-28T20:26:40Z"])
def test_an_epochs_unit_is_inferred_from_its_magnitude(time):
    row = {"type": "user.message", "id": "1", "timestamp": time, "data": {"content": "plan it"}}
    assert read_rows(row).records[0]["time"] == 1_780_000_000 * 10**9
