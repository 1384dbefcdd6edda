"""The thermal and flicker noise of BSIM3's channel, by `noimod`."""

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.physics import CHARGE, flicker_noise
from rlx_mc.devices.semiconductors.bsim.flicker import Traps, in_series, pinched_length
from rlx_mc.devices.semiconductors.bsim3.current import Conduction
from rlx_mc.devices.semiconductors.bsim3.process import Process
from rlx_mc.devices.semiconductors.bsim3.threshold import Inversion
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

_K_OVER_Q = 8.62e-5  # as the flicker model rounds it
_N_STAR = 2e14  # carriers in a square metre, from which their number's fluctuation counts
_STRONG_FROM = 0.1  # volts above the threshold, before version 3.2.4


class ChannelNoise:
    """The channel's noise. Its flicker is BSIM3's own in modes 2 and 3, its thermal part in 2 and 4; else SPICE2's."""

    def __init__(self, p: Parameters, process: Process) -> None:
        self.noimod = p["noimod"]
        self.version = p["version"]
        self.length = process.geometry.length
        self.width = process.geometry.width
        self.cox = process.cox
        self.spice2 = {"kf": p["kf"], "af": p["af"]}
        self.traps = Traps(p["noia"], p["noib"], p["noic"])
        self.trapping_length = self.length - 2 * p["lintnoi"]
        self.thermal = _K_OVER_Q * process.kelvin
        self.litl = process.litl
        self.em = p["em"]
        self.vsat = process.sized["vsat"]

    def conductance(self, surface: Inversion, channel: Conduction, slopes: Num, inversion: Num) -> Num:
        """The conductance that has the channel's thermal noise. `slopes` is gm + gds + gmbs; `inversion` a charge."""
        if self.noimod in "13":
            return slopes * (2 / 3)
        if self.version == "3.1":  # it takes the charge that carries the current
            inversion = self.cox * channel.width * self.length * surface.overdrive * 0.5 * (1 + channel.at_drain)
        flux = channel.mobility * abs(inversion)
        return flux / (self.length * self.length + (flux * channel.rds if self.version >= "3.2.4" else 0.0))

    def flicker(self, surface: Inversion, channel: Conduction, current: Num, vgs: Num, vds: Num) -> Num:
        """The density at 1 Hz."""
        if self.noimod in "14":
            return flicker_noise(current, self.spice2) / (self.length * self.length * self.cox)
        weak = self.traps.noia / (1e8 * _N_STAR**2) * self.thermal / (self.length * self.width) * current * current
        if self.version >= "3.2.4":
            ends = surface.overdrive, surface.overdrive * channel.at_drain
            return in_series(self._strong(channel, current, ends, channel.abulk, vds - channel.vdseff), weak)
        vgst = f.maximum(vgs - surface.vth, _STRONG_FROM)
        ends = vgst, f.maximum(vgst - f.minimum(vds, channel.vdsat), 0.0)
        strong = self._strong(channel, current, ends, 1.0, vds - channel.vdsat)
        return f.where(vgst > _STRONG_FROM, strong, in_series(strong, weak))

    def _strong(self, channel: Conduction, current: Num, ends: tuple[Num, Num], abulk: Num, beyond: Num) -> Num:
        """The density in strong inversion, from the overdrive at both `ends`. vds is `beyond` saturation."""
        source, drain = (volts * (self.cox / CHARGE) for volts in ends)
        esat = 2 * self.vsat / channel.mobility
        pinched = f.where(beyond >= 0, pinched_length(self.litl, self.em, esat, beyond), 0.0)
        if self.version >= "3.3":
            pinched = f.maximum(pinched, 0.0)
        along = CHARGE * self.traps.along_channel(source, drain, _N_STAR)
        along *= CHARGE * channel.mobility / (abulk * self.cox)
        at_end = current * pinched / self.width * self.traps.at_drain(drain, _N_STAR)
        traps = f.maximum(along + at_end, 0.0)  # noic is often negative
        return self.thermal * current / (1e8 * self.trapping_length * self.trapping_length) * traps
