"""Estimates a step's local truncation error from divided differences, in units of each quantity's tolerance."""

from typing import NamedTuple

from rlx_mc.analyses.transient.trajectory import Spacing, Trajectory
from rlx_mc.jit import Cell, Num
from rlx_mc.jit import functions as f

_NOTICEABLE = 0.02  # tolerances; a smaller error that changes its sign is no ringing
_STEEPEST_DIP = 8.0  # tolerances; a dip is a reason for a shorter step, and never a jump


class ThresholdCrossing(NamedTuple):
    """The thresholds that a step has crossed. `first` and `last` are shares of the step."""

    has_happened: Num
    first: Num
    last: Num
    begins_to_slide: Num


class StepErrors:
    """The worst errors of one step, over the quantities that are added. At 1, an error is as large as is allowed.

    `truncation` is that of the integration formula. `unseen` is how far some unknown may have strayed between the two
    points, and grows as the square of the step. `rings` says that some error changes its sign at every step.
    `in_states` and `in_results` are the parts of `truncation` in what holds charge, and in what is recorded.
    """

    def __init__(self, spacing: Spacing, is_euler: Num, error_weight: Num, crossing: ThresholdCrossing) -> None:
        self._spacing = spacing
        self._is_euler = is_euler
        self.crossing = crossing
        # Across a threshold nothing need be smooth, so the whole miss of the prediction counts.
        miss = spacing.one * spacing.two * spacing.three / 2
        self._weight = f.where(is_euler, spacing.one * spacing.two, f.where(crossing.has_happened, miss, error_weight))
        self.truncation = Cell(0.0, temporary=True)
        self.unseen = Cell(0.0, temporary=True)
        self.in_states = Cell(0.0, temporary=True)
        self.in_results = Cell(0.0, temporary=True)
        self.rings = Cell(False, temporary=True)

    def add_truncation(self, past: Trajectory, k: Num, value: Num, tolerance: Num) -> Num:
        """Adds and returns the local truncation error of quantity `k`, in units of `tolerance`."""
        _, second, third = past.differences(k, value, self._spacing)
        error = abs(f.where(self._is_euler, second, third) * self._weight) * (1 / tolerance)
        self.rings.value |= past.alternates(k, third) & (error > _NOTICEABLE)
        self.truncation.value = f.maximum(self.truncation.value, error)
        return error

    def add_dip(self, past: Trajectory, k: Num, value: Num, noise: Num) -> None:
        """Adds an error if a threshold function turns round near zero within the step, where it could graze unseen."""
        first, second, _ = past.differences(k, value, self._spacing)
        lead = f.maximum(abs(second) * self._spacing.one - abs(first), 0.0)
        room = 2 * abs(second) * (f.minimum(abs(value), abs(past.last[k])) + noise) + 1e-300
        error = f.where((second * value > 0) & (value * past.last[k] > 0), lead * lead / room, 0.0)
        self.truncation.value = f.maximum(self.truncation.value, f.minimum(error, _STEEPEST_DIP))

    def add_sag(self, past: Trajectory, k: Num, value: Num, tolerance: Num) -> None:
        """Adds the distance from the chord, which is all that a monotonic part can hide between two points."""
        second = past.differences(k, value, self._spacing)[1]
        step = self._spacing.one
        self.unseen.value = f.maximum(self.unseen.value, abs(second) * (step * step / 4) * (1 / tolerance))

    def add_movement(self, past: Trajectory, k: Num, value: Num, tolerance: Num) -> None:
        """Adds the whole change, within which an arbitrary function could hide a pulse."""
        moved = (value - past.last[k]) * (1 / tolerance)
        self.unseen.value = f.maximum(self.unseen.value, moved * moved)
