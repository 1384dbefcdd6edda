"""The transient analysis: its card, its start, and the points at which waveforms are reported."""

import numpy as np

from rlx_mc.analyses.analysis import Analysis, Recording
from rlx_mc.analyses.op import solve_operating_point
from rlx_mc.analyses.outputs import Axis, Outputs
from rlx_mc.analyses.phase import Draw
from rlx_mc.analyses.recorder import Gait
from rlx_mc.analyses.step_count import check_step_count
from rlx_mc.analyses.stepping import MAX_SOLVES, Settings, Stepping
from rlx_mc.circuit.circuit import Circuit
from rlx_mc.errors import InputError
from rlx_mc.jit import Array
from rlx_mc.netlist.fields import Fields

MOST_REPORTED = 500  # intervals of a waveform; measures see every point that is solved
_FEWEST_STEPS = 50


class Tran(Analysis):
    def __init__(self, fields: Fields, circuit: Circuit, outputs: Outputs) -> None:
        super().__init__(fields, circuit, outputs)
        times = []
        while fields.at_value():
            times.append(fields.number("a time"))
        if not 1 <= len(times) <= 4:
            raise InputError("expected a step and an end time, then perhaps a start time and a longest step")
        step, stop, self.begin, longest = [*([0.0, *times] if len(times) == 1 else times), 0.0, 0.0][:4]
        if not 0 <= self.begin < stop or step < 0 or longest < 0:
            raise InputError("the end time must be positive, and later than the start time")
        if 0 < longest < stop / MAX_SOLVES:
            raise InputError(f"the longest step makes more than the limit of {MAX_SOLVES:,} steps; raise or remove it")
        self.skips_bias = bool(fields.accept("uic", "skipbp"))
        self._step, self._start = step or stop / 1000, outputs.add_start()
        check_step_count(circuit, self._step, stop)
        intervals = max(round(min((stop - self.begin) / self._step, MOST_REPORTED)), 1)
        self.axis = Axis("tran", "time", "s", np.linspace(self.begin, stop, intervals + 1))
        options = fields.scope.globals.options
        self._settings = Settings(
            stop,
            min(longest or stop, stop / _FEWEST_STEPS),
            is_gear=options.get("method") == "gear",
            relative=min(float(options.get("reltol", 1)), 2e-5),
            volts=min(float(options.get("vntol", 1)), 1e-7),
            amperes=min(1e2 * float(options.get("abstol", 1)), 1e-10),
        )

    def trace(self, draw: Draw, bias: Array | None, recording: Recording) -> Array | None:
        equations = draw.equations
        conditions = draw.conditions._replace(time=0.0, step=self._step, stop=self._settings.stop)
        given = {unknown: equations.value(term) for unknown, term in self.initial.items()}
        dropped, closing = equations.network.dc.loops_through(given)
        held = {
            unknown: value for unknown, value in (dict.fromkeys(closing, 0.0) | given).items() if unknown not in dropped
        }
        start = None if self.skips_bias else solve_operating_point(draw, self._start, conditions, held)
        x = start.copy() if start else equations.vector()
        if self.skips_bias:
            for unknown, value in given.items():
                x[unknown] = value
        recorder = recording(0.0, Gait.WAVEFORM)
        draw.driver.run(Stepping(draw, x, conditions._replace(is_initial=self.skips_bias), self._settings, recorder))
        return start
