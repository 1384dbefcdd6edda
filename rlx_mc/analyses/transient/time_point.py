"""The value of a probe at one time point."""

from rlx_mc.analyses.solution import Solution
from rlx_mc.analyses.transient.integration import Charges, IntegrationRule
from rlx_mc.circuit.equations import Equations, LoadedPart
from rlx_mc.devices.port import Conditions, Flow
from rlx_mc.jit import Array, Num, is_zero, primal


class TimePoint(Solution):
    """Reads signals at one time point.

    A part whose current is probed has its own charge integrated, in `own`. At the start there is no `rule`.
    """

    def __init__(
        self,
        equations: Equations,
        x: Array,
        conditions: Conditions,
        own: dict[object, Charges],
        rule: IntegrationRule | None = None,
    ) -> None:
        super().__init__(equations, x, conditions)
        self._own = own
        self._rule = rule
        self._charges: dict[object, Array] = {}

    def current(self, part: LoadedPart, flow: Flow, key: object) -> Num:
        if is_zero(flow.charge):
            return primal(flow.current)
        if key not in self._charges:
            self._charges[key] = Array(1, primal(flow.charge))
        if self._rule is None:
            self._own[key] = Charges(self._charges[key], [0])
            return primal(flow.current)
        return primal(flow.current) + self._own[key].rate(self._rule, 0, self._charges[key][0])

    def accept(self) -> None:
        assert self._rule
        for key, charge in self._charges.items():
            self._own[key].accept(self._rule, charge, charge)
