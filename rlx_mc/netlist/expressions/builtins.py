"""The operators and functions of netlist expressions, on numbers, traced values and duals alike."""

import itertools
import math
from collections.abc import Callable
from functools import reduce

from rlx_mc.errors import InputError
from rlx_mc.jit import Num, is_constant
from rlx_mc.jit import functions as f
from rlx_mc.netlist.expressions import terms


def _flag(condition: Num) -> Num:
    return f.where(condition, 1.0, 0.0)


def _true(x: Num) -> Num:
    return abs(x) > 0


def _truncate(x: Num) -> Num:
    return f.sign(x) * f.floor(abs(x))


def _asinh(x: Num) -> Num:
    sign = f.where(x < 0, -1.0, 1.0)
    return f.where(abs(x) < 1e-3, x * (1 - x * x / 6), sign * f.log(sign * x + f.sqrt(x * x + 1)))


def log10(x: Num) -> Num:
    return f.log(x) * (1 / math.log(10))


def unsigned_power(base: Num, exponent: Num) -> Num:
    return f.power(abs(base), exponent)


def signed_power(base: Num, exponent: Num) -> Num:
    return f.where(base < 0, -1.0, 1.0) * unsigned_power(base, exponent)


def real_power(base: Num, exponent: Num) -> Num:
    """The real part of the complex power."""
    if is_constant(exponent) and exponent % 1 == 0:
        return f.power(base, exponent)
    return f.where(base < 0, f.cos(math.pi * exponent), 1.0) * unsigned_power(base, exponent)


POWERS = (f.power, unsigned_power, signed_power, real_power)


def root(x: Num) -> Num:
    """The square root of a signal, which rounding may have taken just below zero."""
    return f.sqrt(f.where((x < 0) & (x > -1e-12), 0.0, x))


def real_root(x: Num) -> Num:
    return f.sqrt(f.maximum(x, 0.0))


def quotient(a: Num, b: Num) -> Num:
    """Division by a signal. As in SPICE, 0/0 is 0, so that a circuit at rest has a solution."""
    return f.where(f.equal(a, 0.0) & f.equal(b, 0.0), 0.0, f.divide(a, b))


def derivative(_: Num) -> Num:
    """A placeholder for ddt, until a part makes an unknown of it."""
    raise InputError("ddt works only in a part's value; add a B source with it, and read that node")


def integral(*_: Num) -> Num:
    """A placeholder for idt. Its arguments are the time, the integrand, the initial value and the reset."""
    raise InputError("idt and sdt work only in a part's value; add a B source with it, and read that node")


def delayed(*_: Num) -> Num:
    """A placeholder for delay. Its arguments are the signal and the seconds."""
    raise InputError("delay works only in a part's value; add a B source with it, and read that node")


def middle(x: Num, a: Num, b: Num) -> Num:
    """`x` held between `a` and `b`, whichever of them is larger."""
    return f.clamp(x, f.minimum(a, b), f.maximum(a, b))


def piecewise(x: Num, *points: Num) -> Num:
    """Straight lines through (x, y) pairs in rising x; the first and the last go on beyond their ends."""
    pairs = list(zip(points[::2], points[1::2], strict=True))
    x0, y0 = pairs[0]
    slope = 0.0
    for k, ((left, low), (right, high)) in enumerate(itertools.pairwise(pairs)):
        here = (x >= left) | (k == 0)
        rise = f.where(right > left, f.divide(high - low, right - left), 0.0)
        x0 = f.where(here, left, x0)
        y0 = f.where(here, low, y0)
        slope = f.where(here, rise, slope)
    return y0 + slope * (x - x0)


def table(x: Num, *points: Num) -> Num:
    """Like `piecewise`, and level beyond the ends."""
    return piecewise(f.clamp(x, points[0], points[-2]), *points)


def rounded_table(x: Num, *points: Num) -> Num:
    """ngspice's TABLE: a parabola rounds each knot, over a tenth of the shorter side."""
    inputs = points[::2]
    outputs = points[1::2]
    lengths = [right - left for left, right in itertools.pairwise(inputs)]
    rises = [high - low for low, high in itertools.pairwise(outputs)]
    slopes = [0.0, *[f.where(run > 0, f.divide(up, run), 0.0) for up, run in zip(rises, lengths, strict=True)], 0.0]
    y = table(x, *points)
    for k, knot in enumerate(inputs if lengths else ()):
        reach = 0.1 * reduce(f.minimum, lengths[max(k - 1, 0) : k + 1])
        is_past = x >= knot if k < len(lengths) else x > knot  # on the knot itself, the side that `table` takes
        depth = f.maximum(reach - f.where(is_past, x - knot, knot - x), 0.0)
        y = y + depth * depth * f.where(reach > 0, f.divide(slopes[k + 1] - slopes[k], 4 * reach), 0.0)
    return y


