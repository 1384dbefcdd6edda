"""LTspice's `Rser`, `Rpar` and `Cpar`. A value of zero leaves each out."""

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.physics import thermal_noise
from rlx_mc.devices.port import Port
from rlx_mc.jit import Num, is_zero
from rlx_mc.netlist.scope import GROUND

PARASITICS = ("rser", "rpar", "cpar")


def load_shunts(net: Port, p: Parameters, is_noisy: bool = False) -> None:
    """Loads `rpar` and `cpar`, across the terminals."""
    if not is_zero(p.get("cpar", 0.0)):
        net.flow("p", "n", charge=p["cpar"] * net.v("p", "n"))
    load_resistance(net, "p", "n", p.get("rpar", 0.0), p["temp"] if is_noisy else None)


def load_resistance(net: Port, a: str, b: str, ohms: Num, celsius: Num | None) -> None:
    if not is_zero(ohms):
        net.flow(a, b, net.v(a, b) * (1 / ohms))
        if celsius is not None:
            net.noise(a, b, thermal_noise(1 / ohms, celsius))


def series_drop(net: Port, ohms: Num, celsius: Num | None, branch: str = "i") -> Num:
    """The voltage across a resistance in `branch`. That row is in volts, and so is the noise that this adds."""
    if celsius is not None and not is_zero(ohms):
        net.noise(branch, GROUND, thermal_noise(ohms, celsius))
    return net.i(branch) * ohms
