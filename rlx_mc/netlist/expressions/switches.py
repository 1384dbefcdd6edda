"""Drops the random variables that a constant switches off, as in `mc_mm_switch * agauss(0, 1, 1)`."""

import math
from collections.abc import Sequence

from rlx_mc.netlist.dialect import Dialect
from rlx_mc.netlist.expressions import meanings
from rlx_mc.netlist.expressions.terms import Formula, Term, Variable, has_signal, leaves, nominal


def decided(name: str, arguments: Sequence[Term], dialect: Dialect) -> Term | None:
    """The value of the operator `name`, if a constant among its `arguments` keeps the random ones from counting."""
    if name in ("*", "/"):
        first, second = arguments
        if name == "*" and second == 0:
            first, second = second, first
        if first == 0 and _is_random(second) and math.isfinite(nominal(second)) and (name == "*" or nominal(second)):
            return 0.0
    is_choice = name in ("?", "if") and len(arguments) == 3 and isinstance(arguments[0], float)
    if is_choice and any(map(_is_random, arguments)) and not any(map(has_signal, arguments)):
        return arguments[1 if meanings.builtin(name, [arguments[0], 1.0, 0.0], dialect) else 2]
    return None


def _is_random(term: Term) -> bool:
    if not isinstance(term, Formula) or term.has_signal:
        return False
    return any(isinstance(leaf, Variable) for leaf in leaves([term]))
