"""The choices that depend on a run's size. They decide its bits, so none reads the clock or counts the threads."""

import math

from rlx_mc.study.compiled import Compiled
from rlx_mc.study.engine import Engine
from rlx_mc.study.fused import MOST_UNROLLED, solve_size, unrolled_size
from rlx_mc.variation.sampler import BLOCK

OPERATIONS_A_SECOND = 3e10  # of loops over tables, on one core of an AMD Zen 5, counting each lane
# The time of an operation against that, in loops and unrolled. A transient does much beside loading and solving.
_WEIGHTS, _TRANSIENT_WEIGHTS = (1.0, 0.22), (2.0, 1.35)
_ALWAYS_UNROLLED = 8_000  # operations
_COMPILE_S_AN_OPERATION = 6e-5
_GRAIN_OPERATIONS = 3 * 10**9
_SUMMED_DRAWS = 256  # the sums of a grain take as much memory as the results of so many draws
# A chunk's usual bytes, its most bytes, and the draws that it needs to keep the back end busy.
_CPU_CHUNK = 2**23, 2**26, 1024
_GPU_CHUNK = 2**32, 2**34, 2**17
_HOSTED_CHUNK = 2**26, 2**28, 2**16  # a GPU whose arrays are in the host's memory


class Sizing:
    """`core_seconds` is within a factor of two for most circuits."""

    def __init__(self, compiled: Compiled, corners: int, draws: int) -> None:
        model, network = compiled.model, compiled.model.network
        self._result_bytes = 8 * corners * (model.outputs.rows + 1)
        self._row_bytes = 8 * len(model.circuit.variables) + self._result_bytes
        phases, work = compiled.nominal_solver.phases, [(8 * self._row_bytes, _WEIGHTS)]
        self._size = unrolled_size(model, phases, compiled.plans)
        for phase, plan, solves in zip(phases, compiled.plans, compiled.first[0].solves, strict=True):
            passes = solves if phase.is_sweep else min(solves, 4)
            operations = corners * passes * (solve_size(phase, plan) + (0 if phase.is_complex else network.load_size))
            work.append((operations, _TRANSIENT_WEIGHTS if phase.is_open_ended else _WEIGHTS))
        self.operations = sum(operations for operations, _ in work)  # a draw
        # Straight-line code is a few times faster, and takes long to compile if there is much of it.
        is_repaid = 2 * draws * self.operations / OPERATIONS_A_SECOND > self._size * _COMPILE_S_AN_OPERATION
        self.unrolls = self._size <= _ALWAYS_UNROLLED or (self._size <= MOST_UNROLLED and is_repaid)
        weighted = sum(operations * weights[self.unrolls] for operations, weights in work)
        self.core_seconds = draws * weighted / OPERATIONS_A_SECOND

    def grain(self, engine: Engine) -> int:
        """The draws that are summed together, on any back end: few enough for a core's cache and for an even load."""
        size = self._row_bytes + (engine.bytes_a_draw if engine.solver == "dense" else 0)
        usual, most, full = _CPU_CHUNK
        draws = min(max(usual // size, full), most // size, _GRAIN_OPERATIONS // self.operations)
        return max(draws // BLOCK, 1) * BLOCK

    def chunk(self, engine: Engine) -> int:
        """The draws that are solved at once: one grain on a core, and 2**k on a GPU."""
        backend, grain = engine.backend, self.grain(engine)
        if not backend.is_gpu:
            return grain
        size = grain * (self._row_bytes + engine.bytes_a_draw) + _SUMMED_DRAWS * self._result_bytes
        usual, most, full = _GPU_CHUNK if backend.host.is_gpu else _HOSTED_CHUNK
        doublings = min(round(math.log2(max(usual / size, full / grain))), math.floor(math.log2(most / size)))
        return grain << max(doublings, 0)
