"""Short timings that say how fast this machine is, before a run's own pace shows."""

import math
import statistics
import time
from collections.abc import Callable
from functools import cache, partial

from rlx_mc import backends
from rlx_mc.netlist.terms import Variable
from rlx_mc.study.background import interruptibly
from rlx_mc.study.chunks import Chunks
from rlx_mc.variation.sampler import Sampler

_REHEARSAL_S = 0.012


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


def rehearsed_seconds(chunks: Chunks, draws: int, threads: int) -> float:
    """What it takes to sample and solve all the chunks, judging by so many `draws` on each thread."""
    draws, threads, laps = min(draws, chunks.size), min(threads, chunks.covering(chunks.draws)), list[float]()

    def rehearse() -> None:
        end, own = time.perf_counter() + _REHEARSAL_S, list[float]()
        while not own or time.perf_counter() < end:
            own.append(_seconds(partial(chunks.rehearse, draws)))
        laps.extend(own[1:] or own)  # the first one allocates

    interruptibly(rehearse, threads)
    return statistics.median(laps) * chunks.draws / (draws * threads)


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
