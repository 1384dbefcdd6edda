"""`ic=` on a capacitor or an inductor, in the dialects where it acts without `uic`."""

from typing import Any

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.ngspice.element import Element, volts
from rlx_mc.devices.ngspice.spelling import fill
from rlx_mc.devices.port import Port
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f
from rlx_mc.netlist.dialects import rules
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.scope import GROUND

# PSpice's resistances: in series with the source that holds a capacitor, and across the one that holds an inductor.
CAPACITOR_OHMS = 2e-3
INDUCTOR_OHMS = 1e9
# In S or Ω, where the part is not held. It keeps the circuit's paths at DC the same as where it is.
_SLACK = 1e-15


def read_hold(fields: Fields, p: Parameters) -> dict[str, Any]:
    """The parameter `hold`, if the part is held at its `ic`: at the start of a "transient", or at any "bias" too."""
    if "ic" not in p:
        return {}
    shared = fields.scope.globals
    holds_transient = ".tran" in shared.analyses and not shared.skips_bias and fields.assume(rules.IC_HOLDS_TRANSIENT)
    if fields.dialect[rules.IC_HOLDS_BIAS] and not shared.skips_bias:
        if ".dc" not in shared.analyses:
            return {"hold": "bias"}
        if shared.analyses - {".dc", ".tran"}:
            shared.note(f"{fields.card.place}: beside a .dc card, ic= acts on a transient alone; run the sweep apart")
    return {"hold": "transient"} if holds_transient else {}


def held(net: Port, p: Parameters, signal: Num, stiffness: float) -> Num:
    """The current or voltage that pulls `signal` to the part's `ic` while it is held."""
    conditions = net.conditions
    if "hold" not in p or conditions.is_small_signal:
        return 0.0
    if conditions.time is not None:
        return f.where(conditions.time <= 0, stiffness, 0.0) * (signal - p["ic"])
    return (stiffness if p["hold"] == "bias" else _SLACK) * (signal - p["ic"])


def while_held(element: Element, initial: float, otherwise: str) -> str:
    """A formula for ngspice that is `initial` while the part is held. A source tells it which analysis is running."""
    gate = element.new_node()
    element.add("v", gate, GROUND, "dc", float(element.p["hold"] == "bias"), "pwl(0 1 1 1)", role="gate")
    return fill("(((time <= 0) && ({0} > 0.5)) ? {1} : {2})", volts(gate), initial, otherwise)
