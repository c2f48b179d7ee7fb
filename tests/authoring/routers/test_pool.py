"""Sending phrases to each kind of router, several at once."""

import threading
from contextlib import nullcontext
from pathlib import Path

import pytest

from authoring.routers.choice import ask_router
from authoring.routers.options import RunOptions
from authoring.workspace import Workspace
from miner.errors import TrigmineError
from tests.agent_support import install_fake_agent
from tests.support import write_skill

# No process answers until both have a phrase.
BARRIER_ROUTER = """
import pathlib, time
def classify(phrase):
    pathlib.Path(f"{phrase}.here").touch()
    while len(list(pathlib.Path().glob("*.here"))) < 2:
        time.sleep(0.01)
    return {"skill_id": phrase, "confidence": 1}
"""


def routes(router, phrases, *, yes=False, jobs=2, **more):
    options = RunOptions(1, None, yes, jobs=jobs)
    answers = ask_router(Workspace(**more), router, phrases, options)
    return {phrase: answer.error or answer.decision.route for phrase, answer in answers.items()}


def test_a_function_gets_two_phrases_at_once_and_each_only_once():
    barrier, asked, shares = threading.Barrier(2, timeout=30), [], []

    def classify(phrase):
        asked.append(phrase)
        barrier.wait()
        return phrase.upper()

    def progress():
        return nullcontext(lambda step, done: shares.append(done))

    assert routes(classify, "abacd", progress=progress) == {"a": "A", "b": "B", "c": "C", "d": "D"}
    assert (sorted(asked), shares) == (list("abcd"), [0, 0.25, 0.5, 0.75])


def test_a_python_router_has_a_process_for_each_job():
    Path("meeting.py").write_text(BARRIER_ROUTER)
    assert routes("python:meeting:classify", "abc") == {"a": "a", "b": "b", "c": "c"}


def test_a_router_that_cannot_start_raises_with_several_jobs_too():
    with pytest.raises(TrigmineError, match="cannot be started"):
        routes("cmd:./absent", "abc")


def test_an_agent_is_asked_only_after_consent(tmp_path, monkeypatch):
    folder = write_skill("skills", "pdf")
    fake = install_fake_agent(tmp_path, monkeypatch, "claude", {"merge": "pdf"})
    with pytest.raises(TrigmineError, match="make 2 runs"):
        routes("claude", ["merge", "hi", "merge"])
    assert not fake.calls
    assert routes("claude", ["merge", "hi", "merge"], yes=True) == {"merge": "pdf", "hi": None}
    assert sorted(fake.phrases) == ["hi", "merge"]
    assert [path.name for path in folder.iterdir()] == ["SKILL.md"]
