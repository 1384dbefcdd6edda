"""Pseudo-transient continuation, for a step that Newton's method cannot solve however short it is.

Where positive feedback has no capacitance, or too little, the solution leaps to another branch in no time. So the clock
stops, every node gets a conductance to its own last voltage, and the circuit relaxes as with stray capacitance.
"""

import numpy as np

from rlx_mc.circuit.equations import Equations
from rlx_mc.jit import Array, Cell, Num, each, when
from rlx_mc.jit import functions as f

_FIRST_SIEMENS = 1e-3
_LAST_SIEMENS = 1e-12
_MAX_SIEMENS = 1e9
_MAX_STAGES = 300
_QUICK = 4  # iterations


class Relaxation:
    """The state of the pseudo-transient: a conductance from each node to its last voltage, which shrinks to 0."""

    def __init__(self, equations: Equations, x: Array) -> None:
        self._equations = equations
        self._x = x
        self.nodes = np.flatnonzero(~equations.network.is_current).tolist()
        self._anchor = equations.vector()
        self._siemens = Cell(0.0)
        self._stages = Cell(0)

    @property
    def is_active(self) -> Num:
        return self._siemens.value > 0

    def add_shunts(self, jacobian: Array, residual: Array) -> None:
        with when(self.is_active):
            for (k,) in each(self.nodes):
                jacobian[k] += self._siemens.value
                residual[k] += self._siemens.value * (self._x[k] - self._anchor[k])

    def advance(self, has_converged: Num, iterations: Num, start: Array) -> tuple[Num, Num]:
        """Begins from `start`, or ends a stage. Returns whether the circuit is at rest, and whether it gives up."""
        siemens = self._siemens.value
        with when(f.not_(self.is_active)):
            self._anchor.assign(start)
            self._stages.value = 0
        with when(has_converged):
            self._anchor.assign(self._x)
        self._x.assign(self._anchor)
        is_at_rest = has_converged & (siemens < _LAST_SIEMENS)
        factor = f.where(has_converged, f.where(iterations <= _QUICK, 1 / 4, 1 / 1.5), 8.0)
        self._stages.value += 1
        gives_up = f.not_(is_at_rest) & ((self._stages.value > _MAX_STAGES) | (siemens > _MAX_SIEMENS))
        siemens = f.where(siemens > 0, siemens * factor, _FIRST_SIEMENS)
        self._siemens.value = f.where(is_at_rest | gives_up, 0.0, siemens)
        return is_at_rest, gives_up
