import json
from collections import Counter
from pathlib import Path

import duckdb
import pytest

from miner.errors import UnreadableError
from miner.logs.content import Content
from miner.logs.formats import recognise
from miner.query import ReadOptions
from tests.support import REPO, obs_row, run_cli, run_json, write_log
from tests.telemetry_support import activation, event, logs, prompt, span, spans

SAMPLES = REPO / "sample_logs" / "telemetry"
SKILLS = ("--skills", REPO / "sample_logs" / "skills")
STAMP = "2026-05-04T11:00:00.123456789+02:00"


def read(*files, **mapping):
    """(phrase, route) of each request, rows used or left out by reason, and the warnings."""
    options, readings = ReadOptions(tuple(mapping.items())), []
    for number, file in enumerate(files):
        path = file if isinstance(file, Path) else write_log(f"{number}.jsonl", file)
        adapter = recognise(Content(path, path))
        readings.append(adapter.read(Content(path, path), options))
    adapter.join(readings, options)
    records = [record for reading in readings for record in reading.records]
    counts = Counter(record["reason"] for record in records if record.get("reason"))
    for reading in readings:
        counts += reading.left_out + Counter(used=reading.used)
    requests = [(r["phrase"], r["routes"]) for r in records if not r.get("reason")]
    return requests, counts, " ".join(reading.problem or "" for reading in readings).strip()


