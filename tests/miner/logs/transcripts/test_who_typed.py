"""Only what a person typed is a request, and only the model's answer to it is its route."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from miner.agents import CLIS
from miner.logs.typed import typed_part
from tests.miner.logs.transcripts.test_transcript_readers import (
    CAPTURES,
    event,
    outcomes,
    read,
    read_rows,
    row_count,
    skill_call,
    user,
)
from tests.support import REPO, run_json, write_log
from trigmine import Project

FAULTS = REPO / "tests" / "data" / "faults"
MEMO = ("write up the outage as a memo", "memo")
PORT = ("which port does staging use", "")


@pytest.mark.parametrize(
    ("fault", "expected"),
    {
        "claude-app-prompts-taken-as-headless": [MEMO, PORT],
        "claude-machine-text-as-request": [("write up the change as a memo", "memo")],
        "claude-unanswered-edited-prompt": [
            ("list the open bugs", ""),
            ("write a mmeo abot", "rewound"),
            ("write a memo about the bugs", "memo"),
        ],
        "codex-app-wrapper-in-phrase": [("turn these notes into a memo", "memo")],
        "codex-import-of-claude-session": [MEMO],
        "codex-prompt-without-event": [MEMO, PORT],
        "gemini-file-text-in-phrase": [("turn @notes.txt into a memo", "memo")],
        "gemini-slash-skill": [
            ("what is the capital of Peru", ""),
            ("/sheets sum column B", "invoked_by_name"),
        ],
        "scheduled-runs-as-requests": [MEMO],
    }.items(),
)
def test_known_faults(fault, expected):
    readings = {path: read(path) for path in (FAULTS / fault / "logs").iterdir()}
    assert [found for reading in readings.values() for found in outcomes(reading)] == expected
    for path, reading in readings.items():
        assert path.suffix == ".json" or row_count(reading) == path.read_text().count("\n")


def interactive(agent):
    folder = CAPTURES / agent / "interactive"
    expected = json.loads((folder / "expected.json").read_text())
    return folder / expected["transcript"], expected["steps"]


def requests(reading):
    return [(r["phrase"], r["routes"]) for r in reading.records if not r["reason"]]


@pytest.mark.parametrize("agent", CLIS)
def test_interactive_captures(agent):
    path, steps = interactive(agent)
    reading = read(path)
    typed = [(s.get("phrase", s["typed"]), s["route"]) for s in steps if s["route"] is not None]
    assert requests(reading) == typed
    assert ("sheets sum column B", "invoked_by_name") in [(p[1:], o) for p, o in outcomes(reading)]
    assert not any(record.get("corrected_to") for record in reading.records)
    assert path.suffix == ".json" or row_count(reading) == path.read_text().count("\n")


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        ('<scheduled-task name="a">\ncheck\n</scheduled-task>', ""),
        ("<new_kind>x</new_kind><other-kind>y</other-kind>\n", ""),
        ("<browser_context>\nx\n</browser_context>\n\nfix it", "fix it"),
        ("fix it\n<hook_context>x</hook_context>", "fix it"),
        ('see <pasted_content id="1">this</pasted_content id="1">', "see this"),
        ("# Context from my IDE setup:\nx\n## My request for Codex:\nfix it", "fix it"),
        ("<my-button>x</my-button> is not drawn", None),
        ("<task>fix it</task>", None),
        ("<error_log> is never closed", None),
        ("rename the heading\n## My request:\nin the form", None),
    ],
)
def test_wrappers_are_removed(message, typed):
    assert typed_part(message) == (message if typed is None else typed)


@pytest.mark.parametrize(
    ("marks", "outcome"),
    [
        ({"entrypoint": "sdk-ts", "promptSource": "sdk", "origin": {"kind": "human"}}, ""),
        ({"entrypoint": "claude-vscode", "promptSource": "sdk"}, ""),
        ({"entrypoint": "remote_mobile", "promptSource": "sdk"}, ""),
        ({"entrypoint": "claude-desktop", "promptSource": "sdk", "turnOrigin": "sdk"}, "headless"),
        ({"entrypoint": "sdk-py"}, "headless"),
        ({"promptSource": "sdk"}, "headless"),
    ],
)
def test_claude_distinguishes_a_person_from_a_script(marks, outcome):
    assert outcomes(read_rows(user("merge files", **marks))) == [("merge files", outcome)]


@pytest.mark.parametrize(
    ("row", "route"),
    [
        (user("check the build", turnOrigin="scheduled", isMeta=True), ""),
        (user('<scheduled-task name="a">check</scheduled-task>', origin={"kind": "human"}), ""),
        (user("do the plan", planContent="# Plan"), ""),
        (user("run the tests", promptSource="suggestion_accepted"), ""),
        (user("<bash-input>ls</bash-input>"), ""),
        (user("Stop hook feedback:\nlint failed"), "pdf"),
        (user("PostToolUse:Edit hook blocking error: no"), "pdf"),
        (user("Try again", turnOrigin="host_synthetic", promptSource="sdk"), "pdf"),
    ],
)
def test_claude_credits_no_request_with_the_skill_of_a_programs_task(row, route):
    reading = read_rows(user("merge files"), row, skill_call("pdf"))
    assert outcomes(reading) == [("merge files", route)]


def test_claude_keeps_a_prompt_that_was_answered_before_it_was_edited():
    rows = (user("merge", parentUuid="p"), skill_call("git"), user("join", parentUuid="p"))
    assert outcomes(read_rows(*rows)) == [("merge", "git"), ("join", "")]


def said(text, **fields):
    return event("message", "response_item", role="user", content=[{"text": text}], **fields)


def task(*rows):
    return [event("task_started"), *rows, event("task_complete")]


READ_PDF = {"type": "CommandExecution", "command": ["cat", "skills/pdf/SKILL.md"]}
LOAD = event("item_completed", item=READ_PDF)


@pytest.mark.parametrize("as_row", [said, lambda text: event("user_message", message=text)])
@pytest.mark.parametrize(
    "text",
    [
        "Implement the plan.",
        "PLEASE IMPLEMENT THIS PLAN:\n# Cache",
        "Automation: Watch\nAutomation ID: watch\n\nCheck the build",
        "<codex_delegation>check</codex_delegation>",
    ],
)
def test_codex_credits_no_request_with_the_skill_of_a_programs_task(as_row, text):
    reading = read_rows(*task(as_row("merge files")), *task(as_row(text), LOAD))
    assert outcomes(reading) == [("merge files", "")]


def test_codex_uses_metadata_to_decide_who_typed():
    harness = {"content_item_metadata": [{"provenance": {"type": "harness"}}]}
    reading = read_rows(
        event("", "session_meta", thread_source="automation"),
        *task(said("check the build"), LOAD),
        *task(
            said("why did it fail"),
            said("note", internal_chat_message_metadata_passthrough=harness),
        ),
        *task(event("item_completed", item=READ_PDF | {"source": "user_shell"})),
        *task(said("mrege"), event("user_message", message="mrege")),
        event("thread_rolled_back", num_turns=1),
        *task(event("user_message", message="merge"), said("Warning: too many shells"), LOAD),
        *task(
            said("<image name=[Image #1]>\n</image>\n$pdf crop"), said("<skill><name>pdf</name>")
        ),
        said("the last line"),
    )
    assert outcomes(reading) == [
        ("why did it fail", ""),
        ("mrege", "rewound"),
        ("merge", "pdf"),
        ("$pdf crop", "invoked_by_name"),
        ("the last line", ""),
    ]


@pytest.mark.parametrize("status", ["success", "cancelled"])
def test_gemini_leaves_the_models_own_call_with_its_request(status):
    call = {"id": "activate_skill-1-a", "name": "activate_skill", "args": {"name": "pdf"}}
    reading = read_rows(
        {"sessionId": "s", "projectHash": "h"},
        {"id": "1", "type": "user", "content": "merge files"},
        {"id": "2", "type": "gemini", "toolCalls": [call]},
        {"id": "3", "type": "gemini", "toolCalls": [call | {"status": status}]},
        {"id": "4", "type": "user", "content": "crop", "displayContent": "/pdf crop"},
    )
    assert outcomes(reading) == [("merge files", "pdf"), ("/pdf crop", "invoked_by_name")]


def test_copilot_uses_metadata_to_decide_who_typed():
    load = ("skill.invoked", {"name": "pdf"})
    events = [
        ("user.message", {"content": "merge files"}),
        load,
        ("assistant.turn_end", {}),
        ("skill.invoked", {"name": "pdf", "trigger": "user-invoked"}),
        ("user.message", {"content": "/pdf crop"}),
        ("user.message", {"content": "/tmp is full", "transformedContent": "x\n\n/tmp is full"}),
        ("user.message", {"content": "<system_notification>done</system_notification>"}),
        ("user.message", {"content": "check the build", "source": "schedule-1"}),
        load,
    ]
    reading = read_rows(*({"type": k, "id": str(n), "data": d} for n, (k, d) in enumerate(events)))
    assert [outcome for _, outcome in outcomes(reading)] == ["pdf", "invoked_by_name", ""]


def test_opencode_credits_no_request_with_a_skill_used_after_leaving_plan_mode():
    def message(role, agent, **part):
        return {"info": {"role": role, "agent": agent}, "parts": [part]}

    messages = [
        message("user", "plan", type="text", text="plan a cache"),
        message("user", "build", type="text", text="Carry it out", synthetic=True),
        message("assistant", "build", type="tool", tool="skill", state={"input": {"name": "db"}}),
    ]
    export = write_log("export.json", [{"info": {"id": "ses_1"}, "messages": messages}])
    assert outcomes(read(export)) == [("plan a cache", "")]


@pytest.mark.parametrize("agent", CLIS)
def test_the_project_filter_uses_each_agents_recorded_working_folder(agent):
    path, _ = interactive(agent)
    for project in ("/proj", "/"):
        assert read(path, project=project).records == read(path).records
    for project in ("/pro", "/proj/below"):
        reasons = [r["reason"] for r in read(path, project=project).records]
        assert reasons == [r["reason"] or "other_project" for r in read(path).records]


def test_a_gemini_chat_copied_alone_is_known_by_its_hash():
    header = {"sessionId": "s", "projectHash": hashlib.sha256(b"/proj").hexdigest()}
    path = write_log("a/b/chat.jsonl", [header, {"id": "1", "type": "user", "content": "zip"}])
    assert outcomes(read(path, project="/proj")) == [("zip", "")]
    assert outcomes(read(path, project="/other")) == [("zip", "other_project")]


def test_project_is_an_option_a_key_and_a_keyword(tmp_path_factory):
    shutil.copytree(FAULTS / "codex-prompt-without-event" / "skills", "skills")
    link = tmp_path_factory.mktemp("elsewhere") / "link"
    link.symlink_to(Path.cwd())
    folders = (Path.cwd(), link / "src", link.parent, "C:\\work", "")
    write_log("logs/s.jsonl", [user(f"zip {f}", cwd=str(f)) for f in reversed(folders)])
    Path("trigmine.yaml").write_text("logs: logs\n")
    assert run_json("logs")["requests"] == 5
    summary = run_json("logs", "--project")
    assert (summary["requests"], summary["left_out"]) == (2, {"other_project": 3})
    assert Project(project=True).logs().to_dict()["requests"] == 2
    Path("trigmine.yaml").write_text("logs: logs\nproject: true\n")
    assert run_json("logs") == summary


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (user("Operation stopped by hook: not now"), [("merge files", "interrupted")]),
        (user("Stop hook feedback:\nrun the tests"), [("merge files", "")]),
        (user("/kit:commit"), [("merge files", ""), ("/kit:commit", "invoked_by_name")]),
        (
            user("Operation stopped by hook: why?", promptSource="typed"),
            [("merge files", ""), ("Operation stopped by hook: why?", "")],
        ),
    ],
)
def test_claudes_hook_messages_and_bare_commands_are_no_requests(row, expected):
    assert outcomes(read_rows(user("merge files"), row)) == expected
