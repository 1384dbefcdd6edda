"""Exchanges the source and the drain, so that the equations see the lower end of the channel as the source."""

from rlx_mc.jit import Dual, Num, primal
from rlx_mc.jit import functions as f
from rlx_mc.jit.dual import chain, derivatives


class Orientation:
    """The channel's own `vgs`, `vds` and `vbs`, where vds ≥ 0.

    They are independent variables, so what depends on just one of them carries just one derivative.
    """

    def __init__(self, vgs: Num, vds: Num, vbs: Num) -> None:
        self.is_forward = vds >= 0
        low = f.where(self.is_forward, 0.0, vds)  # at vds = 0, `minimum` would give the slope of the other side
        self._outer = {"g": vgs - low, "d": abs(vds), "b": vbs - low}
        self.vgs, self.vds, self.vbs = (Dual(primal(volts), {name: 1.0}) for name, volts in self._outer.items())

    def slopes(self, x: Num) -> list[Num]:
        """The derivatives of `x` by the channel's own vgs, vds and vbs."""
        return [derivatives(x).get(name, 0.0) for name in self._outer]

    def outward(self, x: Num) -> Num:
        """`x`, a function of the channel's own voltages, with its derivatives by those of the circuit."""
        return chain(primal(x), *zip(self._outer.values(), self.slopes(x), strict=True))

    def capacitances(self, charge: Num) -> tuple[Num, Num, Num]:
        """The derivatives of `charge` by the voltages of the gate, the drain and the source."""
        by_gate, by_drain, by_body = self.slopes(charge)
        return by_gate, by_drain, -(by_gate + by_drain + by_body)
