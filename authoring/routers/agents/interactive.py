"""A conversation typed into an agent CLI's interactive screen, in a tmux server of its own."""

import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from authoring.routers.agents.screens import Screen, ScreenLayout
from authoring.routers.agents.session import AgentSession, AgentTurn
from authoring.routers.processes import end_process_tree, start_process_tree
from miner.errors import TrigmineError

# Tall, because a full-screen program keeps no scrollback.
_ROWS = 500
_PATIENCE_SECONDS = 20
_SETTINGS = """\
set -g remain-on-exit on
set -g history-limit 50000
set -g status off
"""
# The folder and the command are arguments, so neither tmux nor the shell interprets them.
_LAUNCHER = ("/bin/sh", "-c", 'cd "$1" && shift && exec "$@"', "sh")


class TmuxError(TrigmineError):
    """tmux is missing, or did not do as told."""


def find_tmux() -> str:
    if path := shutil.which("tmux"):
        return path
    raise TmuxError("--tmux needs tmux 3.2 or later on PATH. Install it, or leave the option out.")


class Pane:
    def __init__(self, private: Path, environment: Mapping[str, str]) -> None:
        # Relative to `private`, because a socket's path is limited to about 100 bytes.
        self.command = [find_tmux(), "-u", "-S", "socket", "-f", "settings"]
        self.environment = {name: text for name, text in environment.items() if name != "TMUX"}
        self._private = private

    def screen(self) -> str:
        """With the scrollback, and with lines that the terminal wrapped joined again."""
        lines = self.tell("capture-pane", "-p", "-J", "-S", "-").split("\n")
        return "\n".join(line.rstrip() for line in lines).strip("\n")

    def has_ended(self) -> bool:
        return self.tell("display-message", "-p", "#{pane_dead}").strip() == "1"

    def paste(self, text: str) -> None:
        """As a bracketed paste, so that nothing in it is a key's name or an Enter."""
        self.tell("load-buffer", "-", text=text)
        self.tell("paste-buffer", "-d", "-p", "-r")

    def press(self, key: str) -> None:
        self.tell("send-keys", key)

    def tell(self, *words: str, text: str = "") -> str:
        # To tmux, a final semicolon ends the command.
        escaped = [word[:-1] + r"\;" if word.endswith(";") else word for word in words]
        try:
            done = subprocess.run(
                [*self.command, "-N", *escaped],  # -N: never start a second, untracked server
                input=text,
                cwd=self._private,
                env=self.environment,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise TmuxError(f"tmux did not answer {words[0]}. Try again.") from error
        if done.returncode:
            raise TmuxError(
                f"tmux {words[0]} failed: {done.stderr.strip()}. "
                "Check that `tmux -V` is 3.2 or later, or leave --tmux out."
            )
        return done.stdout


@contextmanager
def open_pane(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], columns: int
) -> Iterator[Pane]:
    with tempfile.TemporaryDirectory(prefix="trigmine-tmux-") as name:
        private = Path(name)
        (private / "settings").write_text(_SETTINGS, encoding="utf-8")
        pane = Pane(private, environment)
        # In the foreground (-D), the server and all under it stay in a tree that we can end.
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        server = start_process_tree([*pane.command, "-D"], private, env=pane.environment, **quiet)
        try:
            _await_server(pane, server)
            size = ("-x", str(columns), "-y", str(_ROWS))
            pane.tell("new-session", "-d", *size, "--", *_LAUNCHER, str(folder), *command)
            yield pane
        finally:
            end_process_tree(server)


def _await_server(pane: Pane, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            pane.tell("show-options", "-s")
            return
        except TmuxError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


START_SECONDS = 90.0
SETTLE_SECONDS = 1.5  # longer than a tick of any CLI's clock
_LOOKS_PER_SETTLE = 6
_MOST_TRUST_KEYS = 4
# Typed first, these run a command or the shell, or open a menu. `@` attaches a file anywhere.
# The drivers' guard is not relied on for these, since an input box may drop invisible characters.
NOT_A_MESSAGE = re.compile(r"\A[/!#$&?]|(?<!\S)@\S|\\\Z")


class _NoReplyError(Exception):
    """Why the step has no reply."""


class _OutOfTimeError(_NoReplyError):
    pass


class Conversation:
    def __init__(self, pane: Pane, layout: ScreenLayout, guard: Callable[[str], str]) -> None:
        self._pane = pane
        self._guard = guard
        self._layout = layout
        self._screen = Screen("", layout)
        self._has_started = False

    def send(self, prompt: str, timeout: float) -> AgentTurn:
        """The turn names no skills, and is not masked yet. Its error ends with the screen."""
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
def interactive_conversation(session: AgentSession) -> Iterator[Callable[[str, float], AgentTurn]]:
    """Yields a function like the session's `send`."""
    command, environment = session.interactive_command()
    layout = session.driver.screen
    with open_pane(command, session.folder, environment, layout.columns) as pane:
        conversation = Conversation(pane, layout, session.driver.guard)
        yield lambda prompt, timeout: session.masked(conversation.send(prompt, timeout))
