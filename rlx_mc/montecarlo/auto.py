"""The back end `auto`: a run starts on the CPU, and moves to the GPU once if it has far enough to go.

Both give the same bits, so the clock decides only how soon they come.
"""

import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from importlib.util import find_spec

from rlx_mc.errors import InputError, InputWarning
from rlx_mc.montecarlo.run import Run
from rlx_mc.montecarlo.scheduler import Progress
from rlx_mc.montecarlo.sizing import Sizing
from rlx_mc.montecarlo.specs import Spec

GPU_START_S = 1.0  # to import CuPy, make a context and compile the kernels that all circuits share
MIN_TIMED_S = 0.2  # of solving, before the CPU's rate is believed


class _MoveToGpuError(Exception):
    """Ends a run on the CPU that the GPU should finish sooner."""


@cache
def may_have_gpu() -> bool:
    return find_spec("cupy") is not None


class BackendChoice:
    """Solves a run on the back end that it names, or on the one that `auto` chooses.

    `started` lists the run on each back end that has been tried, for a partial result after Ctrl-C.
    """

    def __init__(self, run: Run, specs: Sequence[Spec], draws: int, progress: Progress | None) -> None:
        self._run = run
        self._specs = specs
        self._draws = draws
        self._progress = progress
        self.started: list[Run] = []
        self._done = 0
        self._timed_from = 0, 0.0  # the draws that were done when the timing began, and the time

    def solve(self) -> Run:
        """Returns the run that has solved every draw."""
        if self._run.backend != "auto" or self._run.executor or not may_have_gpu():
            return self._solve_on(self._run.backend, self._progress)
        with suppress(_MoveToGpuError):
            return self._solve_on("cpu", self._watch_cpu)
        try:
            return self._solve_on("cuda", self._progress)
        except InputError:
            pass  # there is no GPU, or the CPU will raise the same
        except Exception as error:
            warnings.warn(f"the GPU failed, so the CPU solves the run: {error}", InputWarning, stacklevel=1)
        return self._solve_on("cpu", self._progress)

    def _solve_on(self, backend: str, progress: Progress | None) -> Run:
        run = self._run.on(backend)
        self.started.append(run)
        run.monte_carlo(self._specs, self._draws, progress)
        return run

    @cached_property
    def _gpu_overhead_s(self) -> float:
        return GPU_START_S + Sizing(self._run.compiled, len(self._run.corners), self._draws).on_gpu().compile_s

    def _watch_cpu(self, done: int, total: int) -> None:
        """Ends the run if the rest would take over twice the GPU's start and compilation."""
        if self._progress:
            self._progress(done, total)
        now = time.perf_counter()
        is_first_report = not 0 < self._done < done  # a failed trial starts the run again
        self._done = done
        if is_first_report:
            self._timed_from = done, now
            return
        done_before, began = self._timed_from
        left_s = (now - began) * (total - done) / (done - done_before)
        if now - began >= MIN_TIMED_S and left_s > 2 * self._gpu_overhead_s:
            raise _MoveToGpuError
