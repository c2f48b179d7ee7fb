"""One round of `temper run` through the real CLIs."""

import json

from tests.support import run_json
from tests.temper_support import NODES, critique, draft, revision


def test_a_round_is_played_without_tools(agent, model, project):
    found = critique(6, proposed_tests=[{"input": {"age": 3}, "expected": "child"}])
    replies = {"proposer": draft(), "arbiter": revision(NODES[:2]), r"\w+": found}
    model.follow(
        [
            {"when": f"You are the {role}", "do": "", "reply": f"```json\n{json.dumps(reply)}\n```"}
            for role, reply in replies.items()
        ]
    )
    options = ("--profile", "quick", "--rounds", 1, "--router", agent, "--yes")
    result = run_json("temper", "run", "pdf", *options)
    assert (result["calls"], len(result["rounds"][0]["tree"]["nodes"])) == (4, 2)
    assert [case["agrees"] for case in result["check"]["cases"]] == [True]
    tools = {tool for request in model.requests() for tool in request["tools"]}
    assert tools <= {"message_user"}  # Codex's way of writing to the user
