"""The recent past of a delay's signals, at each draw's own time points."""

import math
from collections.abc import Sequence

from rlx_mc.jit import Array, Cell, Num, Table, span
from rlx_mc.jit import functions as f

CAPACITY = 4096  # time points within one delay; a power of two
_STRIDE = 3  # points of the past that one step may pass, so that it cannot miss a pulse
_MIN_POINTS = 32  # within a delay, for a wave that is too rough
_ROUGHNESS = 2e-3  # the interpolation error that is allowed, against the wave's own movement
_ROUNDING = 1e-12


class History:
    """A ring buffer of past points for each of `rows` parts. A point is a time and `width` signals.

    Interpolation damps a wave that has few points. If one `may_grow`, it is resolved however far below the tolerances.
    """

    def __init__(self, rows: int, width: int, may_grow: bool) -> None:
        self._counts = Array(rows, 0.0)
        self._may_grow = may_grow
        self._times, *self._signals = (Array(rows * CAPACITY, indexed=True) for _ in range(width + 1))

    def start(self, row: Num, signals: Sequence[Num]) -> None:
        self._counts[row] = 0.0
        self.add(row, 0.0, signals)

    def add(self, row: Num, time: Num, signals: Sequence[Num]) -> None:
        place = _place(row, f.to_int(self._counts[row]))
        for array, value in zip((self._times, *self._signals), (time, *signals), strict=True):
            array[place] = value
        self._counts[row] += 1

    def at(self, row: Num, now: Num, delay: Num) -> tuple[list[Num], Num]:
        """The signals `delay` ago, or NaN if the ring has lost that; and the longest step that is safe from there."""
        time = now - delay
        newest = f.maximum(f.to_int(self._counts[row]) - 1, 0)
        oldest = f.maximum(newest - (CAPACITY - 1), 0)
        last = Cell(oldest, temporary=True)  # a binary search for the last point that is not after `time`
        strides = Table([CAPACITY >> k for k in range(1, CAPACITY.bit_length())])
        for k in span(0, CAPACITY.bit_length() - 1, keep_rolled=True):
            further = f.minimum(last.value + strides[k], newest)
            last.value = f.where(self._times[_place(row, further)] <= time, further, last.value)
        places = [_place(row, f.clamp(last.value + k, oldest, newest)) for k in (-1, 0, 1, 2, _STRIDE)]
        *times, ahead = (self._times[place] for place in places)
        is_lost = (oldest > 0) & (time < times[1])
        found = [_between(time, times, [array[place] for place in places[:4]]) for array in self._signals]
        reach = f.where(last.value + _STRIDE > newest, math.inf, ahead - time)
        for _, resolving in found if self._may_grow else ():
            reach = f.minimum(reach, f.maximum(resolving, delay / _MIN_POINTS))
        return [f.where(is_lost, math.nan, signal) for signal, _ in found], reach


def _place(row: Num, point: Num) -> Num:
    return row * CAPACITY + (point & (CAPACITY - 1))


def _between(time: Num, times: Sequence[Num], values: Sequence[Num]) -> tuple[Num, Num]:
    """Interpolates between the middle two of four points, with the curvature of the straighter side (ENO).

    Also returns the spacing at which the two sides would agree well, against how far the signal moves.
    """
    slopes = [(values[k + 1] - values[k]) / f.maximum(times[k + 1] - times[k], 1e-30) for k in range(3)]
    left, right = ((slopes[k + 1] - slopes[k]) / f.maximum(times[k + 2] - times[k], 1e-30) for k in range(2))
    bend = f.where(left * right > 0, f.where(abs(left) < abs(right), left, right), 0.0)
    time = f.clamp(time, times[1], times[2])
    movement = abs(values[1] - values[0]) + abs(values[2] - values[1]) + abs(values[3] - values[2])
    resolving = f.sqrt((_ROUGHNESS * movement + _ROUNDING * (abs(values[1]) + 0.1)) / (abs(left - right) + 1e-300))
    return values[1] + (time - times[1]) * (slopes[1] + bend * (time - times[2])), resolving
