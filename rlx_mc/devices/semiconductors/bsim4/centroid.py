"""The thickness of the inversion layer, which puts a capacitance in series with the oxide's."""

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.physics import positive_power
from rlx_mc.devices.semiconductors.bsim.constants import EPS0, K_OVER_Q
from rlx_mc.devices.semiconductors.bsim.smoothing import through
from rlx_mc.devices.semiconductors.bsim4.materials import Materials
from rlx_mc.devices.semiconductors.bsim4.threshold import Overdrive, PolyDepletion, roll_off, zero_bias_swing
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

_MAX_ITERATIONS = 5
_TOLERANCE = 1e-12  # metres


class Centroid:
    """The capacitance of a unit area between the gate and the centroid of the inversion charge."""

    def __init__(self, q: Parameters, m: Materials) -> None:
        is_derived = q["mtrlmod"] == "1" and q["mtrlcompatmod"] == "0"
        self.toxp = _physical_thickness(q, m) if is_derived else m.toxp
        self.coxp = (m.epsrox if is_derived else q["epsrox"]) * EPS0 / self.toxp
        self.offset = f.maximum(4 * (m.sign * q["vth0"] - q["vfb"] - q["phi"]), 0.0)
        self.per_volt = 1 / (2e8 * self.toxp)
        self.exponent = 0.7 * q["bdos"]
        self.thickest = 1.9e-9 * q["ados"] * self.coxp / m.eps_substrate  # as a share of the oxide

    def capacitance(self, vgsteff: Num) -> Num:
        """Coxeff at this overdrive."""
        return through(self._capacitance, vgsteff)

    def _capacitance(self, vgsteff: Num) -> Num:
        thinning = 1 + positive_power((vgsteff + self.offset) * self.per_volt, self.exponent)
        return self.coxp - self.coxp * self.thickest / (thinning + self.thickest)


def _physical_thickness(q: Parameters, m: Materials) -> Num:
    """toxp from eot, which includes the inversion layer of the transistor on which it was measured."""
    vt = K_OVER_Q * q["tempeot"]
    length = q["leffeot"]
    width = q["weffeot"]
    phi = vt * f.log(q["ndep"] / m.ni) + q["phin"] + 0.4
    built_in = vt * (f.log(q["ndep"] / m.ni) + f.log(q["nsd"] / m.ni)) - phi
    short = q["dvt0"] * roll_off(q["dvt1"] * length / q["lt0"])
    small = q["dvt0w"] * roll_off(q["dvt1w"] * width * length / q["lt0"])
    pocket = q["k1ox"] * (f.sqrt(1 + q["lpe0"] / length) - 1)
    body = (q["k1ox"] - q["k1"]) * f.sqrt(1 + q["lpeb"] / length)
    heating = (q["kt1"] + q["kt1l"] / length) * (q["tempeot"] / m.nominal_kelvin - 1)
    narrow = q["k3"] * m.toxe * phi / (width + q["w0"])
    n = zero_bias_swing(q, m, length)
    vth = m.sign * q["vth0"] + (body + pocket) * f.sqrt(phi) - (short + small) * built_in + narrow + heating
    vth += n * vt * f.log(1 + 2 * f.maximum(q["dvtp0"], 0.0) / length)
    vgse = PolyDepletion(q, m, q["vfb"] + phi).effective(m.sign * q["vddeot"])
    overdrive = Overdrive(q["minv"], q["voff"] + q["voffl"] / q["leff"], m.coxe / q["cdep0"], vt)
    field = overdrive.effective(vgse - vth, n) + f.maximum(4 * (m.sign * q["vth0"] - q["vfb"] - phi), 0.0)
    toxp = m.toxe
    is_settled: Num = False
    for _ in range(_MAX_ITERATIONS):
        thickness = 1.9e-9 * q["ados"] / (1 + f.power(field / (2e8 * toxp), 0.7 * q["bdos"]))
        better = f.where(is_settled, toxp, m.toxe - m.epsrox / q["epsrsub"] * thickness)
        is_settled = abs(better - toxp) <= _TOLERANCE
        toxp = better
    return toxp
