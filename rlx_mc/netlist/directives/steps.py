"""What a netlist steps or sweeps. Each such value becomes a runtime parameter, which a run can set."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from rlx_mc.errors import InputError
from rlx_mc.netlist.cards import Card
from rlx_mc.netlist.dialects import rules
from rlx_mc.netlist.directives import TEMPERATURES, reading
from rlx_mc.netlist.expressions.syntax import Name
from rlx_mc.netlist.expressions.terms import RuntimeParameter, Term, Variable, leaves, nominal
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.scope import Owner, Scope, dotted

MAX_STEPS = 100_000
_BASES = {"dec": 10.0, "oct": 2.0}
_MODEL_PARAMETER = re.compile(r"(?:[a-zA-Z]+\s+)?([^\s(){}=]+)\(\s*([a-zA-Z]\w*)\s*\)")
_SPELT_OUT = re.compile(r"(?i)(?:start|stop|step)\s*=")


class _Range(NamedTuple):
    """The values of a step. They are not listed until they are needed, since `.step param run` may count millions."""

    size: int
    at: Callable[[int], float]


class _Step(NamedTuple):
    values: _Range
    is_parameter: bool
    card: Card


class Steps:
    """The .step cards and swept parameters, read while every parameter still has the netlist's own value."""

    def __init__(self, cards: list[Card], scope: Scope, errors: list[InputError]) -> None:
        self._scope = scope
        self._errors = errors
        self._steps: dict[str, _Step] = {}
        self._swept: dict[str, float] = {}  # by .dc cards, with the first value
        temperatures = [card for card in cards if card.keyword in TEMPERATURES][-1:]
        for card in temperatures + [card for card in cards if card.keyword == ".step"]:
            with reading(card, scope, errors) as fields:
                self._read(fields)
        self._read_too_early = set(scope.globals.names_read)
        for card in cards:
            if card.keyword == ".dc":
                with suppress(InputError, RecursionError):  # the analysis reports them
                    self._read_sweeps(Fields(card, scope))

    def _read(self, fields: Fields) -> None:
        card = fields.card
        if card.keyword in TEMPERATURES:
            probe = self._scope.cursor(card)
            probe.tree()
            if probe.rest:
                self._steps["temp"] = _Step(_listed(fields), False, card)
            return
        while True:
            name, is_parameter, scale = self._target(fields)
            if name in self._steps and self._steps[name].card.keyword == ".step":
                raise InputError(f"{name} is already stepped at {self._steps[name].card.place}; keep one of the two")
            self._steps[name] = _Step(_range(fields, scale), is_parameter, card)
            if not fields.rest:
                return

    def _read_sweeps(self, fields: Fields) -> None:
        while fields.rest:
            fields.accept("sweep")
            name, is_parameter, scale = self._target(fields)
            first = _range(fields, scale, needs_increment=False).at(0)
            if is_parameter or name == "temp":
                self._swept[name] = first

    def _target(self, fields: Fields) -> tuple[str, bool, str]:
        """Reads what is stepped. Gives its name, whether it is a parameter, and the scale that came before it."""
        scale = fields.accept("lin", *_BASES)
        main = self._scope.definition
        if fields.accept("param"):
            name = fields.word("a parameter's name")
            return name, name != "temp", scale
        if fields.peek() == "data" and fields.at_key():
            raise InputError("tables of values are not supported; list the values on the card")
        if (found := _MODEL_PARAMETER.match(fields.rest)) and found[1].lower() in main.models:
            fields.match(_MODEL_PARAMETER)
            return f"{found[1]}:{found[2]}".lower(), False, scale
        name = dotted(fields.word("what to step"))
        is_parameter = name in self._scope.parameters and all(card.keyword != name for card in main.parts)
        return name, is_parameter and name != "temp", scale

    def make_parameters_settable(self, further: Iterable[str]) -> None:
        """Makes runtime parameters of those that are stepped or swept, and of any `further` ones."""
        scope = self._scope
        firsts = {name: step.values.at(0) for name, step in self._steps.items() if step.is_parameter}
        firsts = dict.fromkeys([name for name in further if name in scope.parameters], 0.0) | self._swept | firsts
        firsts.pop("temp", None)
        runtime_parameters = {}
        for name, first in firsts.items():
            if name in scope.parameters:
                with reading(scope.parameters[name].card, scope, self._errors):
                    own = scope.evaluate(Name(name), Owner(name))
                    first = nominal(own)
                    if any(isinstance(leaf, Variable) for leaf in leaves([own])):
                        scope.globals.note(
                            f"{scope.parameters[name].card.place}: {name} is set, stepped or swept, and so is no "
                            f"longer random; to keep both, multiply it by a random value where it is used"
                        )
            runtime_parameters[name] = RuntimeParameter(name, first)
        scope.fixed |= runtime_parameters
        for name, step in self._steps.items():
            model, _, key = name.partition(":")
            if key and model in scope.definition.models:
                scope.globals.overrides.setdefault(f"model {model}", {})[key] = partial(
                    _runtime_parameter, name, step.values.at(0)
                )
        for name in sorted(self._read_too_early & {*runtime_parameters, "temp"}):
            self._errors.append(
                InputError(f"a top-level .if or .step card reads {name}, which changes later; write a number there")
            )
        scope.forget()
        scope.globals.names_read.clear()

    def make_temperature_settable(self, further: Iterable[str]) -> None:
        """Makes the temperature a runtime parameter if anything sets it. Call it once the netlist's own is known."""
        shared = self._scope.globals
        step = self._steps.get("temp")
        if step or "temp" in self._swept or "temp" in further:
            is_own = "temp" in shared.options or not step
            shared.temperature = _runtime_parameter(
                "temp", step.values.at(0) if step else 0.0, shared.temperature if is_own else None
            )
            if "temp" in self._scope.parameters:
                self._scope.fixed["temp"] = shared.temperature

    def settle(self, unread: list[Card]) -> tuple[dict[str, list[float]], int | None]:
        """Returns the real steps, and the draws that the others count: those of a parameter that nothing reads.

        To be called once the parts are read. `unread` are the cards that the analyses will read.
        """
        shared = self._scope.globals
        read = shared.names_read | _names_in(unread, self._scope) if self._steps else set()
        steps = {}
        draws = None
        for name, (values, is_parameter, card) in self._steps.items():
            if is_parameter and name not in read:
                draws = (draws or 1) * values.size
                if values.size > 1 and values.at(1) - values.at(0) != 1:
                    shared.note(f"{card.place}: nothing reads {name}, so its {values.size} steps only count draws")
            elif values.size > MAX_STEPS:
                self._errors.append(card.error(f"{name} has more than the limit of {MAX_STEPS:,} steps"))
            else:
                steps[name] = [values.at(k) for k in range(values.size)]
        return steps, draws


