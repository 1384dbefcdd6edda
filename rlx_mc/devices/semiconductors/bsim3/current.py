"""BSIM3's drain current: mobility, bulk charge, velocity saturation, output resistance and impact ionisation."""

from typing import NamedTuple

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.smoothing import EXP_LIMIT, floored, smooth_minimum, smooth_ramp, through
from rlx_mc.devices.semiconductors.bsim3.process import Process, short_channel
from rlx_mc.devices.semiconductors.bsim3.threshold import Inversion
from rlx_mc.jit import Num, branch
from rlx_mc.jit import functions as f


class Conduction(NamedTuple):
    """The currents of the channel, and what its charges and its noise need of them."""

    drain: Num
    substrate: Num  # from the drain to the bulk
    vdsat: Num
    vdseff: Num
    abulk0: Num  # the bulk charge factor without the gate's part
    abulk: Num  # with it, but without that of keta
    at_drain: Num  # the share of the source's inversion charge that is left at the drain
    width: Num
    mobility: Num
    rds: Num


class Drift:
    """The coefficients of the channel's currents."""

    def __init__(self, p: Parameters, process: Process) -> None:
        sized = process.sized
        length = process.geometry.length
        self.width = process.geometry.width
        self.sqrt_phi = process.sqrt_phi
        self.two_thermal = 2 * process.thermal
        self.dwg = 2 * sized["dwg"]
        self.dwb = 2 * sized["dwb"]
        self.rds = sized["rdsw"] / f.power(1e6 * self.width, sized["wr"])
        self.prwg = sized["prwg"]
        self.prwb = sized["prwb"]
        self.a1 = sized["a1"]
        self.a2 = sized["a2"]
        if p["paramchk"] == "1":
            self.rds = f.where(self.rds < 1e-3, 0.0, self.rds)
            self.a1 = f.where(self.a2 > 1, 0.0, self.a1)
            self.a2 = f.clamp(self.a2, 0.01, 1.0)

        self.half_k1ox = 0.5 * process.k1ox
        self.spread = 2 * f.sqrt(sized["xj"] * process.depth) / length
        self.a0 = sized["a0"]
        self.ags = sized["ags"] * sized["a0"]
        self.narrow_bulk = sized["b0"] / (self.width + sized["b1"])
        self.keta = sized["keta"]

        self.mobmod = p["mobmod"]
        self.u0 = sized["u0"]
        self.ua = sized["ua"] / p["tox"]
        self.ub = sized["ub"] / (p["tox"] * p["tox"])
        self.uc = sized["uc"] if self.mobmod == "3" else sized["uc"] / p["tox"]
        self.cox_per_length = process.cox / length
        self.vsat_cox = sized["vsat"] * process.cox
        self.esat_length = 2 * sized["vsat"] * length / self.u0  # at the undegraded mobility
        self.per_esat_length = 1 / self.esat_length
        self.delta = sized["delta"]

        self.clm = length / (sized["pclm"] * process.litl)
        dibl = sized["pdiblc1"] * short_channel(-0.5 * sized["drout"] * length / process.lt0) + sized["pdiblc2"]
        self.dibl = f.maximum(dibl, 0.0)
        self.pdiblcb = sized["pdiblcb"]
        self.pvag = sized["pvag"]
        self.scbe = f.maximum(sized["pscbe2"], 0.0) / length
        self.scbe_volts = sized["pscbe1"] * process.litl
        self.ionisation = f.where(sized["beta0"] > 0, f.maximum(sized["alpha0"] / length + sized["alpha1"], 0.0), 0.0)
        self.beta0 = sized["beta0"]

    def conduct(self, surface: Inversion, vds: Num) -> Conduction:
        overdrive = surface.overdrive
        body = surface.sqrt_phis - self.sqrt_phi
        width = floored(self.width - self.dwb * body - self.dwg * overdrive, 2e-8)
        rds = self.rds * floored(1 + self.prwb * body + self.prwg * overdrive, 0.1)
        abulk0, unscaled = self._bulk_charge(surface)
        by_keta = 1 / floored(1 + self.keta * surface.vbs, 0.1)
        abulk = unscaled * by_keta
        degradation = self._degradation(surface)
        share = 1 / degradation
        esat_length = self.esat_length * degradation
        per_esat_length = self.per_esat_length * share

        warm = overdrive + self.two_thermal  # Vgsteff + 2·Vt, which keeps vdsat above zero in weak inversion
        per_warm = 1 / warm
        feedback = self.vsat_cox * width * rds
        per_lambda = through(self._per_lambda, overdrive)
        slowing = abulk * feedback + per_lambda - 1
        # vdsat is the lesser root of abulk·slowing·v² - linear·v + constant.
        linear = warm * (3 * slowing + 2 - per_lambda) + abulk * esat_length
        constant = warm * (esat_length + 2 * warm * feedback)
        vdsat = 2 * constant / (linear + f.sqrt(linear * linear - 4 * abulk * slowing * constant))
        vdseff = smooth_minimum(vds, vdsat, self.delta)
        beyond = vds - vdseff

        bulk_share = abulk * per_warm
        pinching = bulk_share * vdsat
        at_saturation = (esat_length + vdsat + feedback * overdrive * (2 - pinching)) / (slowing + per_lambda)
        drive = overdrive * per_esat_length
        clm = self.clm * (abulk + drive) * beyond  # VACLM·abulk
        per_dibl = self.dibl * floored(1 + self.pdiblcb * surface.vbs, 0.1) * (1 + pinching) * per_warm
        early = at_saturation + floored(1 + self.pvag * drive, 0.1) * clm / (abulk + clm * per_dibl)

        lost = bulk_share * vdseff
        charge = overdrive * (1 - 0.5 * lost)
        conductance = self.u0 * self.cox_per_length * share * width * charge
        current = conductance * vdseff * (early + beyond) / ((1 + vdseff * per_esat_length + conductance * rds) * early)
        drain = current * (1 + _avalanche(self.scbe, self.scbe_volts, beyond))
        substrate = current * _avalanche(self.ionisation, self.beta0, beyond)
        return Conduction(
            drain, substrate, vdsat, vdseff, abulk0 * by_keta, unscaled, 1 - lost, width, self.u0 * share, rds
        )

    def _bulk_charge(self, surface: Inversion) -> tuple[Num, Num]:
        """Abulk without and with the gate's part."""
        body = self.half_k1ox * surface.per_sqrt_phis
        share = 1 / (1 + self.spread * surface.fourth_root)
        abulk0 = 1 + body * (self.a0 * share + self.narrow_bulk)
        abulk = abulk0 - self.ags * body * share * share * share * surface.overdrive
        return floored(abulk0, 0.1), floored(abulk, 0.1)

    def _degradation(self, surface: Inversion) -> Num:
        """The factor by which the vertical field lowers the mobility."""
        volts = surface.overdrive if self.mobmod == "2" else surface.overdrive + 2 * surface.vth
        if self.mobmod == "3":
            return floored(1 + volts * (self.ua + self.ub * volts) * (1 + self.uc * surface.vbs), 0.2)
        return floored(1 + volts * (self.ua + self.uc * surface.vbs + self.ub * volts), 0.2)

    def _per_lambda(self, overdrive: Num) -> Num:
        """1/λ, where λ = a2 + a1·overdrive is kept between 0 and 1, and accounts for incomplete saturation."""

        def varying() -> Num:
            room = f.where(self.a1 > 0, 1 - self.a2, self.a2)
            left = smooth_ramp(room - abs(self.a1) * overdrive - 1e-4, 4e-4 * room)
            return 1 / f.where(self.a1 > 0, 1 - left, left)

        return branch(f.equal(self.a1, 0.0), lambda: 1 / self.a2, varying)


def _avalanche(gain: Num, volts: Num, beyond: Num) -> Num:
    """gain·beyond·exp(-volts / beyond), the multiplication by hot carriers when vds is `beyond` saturation."""
    return branch(
        gain > 0,
        lambda: branch(
            beyond * EXP_LIMIT > f.maximum(volts, 1e-20),
            lambda: through(lambda v: gain * v * f.exp_within_range(-volts / v), beyond),
            lambda: 0.0,
        ),
        lambda: 0.0,
    )
