"""The AC sweep."""

from typing import Any

from rlx_mc.analyses.analysis import Analysis, Recording
from rlx_mc.analyses.outputs import Axis, Outputs
from rlx_mc.analyses.phase import Draw
from rlx_mc.analyses.probes import unknowns_read
from rlx_mc.analyses.recorder import Gait, Recorder
from rlx_mc.analyses.small_signal import FrequencySweep, Phasors, read_frequencies
from rlx_mc.circuit.circuit import Circuit
from rlx_mc.circuit.equations import Loaded
from rlx_mc.devices.port import AC_IMAG, AC_REAL
from rlx_mc.jit import Array, ComplexArray, Num
from rlx_mc.jit.dual import slopes
from rlx_mc.netlist.fields import Fields


class Ac(Analysis):
    needs_bias = True
    in_decibels = True

    def __init__(self, fields: Fields, circuit: Circuit, outputs: Outputs) -> None:
        super().__init__(fields, circuit, outputs)
        self.axis = Axis("ac", "frequency", "Hz", read_frequencies(fields))

    def trace(self, draw: Draw, bias: Array | None, recording: Recording) -> None:
        assert bias
        hertz = self.axis.points.tolist()
        draw.driver.run(_AcSweep(draw, bias, hertz, recording(hertz[0], Gait.IN_STEP)))


class _AcSweep(FrequencySweep):
    title = "AC sweep"

    def __init__(self, draw: Draw, bias: Array, hertz: list[float], recorder: Recorder) -> None:
        network, self.recorder = draw.equations.network, recorder
        self.rhs = ComplexArray(network.size + 1, 0.0)
        super().__init__(draw, bias, draw.conditions, hertz)
        self.watched = unknowns_read(self.recorder.terms, network)

    def linearised(self, part: Loaded) -> None:
        part.add_flows(self.rhs.real, lambda flow: -slopes(flow.current).get(AC_REAL, 0.0))
        part.add_flows(self.rhs.imag, lambda flow: -slopes(flow.current).get(AC_IMAG, 0.0))

    def take(self, hertz: Num, solution: Any) -> None:
        self.recorder.add(hertz, Phasors(self.draw, self.bias, self.conditions, solution, hertz))
