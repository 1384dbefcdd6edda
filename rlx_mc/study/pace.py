"""What the clock says: how fast this machine is, and how long a run has to go."""

import math
import time
from collections.abc import Callable
from functools import cache

from rlx_mc import backends
from rlx_mc.netlist.terms import Variable
from rlx_mc.study.background import interruptibly
from rlx_mc.variation.sampler import Sampler

_HICCUP_S = 0.03


@cache
def slowness() -> float:
    """Of this processor, against the one that the estimates of time are for: an AMD Zen 5."""
    return min(_seconds(lambda: sum(range(10_000))) for _ in range(5)) / 9e-5


def kernel_slowness(threads: int) -> float:
    """The same for a circuit's kernel on so many threads. Sharing a core slows it less than it does the sampler."""
    return math.sqrt(_sampler_slowness(1) * _sampler_slowness(threads))


@cache
def _sampler_slowness(threads: int) -> float:
    sampler = Sampler([Variable("probe", "normal", "")], backends.get("cpu"), 2**62)
    draws, repeats = 2**17, 40

    def probe() -> None:
        variates, scratch = sampler.buffer(draws), sampler.scratch(draws)
        for _ in range(repeats):
            sampler.fill(variates, scratch, 0, 0, draws)

    return _seconds(lambda: interruptibly(probe, threads)) / repeats / 1.4e-4


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


class Pace:
    """It errs toward too little time. The first round of chunks does not count, for that compiles and allocates."""

    def __init__(self, draws: int) -> None:
        self._draws, self._first, self._began = draws, 0, 0.0
        self.done = self._under_way = 0

    def mark(self, done: int, under_way: int) -> None:
        """`under_way` are the draws that are being solved at a time."""
        if self._first < under_way or done < self.done:  # a failed trial starts the run again
            self._first, self._began = done, time.perf_counter()
        self.done, self._under_way = done, under_way

    def skip(self, seconds: float) -> None:
        self._began += seconds

    @property
    def is_warm(self) -> bool:
        return self._first >= self._under_way or self.done == self._draws

    def seconds_left(self) -> float:
        """If the draws that are under way were all to be done at this moment."""
        reached, taken = self.done + self._under_way, time.perf_counter() - self._began - _HICCUP_S
        return max(self._draws - reached, 0) * max(taken, 0.0) / (reached - self._first) if self.done else math.inf
