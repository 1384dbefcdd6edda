"""The current in the channel, from weak inversion to velocity saturation, and what impact ionisation adds."""

from typing import NamedTuple

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.physics import positive_power
from rlx_mc.devices.semiconductors.bsim.smoothing import (
    EXP_LIMIT,
    MIN_EXP,
    bounded_exp,
    floored,
    smooth_minimum,
    smooth_ramp,
    through,
)
from rlx_mc.devices.semiconductors.bsim4.centroid import Centroid
from rlx_mc.devices.semiconductors.bsim4.geometry import Dimensions
from rlx_mc.devices.semiconductors.bsim4.materials import Materials
from rlx_mc.devices.semiconductors.bsim4.mobility import Scattering
from rlx_mc.devices.semiconductors.bsim4.resistances import LightlyDoped
from rlx_mc.devices.semiconductors.bsim4.threshold import Surface, ThresholdVoltage, roll_off
from rlx_mc.jit import Num, branch, primal
from rlx_mc.jit import functions as f
from rlx_mc.jit.dual import chain


class Transport(NamedTuple):
    """The state of the channel at one bias. Currents and conductances are those of all the fingers."""

    ids: Num
    isub: Num  # from the drain to the body
    conductance: Num  # ids / vdseff
    beta: Num
    vdsat: Num
    vdseff: Num
    abulk: Num
    abulk0: Num  # without its dependence on the gate
    keta: Num  # the factor by which the body's bias has divided those two
    ueff: Num
    coxeff: Num
    esat_l: Num
    rds: Num  # of one finger


class BulkCharge:
    """Abulk, the factor by which the depletion layer's growth toward the drain thins the channel."""

    def __init__(self, q: Parameters, size: Dimensions, threshold: ThresholdVoltage) -> None:
        self.body = 0.5 * threshold.body
        self.doping = threshold.k2ox - q["k3b"] * threshold.narrow
        self.shared = 2 * f.sqrt(q["xj"] * q["xdep0"] / q["sqrt phi"]) / size.leff
        self.a0 = q["a0"]
        self.by_gate = q["ags"] * q["a0"]
        self.narrow = q["b0"] / (size.weff + q["b1"])
        self.keta = q["keta"]

    def factors(self, surface: Surface) -> tuple[Num, Num, Num]:
        """Abulk, the same at zero overdrive, and keta's divisor of both."""
        doping = self.body * surface.per_root + self.doping
        own = 1 / (1 + self.shared * surface.fourth_root)  # the share of the depletion charge that the gate controls
        abulk0 = 1 + doping * (self.a0 * own + self.narrow)
        abulk = abulk0 - self.by_gate * doping * own * own * own * surface.vgsteff
        keta = floored(1 + self.keta * surface.vbseff, 0.1)
        return floored(abulk, 0.1) * (1 / keta), floored(abulk0, 0.1) * (1 / keta), keta


