import json
from pathlib import Path

import pytest

from authoring.catalog.skills import load_skill
from tests.support import obs_rows, run_cli, run_json

FIXTURE = Path("skills/task-author/acceptance/TRIGGER_TESTS.md")
OWN_SET = "skills/task-author/evals/evals.json"
TICKETS, LUNCH = "Break the roadmap into tickets", "Order lunch for the team"
ITEMS = [{"query": TICKETS, "should_trigger": True}, {"query": LUNCH, "should_trigger": False}]


def write(document, path="set.json", encoding="utf-8"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(document if isinstance(document, str) else json.dumps(document), encoding)
    return path


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([*ITEMS, {"query": "x", "should_trigger": "maybe"}], 'item 3: "should_trigger" is'),
        ([{"query": " ", "should_trigger": True}], 'item 1: "query" is empty'),
        ([ITEMS[0], {"query": "x"}], 'item 2: it has no "should_trigger"'),
        ({"cli": "a", "results": ITEMS}, "results of a run"),
        ("[\n{,]", "set.json:2:2: not valid JSON"),
    ],
)
def test_a_bad_file_says_where(project, document, message):
    result = run_cli("import", "task-author", write(document))
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_listing_counts_what_it_skips_and_changes_nothing(project):
    more = [("expand the spec!", True), ("Hi there", True), ("Mail ann@example.com", False)]
    write([*ITEMS, ITEMS[0], *({"query": q, "should_trigger": label} for q, label in more)])
    before = FIXTURE.read_bytes()
    listed = run_json("import", "task-author", "set.json")
    assert [each["item"] for each in listed["candidates"]] == [1, 2, 6]
    assert listed["skipped"] == {"held": 1, "held_with_other_label": 1, "decided": 0, "repeated": 1}
    text = run_cli("import", "task-author", "set.json").stdout
    assert TICKETS in text
    assert "ann@" not in text + json.dumps(listed)
    assert (FIXTURE.read_bytes(), Path(".trigmine").exists()) == (before, False)


def test_the_person_decides_and_the_file_is_credited(project, press):
    project(obs_rows(2, TICKETS))
    path = write(ITEMS, OWN_SET).absolute()
    result = press("\r pp" + "qw", "import", "task-author", path)
    assert "the file says: should not trigger" in result.said
    assert "holds 3 positives, 3 negatives" in result.said
    assert f'- "{TICKETS}" — source: import; file: {OWN_SET}\n' in FIXTURE.read_text()
    assert load_skill(FIXTURE.parents[1]).fixture.positives[-1].phrase == LUNCH


def test_an_interrupted_import_goes_on(project, press, tmp_path_factory):
    path = write(ITEMS, tmp_path_factory.mktemp("outside") / "set.json")
    first = press("p", "import", "task-author", path)
    assert (first.exit_code, "To go on: trigmine import" in first.said) == (130, True)
    second = press("nnone\rqw", "import", "task-author", path)
    assert "1 decided earlier" in second.said
    assert FIXTURE.read_text().count("source: import; file: set.json\n") == 2
    assert "Nothing is left" in press("", "import", "task-author", path).said


def test_a_shortened_phrase_is_exported_as_it_was_confirmed(project, press):
    long = "Draft tickets for the billing work " + "and then some more " * 8 + "please"
    write([{"query": long, "should_trigger": True}])
    press("e\x15Draft billing tickets\rpqw", "import", "task-author", "set.json")
    assert '- "Draft billing tickets"\n' in FIXTURE.read_text()
    exported = json.loads(run_cli("export", "task-author", "--to", "evals").stdout)
    assert exported[3]["query"] == "Draft billing tickets"


@pytest.mark.parametrize("place", [OWN_SET, "tests/evals/triggers/task-author.json"])
def test_a_set_counts_as_coverage(project, place):
    project(obs_rows(2, TICKETS))
    write(ITEMS, "skills/task-author/evals/workspace/trigger-results/cli.json")
    assert run_json("gaps")["untested"] == 2
    write(ITEMS, place)
    assert run_json("gaps")["untested"] == 0
    assert TICKETS not in json.dumps(run_json("suggest", "task-author"))


def test_a_set_does_not_count_towards_a_new_fixture(project, press):
    write(ITEMS, "skills/postmortem/triggers.json")
    assert (
        "needs 3 more positives and 3 more negatives" in press("\r\rq", "init", "postmortem").said
    )
