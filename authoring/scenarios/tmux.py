"""One program in a tmux server of its own, which reads no user's settings and is always ended."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from authoring.processes import end_tree, start_tree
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
        server = start_tree([*pane.command, "-D"], private, env=pane.environment, **quiet)
        try:
            _await_server(pane, server)
            size = ("-x", str(columns), "-y", str(_ROWS))
            pane.tell("new-session", "-d", *size, "--", *_LAUNCHER, str(folder), *command)
            yield pane
        finally:
            end_tree(server)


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
