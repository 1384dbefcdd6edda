"""The operators and functions of ngspice's control language, written as formulas of a .meas card."""

import math
from collections.abc import Mapping
from typing import Literal as OneOf

from rlx_mc.errors import InputError
from rlx_mc.netlist import numbers
from rlx_mc.netlist.cards import Card
from rlx_mc.netlist.expressions.syntax import Apply, Literal, Name, Reference, Tree
from rlx_mc.netlist.expressions.terms import Variable
from rlx_mc.netlist.scripts.names import Names
from rlx_mc.netlist.scripts.syntax import parse
from rlx_mc.netlist.scripts.values import NO_VALUE, ScriptValue, combined

MAX_OPERATIONS = 20_000  # in one command, with its functions written out
_DEGREE = math.pi / 180
_SYNONYMS = {"abs": "mag", "magnitude": "mag", "phase": "ph", "cphase": "cph", "real": "re", "imag": "im", "log": "ln"}
_SYNONYMS |= {"maximum": "vecmax", "minimum": "vecmin"}
_SUFFIXES = {"r": "re", "i": "im", "m": "mag", "mag": "mag", "p": "ph", "ph": "ph", "db": "db"}

# Each table holds formulas of the operands {0}, {1} and {2}.
_ARITHMETIC = {**{operator: f"({{0}}{operator}{{1}})" for operator in "+-*/"}, "neg": "(-{0})", "par": "{0}"}
_OF_REALS = {
    **{operator: f"({{0}}{operator}{{1}})" for operator in ("==", "!=", "<", "<=", ">", ">=")},
    **{name: f"{name}({{0}})" for name in ("db", "ln", "log10", "exp", "sqrt", "floor", "ceil", "nint", "tanh")},
    "&": "(({0}!=0)*({1}!=0))",
    "|": "max({0}!=0,{1}!=0)",
    "!": "({0}==0)",
    "%": "(floor(abs({0}))%floor(abs({1})))",
    "?": "if({0}!=0,{1},{2})",
    "min": "min({0},{1})",
    "max": "max({0},{1})",
    "pos": "({0}>0)",
    "sinh": "sinh({0})",
    "cosh": "cosh({0})",
    "mag": "abs({0})",
    "re": "{0}",
    "conj": "{0}",
}
_OF_PHASORS = {name: f"{name}({{0}})" for name in ("mag", "db", "re", "im")}
_MAKING_PHASORS = {"j": "j({0})", ",": "({0}+j({1}))"}
# In the control language itself, where angle# is a phase in radians and turned# the unit phasor of one.
_OF_PHASORS_BY_PARTS = {
    "conj": "re(z)-j(im(z))",
    "ln": "ln(mag(z))+j(angle#(z))",
    "log10": "log10(mag(z))+j(angle#(z))",  # as in ngspice, whose imaginary part is that of ln
    "exp": "exp(re(z))*turned#(im(z))",
}
_RANDOM: dict[str, tuple[OneOf["uniform", "normal"], str, str]] = {  # its variable is {1}
    "sgauss": ("normal", "normal, σ = 1", "{1}"),
    "sunif": ("uniform", "uniform ±1", "{1}"),
    "rnd": ("uniform", "uniform, in whole numbers", "floor(floor(abs({0}))*(1+{1})/2)"),
    "exponential": ("uniform", "exponential", "(-{0}*ln((1-{1})/2))"),
}
# ngspice lacks these in scripts, and its users define them in each script or in a start-up file.
_DEFAULT_DEFINITIONS = {
    ("unif", 2): "n*(1+d*sunif(0))",
    ("aunif", 2): "n+d*sunif(0)",
    ("gauss", 3): "n*(1+d/k*sgauss(0))",
    ("agauss", 3): "n+d/k*sgauss(0)",
    ("limit", 2): "n+(sunif(0) ge 0 ? d : -d)",
}
_OVER_ALL_PASSES = "is a figure of all passes together, as the report's statistics are"
_REMEDIES = {"mean": "meas avg", "avg": "meas avg", "integ": "meas integ", "deriv": "meas deriv", "unwrap": "cph"}


