"""MOS level 2: the Grove-Frohman model, with Vladimirescu and Liu's corrections for small channels."""

import math
from typing import ClassVar

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.physics import CHARGE, positive_power
from rlx_mc.devices.semiconductors.common import defaults
from rlx_mc.devices.semiconductors.junction import exponential
from rlx_mc.devices.semiconductors.mos import SILICON, Channel, Mosfet
from rlx_mc.jit import Num, is_zero, primal
from rlx_mc.jit import functions as f


class Level2(Mosfet):
    """The level 2 MOSFET."""

    model: ClassVar = defaults("lambda=0 delta=0 xj=0 nfs=0 uexp=0 ucrit=1e4 vmax=0 neff=1")

    def __init__(self, p: Parameters) -> None:
        super().__init__(p)
        self.narrowing = p["delta"] * (math.pi / 4 * SILICON) / (self.oxide * self.width)
        self.critical = p["ucrit"] * 100 * SILICON / self.oxide  # the overdrive at which mobility begins to fall
        self.mobility = p["uo"] * 1e-4  # for vmax, which SPICE leaves as it is at tnom
        self.shortest = 0.25e-6 if is_zero(self.depth) else self.depth * f.sqrt(self.scaling.potential(p["pb"]))

    def channel(self, vgs: Num, vds: Num, vbs: Num) -> Channel:
        p = self.p
        eta = 1 + self.narrowing
        root = self.surface_root(vbs)
        built_in = self.built_in + self.narrowing * (self.phi - vbs)
        gamma, gamma_slope = self._body_effect(vbs, vbs - vds)
        threshold = built_in + gamma * root
        weak = 1.0
        if not is_zero(p["nfs"]):
            depletion = self.narrowing - gamma * self._root_slope(vbs) - gamma_slope * root
            swing = self.thermal * (1 + CHARGE * p["nfs"] * 1e4 / self.oxide + depletion)
            threshold += swing
            weak = exponential(f.minimum(vgs - threshold, 0.0) / swing)
        gate = f.maximum(vgs, threshold)
        slowing = 1.0
        if not is_zero(p["uexp"]):
            slowing = positive_power(f.maximum((gate - threshold) * (1 / self.critical), 1.0), -p["uexp"])
        saturation = self._saturation((gate - built_in) / eta, gamma / eta, self.phi - vbs, root, slowing)
        drop = f.minimum(vds, saturation)
        end = self.surface_root(vbs - drop)
        charge = (gate - built_in - eta / 2 * drop) * drop - gamma * (2 / 3) * (end * end * end - root * root * root)
        current = self.beta * slowing * weak * charge / self._length_left(vds, saturation, slowing)
        if is_zero(p["nfs"]):
            current = f.where(vgs > threshold, current, 0.0)
        return Channel(current, threshold, saturation)

    def _root_slope(self, vbs: Num) -> Num:
        """The derivative of `surface_root`."""
        root = self.surface_root(vbs)
        return f.where(vbs > 0, root * root * (-0.5 / (self.phi * f.sqrt(self.phi))), -0.5 / root)

    def _body_effect(self, vbs: Num, vbd: Num) -> tuple[Num, Num]:
        """gamma, less the bulk charge that the two junctions hold, and its derivative by the bulk's voltage."""
        xj = self.p["xj"]
        kept = 1.0
        slope = 0.0
        for v in () if is_zero(xj * self.depth) else (vbs, vbd):
            reach = f.sqrt(1 + self.surface_root(v) * (2 * self.depth / xj))
            kept -= (reach - 1) * (xj / (2 * self.length))
            slope -= self._root_slope(v) * (self.depth / (2 * self.length)) / reach
        return self.gamma * kept, self.gamma * slope

    def _saturation(self, drive: Num, gamma: Num, surface: Num, root: Num, slowing: Num) -> Num:
        """The vds at which the channel pinches off, or at which its carriers reach `vmax` (Baum and Beneking)."""
        if is_zero(self.p["vmax"]):
            reach = f.sqrt(gamma * gamma / 4 + f.maximum(drive + surface, 0.0))
            return f.maximum(drive + gamma * (gamma / 2 - reach), 0.0)
        span = self.p["vmax"] * self.length / self.mobility / slowing

        def improved(v: Num, drive: Num, gamma: Num, surface: Num, root: Num, span: Num) -> Num:
            """A Newton step toward the v at which the current is `span` times the charge at the drain."""
            end = f.sqrt(f.maximum(surface + v, 1e-6))
            charge = drive - v - gamma * end
            current = (drive - v / 2) * v - gamma * (2 / 3) * (end * end * end - root * root * root)
            return v + (span * charge - current) * primal(1 / (span * (1 + gamma / (2 * end)) + charge))

        # From the answer for a linear bulk charge. Only the last step needs derivatives.
        terms = drive, gamma, surface, root, span
        pinch = primal((drive - gamma * root) / (1 + gamma / (2 * root)))
        v = pinch + primal(span) - f.sqrt(pinch * pinch + primal(span * span))
        for _ in range(3):
            v = improved(v, *map(primal, terms))
        return f.maximum(improved(v, *terms), 0.0)

    def _length_left(self, vds: Num, saturation: Num, slowing: Num) -> Num:
        """The share of the channel that the drain's depletion layer leaves. It never quite punches through."""
        p = self.p
        excess = vds - saturation
        if not is_zero(p["lambda"]) or is_zero(self.depth):
            lost = p["lambda"] * self.length * vds
        elif is_zero(p["vmax"]):
            lost = self.depth * f.sqrt(excess / 4 + f.sqrt(1 + excess * excess / 16))
        else:
            depth = self.depth / f.sqrt(p["neff"])
            field = p["vmax"] * depth / (2 * self.mobility) / slowing
            lost = depth * (f.sqrt(field * field + f.maximum(excess, 0.0)) - field)
        left = self.length - lost
        least = self.shortest
        return f.where(left < least, least * least / (2 * least - left), left) * (1 / self.length)
