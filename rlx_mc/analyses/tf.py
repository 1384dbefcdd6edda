"""The small-signal transfer function at DC, with the impedances at its two ends."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlx_mc.analyses.adjoint import Adjoint, SignalPath, Terminals
from rlx_mc.analyses.analysis import Analysis, Recording
from rlx_mc.analyses.measuring.records import signal_of
from rlx_mc.analyses.outputs import Axis, Outputs
from rlx_mc.analyses.phase import Draw
from rlx_mc.analyses.points import Points
from rlx_mc.circuit.circuit import Circuit
from rlx_mc.circuit.network import Network
from rlx_mc.jit import Array, Cell, Num
from rlx_mc.netlist.fields import Fields

_UNITS = {"transfer_function": "", "output_impedance": "Ω", "input_impedance": "Ω"}
_NEARLY_DC = Axis("tf", "frequency", "Hz", np.array([1e-20]))  # at 0, a node with only capacitors would be singular


class Tf(Analysis):
    """A .tf card."""

    needs_bias = True
    shows_nodes = False

    def __init__(self, fields: Fields, circuit: Circuit, outputs: Outputs) -> None:
        super().__init__(fields, circuit, outputs)
        self.path = SignalPath(fields)

    def bind(self, network: Network, others: Mapping[str, Analysis]) -> None:
        self._output, self._input = self.path.terminals(network)
        self._rows = {name: self.outputs.add_scalar(name, unit, "tf") for name, unit in _UNITS.items()}

    def trace(self, draw: Draw, bias: Array | None, recording: Recording) -> None:
        assert bias
        gain, *impedances = cells = [Cell(0.0) for _ in self._rows]
        for end, impedance in zip((self._output, self._input), impedances, strict=True):

            def take(_: Num, transfer: Any, end: Terminals = end, impedance: Cell = impedance) -> None:
                impedance.value = end.impedance(transfer)
                if end is self._output:
                    gain.value = self._input.of(transfer).real

            draw.driver.run(Adjoint(draw, bias, Points(draw, _NEARLY_DC), end, take))
        for (name, row), cell in zip(self._rows.items(), cells, strict=True):
            draw.measured[signal_of(name).function] = draw.results[row] = cell.value
