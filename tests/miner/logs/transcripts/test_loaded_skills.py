"""An agent does not load a skill twice, so a later request is not a miss for a loaded skill."""

import pytest

from miner.evidence.coverage import Coverage
from miner.evidence.misroutes import OnRecord, confirmed_misroutes
from miner.evidence.traffic import mine
from miner.query import LogQuery
from miner.records import Expectation
from tests import telemetry_support as otel
from tests.miner.logs.transcripts.test_transcript_readers import event, skill_call, user
from tests.support import write_log

ASKED = "repay me"


def copilot(kind, **data):
    return {"type": kind, "id": str(data), "data": data}


def opencode(role, **part):
    return {"info": {"role": role}, "parts": [part]}


# For each source: opening rows that load `refund`, a compaction, and the later request.
SOURCES = {
    "claude": (
        [user("refund it"), skill_call("refund")],
        {"type": "system", "subtype": "compact_boundary"},
        user(ASKED),
    ),
    "claude by hand": (
        [user("<command-name>/refund</command-name>"), user("body", isMeta=True)],
        user("<command-name>/clear</command-name>"),
        user(ASKED),
    ),
    "codex": (
        [
            event("user_message", message="refund it"),
            event(
                "function_call",
                "response_item",
                name="shell",
                arguments={"cmd": "cat refund/SKILL.md"},
            ),
        ],
        {"type": "compacted", "payload": {}},
        event("user_message", message=ASKED),
    ),
    "gemini": (
        [
            {"sessionId": "s", "projectHash": "h"},
            {"id": "1", "type": "user", "content": "refund it"},
            {"id": "2", "toolCalls": [{"name": "activate_skill", "args": {"name": "refund"}}]},
        ],
        {"id": "3", "type": "user", "content": "<state_snapshot>"},
        {"id": "4", "type": "user", "content": ASKED},
    ),
    "copilot": (
        [copilot("user.message", content="refund it"), copilot("skill.invoked", name="refund")],
        copilot("session.compaction_complete"),
        copilot("user.message", content=ASKED),
    ),
    "opencode": (
        [
            opencode("user", type="text", text="refund it"),
            opencode("assistant", type="tool", tool="skill", state={"input": {"name": "refund"}}),
        ],
        opencode("user", type="compaction"),
        opencode("user", type="text", text=ASKED),
    ),
    "telemetry": (
        [otel.logs(otel.prompt("p1", 0, "refund it"), otel.activation("p1", 1, "refund"))],
        otel.logs(otel.event("compaction", None, 2, {})),
        otel.logs(otel.prompt("p2", 3, ASKED)),
    ),
}


def mined(*conversations):
    for number, rows in enumerate(conversations):
        write_log(f"logs/{number}.jsonl", rows)
    return mine(LogQuery(("logs",)))


def contradicted(traffic, *rows):
    rows = rows or [Expectation(skill, ASKED, True) for skill in ("refund", "shipping")]
    return {found.skill: found.requests for found in Coverage(traffic, rows).contradictions()}


@pytest.mark.parametrize("is_compacted", [False, True])
@pytest.mark.parametrize("source", SOURCES)
def test_a_skill_stays_loaded_until_compaction(source, is_compacted):
    opening, compaction, later = SOURCES[source]
    rows = [*opening, *[compaction] * is_compacted, later]
    traffic = mined([{"info": {"id": "ses_1"}, "messages": rows}] if source == "opencode" else rows)
    assert traffic.requests_by_route()[None] == 1
    assert contradicted(traffic) == {"shipping": 1} | ({"refund": 1} if is_compacted else {})


def test_the_same_phrase_is_a_miss_where_the_skill_was_not_loaded():
    loaded = [user("refund it"), skill_call("refund"), user(ASKED), user(ASKED)]
    traffic = mined(loaded, [user(ASKED)])
    assert contradicted(traffic) == {"refund": 1, "shipping": 3}
    for skill, requests in (("refund", 1), ("shipping", 3)):
        coverage = Coverage(traffic, [Expectation(skill, ASKED, True)])
        assert [one.requests for one in confirmed_misroutes(coverage, OnRecord()).open] == [
            requests
        ]


def test_a_request_can_still_contradict_the_skills_it_was_routed_to():
    rows = [user("refund it"), skill_call("refund"), user(ASKED), skill_call("a"), skill_call("b")]
    tests = [Expectation("refund", ASKED, True), Expectation("a", ASKED, False, "refund")]
    assert contradicted(mined(rows), *tests) == {"a": 1}


@pytest.mark.parametrize(
    "undoing",
    [
        [user([{"type": "tool_result", "tool_use_id": "refund", "is_error": True}])],
        [user("ship it", parentUuid="start")],
    ],
    ids=["denied", "rewound"],
)
def test_a_skill_whose_load_was_undone_does_not_count_as_loaded(undoing):
    rows = [user("refund it", parentUuid="start"), skill_call("refund"), *undoing, user(ASKED)]
    assert contradicted(mined(rows)) == {"refund": 1, "shipping": 1}
