"""The choices that depend on a run's size: how hard to compile, and how many draws to solve at once."""

import math

from rlx_mc.backends import Effort
from rlx_mc.study.compiled import Compiled
from rlx_mc.study.engine import Engine
from rlx_mc.study.fused import solve_size, unrolled_size
from rlx_mc.variation.sampler import BLOCK

# Times are those of one core of an AMD Zen 5, fitted to the wide benchmark.
OPERATIONS_A_SECOND = 3e10  # in loops over tables, counting each lane
# An operation's time against that, in loops and unrolled. A transient does much beside loading and solving.
_WEIGHTS, _TRANSIENT_WEIGHTS = (1.0, 0.22), (2.0, 1.35)
_INSTRUCTIONS, _TRANSIENT_INSTRUCTIONS = 0.7, 1.4  # for each operation, unrolled
_COMPILE_S_AN_INSTRUCTION = 6e-5
_DOUBLING_GAIN = 0.2  # of the time, where a kernel waits for its own results
_CORES_A_GPU = 30  # in loops over tables
_RERUNS = 2  # a kernel is cached, so it may serve again

# Instructions. Beyond the most, a processor's caches no longer hold the code.
_ALWAYS_UNROLLED, _MOST_UNROLLED, _MOST_UNROLLED_TRANSIENT = 1000, 110_000, 55_000
_MOST_DOUBLED, _MOST_DOUBLED_TRANSIENT = 10_000, 2_000

_GRAIN_OPERATIONS = 3 * 10**9
_SUMMED_DRAWS = 256  # the sums of a grain take as much memory as the results of so many draws
# A chunk's usual bytes, its most bytes, and the draws that it needs to keep the back end busy.
_CPU_CHUNK = 2**23, 2**26, 1024
_GPU_CHUNK = 2**32, 2**34, 2**17
_HOSTED_CHUNK = 2**26, 2**28, 2**16  # a GPU whose arrays are in the host's memory


class Sizing:
    """Its seconds are within a factor of two for most circuits. Only `grain` bears on a result's bits."""

    def __init__(self, compiled: Compiled, corners: int, draws: int) -> None:
        model, network, phases = compiled.model, compiled.model.network, compiled.nominal_solver.phases
        self._result_bytes = 8 * corners * (model.outputs.rows + 1)
        self._row_bytes = 8 * len(model.circuit.variables) + self._result_bytes
        work = [(8 * self._row_bytes, _WEIGHTS)]
        for phase, plan, solves in zip(phases, compiled.plans, compiled.first[0].solves, strict=True):
            passes = solves if phase.is_sweep else min(solves, 4)
            operations = corners * passes * (solve_size(phase, plan) + (0 if phase.is_complex else network.load_size))
            work.append((operations, _TRANSIENT_WEIGHTS if phase.is_open_ended else _WEIGHTS))
        self.operations = sum(operations for operations, _ in work)  # a draw
        self._looped_s, self._unrolled_s = (sum(n * w[form] for n, w in work) / OPERATIONS_A_SECOND for form in (0, 1))
        self._draws, self._all_draws = draws, _RERUNS * (draws + compiled.draws_run)

        is_transient, is_complex = (any(p.is_open_ended for p in phases), any(p.is_complex for p in phases))
        scale = _TRANSIENT_INSTRUCTIONS if is_transient else _INSTRUCTIONS
        self.instructions = int(scale * unrolled_size(model, phases, compiled.plans))
        self._may_unroll = self.instructions <= (_MOST_UNROLLED_TRANSIENT if is_transient else _MOST_UNROLLED)
        self._may_double = self.instructions <= (
            _MOST_DOUBLED_TRANSIENT if is_transient else _MOST_DOUBLED * is_complex
        )
        self._compiled = compiled

    def cpu_effort(self, threads: int) -> Effort:
        """Each step makes the kernel faster, and is taken if that repays the time to compile."""
        draws, compile_s = self._all_draws / threads, self.instructions * _COMPILE_S_AN_INSTRUCTION
        if self._unrolls(draws * (self._looped_s - self._unrolled_s), compile_s):
            is_doubled = self._may_double and draws * self._unrolled_s * _DOUBLING_GAIN > compile_s / 2
            return Effort.UNROLLED | Effort.DOUBLED if is_doubled else Effort.UNROLLED
        compile_s = self._compiled.program.size * _COMPILE_S_AN_INSTRUCTION
        return Effort.DOUBLED if draws * self._looped_s * _DOUBLING_GAIN > compile_s / 2 else Effort.USUAL

    def gpu_effort(self) -> Effort:
        from rlx_mc.backends.cuda import seconds_to_compile

        saved_s = self._all_draws * self._looped_s / _CORES_A_GPU
        return Effort.UNROLLED if self._unrolls(saved_s, seconds_to_compile(self.instructions)) else Effort.USUAL

    def _unrolls(self, saved_s: float, compile_s: float) -> bool:
        return self.instructions <= _ALWAYS_UNROLLED or (self._may_unroll and saved_s > compile_s)

    def cpu_seconds(self, threads: int) -> tuple[float, float]:
        """To unroll, and then to solve."""
        if Effort.UNROLLED in self.cpu_effort(threads):
            return self.instructions * _COMPILE_S_AN_INSTRUCTION, self._draws * self._unrolled_s / threads
        return 0.0, self._draws * self._looped_s / threads

    @property
    def core_seconds(self) -> float:
        return self.cpu_seconds(1)[1]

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
