"""Terminal input and output.

Results go to stdout and everything else to stderr. Users' text is never interpreted as markup or as
control codes.
"""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, TextIO

from authoring.wording import json_text, visible
from miner.errors import TrigmineError
from miner.query import Progress, no_progress

if TYPE_CHECKING:
    import rich.progress
    from rich.console import Console

    from authoring.routers.options import Consent, Cost

Align = Literal["left", "right"]

PROGRESS_DELAY_SECONDS = 0.4  # quicker work would only make the bar flicker


def out() -> Console:
    return _console(sys.stdout)


def err() -> Console:
    return _console(sys.stderr)


def say(text: str = "", style: str = "", *, indent: int = 0) -> None:
    from rich.text import Text

    console = out()
    for part in Text(visible(text), style).wrap(console, max(20, console.width - indent)):
        part.rstrip()
        console.print(Text(" " * indent) + part, soft_wrap=True)


def line(text: str, style: str = "") -> None:
    """Print a line without wrapping it, so that a path or a command in it can be copied."""
    out().print(visible(text), style=style, soft_wrap=True)


def cut_line(text: str) -> None:
    """Print an indented line, cut to the width of the screen."""
    out().print(f"  {visible(text)}", no_wrap=True, overflow="ellipsis")


def print_heading(console: Console, title: str) -> None:
    console.print()
    console.print(visible(title), style="bold")


def print_rows(
    console: Console,
    columns: Sequence[tuple[str, Align]],
    rows: Sequence[Sequence[str]],
    limit: int | None = None,
) -> None:
    """An indented table of the first `limit` rows. Long cells wrap; none is cut."""
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    has_titles = any(title for title, _ in columns)
    table = Table(box=None, pad_edge=False, show_header=has_titles, header_style="dim")
    for title, align in columns:
        table.add_column(title, justify=align, overflow="fold")
    for row in rows[:limit]:
        table.add_row(*(Text(visible(cell)) for cell in row))
    for segments in console.render_lines(Padding(table, (0, 0, 0, 2)), pad=False):
        line = Text.assemble(*((part.text, part.style or "") for part in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)
    if limit is not None and len(rows) > limit:
        console.print(f"  and {len(rows) - limit:,} more; raise --limit to see them", style="dim")


def warn(message: str) -> None:
    lines = "\n".join(map(visible, message.split("\n")))
    _escaping(sys.stderr).write(f"warning: {lines}\n")


def print_json(obj: Mapping[str, object]) -> None:
    """Print JSON in UTF-8, whatever the locale."""
    text = json_text(obj)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
    else:
        sys.stdout.write(text)
    sys.stdout.flush()


def print_text(text: str) -> None:
    """Print text in UTF-8, whatever the locale, and without changing its line endings."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())


def is_interactive() -> bool:
    """Whether a person can see a prompt and answer it."""
    return _is_terminal(sys.stdin) and _is_terminal(sys.stdout)


def can_confirm() -> bool:
    """Whether `confirm` can ask. It uses stderr, so stdout may be a file or a pipe."""
    return _is_terminal(sys.stdin) and _is_terminal(sys.stderr)


def confirm(question: str) -> bool:
    """Ask a yes-or-no question on stderr.

    The answer may be remembered, so there is no default: it must be typed, followed by Enter.
    """
    import click

    try:
        return click.confirm(visible(question), default=None, err=True)
    except click.Abort:
        raise KeyboardInterrupt from None


def choose(question: str, keys: str) -> str:
    """Ask on stderr for one of `keys`, followed by Enter."""
    import click

    try:
        return str(click.prompt(question, type=click.Choice([*keys]), show_choices=False, err=True))
    except click.Abort:
        raise KeyboardInterrupt from None


def may_overwrite(yes: bool) -> Callable[[str], bool]:
    """An `Overwrite` function that allows replacing files with --yes, or if the user agrees."""
    return lambda action: yes or (can_confirm() and confirm(f"This would {action}. Go on?"))


def tell(text: str) -> None:
    """Print a status line on stderr."""
    _escaping(sys.stderr).write(f"{visible(text)}\n")


def consent(yes: bool, for_fewer: str) -> Consent:
    """A `Consent` function that shows the cost, and raises unless `yes` or the user agrees.

    `for_fewer` is advice on how to make fewer runs, shown if the user declines.
    """

    def ask(cost: Cost) -> bool:
        for plan in cost.plans:
            tell(plan)
        if yes:
            return True
        if not is_interactive():
            raise TrigmineError(
                f"This would {cost.action} on your account with the agent, and there is no "
                "terminal to ask in. Pass --yes to go ahead."
            )
        import questionary

        question = f"{cost.action.capitalize()} on your account?"
        if not questionary.confirm(question, default=False).unsafe_ask():
            raise TrigmineError(f"No run was made. For fewer, {for_fewer}.")
        return True

    return ask


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into SystemExit, so that clean-up code runs.

    A router runs in its own process session, so the signal that cancels a CI job does not reach it.
    Only our clean-up stops it.
    """
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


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


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and not stream.closed and stream.isatty()


def _escaping(stream: TextIO) -> TextIO:
    """Make the stream escape characters that its encoding lacks, instead of raising."""
    if isinstance(stream, io.TextIOWrapper) and stream.errors != "backslashreplace":
        stream.reconfigure(errors="backslashreplace")
    return stream


def _console(stream: TextIO) -> Console:
    from rich.console import Console

    return Console(
        file=_escaping(stream),
        markup=False,
        emoji=False,
        highlight=False,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )


class _DelayedBar:
    """A progress bar that appears after a delay.

    A timer starts it, because a single long query reports no progress while it runs.
    """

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
