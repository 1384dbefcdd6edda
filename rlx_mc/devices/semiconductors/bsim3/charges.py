"""BSIM3's intrinsic charges, by `capmod`, and their partition between the source and the drain."""

from typing import NamedTuple

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.constants import EPS_SILICON
from rlx_mc.devices.semiconductors.bsim.smoothing import bounded_exp, smooth_minimum, smooth_ramp, softplus, through
from rlx_mc.devices.semiconductors.bsim3.process import Process
from rlx_mc.devices.semiconductors.bsim3.threshold import Inversion, Threshold
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

_DELTA = 0.02  # volts, over which flat band and saturation are rounded


class TerminalCharges(NamedTuple):
    """The charges of three terminals. That of the source balances them."""

    gate: Num
    drain: Num
    bulk: Num


class Storage:
    """The coefficients of the intrinsic charges.

    `capmod` 0 is a long channel with abrupt regions, 1 is smooth at the threshold, 2 is smooth everywhere, and 3 adds
    the thickness of the charge layers.
    """

    def __init__(self, p: Parameters, process: Process, threshold: Threshold) -> None:
        sized = process.sized
        geometry = process.geometry
        self.version = p["version"]
        self.capmod = p["capmod"]
        self.xpart = p["xpart"]
        self.farads = process.cox * geometry.cv_length * geometry.cv_width
        self.phi = process.phi
        self.thermal = process.thermal
        self.k1ox = process.k1ox
        self.vfb = sized["vfbcv"] if self.capmod == "0" else threshold.at_zero_bias() - process.phi
        self.noff_thermal = sized["noff"] * process.thermal
        self.voffcv = sized["voffcv"]
        length = geometry.length if self.version == "3.1" else geometry.cv_length
        self.bulk_factor = 1 + f.power(sized["clc"] / length, sized["cle"])
        if self.capmod == "3":
            self._set_up_thickness(p, process)

    def _set_up_thickness(self, p: Parameters, process: Process) -> None:
        """Thicknesses here are in units of the silicon that has the oxide's capacitance."""
        sized = process.sized
        per_metre = process.cox / EPS_SILICON
        self.debye_length = process.debye_length * per_metre
        self.link = 1e-3 * p["tox"] * per_metre
        self.acde = sized["acde"] * f.power(sized["nch"] / 2e16, -0.25) / (1e8 * p["tox"])
        self.thickest = 1.9e-9 * per_metre
        self.per_field = 1 / (2e8 * p["tox"])
        gamma = f.where(self.k1ox > 0, self.k1ox, 0.5)
        self.bending_volts = 2 * gamma * process.sqrt_phi
        self.per_bending = 1 / (sized["moin"] * process.thermal * gamma * gamma)

    def charges(self, surface: Inversion, abulk0: Num, vds: Num, vbs: Num) -> TerminalCharges:
        if self.xpart == "-1":
            return TerminalCharges(0.0, 0.0, 0.0)
        vfb = self.vfb
        if self.capmod == "0":
            overdrive = f.maximum(surface.vgs - vfb - self.phi - self.k1ox * surface.sqrt_phis, 0.0)
        else:
            volts = self.noff_thermal * surface.swing
            overdrive = volts * softplus((surface.vgs - surface.vth - self.voffcv) / volts)
            vbs = surface.vbs
            if self.version == "3.1":
                vfb = surface.vth - self.phi - self.k1ox * surface.sqrt_phis
        above_flat_band = surface.vgs - f.where(surface.vbs < 0, vbs, self.phi - surface.phis) - vfb
        body = self._body(above_flat_band, overdrive, vfb)
        if self.capmod == "0":
            body = f.where(overdrive > 0, self.k1ox * surface.sqrt_phis, body)
        farads = self.farads
        if self.capmod == "3":
            body *= through(self._body_share, above_flat_band)
            field = overdrive + f.maximum(4 * (surface.vth - vfb - self.phi), 1e-20)
            farads = farads * through(self._channel_share, field)
            overdrive = through(self._less_bending, overdrive)
        inversion, freed, source = self._channel(overdrive, abulk0 * self.bulk_factor, vds)
        bulk = farads * freed - self.farads * body
        return TerminalCharges(farads * inversion - bulk, farads * (source - inversion), bulk)

    def _body(self, above_flat_band: Num, overdrive: Num, vfb: Num) -> Num:
        """The accumulation and depletion charge at vds = 0, in volts on the gate."""
        if self.capmod in "01":
            above_flat_band -= overdrive
            accumulated = f.minimum(above_flat_band, 0.0)
            depleting = above_flat_band - accumulated
        else:
            accumulated = -smooth_ramp(-above_flat_band - _DELTA, 4 * _DELTA * abs(vfb))
            depleting = above_flat_band - accumulated - overdrive
        return accumulated + through(self._depletion, depleting)

    def _depletion(self, volts: Num) -> Num:
        half = 0.5 * self.k1ox
        root = f.sqrt(half * half + f.maximum(volts, 0.0))
        return f.where(volts < 0, f.where(f.equal(half, 0.0), 0.0, volts), self.k1ox * (root - half))

    def _body_share(self, above_flat_band: Num) -> Num:
        """The share of the oxide's capacitance that is left in series with the accumulated layer."""
        thickness = self.debye_length * bounded_exp(above_flat_band * self.acde)
        room = smooth_ramp(self.debye_length - thickness - self.link, 4 * self.link * self.debye_length)
        return 1 / (1 + self.debye_length - room)

    def _channel_share(self, field: Num) -> Num:
        """The share of the oxide's capacitance that is left in series with the inversion layer."""
        thinning = 1 + f.exp_within_range(0.7 * f.log_within_range(field * self.per_field))
        return thinning / (thinning + self.thickest)

    def _less_bending(self, overdrive: Num) -> Num:
        """`overdrive`, less the surface potential's growth beyond phi."""
        bending = self.thermal * f.log_within_range(1 + overdrive * (overdrive + self.bending_volts) * self.per_bending)
        if self.version < "3.3":
            return overdrive - bending
        return smooth_ramp(overdrive - bending - 1e-3, 4e-3 * overdrive)

    def _channel(self, overdrive: Num, abulk: Num, vds: Num) -> tuple[Num, Num, Num]:
        """In volts: the inversion charge, what vds adds to the bulk's, and the source's part of the first."""
        vdsat = overdrive / abulk
        vdseff = f.where(vds < vdsat, vds, vdsat) if self.capmod in "01" else smooth_minimum(vds, vdsat, _DELTA)
        drop = abulk * vdseff
        middle = overdrive - 0.5 * drop
        taper = drop / (middle + 1e-20)  # from 0 at vds = 0 to 2 in saturation
        bow = drop * taper * (1 / 12)
        inversion = middle + bow
        freed = (vdseff - drop) * (0.5 - taper * (1 / 12))
        if self.xpart == "0.5":
            return inversion, freed, 0.5 * inversion
        if self.xpart == "1":
            return inversion, freed, 0.5 * (overdrive - bow) + 0.25 * drop
        return inversion, freed, 0.5 * inversion + drop * (1 / 12) - bow * taper * (1 / 20)
