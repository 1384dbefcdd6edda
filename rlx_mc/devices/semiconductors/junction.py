"""The pn junction, as diodes and transistors share it."""

import math

from rlx_mc.devices.physics import TemperatureScaling, positive_power
from rlx_mc.jit import Cell, Num, is_zero, primal, when
from rlx_mc.jit import functions as f
from rlx_mc.jit.dual import chain


def exponential(x: Num) -> Num:
    """exp(x), kept clear of overflow and of the slow numbers near underflow."""
    return f.exp_within_range(f.clamp(x, -80.0, 200.0))


class Junction:
    """The current of a pn junction: i = saturation·(exp(v / thermal) - 1)."""

    def __init__(self, saturation: Num, thermal: Num) -> None:
        self.saturation = saturation
        self.thermal = thermal
        self._per_volt = 1 / thermal
        # Where the curve bends most, and a Newton step begins to overshoot.
        self.critical = thermal * f.log_within_range(thermal / (math.sqrt(2) * f.maximum(saturation, 1e-60)))

    def current(self, v: Num) -> Num:
        """The current at `v`. Below -3·thermal, SPICE's cubic takes over from the exponential."""
        if is_zero(self.saturation):
            return 0.0
        x = primal(v) * self._per_volt
        value = Cell(0.0, temporary=True)
        slope = Cell(0.0, temporary=True)
        # Branches, because a junction is on the same side in nearly all draws.
        with when(is_reverse := x < -3):
            inverse = f.divide(1.0, x)
            value.value = -((3 / math.e) ** 3) * inverse * inverse * inverse
            slope.value = -3 * value.value * inverse
        with when(f.not_(is_reverse)):
            value.value = slope.value = f.exp_within_range(f.minimum(x, 200.0))
        current = self.saturation * value.value - self.saturation
        return chain(current, (v, self.saturation * self._per_volt * slope.value))

    def limit(self, new: Num, old: Num) -> Num:
        """Limits a Newton step like SPICE's pnjlim: to the voltage of the current that the tangent predicted."""
        volts = Cell(new, temporary=True)
        with when((new > self.critical) & (new - old > 2 * self.thermal)):
            base = f.maximum(old, f.minimum(self.critical - 4 * self.thermal, 0.0))
            volts.value = base + self.thermal * f.log_within_range(1 + (new - base) * self._per_volt)
        return volts.value


class Avalanche:
    """A reverse current that grows exponentially, and is `current` at -`volts`."""

    def __init__(self, volts: Num, current: Num, thermal: Num) -> None:
        self.volts = volts
        self._junction = Junction(current, thermal)

    def current(self, v: Num) -> Num:
        return -self._junction.saturation * exponential((-self.volts - v) * (1 / self._junction.thermal))

    def limit(self, new: Num, old: Num) -> Num:
        beyond = -self.volts - new
        return new + (beyond - self._junction.limit(beyond, -self.volts - old))


class Depletion:
    """A depletion layer: C = capacitance / (1 - v/potential)^grading, and a straight line from `knee`·potential."""

    def __init__(self, capacitance: Num, potential: Num, grading: Num, knee: Num, scaling: TemperatureScaling) -> None:
        self.potential = scaling.potential(potential)
        self._capacitance = 0.0 if is_zero(capacitance) else capacitance * scaling.capacitance(potential, grading)
        self._grading = f.where(abs(grading - 1) < 1e-6, 1 - 1e-6, grading)  # the integral has a pole at 1
        self._knee = f.minimum(knee, 0.9999) * self.potential

    def charge(self, v: Num) -> Num:
        if is_zero(self._capacitance) or is_zero(self._grading):
            return self._capacitance * v
        curved = f.minimum(primal(v), self._knee)
        beyond = primal(v) - curved
        depth = 1 - curved * (1 / self.potential)
        capacitance = self._capacitance * positive_power(depth, -self._grading)
        rise = beyond * (self._grading / (self.potential - self._knee))
        charge = (self._capacitance - capacitance * depth) * (self.potential / (1 - self._grading))
        return chain(charge + capacitance * beyond * (1 + rise / 2), (v, capacitance * (1 + rise)))


def generation_factor(v: Num, potential: Num, grading: Num) -> Num:
    """The factor by which a depletion layer's generation current grows with the layer's width."""
    depth = 1 - v * (1 / potential)
    return positive_power(depth * depth + 0.005, grading / 2)
