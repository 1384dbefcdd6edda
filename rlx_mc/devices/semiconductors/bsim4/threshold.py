"""The threshold voltage, the subthreshold swing and the effective overdrive. Voltages are an n-channel part's."""

import math
from typing import NamedTuple

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.physics import CHARGE
from rlx_mc.devices.semiconductors.bsim.smoothing import (
    EXP_LIMIT,
    MIN_EXP,
    bounded_exp,
    floored,
    one_plus,
    smooth_ramp,
    softplus,
    through,
)
from rlx_mc.devices.semiconductors.bsim4.geometry import Dimensions
from rlx_mc.devices.semiconductors.bsim4.materials import Materials
from rlx_mc.jit import Num, branch, primal
from rlx_mc.jit import functions as f
from rlx_mc.jit.dual import chain


class Surface(NamedTuple):
    """The state of the channel's source end at one bias."""

    vgse: Num  # the gate's voltage, less what its own depletion layer takes
    vbseff: Num
    root: Num  # √(phi - vbseff), to which the depletion layer's depth is proportional
    per_root: Num
    fourth_root: Num
    vth: Num
    n: Num  # the subthreshold swing's factor
    vgsteff: Num


def roll_off(x: Num) -> Num:
    """1 / (2·cosh(x) - 2), the share of the junctions' potential that reaches the middle of a channel `x` long."""

    def short() -> tuple[Num, Num]:
        grown = f.exp_within_range(f.clamp(primal(x), -EXP_LIMIT, EXP_LIMIT))
        inverse = 1 / ((grown - 1) * (grown - 1) + 2 * MIN_EXP * grown)
        return grown * inverse, grown * inverse * inverse * (1 - grown * grown)

    value, slope = branch(x < EXP_LIMIT, short, lambda: (MIN_EXP, 0.0))
    return chain(value, (x, slope))


class PolyDepletion:
    """The depletion layer of a polysilicon gate, which begins at the gate voltage `onset`."""

    def __init__(self, q: Parameters, m: Materials, onset: Num) -> None:
        is_depleted = (q["ngate"] > 1e18) & (q["ngate"] < 1e25) & (m.eps_gate > 0)
        self.onset = onset
        self.per_volt = f.where(is_depleted, f.divide(m.coxe * m.coxe, 1e6 * CHARGE * q["ngate"] * m.eps_gate), 0.0)
        self.is_depleted = is_depleted

    def effective(self, v: Num) -> Num:
        """The gate voltage `v`, less the drop in the gate, which levels off at silicon's band gap."""
        over = f.maximum(primal(v) - self.onset, 0.0)
        root = f.sqrt(1 + 2 * self.per_volt * over)
        across_oxide = 2 * over / (root + 1)
        room = 1.07 - 0.5 * self.per_volt * across_oxide * across_oxide
        rounded = f.sqrt(room * room + 0.224)
        slope = 1 - 0.5 * (rounded + room) * (root - 1) / (rounded * root)
        return f.where(self.is_depleted, chain(primal(v) - 1.12 + 0.5 * (room + rounded), (v, slope)), v)


class Overdrive:
    """Vgsteff, which is vgs - vth in strong inversion, and exponential in that in weak inversion."""

    def __init__(self, minv: Num, voff: Num, ratio: Num, vt: Num) -> None:
        self.mstar = 0.5 + f.atan2(minv, 1.0) / math.pi
        self.voff = voff
        self.ratio = ratio  # of the oxide's capacitance to the depletion layer's
        self.vt = vt
        self.per_vt = 1 / vt

    def effective(self, vgst: Num, n: Num) -> Num:
        per_volt = self.per_vt * (1 / n)
        x = vgst * per_volt
        strong = self.mstar * x
        weak = bounded_exp(self.voff * per_volt + (strong - x))
        return self.vt * softplus(strong) / (self.mstar * (1 / n) + self.ratio * weak)


