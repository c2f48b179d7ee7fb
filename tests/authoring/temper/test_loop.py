import json
import subprocess
import threading

import httpx
import pytest

from authoring.routers.language_model import api_key_for
from tests.support import TRIGMINE, run_cli, run_json
from tests.temper_support import (
    NODES,
    case,
    critique,
    draft,
    nodes_of,
    read_rows,
    revision,
    write_tree,
)
from trigmine import ModelError, Project, TrigmineError

SENIOR = [*NODES, ("is_senior", "senior")]
WANTS_FEATURE = critique(proposed_features=[{"name": "is_senior", "type": "boolean"}])
WANTS_OUTCOME = critique(proposed_outcomes=[{"outcome": "senior"}])


def proposing(expected, **values):
    return critique(proposed_tests=[{"input": values, "expected": expected, "status": "ratified"}])


@pytest.fixture
def run(api, trees):
    def run(profile="quick", **options):
        return Project().temper_run("fares", profile=profile, api=api.url, yes=True, **options)

    return run


@pytest.fixture
def saved(trees):
    return lambda: json.loads((trees / "fare.tree.json").read_text())


@pytest.fixture
def cases(trees):
    return lambda: read_rows(trees / "fare.validation.jsonl")


@pytest.mark.parametrize(
    ("profile", "rounds", "attackers"),
    [
        ("quick", 3, "edge_case_hunter"),
        ("standard", 4, "edge_case_hunter domain_expert"),
        ("audit-grade", 6, "edge_case_hunter domain_expert literalist bad_faith_actor"),
    ],
)
def test_each_profile_has_its_panel_and_its_quiet_rounds(api, run, profile, rounds, attackers):
    critics = "" if profile == "quick" else "schema_critic outcome_critic"
    roles = f"{attackers} {critics} overengineering_critic arbiter".split()
    result = run(profile)
    assert (result.ending, len(result.rounds)) == ("plateau", rounds)
    assert sorted(one["role"] for one in api.requests) == sorted(["proposer", *roles * rounds])
    assert result.calls == len(api.requests)


def test_only_a_new_best_resets_the_plateau_and_the_cap_ends_a_run(api, run):
    api.script["edge_case_hunter"] = [critique(score) for score in (5, 3, 6, 2, 6, 10)]
    assert [one.quiet_rounds for one in run().rounds] == [0, 1, 0, 1, 2]
    api.script["edge_case_hunter"] = [critique(score) for score in range(11)]
    result = run()
    assert (result.ending, len(result.rounds)) == ("round_cap", 8)


def test_the_panel_is_asked_in_parallel(api, run):
    together = threading.Barrier(2, timeout=10)
    for persona in ("edge_case_hunter", "overengineering_critic"):
        api.script[persona] = [lambda _: critique(together.wait())]
    assert run(rounds=1).rounds[0].scores == [0, 1]


def test_the_arbiter_sees_critics_and_findings_but_no_defence(api, run, saved):
    api.script["proposer"] = [draft([("age < 18", "child"), ("exit()", "ask")], defence="Trust me")]
    api.script["edge_case_hunter"] = [critique(detail="Twins!")]
    api.script["arbiter"] = [revision(NODES[:2])]
    assert run(rounds=1).passed
    (prompt,) = api.prompts("arbiter")
    assert "Trust me" not in prompt
    assert all(text in prompt for text in ("Twins!", "raises on", "`exit()` is refused"))
    assert [(one["round"], one["decision"]) for one in saved()["arbitrage_log"]] == [(1, "kept")]


def test_an_added_feature_or_outcome_is_kept_if_a_node_uses_it(api, run, saved):
    api.script |= {"schema_critic": [WANTS_FEATURE], "outcome_critic": [WANTS_OUTCOME]}
    api.script["arbiter"] = [revision(SENIOR)]
    assert not run("standard").rounds[0].objections
    assert [one["status"] for one in saved()["growth"]] == ["kept", "kept"]
    assert "is_senior" in saved()["features"]