class DrainCurrent:
    """The current from the drain to the source, where vds ≥ 0."""

    def __init__(self, q: Parameters, m: Materials, size: Dimensions, threshold: ThresholdVoltage) -> None:
        leff = size.leff
        self.bulk = BulkCharge(q, size, threshold)
        self.scattering = Scattering(q, m, size, threshold.overdrive)
        self.centroid = Centroid(q, m)
        self.series = LightlyDoped(q, size, "rdsw") if q["rdsmod"] == "0" else None
        self.version = q["version"]
        self.nf = size.nf
        self.weff = size.weff
        self.dwg = 2 * q["dwg"]
        self.dwb = 2 * q["dwb"]
        self.sqrt_phi = q["sqrt phi"]
        self.two_vt = 2 * m.vt
        self.per_length = 1 / leff
        self.vsat_cox = q["vsat"] * m.coxe
        self.esat_l = 2 * q["vsat"] * leff / self.scattering.u0  # at the mobility u0
        self.per_esat_l = 1 / self.esat_l
        is_checked = q["paramchk"] == "1"
        self.a1 = f.where(q["a2"] > 1, 0.0, q["a1"]) if is_checked else q["a1"]
        self.a2 = f.clamp(q["a2"], 0.01, 1.0) if is_checked else q["a2"]
        self.delta = q["delta"]

        self.fprout = f.maximum(q["fprout"], 0.0) * f.sqrt(leff)
        self.pvag = q["pvag"]
        self.has_clm = q["pclm"] > MIN_EXP
        self.clm = f.divide(leff, q["pclm"] * q["litl"])
        self.dibl = f.maximum(q["pdiblc1"] * roll_off(q["drout"] * leff / q["lt0"]) + q["pdiblc2"], 0.0)
        self.pdiblcb = q["pdiblcb"]
        self.pdits = f.maximum(q["pdits"], 0.0)
        self.pditsl = 1 + q["pditsl"] * leff
        self.pditsd = q["pditsd"]
        self.scbe = f.where(q["pscbe1"] < 0, 0.0, f.maximum(q["pscbe2"], 0.0) / leff)
        self.scbe_volts = q["pscbe1"] * q["litl"]
        self.alpha = f.where(q["beta0"] > 0, f.maximum(q["alpha0"] / leff + q["alpha1"], 0.0), 0.0)
        self.beta0 = q["beta0"]

        self.overshoot = f.maximum(q["lambda"], 0.0) / (leff * self.scattering.u0)
        self.lengths = leff / q["litl"]
        self.per_ballistic: Num = 0.0
        if q["vtl"] is not None:
            scattered = leff / (f.maximum(q["xn"], 3.0) * leff + q["lc"])
            self.per_ballistic = f.where(q["vtl"] > 0, f.divide(1 + scattered, (1 - scattered) * q["vtl"]), 0.0)

    def transport(self, surface: Surface, vds: Num) -> Transport:
        vgsteff = surface.vgsteff
        drive = vgsteff + self.two_vt
        per_drive = 1 / drive
        depth = surface.root - self.sqrt_phi
        weff = floored(self.weff - self.dwg * vgsteff - self.dwb * depth, 2e-8)
        rds = self.series.resistance(vgsteff, depth) if self.series else 0.0
        abulk, abulk0, keta = self.bulk.factors(surface)
        slowing = self.scattering.factor(surface)
        ueff = self.scattering.u0 * (1 / slowing)
        esat_l = self.esat_l * slowing
        per_esat_l = self.per_esat_l * (1 / slowing)

        feedback = weff * self.vsat_cox * rds
        unsaturated = 2 / self._lambda(vgsteff) - 1
        loop = abulk * feedback
        vdsat = _smaller_root(
            abulk * (2 * loop + (unsaturated - 1)),
            drive * (unsaturated + 3 * loop) + abulk * esat_l,
            drive * (esat_l + 2 * drive * feedback),
        )
        vdseff = smooth_minimum(vds, vdsat, self.delta)
        beyond = vds - vdseff
        excess = 1 + beyond * per_esat_l * self.lengths
        speeding = 1 + self.overshoot * slowing * (1 - 2 / (excess * excess + 1))
        at_pinch_off = per_esat_l / speeding if self.version > "4.5" else per_esat_l
        esat_l *= speeding
        per_esat_l /= speeding

        coxeff = self.centroid.capacitance(vgsteff)
        width = weff * coxeff
        beta = ueff * width * self.per_length
        thinning = abulk * per_drive
        open_channel = beta * vgsteff * (1 - 0.5 * vdseff * thinning)
        conductance = open_channel / (1 + vdseff * per_esat_l + open_channel * rds)

        # The inverses of the Early voltages.
        pocket = 1 + self.fprout * per_drive
        gate = floored(1 + self.pvag * vgsteff * per_esat_l, 0.1)
        pinch = vdsat * thinning
        dibl = self.dibl * floored(1 + self.pdiblcb * surface.vbseff, 0.1) * per_drive * (1 + pinch) / gate
        dits = self.pdits / (1 + self.pditsl * bounded_exp(self.pditsd * vds)) * pocket
        per_vasat = (unsaturated + loop) / (esat_l + vdsat + feedback * vgsteff * (2 - pinch))
        clm = self.clm * gate * (1 + rds * conductance) * (1 + vdsat * at_pinch_off) / pocket
        shortening = f.where(self.has_clm, _shortening(clm, beyond * per_vasat), 1.0)
        conductance *= self.nf * ((1 + beyond * dibl) * (1 + beyond * dits) * shortening)

        isub = _ionisation(self.alpha, self.beta0, beyond) * (conductance * vdseff)
        conductance *= 1 + _ionisation(self.scbe, self.scbe_volts, beyond)
        ids = conductance * vdseff
        velocity = ids / (self.nf * width * vgsteff) * self.per_ballistic  # against the most that the source can give
        ids *= through(lambda x: positive_power(1 + f.power(x, 6), -1 / 6), velocity)
        return Transport(
            ids, isub, conductance, beta * self.nf, vdsat, vdseff, abulk, abulk0, keta, ueff, coxeff, esat_l, rds
        )

    def _lambda(self, vgsteff: Num) -> Num:
        """The factor a1·vgsteff + a2 for a current that does not quite saturate, kept between 0 and 1."""
        room = 1 - self.a2
        rising = 1 - smooth_ramp(room - 1e-4 - self.a1 * vgsteff, 4e-4 * room)
        falling = smooth_ramp(self.a2 - 1e-4 + self.a1 * vgsteff, 4e-4 * self.a2)
        return f.where(self.a1 > 0, rising, f.where(self.a1 < 0, falling, self.a2))


def _smaller_root(a: Num, b: Num, c: Num) -> Num:
    """The smaller root of a·x²/2 - b·x + c, in the form that holds where `a` is zero."""
    root = f.sqrt(primal(b) * primal(b) - 2 * primal(a) * primal(c))
    total = primal(b) + root
    inverse = 1 / (root * total)
    x = 2 * primal(c) * root * inverse
    per_root = total * inverse
    return chain(x, (a, 0.5 * x * x * per_root), (b, -x * per_root), (c, per_root))


def _shortening(clm: Num, x: Num) -> Num:
    """1 + log(1 + clm·x) / clm, by which the current grows as the channel's end pinches off."""
    ratio = 1 + primal(clm) * primal(x)
    inverse = f.divide(1.0, ratio * primal(clm))
    per_clm = ratio * inverse
    growth = f.log_within_range(ratio) * per_clm
    return chain(1 + growth, (x, primal(clm) * inverse), (clm, primal(x) * inverse - growth * per_clm))


def _ionisation(gain: Num, volts: Num, beyond: Num) -> Num:
    """gain·v·exp(-volts / v), the pairs that each carrier makes in falling through v = `beyond`."""
    v = primal(beyond)

    def hot() -> tuple[Num, Num]:
        exponent = f.divide(volts, v)
        share = f.exp_within_range(-exponent)
        return share, share * (1 + exponent)

    share, slope = branch(v * EXP_LIMIT > volts, hot, lambda: (MIN_EXP, MIN_EXP))
    return gain * chain(v * share, (beyond, slope))
