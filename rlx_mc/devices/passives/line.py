"""The lossless transmission line."""

from rlx_mc.devices.base import COMMON, Device, Parameters, Part
from rlx_mc.devices.expressions.laplace import delay
from rlx_mc.devices.ngspice.element import Element
from rlx_mc.devices.options import read_options
from rlx_mc.devices.port import Port
from rlx_mc.errors import InputError
from rlx_mc.netlist.expressions.terms import nominal
from rlx_mc.netlist.fields import Fields


def read(fields: Fields) -> Part:
    nodes = fields.nodes(*Line.terminals)
    p = read_options(fields, ("z0", "zo", "td", "f", "nl", *COMMON))
    if "zo" in p:
        p["z0"] = p.pop("zo")
    if "f" in p and "td" not in p and nominal(p["f"]) > 0:
        p["td"] = p.pop("nl", 0.25) / p.pop("f")
    if not all(nominal(p.get(key, 0.0)) > 0 for key in ("z0", "td")) or "f" in p or "nl" in p:
        raise InputError("a line needs Z0, and either TD or F with perhaps NL, all above zero")
    return Line.part(fields, nodes, p)


class Line(Device):
    """A lossless line (Branin's method): at each end, v - Z0·i is the v + Z0·i that left the other TD earlier."""

    terminals = ("p", "n", "far p", "far n")
    principal = "z0"
    is_passive = True
    has_branch = True

    def __init__(self, p: Parameters) -> None:
        self.impedance = p["z0"]
        self.seconds = p["td"]

    def load(self, net: Port) -> None:
        ends = [("p", "n", "i"), ("far p", "far n", "far i")]
        leaving = [net.v(a, b) + net.i(branch) * self.impedance for a, b, branch in reversed(ends)]
        arriving = net.delayed(leaving, self.seconds)
        for (a, b, branch), wave, late in zip(ends, leaving, arriving, strict=True):
            is_timed = net.conditions.time is not None
            net.voltage(a, b, net.i(branch) * self.impedance + (late if is_timed else 0.0), branch=branch)
            if not is_timed:
                net.filter(branch, wave, 1.0, delay(self.seconds))

    @classmethod
    def write(cls, element: Element) -> None:
        element.meter()
        element.across(
            "t", element.nodes["far p"], element.nodes["far n"], z0=element.p["z0"] / element.m, td=element.p["td"]
        )
