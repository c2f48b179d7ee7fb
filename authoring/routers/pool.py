"""Putting many phrases to a live router: several at once, and not for ever to one that is down."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from authoring.routers.answers import RouterAnswer
from authoring.wording import plural
from authoring.workspace import Watcher
from miner.query import no_progress

# Without a limit, a router that is down would cost a whole timeout for each of 2,000 phrases.
MOST_SILENCES_IN_A_ROW = 5

T = TypeVar("T")
AskOne = Callable[[str], RouterAnswer]


class NoAnswerError(Exception):
    """The router hung, died or could not be reached."""


@dataclass(frozen=True, slots=True)
class Pace:
    jobs: int = 1  # phrases under way at once
    progress: Watcher = lambda: nullcontext(no_progress)


ONE_BY_ONE = Pace()


def asking_step(router: str, phrases: int) -> str:
    return f"Putting {plural(phrases, 'phrase')} to {router}"


def ask_each(
    router: str, phrases: Sequence[str], askers: Sequence[AskOne], watcher: Watcher
) -> list[RouterAnswer]:
    """Each asker has one phrase at a time. A lone asker is called in this thread."""
    answers: dict[int, RouterAnswer] = {}
    waiting, idle = list(enumerate(phrases))[::-1], list(askers)
    ended: SimpleQueue[Future[RouterAnswer]] = SimpleQueue()
    busy: dict[Future[RouterAnswer], tuple[int, AskOne]] = {}
    silences = 0
    with watcher() as progress:
        while busy or (waiting and silences < MOST_SILENCES_IN_A_ROW):
            progress(asking_step(router, len(phrases)), len(answers) / len(phrases))
            while idle and waiting and silences < MOST_SILENCES_IN_A_ROW:
                (place, phrase), ask = waiting.pop(), idle.pop()
                outcome = _started(partial(ask, phrase), in_thread=len(askers) > 1)
                busy[outcome] = place, ask
                outcome.add_done_callback(ended.put)
            place, ask = busy.pop(outcome := ended.get())
            idle.append(ask)
            try:
                answers[place], silences = outcome.result(), 0
            except NoAnswerError as error:
                answers[place], silences = RouterAnswer(error=str(error)), silences + 1
    not_asked = RouterAnswer(error=f"not asked: no answer to {silences} phrases in a row")
    return [answers.get(place, not_asked) for place in range(len(phrases))]


def within(seconds: float, work: Callable[[], T]) -> T:
    """The result of `work`, or NoAnswerError. Late work is left behind, and its result dropped."""
    try:
        return _started(work).result(seconds)
    except TimeoutError:
        raise NoAnswerError(f"no answer within {seconds:g} s") from None


def _started(work: Callable[[], T], *, in_thread: bool = True) -> Future[T]:
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # raised again by whoever takes the result
            outcome.set_exception(error)

    if in_thread:
        # Not an executor, whose threads are waited for at exit.
        threading.Thread(target=run, daemon=True).start()
    else:
        run()
    return outcome
