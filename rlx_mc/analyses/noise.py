"""The noise analysis: every part's noise, carried to one output and back to the input."""

from collections.abc import Mapping
from typing import Any, ClassVar

from rlx_mc.analyses.adjoint import Adjoint, Path
from rlx_mc.analyses.analysis import Analysis, Recording
from rlx_mc.analyses.outputs import Axis, Outputs
from rlx_mc.analyses.phase import Draw
from rlx_mc.analyses.probes import Probe
from rlx_mc.analyses.recorder import Gait
from rlx_mc.analyses.small_signal import read_frequencies
from rlx_mc.analyses.solution import Solution
from rlx_mc.circuit.circuit import Circuit
from rlx_mc.circuit.network import Network
from rlx_mc.errors import InputError
from rlx_mc.jit import Array, Cell, Num, is_zero
from rlx_mc.jit import functions as f
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.terms import Signal, Term

_OUTPUT, _INPUT = Signal("onoise"), Signal("inoise")


class _Spectrum(Solution):
    def __init__(self, draw: Draw, bias: Array, values: dict[str, Num]) -> None:
        super().__init__(draw.equations, bias, draw.conditions)
        self._values = values

    def variable(self, name: str) -> Num:
        return self._values.get(name, 0.0)


class Noise(Analysis):
    needs_bias = True
    shows_nodes = False
    names: ClassVar[Mapping[str, Term]] = {
        "onoise": _OUTPUT,
        "inoise": _INPUT,
        "onoise_spectrum": _OUTPUT,
        "inoise_spectrum": _INPUT,
    }

    def __init__(self, fields: Fields, circuit: Circuit, outputs: Outputs) -> None:
        super().__init__(fields, circuit, outputs)
        self._path = Path(fields)
        # PSpice and HSPICE take the frequencies of the AC sweep. The last number only spaces out a listing.
        self._own = None if fields.at_value() or not fields.rest else read_frequencies(fields)
        if fields.at_value():
            fields.value()

    def bind(self, network: Network, others: Mapping[str, Analysis]) -> None:
        if self._own is None and "ac" not in others:
            raise InputError(".noise needs frequencies: its own, like `dec 20 10 1meg`, or an .ac card's", self.place)
        self.axis = Axis("noise", "frequency", "Hz", others["ac"].axis.points if self._own is None else self._own)
        self._output, self._input = self._path.terminals(network)
        self.units = {"onoise": "VA"[self._output.is_current], "inoise": "AV"[self._input.is_current]}
        for name, unit in self.units.items():
            self.follow(Probe(name, self.names[name], f"{unit}/√Hz", self.place))

    def trace(self, draw: Draw, bias: Array | None, recording: Recording) -> None:
        assert bias
        hertz = self.axis.points.tolist()
        recorder = recording(hertz[0], Gait.IN_STEP)

        def take(hertz: Num, transfer: Any) -> None:
            power = Cell(0.0, transient=True)
            for part in draw.equations.load(bias, draw.conditions._replace(limits=False)):
                for a, b, white, flicker, exponent in part.port.noises:
                    density = white if is_zero(flicker) else white + flicker * f.power(hertz, -exponent)
                    gain = transfer[part.index(a)] - transfer[part.index(b)]
                    power.value += gain.squared_magnitude() * (density * part.multiplier)
            output = f.sqrt(power.value)
            values = {"onoise": output, "inoise": output / abs(self._input.of(transfer)), "frequency": hertz}
            recorder.add(hertz, _Spectrum(draw, bias, values))

        phase = Adjoint(draw, bias, hertz, self._output, take)
        phase.watched = range(draw.equations.network.size)  # noise enters everywhere
        draw.driver.run(phase)
