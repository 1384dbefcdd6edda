"""The value of a probe at one time point."""

from rlx_mc.analyses.solution import Solution
from rlx_mc.analyses.transient.integration import Charges, Formula
from rlx_mc.circuit.equations import Equations, Loaded
from rlx_mc.devices.port import Conditions, Flow
from rlx_mc.jit import Array, Num, is_zero, plain


class Moment(Solution):
    """Reads signals at one time point.

    A part whose current is probed has its own charge integrated, in `own`. At the start there is no `formula`.
    """

    def __init__(
        self,
        equations: Equations,
        x: Array,
        conditions: Conditions,
        own: dict[object, Charges],
        formula: Formula | None = None,
    ) -> None:
        super().__init__(equations, x, conditions)
        self._own, self._formula = own, formula
        self._charges: dict[object, Array] = {}

    def current(self, part: Loaded, flow: Flow, key: object) -> Num:
        if is_zero(flow.charge):
            return plain(flow.current)
        if key not in self._charges:
            self._charges[key] = Array(1, plain(flow.charge))
        if self._formula is None:
            self._own[key] = Charges(self._charges[key], [0])
            return plain(flow.current)
        return plain(flow.current) + self._own[key].rate(self._formula, 0, self._charges[key][0])

    def accept(self) -> None:
        assert self._formula
        for key, charge in self._charges.items():
            self._own[key].accept(self._formula, charge, charge)
