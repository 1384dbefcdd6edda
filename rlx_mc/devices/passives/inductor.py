"""The inductor."""

from collections.abc import Collection

from rlx_mc.devices.base import Device, Parameters, Part, current_of, temperature_factor
from rlx_mc.devices.expressions.binding import bind, evaluate
from rlx_mc.devices.ngspice.element import NO_OHMS, Element
from rlx_mc.devices.ngspice.spelling import fill, scaled
from rlx_mc.devices.parasitics import PARASITICS, load_shunts, series_drop
from rlx_mc.devices.passives.common import read_passive, write_linear
from rlx_mc.devices.passives.coupling import Coupling
from rlx_mc.devices.passives.initial import INDUCTOR_OHMS, held, read_hold, while_held
from rlx_mc.devices.port import Port
from rlx_mc.errors import InputError
from rlx_mc.jit import Num
from rlx_mc.netlist.expressions.terms import has_signal
from rlx_mc.netlist.fields import Fields


def read(fields: Fields) -> Part:
    nodes, p, model = read_passive(fields, "l", ("ic", *PARASITICS), law="flux")
    p |= read_hold(fields, p)
    if "flux" in p:
        if "ic" in p:
            raise InputError("an inductor with flux= cannot have ic=; remove it, and start from the operating point")
        return FluxLaw.part(fields, nodes, {"gain": 1.0, "value": bind(fields, p.pop("flux"), nodes), **p}, model)
    if has_signal(p["l"]):
        return Saturable.part(fields, nodes, {"gain": 1.0, "value": bind(fields, p.pop("l"), nodes), **p}, model)
    return Inductor.part(fields, nodes, p, model)


def add_default_resistance(parts: Collection[Part], ohms: float) -> bool:
    """Gives `ohms` to each inductor that has no `rser` and is not coupled. Returns whether any got it."""
    coupled = {node for part in parts if part.device is Coupling for node in part.nodes.values()}
    coils = [part for part in parts if issubclass(part.device, Inductor) and current_of(part.name) not in coupled]
    lossless = [coil for coil in coils if "rser" not in coil.parameters]
    for coil in lossless:
        coil.parameters["rser"] = ohms
    return bool(lossless)


class Inductor(Device):
    """A linear inductor. `rser` is in series with it, and `rpar` and `cpar` are across both."""

    principal = "l"
    is_passive = True
    has_branch = True

    def __init__(self, p: Parameters) -> None:
        self.p = p
        self.size = p[self.principal] * temperature_factor(p)
        self.initial = p.get("ic")

    def load(self, net: Port) -> None:
        volts, flux = self.induced(net)
        volts += held(net, self.p, net.i(), INDUCTOR_OHMS)
        net.voltage("p", "n", volts + series_drop(net, self.p.get("rser", 0.0), self.p["temp"]), flux)
        load_shunts(net, self.p, is_noisy=True)

    def induced(self, net: Port) -> tuple[Num, Num]:
        """The inductance's own equation: a voltage, and a flux whose rate adds to it."""
        return 0.0, self.size * net.initially(net.i(), self.initial)

    @classmethod
    def write(cls, element: Element) -> None:
        initial = _write_leads(element)
        write_linear(element, "l", element.p["l"] / element.m, ic=initial and initial * element.m)


class Saturable(Inductor):
    """An inductor with v = L·di/dt, where L reads signals. A tolerance scales `gain`."""

    principal = "gain"
    is_passive = False

    def induced(self, net: Port) -> tuple[Num, Num]:
        slew = net.differentiate("slew", net.initially(net.i(), self.initial))
        return evaluate(net, self.p["value"]) * self.size * slew, 0.0

    @classmethod
    def write(cls, element: Element) -> None:
        initial = _write_leads(element, needs_current=True)
        slew = element.rate(scaled(1 / element.m, f"i({element.deck.meter(element.name)})"), initial)
        element.across("b", v=fill("{0} * {1}", element.expression(), slew))


class FluxLaw(Inductor):
    """An inductor with v = d(flux)/dt, where the flux is an expression. A tolerance scales `gain`."""

    principal = "gain"
    is_passive = False

    def induced(self, net: Port) -> tuple[Num, Num]:
        return 0.0, evaluate(net, self.p["value"]) * self.size

    @classmethod
    def write(cls, element: Element) -> None:
        _write_leads(element)
        # In microwebers, so that ngspice's tolerance on voltages does not swallow the flux.
        element.across("b", v=scaled(1e-6, element.rate(scaled(1e6, element.expression()))))


def _write_leads(element: Element, needs_current: bool = False) -> float | None:
    """Writes the parts around the inductance. Returns the initial current of one copy."""
    element.shunts(is_noisy=True)
    element.meter(always=needs_current)
    element.series_resistance(is_noisy=True)
    if "hold" in element.p:
        element.meter(always=True)
        outer = element.high
        element.in_series("r", "hold", INDUCTOR_OHMS / element.m, ac=NO_OHMS, noisy=0)
        element.add(
            "b",
            outer,
            element.high,
            role="hold",
            i=while_held(element, element.p["ic"] * element.m, f"i({element.deck.meter(element.name)})"),
        )
    initial: float | None = element.p.get("ic", element.deck.initial_currents.get(element.name))
    return initial