def test_an_addition_unused_for_two_rounds_is_reverted_and_not_retried(api, run, saved):
    api.script |= {"schema_critic": [WANTS_FEATURE], "outcome_critic": [WANTS_OUTCOME]}
    rounds = run("standard").rounds
    assert ["is_senior" in one.tree["features"] for one in rounds] == [True] * 2 + [False] * 4
    assert [one.quiet_rounds for one in rounds] == [0, 1, 0, 1, 2, 3]
    assert [one["status"] for one in saved()["growth"]] == ["reverted", "reverted"]
    assert "senior" not in saved()["outcome_set"]
    assert "reverted" in run_cli("temper", "review", "fares").stdout


def test_proposals_outside_a_personas_role_are_ignored(api, run, saved, cases):
    api.script["edge_case_hunter"] = [WANTS_FEATURE | WANTS_OUTCOME]
    for persona in ("schema_critic", "outcome_critic", "overengineering_critic"):
        api.script[persona] = [proposing("child", age=3)]
    run("standard", rounds=1)
    assert (saved().get("growth"), cases()) == (None, [])


def test_cases_are_written_every_round_once_each_and_never_ratified(api, run, cases):
    api.script["edge_case_hunter"] = [
        proposing("child", age=18),
        proposing("full", city=None, age=18.0),
        proposing("ask"),
    ]
    api.script["arbiter"] = [revision(), revision([NODES[0], ("age <= 18", "child")])]
    seen = []
    result = run(on_round=lambda _: seen.append([row["agrees"] for row in cases()]))
    assert seen == [[False], [True], [True, True]]
    assert cases()[0] == {
        "input": {"age": 18},
        "expected": "child",
        "rationale": "",
        "status": "proposed",
        "source": "edge_case_hunter#r1;edge_case_hunter#r2",
        "first_seen_round": 1,
        "run_id": result.run_id,
        "tree_prediction": "child",
        "agrees": True,
    }


@pytest.mark.parametrize(
    ("nodes", "why"),
    [
        ([NODES[0], NODES[2]], "breaks ratified case 1"),
        ([*NODES, ("__import__('os')", "ask")], "is refused"),
        ([*NODES, ("city", "invented")], "not a listed outcome"),
    ],
)
def test_a_bad_revision_is_not_adopted_and_the_arbiter_is_told(api, run, trees, saved, nodes, why):
    write_tree(trees, cases=[case("child", age=3)])
    api.script["arbiter"] = [revision(nodes)]
    assert run(rounds=2).behaviour_changes == ()
    assert [node["condition"] for node in saved()["nodes"]] == [one for one, _ in NODES]
    assert [why in prompt for prompt in api.prompts("arbiter")] == [False, True]


def test_a_hard_constraint_reaches_every_role_and_keeps_its_node(api, run, saved):
    rule = {"condition": "city == 'oslo'", "outcome": "member", "sources": ["constraints#1"]}
    api.script["proposer"] = [draft([rule, *NODES])]
    result = run(rounds=1, constraints=["Oslo pays the member fare"])
    assert all("Oslo pays the member fare" in one["prompt"] for one in api.requests)
    assert "constraints#1" in result.rounds[0].objections[0]
    assert saved()["nodes"][0]["condition"] == rule["condition"]


def test_a_second_run_starts_from_the_tree_and_ends_with_a_diff(api, run, trees, saved, cases):
    first = {"condition": "age is None", "outcome": "ask", "rounds_survived": 4, "owner": "me"}
    first["gray_zone"] = "Ask twice?"
    write_tree(trees, [first, *NODES[1:]], [case("child", age=3) | {"ticket": 7}], team="blue")
    api.script["arbiter"] = [revision([("(age is  None)", "ask"), ("age < 16", "child"), NODES[2]])]
    changes = run(rounds=2).behaviour_changes
    assert not api.prompts("proposer")
    assert {(one.input["age"], one.before, one.after) for one in changes} == {
        (16, "child", "full"),
        (16, "child", "member"),
    }
    assert [node["rounds_survived"] for node in saved()["nodes"]] == [6, 1, 2]
    assert saved()["nodes"][0].items() >= (first | {"rounds_survived": 6}).items()
    assert (saved()["team"], cases()[0]["ticket"], cases()[0]["status"]) == ("blue", 7, "ratified")


