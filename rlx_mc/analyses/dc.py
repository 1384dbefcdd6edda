"""The DC sweep of a source, a part's value, a parameter or the temperature, perhaps inside a second one."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx_mc.analyses.analysis import MAX_POINTS, Analysis, Recording
from rlx_mc.analyses.op import OperatingPoint
from rlx_mc.analyses.outputs import Axis, Outputs
from rlx_mc.analyses.phase import Draw, System
from rlx_mc.analyses.probes import Probe
from rlx_mc.analyses.recorder import Gait, Recorder
from rlx_mc.analyses.solution import Solution
from rlx_mc.circuit.circuit import Circuit
from rlx_mc.circuit.knobs import allow_shorts, attach_knob
from rlx_mc.errors import InputError
from rlx_mc.jit import Array, Cell, Num, Table, when
from rlx_mc.jit import functions as f
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.numbers import engineering
from rlx_mc.netlist.terms import Knob

_SPACINGS = ("lin", "dec", "oct", "list")
_UNITS = {"v": "V", "i": "A", "r": "Ω"}


def read_sweep(fields: Fields) -> tuple[str, NDArray[np.float64]]:
    spacing = fields.accept(*_SPACINGS)
    fields.accept("param")
    name = fields.word("what to sweep")
    spacing = spacing or fields.accept("list") or "lin"
    values = [fields.number("a value of the sweep")]
    while fields.at_value() and (spacing == "list" or len(values) < 3):
        values.append(fields.number("a value of the sweep"))
    if spacing == "list":
        return name, np.array(values)
    if len(values) < 3 or values[2] == 0 or (spacing != "lin" and values[0] * values[1] <= 0):
        raise InputError("expected a start, an end and a step that is not 0; a logarithmic sweep cannot reach 0")
    first, last, step = values
    base = 10 if spacing == "dec" else 2
    extent, step = (last - first, abs(step)) if spacing == "lin" else (math.log(last / first, base), 1 / abs(step))
    if abs(extent) / step >= MAX_POINTS:
        raise InputError(f"the sweep has more than the limit of {MAX_POINTS:,} points")
    offsets = math.copysign(step, extent) * np.arange(int(abs(extent) / step + 1e-9) + 1)
    return name, first + offsets if spacing == "lin" else first * base**offsets


class Dc(Analysis):
    def __init__(self, fields: Fields, circuit: Circuit, outputs: Outputs) -> None:
        super().__init__(fields, circuit, outputs)
        name, points = read_sweep(fields)
        unit = "°C" if name == "temp" else _UNITS.get(name[0], "") if name in circuit.parts else ""
        self.axis, self._start = Axis("dc", name, unit, points), outputs.add_start()
        self._settings, self._labels = {name: points}, [""]
        if fields.rest:
            outer, values = read_sweep(fields)
            if len(values) * len(points) > MAX_POINTS or outer == name:
                raise InputError(f"the two sweeps must differ, and have at most {MAX_POINTS:,} points together")
            self._settings = {name: np.tile(points, len(values)), outer: np.repeat(values, len(points))}
            self._labels = [f" at {outer}={engineering(value, 6)}" for value in values]
        self.curves_a_probe, self.is_measurable = len(self._labels), len(self._labels) == 1
        for swept in self._settings:
            attach_knob(circuit, swept, keeps_tolerance=False)
        allow_shorts(circuit, [swept for swept, values in self._settings.items() if not values.all()])

    def follow(self, probe: Probe) -> None:
        """One curve for each value of the outer sweep, in consecutive rows."""
        if probe.name not in self.curves:
            curves = [self.outputs.add_curve(probe.name + label, probe.unit, self.axis) for label in self._labels]
            self.curves[probe.name] = probe.term, curves[0]

    def trace(self, draw: Draw, bias: Array | None, recording: Recording) -> None:
        phase = _DcSweep(draw, self._start, self._settings, recording(float(self.axis.points[0]), Gait.FREE))
        draw.driver.run(phase)
        draw.keep(self._start, phase.first)


class _DcSweep(OperatingPoint):
    """An operating point that, once solved, moves the knobs on and starts again from where it is."""

    title = "DC sweep"
    is_sweep = True

    def __init__(self, draw: Draw, start: int, settings: dict[str, NDArray[np.float64]], recorder: Recorder) -> None:
        super().__init__(draw, start, draw.conditions)
        self._tables = {name: Table(values) for name, values in settings.items()}
        self._count, self._point, self._recorder = len(next(iter(settings.values()))), Cell(0), recorder
        self._inputs, self.first = draw.equations.inputs, self.x.copy()

    def load(self) -> System:
        self._values = {name: table[self._point.value] for name, table in self._tables.items()}

        def knob(knob: Knob) -> Num:
            return self._values[knob.name] if knob.name in self._values else self._inputs.knob(knob)

        self.equations.retune(self._inputs._replace(knob=knob))
        return super().load()

    def advance(self, solution: Any, is_sound: Num) -> None:
        super().advance(solution, is_sound)
        with when(f.not_(self.running.value | self.draw.failed.value)):
            self.finish()
            with when(self._point.value < 1):
                self.first.assign(self.x)
            self._recorder.add(next(iter(self._values.values())), Solution(self.equations, self.x, self.conditions))
            self._point.value += 1
            self.again(self._point.value < self._count)
