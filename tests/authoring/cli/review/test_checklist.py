"""The checklist prompt, and the requests that it offers after an answer."""

import io
import json
from pathlib import Path

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.data_structures import Size
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output.vt100 import Vt100_Output

from authoring.cli.checklist import Checklist
from authoring.cli.prompts import ask_checklist
from authoring.fixtures.document import read_fixture
from authoring.state.cases import Cases
from tests.support import obs_rows, write_skill
from trigmine import Project, TrigmineError

ENTER, ESC, DOWN, UP = "\r", "\x1b", "\x1b[B", "\x1b[A"
FIRST = "Please open a draft pull request for this branch today"
ALIKE = [
    "For this branch, please open a draft pull request",
    "Today a draft pull request for this branch, open it",
]
OTHERS = ["What is for lunch", "Thanks a lot", "Rename my variable", "How tall is Everest"]
ANSWER = f"fpostmortem{ENTER}"


@pytest.fixture(autouse=True)
def screen(monkeypatch):
    monkeypatch.setenv("LINES", "24")


def tick(keys, items):
    output = Vt100_Output(io.StringIO(), lambda: Size(24, 80), enable_cpr=False)
    with create_pipe_input() as pipe, create_app_session(pipe, output):
        pipe.send_text(keys)
        pipe.close()
        return ask_checklist("Which?", items)


def first_page(items):
    control = Checklist("Which?", items, "none").application().layout.current_control
    return "".join(text for _, text in control.text()).split("\n")


@pytest.mark.parametrize(
    ("keys", "ticked"),
    [
        (ENTER, []),
        (f"1{ESC}z", None),
        (f"31{ENTER}", [0, 2]),
        (f"22{ENTER}", []),
        (f"{DOWN} {UP}{UP} {ENTER}", [1, 2]),
        (f"ai\x0104y{ESC}[200~12{ESC}[201~{ENTER}", []),
    ],
)
def test_each_item_takes_a_key_of_its_own(keys, ticked):
    assert tick(keys, ["same", "same", "other"]) == ticked


@pytest.mark.parametrize("key", ["\x03", "\x04", ""])
def test_an_interruption_ticks_nothing(key):
    with pytest.raises(KeyboardInterrupt):
        tick(f"1{key}", ["one"])


def test_long_items_are_wrapped_into_pages_and_only_those_in_view_can_be_ticked():
    items = [f"{'長い word ' * 40}{ESC}[2J end{number}" for number in range(7)]
    lines = first_page(items)
    assert (len(lines) <= 24, ESC in "".join(lines)) == (True, False)
    assert [n for n in range(7) if f"end{n}" in "".join(lines)] == [0, 1, 2]
    assert tick(f"14m1{ENTER}", items) == [0, 3]


def test_an_item_taller_than_the_screen_is_printed_whole(capsys):
    assert len(first_page([f"{'word ' * 900}end"])) <= 24
    assert capsys.readouterr().out.split() == [*["word"] * 900, "end"]


def log(project, alike=ALIKE, route=None):
    rows = [row for phrase in (FIRST, *alike) for row in obs_rows(1, phrase, route)]
    project(rows + [row for phrase in OTHERS for row in obs_rows(1, phrase, None)])


def positives():
    fixture = read_fixture(Path("skills/postmortem/acceptance/TRIGGER_TESTS.md"))
    return {row.phrase for row in fixture.positives}


def labels():
    return [label.belongs for label in Cases.load(Path()).labels()]


REVIEWS = [(("triage",), ANSWER), (("init", "postmortem"), f"{ENTER * 2}p")]


@pytest.mark.parametrize(("command", "answer"), REVIEWS)
@pytest.mark.parametrize(
    ("ticks", "count"), [(f"12{ENTER}", 3), (f"2{ENTER}", 2), (ENTER, 1), (f"12{ENTER}u", 1)]
)
def test_only_ticked_requests_become_labels_and_tests(
    project, press, command, answer, ticks, count
):
    log(project)
    press(f"{answer}{ticks}qw", *command, "--find", "please today")
    assert (len(positives()), labels()) == (count, ["postmortem"] * count)
    assert {FIRST} <= positives() <= {FIRST, *ALIKE}
    assert Cases.load(Path()).conflicts() == []


@pytest.mark.parametrize(
    ("route", "key", "is_offered"),
    [
        (None, "0", False),
        ("task-audit", "g", False),
        ("task-audit", "0", True),
        ("task-audit", "p", True),
    ],
)
def test_an_answer_that_only_confirms_the_route_brings_no_checklist(
    project, press, route, key, is_offered
):
    log(project, route=route)
    said = press(f"{key}{ENTER}", "triage", "--find", "please today").said
    assert ("Which of these" in said) == is_offered


@pytest.mark.parametrize("key", "tl")
def test_a_ticked_long_prompt_is_kept_whole_only_if_asked(project, press, key):
    long = f"{ALIKE[0]}. " * 3
    log(project, [long])
    press(f"{ANSWER}1{ENTER}{key}qw", "triage", "--find", "please today")
    path = Path("skills/postmortem/evals/trigger-evals.json")
    kept = [item["query"] for item in json.loads(path.read_text())] if path.exists() else []
    assert (kept, labels()) == ([long.strip()] * (key == "t"), ["postmortem"] * 2)


def test_in_python_ticks_stop_making_tests_once_the_list_is_full(project):
    log(project)
    write_skill("skills", "postmortem", positives=[letter * 9 for letter in "abcdefghij"])
    triage = Project().triage(find="please today")
    triage.answer(card := triage.next(), "postmortem")
    alike = triage.alike(card)
    assert {one.phrase for one in alike} == set(ALIKE)
    with pytest.raises(TrigmineError, match="already answered"):
        triage.answer_alike([*alike, card], "postmortem")
    assert len(labels()) == 1
    answered = triage.answer_alike(alike, "postmortem")
    assert (len(answered.picks), len(answered.refused), len(labels())) == (1, 1, 3)
    assert (triage.alike(card), triage.recent_misses) == ([], (0, 0))
