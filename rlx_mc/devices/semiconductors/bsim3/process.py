"""All of BSIM3's channel that does not depend on the bias: its size, its temperature and its process."""

from typing import Any

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.physics import ZERO_CELSIUS
from rlx_mc.devices.semiconductors.bsim.constants import EPS_SILICON, K_OVER_Q, Q, intrinsic_density
from rlx_mc.devices.semiconductors.bsim.sizing import at_size, size_offset
from rlx_mc.devices.semiconductors.bsim3.parameters import EPS_OXIDE, SIZED
from rlx_mc.devices.semiconductors.common import given
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f


class Geometry:
    """The channel's effective size for currents, and that for capacitances."""

    def __init__(self, p: Parameters) -> None:
        def effective(side: str, offset: str, suffix: str = "") -> Num:
            return p[side] + p[f"x{side}"] - 2 * (p[offset] + size_offset(p, side, p["l"], p["w"], suffix))

        self.length = effective("l", "lint")
        self.width = effective("w", "wint")
        self.cv_length = effective("l", "dlc", "c")
        self.cv_width = effective("w", "dwc", "c")


class Process:
    """The parameters at the part's size and temperature, in `sized`, and the quantities that follow from the doping."""

    def __init__(self, p: Parameters) -> None:
        self.geometry = Geometry(p)
        self.sized = sized = at_size(p, SIZED, self.geometry.length, self.geometry.width, p["binunit"] == "1")
        self.kelvin = p["temp"] + ZERO_CELSIUS
        self.nominal_kelvin = p["tnom"] + ZERO_CELSIUS
        self.warming = self.kelvin / self.nominal_kelvin - 1
        self.thermal = K_OVER_Q * self.kelvin
        self.cox = EPS_OXIDE / p["tox"]
        if sized["nch"] is None:
            sized["nch"] = 3.021e22 * f.power(sized["gamma1"] * self.cox, 2)
        nominal_thermal = K_OVER_Q * self.nominal_kelvin
        intrinsic = intrinsic_density(self.nominal_kelvin)
        space_charge = Q * 1e6 * sized["nch"]
        self.phi = 2 * nominal_thermal * f.log(sized["nch"] / intrinsic)
        self.sqrt_phi = f.sqrt(self.phi)
        self.vbi = nominal_thermal * f.log(1e20 / intrinsic * (sized["nch"] / intrinsic))
        self.depth = f.sqrt(2 * EPS_SILICON / space_charge)  # of the depletion layer at 1 V
        self.debye_length = f.sqrt(EPS_SILICON * nominal_thermal / space_charge) / 3
        self.litl = f.sqrt(3 * sized["xj"] * p["tox"])
        # The characteristic length of short-channel effects at 1 V, and at zero bias.
        self.lt = f.sqrt(EPS_SILICON / self.cox * self.depth)
        self.lt0 = self.lt * f.sqrt(self.sqrt_phi)
        if sized["k1"] is None:
            sized |= self._body_effect()
        self.k1ox = sized["k1"] * p["tox"] / p["toxm"]
        self.vth0, self.vfb = self._threshold(p)
        self._heat(p)

    def _body_effect(self) -> dict[str, Any]:
        """k1 and k2, from the doping's profile."""
        sized = self.sized
        vbx = -abs(given(sized["vbx"], self.phi - 7.7348e-4 * sized["nch"] * sized["xt"] * sized["xt"]))
        vbm = -abs(sized["vbm"])
        gamma1 = given(sized["gamma1"], 5.753e-12 * f.sqrt(sized["nch"]) / self.cox)
        gamma2 = given(sized["gamma2"], 5.753e-12 * f.sqrt(sized["nsub"]) / self.cox)
        deepest = f.sqrt(self.phi - vbm)
        k2 = (gamma1 - gamma2) * (f.sqrt(self.phi - vbx) - self.sqrt_phi)
        k2 /= 2 * (self.sqrt_phi * deepest - self.phi) + vbm
        return {"k1": gamma2 - 2 * k2 * deepest, "k2": k2, "vbm": vbm}

    def _threshold(self, p: Parameters) -> tuple[Num, Num]:
        """The long channel's threshold and the flat-band voltage, as those of an n-channel part."""
        sized = self.sized
        sign = 1 if p["polarity"] == "n" else -1
        bending = self.phi + sized["k1"] * self.sqrt_phi
        vth0 = given(sized["vfb"], -1.0) + bending if sized["vth0"] is None else sign * sized["vth0"]
        return vth0 + sign * p["delvto"], given(sized["vfb"], vth0 - bending) + sign * p["delvto"]

    def _heat(self, p: Parameters) -> None:
        """Takes the mobility, the saturation velocity and the resistance to the part's temperature, in SI units."""
        sized = self.sized
        for name in "ua", "ub", "uc":
            sized[name] += sized[f"{name}1"] * self.warming
        u0 = f.where(sized["u0"] > 1, sized["u0"] * 1e-4, sized["u0"])
        sized["u0"] = u0 * f.power(1 + self.warming, sized["ute"]) * p["mulu0"]
        sized["vsat"] -= sized["at"] * self.warming
        sized["rdsw"] += sized["prt"] * self.warming


def short_channel(x: Num) -> Num:
    """exp(x) + 2·exp(2x), the share of a junction's potential that reaches the middle of the channel."""
    share = f.exp_within_range(f.clamp(x, -34.0, 34.0))
    return share * (1 + 2 * share)