@pytest.mark.parametrize("sample", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_suggest_works_from_each_sample(sample):
    [skill] = run_json("suggest", "task-author", "--logs", sample, *SKILLS)["skills"]
    offered = {(c["phrase"], c["route"]) for queue in skill["candidates"].values() for c in queue}
    assert ("split the checkout epic into small tasks", "task-author") in offered


def test_every_row_of_a_mixed_folder_is_counted_once():
    sources = run_json("logs", "--logs", SAMPLES, *SKILLS)["sources"]
    assert {Path(s["path"]).name: (s["format"], s["rows"], s["requests"]) for s in sources} == {
        "claude-events.jsonl": ("otlp", 14, 5),
        "claude-spans.jsonl": ("otlp", 9, 5),
        "genai-spans.jsonl": ("otlp", 9, 5),
        "langfuse-observations.jsonl": ("langfuse", 9, 5),
        "langfuse-traces.json": ("langfuse", 5, 5),
        "logcli-claude.jsonl": ("logcli", 14, 5),
        "logcli-obs.jsonl": ("logcli-obs", 5, 5),
        "otlp-obs.jsonl": ("otlp", 5, 5),
    }


def test_a_turn_is_joined_across_rotated_files():
    result = {"tool_name": "Skill", "tool_parameters": '{"skill_name": "pdf"}'}
    later = [logs(activation("p1", 2, "pdf"), event("tool_result", "p1", 3, result))]
    earlier = [logs(activation("p0", 0, "xlsx"), prompt("p1", 1, "merge the PDFs")), '{"resou']
    counts = {"used": 2, "no_prompt": 1, "broken_line": 1}
    assert read(later, earlier) == ([("merge the PDFs", "pdf")], counts, "")


def test_only_the_models_own_choice_is_a_route():
    batch = logs(
        prompt("p1", 0, "merge the PDFs"),
        activation("p1", 1, "pdf"),
        activation("p1", 2, "ocr", "nested-skill"),
        event("api_request", "p1", 3, {"skill.name": "xlsx"}),
        prompt("p2", 4, "/pdf again"),
        activation("p2", 5, "pdf", "user-slash"),
        prompt("p3", 6, "/clear", command_name="clear", command_source="builtin"),
        prompt("p4", 7, "made up by an evaluator", **{"app.entrypoint": "sdk-cli"}),
    )
    counts = {"used": 3, "other_kind": 1, "invoked_by_name": 1, "command": 1, "headless": 1}
    assert read([batch])[:2] == ([("merge the PDFs", "pdf")], counts)


def test_placeholders_are_not_data_and_both_settings_are_named():
    batch = logs(prompt("p1", 0, "<REDACTED>"), activation("p1", 1, "custom_skill"))
    requests, counts, problem = read([batch])
    assert (requests, counts) == ([], {"redacted_prompt": 1, "used": 1})
    assert "OTEL_LOG_USER_PROMPTS=1" in problem
    assert "OTEL_LOG_TOOL_DETAILS=1" in problem


@pytest.mark.parametrize(
    "batch",
    [
        logs(prompt("p1", 0, "merge the PDFs"), activation("p1", 1, "custom_skill")),
        logs(prompt("p1", 0, "merge it"), event("tool_result", "p1", 1, {"tool_name": "Skill"})),
        spans(
            span("claude_code.interaction", 1, 0, {"user_prompt": "merge the PDFs"}),
            span("claude_code.tool", 1, 1, {"tool_name": "Skill"}),
        ),
        spans(
            span("chat", 1, 0, {"gen_ai.input.messages": "merge the PDFs"}),
            span("tool", 1, 1, {"gen_ai.tool.name": "Skill"}),
        ),
    ],
)
def test_a_hidden_skill_is_not_counted_as_no_route(batch):
    requests, counts, problem = read([batch])
    assert (requests, counts) == ([], {"hidden_skill": 1, "used": 1})
    assert "OTEL_" in problem


def test_an_event_and_a_span_of_one_prompt_are_one_request():
    said = {"user_prompt": "merge the PDFs", "session.id": "s1"}
    traced = spans(
        span("claude_code.interaction", 1, 0, said),
        span("claude_code.tool", 1, 1, {"tool_name": "Skill", "skill_name": "pdf"}),
    )
    found = read([logs(prompt("p1", 0, "merge the PDFs"))], [traced])
    assert found == ([("merge the PDFs", "pdf")], {"duplicate_id": 1, "used": 1}, "")


def test_the_message_uuid_is_the_id_that_other_logs_repeat():
    write_log("logs/a.jsonl", [logs(prompt("p1", 0, "merge the PDFs", **{"message.uuid": "u1"}))])
    write_log("logs/b.jsonl", [obs_row("merge the PDFs", request_id="u1")])
    report = run_json("gaps", "--logs", "logs", *SKILLS)
    assert (report["requests"], report["left_out"]) == (1, {"duplicate_id": 1})


def test_genai_takes_the_last_user_text_and_a_custom_skill_tool():
    history = [
        {"role": "user", "parts": [{"type": "text", "content": "hello"}]},
        {"role": "user", "parts": [{"type": "text", "content": "merge the PDFs"}]},
        {"role": "user", "parts": [{"type": "tool_call_response", "content": "done"}]},
    ]
    call = {"gen_ai.tool.name": "load", "gen_ai.tool.call.arguments": '{"name": "pdf"}'}
    batch = spans(
        span("chat", 1, 0, {"gen_ai.input.messages": json.dumps(history)}),
        span("tool", 1, 1, call),
        span("chat", 1, 2, {"gen_ai.input.messages": "You are a subagent"}),
    )
    counts = {"used": 1, "inner_prompt": 1}
    assert read([batch], tool="load") == ([("merge the PDFs", "pdf")], counts, "")
    assert "--map tool=NAME" in read([batch])[2]


def test_pretty_printed_documents_read_like_lines():
    sample, pretty = SAMPLES / "claude-events.jsonl", Path("pretty.json")
    lines = sample.read_text().splitlines()
    pretty.write_text("\n".join(json.dumps(json.loads(line), indent=2) for line in lines))
    assert read(pretty) == read(sample)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"\0\0\0\4\x0a\x02\x0a\x00", "format: json"),
        (b'{"resourceMetrics": []}\n', "metrics hold no phrases"),
        (b'{\n  "resourceLogs": [\n', "cut off at line 3"),
        (b'{"resourceLogs": [7, {"scopeLogs": [{"logRecords": [{"body": 3}]}]}]}', "no Claude"),
    ],
)
def test_unusable_otlp_is_refused_with_the_next_step(content, advice):
    Path("otel.out").write_bytes(content)
    result = run_cli("logs", "--logs", "otel.out", *SKILLS)
    assert result.exit_code == 2
    assert advice in " ".join(result.stderr.split())


def test_logcli_needs_none_of_the_labels_that_rows_share():
    rows = [
        {"labels": {"prompt": "merge it"}, "line": "claude_code.user_prompt", "timestamp": STAMP},
        {
            "labels": {"skill_name": "pdf"},
            "line": "claude_code.skill_activated",
            "timestamp": STAMP,
        },
    ]
    assert read(rows) == ([("merge it", "pdf")], {"used": 1}, "")


def test_logcli_obs_counts_broken_lines_and_other_kinds_separately():
    lines = [json.dumps(obs_row("plan it")), "level=info", "[1]", '{"kind": "cuo.other"}']
    write_log("a.jsonl", [*({"line": line, "timestamp": STAMP} for line in lines), '{"line": "'])
    [source] = run_json("logs", "--logs", "a.jsonl", *SKILLS)["sources"]
    assert (source["requests"], source["left_out"]) == (1, {"broken_line": 1, "other_kind": 3})


