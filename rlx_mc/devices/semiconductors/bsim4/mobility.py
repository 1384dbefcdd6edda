"""The carriers' mobility, which falls with the vertical field."""

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.physics import positive_power
from rlx_mc.devices.semiconductors.bsim.smoothing import floored, through
from rlx_mc.devices.semiconductors.bsim4.geometry import Dimensions
from rlx_mc.devices.semiconductors.bsim4.materials import GATE_WORK_FUNCTION, Materials
from rlx_mc.devices.semiconductors.bsim4.threshold import Overdrive, Surface, zero_bias_swing
from rlx_mc.devices.semiconductors.common import given
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f


class Scattering:
    """The factor by which the mobility is below `u0`, in each of the forms that mobmod chooses."""

    def __init__(self, q: Parameters, m: Materials, size: Dimensions, overdrive: Overdrive) -> None:
        self.mode = q["mobmod"]
        self.version = q["version"]
        self.u0 = q["u0"] * (1 - q["up"] * f.exp(-size.leff / q["lp"])) * q["mulu0"]
        self.ua, self.ub, self.uc, self.ud = (q[name] for name in ("ua", "ub", "uc", "ud"))
        self.eu = f.maximum(q["eu"], 0.0)
        self.ucs = f.maximum(q["ucs"], 0.0)
        self.toxe = m.toxe
        self.per_toxe = 1 / m.toxe
        self.work_function: Num = 0.0
        if q["mtrlmod"] == "1" and q["mtrlcompatmod"] == "0":
            difference = given(q["phig"], GATE_WORK_FUNCTION) - q["easub"] - m.nominal_gap / 2 + 0.45
            self.work_function = 2 * m.sign * difference
        self.depletion = f.maximum((2.0 if m.sign > 0 else 2.5) * (m.sign * q["vth0"] - q["vfb"] - q["phi"]), 0.0)
        if self.mode == "3":
            self.per_threshold = 1 / overdrive.effective(0.0, zero_bias_swing(q, m, size.leff))

    def factor(self, surface: Surface) -> Num:
        vgsteff = surface.vgsteff
        by_field = self.ua + self.uc * surface.vbseff
        if self.mode == "3":
            field = (vgsteff + self.depletion) * (1e-8 / 6 * self.per_toxe)
            coulomb = through(lambda x: positive_power(0.5 + 0.5 * self.per_threshold * x, -self.ucs), vgsteff)
            return floored(1 + by_field * positive_power(field, self.eu) + self.ud * coulomb, 0.2)
        if self.mode in "26":
            degradation = by_field * positive_power((vgsteff + self.depletion) * self.per_toxe, self.eu)
        else:
            drive = vgsteff + (2 * surface.vth if self.mode in "01" else self.depletion) - self.work_function
            field = drive * self.per_toxe
            if self.mode in "04":
                degradation = field * (by_field + self.ub * field)
            else:
                degradation = field * (self.ua + self.ub * field) * (1 + self.uc * surface.vbseff)
        if self.mode == "2" and self.version == "4.5":  # it has no Coulomb term
            return floored(1 + degradation, 0.2)
        vth = surface.vth if self.mode in "012" else self.depletion
        screening = self.toxe * vth / (vgsteff + 2 * (f.sqrt(vth * vth + 1e-4) if self.version > "4.5" else vth))
        return floored(1 + degradation + self.ud * screening * screening, 0.2)
