"""Refuses a transient whose sources or lines alone would need more steps than a draw may take, or finer ones."""

import itertools
import math
from collections.abc import Iterator

from rlx_mc.analyses.transient.settings import MAX_SOLVES
from rlx_mc.circuit.circuit import Circuit
from rlx_mc.devices import Part
from rlx_mc.devices.port import port_at_start
from rlx_mc.devices.sources.waveforms import TIME_RESOLUTION, WAVEFORMS
from rlx_mc.errors import InputError
from rlx_mc.netlist.expressions.terms import nominal
from rlx_mc.netlist.numbers import engineering

_FINEST_PULSE = 100 * TIME_RESOLUTION
_STEPS_A_PULSE = 12  # four breakpoints, and three steps from each


def check_sources(circuit: Circuit, step: float, stop: float) -> None:
    for part in circuit.parts.values():
        remedy = "shorten the .tran, or check this part's times. In SPICE, M is milli and F is femto"
        check_step_count(part, _fewest_steps(part, step, stop), remedy)
        for time, length in _pulses(part, step, stop):
            if 0 < length < _FINEST_PULSE * time and time < stop:
                raise InputError(
                    f"{part.name} has a pulse of {engineering(length)}s at {engineering(time)}s, and one under "
                    f"{_FINEST_PULSE:g} of its time cannot be resolved; widen the pulse, or shorten the .tran",
                    part.place,
                )


def check_step_count(part: Part, steps: float, remedy: str) -> None:
    if steps > MAX_SOLVES:
        message = f"{part.name} would make {steps:.3g} time steps, and the limit is {MAX_SOLVES:,}; {remedy}"
        raise InputError(message, part.place)


def _pulses(part: Part, step: float, stop: float) -> Iterator[tuple[float, float]]:
    """The latest time and the length of each kind of pulse, or of gap between two."""
    given = part.parameters
    waveform = part.parameters.get("waveform")
    arguments = [*map(nominal, given["arguments"])] if waveform else []
    end = stop * (1 - TIME_RESOLUTION)
    if waveform == "pulse" and len(arguments) > 5:
        delay, rise, fall, width, period, cycles = [*arguments, 0.0, 0.0][2:8]
        length = (rise or step) + width + (fall or step)
        yield min(delay + period * (cycles or math.inf), max(end, delay)) if period > 0 else delay, length
    if waveform == "pwl":
        points = zip(arguments[::2], arguments[1::2], strict=True)
        edges = [(a[0], b[0], b[1] - a[1]) for a, b in itertools.pairwise(points) if a[1] != b[1]]
        for (begin, _, one), (_, finish, other) in itertools.pairwise(edges):
            if one * other < 0:
                yield end if "r" in given else begin + nominal(given.get("td", 0.0)), finish - begin


def _fewest_steps(part: Part, step: float, stop: float) -> float:
    given = part.parameters
    waveform = part.parameters.get("waveform")
    if "far p" in part.nodes:  # no step is longer than a line
        return stop / nominal(given["td"])
    if delays := [nominal(seconds) for _, seconds in given["value"][-1]] if "value" in given else []:
        return stop / max(min(delays), 1e-300)
    arguments = [*map(nominal, given["arguments"])] if waveform else []
    if waveform == "pulse":
        delay, _, _, _, period, cycles = [*arguments, *[0.0] * 6][2:8]
        return _STEPS_A_PULSE * min((stop - delay) / period, cycles or stop / period) if period > 0 else 0.0
    if waveform == "pwl":
        period = arguments[-2] - nominal(given["r"]) if "r" in given else 0.0
        return stop / period if period > 0 else 0.0
    if not waveform:
        return 0.0
    port = port_at_start(step, stop)
    WAVEFORMS[waveform][0](port, 0.0, arguments)
    return max([stop / limit for limit in port.step_limits], default=0.0)
