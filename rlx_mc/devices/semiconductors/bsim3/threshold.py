"""BSIM3's threshold voltage, and the gate's effective overdrive from weak to strong inversion."""

from typing import NamedTuple

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.constants import EPS_SILICON, Q
from rlx_mc.devices.semiconductors.bsim.smoothing import (
    bounded_exp,
    floored,
    one_plus,
    smooth_ramp,
    softplus,
    through,
)
from rlx_mc.devices.semiconductors.bsim3.process import Process, short_channel
from rlx_mc.jit import Num, branch, primal
from rlx_mc.jit import functions as f
from rlx_mc.jit.dual import chain

_POLY_GAP = 1.12  # volts; the most that the depletion of the gate can take


class Inversion(NamedTuple):
    """The state of the surface at the source."""

    vbs: Num  # Vbseff, which is bounded from below
    phis: Num
    sqrt_phis: Num
    per_sqrt_phis: Num
    fourth_root: Num  # of phis, to which the characteristic lengths are proportional
    vth: Num
    swing: Num  # the factor n of the subthreshold slope
    vgs: Num  # less the drop in the gate's depletion layer
    overdrive: Num  # Vgsteff


class Threshold:
    """The coefficients of the threshold and the overdrive."""

    def __init__(self, p: Parameters, process: Process) -> None:
        sized = process.sized
        length = process.geometry.length
        width = process.geometry.width
        self.phi = process.phi
        self.sqrt_phi = process.sqrt_phi
        self.thermal = process.thermal
        peak = f.divide(0.5 * sized["k1"], sized["k2"])  # the √phis at which the body effect would turn round
        lowest = f.where(sized["k2"] < 0, f.clamp(0.9 * (self.phi - peak * peak), -30.0, -3.0), -30.0)
        self.vbsc = f.minimum(lowest, sized["vbm"])

        narrow = p["tox"] * self.phi / (width + sized["w0"])
        lateral = process.k1ox * (f.sqrt(1 + sized["nlx"] / length) - 1) * self.sqrt_phi
        heating = (sized["kt1"] + sized["kt1l"] / length) * process.warming
        self.base = process.vth0 - sized["k1"] * self.sqrt_phi + sized["k3"] * narrow + lateral + heating
        self.k1ox = process.k1ox
        self.per_vbs = sized["k3b"] * narrow + sized["kt2"] * process.warming - sized["k2"] * p["tox"] / p["toxm"]
        self.short_drop = sized["dvt0"] * (process.vbi - self.phi)
        self.short_decay = -0.5 * sized["dvt1"] * length / process.lt
        self.dvt2 = sized["dvt2"]
        self.narrow_drop = sized["dvt0w"] * (process.vbi - self.phi)
        self.narrow_decay = -0.5 * sized["dvt1w"] * width * length / process.lt
        self.dvt2w = sized["dvt2w"]
        self.eta0 = sized["eta0"]
        self.etab = sized["etab"]
        self.dibl = short_channel(-0.5 * sized["dsub"] * length / process.lt0)

        self.depletion_share = sized["nfactor"] * EPS_SILICON / (process.depth * process.cox)
        self.cit, self.cdsc, self.cdscb, self.cdscd = (
            sized[c] / process.cox for c in ("cit", "cdsc", "cdscb", "cdscd")
        )
        self.voff = sized["voff"]
        self.weak_scale = process.cox * process.depth * self.sqrt_phi / (EPS_SILICON * self.thermal)

        has_poly = (sized["ngate"] > 1e18) & (sized["ngate"] < 1e25)
        self.poly_volts = f.where(has_poly, 1e6 * Q * EPS_SILICON * sized["ngate"] / (process.cox * process.cox), 0.0)
        self.per_poly_volt = f.where(has_poly, f.divide(2.0, self.poly_volts), 0.0)
        self.poly_onset = process.vfb + self.phi

    def at_zero_bias(self) -> Num:
        """The threshold without the body effect's own term, k1·√phi."""
        per_root = 1 / f.sqrt(self.sqrt_phi)
        short = self.short_drop * short_channel(self.short_decay * per_root)
        return self.base - short - self.narrow_drop * short_channel(self.narrow_decay * per_root)

    def invert(self, vgs: Num, vds: Num, vbs: Num) -> Inversion:
        bounded = self.vbsc + smooth_ramp(vbs - self.vbsc - 1e-3, -4e-3 * self.vbsc)
        # The two cross at vbs = 0, where rounding must not choose the slope.
        vbs = chain(f.maximum(primal(bounded), primal(vbs)), (bounded, 1.0))
        phis, sqrt_phis = branch(vbs > 0, lambda: self._forward(vbs), lambda: (self.phi - vbs, f.sqrt(self.phi - vbs)))
        per_sqrt_phis = 1 / sqrt_phis
        fourth_root = f.sqrt(sqrt_phis)
        theta = short_channel(self.short_decay / (fourth_root * one_plus(self.dvt2 * vbs)))
        narrow = branch(
            f.equal(self.narrow_drop, 0.0),
            lambda: 0.0,
            lambda: self.narrow_drop * short_channel(self.narrow_decay / (fourth_root * one_plus(self.dvt2w * vbs))),
        )
        vth = self.base + self.k1ox * sqrt_phis + self.per_vbs * vbs - self.short_drop * theta - narrow
        vth -= self.dibl * floored(self.eta0 + self.etab * vbs, 1e-4) * vds
        coupling = (self.cdsc + self.cdscb * vbs + self.cdscd * vds) * theta
        swing = one_plus(self.depletion_share * per_sqrt_phis + self.cit + coupling)
        gate = branch(self.poly_volts > 0, lambda: through(self._less_poly_drop, vgs), lambda: vgs)
        overdrive = self._overdrive(gate - vth, swing)
        return Inversion(vbs, phis, sqrt_phis, per_sqrt_phis, fourth_root, vth, swing, gate, overdrive)

    def _forward(self, vbs: Num) -> tuple[Num, Num]:
        """The surface potential and its root under forward bias, where both level off."""
        return self.phi * self.phi / (self.phi + vbs), self.phi * self.sqrt_phi / (self.phi + 0.5 * vbs)

    def _less_poly_drop(self, vgs: Num) -> Num:
        root = f.sqrt(1 + f.maximum(vgs - self.poly_onset, 0.0) * self.per_poly_volt) - 1
        drop = _POLY_GAP - smooth_ramp(_POLY_GAP - 0.05 - 0.5 * self.poly_volts * root * root, 0.2 * _POLY_GAP)
        return f.where(vgs > self.poly_onset, vgs - drop, vgs)

    def _overdrive(self, vgst: Num, swing: Num) -> Num:
        volts = 2 * self.thermal * swing
        per_volt = 1 / volts
        weak = bounded_exp((2 * self.voff - vgst) * per_volt)
        return volts * softplus(vgst * per_volt) / (1 + volts * self.weak_scale * weak)
