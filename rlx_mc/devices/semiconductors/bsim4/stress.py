"""What a transistor's surroundings do to it: the stress of the trench isolation, and dopants from a well's edge.

The manual has both change the mobility too. ngspice 39 does not, and its numbers are the ones that are kept here.
"""

from typing import Any

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim4.geometry import Dimensions
from rlx_mc.devices.semiconductors.bsim4.materials import Materials
from rlx_mc.devices.semiconductors.common import given
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

_TINY = 1e-9  # keeps the size factors from zero
_RECURRENCES = 8  # after so many, the digamma function's asymptotic series is good to 1e-11


def apply_stress(q: dict[str, Any], m: Materials, size: Dimensions) -> None:
    """Shifts vsat, vth0, k2 and eta0 in `q` by the gates' distances from the isolation, sa and sb."""
    length = q["l"]
    is_stressed = (q["sa"] > 0) & (q["sb"] > 0) & ((q["nf"] <= 1) | (q["sd"] > 0))
    reference = 1 / (q["saref"] + length / 2) + 1 / (q["sbref"] + length / 2)
    nearness = f.where(is_stressed, _mean_nearness(q, q["sa"]) + _mean_nearness(q, q["sb"]), reference)
    mobility = q["ku0"] / (_size_factor(q, size, "ku0", "ku0") * (1 + q["tku0"] * m.relative_rise) + _TINY)
    gain = mobility * f.clamp(q["kvsat"], -1.0, 1.0)
    q["vsat"] *= f.where(is_stressed, (1 + gain * nearness) / (1 + gain * reference), 1.0)
    excess = f.where(is_stressed, nearness - reference, 0.0)
    factor = _size_factor(q, size, "kvth0", "vth")
    factor = f.sqrt(factor * factor + _TINY)
    q["vth0"] += q["kvth0"] / factor * excess
    q["k2"] += q["stk2"] / f.power(factor, q["lodk2"]) * excess
    q["eta0"] += q["steta0"] / f.power(factor, q["lodeta0"]) * excess


def _size_factor(q: Parameters, size: Dimensions, name: str, exponent: str) -> Num:
    by_length = f.power(size.length, -q[f"llod{exponent}"])
    by_width = f.power(size.width + f.maximum(q["wlod"], 0.0), -q[f"wlod{exponent}"])
    return 1 + q[f"l{name}"] * by_length + q[f"w{name}"] * by_width + q[f"p{name}"] * by_length * by_width


def _mean_nearness(q: Parameters, distance: Num) -> Num:
    """The mean over the fingers of 1 / (the distance from the gate's middle to one edge of the isolation)."""
    pitch = f.maximum(q["sd"], 0.0) + q["l"]
    first = (f.maximum(distance, 0.0) + q["l"] / 2) / pitch
    # The sum is in closed form, so that transistors with any number of fingers share a kernel.
    total = f.where(q["nf"] <= 1, 1 / first, _digamma(first - f.floor(-q["nf"])) - _digamma(first))
    return total / (pitch * q["nf"])


def _digamma(x: Num) -> Num:
    inverse = 1 / (x + _RECURRENCES)
    series = f.polynomial(inverse * inverse, [0.0, 1 / 12, -1 / 120, 1 / 252, -1 / 240])
    return -f.log(inverse) - inverse / 2 - series - sum(1 / (x + k) for k in range(_RECURRENCES))


def apply_well_proximity(q: dict[str, Any]) -> None:
    """Shifts vth0 and k2 in `q` by the dopants that scatter from the edge of a well."""
    integrals = [q["sca"], q["scb"], q["scc"]]
    if all(integral is None for integral in integrals):
        integrals = [f.where(q["sc"] > 0, integral, 0.0) for integral in _from_one_edge(q)]
    sca, scb, scc = (f.maximum(given(integral, 0.0), 0.0) for integral in integrals)
    dose = sca + q["web"] * scb + q["wec"] * scc
    q["vth0"] += q["kvth0we"] * dose
    q["k2"] += q["k2we"] * dose


def _from_one_edge(q: Parameters) -> tuple[Num, Num, Num]:
    """sca, scb and scc for a single edge at the distance sc."""
    width = q["w"] / q["nf"]
    near = q["sc"]
    far = near + width

    def mean(decay: Num) -> Num:
        return (
            decay * ((near + decay) * f.exp(-near / decay) - (far + decay) * f.exp(-far / decay)) / q["scref"] / width
        )

    return f.divide(q["scref"] * q["scref"], near * far), mean(q["scref"] / 10), mean(q["scref"] / 20)
