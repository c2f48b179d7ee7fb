import json
from pathlib import Path

import pytest

from authoring.catalog.scenarios import Assertion, ScenarioError, read_scenario, scenarios_of
from authoring.catalog.skills import load_skill
from tests.support import write_skill

CHECK = {"type": "contains", "pattern": "done"}
STEP = {"prompt": "merge", "assertions": [CHECK]}


def read(text, encoding="utf-8"):
    Path("s.json").write_bytes(text.encode(encoding))
    return read_scenario(Path("s.json"), ["pdf"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_and_timeouts_are_optional(encoding):
    scenario = read(json.dumps({"steps": [STEP], "owner": "docs"}), encoding)
    assert (scenario.name, scenario.steps[0].timeout) == ("s", 120)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prompt": " "}, '"prompt" is missing or empty'),
        ({"prompt": "a\x1b[201~b"}, "U+001B"),
        ({"timeout": "9"}, '"timeout" is not a number'),
        ({"timeout": float("nan")}, "above 0"),
        ({"timout": 9}, "Did you mean 'timeout'?"),
        ({"assertions": None}, '"assertions" is missing'),
        ({"assertions": [CHECK, "x"]}, "assertion 2: it is not an object"),
        ({"assertions": [CHECK | {"type": "equals"}]}, '"type" must be one of'),
        ({"assertions": [CHECK | {"pattern": ""}]}, '"pattern" is missing or empty'),
        ({"assertions": [{"type": "regex", "pattern": "("}]}, "not a Python regular expression"),
        ({"assertions": [{"type": "regex", "pattern": "\bword"}]}, r"write \b as \\b"),
        ({"assertions": [{"type": "not_skill", "pattern": "pdfs"}]}, "Did you mean 'pdf'?"),
    ],
)
def test_an_error_names_its_file_and_step(change, message):
    with pytest.raises(ScenarioError, match=r"^s\.json: step 2") as error:
        read(json.dumps({"steps": [STEP, STEP | change]}))
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('{"steps": [],}', "s.json:1:1"),
        ("[]", "not an object"),
        ('{"steps": []}', "tests nothing"),
        ('{"steps": [], "steps": [1]}', "two values"),
        ("[" * 100_000, "too deeply nested"),
    ],
    ids=range(6),
)
def test_a_file_that_is_not_a_scenario_is_refused(text, message):
    with pytest.raises(ScenarioError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("assertion", "holds"),
    [
        (Assertion("contains", "a.c"), False),
        (Assertion("regex", "a.c"), True),
        (Assertion("contains", "ABC"), False),
        (Assertion("not_contains", "ABC", ignore_case=True), False),
        (Assertion("contains", "cafe\u0301"), True),
        (Assertion("skill", "pdf"), False),
        (Assertion("not_skill", "pdf"), True),
        (Assertion("skill", "pdf-forms"), True),
    ],
)
def test_assertions(assertion, holds):
    assert assertion.holds("abc caf\xe9 pdf", ["pdf-forms"]) is holds


def test_a_file_belongs_to_the_skill_with_the_longest_matching_name(tmp_path):
    pdf = load_skill(write_skill("skills", "pdf"))
    forms = load_skill(write_skill("skills", "pdf-forms"))
    stems = ["pdf", "pdf-merge", "pdf-forms", "pdf-forms-fill", "pdf-formset", "pdfs-a", "pdf-x-a"]
    shared = [tmp_path / f"tests/evals/scenarios/{stem}.json" for stem in stems]
    for path in (*shared, pdf.folder / "evals/scenarios/own.json"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    found = [path.stem for path in scenarios_of(pdf, tmp_path, ["pdf-x"])]
    assert found == ["pdf-formset", "pdf-merge", "pdf", "own"]
    assert scenarios_of(forms, tmp_path) == [shared[3], shared[2]]
