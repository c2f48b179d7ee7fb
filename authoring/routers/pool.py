"""The thread pool used for a router's phrases, an agent's runs and a model's prompts."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

Argument = TypeVar("Argument")
Returned = TypeVar("Returned")
_POLL_SECONDS = 0.05


def run_calls(
    arguments: Sequence[Argument],
    workers: Sequence[Callable[[Argument], Returned]],
    *,
    should_stop: Callable[[], object],
    in_this_thread: bool = False,
) -> Iterator[tuple[int, Future[Returned]]]:
    """Call a worker on each argument, and yield the argument's index and future as each call ends.

    A worker handles one call at a time. While `should_stop()` is true no new call starts, and
    running calls are waited for. After an exception they are not waited for, so the caller has to
    stop whatever they started.
    """
    waiting, idle = deque(enumerate(arguments)), list(workers)
    busy: dict[Future[Returned], tuple[int, Callable[[Argument], Returned]]] = {}
    ended: SimpleQueue[Future[Returned]] = SimpleQueue()
    while True:
        while idle and waiting and not should_stop():
            (index, argument), worker = waiting.popleft(), idle.pop()
            call = start_call(partial(worker, argument), in_this_thread=in_this_thread)
            busy[call] = index, worker
            call.add_done_callback(ended.put)
        if not busy:
            return
        try:
            # Polls, because on some systems Ctrl-C does not interrupt a long wait.
            call = ended.get(timeout=_POLL_SECONDS)
        except Empty:
            continue
        index, worker = busy.pop(call)
        idle.append(worker)
        yield index, call


def start_call(work: Callable[[], Returned], *, in_this_thread: bool = False) -> Future[Returned]:
    call: Future[Returned] = Future()

    def run() -> None:
        try:
            call.set_result(work())
        except BaseException as error:  # re-raised by `call.result()`
            call.set_exception(error)

    if in_this_thread:
        run()
    else:
        # Not an executor, whose threads are waited for at exit.
        threading.Thread(target=run, daemon=True).start()
    return call
