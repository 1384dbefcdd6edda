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

_USUAL_S, _LONGEST_S, _FEWEST_LAPS = 0.012, 0.06, 3

Lap = Callable[[], object]


@cache
def slowness() -> float:
    """Of this processor, against the one that the estimates of time are for: an AMD Zen 5."""
    return min(_seconds(lambda: sum(range(10_000))) for _ in range(20)) / 9e-5


def kernel_slowness(threads: int, moving_share: float) -> float:
    """The same for a run on so many threads. Shared cores and caches slow the moving of values more than solving.

    The exponent is fitted to two Zen 5 cores and to 16 threads of a Xeon.
    """
    return math.pow(_sampler_slowness(threads), 0.75 + 0.8 * moving_share)


@cache
def _sampler_slowness(threads: int) -> float:
    sampler, draws = Sampler([Variable("probe", "normal", "")], backends.get("cpu"), 2**62), 2**17

    def lap() -> Lap:
        return partial(sampler.fill, sampler.buffer(draws), sampler.scratch(draws), 0, 0, draws)

    laps = _laps(lap, threads)
    return laps[len(laps) // 4] / 1.4e-4  # they are so short that many queue for Python


def rehearsed_seconds(chunks: Chunks, draws: int, threads: int) -> float:
    """What it takes to sample and solve all the chunks, judging by so many `draws` on each thread."""
    draws, threads = min(draws, chunks.size), min(threads, chunks.covering(chunks.draws))
    lap_s = statistics.median_low(_laps(lambda: partial(chunks.rehearse, draws), threads))
    return lap_s * chunks.draws / (draws * threads)


def _laps(make_lap: Callable[[], Lap], threads: int) -> list[float]:
    """Each thread repeats a lap of its own for a moment. Returns their seconds, the shortest first."""
    laps = list[float]()

    def repeat() -> None:
        lap, own = make_lap(), list[float]()
        while sum(own) < (_LONGEST_S if len(own) < _FEWEST_LAPS else _USUAL_S):
            own.append(_seconds(lap))
        laps.extend(own[1:] or own)  # the first one touches fresh memory

    interruptibly(repeat, threads)
    return sorted(laps)


def _seconds(work: Lap) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