def _runtime_parameter(name: str, first: float, own: Term | None) -> RuntimeParameter:
    return RuntimeParameter(name, first if own is None else nominal(own))


def _names_in(cards: list[Card], scope: Scope) -> set[str]:
    """The names that `cards` may read, themselves or through parameters and functions. Nodes do not count."""
    declaring = {name: parameter.card for name, parameter in scope.parameters.items() if name not in scope.fixed}
    declaring |= {word: card for card in scope.definition.parameters for word in card.words if word in scope.functions}
    names: set[str] = set()
    pending = [card.rest for card in cards]
    while pending:
        text = re.sub(r"\b[vi][a-z]{0,3}\([^()]*\)|\w+\s*=(?!=)", " ", pending.pop().lower())
        new = set(re.findall(r"(?<![\w.])[^\W\d]\w*", text)) - names
        names |= new
        pending += {declaring[name].rest for name in new if name in declaring}
    return names


def _listed(fields: Fields, most: float = math.inf) -> _Range:
    values: list[float] = []
    while len(values) < most and fields.at_value():
        values.append(fields.number("a step"))
    if not values:
        raise InputError("expected a list of values")
    return _Range(len(values), values.__getitem__)


def _range(fields: Fields, scale: str, needs_increment: bool = True) -> _Range:
    def number(what: str) -> float:
        fields.match(_SPELT_OUT)
        return fields.number(what)

    if fields.accept("list"):
        return _listed(fields)
    if fields.accept("poi"):
        return _listed(fields, number("the number of points"))
    if counted := fields.accept("lin", *_BASES):  # HSPICE has the scale after the name, and the count first
        scale = counted
        third = number("the number of points")
        start = number("the start")
        stop = number("the end")
        third = (stop - start) / max(third - 1, 1) if scale == "lin" else third
    else:
        start = number("the start")
        stop = number("the end")
        has_increment = needs_increment or fields.at_value() or fields.at_key()
        third = number("the increment") if has_increment else stop - start
    if start == stop:
        return _Range(1, lambda _: start)
    if scale in _BASES and (start * stop <= 0 or third <= 0):
        raise InputError(f"a {scale} step needs ends of one sign, neither of them 0, and a positive number of points")
    span = math.log(stop / start or 1e-320, _BASES[scale]) * third if scale in _BASES else stop - start
    intervals = abs(span) if scale in _BASES else abs(span / third) if third else math.inf
    if not intervals < 2**53:
        raise InputError("the increment is too small ever to reach the end")
    whole = math.floor(intervals + 1e-6)

    def at(k: int) -> float:
        if k > whole:
            return stop
        part = k / intervals if k else 0.0
        value = start * (stop / start) ** part if scale in _BASES else start + span * part
        return 0.0 if scale not in _BASES and abs(value) < 1e-14 * abs(span) else float(f"{value:.13g}")

    ends_on_stop = intervals - whole > 1e-6 and fields.dialect[rules.STEP_ADDS_END]
    return _Range(whole + 1 + ends_on_stop, at)
