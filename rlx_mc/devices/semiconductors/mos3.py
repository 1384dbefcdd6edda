"""MOS level 3: Vladimirescu and Liu's semi-empirical model of a short channel."""

import math
from typing import ClassVar

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.physics import CHARGE, ZERO_CELSIUS, TemperatureScaling, band_gap
from rlx_mc.devices.semiconductors.common import defaults
from rlx_mc.devices.semiconductors.junction import exponential
from rlx_mc.devices.semiconductors.mos import INTRINSIC, SILICON, Channel, Mosfet
from rlx_mc.jit import Num, is_zero
from rlx_mc.jit import functions as f

_DEPLETION_FIT = (0.0631353, 0.8013292, -0.01110777)  # Dang's fit of a cylindrical depletion layer to a plane one


class Level3(Mosfet):
    """The level 3 MOSFET."""

    model: ClassVar = defaults("delta=0 xj=0 nfs=0 eta=0 theta=0 vmax=0 kappa=0.2")

    def __init__(self, p: Parameters) -> None:
        super().__init__(p)
        self.narrowing = p["delta"] * (math.pi / 2 * SILICON) / (self.oxide * self.width)
        self.feedback = p["eta"] * 8.15e-22 / (self.oxide * self.length * self.length * self.length)

    def intrinsic(self) -> Num:
        """The intrinsic carrier density at `tnom`, from the figure for 300 K."""
        scaling = TemperatureScaling({"temp": self.p["tnom"], "tnom": 300 - ZERO_CELSIUS})
        return INTRINSIC * scaling.saturation(band_gap(self.p["tnom"]), 3.0, 2.0)

    def channel(self, vgs: Num, vds: Num, vbs: Num) -> Channel:
        p = self.p
        root = self.surface_root(vbs)
        gamma = self.gamma * self._short_channel_factor(root)
        body = 1 + gamma / (4 * root) + self.narrowing
        threshold = onset = self.built_in - self.feedback * vds + root * (gamma + self.narrowing * root)
        weak = 1.0
        if not is_zero(p["nfs"]):
            swing = self.thermal * (1 + CHARGE * p["nfs"] * 1e4 / self.oxide + (gamma / root + self.narrowing) / 2)
            onset = threshold + swing
            weak = exponential(f.minimum(vgs - onset, 0.0) / swing)
        overdrive = f.maximum(vgs, onset) - threshold
        slowing = 1 + p["theta"] * overdrive
        saturation = overdrive / body
        span = p["vmax"] * self.length / self.mobility * slowing  # the vds that would bring carriers to vmax
        if not is_zero(span):
            saturation += span - f.sqrt(saturation * saturation + span * span)
        drop = f.minimum(vds, saturation)
        current = self.beta * (overdrive - body * drop / 2) * drop / slowing
        if not is_zero(span):
            current /= 1 + drop / span
        return Channel(current * weak * self._shortening(vds, saturation, span, current), onset, saturation)

    def _short_channel_factor(self, root: Num) -> Num:
        xj = self.p["xj"]
        if is_zero(xj * self.depth):
            return 1.0
        plane = root * (self.depth / xj)
        lateral = self.p["ld"] / xj
        sine = plane / (1 + plane)
        return 1 - xj / self.length * (
            (f.polynomial(plane, _DEPLETION_FIT) + lateral) * f.sqrt(1 - sine * sine) - lateral
        )

    def _shortening(self, vds: Num, saturation: Num, span: Num, current: Num) -> Num:
        """The factor by which the drain's depletion layer raises the current."""
        kappa = self.p["kappa"]
        area = self.depth * self.depth
        if is_zero(kappa * area):
            return 1.0
        excess = f.maximum(vds - saturation, 0.0)
        saturation = f.maximum(saturation, 1e-12)
        if is_zero(span):
            lost = f.sqrt(kappa * area * (excess + saturation / 8)) * f.power(f.minimum(vds / saturation, 1.0), 4)
        else:
            conductance = f.maximum(current * saturation / (span * (span + saturation)), 1e-12)
            field = kappa * area / (2 * self.length) * current / conductance
            lost = f.sqrt(field * field + kappa * area * excess) - field
        share = lost * (1 / self.length)
        return f.where(share > 0.5, 4 * share, 1 / (1 - share))  # it never quite punches through
