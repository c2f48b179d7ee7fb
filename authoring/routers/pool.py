"""The one pool of calls: for the phrases of a router, an agent's runs and a model's prompts."""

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
    """Call a worker on each argument, and yield the argument's index and the call as it ends.

    A worker has one call at a time. While `should_stop()` holds no call starts, and those under
    way are waited for. After an exception they are not: the caller has to end what they started.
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
            # In short waits: Ctrl-C does not end a long one on every system.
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
        except BaseException as error:  # raised again by whoever takes the result
            call.set_exception(error)

    if in_this_thread:
        run()
    else:
        # Not an executor, whose threads are waited for at exit.
        threading.Thread(target=run, daemon=True).start()
    return call