class Formulas:
    """Translates the expressions of one command. Its random variables are named after `subject`."""

    def __init__(self, names: Names, command: Card, subject: str, in_radians: bool) -> None:
        self._names = names
        self._command = command
        self._subject = subject
        self._phase_unit = 1.0 if in_radians else _DEGREE  # of ph() in a .meas card, in radians
        self._angle_unit = _DEGREE if names.state.variables.get("units", "").startswith("d") else 1.0  # the script's
        self._operations = 0
        self._draws = 0

    def of(self, text: str | Tree) -> ScriptValue:
        """Translates the expression `text`. If it cannot be translated, the value carries the fault."""
        try:
            return self._value(parse(text) if isinstance(text, str) else text, {})
        except InputError as error:
            return ScriptValue.failed(error)
        except RecursionError:
            return ScriptValue.failed(InputError("nests too deep, or uses a function that calls itself"))

    def _value(self, tree: Tree, bound: Mapping[str, ScriptValue]) -> ScriptValue:
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            raise InputError(f"expands to more than the limit of {MAX_OPERATIONS:,} operations")
        if isinstance(tree, Literal):
            return ScriptValue.of(numbers.number(tree.text))
        if isinstance(tree, Name):
            return bound.get(tree.name) or self._names.vector(tree.name)
        if isinstance(tree, Reference):
            return self._reference(tree)
        assert isinstance(tree, Apply)
        if defined := self._definition(tree.function, len(tree.arguments)):
            return self._value(_replaced(defined[1], dict(zip(defined[0], tree.arguments, strict=True))), bound)
        if tree.function == "[]":
            return self._element(self._value(tree.arguments[0], bound), tree.arguments[1], bound)
        name = _SYNONYMS.get(tree.function, tree.function)
        arguments = tree.arguments
        if name == "unwrap" and self._angle_unit == _DEGREE and _is_phase(arguments[0]):
            return self.apply("cph", self._value(_phasor_of(arguments[0]), bound))
        return self.apply(name, *[self._value(argument, bound) for argument in arguments])

    def _definition(self, name: str, count: int) -> tuple[tuple[str, ...], Tree] | None:
        if (name, count) in self._names.state.functions or (name, count) not in _DEFAULT_DEFINITIONS:
            return self._names.state.functions.get((name, count))
        self._names.note(f"the script calls {name}() and does not define it; it is read as in a netlist")
        return ("n", "d", "k")[:count], parse(_DEFAULT_DEFINITIONS[name, count])

    def _reference(self, tree: Reference) -> ScriptValue:
        plot, function = self._names.split(tree.function)
        if function == "@":
            return self._names.device(plot, *tree.names)
        if function == "i":
            return self._names.current(plot, tree.names[0])
        if function == "output_impedance_at_v":
            return self._names.vector(f"{plot.key}.transfer_function")._replace(text="output_impedance")
        if function[1:] not in ("", *_SUFFIXES):
            raise InputError(f"reads the plot {function.partition('.')[0]}, which is not known there")
        first, *others = (self._names.voltage(plot, node) for node in tree.names)
        value = self.apply("-", first, *others) if others else first
        if function == "v":
            return value
        part = self.apply(_SUFFIXES[function[1:]], value)
        is_as_written = value.text == f"v({tree.names[0]})" and part.text == f"{_SUFFIXES[function[1:]]}({value.text})"
        return part._replace(text=f"{function}({tree.names[0]})") if is_as_written else part

    def _formula(self, template: str, operands: list[ScriptValue], is_complex: bool = False) -> ScriptValue:
        try:
            return combined(template.format(*[operand.text for operand in operands]), operands, is_complex)
        except IndexError:
            raise InputError("gives a function too few arguments") from None

    def apply(self, name: str, *given: ScriptValue) -> ScriptValue:
        operands = self._names.beside(list(given))
        first = operands[0]
        is_complex = any(operand.is_complex for operand in operands)
        if len(operands) > 1 and name.isalnum() and name not in ("min", "max"):
            raise InputError(f"calls {name} with {len(operands)} arguments, and no such function is defined")
        if name in _ARITHMETIC:
            return self._formula(_ARITHMETIC[name], operands, is_complex)
        if name in _MAKING_PHASORS:
            return self._formula(_MAKING_PHASORS[name], operands, True)
        if name == "^":
            return self._power(*operands)
        if name in ("vector", "unitvec"):
            return ScriptValue(NO_VALUE, fault="reads a vector that the script fills itself")
        if first.element and name in ("mean", "stddev", "avg", "vecmax", "vecmin", "length", "sortorder"):
            return first._replace(fault=_OVER_ALL_PASSES)
        if first.fault:
            return combined(_OF_REALS.get(name, NO_VALUE).format(*[x.text for x in operands] * 3), operands)
        return self._of_phasor(name, operands) if is_complex else self._of_reals(name, operands)

    def _of_reals(self, name: str, operands: list[ScriptValue]) -> ScriptValue:
        first = operands[0]
        if name in _OF_REALS:
            return self._formula(_OF_REALS[name], operands)
        if name in ("sin", "cos", "tan"):
            return self._formula(f"{name}({_scaled('{0}', self._angle_unit)})", operands)
        if name == "atan":
            return self._formula(_scaled("atan({0})", 1 / self._angle_unit), operands)
        if name == "turned#":
            return self._formula("(cos({0})+j(sin({0})))", operands, True)
        if name in _RANDOM and not first.axis:
            return self._drawn(name, first)
        if name in ("vecmax", "vecmin", "mean") and not first.axis:
            return first
        if name in ("vecmax", "vecmin"):
            return self._names.measured(first.axis, f"{name[3:]} {{{first.text}}}", operands)
        remedy = f"; use {_REMEDIES[name]}" if name in _REMEDIES else ""
        raise InputError(f"calls {name}, which rlxmc cannot follow{remedy}")

    def _of_phasor(self, name: str, operands: list[ScriptValue]) -> ScriptValue:
        if name in _OF_PHASORS:
            return self._formula(_OF_PHASORS[name], operands)
        if name in ("ph", "cph", "angle#"):
            function = "cph" if name == "cph" and operands[0].axis else "ph"
            unit = 1.0 if name == "angle#" else self._angle_unit
            return self._formula(_scaled(f"{function}({{0}})", self._phase_unit / unit), operands)
        if name in _OF_PHASORS_BY_PARTS:
            return self._value(parse(_OF_PHASORS_BY_PARTS[name]), {"z": operands[0]})
        raise InputError(f"applies {name} to a complex value; take its mag() or real() first")

    def _power(self, base: ScriptValue, exponent: ScriptValue) -> ScriptValue:
        if base.is_complex or exponent.is_complex:
            return self.apply("exp", self.apply("*", exponent, self.apply("ln", base)))
        whole = self._names.constant(exponent)
        if whole is None or whole % 1:
            return self._formula("exp({1}*ln({0}))", [base, exponent])
        return self._formula("pwrs({0},{1})" if whole % 2 else "(abs({0})**{1})", [base, exponent])

    def _drawn(self, function: str, argument: ScriptValue) -> ScriptValue:
        kind, description, template = _RANDOM[function]
        self._draws += 1
        text = self._names.numbered("draw#", (self._command, self._draws))
        if text not in self._names.draws:
            alike = sum(variable.name.partition("#")[0] == self._subject for variable in self._names.draws.values())
            self._names.draws[text] = Variable(
                f"{self._subject}#{alike + 1}" if alike else self._subject, kind, description
            )
        return self._formula(template, [argument, ScriptValue(text, is_random=True)])

    def _element(self, vector: ScriptValue, index: Tree, bound: Mapping[str, ScriptValue]) -> ScriptValue:
        if vector.element:
            is_this_pass = self._value(index, bound).text == vector.element
            return vector._replace(element="") if is_this_pass else vector._replace(fault="picks one pass of a loop")
        if vector.fault or not vector.axis:
            return vector
        number = self._point(vector, index, bound)
        parts = [self.apply(part, vector) for part in ("re", "im")] if vector.is_complex else [vector]
        values = [self._names.measured(vector.axis, f"find {{{x.text}}} point={number}", [x]) for x in parts]
        return self.apply(",", *values) if vector.is_complex else values[0]

    def _point(self, vector: ScriptValue, index: Tree, bound: Mapping[str, ScriptValue]) -> int:
        """The number of a sweep's point; from the end if it is negative."""
        match index:
            case Apply("-", (Apply("length", (other,)), back)) if self._value(other, bound).axis == vector.axis:
                if (number := self._names.constant(self._value(back, bound))) and number >= 1:
                    return -round(number)
            case _:
                if (number := self._names.constant(self._value(index, bound))) is not None and number >= 0:
                    return math.floor(number + 0.5)
        raise InputError("picks elements by an index that is no fixed number")


def _scaled(text: str, factor: float) -> str:
    return text if factor == 1 else f"({text}*{factor!r})"


def _is_phase(tree: Tree) -> bool:
    return isinstance(tree, Apply | Reference) and tree.function in ("ph", "phase", "vp")


def _phasor_of(phase: Tree) -> Tree:
    assert isinstance(phase, Apply | Reference)
    return phase.arguments[0] if isinstance(phase, Apply) else phase._replace(function="v")


def _replaced(tree: Tree, arguments: Mapping[str, Tree]) -> Tree:
    """A function's body with its `arguments` written in. As in ngspice, a random one is drawn at each use."""
    if isinstance(tree, Name):
        return arguments.get(tree.name, tree)
    if isinstance(tree, Apply):
        return tree._replace(arguments=tuple(_replaced(argument, arguments) for argument in tree.arguments))
    return tree
