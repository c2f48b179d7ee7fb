import os
import shutil
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from authoring.catalog.scenarios import Scenario, ScenarioError, Step
from authoring.routers.agents import interactive
from authoring.routers.agents.driver import driver_of
from authoring.routers.agents.interactive import open_pane
from authoring.testing.scenario_runs import check_typeable
from tests.agent_support import is_gone, wait_until

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(interactive, "SETTLE_SECONDS", 0.1)


@contextmanager
def conversation(dialog="none"):
    command = [sys.executable, "-IS", str(Path(__file__).with_name("fake_screen.py")), dialog]
    with open_pane(command, Path.cwd(), os.environ, 400) as pane:
        yield interactive.Conversation(pane, driver_of("claude").screen, str)


def test_a_prompt_arrives_as_text_and_only_its_reply_comes_back():
    awkward = "-t C-c Enter; $(touch x) #{pid} é\n● not a reply;"
    with conversation("trust;") as talk:
        turns = [talk.send(prompt, 30) for prompt in (awkward, "again", "again")]
    assert [turn.error for turn in turns] == [None] * 3
    assert [turn.text for turn in turns] == [f"Got {n}.\n\n❯ Bye." for n in (len(awkward), 5, 5)]


@pytest.mark.parametrize(
    ("dialog", "prompt", "cause", "shown"),
    [
        ("theme", "hello", "opened with a question", "Choose a theme"),
        ("none", "crash", "The CLI ended", "Welcome"),
        ("none", "fail", "reported an error", "API Error: 500"),
        ("none", "ask", "asked for a permission", "Run it?"),
    ],
)
def test_a_turn_without_a_reply_is_an_error_that_shows_the_screen(dialog, prompt, cause, shown):
    with conversation(dialog) as talk:
        turn = talk.send(prompt, 30)
    assert (turn.status, turn.text) == ("error", "")
    assert cause in turn.error and shown in turn.error
    assert not Path("approved").exists()


def test_an_unchanging_but_busy_screen_times_out_and_ctrl_c_leaves_no_process():
    with suppress(KeyboardInterrupt), conversation() as talk:
        turn = talk.send("hang", 1.5)
        pids = [int(pid) for pid in Path("pids").read_text().split()]
        raise KeyboardInterrupt
    assert turn.status == "timeout" and "Half a reply" in turn.error
    wait_until(lambda: all(map(is_gone, pids)))


@pytest.mark.parametrize("prompt", ["!ls", "/clear", "read @notes.txt", "one\\"])
def test_a_prompt_that_the_cli_would_take_as_a_command_is_refused(prompt):
    steps = tuple(Step("", "", 1, (), text) for text in ("mail ann@example.com a/b!", prompt))
    with pytest.raises(ScenarioError, match=r"s\.json: step 2"):
        check_typeable([Scenario(Path("s.json"), "s", steps)])
