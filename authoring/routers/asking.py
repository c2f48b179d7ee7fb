"""Sending many phrases to a live router, and giving up if the router is down."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from authoring.routers.answers import RouterAnswer
from authoring.routers.pool import Returned, run_calls, start_call
from authoring.wording import plural
from authoring.workspace import ProgressFactory
from miner.query import no_progress

# Without a limit, a router that is down would cost a whole timeout for each of 2,000 phrases.
MAX_UNANSWERED_IN_A_ROW = 5
AskOne = Callable[[str], RouterAnswer]


class NoAnswerError(Exception):
    """The router hung, died or could not be reached."""


@dataclass(frozen=True, slots=True)
class Pace:
    """How many phrases to send at once, and where to report progress."""

    jobs: int = 1
    progress: ProgressFactory = lambda: nullcontext(no_progress)


ONE_BY_ONE = Pace()


def asking_step(router: str, phrases: int) -> str:
    return f"Sending {plural(phrases, 'phrase')} to {router}"


def ask_each(
    router: str, phrases: Sequence[str], askers: Sequence[AskOne], new_progress: ProgressFactory
) -> list[RouterAnswer]:
    """Each asker handles one phrase at a time. A single asker is called in this thread."""
    answers: dict[int, RouterAnswer] = {}
    unanswered = 0  # in a row
    step = asking_step(router, len(phrases))
    calls = run_calls(
        phrases,
        askers,
        should_stop=lambda: unanswered >= MAX_UNANSWERED_IN_A_ROW,
        in_this_thread=len(askers) == 1,
    )
    with new_progress() as progress:
        progress(step, 0)
        for index, call in calls:
            try:
                answers[index], unanswered = call.result(), 0
            except NoAnswerError as error:
                answers[index], unanswered = RouterAnswer(error=str(error)), unanswered + 1
            if len(answers) < len(phrases):
                progress(step, len(answers) / len(phrases))
    not_asked = RouterAnswer(error=f"not asked: no answer to {unanswered} phrases in a row")
    return [answers.get(index, not_asked) for index in range(len(phrases))]


def within(seconds: float, work: Callable[[], Returned]) -> Returned:
    """Return the result of `work`, or raise NoAnswerError after `seconds`.

    Work that times out keeps running in its thread, and its result is dropped.
    """
    try:
        return start_call(work).result(seconds)
    except TimeoutError:
        raise NoAnswerError(f"no answer within {seconds:g} s") from None
