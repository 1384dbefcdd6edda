"""The junctions between the bulk and the source or drain."""

from collections.abc import Sequence
from typing import NamedTuple

from rlx_mc.jit import Num, branch, is_zero, primal
from rlx_mc.jit import functions as f
from rlx_mc.jit.dual import chain

_DEEP_REVERSE = -34.0  # thermal voltages, below which the exponential is lost in rounding


class BulkDiode:
    """The current saturation·(exp(v / thermal) - 1), which goes on as a straight line from `knee` amperes."""

    def __init__(self, saturation: Num, thermal: Num, knee: Num) -> None:
        self.saturation = f.maximum(saturation, 0.0)
        self.per_volt = 1 / thermal
        self.highest = f.log(knee / f.maximum(saturation, 1e-60) + 1)  # in thermal voltages

    def current(self, v: Num) -> Num:
        if is_zero(self.saturation):
            return 0.0
        x = primal(v) * self.per_volt
        curved = f.minimum(x, self.highest)
        grown = self.saturation * branch(x < _DEEP_REVERSE, lambda: 0.0, lambda: f.exp_within_range(curved))
        return chain(grown * (1 + (x - curved)) - self.saturation, (v, grown * self.per_volt))


class Wall(NamedTuple):
    """The bottom or a sidewall of a junction: C = capacitance / (1 - v/potential)^grading."""

    capacitance: Num
    potential: Num
    grading: Num


class BulkDepletion:
    """The depletion charge of a junction's walls. Under forward bias the capacitance is a straight line.

    A wall whose capacitance is negative, from a perimeter shorter than the gate, counts under forward bias only.
    """

    def __init__(self, walls: Sequence[Wall]) -> None:
        self.at_zero = sum(wall.capacitance for wall in walls)
        self.slope = sum(wall.capacitance * wall.grading / wall.potential for wall in walls)
        self.walls = tuple(_ReverseWall(wall) for wall in walls)

    def charge(self, v: Num) -> tuple[Num, Num]:
        """The charge at `v`, and the capacitance."""
        volts = primal(v)

        def reverse() -> tuple[Num, Num]:
            each = [wall.charge(f.minimum(volts, 0.0)) for wall in self.walls]
            return sum(charge for charge, _ in each), sum(capacitance for _, capacitance in each)

        def forward() -> tuple[Num, Num]:
            return volts * (self.at_zero + 0.5 * self.slope * volts), self.at_zero + self.slope * volts

        charge, capacitance = branch(volts < 0, reverse, forward)
        return chain(charge, (v, capacitance)), capacitance


class _ReverseWall:
    """One wall under reverse bias."""

    def __init__(self, wall: Wall) -> None:
        self.capacitance = f.maximum(wall.capacitance, 0.0)
        self.per_volt = 1 / wall.potential
        self.grading = f.where(abs(wall.grading - 1) < 1e-6, 1 - 1e-6, wall.grading)  # the integral has a pole at 1
        self.volts = wall.potential / (1 - self.grading)

    def charge(self, v: Num) -> tuple[Num, Num]:
        depth = 1 - v * self.per_volt
        capacitance = self.capacitance * f.exp_within_range(-self.grading * f.log_within_range(depth))
        return (self.capacitance - capacitance * depth) * self.volts, capacitance
