"""How long each runner of a race has to go: by an estimate at first, and then by the clock."""

import math
import time
from typing import cast

from rlx_mc import backends
from rlx_mc.backends import Effort, cpu, cuda
from rlx_mc.study.probes import kernel_slowness, rehearsed_seconds, slowness
from rlx_mc.study.run import Run
from rlx_mc.study.sizing import Sizing

_HOPED = 0.87  # of the estimate for a GPU's start: in a close race, a wrong stay costs more than a wrong switch
_BEARABLE_DELAY = 0.19  # of the GPU's time: so long it may wait for the CPU to compile and rehearse
_SHORT_RUN_S = 0.08  # by estimate; it would not repay a rehearsal
_SURE = 0.55  # of the CPU's estimate
_UNREHEARSED = 1.05  # the statistics, and a start on cold memory
_PATIENCE = 0.7, 0.2  # a GPU that is starting is late after this share of its estimate more, and these seconds
_LONG_RUN_S = 2.0  # of solving, on the GPU


def _is_compiled(run: Run, backend: cpu.Cpu | type[cuda.Cuda], effort: Effort) -> bool:
    """In this process, or in the cache. Asking starts no GPU."""
    return run.compiled.has_engine(backend.name, effort) or backend.was_compiled(run.compiled.program, effort)


class GpuOutlook:
    """`hoped_s` is for the whole run. In a long one a try costs little, so there it has the benefit of the doubt."""

    def __init__(self, run: Run, sizing: Sizing) -> None:
        self._run, (effort, compile_s, self._solve_s) = run, sizing.on_gpu()
        self._compile_s = 0.0 if _is_compiled(run, cuda.Cuda, effort) else compile_s
        self.hoped_s = self._start_s() + min(self._solve_s, (self._solve_s + _LONG_RUN_S) / 2)
        self._has_failed = False
        self._due = self._late = -math.inf  # for its start

    def _start_s(self) -> float:
        return _HOPED * slowness() * (cuda.seconds_to_start() + self._compile_s)

    def enter(self) -> None:
        """Or enters again, after it has waited for its turn."""
        self._due = time.perf_counter() + (start_s := self._start_s())
        self._late = self._due + _PATIENCE[0] * start_s + _PATIENCE[1]

    def fail(self) -> None:
        self._has_failed = True

    def left_s(self) -> float:
        """Infinite if it is not in the race, or is late."""
        if self._has_failed:
            return math.inf
        if self._run.done:
            return self._run.seconds_left(self._solve_s)
        now = time.perf_counter()
        return max(self._due - now, 0.0) + self._solve_s if now < self._late else math.inf


class CpuOutlook:
    """It learns in three steps: an estimate, which may be out by a factor of two; a rehearsal; the run's own pace.

    If the rehearsal can come soon, the estimate is one that the run will surely take. If not, it is the best guess.
    """

    def __init__(self, run: Run, sizing: Sizing, draws: int, rival: GpuOutlook) -> None:
        self._run, self._draws, (effort, compile_s, solve_s) = run, draws, sizing.on_cpu(run.threads)
        backend = cast(cpu.Cpu, backends.get("cpu"))
        self._compile_s = 0.0 if _is_compiled(run, backend, effort) else slowness() * compile_s
        self._rehearsal = 0 if solve_s < _SHORT_RUN_S else sizing.rehearsal(run.threads)
        if self._compile_s <= _BEARABLE_DELAY * rival.hoped_s:
            self._solve_s = solve_s * slowness() * _SURE
        else:
            self._solve_s = solve_s * kernel_slowness(run.threads, sizing.moving_share)

    def compile_and_rehearse(self) -> None:
        (run := self._run).prepare(self._draws, run.threads)
        self._compile_s = 0.0
        if self._rehearsal:
            self._solve_s = _UNREHEARSED * rehearsed_seconds(run.chunks((), self._draws), self._rehearsal, run.threads)

    def left_s(self) -> float:
        return self._compile_s + self._run.seconds_left(self._solve_s)
