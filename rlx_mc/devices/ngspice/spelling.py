"""Formulas of signals, as ngspice's B source spells them."""

import itertools
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from rlx_mc.devices.ngspice.deck import InexpressibleError, text_of
from rlx_mc.netlist.expressions import builtins
from rlx_mc.netlist.expressions.terms import Call, Signal

Operand = str | float  # the text of a formula, or a number

_MAX_CHARACTERS = 1_000_000  # shared parts of a formula are written out at each use
_ALIKE = "abs sqrt exp ln log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sgn floor ceil nint u u2"
_FORMS = {name: f"{name}({{0}})" for name in (*_ALIKE.split(), "uramp")}
_FORMS |= {name: f"({{0}} {name} {{1}})" for name in ("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=")}
_FORMS |= {f"{name}0": f"({{0}} {sign} 0)" for name, sign in {"eq": "==", "ne": "!=", "gt": ">", "lt": "<"}.items()}
_FORMS |= {
    "ge0": "({0} >= 0)",
    "le0": "({0} <= 0)",
    "neg": "(-{0})",
    "!": "({0} == 0)",
    "db": "(20 * log10(abs({0})))",
    "int": "(sgn({0}) * floor(abs({0})))",
    "round": "(sgn({0}) * floor(abs({0}) + 0.5))",
    "sqr": "({0} * {0})",
    "stp": "({0} > 0)",
    "buf": "({0} > 0.5)",
    "inv": "({0} <= 0.5)",
    "%": "({0} - {1} * sgn({0} / {1}) * floor(abs({0} / {1})))",
    "&&": "(({0} != 0) && ({1} != 0))",
    "||": "(({0} != 0) || ({1} != 0))",
    "xor": "(({0} > 0.5) != ({1} > 0.5))",
    "atan2": "(({1} == 0) ? (sgn({0}) * 2 * atan(1)) : (atan({0} / {1}) + ({1} < 0) * (4 - 8 * ({0} < 0)) * atan(1)))",
    "hypot": "sqrt({0} * {0} + {1} * {1})",
    "?": "(({0} != 0) ? {1} : {2})",
    "pwr": "pow(abs({0}), {1})",
}


def fill(form: str, *operands: Operand) -> str:
    """Puts `operands` into the numbered places of `form`."""
    return form.format(*[x if isinstance(x, str) else f"({text_of(x)})" if x < 0 else text_of(x) for x in operands])


def scaled(factor: float, x: Operand) -> Operand:
    return x if factor == 1 else fill("({0} * {1})", factor, x)


def _power(x: Operand, y: Operand) -> str:
    """Spells x**y so that no simulator sees a negative base, on which they differ."""
    if isinstance(y, str):
        return fill("((({0} < 0) ? cos({2} * {1}) : 1) * pow(abs({0}), {1}))", x, y, math.pi)
    if y % 1:
        return fill("((({0} < 0) ? {2} : 1) * pow(abs({0}), {1}))", x, y, round(math.cos(math.pi * y), 15))
    return _signed_power(x, y) if y % 2 else fill(_FORMS["pwr"] if y else "1", x, y)


def _signed_power(x: Operand, y: Operand) -> str:
    if not isinstance(y, str) and 0 < y < 1:  # ngspice gives up on the infinite slope at 0
        return fill("(sgn({0}) * pow(abs({0}) + 1e-100, {1}))", x, y)
    return fill("{0}" if y == 1 else "(sgn({0}) * pow(abs({0}), {1}))", x, y)


def _limit(x: Operand, a: Operand, b: Operand) -> str:
    if isinstance(a, str) or isinstance(b, str):
        return fill("min(max({0}, min({1}, {2})), max({1}, {2}))", x, a, b)
    return fill("min(max({0}, {1}), {2})", x, *sorted([a, b]))


def _piecewise(x: Operand, *points: Any) -> str:
    pairs = list(zip(points[::2], points[1::2], strict=True))
    stretches = list(itertools.pairwise(pairs))
    # ngspice's pwl takes only numbers, rounds them to 11 digits, and has no steps.
    if not any(isinstance(p, str) for p in points) and all(b[0] - a[0] > 1e-9 * abs(a[0]) for a, b in stretches):
        return fill(f"pwl({{0}}, {', '.join(map(text_of, points))})", x) if stretches else fill("{0}", points[1])
    text = ""
    for (x0, y0), (x1, y1) in stretches:
        line = fill("{4}" if x0 == x1 else "({2} + ({0} - {1}) * ({4} - {2}) / ({3} - {1}))", x, x0, y0, x1, y1)
        text = fill("(({0} < {1}) ? {2} : {3})", x, x0, text, line) if text else line
    return text or fill("{0}", points[1])


def _table(x: Operand, *points: Any) -> str:
    first = points[0]
    last = points[-2]
    if isinstance(first, str) or isinstance(last, str):
        return _piecewise(_limit(x, first, last), *points)
    margin = max(abs(first), abs(last), 1.0)
    return _piecewise(x, first - margin, points[1], *points, last + margin, points[-1])


def _rounded_table(x: Operand, *points: Any) -> str:
    """Spells the sharp table, and at each knot the parabola that rounding adds to it."""
    summands = [_table(x, *points)]
    inputs = points[::2]
    lengths = [right - left for left, right in itertools.pairwise(inputs)]
    for k, knot in enumerate(inputs if lengths else ()):
        reach = 0.1 * min(lengths[max(k - 1, 0) : k + 1])
        if height := builtins.rounded_table(knot, *points) - builtins.table(knot, *points):
            summands.append(fill("{0} * pow(uramp(1 - abs({1} - {2}) / {3}), 2)", height, x, knot, reach))
    return f"({' + '.join(summands)})"


_SPELLINGS: dict[Callable[..., Any], Callable[..., str]] = {
    **{builtins.FUNCTIONS[name][0]: partial(fill, form) for name, form in _FORMS.items()},
    **dict.fromkeys((builtins.FUNCTIONS["**"][0], builtins.real_power), _power),
    **dict.fromkeys((builtins.root, builtins.real_root), partial(fill, "sqrt(max({0}, 0))")),
    builtins.FUNCTIONS["min"][0]: lambda *values: reduce(partial(fill, "min({0}, {1})"), values),
    builtins.FUNCTIONS["max"][0]: lambda *values: reduce(partial(fill, "max({0}, {1})"), values),
    builtins.quotient: partial(fill, _FORMS["/"]),
    builtins.signed_power: _signed_power,
    builtins.middle: _limit,
    builtins.piecewise: _piecewise,
    builtins.table: _table,
    builtins.rounded_table: _rounded_table,
}


def spell(term: Any, signal: Callable[[Signal], str]) -> Operand:
    """The text of `term`, which holds only numbers and signals. `signal` gives the text of each signal."""
    done: dict[Any, str] = {}

    def operand(term: Any) -> Operand:
        if not isinstance(term, Call | Signal):
            return float(term)
        if term not in done:
            if isinstance(term, Signal):
                done[term] = signal(term)
            elif term.function in _SPELLINGS:
                done[term] = _SPELLINGS[term.function](*map(operand, term.arguments))
            else:
                raise InexpressibleError("spelling for a function of this expression")
            if len(done[term]) > _MAX_CHARACTERS:
                raise InexpressibleError("room for so long an expression")
        return done[term]

    return operand(term)
