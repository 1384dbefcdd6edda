"""The capacitance where the gate overlaps the source or the drain."""

from rlx_mc.devices.semiconductors.bsim.smoothing import smooth_ramp, through
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

_DELTA = 0.02


class Overlap:
    """A `fixed` capacitance, and that of a `lightly_doped` region, which a negative gate depletes."""

    def __init__(self, fixed: Num, lightly_doped: Num, kappa: Num) -> None:
        self.total = fixed + lightly_doped
        self.lightly_doped = lightly_doped
        self.half_kappa = 0.5 * kappa
        self.per_volt = f.divide(4.0, kappa)

    def charge(self, v: Num) -> Num:
        """The gate's charge when it is `v` above the diffusion."""
        return through(self._charge, v)

    def _charge(self, v: Num) -> Num:
        depleting = smooth_ramp(-_DELTA - v, 4 * _DELTA)
        lost = self.half_kappa * (f.sqrt(1 + depleting * self.per_volt) - 1) - depleting
        return self.total * v - self.lightly_doped * lost
