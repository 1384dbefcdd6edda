"""Estimates the work of one draw by counting operations. The times are those of one AMD Zen 5 core."""

from rlx_mc.solver.compiled import Compiled
from rlx_mc.solver.sparse import solve_size, unrolled_size

OPERATIONS_A_SECOND = 3e10  # in loops over tables, counting each lane
# An operation's time against that, in loops and unrolled. A transient does much beside loading and solving.
_WEIGHTS = (1.0, 0.22)
_COMPLEX_WEIGHTS = (1.0, 0.18)
_TRANSIENT_WEIGHTS = (2.0, 1.1)
_CALL_WEIGHTS = (0.22, 0.22)  # a subroutine is straight code in either form
_INSTRUCTIONS = 0.7  # for each operation, unrolled
_TRANSIENT_INSTRUCTIONS = 1.4
_HALF_AS_FAST = 60_000  # instructions, which crowd the caches


class Workload:
    """The estimated size and time of one draw. `looped_s` and `unrolled_s` are mostly within a factor of two.

    Draws that are `hard` have failed a trial, and may need as many iterations as the nominal circuit did from cold.
    """

    def __init__(self, compiled: Compiled, corners: int, hard: bool = False) -> None:
        simulation = compiled.simulation
        phases = compiled.nominal_solver.phases
        self.result_bytes = 8 * corners * (simulation.outputs.rows + 1)
        self.bytes = 8 * len(simulation.circuit.variables) + self.result_bytes
        work = [(8 * self.bytes, _WEIGHTS)]
        for phase, symbolic, solves in zip(phases, compiled.symbolics, compiled.first[0].solves, strict=True):
            passes = solves if phase.is_sweep or hard else min(solves, 4)
            size = solve_size(phase, symbolic) + (0 if phase.is_complex else simulation.network.load_size)
            weights = _TRANSIENT_WEIGHTS if phase.is_open_ended else _COMPLEX_WEIGHTS if phase.is_complex else _WEIGHTS
            work.append((corners * passes * size, weights))
            work.append((corners * (1 if phase.is_complex else passes) * simulation.network.call_size, _CALL_WEIGHTS))
        self.operations = sum(operations for operations, _ in work)
        self.is_transient = any(phase.is_open_ended for phase in phases)
        self.is_complex = any(phase.is_complex for phase in phases)
        scale = _TRANSIENT_INSTRUCTIONS if self.is_transient else _INSTRUCTIONS
        self.instructions = int(scale * unrolled_size(simulation, phases, compiled.symbolics))
        self.looped_s, self.unrolled_s = (sum(n * w[form] for n, w in work) / OPERATIONS_A_SECOND for form in (0, 1))
        if not self.is_transient:
            self.unrolled_s *= 1 + self.instructions / _HALF_AS_FAST
