"""The channel's thermal and flicker noise. No quantity here carries derivatives."""

from rlx_mc.devices import physics
from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.constants import Q
from rlx_mc.devices.semiconductors.bsim.flicker import Traps, in_series, pinched_length
from rlx_mc.devices.semiconductors.bsim4.current import Transport
from rlx_mc.devices.semiconductors.bsim4.geometry import Dimensions
from rlx_mc.devices.semiconductors.bsim4.materials import Materials
from rlx_mc.devices.semiconductors.bsim4.threshold import Surface
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f


class ThermalNoise:
    """The channel's thermal noise, from its charge (tnoimod=0) or from its conductances (1)."""

    def __init__(self, q: Parameters, size: Dimensions) -> None:
        self.mode = q["tnoimod"]
        self.version = q["version"]
        self.leff = size.leff
        self.nf = size.nf
        self.ntnoi, self.rnoia, self.rnoib = (q[name] for name in ("ntnoi", "rnoia", "rnoib"))
        self.tnoia = f.maximum(q["tnoia"], 0.0) * size.leff
        self.tnoib = f.maximum(q["tnoib"], 0.0) * size.leff
        self.least = q["idovvds"] * size.nf

    def equivalents(self, surface: Surface, channel: Transport, charge: Num, gm: Num, gds: Num) -> tuple[Num, Num]:
        """The conductance across the channel and the resistance in series with the source that are as noisy.

        `gm` includes the body's transconductance.
        """
        if self.mode == "0":
            drift = channel.ueff * abs(charge)
            rds = channel.rds / self.nf if self.version > "4.5" else channel.rds
            return self.ntnoi * drift / (drift * rds + self.leff * self.leff), 0.0
        saturation = f.power(surface.vgsteff / channel.esat_l, 2)
        beta = self.rnoia * (1 + saturation * self.tnoia)
        theta = self.rnoib * (1 + saturation * self.tnoib)
        if self.version > "4.5":
            theta = f.minimum(theta, 0.9 * f.minimum(beta, 1.0))
        ohms = 1 / f.maximum(channel.conductance, self.least)
        across = f.maximum(f.power(beta * gm + gds, 2) - f.power(theta * (gm + gds), 2), 0.0)
        return across * ohms, theta * theta * ohms

    def of_series(self, conductance: Num, ohms: Num) -> Num:
        """The conductance that is as noisy as a series one with the channel's `ohms`. Version 4.5 has it inverted."""
        excess = 1 + conductance * ohms
        return conductance * excess if self.version > "4.5" else conductance / excess


class FlickerNoise:
    """The density at 1 Hz of the channel's flicker noise, by SPICE's power law (fnoimod=0) or from the traps (1)."""

    def __init__(self, q: Parameters, m: Materials, size: Dimensions) -> None:
        self.mode = q["fnoimod"]
        self.kf = q["kf"] / (m.coxe * size.leff * size.leff)
        self.af, self.em, self.litl, self.vsat, self.cit = (q[name] for name in ("af", "em", "litl", "vsat", "cit"))
        self.traps = Traps(q["noia"], q["noib"], q["noic"])
        self.coxe = m.coxe
        self.vt = m.vt
        self.kelvin = m.kelvin
        self.depletion = q["cdep0"] * q["sqrt phi"]
        self.leff = size.leff
        self.length = size.leff - 2 * q["lintnoi"]
        self.width = size.weff * size.nf

    def density(self, surface: Surface, channel: Transport, vds: Num) -> Num:
        current = abs(channel.ids)
        if self.mode == "0":
            return self.kf * f.power(f.maximum(current, 1e-38), self.af)
        charge = physics.CHARGE
        energy = 1e-10 * physics.BOLTZMANN * self.kelvin
        offset = self.vt / Q * (self.coxe + self.depletion * surface.per_root + self.cit)
        source = self.coxe * surface.vgsteff / charge
        drain = source * (1 - channel.abulk * channel.vdseff / (surface.vgsteff + 2 * self.vt))
        pinched = pinched_length(self.litl, self.em, 2 * self.vsat / channel.ueff, vds - channel.vdseff)
        along = charge * channel.ueff / (channel.abulk * channel.keta * self.coxe)
        along *= charge * self.traps.along_channel(source, drain, offset)
        at_drain = current * f.maximum(pinched, 0.0) / self.width * self.traps.at_drain(drain, offset)
        strong = energy * current / (self.length * self.length) * (along + at_drain)
        weak = self.traps.noia / offset / offset * energy * current * current / (self.width * self.leff)
        return in_series(strong, weak)
