import json
from pathlib import Path

import pytest

from authoring.catalog.set_documents import TriggerSetError
from authoring.catalog.set_edits import add_query
from authoring.catalog.trigger_sets import read_trigger_set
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
