"""The back end `auto`: the CPU begins, and if it has far to go, a GPU starts the same run beside it.

No estimate can say which will finish first on any machine, and a race can. Both give the same bits, so the clock
decides only how soon they come.
"""

from __future__ import annotations

import math
import threading
import time
import warnings
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec

from rlx_mc import backends
from rlx_mc.errors import InputError, InputWarning
from rlx_mc.study.background import Crew, interruptibly
from rlx_mc.study.montecarlo import Progress
from rlx_mc.study.run import Run
from rlx_mc.study.sizing import Sizing
from rlx_mc.study.specs import Spec

_START_S = 1.0  # the least that CUDA takes to start
_LAUNCH_S = 0.02  # a run this short gains nothing, even from a GPU that is ready
_POLL_S = 0.01
_ESTIMATE_ERROR = 4

_gpu_turn = threading.Lock()  # one that lost may still be compiling what the next run needs
_has_started = threading.Event()


@cache
def may_have_gpu() -> bool:
    return find_spec("cupy") is not None


class _Pace:
    """The draws that a runner has done, and when. Its first chunk does not count, for that includes compiling."""

    def __init__(self) -> None:
        self.marks = (0, 0.0), (0, 0.0)

    def __call__(self, done: int, _: int) -> None:
        (first, latest), now = self.marks, (done, time.perf_counter())
        self.marks = first if 0 < latest[0] <= done else now, now  # a failed trial starts the run again

    @property
    def done(self) -> int:
        return self.marks[1][0]

    def seconds_left(self, draws: int, under_way: int = 0) -> float:
        """If so many more draws were to be done at this moment."""
        (first, began), (latest, _) = self.marks
        gained = latest + under_way - first
        return (draws - first - gained) * (time.perf_counter() - began) / gained if gained else math.inf


class Race:
    """With a back end named, an executor or no CuPy, it has only one runner."""

    def __init__(self, run: Run, specs: Sequence[Spec], draws: int, progress: Progress | None) -> None:
        self._specs, self._draws, self._progress = specs, draws, progress
        is_open = run.backend == "auto" and not run.executor and may_have_gpu()
        self.runners = [run.on(name) for name in (("cpu", "cuda") if is_open else [run.backend])]
        self._paces, self._is_over = [_Pace() for _ in self.runners], threading.Event()

    def run(self) -> Run:
        """The winner."""
        first = self.runners[0]
        if len(self.runners) == 1:
            first.monte_carlo(self._specs, self._draws, self._progress)
            return first
        self._sizing = interruptibly(lambda: Sizing(first.compiled, len(first.corners), self._draws))
        began, crew = time.perf_counter(), Crew([self._on_cpu, self._on_gpu])
        try:
            with crew.working(self._stop):
                winner = self._wait(crew)
        finally:
            self._stop()
        if (taken := time.perf_counter() - began) > _LAUNCH_S:
            first.compiled.raced_s += taken
        return winner

    def _wait(self, crew: Crew[Run | None]) -> Run:
        winner, told = None, 0
        while not winner:
            (winner,) = crew.ended(_POLL_S) or [None]
            if self._progress and (done := max(pace.done for pace in self._paces)) != told:
                self._progress(told := done, self._draws)
        return winner

    def _stop(self) -> None:
        self._is_over.set()
        for runner in self.runners:
            runner.stop()

    def _finish(self, number: int, progress: Progress) -> Run | None:
        self.runners[number].monte_carlo(self._specs, self._draws, progress)
        return self.runners[number] if self._paces[number].done == self._draws else None

    def _on_cpu(self) -> Run | None:
        return self._finish(0, self._paces[0])

    def _on_gpu(self) -> Run | None:
        try:
            if self._cpu_outlasts(_START_S * (not _has_started.is_set())):
                with _gpu_turn:
                    backends.get("cuda")
                    _has_started.set()
                    if self._cpu_outlasts(self._seconds_to_compile()):
                        return self._finish(1, self._overtake)
        except Exception as error:
            if self.runners[0].is_stopped:
                raise
            # An InputError means that there is no GPU, or that the CPU will raise the same.
            if not (isinstance(error, InputError) or self._is_over.is_set()):
                warnings.warn(f"the GPU failed, so the CPU solves the run: {error}", InputWarning, stacklevel=1)
        return None

    def _seconds_to_compile(self) -> float:
        from rlx_mc.backends.cuda import seconds_to_compile

        compiled = self.runners[1].compiled
        if self.runners[1].solver == "dense":
            return 0.0
        return seconds_to_compile(compiled.program(compiled.plans, self._sizing.unrolls()))

    def _cpu_left(self) -> float:
        """Rather too little than too much."""
        cpu, pace = self.runners[0], self._paces[0]
        if not pace.done:
            return self._sizing.core_seconds / cpu.threads / _ESTIMATE_ERROR
        return pace.seconds_left(self._draws, cpu.threads * cpu.chunk)

    def _cpu_outlasts(self, seconds: float) -> bool:
        """Waits until that shows, or the race is over. A study's earlier runs count too, as a sign of more to come."""
        while self._cpu_left() < max(seconds - self.runners[0].compiled.raced_s, _LAUNCH_S):
            if self._is_over.wait(_POLL_S):
                break
        return not self._is_over.is_set()

    def _overtake(self, done: int, draws: int) -> None:
        """Stops the CPU once the GPU is sure to finish first."""
        self._paces[1](done, draws)
        if self._paces[1].seconds_left(draws) < self._cpu_left():
            self.runners[0].stop()
