"""The capacitor."""

from rlx_mc.devices.base import Device, Parameters, Part, temperature_factor
from rlx_mc.devices.expressions.binding import bind, evaluate
from rlx_mc.devices.ngspice.element import Element
from rlx_mc.devices.ngspice.spelling import fill, scaled
from rlx_mc.devices.parasitics import PARASITICS, load_resistance, load_shunts, series_drop
from rlx_mc.devices.passives.common import read_passive, write_linear
from rlx_mc.devices.passives.initial import CAPACITOR_OHMS, held, read_hold, while_held
from rlx_mc.devices.port import Port
from rlx_mc.errors import InputError
from rlx_mc.jit import is_zero
from rlx_mc.netlist.expressions.terms import has_signal
from rlx_mc.netlist.fields import Fields

_OPEN_OHMS = 1e15


def read(fields: Fields) -> Part:
    nodes, p, model = read_passive(fields, "c", ("ic", *PARASITICS, "lser", "rlshunt"), law="q")
    p |= read_hold(fields, p)
    if "q" in p:
        if "ic" in p or p.get("rser", 0) != 0 or p.get("lser", 0) != 0:
            raise InputError("a capacitor with Q= cannot have ic=, Rser or Lser; use .ic and parts of their own")
        return ChargeLaw.part(fields, nodes, {"gain": 1.0, "value": bind(fields, p.pop("q"), nodes), **p}, model)
    if has_signal(p["c"]):
        return Varactor.part(fields, nodes, {"gain": 1.0, "value": bind(fields, p.pop("c"), nodes), **p}, model)
    return Capacitor.part(fields, nodes, p, model)


class Capacitor(Device):
    """A linear capacitor with LTspice's parasitics.

    `rser` and `lser` are in series with it, `rlshunt` is across `lser`, and `rpar` and `cpar` are across all.
    """

    principal = "c"
    is_passive = True

    def __init__(self, p: Parameters) -> None:
        self.p = p
        self.size = p[self.principal] * temperature_factor(p)
        self.initial = p.get("ic")

    def load(self, net: Port) -> None:
        p = self.p
        plate = "p"
        if not is_zero(p.get("lser", 0.0)):
            net.voltage(plate, "lead", flux=p["lser"] * net.i("lser"), branch="lser")
            load_resistance(net, plate, "lead", p.get("rlshunt", 0.0), p["temp"])
            plate = "lead"
        if not is_zero(p.get("rser", 0.0)):
            net.voltage(plate, "plate", series_drop(net, p["rser"], p["temp"], "rser"), branch="rser")
            plate = "plate"
        self.store(net, plate)
        if not is_zero(holding := held(net, p, net.v(plate, "n"), 1 / CAPACITOR_OHMS)):
            net.flow(plate, "n", holding)
        load_shunts(net, p, is_noisy=True)

    def store(self, net: Port, plate: str) -> None:
        """Loads the capacitance itself, between `plate` and the second terminal."""
        net.flow(plate, "n", charge=self.size * net.initially(net.v(plate, "n"), self.initial))

    @classmethod
    def write(cls, element: Element) -> None:
        _write_leads(element)
        write_linear(element, "c", element.p["c"], **element.copies(), ic=element.p.get("ic"))


class Varactor(Capacitor):
    """A capacitor with i = C·dv/dt, where C reads signals. A tolerance scales `gain`."""

    principal = "gain"
    is_passive = False

    def store(self, net: Port, plate: str) -> None:
        slew = net.differentiate("slew", net.initially(net.v(plate, "n"), self.initial))
        net.flow(plate, "n", evaluate(net, self.p["value"]) * self.size * slew, is_displacement=True)

    @classmethod
    def write(cls, element: Element) -> None:
        _write_leads(element)
        element.across(
            "b",
            i=scaled(
                element.m, fill("{0} * {1}", element.expression(), element.rate(element.voltage(), element.p.get("ic")))
            ),
        )


class ChargeLaw(Capacitor):
    """A capacitor with i = dQ/dt, where Q is an expression. A tolerance scales `gain`."""

    principal = "gain"
    is_passive = False

    def store(self, net: Port, plate: str) -> None:
        net.flow(plate, "n", charge=evaluate(net, self.p["value"]) * self.size)

    @classmethod
    def write(cls, element: Element) -> None:
        _write_leads(element)
        # In picocoulombs, so that ngspice's tolerance on voltages does not swallow the charge.
        element.across("b", i=scaled(element.m * 1e-12, element.rate(scaled(1e12, element.expression()))))


def _write_leads(element: Element) -> None:
    """Writes the parts around the capacitance: a meter, its parasitics, and the source that holds its `ic`."""
    element.meter()
    element.shunts(is_noisy=True)
    if element.p.get("lser"):
        outer = element.high
        element.in_series("l", "lser", element.p["lser"] / element.m)
        if element.p.get("rlshunt"):
            ohms, options = element.resistance("rlshunt", is_noisy=True)
            element.add("r", outer, element.high, ohms, role="rlshunt", **options)
    element.series_resistance(is_noisy=True)
    if "hold" in element.p:
        source = element.new_node()
        element.add("b", source, element.low, role="hold", v=while_held(element, element.p["ic"], element.voltage()))
        element.add("r", element.high, source, CAPACITOR_OHMS / element.m, role="hold", ac=_OPEN_OHMS, noisy=0)
