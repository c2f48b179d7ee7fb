"""A key means one thing in every review."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from authoring.cli import prompts
from authoring.cli.keys import KEYS
from authoring.state.cases import Cases
from tests.support import obs_rows, write_log

ENTER = "\r"
TICKETS = "Draft tickets for the billing epic"
LONG = "Write the postmortem." + " The payment service fell over again." * 10


@pytest.fixture(autouse=True)
def log(project):
    variants = obs_rows(3, TICKETS, "task-audit") + obs_rows(1, f"{TICKETS}s", "task-audit")
    project(variants + obs_rows(2, LONG, None))


def test_the_table_has_each_key_and_each_name_once():
    assert len({one.key for one in KEYS}) == len({one.name for one in KEYS}) == len(KEYS)


def test_every_prompt_calls_a_key_what_the_table_does(press, monkeypatch):
    names, ask_key = defaultdict(set), prompts.ask_key

    def note_then_ask(question, answers, **more):
        for key, name in answers.items():
            if key not in "123456789":
                names[key].add(name)
        return ask_key(question, answers, **more)

    monkeypatch.setattr(prompts, "ask_key", note_then_ask)
    mark = {"phrase": TICKETS, "route": "task-audit", "belongs": None}
    marks = json.dumps({"format": "trigmine-marks", "version": 1, "marks": [mark]})
    Path("set.json").write_text(json.dumps([{"query": LONG, "should_trigger": True}]))
    press(f"vbxboHi{ENTER}bpyuq", "suggest", "task-author", "--find", "tickets")
    press(f"{ENTER * 2}ptsb", "init", "postmortem", "--find", "payment")
    press(f"fpostmortem{ENTER}tyqmd", "triage", "--find", "payment")
    press("pb", "import", "task-author", "set.json")
    press("", "import", "--marks", marks)
    press("", "suggest", "--all")
    press("000q", "accuracy")
    write_log("logs/more.jsonl", obs_rows(3, "zzz qqq", None))
    press("", "topics")
    assert names == {one.key: {one.name} for one in KEYS}


@pytest.mark.parametrize(
    ("command", "key", "meant"),
    [
        (("triage", "--find", "tickets"), "n", "0"),
        (("triage", "--find", "tickets"), "r", "g"),
        (("triage", "--find", "tickets"), "k", "p"),
        (("suggest", "task-author", "--find", "tickets"), "t", "m"),
        (("accuracy",), "n", "0"),
        (("accuracy",), "a", "s"),
    ],
)
def test_a_mistaken_key_decides_nothing_and_names_the_right_one(press, command, key, meant):
    said = press(f"{key}q", *command).said
    assert f"{key} does nothing here" in said
    assert f"press {meant}." in said
    assert [case for case in Cases.load(Path()).all() if case.label] == []
    assert "From 1 label" not in said
