"""A conversation typed into an agent CLI's interactive screen."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from authoring.agents.session import AgentSession, AgentTurn
from authoring.scenarios.files import Scenario, ScenarioError
from authoring.scenarios.screens import LAYOUTS, Layout, Screen
from authoring.scenarios.tmux import Pane, TmuxError, open_pane

START_SECONDS = 90.0
SETTLE_SECONDS = 1.5  # longer than a tick of any CLI's clock
_LOOKS_PER_SETTLE = 6
_MOST_TRUST_KEYS = 4
# Typed first, these run a command or the shell, or open a menu. `@` attaches a file anywhere.
# The drivers' guard is not relied on for these, since an input box may drop invisible characters.
_NOT_A_MESSAGE = re.compile(r"\A[/!#$&?]|(?<!\S)@\S|\\\Z")


class _NoReplyError(Exception):
    """Why the step has no reply."""


class _OutOfTimeError(_NoReplyError):
    pass


def check_typeable(scenarios: Sequence[Scenario]) -> None:
    for scenario in scenarios:
        for number, step in enumerate(scenario.steps, 1):
            if found := _NOT_A_MESSAGE.search(step.prompt):
                raise ScenarioError(
                    f'{scenario.path}: step {number}: an interactive screen takes "{found[0][0]}" '
                    "in that place as a command. Reword the prompt, or leave --tmux out."
                )


class Conversation:
    def __init__(self, pane: Pane, layout: Layout, guard: Callable[[str], str]) -> None:
        self._pane = pane
        self._guard = guard
        self._layout = layout
        self._screen = Screen("", layout)
        self._has_started = False

    def send(self, prompt: str, timeout: float) -> AgentTurn:
        """The turn names no skills. Its error, which ends with the screen, is not masked."""
        try:
            if not self._has_started:
                self._start()
            deadline = time.monotonic() + timeout
            before = self._screen
            self._type(prompt, deadline)
            return AgentTurn("ok", (), self._await_reply(before, deadline), None)
        except (_NoReplyError, TmuxError) as problem:
            is_late = self._has_started and isinstance(problem, _OutOfTimeError)
            shown = re.sub(r"(\W)\1{8,}", r"\1\1\1", self._screen.text)
            error = f"{problem} The screen:\n{shown}"
            return AgentTurn("timeout" if is_late else "error", (), "", error)

    def _start(self) -> None:
        """Trusts the scratch workspace. Any other first-run choice is the user's to make."""
        keys: list[str] = []
        answered = None
        deadline = time.monotonic() + START_SECONDS
        for screen in self._still_screens(deadline, "No input box appeared.", only_input=True):
            if screen.input_box:
                self._has_started = True
                return
            key = screen.key_to_trust()
            if key and ("Enter" in keys or screen.text == answered):
                continue  # the CLI is still taking the answer in
            if key and len(keys) < _MOST_TRUST_KEYS:
                self._pane.press(key)
                keys.append(key)
                answered = screen.text
            elif screen.chosen_option:
                raise _NoReplyError(
                    "The CLI opened with a question. Start it once yourself, and answer it."
                )

    def _type(self, prompt: str, deadline: float) -> None:
        """Enter is pressed only in an input box that took the paste: it would answer a dialog."""
        empty = self._screen.input_box
        self._pane.paste(self._guard(prompt))
        late = "The input box did not take the prompt."
        for screen in self._still_screens(deadline, late, only_input=True):
            if screen.input_box not in (None, empty):
                self._pane.press("Enter")
                return

    def _await_reply(self, before: Screen, deadline: float) -> str:
        screens = self._still_screens(deadline, "No reply settled in time.")
        while True:
            screen = next(screens)
            if screen.chosen_option:
                raise _NoReplyError("The CLI asked for a permission, which a run never gives.")
            if screen.input_box and not screen.is_busy:
                if screen.has_failed_since(before):
                    raise _NoReplyError("The CLI reported an error.")
                if reply := screen.reply_since(before):
                    return reply

    def _still_screens(
        self, deadline: float, late: str, *, only_input: bool = False
    ) -> Iterator[Screen]:
        """The screen, whenever it has stood still. `only_input` overlooks an animated logo."""
        last, since = None, time.monotonic()
        while True:
            has_ended = self._pane.has_ended()
            self._screen = screen = Screen(self._pane.screen(), self._layout)
            if has_ended:
                raise _NoReplyError("The CLI ended.")
            now = time.monotonic()
            watched = screen.input_box if only_input and screen.input_box else screen.text
            if watched != last:
                last, since = watched, now
            elif now - since >= SETTLE_SECONDS:
                yield screen
            if now > deadline:
                raise _OutOfTimeError(late)
            time.sleep(SETTLE_SECONDS / _LOOKS_PER_SETTLE)


@contextmanager
def interactive_conversation(session: AgentSession) -> Iterator[Conversation]:
    command, environment = session.interactive_command()
    layout = LAYOUTS[session.agent]
    with open_pane(command, session.folder, environment, layout.columns) as pane:
        yield Conversation(pane, layout, session.driver.guard)
