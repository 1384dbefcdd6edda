"""The back end `auto`: the CPU begins, and if it has far to go, a GPU starts the same run and may overtake it.

No estimate can say which will finish first on any machine, and their measured paces can. Both give the same bits, so
the clock decides only how soon they come.
"""

from __future__ import annotations

import threading
import time
import warnings
from collections.abc import Sequence
from functools import cache, cached_property, partial
from importlib.util import find_spec

from rlx_mc import backends
from rlx_mc.errors import InputError, InputWarning
from rlx_mc.study.background import Crew, interruptibly
from rlx_mc.study.montecarlo import Progress
from rlx_mc.study.run import Run
from rlx_mc.study.sizing import Sizing
from rlx_mc.study.specs import Spec

_LAUNCH_S = 0.02  # a run this short gains nothing, even from a GPU that is ready
_CROWDING = 1.1  # the CPU is slower beside a GPU that is at work
_POLL_S = 0.005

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
        self._gpu_is_called, self._is_over = threading.Event(), threading.Event()

    def run(self) -> Run:
        """The winner."""
        first = self.runners[0]
        if len(self.runners) == 1 or self._is_too_short():
            first.monte_carlo(self._specs, self._draws, self._progress)
            return first
        interruptibly(self._estimate)
        crew, winner, told = Crew([self._on_cpu, self._on_gpu]), None, 0
        with crew.working(self._stop):
            while not winner:
                (winner,) = crew.ended(_POLL_S) or [None]
                first.hold(not winner and self._cpu_should_wait())
                if self._progress and (done := max(runner.done for runner in self.runners)) != told:
                    self._progress(told := done, self._draws)
        self._stop()
        if (taken := time.perf_counter() - winner.prepared_at) > _LAUNCH_S:
            self._compiled.raced_s += taken
        return winner

    @cached_property
    def _sizing(self) -> Sizing:
        return Sizing(self._compiled, len(self.runners[0].corners), self._draws)

    def _is_too_short(self) -> bool:
        cpu = self.runners[0]
        if cpu.solver == "dense":  # it takes far longer than the estimate
            return False
        return interruptibly(lambda: self._sizing.on_cpu(cpu.threads)).solve_s < _LAUNCH_S / 2

    def _estimate(self) -> None:
        from rlx_mc.study.outlooks import CpuOutlook, GpuOutlook

        self._gpu = GpuOutlook(self.runners[1], self._sizing)
        self._cpu = CpuOutlook(self.runners[0], self._sizing, self._draws, self._gpu)

    def _consider_the_gpu(self, cpu_s: float) -> None:
        """A study's earlier runs count too, as a sign of more to come."""
        if not self._gpu_is_called.is_set() and cpu_s > max(self._gpu.hoped_s - self._compiled.raced_s, _LAUNCH_S):
            self._gpu.enter()
            self._gpu_is_called.set()

    def _cpu_should_wait(self) -> bool:
        """It does while the GPU is ahead, for busy cores double the time that the GPU takes to start."""
        self._consider_the_gpu(cpu_s := self._cpu.left_s())
        return self._gpu.left_s() < _CROWDING * cpu_s

    def _stop(self) -> None:
        self._is_over.set()
        self._gpu_is_called.set()
        for runner in self.runners:
            runner.stop()

    def _on_cpu(self) -> Run | None:
        cpu = self.runners[0]
        for step in self._cpu.compile_and_rehearse, partial(cpu.monte_carlo, self._specs, self._draws, None):
            while self._cpu_should_wait() and not self._is_over.wait(_POLL_S):
                pass
            if not self._is_over.is_set():
                step()
        return cpu if cpu.done == self._draws else None

    def _on_gpu(self) -> Run | None:
        gpu = self.runners[1]
        self._gpu_is_called.wait()
        try:
            if not self._is_over.is_set():
                with _gpu_turn:
                    self._gpu.enter()
                    backends.get("cuda")
                    gpu.monte_carlo(self._specs, self._draws, None)
        except Exception as error:
            self._gpu.fail()
            # An InputError means that there is no GPU, or that the CPU will raise the same.
            if not (isinstance(error, InputError) or self._is_over.is_set()):
                warnings.warn(f"the GPU failed, so the CPU solves the run: {error}", InputWarning, stacklevel=1)
            return None
        return gpu if gpu.done == self._draws else None
