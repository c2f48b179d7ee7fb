import json

import pytest

from tests.support import SHARED, run_cli, run_json
from tests.temper_support import NODES, case, read_rows, write_tree
from trigmine import Project

ADULT = [case("full", age=30)]


def findings(nodes, cases=ADULT, **fields):
    report = Project().temper_check(write_tree(".", nodes, cases, **fields))
    return [(one.code, one.node, one.severity) for one in report.trees[0].findings]


@pytest.mark.parametrize("name", ["parking", "ticket_routing"])
def test_the_reference_trees_give_their_recorded_predictions(name):
    if not (folder := SHARED / "data/trees" / name).is_dir():
        pytest.skip("needs ../shared")
    report = run_json("temper", "check", folder / "tree.json")
    recorded = [row["tree_prediction"] for row in read_rows(folder / "validation.jsonl")]
    assert [row["tree_prediction"] for row in report["cases"]] == recorded
    assert report["findings"] == []


@pytest.mark.parametrize(
    "nodes",
    [
        NODES,
        [("age is not None and 0.8 < age < 0.81", "a")],
        [("(city or '').lower() == 'oslo' and city != 'oslo'", "a")],
        [("'os' in (city or '') and (city or '').endswith('lo')", "a")],
        [("len(city or []) > 3", "a")],
        [("any(part in (city or '').lower() for part in ('os', 'be'))", "a")],
        [("any(stop == 'oslo' for stop in city or [])", "a")],
        [("(city or '').lower() in (is_member or [])", "a")],
        [("city is not None and not city.get('is_capital')", "a")],
        [("(age or 0) * 2 > 1000", "a")],
        [("age and is_member is not None and is_member / age > 0.5", "a")],
        [("city == 'oslo'", "full"), ("city", "a")],
        [("is_member is True", "a"), ("str(is_member).lower() == 'yes'", "b")],
        [("(age if age is not None else float('inf')) < 30", "a")],
        [("age not in (None, '') and age > 3", "a")],
        [("age == 'unknown'", "a"), ("age is not None and age > 3", "b")],
        [("age in range(9, 18)", "a")],
        [("any(word in ('os', 'lo') for word in (city or '').lower().split())", "a")],
        [("set((city or '').split()) & {'oslo'}", "a")],
        [("any((number or 0) > 3 for number in (age, city))", "a")],
        [("any('os' in (text or '').lower() for text in (is_member, city))", "a")],
        [("set(city or []) & {'oslo', 'bergen'}", "a")],
        [("{'oslo', 'bergen'}.issubset(city or [])", "a")],
        [("age and max(age) > 3", "a"), ("age and sum(age) < 0", "b")],
        [("(city or '').partition('-')[0] == 'oslo'", "a")],
    ],
)
def test_a_sound_tree_has_no_findings(nodes):
    assert findings(nodes, [case("full")] if nodes != NODES else ADULT) == []


@pytest.mark.parametrize(
    ("nodes", "found"),
    [
        ([("age < 18", "a")], ("can_raise", 1, "error")),
        ([("is_member and city.lower() == 'oslo'", "a")], ("can_raise", 1, "error")),
        ([("age is not None and 10 / age > 1", "a")], ("can_raise", 1, "error")),
        ([("age is not None and 10 / (age - 5) > 1", "a")], ("can_raise", 1, "error")),
        ([("city is not None and city[0] == 'o'", "a")], ("can_raise", 1, "error")),
        ([("city not in (None, 'n/a') and 6 / city > 3", "a")], ("can_raise", 1, "error")),
        ([("city is not None and max(city) > 3", "a")], ("can_raise", 1, "error")),
        ([*NODES, ("age < 5", "a")], ("unreachable", 4, "error")),
        ([("(city or '').lower() == 'Oslo'", "a")], ("unreachable", 1, "error")),
        ([("age and age > 5 and age < 3", "a")], ("unreachable", 1, "error")),
        ([("age and age * age < 0", "a")], ("unreachable", 1, "warning")),
        ([*NODES, ("city == 'oslo'", "full")], ("redundant", 4, "warning")),
        ([("age == 1", "a"), ("age in (1, 2)", "a")], ("redundant", 1, "warning")),
        ([*NODES, ("open('ran', 'w')", "a")], ("refused", 4, "error")),
        ([], ("no_nodes", None, "warning")),
    ],
)
def test_a_seeded_fault_is_found_at_its_node(nodes, found, tmp_path):
    assert findings(nodes) == [found]
    assert not (tmp_path / "ran").exists()


