"""Parameters that depend on the channel's size: P + PL/L + PW/W + PP/(L·W)."""

from collections.abc import Iterable, Mapping
from typing import Any

from rlx_mc.devices.base import Parameters
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

PREFIXES = ("l", "w", "p")


def with_size_terms(table: Mapping[str, float | None]) -> dict[str, float | None]:
    """A table of defaults, and for each of its parameters the three coefficients of size, which default to zero."""
    return {prefix + name: 0.0 for name in table for prefix in PREFIXES} | dict(table)


def at_size(p: Parameters, names: Iterable[str], length: Num, width: Num, in_microns: bool) -> dict[str, Any]:
    """The values of `names` for a channel of this effective size. One that the model does not give stays None."""
    unit = 1e-6 if in_microns else 1.0
    per_length = unit / length
    per_width = unit / width
    per_area = per_length * per_width
    return {
        name: None
        if p[name] is None
        else p[name] + p[f"l{name}"] * per_length + p[f"w{name}"] * per_width + p[f"p{name}"] * per_area
        for name in names
    }


def size_offset(p: Parameters, side: str, length: Num, width: Num, suffix: str = "") -> Num:
    """The part of dL (`side` is l) or dW (w) that depends on the size. The suffix c gives that for capacitances."""
    by_length = f.power(length, -p[f"{side}ln"])
    by_width = f.power(width, -p[f"{side}wn"])
    return (
        p[f"{side}l{suffix}"] * by_length
        + p[f"{side}w{suffix}"] * by_width
        + p[f"{side}wl{suffix}"] * by_length * by_width
    )
