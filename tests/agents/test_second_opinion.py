"""A second opinion through the real CLIs."""

import json

from tests.support import run_cli, write_log


def test_logged_phrases_are_judged_without_tools(agent, model, project):
    write_log("log.jsonl", [{"phrase": "merge these pdf files", "route": None}])
    reply = json.dumps({"answers": [{"id": 1, "skill": "pdf", "sure": True}]})
    model.follow([{"when": "You are the judge", "do": "", "reply": reply}])
    arguments = ("triage", "--logs", "log.jsonl", "--llm", agent)
    first = run_cli(*arguments, "--yes")
    assert (first.exit_code, "warning" in first.stderr) == (0, False)
    assert f"2 calls to {agent}" in first.stderr
    assert {tool for request in model.requests() for tool in request["tools"]} <= {"message_user"}
    assert run_cli(*arguments).exit_code == 0  # no consent is needed, since nothing is left to ask
