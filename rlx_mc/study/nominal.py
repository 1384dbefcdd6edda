"""The nominal circuit at one corner, solved with pivoting. It gives the draws their start and their pivot order."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from rlx_mc import backends
from rlx_mc.analyses.op import is_strained
from rlx_mc.analyses.phase import Phase
from rlx_mc.backends import Effort, Kernel
from rlx_mc.circuit.network import Network
from rlx_mc.errors import InputError
from rlx_mc.jit import TILE
from rlx_mc.linalg.ordering import SingularError, order_pivots
from rlx_mc.linalg.plan import Plan
from rlx_mc.study.fused import fused_program, unrolled_size
from rlx_mc.study.model import ENDLESS, Model
from rlx_mc.study.pivoting import PivotingSolver, Trail

_MANY_ENTRIES = 3000  # beyond which ordering on several samples would take too long
_MOST_SAMPLES = 32
_ENDLESS_ADVICE = "shorten it, or look for an ideal switch that chatters or a very fast oscillation"
_MOST_UNROLLED = 2000  # operations
_REHEARSED_SOLVES = 4000
_LEAST_PROGRESS = 0.1  # less may be only a busy start
_FUSED: WeakKeyDictionary[PivotingSolver, Kernel] = WeakKeyDictionary()  # every corner uses the first one's


class Nominal:
    """`values` has every row of the results. A row that is `undefined` hangs on a node without a DC path."""

    def __init__(self, model: Model, solver: PivotingSolver, knobs: NDArray[np.float64]) -> None:
        network, rows = model.network, model.outputs.rows
        self.knobs = knobs
        results = self._solve(model, solver, _REHEARSED_SOLVES)
        self.solves = [trail.solves for trail in self.trails]  # of each phase; an estimate for a long transient
        if not results[rows, 0] and any(map(_is_cut, solver.phases, self.trails)):
            whole = int(_REHEARSED_SOLVES / max(self._progress[0, 0, 0], _LEAST_PROGRESS))
            self.solves = [
                whole if _is_cut(p, t) else t.solves for p, t in zip(solver.phases, self.trails, strict=True)
            ]
            finished = self._solve_fused(model, solver)
            if finished[rows] == ENDLESS:
                raise InputError(f"the transient needs too many steps to end: {_ENDLESS_ADVICE}", network.circuit.place)
            if finished[rows]:
                results = self._solve(model, solver, 2**62)
            else:
                moving = np.setdiff1d(np.arange(rows), model.schedule.static_rows)
                results[moving] = finished[moving, None]
        if results[rows, 0]:
            raise self._diagnosis(network, solver.phases)
        self.values, moved = results[:rows, 0].copy(), results[:rows, -1]
        is_static = np.zeros(rows, bool)
        is_static[model.schedule.static_rows] = True
        self.undefined = is_static & ~np.isclose(self.values, moved, rtol=1e-9, atol=1e-13, equal_nan=True)
        self.values[self.undefined] = np.nan

    def _solve(self, model: Model, solver: PivotingSolver, most_solves: int) -> NDArray[np.float64]:
        """The results, [rows, lanes]. A second lane holds the pins elsewhere, to show what hangs on them."""
        lanes, self.trails = 2 if model.network.dc.pins else 1, [Trail() for _ in solver.phases]
        results, solutions = (
            np.zeros((1, rows, TILE)) for rows in (model.outputs.rows + 1, model.outputs.starts * model.network.size)
        )
        self._progress = np.zeros((1, 1, TILE))
        given = {"variates": np.empty(0), "knobs": self.knobs, "most_solves": most_solves, "progress": self._progress}
        solver.solve(lanes, self.trails, results=results, solutions=solutions, **given)
        self.start = solutions[0, :, 0].copy()
        return results[0, :, :lanes]

    def _solve_fused(self, model: Model, solver: PivotingSolver) -> NDArray[np.float64]:
        """The results of a long transient, whose start has given a pivot order. The draws' kernel is far faster."""
        if solver not in _FUSED:
            plans = plan_pivots(model.network, solver.phases, [self.trails])
            is_small = unrolled_size(model, solver.phases, plans) <= _MOST_UNROLLED
            effort = Effort.UNROLLED if is_small else Effort.USUAL
            _FUSED[solver] = backends.get("cpu").compile(fused_program(model, plans), effort)
        kernel, results = _FUSED[solver], np.zeros((1, model.outputs.rows + 1, TILE))
        variates = np.zeros((1, len(model.circuit.variables), TILE))
        kernel(1, kernel.scratch(1), variates=variates, knobs=self.knobs, start=self.start, results=results)
        return results[0, :, 0]

    def _diagnosis(self, network: Network, phases: Sequence[Phase]) -> InputError:
        for pin in network.dc.pins:
            if pin.fault and any(is_strained(x[pin.unknown], 0.0) for x in self.start.reshape(-1, network.size)[::2]):
                return pin.fault
        phase, last = next((p, t.last) for p, t in zip(phases[::-1], self.trails[::-1], strict=True) if t.solves)
        assert last is not None
        if not np.isfinite(last).all():
            unknown = int(phase.pattern.rows[np.argmin(np.isfinite(last))])
            cause = f"the equations at {network.describe(unknown)} overflow or divide by zero; check the values there"
            return InputError(f"the {phase.title} fails: {cause}", network.part_at(unknown).place)
        try:
            order_pivots(phase.pattern, last[None])
        except SingularError as error:
            return _singular(network, phase, error.column)
        return InputError(f"the {phase.title} does not converge: {phase.advice}", network.circuit.place)


def _is_cut(phase: Phase, trail: Trail) -> bool:
    return phase.is_open_ended and trail.solves >= _REHEARSED_SOLVES


def _singular(network: Network, phase: Phase, unknown: int) -> InputError:
    return InputError(
        f"the circuit is singular in its {phase.title}: nothing decides {network.describe(unknown)}; "
        f"look there for values that cancel, or a controlled source with a loop gain of exactly 1",
        network.part_at(unknown).place,
    )


def plan_pivots(
    network: Network, phases: Sequence[Phase], runs: Sequence[Sequence[Trail]], on_the_way: bool = False
) -> list[Plan]:
    """A pivot order for each phase that suits the matrices of all `runs`, or else those of the first.

    With `on_the_way`, it also suits the matrices that they met on their way to an operating point.
    """
    plans = []
    for phase, trails in zip(phases, zip(*runs, strict=True), strict=True):
        samples = [
            matrix
            for trail in trails
            for matrix in [trail.last, *(trail.spread if phase.is_sweep or on_the_way else ())]
        ]
        usable = [matrix for matrix in samples if matrix is not None and np.isfinite(matrix).all()]
        is_large = len(phase.pattern.slots) > _MANY_ENTRIES
        chosen = [usable[len(usable) // 2]] if is_large else usable[:: -(-len(usable) // _MOST_SAMPLES)]
        try:
            steps = order_pivots(phase.pattern, np.array(chosen), bool(phase.watched))
        except SingularError:
            try:
                steps = order_pivots(phase.pattern, np.array(usable[:1]), bool(phase.watched))
            except SingularError as error:
                raise _singular(network, phase, error.column) from None
        plans.append(Plan(phase.pattern, steps, zero=network.slot_count))
    return plans
