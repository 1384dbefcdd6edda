"""The gate dielectric and the substrate, and the parameters that follow from their doping."""

import math
from typing import Any

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.physics import ZERO_CELSIUS
from rlx_mc.devices.semiconductors.bsim.constants import (
    EPS0,
    EPS_SILICON,
    K_OVER_Q,
    ROOM_KELVIN,
    Q,
    energy_gap,
    intrinsic_density,
)
from rlx_mc.devices.semiconductors.common import given
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

GATE_WORK_FUNCTION = 4.05  # volts, unless the model gives phig


class Materials:
    """What does not depend on the transistor's size. With mtrlmod=1 the channel need not be silicon."""

    def __init__(self, p: Parameters) -> None:
        self.sign = 1.0 if p["polarity"] == "n" else -1.0
        self.kelvin = p["temp"] + ZERO_CELSIUS
        self.nominal_kelvin = p["tnom"] + ZERO_CELSIUS
        self.rise = p["temp"] - p["tnom"]
        self.relative_rise = self.rise / self.nominal_kelvin
        self.vt = K_OVER_Q * self.kelvin
        self.nominal_vt = K_OVER_Q * self.nominal_kelvin
        # Of the pocket implant's shift and of tunnelling, which tempmod=2 and 3 hold at tnom.
        self.barrier_vt = self.vt if p["tempmod"] < "2" else self.nominal_vt
        toxe = given(p["toxe"], 3e-9 if p["toxp"] is None else p["toxp"] + p["dtox"])
        self.toxp = given(p["toxp"], toxe if p["toxe"] is None else toxe - p["dtox"])
        stated = given(p["toxe"], 3e-9)  # early versions settle their defaults before they look at toxp
        self.toxm = given(p["toxm"], toxe if p["version"] >= "4.7" else stated)
        if p["mtrlmod"] == "0":
            self.toxe = toxe
            self.epsrox = p["epsrox"]
            self.eps_substrate = self.eps_gate = EPS_SILICON
            self.gap = energy_gap(self.kelvin)
            self.nominal_gap = energy_gap(self.nominal_kelvin)
            self.ni = intrinsic_density(self.nominal_kelvin)
        else:
            self.toxe = p["eot"]
            self.epsrox = 3.9
            self.eps_substrate = EPS0 * p["epsrsub"]
            self.eps_gate = EPS0 * p["epsrgate"]
            law = p["bg0sub"], p["tbgasub"], p["tbgbsub"]
            self.gap = energy_gap(self.kelvin, *law)
            self.nominal_gap = energy_gap(self.nominal_kelvin, *law)
            growth = f.exp((energy_gap(ROOM_KELVIN, *law) - self.nominal_gap) / (2 * self.nominal_vt))
            self.ni = p["ni0sub"] * f.power(self.nominal_kelvin / ROOM_KELVIN, 1.5) * growth
        self.coxe = self.epsrox * EPS0 / self.toxe
        self.fringe = 2 * p["epsrox"] * EPS0 / math.pi * f.log(1 + 0.4e-6 / (toxe if p["version"] >= "4.8" else stated))
        if p["mtrlmod"] == "1" and p["version"] >= "4.8":
            self.fringe = 0.0
        # litl² for each metre of the junctions' depth
        ratio = 11.7 if p["mtrlmod"] == "0" else p["epsrsub"]
        self.litl_factor = ratio / self.epsrox * self.toxe if p["version"] > "4.5" else 3 * toxe


def add_doping(q: dict[str, Any], m: Materials) -> None:
    """Adds the potentials and depths to the sized parameters `q`, and those of k1, k2, vfb and vth0 that are absent."""
    if q["ndep"] is None:
        q["ndep"] = 3.01248e22 * f.power(q["gamma1"] * m.coxe, 2)
    log_doping = f.log(q["ndep"] / m.ni)
    phi = q["phi"] = m.nominal_vt * log_doping + q["phin"] + 0.4
    root = q["sqrt phi"] = f.sqrt(phi)
    q["vbi"] = m.nominal_vt * (log_doping + f.log(q["nsd"] / m.ni))
    q["xdep0"] = f.sqrt(2 * m.eps_substrate / (Q * 1e6 * q["ndep"])) * root
    q["cdep0"] = m.eps_substrate / q["xdep0"]
    q["lt0"] = f.sqrt(m.eps_substrate / m.coxe * q["xdep0"])
    q["litl"] = f.sqrt(m.litl_factor * q["xj"])
    if q["k1"] is None and q["k2"] is None:
        q["k1"], q["k2"] = _body_effect(q, m)
    q["k1"] = given(q["k1"], 0.53)
    q["k2"] = given(q["k2"], -0.0186)
    q["k1ox"] = q["k1"] * m.toxe / m.toxm
    if q["mtrlmod"] == "0":
        q["vfbsd"] = f.where(q["ngate"] > 0, m.nominal_vt * f.log(q["ngate"] / q["nsd"]), 0.0)
    else:
        fermi = f.minimum(m.nominal_vt * f.log(q["nsd"] / m.ni), m.nominal_gap / 2)
        q["vfbsd"] = given(q["phig"], GATE_WORK_FUNCTION) - (q["easub"] + m.nominal_gap / 2 - m.sign * fermi)
    if q["vth0"] is not None:
        q["vfb"] = given(q["vfb"], m.sign * q["vth0"] - phi - q["k1"] * root)
    else:
        q["vfb"] = given(q["vfb"], -1.0)
        q["vth0"] = m.sign * (q["vfb"] + phi + q["k1"] * root)


def _body_effect(q: Parameters, m: Materials) -> tuple[Num, Num]:
    """k1 and k2 from the doping's profile."""
    phi = q["phi"]
    vbx = -abs(given(q["vbx"], phi - 7.7348e-4 * q["ndep"] * q["xt"] * q["xt"]))
    vbm = -abs(q["vbm"])
    gamma1 = given(q["gamma1"], 5.753e-12 * f.sqrt(q["ndep"]) / m.coxe)
    gamma2 = given(q["gamma2"], 5.753e-12 * f.sqrt(q["nsub"]) / m.coxe)
    k2 = (gamma1 - gamma2) * (f.sqrt(phi - vbx) - q["sqrt phi"]) / (2 * (f.sqrt(phi * (phi - vbm)) - phi) + vbm)
    return gamma2 - 2 * k2 * f.sqrt(phi - vbm), k2
