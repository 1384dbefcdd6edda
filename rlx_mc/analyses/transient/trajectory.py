"""The recent past of some quantities, as the divided differences of Newton's interpolating polynomial."""

from typing import NamedTuple

from rlx_mc.jit import Array, Num, span
from rlx_mc.jit import functions as f


class Spacing(NamedTuple):
    """How far a new point lies from the last accepted point, and from the two before that."""

    one: Num
    two: Num
    three: Num


class Trajectory:
    """The divided differences of the first `count` of `values`, which give the predictor and the error."""

    def __init__(self, values: Array, count: int) -> None:
        self.count = count
        self.last = values.copy()
        self._origin = values.copy()
        self.first, self.second, self._swing = (Array(count, 0.0) for _ in range(3))
        self._turn = Array(count, 0.0)  # the sign of the third difference, doubled if that has just changed

    def predict(self, values: Array, spacing: Spacing) -> None:
        for k in span(0, self.count):
            values[k] = self.last[k] + spacing.one * (self.first[k] + spacing.two * self.second[k])

    def differences(self, k: Num, value: Num, spacing: Spacing) -> tuple[Num, Num, Num]:
        """The first, second and third divided differences that a new point would make."""
        first = (value - self.last[k]) * (1 / spacing.one)
        second = (first - self.first[k]) * (1 / spacing.two)
        return first, second, (second - self.second[k]) * (1 / spacing.three)

    def alternates(self, k: Num, third: Num) -> Num:
        """Whether a new `third` difference changes sign for the second time in a row."""
        return (third * self._turn[k] < 0) & (abs(self._turn[k]) > 1)

    def swing(self, k: Num, value: Num) -> Num:
        """How far quantity `k` has been from its start, with a new `value`."""
        return f.maximum(self._swing[k], abs(value - self._origin[k]))

    def aim_at(self, values: Array, spacing: Spacing) -> None:
        """Sets the first differences to those of the straight line to a point that lies ahead."""
        for k in span(0, self.count):
            self.first[k] = self.differences(k, values[k], spacing)[0]

    def accept(self, values: Array, spacing: Spacing, order: Num, is_jump: Num) -> None:
        """Takes a new point. It keeps only the first `order` differences, since others would span a breakpoint."""
        for k in span(0, self.count):
            value = values[k]
            new = self.differences(k, value, spacing)
            self.last[k] = value
            size = f.where(new[2] * self._turn[k] < 0, 2.0, 1.0)
            turn = f.where(new[2] < 0, -size, size)
            for level, (array, entry) in enumerate(((self.first, new[0]), (self.second, new[1]), (self._turn, turn))):
                array[k] = f.where(order > level, entry, 0.0)
            # The impulse of a jump is as high as its step is short, and says nothing of the quantity's size.
            self._swing[k] = f.where(is_jump, self._swing[k], self.swing(k, value))
