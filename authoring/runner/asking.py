"""Asking a live router one phrase after another, within a time limit."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TypeVar

from authoring.runner.answers import Answer

# Without a limit, a router that is down would cost a whole timeout for each of 2,000 phrases.
MOST_SILENCES_IN_A_ROW = 5

T = TypeVar("T")


class NoAnswerError(Exception):
    """The router hung, died or could not be reached."""


def ask_each(phrases: Sequence[str], ask: Callable[[str], Answer]) -> list[Answer]:
    answers, silences = [], 0
    for phrase in phrases:
        if silences == MOST_SILENCES_IN_A_ROW:
            answers.append(Answer(error=f"not asked: no answer to {silences} phrases in a row"))
            continue
        try:
            answers.append(ask(phrase))
            silences = 0
        except NoAnswerError as error:
            answers.append(Answer(error=str(error)))
            silences += 1
    return answers


def within(seconds: float, work: Callable[[], T]) -> T:
    """The result of `work`, or NoAnswerError. Late work is left behind, and its result dropped."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    # Not an executor, whose threads are waited for at exit.
    threading.Thread(target=run, daemon=True).start()
    try:
        return outcome.result(seconds)
    except TimeoutError:
        raise NoAnswerError(f"no answer within {seconds:g} s") from None