def test_logcli_lines_of_another_router_need_a_mapping():
    rows = [{"labels": {"to": "pdf"}, "line": '{"in": {"q": "merge it"}}', "timestamp": STAMP}]
    assert read(rows, phrase="in.q", route="to")[0] == [("merge it", "pdf")]
    with pytest.raises(UnreadableError, match="--map phrase=FIELD"):
        read(rows)


def test_a_langfuse_list_needs_observations_or_a_mapped_route():
    trace = {"id": "t1", "timestamp": STAMP, "input": {"query": "merge it"}, "observations": ["o1"]}
    page = [{"data": [trace | {"metadata": {"chosen": "xlsx"}}], "meta": {"page": 1}}]
    tool = {"id": "o1", "traceId": "t1", "type": "TOOL", "name": "Skill", "startTime": STAMP}
    observations = [{"data": [tool | {"input": '{"skill": "pdf"}'}]}]
    assert read(page)[:2] == ([], {"hidden_skill": 1})
    assert read(page, observations)[0] == [("merge it", "pdf")]
    assert read(page, route="metadata.chosen")[0] == [("merge it", "xlsx")]


@pytest.mark.parametrize("name", ["export.parquet", "export.csv"])
def test_overlapping_langfuse_exports_count_each_row_once(name):
    sample = SAMPLES / "langfuse-observations.jsonl"
    duckdb.execute(f"COPY (FROM read_json(?)) TO '{name}'", [str(sample)])
    assert read(Path(name), sample) == (read(sample)[0], {"used": 4, "duplicate_id": 9}, "")


def test_a_turn_in_both_a_transcript_and_telemetry_counts_once():
    uuid = "0b2808d8-b3d0-4cc9-acc6-a5d41b327df4"
    write_log(
        "both/chat.jsonl", [{"type": "user", "uuid": uuid, "message": {"content": "plan it"}}]
    )
    events = logs(prompt("p", 0, "plan it", **{"message.uuid": uuid}), activation("p", 1, "pdf"))
    write_log("both/events.jsonl", [events])
    report = run_json("logs", "--logs", "both", *SKILLS)
    assert (report["requests"], report["left_out"]) == (1, {"duplicate_id": 1})


def logcli_rows(*lines):
    return [{"line": json.dumps(line), "timestamp": STAMP} for line in lines]


def test_mapped_logcli_values_are_parsed_like_table_cells():
    rows = logcli_rows(
        {"q": '"merge it"', "to": {"name": "pdf"}, "sure": "0,87", "n": "1,200"},
        {"q": '{"a": 1}', "to": None, "sure": "high", "n": 2.0},
        {"q": "never asked", "n": 0},
        "server started",
    )
    mapping = {"phrase": "q", "route": "to", "confidence": "sure", "count": "n"}
    requests, counts, problem = read(rows, **mapping)
    assert requests == [('"merge it"', "pdf"), ('{"a": 1}', None)]
    assert counts == {"zero_count": 1, "other_kind": 1}
    assert "in 1 row, the confidence" in problem
    pairs = ",".join(map("=".join, mapping.items()))
    assert run_json("logs", "--logs", "0.jsonl", "--map", pairs)["requests"] == 1202


def test_a_mapped_route_may_be_null_in_every_row():
    rows = logcli_rows({"q": "merge it", "out": {"skill": None}})
    assert read(rows, phrase="q", route="out.skill")[0] == [("merge it", None)]


def test_a_mapped_langfuse_route_may_be_an_object():
    trace = {"id": "t1", "timestamp": STAMP, "input": "merge it", "observations": []}
    rows = [trace | {"output": {"intent": {"name": "pdf"}}}]
    assert read(rows, route="output.intent")[0] == [("merge it", "pdf")]


def test_a_mapped_value_may_be_nested_deeply():
    line = '{"q": "merge it", "to": "pdf", "sure": ' + "[" * 1010 + "]" * 1010 + "}"
    rows = [{"line": line, "timestamp": STAMP}]
    requests, _, problem = read(rows, phrase="q", route="to", confidence="sure")
    assert (requests, "the confidence" in problem) == ([("merge it", "pdf")], True)


