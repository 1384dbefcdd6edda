"""The back end `auto`: the CPU begins, and if it has far to go, a GPU starts the same run and may overtake it.

No estimate can say which will finish first on any machine, and their measured paces can. Both give the same bits, so
the clock decides only how soon they come.
"""

from __future__ import annotations

import math
import threading
import time
import warnings
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.util import find_spec

from rlx_mc import backends
from rlx_mc.errors import InputError, InputWarning
from rlx_mc.study.background import Crew, interruptibly
from rlx_mc.study.montecarlo import Progress
from rlx_mc.study.pace import Pace, kernel_slowness, slowness
from rlx_mc.study.run import Run
from rlx_mc.study.sizing import Sizing
from rlx_mc.study.specs import Spec

_LAUNCH_S = 0.02  # a run this short gains nothing, even from a GPU that is ready
_CLOSE_S = 0.15, 10.0  # estimates between which it repays to time the cores
_POLL_S = 0.005
_TRUST = 0.75  # in the estimate of the CPU's time; a GPU that starts and loses has slowed it
_PATIENCE = 1.5  # times the estimate, for which the CPU waits on a GPU that is starting

_gpu_turn = threading.Lock()  # one that lost may still be compiling what the next run needs


@cache
def may_have_gpu() -> bool:
    return find_spec("cupy") is not None


class Race:
    """With a back end named, an executor or no CuPy, it has only one runner."""

    def __init__(self, run: Run, specs: Sequence[Spec], draws: int, progress: Progress | None) -> None:
        self._specs, self._draws, self._progress, self._compiled = specs, draws, progress, run.compiled
        is_open = run.backend == "auto" and not run.executor and may_have_gpu()
        self.runners = [run.on(name) for name in (("cpu", "cuda") if is_open else [run.backend])]
        self._cpu_pace, self._gpu_pace, self._is_over = Pace(draws), Pace(draws), threading.Event()
        self._cpu_paused_with: float | None = None  # seconds left
        self._gpu_began: float | None = None

    def run(self) -> Run:
        """The winner."""
        first = self.runners[0]
        if len(self.runners) == 1:
            first.monte_carlo(self._specs, self._draws, self._progress)
            return first
        interruptibly(self._estimate)
        crew, winner, told = Crew([self._on_cpu, self._on_gpu]), None, 0
        with crew.working(self._stop):
            while not winner:
                (winner,) = crew.ended(0.05) or [None]
                if self._progress and (done := max(self._cpu_pace.done, self._gpu_pace.done)) != told:
                    self._progress(told := done, self._draws)
        self._stop()
        if (taken := time.perf_counter() - winner.prepared_at) > _LAUNCH_S:
            self._compiled.raced_s += taken
        return winner

    def _estimate(self) -> None:
        cpu = self.runners[0]
        self._sizing = Sizing(self._compiled, len(cpu.corners), self._draws)
        _, compile_s, solve_s = self._sizing.on_cpu(cpu.threads)
        # The CPU's pace shows only after compiling and some chunks, which is late for a GPU to start.
        is_close = _CLOSE_S[0] < solve_s < _CLOSE_S[1]
        self._compile_s = compile_s * slowness()
        self._solve_s = solve_s * (kernel_slowness(cpu.threads) if is_close else slowness())
        self._least_s = self._compile_s + self._solve_s / 2
        if self._solve_s > _LAUNCH_S and self._least_s > sum(self._gpu_seconds):
            self._gpu_began = time.perf_counter()

    @cached_property
    def _gpu_seconds(self) -> tuple[float, float]:
        """To start, and then to solve."""
        from rlx_mc.backends import cuda

        effort, compile_s, solve_s = self._sizing.on_gpu()
        compile_s *= not cuda.was_compiled(self._compiled.program, effort)
        return slowness() * (cuda.seconds_to_start() + compile_s), solve_s

    def _stop(self) -> None:
        self._is_over.set()
        for runner in self.runners:
            runner.stop()

    def _on_cpu(self) -> Run | None:
        cpu = self.runners[0]

        def mark(done: int, _: int) -> None:
            self._cpu_pace.mark(done, cpu.threads * cpu.chunk)
            self._give_way(self._cpu_left())

        self._give_way(self._least_s)
        if not self._is_over.is_set():
            cpu.monte_carlo(self._specs, self._draws, mark)
        return cpu if self._cpu_pace.done == self._draws else None

    def _give_way(self, left: float) -> None:
        """Pauses the CPU while the GPU is ahead, for busy cores double the time that it takes to start."""
        if self._gpu_left() < left:
            self._cpu_paused_with, began = left, time.perf_counter()
            while self._gpu_left() < left and not self._is_over.wait(_POLL_S):
                pass
            self._cpu_pace.skip(time.perf_counter() - began)
            self._cpu_paused_with = None

    def _cpu_left(self) -> float:
        """Rather too little than too much."""
        pace = self._cpu_pace
        if paused_with := self._cpu_paused_with:
            return paused_with
        if not pace.done:
            return _TRUST * (self._compile_s + self._solve_s)
        return pace.seconds_left() if pace.is_warm else max(pace.seconds_left(), self._solve_s) / 2

    def _gpu_left(self) -> float:
        """Infinite if it is not in the race, or is late."""
        if (began := self._gpu_began) is None:
            return math.inf
        if self._gpu_pace.done:
            return self._gpu_pace.seconds_left()
        taken, (start_s, solve_s) = time.perf_counter() - began, self._gpu_seconds
        return max(start_s - taken, 0.0) + solve_s if taken < _PATIENCE * start_s + 0.2 else math.inf

    def _on_gpu(self) -> Run | None:
        gpu = self.runners[1]
        try:
            if self._may_win():
                with _gpu_turn:
                    self._gpu_began = time.perf_counter()
                    backends.get("cuda")
                    gpu.monte_carlo(self._specs, self._draws, lambda done, _: self._gpu_pace.mark(done, gpu.chunk))
        except Exception as error:
            self._gpu_began = None
            # An InputError means that there is no GPU, or that the CPU will raise the same.
            if not (isinstance(error, InputError) or self._is_over.is_set()):
                warnings.warn(f"the GPU failed, so the CPU solves the run: {error}", InputWarning, stacklevel=1)
            return None
        return gpu if self._gpu_pace.done == self._draws else None

    def _may_win(self) -> bool:
        if not self._cpu_outlasts(0.0):
            return False
        start_s, solve_s = self._gpu_seconds
        return self._cpu_outlasts(start_s + solve_s / 2)

    def _cpu_outlasts(self, seconds: float) -> bool:
        """Waits until that shows, or the race is over. A study's earlier runs count too, as a sign of more to come."""
        while self._cpu_left() < max(seconds - self._compiled.raced_s, _LAUNCH_S) and not self._is_over.wait(_POLL_S):
            pass
        return not self._is_over.is_set()
