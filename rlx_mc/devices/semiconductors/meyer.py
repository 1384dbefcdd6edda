"""The charge on a MOSFET's gate oxide, by Meyer's capacitances.

They are the derivatives of no function of the voltages. So, as in every SPICE, each charge is their integral along the
path that the voltages took, and is not conserved.
"""

from rlx_mc.devices.port import Port
from rlx_mc.jit import Num, is_zero, primal
from rlx_mc.jit import functions as f

Ends = tuple[Num, Num, Num]  # from the gate to the source, the drain and the bulk
_MIN_SATURATION = 0.025  # volts; it keeps the split between source and drain continuous at the threshold


def _shares(source: Num, drain: Num) -> tuple[Num, Num]:
    """The shares of the oxide's capacitance that go to the source and the drain, from the inversion at each."""
    at_source = (source + 1e-30) / (source + drain + 2e-30)
    at_drain = 1 - at_source
    return (1 - at_drain * at_drain) * (2 / 3), (1 - at_source * at_source) * (2 / 3)


def capacitances(oxide: Num, phi: Num, voltages: Ends, threshold: Num, saturation: Num) -> Ends:
    if is_zero(oxide):
        return 0.0, 0.0, 0.0
    vgs, vgd, _ = map(primal, voltages)
    over = (f.maximum(vgs, vgd) - primal(threshold)) / phi
    saturation = f.maximum(primal(saturation), _MIN_SATURATION)
    source, drain = _shares(*[f.maximum(saturation - f.maximum(v, 0.0), 0.0) for v in (vgd - vgs, vgs - vgd)])
    channel = oxide * f.clamp(1 + 2 * over, 0.0, 1.0)
    return channel * source, channel * drain, oxide * f.clamp(-over, 0.0, 1.0)


def charge(net: Port, name: str, capacitance: Num, v: Num) -> Num:
    """The integral of `capacitance` over `v`, by trapezoids from one accepted time point to the next."""
    if is_zero(capacitance) or net.conditions.time is None:
        return capacitance * v
    total = net.state(f"{name} charge") + (capacitance + net.state(f"{name} farads")) / 2 * (
        v - net.state(f"{name} volts")
    )
    for key, value in ("charge", total), ("farads", capacitance), ("volts", v):
        net.keep(f"{name} {key}", value)
    return total
