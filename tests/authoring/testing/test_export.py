import json
import re
from pathlib import Path

import pytest
import yaml

from authoring.catalog.trigger_sets import read_trigger_set
from tests.support import run_cli, write_log, write_skill

POSITIVES = ["Draft a backlog", "Write up the tickets", "Plan the sprint", "Split this epic"]
NEGATIVES = [("Order lunch", None), ("Audit it", "b"), ("Mail ann@example.com", None)]


def export(*args, positives=POSITIVES):
    write_skill("skills", "a", positives=positives, negatives=NEGATIVES)
    result = run_cli("export", *args)
    assert result.exit_code == 0, result.stderr
    return yaml.safe_load(result.stdout)


@pytest.mark.parametrize("shape", ["skill-creator", "evals", "trigger-evals"])
def test_an_export_is_masked_and_reads_back(shape):
    export("a", "--to", shape, "--output", "out/a.json")
    found = read_trigger_set(Path("out/a.json"))
    assert found.shape == shape
    assert [q.phrase for q in found.queries if q.is_positive] == POSITIVES
    assert "ann@" not in found.path.read_text()


def test_ids_do_not_depend_on_position():
    before = export("a", "--to", "evals")
    assert export("a", "--to", "evals", positives=["New one", *POSITIVES])[1:] == before


def test_every_skill_gets_a_set_of_its_own():
    write_skill("skills", "b", positives=["Audit it"])
    sets = export("--to", "evals")
    export("--to", "evals", "--output", "out")
    assert list(sets) == ["a", "b"]
    assert {path.stem: json.loads(path.read_text()) for path in Path("out").iterdir()} == sets


def test_the_split_is_stratified_and_holds_as_phrases_are_added():
    def side(name, *more):
        rows = export("a", "--to", "evals", "--split", name, positives=[*POSITIVES, *more])
        return [row["query"] for row in rows]

    train = side("train")
    assert side("validation") == ["Write up the tickets", "Split this epic", "Audit it"]
    more = ("Write up these tickets", "List the stories")
    assert side("train", *more) == [*train[:2], "List the stories", *train[2:]]
    assert "Write up these tickets" in side("validation", *more)


def test_promptfoo_gets_assertions_and_escaped_phrases():
    tests = export("--to", "promptfoo", positives=["file://a {{env.B}}"])["tests"]
    assert tests[0]["vars"] == {"request": r'{{ "file\://a \{\{en\v.B\}\}" }}'}
    assert tests[2]["assert"] == [
        {"type": "not-skill-used", "value": "a"},
        {"type": "skill-used", "value": "b"},
    ]


def test_a_fixture_is_never_overwritten():
    fixture = write_skill("skills", "a", positives=POSITIVES) / "acceptance/TRIGGER_TESTS.md"
    before = fixture.read_bytes()
    assert run_cli("export", "a", "--to", "evals", "--output", fixture).exit_code == 2
    assert fixture.read_bytes() == before


def test_plugin_eval_has_a_case_for_each_phrase():
    write_log(".claude-plugin/plugin.json", [{"name": "shop"}])
    write_skill("skills", "refund", positives=["--- money back"], negatives=[("Ship it", "ship")])
    write_skill("skills", "ship")
    export = ("export", "refund", "--to", "claude-plugin-eval")
    assert "--output evals" in run_cli(*export).stderr
    assert run_cli(*export, "--output", "evals").exit_code == 0

    def frontmatter(pattern):
        (path,) = Path("evals").glob(pattern)
        return yaml.safe_load(path.read_text().split("---\n")[1])

    assert (
        next(Path("evals").glob("*-pos-*/prompt.md"))
        .read_text()
        .endswith("---\n\n--- money back\n")
    )
    assert frontmatter("*-pos-*/prompt.md") == {"tags": ["refund"], "allowed_tools": ["Skill"]}
    never = frontmatter("*-neg-*/graders/not-fired.md")
    assert (never["type"], never["min"], never["max"], never["arm"]) == ("tool_used", 0, 0, "both")
    for grader, name in (("*-pos-*/graders/fired.md", "refund"), ("*/graders/target*", "ship")):
        calls = [
            json.dumps({"skill": s}) for s in (name, f"shop:{name}", f"{name}-old", f"x{name}")
        ]
        pattern = frontmatter(grader)["input_match"]
        assert [bool(re.search(pattern, call)) for call in calls] == [True, True, False, False]

    write_skill("skills", "refund", positives=["--- money back"])
    assert "refund-neg-" in run_cli(*export, "--output", "evals").stderr
