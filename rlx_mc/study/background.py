"""Python sees Ctrl-C only on the main thread, and never inside a kernel or LLVM. So the main thread only waits."""

import atexit
import ctypes
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from queue import Empty, SimpleQueue
from threading import Thread, Timer, current_thread
from typing import Generic, TypeVar

T = TypeVar("T")

_POLL_S = 0.1  # not every system lets a signal end a wait
_STOPPING_S, _UNWINDING_S, _REPEAT_S = 0.1, 0.15, 0.03
_EXIT_S = 60.0

_at_work = set[Thread]()


def next_of(queue: SimpleQueue[T]) -> T:
    """Waits in a way that an interrupt can end."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=_POLL_S)


class Crew(Generic[T]):
    """A thread for each job."""

    def __init__(self, jobs: Sequence[Callable[[], T]]) -> None:
        self._outcomes: SimpleQueue[tuple[T] | BaseException] = SimpleQueue()
        self._threads = [Thread(target=self._serve, args=[job], name="rlxmc", daemon=True) for job in jobs]

    def _serve(self, job: Callable[[], T]) -> None:
        outcome: tuple[T] | BaseException
        try:
            _at_work.add(current_thread())
            outcome = (job(),)
        except BaseException as error:
            outcome = error
        _at_work.discard(current_thread())
        self._outcomes.put(outcome)

    @contextmanager
    def working(self, stop: Callable[[], None]) -> Iterator[None]:
        """On Ctrl-C or any error it calls `stop`, then interrupts the threads that go on.

        One that is inside a kernel or a compiler is left behind, and ends when that returns.
        """
        try:
            for thread in self._threads:
                thread.start()
            yield
        except BaseException:
            stop()
            with suppress(KeyboardInterrupt):
                _join(left_behind().intersection(self._threads), _STOPPING_S)
            busy = left_behind().intersection(self._threads)
            for thread in busy:
                _interrupt(thread)
            _join(busy, _UNWINDING_S)
            raise

    def ended(self, seconds: float) -> tuple[T, ...]:
        """What the next job to end gives or raises; nothing, if none ends in time."""
        try:
            outcome = self._outcomes.get(timeout=seconds)
        except Empty:
            return ()
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


def interruptibly(work: Callable[[], T], threads: int = 1, stop: Callable[[], None] = lambda: None) -> T:
    """Calls `work` on each of so many threads, and returns what the last one gives."""
    if threads == 1 and sys.getprofile():  # a profiler sees only its own thread
        return work()
    crew, values = Crew([work] * threads), list[T]()
    with crew.working(stop):
        while len(values) < threads:
            values += crew.ended(_POLL_S)
    return values[-1]


def _interrupt(thread: Thread) -> None:
    _repeat_lost_interrupts()
    if thread in _at_work:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))


@cache
def _repeat_lost_interrupts() -> None:
    """One that strikes inside a finaliser is only printed, and its thread goes on."""
    usual = sys.unraisablehook

    def hook(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is SystemExit and current_thread() in _at_work:
            Timer(_REPEAT_S, _interrupt, [current_thread()]).start()
        else:
            usual(lost)

    sys.unraisablehook = hook


def left_behind() -> set[Thread]:
    return {thread for thread in _at_work.copy() if thread.is_alive()}


def _join(threads: set[Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


@atexit.register
def _wait_for_compilers() -> None:
    """The process's exit takes LLVM and NVRTC apart, which crashes it if a thread is inside one of them."""
    _join(left_behind(), _EXIT_S)
