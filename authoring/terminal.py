"""Talking to the terminal: results on stdout, the rest on stderr, users' text only ever as text."""

from __future__ import annotations

import io
import json
import os
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from miner.query import Progress, no_progress

if TYPE_CHECKING:
    import rich.progress
    from rich.console import Console

    from miner.evidence.records import Rate

JSON_SCHEMA = 1
PROGRESS_DELAY_SECONDS = 0.4  # quicker work would only make the bar flicker

# Direction marks and overrides, line separators, invisible spaces and tags, lone surrogates.
# The joiners are absent: emoji and Persian need them.
_HIDDEN = (
    r"\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff"
    r"\U000e0000-\U000e007f"
)
_UNSAFE = re.compile(rf"[\x00-\x1f{_HIDDEN}]")
_UNSAFE_IN_JSON = re.compile(f"[{_HIDDEN}]")


def visible(text: str) -> str:
    r"""Spell out what a terminal would obey or hide, as `\x1b`, `\n` or `\u202e`."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def out() -> Console:
    return _console(sys.stdout)


def err() -> Console:
    return _console(sys.stderr)


def warn(message: str) -> None:
    lines = "\n".join(map(visible, message.split("\n")))
    _tolerant(sys.stderr).write(f"warning: {lines}\n")


def print_json(obj: Mapping[str, object]) -> None:
    """Print one object with its schema number first, in UTF-8 whatever the locale."""
    text = json.dumps({"schema": JSON_SCHEMA, **obj}, indent=2, ensure_ascii=False)
    text = _UNSAFE_IN_JSON.sub(lambda match: json.dumps(match[0])[1:-1], text) + "\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
    else:
        sys.stdout.write(text)
    sys.stdout.flush()


def is_interactive() -> bool:
    """Whether a person can see a prompt and answer it."""
    return _is_terminal(sys.stdin) and _is_terminal(sys.stdout)


@contextmanager
def progress() -> Iterator[Progress]:
    """Show the step under way on stderr, if that is a terminal and the work takes a moment."""
    if not _is_terminal(sys.stderr):
        yield no_progress
        return
    bar = _DelayedBar()
    try:
        yield bar.report
    finally:
        bar.close()


def percent(fraction: float | None) -> str:
    """One decimal, but 0% and 100% only when they are exact."""
    if fraction is None:
        return "no data"
    if fraction in (0, 1):
        return f"{fraction:.0%}"
    if 0 < fraction < 0.001:
        return "<0.1%"
    if 0.999 < fraction < 1:
        return ">99.9%"
    return f"{fraction:.1%}"


def rate_text(rate: Rate) -> str:
    """As in `82.5% (1,650 of 2,000)`."""
    if not rate.requests:
        return percent(None)
    return f"{percent(rate.fraction)} ({rate.untested:,} of {rate.requests:,})"


def plural(count: int, noun: str) -> str:
    """As in `1 request` and `2,000 requests`."""
    if count == 1:
        return f"1 {noun}"
    if re.search("[^aeiou]y$", noun):
        return f"{count:,} {noun[:-1]}ies"
    return f"{count:,} {noun}{'es' if noun.endswith(('s', 'x', 'ch', 'sh')) else 's'}"


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and not stream.closed and stream.isatty()


def _tolerant(stream: TextIO) -> TextIO:
    """Have the stream escape what its encoding lacks instead of raising."""
    if isinstance(stream, io.TextIOWrapper) and stream.errors != "backslashreplace":
        stream.reconfigure(errors="backslashreplace")
    return stream


def _console(stream: TextIO) -> Console:
    from rich.console import Console

    return Console(
        file=_tolerant(stream),
        markup=False,
        emoji=False,
        highlight=False,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )


class _DelayedBar:
    """Started by a timer, since one long query reports nothing while it runs."""

    def __init__(self) -> None:
        self._step = "Working"
        self._done: float | None = None
        self._bar: rich.progress.Progress | None = None
        self._lock = threading.Lock()
        self._timer = threading.Timer(PROGRESS_DELAY_SECONDS, self._show)
        self._timer.daemon = True
        self._timer.start()

    def report(self, step: str, done: float | None) -> None:
        with self._lock:
            is_new = step != self._step or (done is None) != (self._done is None)
            self._step, self._done = step, done
            if self._bar is None:
                return
            if is_new:
                self._replace_task(self._bar)
            else:
                self._bar.update(self._bar.task_ids[0], completed=done)

    def close(self) -> None:
        self._timer.cancel()
        self._timer.join()
        if self._bar is not None:
            self._bar.stop()

    def _show(self) -> None:
        import rich.progress

        bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            console=err(),
            transient=True,
            redirect_stdout=False,
        )
        with self._lock:
            self._replace_task(bar)
            self._bar = bar
            bar.start()

    def _replace_task(self, bar: rich.progress.Progress) -> None:
        # A task cannot go back from a known total to an unknown one.
        for task in bar.task_ids:
            bar.remove_task(task)
        total = None if self._done is None else 1
        bar.add_task(visible(self._step), total=total, completed=0)
        bar.update(bar.task_ids[0], completed=self._done)
