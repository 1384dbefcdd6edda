"""The resistance in series with a BSIM transistor's source or drain, which a run may turn on or off."""

from collections.abc import Callable, Iterable, Sequence

from rlx_mc.devices.modes import is_settable
from rlx_mc.devices.parasitics import series_drop
from rlx_mc.devices.port import Port
from rlx_mc.jit import Num
from rlx_mc.netlist.expressions.terms import Formula, Term


def series_form(products: Iterable[Sequence[Term]], nominal_ohms: Callable[[], float]) -> str | None:
    """How to connect a resistance that is a sum of `products`.

    It is None if it is always zero, a "conductance" if it never is, and otherwise a "branch", which is exact at zero.
    """
    factors = [factor for product in products if 0 not in product for factor in product]
    if not factors:
        return None
    if is_settable(factors):
        return "branch"
    if nominal_ohms() > 0:
        return "conductance"
    return "branch" if any(isinstance(factor, Formula) for factor in factors) else None


def load_branch(net: Port, end: str, ohms: Num, celsius: Num) -> str:
    """Puts `ohms` behind the terminal `end`, with its current as an unknown. Returns the node at its other end."""
    net.voltage(end, f"{end}'", series_drop(net, ohms, celsius, f"r{end}"), branch=f"r{end}")
    return f"{end}'"
