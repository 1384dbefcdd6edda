"""The sparse solver: one kernel runs every phase of a draw, with LU factorisation in a fixed pivot order."""

from collections.abc import Sequence

from rlx_mc.analyses.phase import Phase
from rlx_mc.jit import Cell, Complex, Num, Program, Tracer, each, span, when, while_
from rlx_mc.jit.functions import not_
from rlx_mc.linalg.plan import Plan
from rlx_mc.linalg.sparse import Factors, Vector
from rlx_mc.study.model import Model

# A correction this small against the solution leaves an error of about its square.
_CORRECTION = 1e-4
_NOISE = 1e-13  # the rounding error of a signal that is truly zero, relative to the sources


class _FusedDriver:
    """Traces each phase as one loop of loading, factorising and solving."""

    def __init__(self, plans: Sequence[Plan], persists: bool) -> None:
        self._plans, self.is_last_resort = iter(plans), persists

    def run(self, phase: Phase) -> None:
        plan = next(self._plans)
        fixed = Factors(plan, phase.fixed_matrix, phase.is_complex) if phase.fixed_matrix else None
        with while_(phase.running):
            matrix, rhs = phase.load()
            factors = fixed or Factors(plan, matrix, phase.is_complex)
            if phase.watched:
                phase.advance(*_vouched_solution(factors, rhs, phase.watched))
            else:
                phase.advance(factors.solve(rhs), True)


def _vouched_solution(factors: Factors, rhs: Vector, watched: Sequence[int]) -> tuple[Vector, Num]:
    """Solves, and returns the solution and whether its `watched` unknowns are accurate.

    Where the multipliers are large, one step of iterative refinement improves the solution and estimates its error.
    """
    solution, is_sound, is_tame = factors.vector(), Cell(True), factors.are_tame()
    with when(not_(is_tame)):
        x, drive = factors.solve(rhs), Cell(0.0)
        step = factors.correct(rhs, x)
        for k in span(0, x.size - 1):
            solution[k] = x[k]
            drive.value += Complex.of(rhs[k]).squared_magnitude()
        for (k,) in each(watched):
            allowed = _CORRECTION**2 * Complex.of(x[k]).squared_magnitude() + _NOISE**2 * drive.value
            is_sound.value &= Complex.of(step[k]).squared_magnitude() <= allowed
    with when(is_tame):  # traced apart, so that it computes only the unknowns that are read
        x = factors.solve(rhs)
        for k in span(0, x.size - 1):
            solution[k] = x[k]
    return solution, is_sound.value


def solve_size(phase: Phase, plan: Plan) -> int:
    """About how many operations a pass of the phase takes, beside loading the devices."""
    return plan.size * (4 if phase.is_complex else 1) + 10 * phase.pattern.size


def unrolled_size(model: Model, phases: Sequence[Phase], plans: Sequence[Plan]) -> int:
    """About how many operations one pass of each phase takes in all, with loading the devices."""
    return len(phases) * model.network.load_size + sum(map(solve_size, phases, plans))


def fused_program(model: Model, plans: Sequence[Plan], persists: bool = False, keeps_log: bool = False) -> Program:
    """Traces the sparse solver's program. With `uses_continuation` it has gmin stepping and the other fallbacks."""
    with Tracer() as tracer:
        model.trace(_FusedDriver(plans, persists), keeps_log=keeps_log)
    return tracer.program()
