"""How long each runner of a race has to go: by an estimate at first, and then by the clock."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rlx_mc.backends import cuda
from rlx_mc.jit import Program
from rlx_mc.study.pace import Pace
from rlx_mc.study.probes import kernel_slowness, rehearsed_seconds, slowness
from rlx_mc.study.run import Run
from rlx_mc.study.sizing import Sizing

_LOADING = 0.2  # a cached kernel, against compiling it
_LONG_COMPILE_S = 0.3  # a GPU that starts so much later loses as much as one that starts in vain costs
_SHORT_RUN_S = 0.25  # by estimate; it would not repay to time anything
_DOUBT = 0.4  # of the estimate, beyond the half that is taken as sure
_WATCH, _LONGEST_WATCH_S = 0.07, 0.3  # of the GPU's time: the more is at stake, the longer the pace is watched
_PATIENCE = 0.5, 0.2  # a GPU that is starting is late after this share of its estimate more, and these seconds
_LONG_RUN_S = 2.0  # of solving, on the GPU


class GpuOutlook:
    """`hoped_s` is for the whole run. In a long one a try costs little, so there it has the benefit of the doubt."""

    def __init__(self, program: Program, sizing: Sizing, draws: int) -> None:
        effort, compile_s, solve_s = sizing.on_gpu()
        self.pace, self.is_cached = Pace(draws), cuda.Cuda.was_compiled(program, effort)
        self._compile_s, self._solve_s = compile_s * (not self.is_cached), solve_s
        self.hoped_s = self._start_s() + min(solve_s, (solve_s + _LONG_RUN_S) / 2)
        self.has_entered = self._has_failed = False
        self._due = self._late = -math.inf  # for its start

    def _start_s(self) -> float:
        return slowness() * (cuda.seconds_to_start() + self._compile_s)

    def enter(self) -> None:
        """Or enters again, after it has waited for its turn."""
        self._due = time.perf_counter() + (start_s := self._start_s())
        self._late, self.has_entered = self._due + _PATIENCE[0] * start_s + _PATIENCE[1], True

    def fail(self) -> None:
        self._has_failed = True

    def left_s(self) -> float:
        """Infinite if it is not in the race, or is late."""
        if self._has_failed:
            return math.inf
        if self.pace.done:
            return self.pace.seconds_left()
        now = time.perf_counter()
        return max(self._due - now, 0.0) + self._solve_s if now < self._late else math.inf


class CpuOutlook:
    """It learns in three steps: an estimate, which may be out by a factor of two; a rehearsal; the run's own pace."""

    def __init__(self, run: Run, sizing: Sizing, draws: int, rival: GpuOutlook) -> None:
        self._run, self._draws, self.pace = run, draws, Pace(draws, min(_WATCH * rival.hoped_s, _LONGEST_WATCH_S))
        _, compile_s, solve_s = sizing.on_cpu(run.threads)
        # Where the GPU has compiled this circuit before, the CPU most likely has too.
        compile_s *= slowness() * (_LOADING if rival.is_cached else 1)
        can_wait = compile_s < _LONG_COMPILE_S
        self._rehearsal = 0 if solve_s < _SHORT_RUN_S else sizing.rehearsal(run.threads)
        solve_s *= slowness() if can_wait else kernel_slowness(run.threads)
        self._expect(compile_s + solve_s / 2, doubt_s=0.0 if can_wait else _DOUBT * solve_s)
        self._left_when_paused = 0.0

    def _expect(self, least_s: float, doubt_s: float) -> None:
        self._earliest_end, self._doubt_s = time.perf_counter() + least_s, doubt_s

    def rehearse(self) -> None:
        if self._rehearsal:
            (run := self._run).prepare(self._draws, run.threads)
            seconds = rehearsed_seconds(run.chunks((), self._draws), self._rehearsal, run.threads)
            self._expect(seconds, doubt_s=0.0)

    def least_s(self) -> float:
        if self._left_when_paused:
            return self._left_when_paused
        expected_s = 0.0 if self.pace.is_known else self._earliest_end - time.perf_counter()
        return max(self.pace.seconds_left(), expected_s)

    def feared_s(self) -> float:
        """More than the least only while it would take too long to find out."""
        return self.least_s() + self._doubt_s * (not self.pace.is_known)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._left_when_paused, began = self.least_s(), time.perf_counter()
        yield
        self.pace.skip(pause_s := time.perf_counter() - began)
        self._earliest_end += pause_s
        self._left_when_paused = 0.0
