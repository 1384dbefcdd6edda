"""The charges of the intrinsic transistor, and the capacitances of the gate's overlaps."""

from typing import NamedTuple

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.constants import Q
from rlx_mc.devices.semiconductors.bsim.overlap import Overlap
from rlx_mc.devices.semiconductors.bsim.smoothing import bounded_exp, smooth_minimum, smooth_ramp, softplus, through
from rlx_mc.devices.semiconductors.bsim4.centroid import Centroid
from rlx_mc.devices.semiconductors.bsim4.current import Transport
from rlx_mc.devices.semiconductors.bsim4.geometry import Dimensions
from rlx_mc.devices.semiconductors.bsim4.materials import Materials
from rlx_mc.devices.semiconductors.bsim4.threshold import Overdrive, Surface, ThresholdVoltage, accumulation
from rlx_mc.devices.semiconductors.common import given
from rlx_mc.jit import Num, primal
from rlx_mc.jit import functions as f
from rlx_mc.jit.dual import chain

_DELTA = 0.02  # volts, over which the charges round into saturation


class IntrinsicCharges(NamedTuple):
    """The charges on the four terminals, whose sum is zero."""

    gate: Num
    drain: Num
    source: Num
    body: Num


class ChargeModel:
    """The intrinsic charges: piecewise (capmod=0), smooth (1), or smooth and with the layers' thicknesses (2)."""

    def __init__(
        self, q: Parameters, m: Materials, size: Dimensions, threshold: ThresholdVoltage, centroid: Centroid
    ) -> None:
        self.mode = q["capmod"]
        self.partition = q["partition"]
        self.area = size.weff_cv * size.leff_cv * size.nf
        self.coxe = m.coxe
        self.vt = m.vt
        self.phi = q["phi"]
        self.k1ox = q["k1ox"]
        self.vfbcv = q["vfbcv"]
        self.vfbzb = threshold.vfbzb
        self.shortening = 1 + f.power(q["clc"] / size.leff_cv, q["cle"])
        self.noff_vt = q["noff"] * m.vt
        self.voffcv = q["voffcv"]
        self.overdrive = None
        if q["cvchargemod"] == "1":
            self.overdrive = Overdrive(q["minvcv"], q["voffcv"] + q["voffcvl"] / size.leff, m.coxe / q["cdep0"], m.vt)

        self.centroid = centroid
        self.debye = f.sqrt(m.eps_substrate * m.nominal_vt / (Q * 1e6 * q["ndep"])) / 3
        self.by_field = q["acde"] * f.power(q["ndep"] / 2e16, -0.25) / (1e8 * centroid.toxp)
        self.rounding = 1e-3 * centroid.toxp / self.debye
        self.thickest = self.debye * centroid.coxp / m.eps_substrate  # as a share of the oxide
        self.body_volts = f.where(self.k1ox > 0, 2 * self.k1ox, 1.0) * q["sqrt phi"]
        self.per_moin = 1 / (q["moin"] * m.vt * f.where(self.k1ox > 0, self.k1ox * self.k1ox, 0.25))

    def charges(self, surface: Surface, channel: Transport, vds: Num, vbs: Num) -> IntrinsicCharges:
        if self.partition is None:
            return IntrinsicCharges(0.0, 0.0, 0.0, 0.0)
        abulk = channel.abulk0 * self.shortening
        farads: Num = self.area * self.coxe
        if self.mode == "0":
            vgst, under_gate = self._piecewise(surface, vbs)
            vdseff = f.minimum(vds, vgst / abulk)
            under_gate *= farads
        else:
            vgst = self._overdrive(surface)
            layer = accumulation(surface, self.vfbzb)
            under_gate = layer.depleted(vgst, self.k1ox)[0] - layer.accumulated
            if self.mode == "1":
                under_gate *= farads
            else:
                under_gate *= through(self._body_capacitance, surface.vgse - surface.vbseff)
                farads = self.area * self.centroid.capacitance(vgst)
                vgst = through(self._less_surface_potential, vgst)
            vdseff = smooth_minimum(vds, vgst * (1 / abulk), _DELTA)
        inversion, of_source, mean_drop = _channel_integrals(vgst, abulk * vdseff, self.partition)
        # The depletion layer widens toward the drain.
        body = farads * ((1 / abulk - 1) * mean_drop) - under_gate
        inversion *= farads
        source = -farads * of_source
        return IntrinsicCharges(inversion - body, -inversion - source, source, body)

    def inversion_charge(self, surface: Surface, channel: Transport, vds: Num) -> Num:
        """The magnitude of the channel's charge by the current's own overdrive, as thermal noise needs it."""
        abulk = channel.abulk0 * self.shortening
        drop = abulk * smooth_minimum(vds, surface.vgsteff / abulk, _DELTA)
        return self.area * channel.coxeff * _channel_integrals(surface.vgsteff, drop, "50/50")[0]

    def _piecewise(self, surface: Surface, vbs: Num) -> tuple[Num, Num]:
        """A long channel's overdrive, and the voltage across the oxide on the body's charge at the source."""
        depleted = self.k1ox * surface.root
        vgst = surface.vgse - (self.vfbcv + self.phi + depleted)
        over = surface.vgse - f.where(surface.vbseff < 0, vbs, surface.vbseff) - self.vfbcv
        depleting = self.k1ox * (f.sqrt(0.25 * self.k1ox * self.k1ox + f.maximum(over, 0.0)) - 0.5 * self.k1ox)
        is_inverted = (over > 0) & (vgst > 0)
        return f.where(is_inverted, vgst, 0.0), f.where(is_inverted, depleted, f.where(over > 0, depleting, over))

    def _overdrive(self, surface: Surface) -> Num:
        vgst = surface.vgse - surface.vth
        if self.overdrive:
            return self.overdrive.effective(vgst, surface.n)
        return self.noff_vt * surface.n * softplus((vgst - self.voffcv) * (1 / self.noff_vt * (1 / surface.n)))

    def _body_capacitance(self, vgb: Num) -> Num:
        """The capacitance from the gate to the centroid of the accumulation or depletion charge."""
        thickness = bounded_exp((vgb - self.vfbzb) * self.by_field)
        thickness = 1 - smooth_ramp((1 - self.rounding) - thickness, 4 * self.rounding)
        return self.area * self.centroid.coxp / (1 + self.thickest * thickness)

    def _less_surface_potential(self, vgst: Num) -> Num:
        """The overdrive less the rise of the surface potential in strong inversion."""
        rise = self.vt * f.log_within_range(1 + (self.body_volts + vgst) * vgst * self.per_moin)
        return smooth_ramp(vgst - rise - 0.001, 0.004 * vgst)