def test_a_schema_examples_and_a_second_decision_can_be_given(api, run, trees, tmp_path):
    write_tree(trees)
    (tmp_path / "schema.json").write_text('{"properties": {"fare": {"type": ["string", "null"]}}}')
    (tmp_path / "examples.jsonl").write_text(json.dumps(case("child", age=3)))
    run(rounds=1, decision="bus", schema="schema.json", cases="examples.jsonl")
    assert json.loads((trees / "bus.tree.json").read_text())["consumes"] == ["fare"]
    assert read_rows(trees / "bus.validation.jsonl")[0]["status"] == "ratified"
    with pytest.raises(TrigmineError, match="several trees"):
        run()


def test_a_run_can_match_by_label_and_the_tree_stores_that_setting(api, run, trees):
    write_tree(trees, cases=[case("Child fare", age=3)])
    api.script["arbiter"] = [revision(NODES[:1])]
    assert "breaks ratified case 1" in run(rounds=1, match="label").rounds[0].objections[0]
    assert Project().temper_check().passed


def test_no_feature_is_added_that_would_shadow_a_function(api, run, trees, saved):
    write_tree(trees, [*NODES, ("round(age) > 70", "ask")])
    api.script["schema_critic"] = [
        critique(proposed_features=[{"name": "round", "type": "number"}])
    ]
    assert run("standard", rounds=1).passed
    assert "round" not in saved()["features"]


def test_the_gate_stops_or_aborts_and_quick_has_none(api, run, trees, saved, cases):
    write_tree(trees)
    before = saved()
    api.script |= {"arbiter": [revision(NODES[:2])], "domain_expert": [proposing("a", age=1)]}
    answers = iter(["continue", "abort", "stop"])
    assert len(run("standard", gate=lambda _: next(answers)).rounds) == 2
    assert (saved(), len(cases())) == (before, 1)
    assert run("standard", gate=lambda _: next(answers)).ending == "stop"
    assert len(saved()["nodes"]) == 2
    assert run("quick", gate=lambda _: "abort").ending == "plateau"


