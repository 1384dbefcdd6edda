"""Runs work on helper threads, so that Ctrl-C is answered at once, and cancels that work cooperatively.

Python sees Ctrl-C only on the main thread, and never inside a kernel or a compiler. So the main thread only waits.
Every loop that may run for long calls `check_cancelled`.
"""

import atexit
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from threading import Event, Thread, current_thread
from typing import TypeVar

T = TypeVar("T")

_POLL_S = 0.1  # not every system lets a signal end a wait
_CANCEL_WAIT_S = 0.2
_EXIT_WAIT_S = 60.0

_cancellation: ContextVar[Event | None] = ContextVar("cancellation", default=None)
_running: set[Thread] = set()


class Cancelled(BaseException):
    """Unwinds a helper thread whose result is no longer wanted."""


def check_cancelled() -> None:
    """Raises `Cancelled` if this thread's work has been cancelled."""
    cancellation = _cancellation.get()
    if cancellation and cancellation.is_set():
        raise Cancelled


def next_of(queue: SimpleQueue[T], on_poll: Callable[[], None] = lambda: None) -> T:
    """Waits for the queue's next item, in a way that Ctrl-C or a cancellation can end."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=_POLL_S)
        check_cancelled()
        on_poll()


def interruptibly(
    work: Callable[[], T],
    threads: int = 1,
    stop: Callable[[], None] = lambda: None,
    on_poll: Callable[[], None] = lambda: None,
) -> T:
    """Calls `work` on each of `threads` helper threads, and returns the result of the last to finish.

    On Ctrl-C or an error it calls `stop`, cancels the threads and raises. A thread that is inside a kernel or a
    compiler ends when that returns. While it waits, it calls `on_poll` ten times a second.
    """
    if threads == 1 and sys.getprofile():  # a profiler sees only its own thread
        return work()
    cancellation = Event()
    outcomes: SimpleQueue[tuple[T] | BaseException] = SimpleQueue()

    def serve() -> None:
        _cancellation.set(cancellation)
        _running.add(current_thread())
        outcome: tuple[T] | BaseException
        try:
            outcome = (work(),)
        except BaseException as error:
            outcome = error
        _running.discard(current_thread())
        outcomes.put(outcome)

    helpers = [Thread(target=serve, name="rlxmc", daemon=True) for _ in range(threads)]
    try:
        for helper in helpers:
            helper.start()
        for _ in helpers:
            outcome = next_of(outcomes, on_poll)
            if isinstance(outcome, BaseException):
                raise outcome
            (result,) = outcome
    except BaseException:
        stop()
        cancellation.set()
        _join(still_running().intersection(helpers), _CANCEL_WAIT_S)
        raise
    return result


def still_running() -> set[Thread]:
    """The helper threads that have not finished their work."""
    return {thread for thread in _running.copy() if thread.is_alive()}


def _join(threads: Iterable[Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


@atexit.register
def _wait_for_compilers() -> None:
    """Delays the exit, which unloads LLVM and NVRTC and would crash a thread that is inside one of them."""
    _join(still_running(), _EXIT_WAIT_S)