def _channel_integrals(vgst: Num, drop: Num, partition: str) -> tuple[Num, Num, Num]:
    """For an overdrive that falls by `drop` along the channel: its mean, the source's part, and the mean fall."""
    half = 0.5 * primal(drop)
    middle = primal(vgst) - half
    x = half / (middle + 1e-20)  # 0 at vds = 0, and 1 in saturation

    def homogeneous(ratio: Num, slope: Num) -> Num:
        """middle·ratio(x), given ratio and its slope by x."""
        by_middle = ratio - x * slope
        return chain(middle * ratio, (vgst, by_middle), (drop, 0.5 * (slope - by_middle)))

    mean = homogeneous(1 + x * x * (1 / 3), x * (2 / 3))
    if partition == "40/60":
        of_source = homogeneous(
            f.polynomial(x, [1 / 2, 1 / 6, 1 / 6, -1 / 30]), f.polynomial(x, [1 / 6, 1 / 3, -1 / 10])
        )
    elif partition == "0/100":
        of_source = homogeneous(f.polynomial(x, [1 / 2, 1.0, -1 / 6]), 1 - x * (1 / 3))
    else:
        of_source = 0.5 * mean
    return mean, of_source, homogeneous(x - x * x * (1 / 3), 1 - x * (2 / 3))


def overlap(q: Parameters, m: Materials, size: Dimensions, end: str) -> Overlap:
    """The capacitance from the gate to the source or the drain, outside the channel."""
    usual = 0.6 * q["model xj"] * m.coxe
    if q["dlc"] is not None:
        usual = f.where(q["dlc"] > 0, q["dlc"] * m.coxe - q[f"model cg{end}l"], usual)
    width = size.weff_cv * size.nf
    lightly_doped = 0.0 if q["capmod"] == "0" else q[f"cg{end}l"]
    fixed = given(q[f"cg{end}o"], usual) + q["cf"]
    return Overlap(fixed * width, lightly_doped * width, f.maximum(q[f"ckappa{end}"], 0.02))


def body_overlap(q: Parameters, m: Materials, size: Dimensions) -> Num:
    """The capacitance from the gate to the body, outside the channel."""
    return given(q["cgbo"], 2 * q["dwc"] * m.coxe) * size.leff_cv * size.nf