def test_a_dead_node_is_found_among_many_features():
    names = [f"f{number}" for number in range(40)]
    nodes = [(f"({name} or 0) > 5 and ({name} or 0) != 9", name) for name in names]
    found = findings([*nodes, ("f39 == 7", "dead")], features=names)
    assert found == [("unreachable", 41, "error")]


def test_only_ratified_cases_gate_and_a_crash_fails():
    wrong = case("child", "proposed", age=30)
    assert findings(NODES, [wrong, case("child", "resolved", age=31), *ADULT]) == []
    assert findings(NODES, [case("child", age=30)]) == [("case_fails", None, "error")]
    assert findings(NODES, [case("full", age="old")]) == [("case_crashes", None, "error")]
    assert findings(NODES, [wrong]) == [("none_ratified", None, "warning")]


def test_an_empty_set_of_cases_is_always_reported():
    path = write_tree(".", cases=[])
    assert "warning: it has no cases" in run_cli("temper", "check", path).stdout
    assert run_cli("temper", "check", path, "--cases", "fare.validation.jsonl").exit_code == 1
    assert run_cli("temper", "check", path, "--cases", "absent.jsonl").exit_code == 2


def test_label_compares_first_words_only():
    path = write_tree(".", [("is_member", "No — never")], [case("no", is_member=True)])
    result = run_cli("temper", "check", path)
    assert (result.exit_code, "--match label" in " ".join(result.stdout.split())) == (1, True)
    assert run_cli("temper", "check", path, "--match", "label").exit_code == 0
    path = write_tree(".", [("is_member", "not_sure")], [case("no", is_member=True)])
    assert run_cli("temper", "check", path, "--match", "label").exit_code == 1


def test_labels_without_a_status_in_a_named_file_count_as_ratified(tmp_path):
    rows = [{"input": {"age": 30}, "expected": "child"}, {"input": {"age": 3}}]
    (tmp_path / "mine.json").write_text(json.dumps(rows))
    report = Project().temper_check(write_tree(".", cases=rows), cases="mine.json")
    assert [row["status"] for row in report.trees[0].cases] == ["ratified", "proposed"]
    assert not report.passed
    assert Project().temper_check("fare.tree.json").passed


def test_cases_as_people_save_them(tmp_path):
    path, rows = write_tree("."), [case("full", age=30), case("child", age=3)]
    (tmp_path / "list.json").write_text(json.dumps(rows, indent=2), encoding="utf-16")
    lines = "\r\n\r\n".join(map(json.dumps, rows))
    (tmp_path / "lines.jsonl").write_bytes(lines.encode("utf-8-sig"))
    for name in ("list.json", "lines.jsonl"):
        cases = run_json("temper", "check", path, "--cases", name)["cases"]
        assert [row["agrees"] for row in cases] == [True, True]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"fn_name": "../x"}, "fn_name: '../x' is not a plain Python name"),
        ({"features": ["a = 1; b"]}, "features.0"),
        ({"nodes": [{"condition": "age"}]}, "nodes.0.outcome: Field required"),
        ({"cases": [*ADULT, {"expected": "a"}]}, "fare.validation.jsonl:2: input"),
        ({"cases": [case(None)]}, "a ratified case needs `expected`"),
    ],
)
def test_a_broken_file_names_the_cause(fields, cause):
    result = run_cli("temper", "check", write_tree(".", **fields))
    assert result.exit_code == 2
    assert cause in result.stderr


def test_trees_are_found_by_skill_or_in_the_whole_project(samples):
    for target in ((), ("task-audit",)):
        report = run_json("temper", "check", *target)
        assert [tree["fn_name"] for tree in report["trees"]] == ["task_verdict"]
    assert "has no tree" in run_cli("temper", "check", "prd-audit").stderr
    (samples / "skills/prd-audit/tree.json").write_text("{")
    assert [tree.passed for tree in Project().temper_check().trees] == [False, True]
