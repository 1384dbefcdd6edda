"""The integration formulas (backward Euler, trapezoidal and second-order Gear), and the charges' history."""

from collections.abc import Sequence
from typing import NamedTuple

from rlx_mc.jit import Array, Num, each
from rlx_mc.jit import functions as f


class IntegrationRule(NamedTuple):
    """One step's formula: dq/dt = gain·(q - q₀) - rate_weight·(last dq/dt) - slope_weight·(last Δq/Δt).

    A second-order step's local truncation error is `error_weight` times the solution's third divided difference.
    """

    inverse_step: Num
    gain: Num
    rate_weight: Num
    slope_weight: Num
    error_weight: Num

    @staticmethod
    def chosen(step: Num, last_step: Num, is_euler: Num, is_gear: Num) -> "IntegrationRule":
        """The weights of backward Euler, else of second-order Gear, else of the trapezoidal rule."""
        inverse = 1 / step
        both = step + last_step
        slope_weight = f.where(is_gear & f.not_(is_euler), step / both, 0.0)
        rate_weight = f.where(is_euler | is_gear, 0.0, 1.0)
        error = step * step * f.where(is_gear, both * both / (both + step), step / 2)
        return IntegrationRule(inverse, (1 + rate_weight + slope_weight) * inverse, rate_weight, slope_weight, error)


class Charges:
    """The charges of the last accepted point, counted from any datum. Only `rows` have any."""

    def __init__(self, initial: Array, rows: Sequence[int]) -> None:
        self._rows = rows
        self._charge = initial
        self._rate = Array(initial.size, 0.0)
        self._slope = Array(initial.size, 0.0)

    def rate(self, rule: IntegrationRule, row: Num, charge: Num) -> Num:
        past = rule.rate_weight * self._rate[row] + rule.slope_weight * self._slope[row]
        return rule.gain * (charge - self._charge[row]) - past

    def add_rates(self, rule: IntegrationRule, charges: Array, currents: Array) -> None:
        for (row,) in each(self._rows):
            currents[row] += self.rate(rule, row, charges[row])

    def accept(self, rule: IntegrationRule, charges: Array, rebased: Array) -> None:
        """Moves on to the new `charges`. `rebased` are the same, counted from the datum of the next step."""
        for (row,) in each(self._rows):
            self._rate[row] = self.rate(rule, row, charges[row])
            self._slope[row] = (charges[row] - self._charge[row]) * rule.inverse_step
            self._charge[row] = rebased[row]

    def inject(self, charges: Array) -> None:
        """Adds `charges`, which flow in during the next step."""
        for (row,) in each(self._rows):
            self._charge[row] += charges[row]
