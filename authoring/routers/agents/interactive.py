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
_TMUX_TIMEOUT_SECONDS = 20
_SETTINGS = """\
set -g remain-on-exit on
set -g history-limit 50000
set -g status off
"""
# The folder and the command are arguments, so neither tmux nor the shell interprets them.
_LAUNCHER = ("/bin/sh", "-c", 'cd "$1" && shift && exec "$@"', "sh")


class TmuxError(TrigmineError):
    """tmux is missing, or a tmux command failed."""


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
        """The pane's text, including scrollback, with wrapped lines joined again."""
        lines = self.run_tmux("capture-pane", "-p", "-J", "-S", "-").split("\n")
        return "\n".join(line.rstrip() for line in lines).strip("\n")

    def has_ended(self) -> bool:
        return self.run_tmux("display-message", "-p", "#{pane_dead}").strip() == "1"

    def paste(self, text: str) -> None:
        """Send `text` as a bracketed paste, so that none of it is read as a key name or Enter."""
        self.run_tmux("load-buffer", "-", text=text)
        self.run_tmux("paste-buffer", "-d", "-p", "-r")

    def press(self, key: str) -> None:
        self.run_tmux("send-keys", key)

    def run_tmux(self, *words: str, text: str = "") -> str:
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
                timeout=_TMUX_TIMEOUT_SECONDS,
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
        # In the foreground (-D), the server and its children stay in a process tree we can kill.
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        server = start_process_tree([*pane.command, "-D"], private, env=pane.environment, **quiet)
        try:
            _await_server(pane, server)
            size = ("-x", str(columns), "-y", str(_ROWS))
            pane.run_tmux("new-session", "-d", *size, "--", *_LAUNCHER, str(folder), *command)
            yield pane
        finally:
            end_process_tree(server)


def _await_server(pane: Pane, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _TMUX_TIMEOUT_SECONDS
    while True:
        try:
            pane.run_tmux("show-options", "-s")
            return
        except TmuxError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


START_SECONDS = 90.0
SETTLE_SECONDS = 1.5  # longer than one tick of any CLI's on-screen timer
_POLLS_PER_SETTLE = 6
_MAX_TRUST_KEYS = 4
# At the start of a prompt, these characters run a command or the shell, or open a menu. `@`
# attaches a file anywhere in the prompt.
# `Driver.escape` is not relied on here, since an input box may drop invisible characters.
NOT_A_MESSAGE = re.compile(r"\A[/!#$&?]|(?<!\S)@\S|\\\Z")


class _NoReplyError(Exception):
    """The step got no reply. The message says why."""


class _OutOfTimeError(_NoReplyError):
    pass


class Conversation:
    def __init__(self, pane: Pane, layout: ScreenLayout, escape: Callable[[str], str]) -> None:
        self._pane = pane
        self._escape = escape
        self._layout = layout
        self._screen = Screen("", layout)
        self._has_started = False

    def send(self, prompt: str, timeout: float) -> AgentTurn:
        """The returned turn lists no skills and is not masked. An error includes the screen."""
        try:
            if not self._has_started:
                self._start()
            deadline = time.monotonic() + timeout
            before = self._screen
            self._type(prompt, deadline)
            return AgentTurn("ok", (), self._await_reply(before, deadline), None)
        except (_NoReplyError, TmuxError) as problem:
            timed_out = self._has_started and isinstance(problem, _OutOfTimeError)
            shown = re.sub(r"(\W)\1{8,}", r"\1\1\1", self._screen.text)
            error = f"{problem} The screen:\n{shown}"
            return AgentTurn("timeout" if timed_out else "error", (), "", error)

    def _start(self) -> None:
        """Wait for the input box, accepting the prompt to trust the scratch workspace.

        Any other first-run question is an error, because the user has to answer it.
        """
        keys: list[str] = []
        answered = None
        deadline = time.monotonic() + START_SECONDS
        for screen in self._stable_screens(deadline, "No input box appeared.", only_input=True):
            if screen.input_box:
                self._has_started = True
                return
            key = screen.key_to_trust()
            if key and ("Enter" in keys or screen.text == answered):
                continue  # the CLI is still processing the last key
            if key and len(keys) < _MAX_TRUST_KEYS:
                self._pane.press(key)
                keys.append(key)
                answered = screen.text
            elif screen.chosen_option:
                raise _NoReplyError(
                    "The CLI opened with a question. Start it once yourself, and answer it."
                )

    def _type(self, prompt: str, deadline: float) -> None:
        """Press Enter only once the input box shows the paste, or it might answer a dialog."""
        empty = self._screen.input_box
        self._pane.paste(self._escape(prompt))
        timeout_message = "The input box did not take the prompt."
        for screen in self._stable_screens(deadline, timeout_message, only_input=True):
            if screen.input_box not in (None, empty):
                self._pane.press("Enter")
                return

    def _await_reply(self, before: Screen, deadline: float) -> str:
        screens = self._stable_screens(deadline, "The reply did not finish in time.")
        while True:
            screen = next(screens)
            if screen.chosen_option:
                raise _NoReplyError("The CLI asked for a permission, which tests never grant.")
            if screen.input_box and not screen.is_busy:
                if screen.has_failed_since(before):
                    raise _NoReplyError("The CLI reported an error.")
                if reply := screen.reply_since(before):
                    return reply

    def _stable_screens(
        self, deadline: float, timeout_message: str, *, only_input: bool = False
    ) -> Iterator[Screen]:
        """Yield the screen whenever it has been unchanged for `SETTLE_SECONDS`.

        With `only_input`, only the input box is compared, so an animated logo is ignored.
        """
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
                raise _OutOfTimeError(timeout_message)
            time.sleep(SETTLE_SECONDS / _POLLS_PER_SETTLE)


@contextmanager
def interactive_conversation(session: AgentSession) -> Iterator[Callable[[str, float], AgentTurn]]:
    """Yields a function like the session's `send`."""
    command, environment = session.interactive_command()
    layout = session.driver.screen
    with open_pane(command, session.folder, environment, layout.columns) as pane:
        conversation = Conversation(pane, layout, session.driver.escape)
        yield lambda prompt, timeout: session.masked(conversation.send(prompt, timeout))
