"""Sources whose value is an expression: B, and the nonlinear forms of E, F, G and H."""

from functools import partial
from typing import Any

from rlx_mc.devices.base import COMMON, Device, Parameters, Part, model_parameters, temperature_factor
from rlx_mc.devices.expressions.binding import bind, evaluate
from rlx_mc.devices.expressions.laplace import read_transfer, transformed, write_transformed
from rlx_mc.devices.ngspice.element import Element
from rlx_mc.devices.ngspice.spelling import scaled
from rlx_mc.devices.options import read_options
from rlx_mc.devices.parasitics import load_shunts
from rlx_mc.devices.passives.resistor import resistor_part
from rlx_mc.devices.port import Port
from rlx_mc.errors import InputError
from rlx_mc.jit import Num
from rlx_mc.netlist.expressions import builtins, formulas
from rlx_mc.netlist.expressions.terms import Signal, Term, call
from rlx_mc.netlist.fields import Fields

# They tune LTspice's time step and its Fourier transform, and say nothing of the circuit.
TUNING = ("tripdv", "tripdt", "window", "nfft", "mtol")


def read(fields: Fields) -> Part:
    nodes = fields.nodes("p", "n")
    readers: dict[str, Any] = {key: partial(fields.value, spaced=True, behavioural=True) for key in "virp"}
    readers["laplace"] = partial(read_transfer, fields)
    given = read_options(fields, (*COMMON, "tc1", "tc2", "rpar", "cpar", "vprx", *TUNING), ("nojacob",), readers)
    kinds = [key for key in "virp" if key in given]
    if len(kinds) != 1:
        raise InputError("expected one of V=, I= or R=, or else P=, after the two nodes, with an expression")
    if "vprx" in given and kinds != ["p"]:
        raise InputError("vprx belongs to a source with P=; remove it")
    if kinds == ["p"]:
        current = _current_of_power(given.pop("p"), Signal("v", nodes["p"], nodes["n"]), given.pop("vprx", 0.0))
        return source_part(fields, nodes, current, False, given)
    if kinds == ["r"]:
        if "laplace" in given:
            raise InputError("R= cannot have a Laplace transform; write I=v(a,b) and the admittance as the transform")
        return resistor_part(fields, nodes, _completed(fields, given) | {"noisy": 0.0})
    return source_part(fields, nodes, given.pop(kinds[0]), kinds == ["v"], given)


def _current_of_power(watts: Term, volts: Signal, least_volts: Term) -> Term:
    """The current that takes `watts`. Under `least_volts` the source is a resistor."""
    if least_volts == 0:
        return call(builtins.quotient, watts, volts)
    return call(builtins.quotient, watts * volts, formulas.evaluate("max(x * x, y * y)", volts, least_volts))


def _completed(fields: Fields, given: Parameters) -> dict[str, Any]:
    kept = {key: value for key, value in given.items() if key not in (*TUNING, "nojacob")}
    return model_parameters(fields, None, {"tc1": 0.0, "tc2": 0.0}) | kept


def source_part(fields: Fields, nodes: dict[str, str], value: Term, is_voltage: bool, given: Parameters) -> Part:
    parameters = {"gain": 1.0, "value": bind(fields, value, nodes), **_completed(fields, given)}
    return (BehaviouralVoltage if is_voltage else BehaviouralCurrent).part(fields, nodes, parameters)


class _Behavioural(Device):
    """A source whose value is an expression. Its `gain` of 1 lets a tolerance scale the whole expression."""

    principal = "gain"
    is_source = True

    def __init__(self, p: Parameters) -> None:
        self.p = p
        self.gain = p["gain"] * temperature_factor(p)

    def value(self, net: Port) -> Num:
        load_shunts(net, self.p)
        value = evaluate(net, self.p["value"])
        return self.gain * (transformed(net, value, self.p["laplace"]) if "laplace" in self.p else value)


class BehaviouralVoltage(_Behavioural):
    """A voltage source whose value is an expression."""

    has_branch = True

    def load(self, net: Port) -> None:
        net.voltage("p", "n", self.value(net))

    @classmethod
    def write(cls, element: Element) -> None:
        element.shunts()
        element.meter()
        element.across("b", v=write_transformed(element, element.expression()))


class BehaviouralCurrent(_Behavioural):
    """A current source whose value is an expression."""

    def load(self, net: Port) -> None:
        net.flow("p", "n", self.value(net))

    @classmethod
    def write(cls, element: Element) -> None:
        element.meter()
        element.shunts()
        element.across("b", i=scaled(element.m, write_transformed(element, element.expression())))
