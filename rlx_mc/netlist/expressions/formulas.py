"""Functions that are formulas of the built-in ones, and so need no derivatives, limiting or spelling of their own."""

from collections.abc import Mapping
from functools import cache

from rlx_mc.netlist import numbers
from rlx_mc.netlist.expressions import builtins, syntax
from rlx_mc.netlist.expressions.terms import Term, call

ARGUMENTS = "xyz"

# By name and number of arguments.
FORMULAS = {
    ("cbrt", 1): "pwrs(x, 1/3)",
    ("square", 1): "x * x",
    ("m", 1): "abs(x)",
    ("sign", 2): "sgn(y) * abs(x)",
    ("\\", 2): "int(x / y)",
    # x as far as z from the limit y, and from there an exponential approach to it.
    ("uplim", 3): "min(x, y - z) + (z > 0 ? z * (1 - exp(-uramp(x - y + z) / max(z, 1e-30))) : 0)",
    ("dnlim", 3): "-uplim(-x, -y, z)",
    # LTspice's noise: a fixed number for each whole x, then two ways to pass from each to the next.
    ("rand", 1): "_scrambled(_residue(_residue(floor(x)) * 602519 + _residue(_wraps(floor(x))) * 314263 + 271829))",
    ("random", 1): "_between(x, _cubic(x - floor(x)))",
    ("white", 1): "_between(x, _quintic(x - floor(x))) - 0.5",
}
# The scrambler is a quartic modulo a prime under 2²⁰, so that every product is exact in double-float too.
_HELPERS = {
    ("_wraps", 1): "floor((x + 0.5) / 1048573)",
    ("_residue", 1): "x - 1048573 * _wraps(x)",
    ("_scrambled", 1): "(_residue(square(_residue(x * x + 577219)) + x) + 0.5) / 1048573",
    ("_between", 2): "rand(x) * (1 - y) + rand(x + 1) * y",
    ("_cubic", 1): "x * x * (3 - 2 * x)",
    ("_quintic", 1): "x * x * x * (10 + x * (6 * x - 15))",
}
_FORMULAS = FORMULAS | _HELPERS
_FUNCTIONS = {name: function for name, (function, _) in builtins.FUNCTIONS.items()}
_FUNCTIONS |= {"real_power": builtins.real_power, "real_root": builtins.real_root}

_parse = cache(syntax.parse)


def evaluate(formula: str, *arguments: Term, **names: Term) -> Term:
    """`formula` of x, y and z, and of any further `names`. It means the same in every dialect."""
    return _value(_parse(formula), dict(zip(ARGUMENTS, arguments, strict=False)) | names)


def _value(tree: syntax.Tree, names: Mapping[str, Term]) -> Term:
    if isinstance(tree, syntax.Literal):
        return numbers.number(tree.text)
    if isinstance(tree, syntax.Name):
        return names[tree.name]
    assert isinstance(tree, syntax.Apply)
    arguments = [_value(argument, names) for argument in tree.arguments]
    if formula := _FORMULAS.get((tree.function, len(arguments))):
        return evaluate(formula, *arguments)
    return call(_FUNCTIONS[tree.function], *arguments)
