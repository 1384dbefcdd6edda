"""LTspice's idealised diode: three straight lines, with rounded knees and current limits if asked."""

from rlx_mc.devices.base import Device, Parameters
from rlx_mc.devices.ngspice.deck import assignments
from rlx_mc.devices.ngspice.element import Element
from rlx_mc.devices.physics import TemperatureScaling
from rlx_mc.devices.port import Port
from rlx_mc.devices.semiconductors.common import NO_AMPERES, NTypePort, defaults, each_of_stack, given, reciprocal
from rlx_mc.devices.semiconductors.junction import Depletion
from rlx_mc.jit import Num, is_zero
from rlx_mc.jit import functions as f

# A diode model with any of these is idealised.
MODEL = defaults("ron=1 roff vfwd=0 epsilon=0 ilimit=0 rrev vrev revepsilon=0 revilimit=0")


class _Conduction:
    """The current beyond a `knee`, which is rounded over `width` volts. It levels off toward `most`."""

    def __init__(self, knee: Num, resistance: Num, width: Num, most: Num) -> None:
        self._knee = knee
        self._conductance = 1 / resistance
        self._width = width
        self._most = abs(most)

    def limit(self, new: Num, old: Num) -> Num:
        """Stops a Newton step at the steepest point, so that it cannot cycle between the two flat stretches."""
        if is_zero(self._most):
            return new
        steepest = self._knee + self._width
        return f.where((new - steepest) * (old - steepest) < 0, steepest, new)

    def declare(self, net: Port, v: Num) -> None:
        net.threshold(v - self._knee)

    def current(self, v: Num, leakage: Num) -> Num:
        beyond = f.maximum(v - self._knee, 0.0)
        if not is_zero(self._width):
            rounded = f.minimum(beyond, self._width)
            beyond = beyond - rounded + rounded * rounded * (0.5 / self._width)
        current = (self._conductance - leakage) * beyond
        return current if is_zero(self._most) else self._most * f.tanh(current * (1 / self._most))


class IdealDiode(Device):
    """A piecewise-linear diode."""

    is_passive = True

    def __init__(self, p: Parameters) -> None:
        self.p = p
        self.forward = _Conduction(p["vfwd"], p["ron"], p["epsilon"], p["ilimit"])
        self.reverse = None
        if p["vrev"] is not None:
            self.reverse = _Conduction(abs(p["vrev"]), given(p["rrev"], p["ron"]), p["revepsilon"], p["revilimit"])
        self.depletion = Depletion(p["cjo"], p["vj"], p["mj"], p["fc"], TemperatureScaling(p))

    def load(self, net: Port) -> None:
        p = self.p
        ntype = NTypePort(net, self.p, "n", "p")
        stack = p.get("stack", 1.0)
        share = 1 / stack
        anode = ntype.series("p", reciprocal(p["rs"]) * p["area"] * share)
        new, old = (volts * share for volts in ntype.step(anode, "n"))
        new = self.forward.limit(new, old)
        if self.reverse:
            new = -self.reverse.limit(-new, -old)
        v = share * ntype.limited(anode, "n", new * stack, start=(p["vfwd"] + p["epsilon"]) * stack)
        self.forward.declare(net, ntype.v(anode, "n") * share)
        if self.reverse:
            self.reverse.declare(net, -ntype.v(anode, "n") * share)
        ntype.flow(anode, "n", self._current(v, ntype.gmin) * p["area"], self.depletion.charge(v) * p["area"])

    def _current(self, v: Num, gmin: float) -> Num:
        leakage = gmin if self.p["roff"] is None else 1 / self.p["roff"]
        current = leakage * v + self.forward.current(v, leakage)
        return current - self.reverse.current(-v, leakage) if self.reverse else current

    @classmethod
    def write(cls, element: Element) -> None:
        p = element.p
        copies = element.m * p["area"]
        gmin = float(element.deck.globals.options.get("gmin", 1e-12))
        element.meter()
        for number in each_of_stack(element):
            if p["rs"]:
                element.in_series("r", f"rs{number}", p["rs"] / copies, **element.noise())
            element.across("b", i=cls(p)._current(element.voltage(), gmin) * copies, role=number)
            if p["cjo"]:  # a junction that never conducts holds the charge
                layer = {key: p[key] for key in ("vj", "mj", "fc", "tnom")}
                layer |= {"cjo": p["cjo"] * copies, "is": NO_AMPERES, "n": 1e3}
                model = element.deck.model(element.part, "d", *assignments(layer))
                element.across("d", model, role=f"cjo{number}", **element.temperature_fields())
