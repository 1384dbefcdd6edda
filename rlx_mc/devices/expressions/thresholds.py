"""Finds where an expression switches, and declares those thresholds to the transient, which lands its steps on them.

An ideal comparison that undoes itself has no solution on either side. A real comparator would stay in its linear
region, and so does this one: it *slides* along the threshold (Filippov's solution), with an output between 0 and 1.
Or else it *chatters* between the two, which is the same on average only if all that follows it is linear.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from rlx_mc.devices.port import Port
from rlx_mc.jit import Num, primal
from rlx_mc.jit import functions as f
from rlx_mc.jit.dual import derivatives, gradient_norm
from rlx_mc.netlist.expressions import builtins, terms
from rlx_mc.netlist.expressions.terms import Call, Formula, Term, call, has_signal

LINEAR_REGION = 1e-8  # volts or amperes
_MAX_KNOTS = 64  # a longer table is taken for an arbitrary function

Builtin = Callable[..., Num]


def _functions(names: str) -> list[Builtin]:
    return [builtins.FUNCTIONS[name][0] for name in names.split()]


def _by_name(table: dict[str, Builtin]) -> dict[Builtin, Builtin]:
    return {function: entry for names, entry in table.items() for function in _functions(names)}


def _differences(*values: Term) -> list[Term]:
    return [a - b for a, b in itertools.combinations(values, 2)]


def _table_knots(x: Term, *points: Term) -> list[Term]:
    return [x - knot for knot in points[::2]] if len(points) <= 2 * _MAX_KNOTS else []


SUMS = (terms.add, terms.subtract, *_functions("neg"))
TABLES = (builtins.table, builtins.rounded_table, builtins.piecewise)
_ARITHMETIC = (*SUMS, terms.multiply, f.divide, builtins.quotient)
_CHOICE, _SIGN = _functions("if sgn")

# Functions that give 1 where the entry is positive, and 0 where it is negative.
_COMPARISONS = _by_name(
    {
        "> >=": lambda a, b: a - b,
        "< <=": lambda a, b: b - a,
        "u stp gt0 ge0": lambda x: x,
        "lt0 le0": lambda x: -x,
        "buf": lambda x: x - 0.5,
        "inv": lambda x: 0.5 - x,
    }
)
# Logic on the outputs of comparisons, which may lie between 0 and 1.
_LOGIC = _by_name(
    {
        "&&": lambda a, b: a * b,
        "||": lambda a, b: a + b - a * b,
        "xor": lambda a, b: a + b - 2 * a * b,
        "! inv": lambda a: 1 - a,
        "buf": lambda a: a,
    }
)
# For any other function that is made of straight pieces, what passes zero between two pieces.
_THRESHOLDS = _by_name(
    {
        "abs uramp !": lambda x: [x],
        "u2": lambda x: [x, x - 1],
        "min max limit == !=": _differences,
        "floor ceil int": lambda x: [call(f.sin, math.pi * x)],
        "nint round": lambda x: [call(f.cos, math.pi * x)],
        "%": lambda a, b: [call(f.sin, math.pi * a / b)],
        "xor": lambda a, b: [a - 0.5, b - 0.5],
    }
) | dict.fromkeys(TABLES, _table_knots)
_PIECEWISE = {*_ARITHMETIC, *_COMPARISONS, *_LOGIC, *_THRESHOLDS, _CHOICE, _SIGN}
# These have no kink, but one with a large gain is a comparator all the same. It has switched once it saturates.
_THRESHOLDS |= _by_name({"tanh atan": lambda x: [x - 8.0]})


def _live_calls(term: Any, seen: set[Call]) -> Iterator[Call]:
    if isinstance(term, Call) and term.has_signal and term not in seen:
        seen.add(term)
        yield term
        for argument in term.arguments:
            yield from _live_calls(argument, seen)


def is_arithmetic(term: Any) -> bool:
    """Whether `term` only adds, multiplies and divides its signals."""
    return all(inner.function in _ARITHMETIC for inner in _live_calls(term, set()))


def is_piecewise(term: Any) -> bool:
    """Whether `term` is plain arithmetic between the thresholds that it declares."""
    return all(
        inner.function in _PIECEWISE and (inner.function not in TABLES or _table_knots(*inner.arguments))
        for inner in _live_calls(term, set())
    )


def comparator(net: Port, name: str, margin: Num, output: Num) -> Num:
    """The output of a comparator, which is `output` (1 for a positive `margin`, else 0) unless it undoes itself.

    Then it slides; or, if `conditions.chatter` is not 0, it has that share of its largest margin as hysteresis.
    """
    if net.conditions.time is None or not derivatives(margin):
        net.threshold(margin)
        return output
    reach = f.maximum(net.state(f"{name} reach"), abs(primal(margin)))
    position = net.state(f"{name} position")
    band = net.conditions.chatter * reach
    latest = net.last(f"{name} position")
    chatters = (band > 0) & ((abs(position) > 0) | (abs(latest) > 0) | f.equal(net.last(name), 0.0))
    net.threshold(margin + band * position)
    was = f.where(abs(latest) > 0, latest, f.where(position < 0, -1.0, 1.0))
    position = f.where(chatters, f.where(margin + band * was > 0, 1.0, -1.0), 0.0)
    net.keep(f"{name} reach", reach)
    net.keep(f"{name} position", position)
    net.remember(f"{name} position", position)
    return _sliding(net, name, margin, f.where(chatters, (position + 1) / 2, output), f.not_(chatters))


def _sliding(net: Port, name: str, margin: Num, output: Num, may_slide: Num) -> Num:
    """The output with sliding, which begins when Newton's method has crossed the threshold twice.

    It ends when the margin is no longer tiny.
    """
    # The side is -1, 1, or 0 for sliding. It is doubled once the iterates have crossed.
    last = net.last(name)
    width = LINEAR_REGION * gradient_norm(margin) + 1e-300
    is_fresh = f.not_(f.is_finite(last))
    side = f.where(margin > 0, 1.0, -1.0)
    was_sliding = may_slide & (f.equal(last, 0.0) | (is_fresh & (net.state(name) > 0)))
    is_inside = abs(primal(margin)) < width / 2
    has_crossed = side * last < 0
    ramp = 0.5 + margin * (1 / width)
    if not net.conditions.limits:
        net.begins_to_slide |= was_sliding & is_inside & f.not_(net.state(name) > 0)
        return f.where(was_sliding & is_inside, ramp, output)
    enters = (has_crossed & (abs(last) > 1)) | (is_fresh & was_sliding & f.not_(is_inside))
    enters &= may_slide & (gradient_norm(margin) > 0)
    slides = enters | (was_sliding & is_inside)
    # It enters at its last output. If Newton's method then overshoots, the next try is nearer to that end.
    guess = f.where(is_fresh, f.where(was_sliding, net.state(name), 0.5), net.last(f"{name} guess"))
    nearer = f.where(margin > 0, 1 - (1 - guess) / 8, guess / 8)
    net.remember(f"{name} guess", f.where(was_sliding & f.not_(slides), nearer, guess))
    net.remember(name, f.where(slides, 0.0, side * f.where(has_crossed | (abs(last) > 1), 2.0, 1.0)))
    share = net.held(name, ramp, enters, guess)
    net.keep(name, f.where(slides, share, 0.0))
    return f.where(slides, share, output)


def blend(share: Num, a: Num, b: Num, chosen: Num) -> Num:
    """`chosen`, which is `a` or `b`; but a mixture of the two while the comparison `share` slides.

    Where the two meet at the threshold there is no jump to slide on.
    """
    is_apart = abs(primal(a - b)) > LINEAR_REGION * gradient_norm(a - b)
    return f.where((gradient_norm(share) > 0) & is_apart, b + share * (a - b), chosen)


class Switching:
    """Evaluates a formula once, and declares its thresholds. `name` tells it from the part's other formulas."""

    def __init__(self, net: Port, name: str) -> None:
        self._net = net
        self._keys = (f"{name} comparison {k}" for k in itertools.count())
        self._values: dict[Formula, Num] = {}
        self.truths: dict[Formula, Num] = {}  # the values of comparisons and of logic on them
        self.signs: dict[Formula, Num] = {}

    def value(self, term: Any) -> Num:
        if not isinstance(term, Call):
            return self._net.evaluate(term)
        if term not in self._values:
            self._values[term] = self._apply(term, [self.value(argument) for argument in term.arguments])
        return self._values[term]

    def _apply(self, term: Call, arguments: list[Num]) -> Num:
        function = term.function
        net = self._net
        value = function(*arguments)
        if net.conditions.time is None:
            return value
        are_truths = [isinstance(argument, Formula) and argument in self.truths for argument in term.arguments]
        if function in _LOGIC and all(are_truths):
            is_sliding = sum(map(gradient_norm, arguments)) > 0
            value = self.truths[term] = f.where(is_sliding, _LOGIC[function](*arguments), value)
        elif function in _COMPARISONS:
            value = self.truths[term] = comparator(net, next(self._keys), _COMPARISONS[function](*arguments), value)
        elif function is _SIGN:
            value = self.signs[term] = 2 * comparator(net, next(self._keys), arguments[0], (value + 1) / 2) - 1
        elif function is _CHOICE and are_truths[0]:
            value = blend(arguments[0], arguments[1], arguments[2], value)
        elif function in _THRESHOLDS:
            for margin in filter(has_signal, _THRESHOLDS[function](*term.arguments)):
                net.threshold(self.value(margin))
        return value
