"""What field-effect transistors share: voltage limiting, the square law and the channel's noise."""

from rlx_mc.devices.base import Parameters
from rlx_mc.errors import InputError
from rlx_mc.jit import Num, primal
from rlx_mc.jit import functions as f
from rlx_mc.jit.dual import derivatives


def limit_gate(new: Num, old: Num, threshold: Num) -> Num:
    """Limits a Newton step of the gate's voltage, like SPICE's fetlim.

    Far from the threshold a gate may move far, but it stops just beyond the threshold on its way through. An idle
    transistor hovers there, and from far above it Newton's method would only halve the distance.
    """
    over = old - threshold
    reach = 2 * abs(over) + 2
    highest = f.where(over < 0, f.minimum(1e-3 - 2 * over, 0.5), f.where(over < 3.5, 4.0, over + reach))
    lowest = f.where(over < 0, over - reach, f.where(over < 3.5, -0.5, 2.0))
    return f.clamp(new, threshold + lowest, threshold + highest)


def limit_drain(new: Num, old: Num) -> Num:
    """Limits a Newton step of a forward vds, like SPICE's limvds: it grows by stages, and cannot reverse far."""
    is_high = old >= 3.5
    return f.clamp(new, f.where(is_high, 2.0, -0.5), f.where(is_high, 3 * old + 2, 4.0))


def limit_channel(gate: tuple[Num, Num], drain: tuple[Num, Num], threshold: Num) -> tuple[Num, Num]:
    """The limited vgs and vds, from the new and old values of each. Whichever end was the source counts as that."""
    vgs, old_vgs = gate
    vds, old_vds = drain
    is_reversed = old_vds < 0
    sign = f.where(is_reversed, -1.0, 1.0)
    control = f.where(is_reversed, vgs - vds, vgs)
    held = limit_gate(control, old_vgs - f.minimum(old_vds, 0.0), threshold)
    # The gate's voltage over the other end stays as proposed.
    across = sign * limit_drain(sign * vds + (held - control), abs(old_vds))
    return vgs + (held - control) + f.where(is_reversed, across - vds, 0.0), across


def transconductance(current: Num, vgs: Num) -> Num:
    """The derivative of `current` by `vgs`."""
    return sum((derivatives(current).get(key, 0.0) for key in derivatives(vgs)), 0.0)


def triode_conductance(gain: Num, overdrive: Num, vds: Num) -> Num:
    """The conductance that sets the channel's noise at nlev=3. Unlike gm, it holds down to vds = 0."""
    overdrive = f.maximum(primal(overdrive), 1e-30)
    left = f.maximum(1 - primal(vds) / overdrive, 0.0)
    return gain * overdrive * (1 + left + left * left) / (1 + left)


def read_noise_level(parameters: Parameters) -> str | None:
    """`nlev` as a string, which chooses a form of the equations."""
    level = parameters["nlev"]
    if level not in (None, 0, 1, 2, 3):
        raise InputError("nlev must be 0, 1, 2 or 3; correct the model")
    return None if level is None else f"{level:g}"


def square_law(overdrive: Num, vds: Num) -> Num:
    """The current of a long channel with a gain of 1 A/V², for vds ≥ 0."""
    overdrive = f.maximum(overdrive, 0.0)
    drop = f.minimum(vds, overdrive)
    return drop * (overdrive - 0.5 * drop)