_UNARY: dict[str, Callable[..., Num]] = {
    "neg": lambda x: -x,
    "!": lambda x: _flag(f.equal(x, 0.0)),
    "abs": abs,
    "sqrt": f.sqrt,
    "exp": f.exp,
    "ln": f.log,
    "log": f.log,
    "log10": log10,
    "db": lambda x: 20 * log10(abs(x)),
    "sin": f.sin,
    "cos": f.cos,
    "tan": lambda x: f.divide(f.sin(x), f.cos(x)),
    "asin": lambda x: f.atan2(x, f.sqrt(1 - x * x)),
    "acos": lambda x: f.atan2(f.sqrt(1 - x * x), x),
    "atan": lambda x: f.atan2(x, 1.0),
    "sinh": lambda x: (f.expm1(x) - f.expm1(-x)) / 2,
    "cosh": lambda x: (f.exp(x) + f.exp(-x)) / 2,
    "tanh": f.tanh,
    "asinh": _asinh,
    "acosh": lambda x: f.log(x + f.sqrt(x * x - 1)),
    "atanh": lambda x: f.log(f.divide(1 + x, 1 - x)) / 2,
    "sgn": f.sign,
    "floor": f.floor,
    "ceil": lambda x: -f.floor(-x),
    "int": _truncate,
    "nint": f.nearest,
    "round": lambda x: f.sign(x) * f.floor(abs(x) + 0.5),
    "sqr": lambda x: x * x,
    "u": lambda x: (1 + f.sign(x)) / 2,
    "stp": lambda x: _flag(x > 0),
    "u2": lambda x: f.clamp(x, 0.0, 1.0),
    "uramp": lambda x: f.maximum(x, 0.0),
    "buf": lambda x: _flag(x > 0.5),
    "inv": lambda x: _flag(x <= 0.5),
    "eq0": lambda x: _flag(f.equal(x, 0.0)),
    "ne0": lambda x: _flag(_true(x)),
    "gt0": lambda x: _flag(x > 0),
    "lt0": lambda x: _flag(x < 0),
    "ge0": lambda x: _flag(x >= 0),
    "le0": lambda x: _flag(x <= 0),
}
_BINARY: dict[str, Callable[..., Num]] = {
    "+": terms.add,
    "-": terms.subtract,
    "*": terms.multiply,
    "/": f.divide,
    "%": lambda a, b: a - b * _truncate(f.divide(a, b)),
    "**": f.power,
    "<": lambda a, b: _flag(a < b),
    "<=": lambda a, b: _flag(a <= b),
    ">": lambda a, b: _flag(a > b),
    ">=": lambda a, b: _flag(a >= b),
    "==": lambda a, b: _flag(f.equal(a, b)),
    "!=": lambda a, b: 1 - _flag(f.equal(a, b)),
    "&&": lambda a, b: _flag(_true(a) & _true(b)),
    "||": lambda a, b: _flag(_true(a) | _true(b)),
    "xor": lambda a, b: _flag((a > 0.5) ^ (b > 0.5)),
    "pwr": unsigned_power,
    "pwrs": signed_power,
    "atan2": f.atan2,
    "hypot": lambda a, b: f.sqrt(a * a + b * b),
}
_MANY = range(2, 10**6)
_PAIRS = range(3, 10**6, 2)

# name: (function, how many arguments it may have)
FUNCTIONS: dict[str, tuple[Callable[..., Num], range]] = {
    **{name: (function, range(1, 2)) for name, function in _UNARY.items()},
    **{name: (function, range(2, 3)) for name, function in _BINARY.items()},
    "?": (lambda condition, a, b: f.where(_true(condition), a, b), range(3, 4)),
    "limit": (middle, range(3, 4)),
    "min": (lambda *values: reduce(f.minimum, values), _MANY),
    "max": (lambda *values: reduce(f.maximum, values), _MANY),
    "pwl": (piecewise, _PAIRS),
    "table": (table, _PAIRS),
    "ddt": (derivative, range(1, 2)),
    "delay": (delayed, range(2, 4)),
    "idt": (integral, range(1, 4)),
}
_ALIASES = {"^": "**", "pow": "**", "<>": "!=", "&": "&&", "|": "||", "if": "?", "ternary_fcn": "?", "tbl": "table"}
_ALIASES |= {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "sign": "sgn", "mod": "%", "fmod": "%"}
_ALIASES |= {"sdt": "idt", "absdelay": "delay"}
FUNCTIONS |= {alias: FUNCTIONS[name] for alias, name in _ALIASES.items()}

CONSTANTS = {"pi": math.pi, "e": math.e, "true": 1.0, "false": 0.0}