class ThresholdVoltage:
    """The threshold's dependence on the body, the drain and the size of the channel."""

    def __init__(self, q: Parameters, m: Materials, size: Dimensions) -> None:
        leff = size.leff
        self.phi = q["phi"]
        self.vth0 = m.sign * q["vth0"]
        self.k2ox = q["k2"] * m.toxe / m.toxm
        self.body = q["k1ox"] * f.sqrt(1 + q["lpeb"] / leff)
        self.narrow = m.toxe * q["phi"] / (size.weff + q["w0"])
        pocket = q["k1ox"] * (f.sqrt(1 + q["lpe0"] / leff) - 1) * q["sqrt phi"]
        heating = (q["kt1"] + q["kt1l"] / leff) * m.relative_rise
        shift = pocket + q["k3"] * self.narrow
        self.fixed = self.vth0 + shift + heating - q["k1"] * q["sqrt phi"] * f.sqrt(1 + q["lpeb"] / leff)
        self.by_body = q["k3b"] * self.narrow - self.k2ox + q["kt2"] * m.relative_rise
        turn = f.divide(0.5 * q["k1"], q["k2"])
        lowest = f.where(q["k2"] < 0, f.clamp(0.9 * (q["phi"] - turn * turn), -30.0, -3.0), -30.0)
        self.lowest_vbs = f.minimum(lowest, q["vbm"])

        built_in = q["vbi"] - q["phi"]
        self.short = q["dvt0"] * built_in
        self.small = q["dvt0w"] * built_in
        short_length = q["dvt1"] * leff / q["lt0"]
        small_length = q["dvt1w"] * size.weff * leff / q["lt0"]
        self.short_length = short_length * f.sqrt(q["sqrt phi"])
        self.small_length = small_length * f.sqrt(q["sqrt phi"])
        self.dvt2 = q["dvt2"]
        self.dvt2w = q["dvt2w"]
        self.eta0 = q["eta0"]
        self.etab = q["etab"]
        self.dibl = roll_off(q["dsub"] * leff / q["lt0"])
        self.dvtp0 = f.maximum(q["dvtp0"], 0.0) / leff
        self.dvtp1 = q["dvtp1"]
        self.pocket_vt = f.where(q["dvtp0"] > 0, m.barrier_vt, 0.0)
        self.dvtp2 = q["dvtp5"] + q["dvtp2"] * f.power(leff, -q["dvtp3"])
        self.dvtp4 = q["dvtp4"]

        self.depletion = q["nfactor"] * q["cdep0"] * q["sqrt phi"] / m.coxe
        self.cit, self.cdsc, self.cdscb, self.cdscd = (q[name] / m.coxe for name in ("cit", "cdsc", "cdscb", "cdscd"))
        self.poly = PolyDepletion(q, m, q["vfb"] + q["phi"])
        self.overdrive = Overdrive(q["minv"], q["voff"] + q["voffl"] / leff, m.coxe / q["cdep0"], m.vt)

        # The flat-band voltage that goes with the threshold at zero bias.
        lowering = self.short * roll_off(short_length) + self.small * roll_off(small_length)
        heating = heating if q["tempmod"] < "2" else -q["kt1"] * m.relative_rise
        self.vfbzb = self.vth0 - lowering + shift + heating - q["phi"] - q["k1"] * q["sqrt phi"]

    def surface(self, vgs: Num, vds: Num, vbs: Num) -> Surface:
        """The surface at this bias, where vds ≥ 0."""
        vbseff = self._bounded(vbs)
        fourth = f.sqrt(root := f.sqrt(self.phi - primal(vbseff)))
        per_fourth = 1 / fourth
        inverse = per_fourth * per_fourth
        per_depth = 0.25 * inverse * inverse  # the slope by vbseff of the logarithm of `per_fourth`
        fourth_root = chain(fourth, (vbseff, -fourth * per_depth))
        per_fourth = chain(per_fourth, (vbseff, per_fourth * per_depth))
        per_root = chain(inverse, (vbseff, 2 * inverse * per_depth))
        root = chain(root, (vbseff, -0.5 * inverse))

        theta = roll_off(self.short_length * per_fourth / one_plus(self.dvt2 * vbseff))
        small = self.small * roll_off(self.small_length * per_fourth / one_plus(self.dvt2w * vbseff))
        vth = self.fixed + self.body * root + self.by_body * vbseff - self.short * theta - small
        vth -= self.dibl * floored(self.eta0 + self.etab * vbseff, 1e-4) * vds
        coupling = self.cdsc + self.cdscb * vbseff + self.cdscd * vds
        n = one_plus(self.depletion * per_root + self.cit + coupling * theta)
        vth += n * (self.pocket_vt * f.log_within_range(1 + self.dvtp0 * (1 + bounded_exp(-self.dvtp1 * vds))))
        vth -= self.dvtp2 * f.tanh(self.dvtp4 * vds)
        vgse = self.poly.effective(vgs)
        return Surface(vgse, vbseff, root, per_root, fourth_root, vth, n, self.overdrive.effective(vgse - vth, n))

    def _bounded(self, vbs: Num) -> Num:
        """Vbseff, which stays above the turn of the threshold and below the surface potential."""
        above = self.lowest_vbs + smooth_ramp(vbs - (self.lowest_vbs + 0.001), -0.004 * self.lowest_vbs)
        highest = 0.95 * self.phi
        return highest - smooth_ramp((highest - 0.001) - above, 0.004 * highest)


class Accumulation(NamedTuple):
    """How the voltage from the gate to the body divides below and above flat band."""

    accumulated: Num  # across the oxide, on the accumulation layer
    beyond_flat_band: Num

    def depleted(self, vgsteff: Num, k1ox: Num) -> tuple[Num, Num]:
        """The voltage across the oxide on the depletion layer, and that which is left to make the layer."""
        left = self.beyond_flat_band - vgsteff

        def across(x: Num) -> Num:
            return branch(x < 0, lambda: x, lambda: k1ox * (f.sqrt(0.25 * k1ox * k1ox + x) - 0.5 * k1ox))

        return f.where(f.equal(k1ox, 0.0), 0.0, through(across, left)), left


def accumulation(surface: Surface, vfbzb: Num) -> Accumulation:
    """The division of the gate's voltage about a flat band at `vfbzb`."""
    over = surface.vgse - surface.vbseff - vfbzb
    accumulated = smooth_ramp(-0.02 - over, 0.08 * abs(vfbzb))
    return Accumulation(accumulated, over + accumulated)


def zero_bias_swing(q: Parameters, m: Materials, length: Num) -> Num:
    """The subthreshold swing's factor of a channel of this length, without bias."""
    coupling = q["cdsc"] * roll_off(q["dvt1"] * length / q["lt0"])
    return one_plus((q["nfactor"] * q["cdep0"] + coupling + q["cit"]) / m.coxe)
