"""Threshold events. A part declares functions whose sign changes where it switches, and steps land on their zeros."""

import math

from rlx_mc.analyses.transient.settings import TransientSettings
from rlx_mc.analyses.transient.trajectory import Spacing, Trajectory
from rlx_mc.analyses.transient.truncation import StepErrors, ThresholdCrossing
from rlx_mc.circuit.equations import Equations
from rlx_mc.devices.expressions.thresholds import LINEAR_REGION
from rlx_mc.devices.port import Conditions
from rlx_mc.jit import Array, Cell, Num, span
from rlx_mc.jit import functions as f

_DISTANCE_SHARE = 0.05  # a threshold function may err by this much of its distance from zero


class Events:
    """Locates the zeros of the threshold functions. `values` are those at the latest iterate.

    A function that has stayed within its tolerance of zero since it last changed sign is noise or chatter, and makes
    no events.
    """

    def __init__(self, equations: Equations, x: Array, conditions: Conditions, settings: TransientSettings) -> None:
        self._equations = equations
        self._settings = settings
        self._count = equations.network.threshold_count
        self.values = Array(self._count)
        equations.thresholds(x, conditions, self.values, Array(self._count))
        self.trajectory = Trajectory(self.values, self._count)
        self._excursion = Array(self._count, 0.0)

    def update(self, x: Array, conditions: Conditions, loaded: Array, noise: Num) -> Num:
        """Evaluates the functions at `x`. Returns whether each is about where it was `loaded`, on the same side."""
        self.values, self._floor, self._noise, gradient_norm = (Array(self._count) for _ in range(4))
        self._begins_to_slide = self._equations.thresholds(x, conditions, self.values, gradient_norm)
        agrees = Cell(True, temporary=True)
        settings = self._settings
        for k in span(0, self._count):
            old = loaded[k]
            new = self.values[k]
            self._noise[k] = (settings.volts * noise) * gradient_norm[k]
            self._floor[k] = settings.relative * self.trajectory.swing(k, new) + self._noise[k]
            has_flipped = (old * new <= 0) & (abs(new - old) > (2 * LINEAR_REGION * noise) * gradient_norm[k])
            agrees.value &= f.not_(has_flipped | (abs(new - old) > self._tolerance(k)))
        return agrees.value

    def _tolerance(self, k: Num) -> Num:
        distance = f.minimum(abs(self.values[k]), abs(self.trajectory.last[k]))
        return _DISTANCE_SHARE * distance + self._floor[k] + 1e-30

    def crossing(self) -> ThresholdCrossing:
        """The thresholds that the step has crossed, located by linear interpolation."""
        first = Cell(2.0, temporary=True)
        last = Cell(-1.0, temporary=True)
        for k in span(0, self._count):
            old = self.trajectory.last[k]
            new = self.values[k]
            is_crossed = (old * new <= 0) & (f.maximum(self._excursion[k], abs(new)) > self._floor[k])
            share = old / (old - new)
            first.value = f.where(is_crossed, f.minimum(first.value, share), first.value)
            last.value = f.where(is_crossed, f.maximum(last.value, share), last.value)
        if not self._count:
            return ThresholdCrossing(False, 0.0, 0.0, False)
        return ThresholdCrossing(last.value >= 0, first.value, last.value, self._begins_to_slide)

    def add_errors(self, errors: StepErrors) -> None:
        """Adds errors that keep the steps short enough for each function's parabola to show whether it reaches zero."""
        for k in span(0, self._count):
            errors.add_truncation(self.trajectory, k, self.values[k], self._tolerance(k))
            errors.add_dip(self.trajectory, k, self.values[k], self._noise[k])

    def accept(self) -> None:
        """Records how far each function has been from zero. Call it before the trajectory takes the point."""
        for k in span(0, self._count):
            old = self.trajectory.last[k]
            new = self.values[k]
            self._excursion[k] = f.where(old * new > 0, f.maximum(self._excursion[k], abs(new)), abs(new))

    def time_to_next(self, spacing: Spacing) -> Num:
        """The time from the last point until some function's parabola passes zero; infinite if not in this step."""
        past = self.trajectory
        soonest = Cell(math.inf, temporary=True)
        for k in span(0, self._count):
            # distance + slope·t + bend·t², turned so that the distance is positive
            side = f.where(past.last[k] < 0, -1.0, 1.0)
            distance = abs(past.last[k])
            bend = side * past.second[k]
            slope = side * past.first[k] + (spacing.two - spacing.one) * bend
            discriminant = slope * slope - 4 * bend * distance
            root = 2 * distance / (f.sqrt(f.maximum(discriminant, 0.0)) - slope)
            is_met = (discriminant >= 0) & (root > 0) & (root < spacing.one)
            counts = f.maximum(self._excursion[k], distance) > self._floor[k]
            soonest.value = f.where(is_met & counts, f.minimum(soonest.value, root), soonest.value)
        return soonest.value if self._count else math.inf
