import json
from pathlib import Path

import pytest

from authoring.catalog.set_documents import TriggerSetError
from authoring.catalog.set_edits import add_query
from authoring.catalog.trigger_sets import read_trigger_set
from authoring.review.writing import trigger_set_path
from tests.support import write_log, write_skill
from trigmine import Project

ITEMS = [{"query": "Plan it", "should_trigger": True}, {"query": "Lunch?", "should_trigger": False}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_shapes_are_recognised_and_ids_kept(encoding):
    def read(document):
        Path("set.json").write_text(json.dumps(document), encoding)
        return read_trigger_set(Path("set.json"))

    assert read(ITEMS).shape == "skill-creator"
    assert read({"skill_name": "a", "evals": ITEMS}).shape == "trigger-evals"
    found = read([{"id": "q1", "query": "Đổi đơn", "should_trigger": "false"}])
    (query,) = found.queries
    assert (found.shape, query.id, query.is_positive) == ("evals", "q1", False)


def test_only_a_broken_set_is_a_warning():
    folder = write_skill("skills", "plan")
    write_log(folder / "evals/evals.json", ['{"evals": [{"id": 1, "prompt": "Do it"}]}'])
    write_log(folder / "data.json", ["not JSON"])
    write_log(folder / "broken.json", ['[{"should_trigger": tru'])
    workspace = Project().workspace
    assert workspace.trigger_sets(workspace.skill("plan")) == []
    warnings = workspace.warnings
    assert ["broken.json:1" in warning for warning in warnings] == [True]


YES, NO = {"query": "a", "should_trigger": True}, {"query": "b", "should_trigger": False}
OTHER_SHAPES = [
    {"version": 1, "train": [YES], "validation": [NO]},
    {"tags": ["x"], "queries": [YES, NO]},
    {"test_cases": [{"id": 3, "prompt": "a", "shouldTrigger": True}, {"id": 1, **NO}]},
    [{"prompt": "a", "type": "should-trigger"}, {"prompt": "b", "type": "should-not-trigger"}],
    {"should_trigger": ["a"], "should_not_trigger": ["b"]},
    {"should_trigger": [{"query": "a"}], "should_not_trigger": [{"query": "b", "why": "near"}]},
]


def labels(found):
    return {query.phrase: query.is_positive for query in found.queries}


@pytest.mark.parametrize("document", OTHER_SHAPES)
@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_other_shapes_are_read_and_added_to_in_their_own_layout(tmp_path, document, indent):
    path = tmp_path / "set.json"
    path.write_text(json.dumps(document, indent=indent))
    found = read_trigger_set(path)
    assert labels(found) == {"a": True, "b": False}

    assert add_query(found, "c, d", False)
    assert not add_query(found, "C, d", False)
    after = read_trigger_set(path)
    assert (labels(after), after.shape) == ({"a": True, "b": False, "c, d": False}, found.shape)
    assert path.read_text() == json.dumps(json.loads(path.read_text()), indent=indent)
    ids = [query.id for query in after.queries if query.id]
    assert len(ids) == len(set(ids))
    with pytest.raises(TriggerSetError, match="the opposite label"):
        add_query(found, "a", False)


def test_a_query_joins_the_training_list_even_when_it_is_empty(tmp_path):
    path = tmp_path / "set.json"
    path.write_text(json.dumps({"validation": [NO], "train": []}))
    add_query(read_trigger_set(path), "a", True)
    assert json.loads(path.read_text()) == {"validation": [NO], "train": [YES]}


@pytest.mark.parametrize(
    ("name", "document"),
    [("set.json", {"groups": {"one": [YES]}}), ("trigger_evals.json", {"yes": ["a"], "no": ["b"]})],
)
def test_a_set_in_an_unknown_shape_is_a_warning(tmp_path, name, document):
    (write_skill("skills", "plan") / name).write_text(json.dumps(document))
    workspace = Project().workspace
    assert workspace.trigger_sets(workspace.skill("plan")) == []
    said = workspace.warnings
    assert len(said) == 1
    assert f"{name}: not a trigger set" in said[0]


ROWS = [("draft a memo", "memo"), ("book a room", "book_room"), ("what time is it", None)]
WHOLE_CATALOG = {
    "a.json": json.dumps({"cases": [{"prompt": q, "expected_skill": s} for q, s in ROWS]}),
    "a.jsonl": "\n".join(json.dumps({"intent": q, "expectedSkill": s}) for q, s in ROWS),
    "a.yaml": "\n".join(f"- {{query: {q}, expected_skills: [{s or ''}]}}" for q, s in ROWS),
    "a.csv": "\n".join(
        ["Routing, May", "Question;Expected Skill", *(f"{q};{s or 'none'}" for q, s in ROWS)]
    ),
}


def rows_of(skill):
    workspace = Project().workspace
    sets = workspace.trigger_sets(workspace.skill(skill))
    return [(q.phrase, q.is_positive, q.target) for one in sets for q in one.queries]


@pytest.fixture
def two_skills():
    for name in ("memo", "book-room"):
        write_skill("skills", name)


@pytest.mark.parametrize("name", WHOLE_CATALOG)
def test_a_set_for_the_whole_catalog_gives_each_skill_its_own_queries(two_skills, name):
    path = write_log(f"evals/{name}", [WHOLE_CATALOG[name]])
    assert rows_of("memo") == [("draft a memo", True, None), ("what time is it", False, None)]
    assert rows_of("book-room") == [("book a room", True, None), ("what time is it", False, None)]
    right = {"draft a memo": "memo", "book a room": "book-room"}
    assert Project().test(evals=path, router=right.get).passed
    assert not Project().test(evals=path, router=lambda phrase: right.get(phrase, "memo")).passed


@pytest.mark.parametrize(
    "document",
    [
        {"memo": [{"query": "a", "should_trigger": True}], "book-room": ["b"]},
        {"skills": {"memo": {"should_trigger": ["a"]}, "book-room": {"should_trigger": ["b"]}}},
        [
            {"skill": "memo", "should_trigger": ["a"]},
            {"skill": "book-room", "should_trigger": ["b"]},
        ],
        [
            {"query": "a", "skill": "memo", "should_trigger": True},
            {"query": "b", "skill": "book-room", "should_trigger": True},
        ],
    ],
)
def test_a_set_may_group_its_queries_by_skill(two_skills, document):
    write_log("tests/routing.json", [document])
    assert (rows_of("memo"), rows_of("book-room")) == ([("a", True, None)], [("b", True, None)])


def test_in_a_skills_own_set_a_query_for_another_is_a_negative_and_picks_go_elsewhere(two_skills):
    items = [
        {"query": "a", "expected_skill": "memo"},
        {"query": "b", "expected_skill": "book-room"},
    ]
    write_log("skills/memo/evals/trigger-evals.json", [items])
    assert rows_of("memo") == [("a", True, None), ("b", False, "book-room")]
    workspace = Project().workspace
    assert not trigger_set_path(workspace, workspace.skill("memo")).exists()


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.csv", 'query,expected_skill\n"open,memo\nnext,memo', "a.csv:3: not a valid row"),
        ("a.csv", "query,expected_skill\none, two,memo", "a.csv:2: not a valid row"),
        ("a.jsonl", '{"query": "a", "expected_skill": "memo"}\n{"qu', "a.jsonl:2: not valid JSON"),
        ("a.yaml", "- query: a: b\n  expected_skill: memo", "a.yaml:1: the file is not valid YAML"),
        ("a.json", '[{"query": "a", "expected_skill": "meno"}]', "meno are left out"),
    ],
)
def test_a_faulty_set_is_never_passed_over_in_silence(two_skills, name, text, problem):
    write_log(f"evals/{name}", [text])
    workspace = Project().workspace
    assert workspace.trigger_sets(workspace.skill("memo")) == []
    assert problem in workspace.warnings[0]
