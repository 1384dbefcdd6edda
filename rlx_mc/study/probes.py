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

_REHEARSAL_S, _LONGEST_REHEARSAL_S, _FEWEST_LAPS = 0.012, 0.06, 3


@cache
def slowness() -> float:
    """Of this processor, against the one that the estimates of time are for: an AMD Zen 5."""
    return min(_seconds(lambda: sum(range(10_000))) for _ in range(20)) / 9e-5


def kernel_slowness(threads: int, moving_share: float) -> float:
    """The same for a run on so many threads. Sharing cores and memory slows solving less than it does sampling."""
    alone, together = _sampler_slowness(1), _sampler_slowness(threads)
    return moving_share * together + (1 - moving_share) * math.sqrt(alone * together)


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
        own = list[float]()
        while sum(own) < (_LONGEST_REHEARSAL_S if len(own) < _FEWEST_LAPS else _REHEARSAL_S):
            own.append(_seconds(partial(chunks.rehearse, draws)))
        laps.extend(own[1:] or own)  # the first one allocates

    interruptibly(rehearse, threads)
    return statistics.median_low(laps) * chunks.draws / (draws * threads)


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