def test_a_killed_run_resumes_and_loses_nothing(api, run, saved, cases):
    api.script["edge_case_hunter"] = [proposing("child", age=1), proposing("child", age=2)]
    api.script["arbiter"] = [revision(), lambda _: process.kill() or "", revision()]
    command = [*TRIGMINE, "temper", "run", "fares", "--profile=quick", f"--api={api.url}", "-y"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert process.wait(60) != 0
    assert len(cases()) == 2
    result = run()
    assert [one.number for one in result.rounds] == [2, 3]
    assert {row["run_id"] for row in cases()} == {result.run_id}
    assert len(api.prompts("proposer")) == 1
    assert "unfinished_run" not in saved()


@pytest.mark.parametrize(
    ("profile", "cost"), [("standard", "121 calls for 20"), ("audit-grade", "401 calls for 50")]
)
def test_no_call_is_made_without_confirmation(api, trees, profile, cost):
    result = run_cli("temper", "run", "fares", "--api", api.url, "--profile", profile)
    assert (result.exit_code, api.requests, trees.exists()) == (2, [], False)
    assert f"at most {cost} rounds" in result.stderr


def test_the_round_panel(api, trees):
    api.script["overengineering_critic"] = [critique(4, detail="\x1b[2Jtoo much")]
    text = run_cli("temper", "run", "fares", "--api", api.url, "-y", "--profile", "quick").stdout
    assert "Round 1: lowest 4, mean 6.5" in text
    assert text.index("4/10") < text.index("9/10") < text.index("kept") < text.index("age < 18")
    assert "\x1b" not in text


def test_a_fault_of_the_last_revision_is_shown_and_fails_the_run(api, trees):
    api.script["arbiter"] = [revision(NODES[1:])]
    result = run_cli("temper", "run", "fares", "--api", api.url, "-y", "--rounds", 1)
    panel, ending = result.stdout.split("calls made")
    assert (result.exit_code, "raises on" in panel, "FAIL" in ending) == (1, True, True)


def test_gray_zones_are_recorded_and_only_the_arbiter_closes_one(api, run, saved):
    zoned = [node | {"gray_zone": "Open."} for node in nodes_of(NODES)]
    api.script["proposer"] = [draft(zoned)]
    changed = [zoned[1] | {"gray_zone": ""}, zoned[2] | {"gray_zone": "Lapsed?"}]
    api.script["arbiter"] = [revision([NODES[0], *changed])]
    run(rounds=1)
    assert [node["gray_zone"] for node in saved()["nodes"]] == ["Open.", None, "Lapsed?"]


def test_a_bad_reply_is_asked_for_once_more_with_the_error(api, run, saved):
    fenced = f"Here {{it}} is:\n```json\n{json.dumps(critique())}\n```"
    api.script["edge_case_hunter"] = [critique(11), fenced, "no", "{}"]
    with pytest.raises(ModelError, match=r"(?s)twice.*1 finished round and the cases are kept"):
        run()
    prompts = api.prompts("edge_case_hunter")
    assert len(prompts) == 4
    assert "score: Input should be less than or equal to 10" in prompts[1]
    assert saved()["unfinished_run"]["round"] == 1


def test_a_429_is_retried_after_its_retry_after_unless_that_is_too_long(api, run, monkeypatch):
    api.script["proposer"].insert(0, (429, {"Retry-After": "0.01"}, ""))
    api.script["arbiter"] = [(429, {"Retry-After": "86400"}, "quota")]
    with pytest.raises(ModelError, match=r"HTTP 429.*quota"):
        run()
    assert (len(api.prompts("proposer")), len(api.prompts("arbiter"))) == (2, 1)


def test_the_request_carries_the_schema_and_a_key_that_is_never_shown(api, trees, monkeypatch):
    monkeypatch.setenv("TRIGMINE_API_KEY", "hush")
    api.script["proposer"] = [(401, {}, "bad key hush")]
    result = run_cli("temper", "run", "fares", "--api", api.url, "--model", "m", "-y")
    (request,) = api.requests
    assert (result.exit_code, request["key"], request["model"]) == (2, "Bearer hush", "m")
    assert "nodes" in request["response_format"]["json_schema"]["schema"]["required"]
    assert "bad key ***" in result.stderr


def test_openais_key_goes_to_openai_alone(api, trees, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    api.script["proposer"] = [(401, {}, "no key")]
    run_cli("temper", "run", "fares", "--api", api.url, "-y")
    assert [request["key"] for request in api.requests] == [None]
    urls = ("https://api.openai.com/v1", "http://api.openai.com", "https://api.openai.com.example")
    assert [api_key_for(httpx.URL(url)) for url in urls] == ["made-up", "", ""]


def test_audit_ranks_skills_and_shows_traffic(api, samples):
    def judge(prompt):
        decides = any(f"name: {name}" in prompt for name in ("task-audit", "prd-audit"))
        features = [{"name": "a", "is_bounded": "name: task-audit" in prompt}]
        scores = {"decisiveness": 9 if decides else 2, "combinatorics": 7, "stakes": 4}
        return scores | {"features": features, "top_finding": "Vague.", "fix": "Say."}

    api.script["auditor"] = [judge]
    rows = run_json("temper", "audit", "--api", api.url, "-y")["skills"]
    assert [(row["skill"], row["verdict"]) for row in rows[:2]] == [
        ("task-audit", "temper"),
        ("prd-audit", "bound features"),
    ]
    assert [row["verdict"] for row in rows[2:]] == ["skip"] * 6
    assert len(api.requests) == 8
    assert all(row["requests"] > 0 for row in rows)

    api.script["auditor"] = [judge, (401, {}, "no")]
    result = run_cli("temper", "audit", "--api", api.url, "-y", "--jobs", 1)
    assert (result.exit_code, len(api.requests)) == (1, 10)
    assert all(text in result.stdout for text in ("requests", "Vague.", "Not judged: prd-audit"))


@pytest.mark.parametrize("variable", ["ALL_PROXY", "SSL_CERT_FILE"])
def test_an_unusable_network_setting_is_named(api, run, monkeypatch, variable):
    monkeypatch.setenv(variable, api.url.replace("http://", "ftp://reader:made-up@"))
    with pytest.raises(ModelError, match=variable) as refusal:
        run()
    assert "reader" not in str(refusal.value)
