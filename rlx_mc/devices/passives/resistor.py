"""The resistor."""

from typing import Any

from rlx_mc.devices.base import Device, Parameters, Part, temperature_factor
from rlx_mc.devices.expressions.binding import bind, evaluate
from rlx_mc.devices.ngspice.deck import assignments
from rlx_mc.devices.ngspice.element import NO_OHMS, Element
from rlx_mc.devices.ngspice.spelling import fill, scaled
from rlx_mc.devices.parasitics import load_shunts, series_drop
from rlx_mc.devices.passives.common import read_passive, write_linear
from rlx_mc.devices.physics import flicker_noise, thermal_noise
from rlx_mc.devices.port import Port
from rlx_mc.errors import InputError
from rlx_mc.jit import Num, is_zero, primal
from rlx_mc.jit import functions as f
from rlx_mc.netlist.expressions.terms import has_signal, nominal
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.models import Model
from rlx_mc.netlist.scope import GROUND

# Below this a conductance would drown its neighbours in rounding error.
_LINK_OHMS = 1e-5


def read(fields: Fields) -> Part:
    nodes, p, model = read_passive(fields, "r", ("ac", "noisy", "noise"))
    if "noise" in p:
        p["noisy"] = p.pop("noise")
    if fields.is_noiseless:
        p["noisy"] = 0.0
    return resistor_part(fields, nodes, p, model)


def resistor_part(fields: Fields, nodes: dict[str, str], p: dict[str, Any], model: Model | None = None) -> Part:
    if has_signal(p["r"]) or "rpar" in p or "cpar" in p:
        if "ac" in p:
            raise InputError("a resistance that reads signals cannot have ac=; remove it")
        p["value"] = bind(fields, p.pop("r"), nodes)
        return BehaviouralResistor.part(fields, nodes, {"gain": 1.0, "noisy": 0.0} | p, model)
    is_link = min(abs(nominal(p[key])) for key in ("r", "ac") if key in p) < _LINK_OHMS
    return (Link if is_link else Resistor).part(fields, nodes, p, model)


def _noise_temperature(p: Parameters) -> Num | None:
    return None if is_zero(p.get("noisy", 1.0)) else p["temp"]


def _load_flicker_in_branch(net: Port, p: Parameters, ohms: Num) -> None:
    """Loads the flicker noise of a resistor whose current is an unknown. Its row is in volts."""
    if "kf" in p and _noise_temperature(p) is not None:
        net.noise("i", GROUND, flicker=flicker_noise(net.i(), p) * primal(ohms) * primal(ohms), exponent=p["ef"])


def _warn_of_flicker(element: Element) -> None:
    if "kf" in element.p and element.p.get("noisy", 1) and "noise" in element.deck.analyses:
        element.warn("flicker noise in such a resistor")


class Resistor(Device):
    """A linear resistor. `ac`, if given, takes the place of `r` in small-signal analyses."""

    principal = "r"
    plain_letter = "r"
    is_passive = True

    def __init__(self, p: Parameters) -> None:
        self.p = p
        self.conductances = [1 / (ohms * temperature_factor(p)) for ohms in (p["r"], p.get("ac", p["r"]))]
        self.celsius = _noise_temperature(p)

    def load(self, net: Port) -> None:
        conductance = self.conductances[net.conditions.is_small_signal]
        net.flow("p", "n", conductance * net.v("p", "n"))
        if self.celsius is not None:
            flicker = flicker_noise(self.conductances[0] * net.v("p", "n"), self.p) if "kf" in self.p else 0.0
            net.noise("p", "n", thermal_noise(conductance, self.celsius), flicker, self.p.get("ef", 1.0))

    @classmethod
    def write(cls, element: Element) -> None:
        element.meter()
        ac = {"ac": element.p["ac"] or NO_OHMS} if "ac" in element.p else {}
        flicker = assignments({key: element.p.get(key) for key in ("kf", "af", "ef")})
        write_linear(
            element,
            "r",
            element.p["r"] or NO_OHMS,
            *([element.deck.model(element.part, "r", *flicker)] if flicker else []),
            **ac,
            **element.copies(),
            noisy=None if element.p.get("noisy", 1) else 0,
        )


class Link(Device):
    """A resistor of zero or nearly zero ohms, whose current is an unknown."""

    principal = "r"
    is_passive = True
    has_branch = True

    def __init__(self, p: Parameters) -> None:
        self.p = p
        self.resistances = [ohms * temperature_factor(p) for ohms in (p["r"], p.get("ac", p["r"]))]
        self.celsius = _noise_temperature(p)
        self.has_ac = "ac" in p

    def load(self, net: Port) -> None:
        ohms = self.resistances[net.conditions.is_small_signal]
        if self.has_ac and is_zero(ohms):
            ohms = 1e-30  # the matrix needs this entry in every analysis
        net.voltage("p", "n", series_drop(net, ohms, self.celsius))
        _load_flicker_in_branch(net, self.p, ohms)

    @classmethod
    def write(cls, element: Element) -> None:
        if "ac" in element.p:
            Resistor.write(element)
        elif element.p["r"]:
            _warn_of_flicker(element)
            element.meter(always=True)
            element.across("h", element.deck.meter(element.name), element.at_temperature(element.p["r"]) / element.m)
        else:
            element.across("v", 0, role="meter")


class BehaviouralResistor(Device):
    """A resistor with v = R·i, where R reads signals and may pass through zero. A tolerance scales `gain`."""

    principal = "gain"
    has_branch = True

    def __init__(self, p: Parameters) -> None:
        self.p = p
        self.gain = p["gain"] * temperature_factor(p)

    def load(self, net: Port) -> None:
        ohms = evaluate(net, self.p["value"]) * self.gain
        # A cold start often makes R zero, which would short a source.
        ohms = f.where(f.equal(ohms, 0.0), ohms + 1e-12, ohms)
        net.voltage("p", "n", series_drop(net, ohms, _noise_temperature(self.p)))
        _load_flicker_in_branch(net, self.p, ohms)
        load_shunts(net, self.p)

    @classmethod
    def write(cls, element: Element) -> None:
        _warn_of_flicker(element)
        element.shunts()
        element.meter()
        ohms = scaled(1 / element.m, element.expression())
        element.across("r", r=fill("{{{0}}}", ohms), noisy=1 if element.p["noisy"] else 0)
