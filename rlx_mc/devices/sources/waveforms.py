"""The time functions of independent sources. Each returns its value, and declares its next breakpoint."""

import math
from collections.abc import Callable, Sequence

from rlx_mc.devices.port import Port
from rlx_mc.jit import Cell, Num, Table, is_constant, is_zero, span
from rlx_mc.jit import functions as f
from rlx_mc.netlist.expressions.builtins import table

Waveform = Callable[[Port, Num, Sequence[Num]], Num]

POINTS_A_CYCLE = 20  # at least, so that no step can jump over a whole swing
TIME_RESOLUTION = 1e-13  # of the time itself; double-float numbers are no finer
_LONG_LIST = 16  # points; longer lists are searched, not written out


def _padded(arguments: Sequence[Num], *defaults: Num) -> list[Num]:
    """`arguments`, with the default for each that is zero or left out."""
    given = [*arguments, *[0.0] * len(defaults)]
    return [default if is_zero(value) else value for value, default in zip(given, defaults, strict=False)]


def _soon(time: Num) -> Num:
    """A time just past `time`, so that a breakpoint that was reached to within rounding counts as passed."""
    return time * (1 + TIME_RESOLUTION) + 1e-30


def first_after(time: Num, breakpoints: Sequence[Num]) -> Num:
    """The first of the rising `breakpoints` that lies after `time`."""
    first = math.inf
    for later in reversed(breakpoints):
        first = f.where(later > _soon(time), later, first)
    return first


def pulse(net: Port, time: Num, arguments: Sequence[Num]) -> Num:
    step = net.conditions.step
    forever = 1e30
    low, high, delay, rise, fall, width, period, cycles = _padded(arguments, 0, 0, 0, step, step, 0, forever, forever)
    width = width if len(arguments) > 5 else forever
    cycle = f.clamp(f.floor((_soon(time) - delay) / period), 0.0, cycles - 1)
    start = delay + cycle * period
    following = start + period
    if len(arguments) > 7:  # the period cuts the last pulse short, as it does the others
        is_over = following <= _soon(time)
        following = f.where(is_over, math.inf, following)
        high = f.where(is_over, low, high)
    breakpoints = [start, start + rise, start + rise + width, start + rise + width + fall]
    net.breakpoint(f.minimum(first_after(time, breakpoints), following))
    level = f.clamp((time - start) * (1 / rise), 0.0, 1.0) - f.clamp((time - breakpoints[2]) * (1 / fall), 0.0, 1.0)
    return low + (high - low) * level


def sine(net: Port, time: Num, arguments: Sequence[Num]) -> Num:
    offset, amplitude, hertz, delay, damping, degrees, cycles = _padded(
        arguments, 0, 0, 1 / net.conditions.stop, 0, 0, 0, 0
    )
    age = f.maximum(time - delay, 0.0)
    breakpoints = [] if is_zero(delay) else [delay]
    if not is_zero(cycles):
        age = f.minimum(age, cycles / hertz)
        breakpoints.append(delay + cycles / hertz)
    if breakpoints:
        net.breakpoint(first_after(time, breakpoints))
    if not is_zero(amplitude):
        net.limit_step(1 / (POINTS_A_CYCLE * abs(hertz)))
    return offset + amplitude * f.exp(-damping * age) * f.sin(2 * math.pi * hertz * age + degrees * (math.pi / 180))


def exponential(net: Port, time: Num, arguments: Sequence[Num]) -> Num:
    step = net.conditions.step
    low, high, start = _padded(arguments, 0, 0, 0)
    _, _, _, rise, end, fall = _padded(arguments, 0, 0, 0, step, start + step, step)
    net.breakpoint(first_after(time, [start, end]))
    return low + (high - low) * (
        f.exp(-f.maximum(time - end, 0.0) / fall) - f.exp(-f.maximum(time - start, 0.0) / rise)
    )


def frequency_modulated(net: Port, time: Num, arguments: Sequence[Num]) -> Num:
    slowest = 1 / net.conditions.stop
    offset, amplitude, carrier, index, signal, carrier_degrees, signal_degrees = _padded(
        arguments, 0, 0, slowest, 0, slowest, 0, 0
    )
    net.limit_step(1 / (POINTS_A_CYCLE * (abs(carrier) + abs(index * signal))))
    deviation = index * f.sin(2 * math.pi * signal * time + signal_degrees * (math.pi / 180))
    return offset + amplitude * f.sin(2 * math.pi * carrier * time + carrier_degrees * (math.pi / 180) + deviation)


def piecewise_linear(net: Port, time: Num, points: Sequence[Num], delay: Num = 0.0, repeat: Num = None) -> Num:
    """The PWL waveform. After its last point it runs again from the time `repeat`, if there is one."""
    shift = delay
    if repeat is not None:
        period = points[-2] - repeat
        shift = delay + period * f.maximum(f.floor((_soon(time) - delay - repeat) / period), 0.0)
    level, breakpoint = _on_polyline(time - shift, _soon(time) - shift, points)
    net.breakpoint(breakpoint + shift)
    return level


def _on_polyline(time: Num, soon: Num, points: Sequence[Num]) -> tuple[Num, Num]:
    """The value at `time`, and the first breakpoint after `soon`."""
    times = points[::2]
    values = points[1::2]
    if len(times) <= _LONG_LIST or not all(map(is_constant, points)) or is_constant(time):
        return table(time, *points), first_after(soon, times)
    # A binary search for the last point that has passed. Padding keeps every index inside the tables.
    size = 2 ** len(times).bit_length()
    at = Table([-1e30, *times, *[1e30] * size])
    level = Table([values[0], *values, *[values[-1]] * size])
    strides = Table([size >> k for k in range(1, size.bit_length())])
    last = Cell(0, temporary=True)
    for k in span(0, size.bit_length() - 1, keep_rolled=True):
        further = last.value + strides[k]
        last.value = f.where(at[further] <= soon, further, last.value)
    left = last.value
    right = last.value + 1
    share = f.maximum(time - at[left], 0.0) / (at[right] - at[left])
    return level[left] + (level[right] - level[left]) * share, at[right]


# name: (function, how many arguments it may have)
WAVEFORMS: dict[str, tuple[Waveform, range]] = {
    "pulse": (pulse, range(2, 9)),
    "sin": (sine, range(2, 8)),
    "sine": (sine, range(2, 8)),
    "exp": (exponential, range(2, 7)),
    "sffm": (frequency_modulated, range(2, 8)),
    "pwl": (piecewise_linear, range(2, 10**7, 2)),
}
