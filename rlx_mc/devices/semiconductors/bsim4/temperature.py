"""Moves the channel's parameters from tnom to the transistor's temperature."""

from typing import Any

from rlx_mc.devices.semiconductors.bsim4.materials import Materials
from rlx_mc.jit import functions as f

_MOBILITY = ("ua", "ub", "uc", "ud")
_RESISTANCES = ("rdsw", "rdswmin", "rsw", "rswmin", "rdw", "rdwmin")


def scale_to_temperature(q: dict[str, Any], m: Materials) -> None:
    """Replaces the sized parameters in `q` by their values at the transistor's temperature."""
    ratio = 1 + m.relative_rise
    q["u0"] = f.where(q["u0"] > 1, q["u0"] * 1e-4, q["u0"]) * f.power(ratio, q["ute"])  # above 1, it is in cm²/Vs
    q["ucs"] *= f.power(ratio, q["ucste"])
    if q["tempmod"] == "0":
        q |= {name: q[name] + q[f"{name}1"] * m.relative_rise for name in _MOBILITY}
        q |= {name: q[name] + q["prt"] * m.relative_rise for name in _RESISTANCES}
        q["vsat"] -= q["at"] * m.relative_rise
    else:
        for name in _MOBILITY:
            q[name] *= f.power(ratio, q[f"{name}1"]) if q["tempmod"] == "3" else 1 + q[f"{name}1"] * m.rise
        q |= {name: q[name] * (1 + q["prt"] * m.rise) for name in _RESISTANCES}
        q["vsat"] *= 1 - q["at"] * m.rise
    for name in "voff", "voffcv", "vfbsdoff":
        q[name] *= 1 + q[f"t{name}"] * m.rise
    for name in "nfactor", "eta0":
        q[name] += q[f"t{name}"] * m.relative_rise
