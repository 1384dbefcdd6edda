"""The thermal and flicker noise of BSIM3's channel, by `noimod`."""

from typing import NamedTuple

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.physics import flicker_noise, thermal_noise
from rlx_mc.devices.semiconductors.bsim.constants import Q
from rlx_mc.devices.semiconductors.bsim.flicker import Traps, in_series, pinched_length
from rlx_mc.devices.semiconductors.bsim3.setup import Process
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

_K_OVER_Q = 8.62e-5  # as the flicker model rounds it
_N_STAR = 2e14  # carriers in a square metre, from which their number's fluctuation counts


class NoiseBias(NamedTuple):
    """What the noise depends on at one bias, without derivatives."""

    vgs: Num
    vds: Num
    current: Num
    conductance: Num  # gm + gds + gmbs
    inversion: Num  # the channel's charge
    vth: Num
    overdrive: Num
    vdsat: Num
    vdseff: Num
    abulk: Num
    at_drain: Num
    width: Num
    mobility: Num
    rds: Num


class ChannelNoise:
    """The channel's noise. Its flicker is BSIM3's own in modes 2 and 3, its thermal part in 2 and 4; else SPICE2's."""

    def __init__(self, p: Parameters, process: Process) -> None:
        self.p = p
        self.process = process
        self.traps = Traps(p["noia"], p["noib"], p["noic"])

    def thermal(self, bias: NoiseBias) -> Num:
        if self.p["noimod"] in "13":
            return thermal_noise(bias.conductance * (2 / 3), self.p["temp"])
        length = self.process.geometry.length
        inversion = abs(bias.inversion)
        if self.p["version"] == "3.1":  # it takes the charge that carries the current
            inversion = self.process.cox * bias.width * length * bias.overdrive * 0.5 * (1 + bias.at_drain)
        flux = bias.mobility * inversion
        in_resistance = flux * bias.rds if self.p["version"] >= "3.2.4" else 0.0
        return thermal_noise(flux / (length * length + in_resistance), self.p["temp"])

    def flicker(self, bias: NoiseBias) -> Num:
        """The density at 1 Hz."""
        process = self.process
        length = process.geometry.length
        if self.p["noimod"] in "14":
            return flicker_noise(bias.current, self.p) / (length * length * process.cox)
        area = length * process.geometry.width
        weak = self.p["noia"] * _K_OVER_Q * process.kelvin * bias.current * bias.current / (area * 4e36)
        if self.p["version"] >= "3.2.4":
            return in_series(self._unified(bias), weak)
        vgst = bias.vgs - bias.vth
        strong = self._abrupt(bias, f.maximum(vgst, 0.1))
        return f.where(vgst >= 0.1, strong, in_series(strong, weak))

    def _unified(self, bias: NoiseBias) -> Num:
        return self._strong(bias, bias.overdrive, bias.overdrive * bias.at_drain, bias.abulk, bias.vds - bias.vdseff)

    def _abrupt(self, bias: NoiseBias, vgst: Num) -> Num:
        at_drain = f.maximum(vgst - f.minimum(bias.vds, bias.vdsat), 0.0)
        return self._strong(bias, vgst, at_drain, 1.0, bias.vds - bias.vdsat)

    def _strong(self, bias: NoiseBias, at_source: Num, at_drain: Num, abulk: Num, beyond: Num) -> Num:
        """The density in strong inversion, from the overdrive at each end. vds is `beyond` saturation."""
        process = self.process
        length = process.geometry.length - 2 * self.p["lintnoi"]
        source = at_source * process.cox / Q
        drain = at_drain * process.cox / Q
        esat = 2 * process.sized["vsat"] / bias.mobility
        pinched = f.where(beyond >= 0, pinched_length(process.litl, self.p["em"], esat, beyond), 0.0)
        along = Q * Q * bias.mobility / (abulk * process.cox) * self.traps.along_channel(source, drain, _N_STAR)
        at_end = abs(bias.current) * pinched / process.geometry.width * self.traps.at_drain(drain, _N_STAR)
        traps = f.maximum(along + at_end, 0.0)  # noic is often negative
        return _K_OVER_Q * process.kelvin * abs(bias.current) / (1e8 * length * length) * traps