MERGE, PERU = ("merge these two reports into one", "pdf"), ("what is the capital of Peru", "")


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("openai-instrumentation/logs/openai-event.jsonl", [MERGE, PERU]),
        ("openai-instrumentation/logs/openai-span.jsonl", [MERGE, PERU]),
        ("langfuse-api-root/logs/page.json", [MERGE]),
        ("langfuse-trace-export/logs/traces.jsonl", [MERGE]),
    ],
)
def test_exports_that_were_misread(file, expected):
    requests, _, warnings = read(REPO / "tests/data/faults" / file)
    assert (requests, warnings) == (expected, "")


CAPTURES = REPO / "tests/data/otlp-captures"
TYPED = [
    ("merge these two PDF files", "pdf"),
    PERU,
    ("what does @notes.txt say about May", ""),
    ("name a river in Peru", ""),
]


@pytest.mark.parametrize("signals", ["logs", "traces", "*"])
@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_a_real_export_gives_what_was_typed_except_commands(agent, signals):
    """Also typed: /sheets sum column B, !echo hello, /init, and other slash commands."""
    requests, _, warnings = read(*CAPTURES.glob(f"{agent}-{signals}.jsonl"))
    assert (sorted(requests), warnings) == (sorted(TYPED), "")


def test_geminis_events_need_no_trace():
    lines = (CAPTURES / "gemini-logs.jsonl").read_text().replace('"traceId"', '"other"')
    assert read(lines.splitlines())[0] == TYPED


def test_claudes_events_identify_any_shell_command_and_its_spans_only_common_ones():
    texts = ["git status", "just deploy", "git is slow for me", "merge the PDFs"]
    traces = [
        spans(span("claude_code.interaction", n, n, {"user_prompt": text, "session.id": "s1"}))
        for n, text in enumerate(texts, 1)
    ]
    assert [phrase for phrase, _ in read(traces)[0]] == texts[1:]
    asked = event("api_request", "p2", 2, {}) | {"traceId": f"{2:032x}"}
    assert [phrase for phrase, _ in read(traces, [logs(asked)])[0]] == texts[2:]


def test_a_call_that_only_returns_a_tools_result_is_not_a_new_request():
    def chat(trace, roles, skill):
        said = [{"role": r, "parts": [{"type": "text", "content": MERGE[0]}]} for r in roles]
        call = {"type": "tool_call", "name": skill and "Skill", "arguments": {"skill": skill}}
        messages = {"input": said, "output": [{"role": "assistant", "parts": [call]}]}
        values = {f"gen_ai.{way}.messages": json.dumps(some) for way, some in messages.items()}
        return span("chat", trace, trace, values)

    batch = spans(
        chat(1, ["user"], None), chat(2, ["user", "tool"], "pdf"), chat(3, ["user"], None)
    )
    assert read([batch])[0] == [MERGE, (MERGE[0], "")]


def test_an_event_for_each_message_is_one_call():
    call = {"function": {"name": "Skill", "arguments": '{"skill": "pdf"}'}}
    bodies = [
        ("user.message", {"content": "an earlier turn"}),
        ("assistant.message", {"content": "Done."}),
        ("user.message", {"content": MERGE[0]}),
        ("choice", {"message": {"tool_calls": [call]}}),
    ]
    ids = {"traceId": "a1", "spanId": "b1"}
    records = [
        {"eventName": f"gen_ai.{name}", "body": {"stringValue": json.dumps(body)}, **ids}
        for name, body in bodies
    ]
    assert read([logs(*records)]) == ([MERGE], {"used": 3}, "")


def test_obs_rows_are_read_inside_the_audit_envelope_too():
    wrapped = {"op": "view", "ts_ns": 10**18, "extra": obs_row("wrapped", ts_ns_start=None)}
    rows = [obs_row("bare", extra="note"), wrapped, {"op": "put", "extra": {"kind": "other"}}]
    write_log("logs/mixed.jsonl", rows)
    write_log(
        "logs/loki.jsonl", [{"line": json.dumps({"extra": obs_row("q")}), "timestamp": STAMP}]
    )
    fault = REPO / "tests/data/faults/obs-audit-envelope/logs"
    sources = run_json("logs", "--logs", "logs", "--logs", fault, *SKILLS)["sources"]
    assert {Path(s["path"]).name: (s["format"], s["rows"], s["requests"]) for s in sources} == {
        "audit.jsonl": ("obs", 1, 1),
        "loki.jsonl": ("logcli-obs", 1, 1),
        "mixed.jsonl": ("obs", 3, 2),
    }
    assert "2001-09-09" in [source["first_day"] for source in sources]
