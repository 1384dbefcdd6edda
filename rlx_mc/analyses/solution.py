"""The value of a probe at one solution of the circuit."""

from collections.abc import Callable, Mapping
from typing import Any

from rlx_mc.analyses.measuring import device_outputs
from rlx_mc.analyses.measuring.phasors import takes_phasors
from rlx_mc.circuit.equations import Equations, LoadedPart
from rlx_mc.devices.base import current_of
from rlx_mc.devices.port import Conditions, Flow
from rlx_mc.jit import Array, Complex, Num, primal
from rlx_mc.jit import functions as f
from rlx_mc.netlist.expressions.builtins import quotient
from rlx_mc.netlist.expressions.syntax import OUTPUT
from rlx_mc.netlist.expressions.terms import Call, Signal, Term
from rlx_mc.netlist.scope import GROUND


def _magnitude(value: Num) -> Num:
    return abs(value) if isinstance(value, Complex) else value


def real_value(equations: Equations, term: Term, read: Callable[[Signal], Num]) -> Num:
    """This draw's value of `term`, or its magnitude if that is a phasor."""
    done: dict[Any, Num] = {}

    def evaluate(term: Any) -> Num:
        if isinstance(term, Call | Signal) and term not in done:
            if isinstance(term, Signal):
                done[term] = read(term)
            else:
                arguments = [evaluate(argument) for argument in term.arguments]
                function = f.divide if term.function is quotient else term.function  # a result may be missing
                done[term] = function(*(arguments if takes_phasors(term.function) else map(_magnitude, arguments)))
        return done[term] if isinstance(term, Call | Signal) else term

    return _magnitude(evaluate(equations.value(term)))


class Solution:
    """Reads signals at a real solution `x`. Analyses in which charge moves extend `current`."""

    def __init__(self, equations: Equations, x: Array, conditions: Conditions) -> None:
        self.equations = equations
        self.x = x
        self.conditions = conditions
        self._for_outputs: dict[str, LoadedPart] = {}  # a transistor is slow to trace, and has many outputs

    def unknown(self, index: Num) -> Num:
        return self.x[index]

    def current(self, part: LoadedPart, flow: Flow, key: object) -> Num:
        """The whole current of `flow`. `key` tells it from every other flow of the circuit."""
        return primal(flow.current)

    def variable(self, name: str) -> Num:
        return self.conditions.time if name == "time" and self.conditions.time is not None else 0.0

    def value(self, term: Term, measured: Mapping[str, Num]) -> Num:
        def read(signal: Signal) -> Num:
            if signal.names:
                return self._quantity(signal.function, *signal.names)
            return measured[signal.function] if signal.function in measured else self.variable(signal.function)

        return real_value(self.equations, term, read)

    def _quantity(self, function: str, name: str, other: str = GROUND) -> Num:
        network = self.equations.network
        if function == "v":
            return self._voltage(name) - self._voltage(other)
        if function.startswith(OUTPUT):
            if name not in self._for_outputs:
                self._for_outputs[name] = self.equations.load_part(name, self.x, self.conditions)
            return device_outputs.value(self._for_outputs[name], function[1:])
        part = network.circuit.parts[name]
        if (
            function == "i"
            and part.parameters["m"] == 1
            and part.device.is_source
            and current_of(name) in network.index
        ):
            return self.unknown(network.index[current_of(name)])
        loaded = self.equations.load_part(name, self.x, self.conditions)

        def into(terminal: str) -> Num:
            flows = [(k, flow) for k, flow in enumerate(loaded.port.flows) if terminal in flow[:2]]
            signed = [self.current(loaded, flow, (name, k)) * (1 if flow.a == terminal else -1) for k, flow in flows]
            return sum(signed, 0.0) * loaded.multiplier

        if function == "p":
            return sum((self._voltage(part.nodes[t]) * into(t) for t in part.device.terminals if t in part.nodes), 0.0)
        return into(function[1:] or part.device.terminals[0])

    def _voltage(self, node: str) -> Num:
        return 0.0 if node == GROUND else self.unknown(self.equations.network.index[node])
