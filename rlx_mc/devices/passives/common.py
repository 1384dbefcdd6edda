"""The card that resistors, capacitors and inductors share: two nodes, a value, perhaps a model, and keywords."""

import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from rlx_mc.devices.base import COMMON, model_parameters
from rlx_mc.devices.modes import is_settable, without_foreign
from rlx_mc.devices.ngspice.element import Element
from rlx_mc.devices.options import read_options
from rlx_mc.errors import InputError
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f
from rlx_mc.netlist.dialects import rules
from rlx_mc.netlist.expressions.terms import Signal, Term, call, nominal
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.models import Model
from rlx_mc.netlist.numbers import number
from rlx_mc.netlist.scope import Owner

_LONG_NAMES = {"r": "res", "c": "cap", "l": "ind"}
_SIZES = {"narrow": 0.0, "short": 0.0, "defw": 10e-6, "defl": None}
_FLICKER = {"kf": 0.0, "af": 1.0, "ef": 1.0, "lf": 1.0, "wf": 1.0}
_GEOMETRY: dict[str, dict[str, float | None]] = {
    "r": {"rsh": None, **_SIZES},
    "c": {"cj": None, "cjsw": 0.0, **_SIZES},
    "l": {},
}
_TEMPERATURES = dict.fromkeys(("tce", "t_abs", "t_rel_global")) | {"tc1": 0.0, "tc2": 0.0}
_PERCENTAGE = re.compile(r"([\d.]+)\s*%")
_ALIASES = {"t_measured": "tnom", "tref": "tnom", "tc1r": "tc1", "tc2r": "tc2"}
_OWN_ALIASES = {
    "r": {"res": "r", "dw": "narrow", "dlr": "short", "w": "defw", "l": "defl", "noise": "noisy"},
    "c": {"cap": "c", "cox": "cj", "capsw": "cjsw", "w": "defw"},
    "l": {"ind": "l"},
}
_FOREIGN = ("p2", "q2", "p3", "q3", "sw_et", "isnoisy")  # Spectre's, in a resistor's model


def read_passive(
    fields: Fields, letter: str, keys: Collection[str] = (), law: str = ""
) -> tuple[dict[str, str], dict[str, Any], Model | None]:
    """Reads an R, C or L card into its nodes, its parameters and its model.

    The value is under `letter`, or under `law` if the card gives that. Either may read signals.
    """
    nodes = fields.nodes("p", "n")
    kinds = (letter, _LONG_NAMES[letter])
    model = fields.model(*kinds) if fields.at_model() else None
    has_value = fields.rest and not fields.at_key() and fields.peek() != "noiseless"
    value = fields.value(behavioural=True) if has_value else None
    if not model and fields.at_model():
        model = fields.model(*kinds)
    readers: dict[str, Callable[[], Any]] = {letter: partial(fields.value, letter, spaced=True, behavioural=True)}
    if law:
        readers[law] = partial(_read_law, fields, law, nodes)
    readers["tol"] = partial(_read_percentage, fields)
    sizes = ("l", "w") if _GEOMETRY[letter] else ()
    given = read_options(fields, (*COMMON, "tc1", "tc2", "tce", "scale", *sizes, *keys), readers=readers)

    defaults = {letter: None, **_TEMPERATURES, **_GEOMETRY[letter]}
    if letter == "r":
        defaults |= _FLICKER | {"noisy": None}
        model = model and without_foreign(fields, model, _FOREIGN)
    p: dict[str, Any] = model_parameters(fields, model, defaults, _ALIASES | _OWN_ALIASES[letter])
    geometry = {key: p.pop(key) for key in _GEOMETRY[letter]} | {key: given.pop(key) for key in sizes if key in given}
    if geometry.get("defl") is not None:
        geometry.setdefault("l", geometry["defl"])
    if letter == "r":
        p |= _flicker(fields, {key: p.pop(key) for key in _FLICKER}, geometry)
    key = law if law in given else letter
    value = given.pop(key, value)
    of_model = p.pop(letter)
    if value is None:
        value = _from_geometry(fields, geometry) if "l" in geometry else None
        if value is None and not _is_pspice(model):
            value = of_model
        if value is None:
            raise InputError("the value is missing; write it after the two nodes")
    elif model and of_model not in (None, 1) and _scales(model):
        value = value * of_model
    if "scale" in given:
        value = value * given.pop("scale")
    if "tol" in given:
        value = fields.within_percent(value, given.pop("tol"))
    p["temp"] = p.pop("t_abs")
    p["dtemp"] = p.pop("t_rel_global")
    return nodes, {name: x for name, x in p.items() if x is not None} | given | {key: value}, model


def _is_pspice(model: Model | None) -> bool:
    return model is not None and model.kind in _LONG_NAMES.values()


def _scales(model: Model) -> bool:
    """Whether the model's own value is a factor on the part's, rather than a default for it."""
    if _is_pspice(model):
        return True
    return model.dialect.ask(rules.MODEL_VALUE_IS_FACTOR, f"the value in model {model.name}")


def _read_percentage(fields: Fields) -> Term:
    found = fields.match(_PERCENTAGE)
    return number(found[1]) if found else fields.value("tol", spaced=True)


def _read_law(fields: Fields, law: str, nodes: dict[str, str]) -> Term:
    """Reads a charge or a flux, in which LTspice's `x` is the part's own voltage or current."""
    own = Signal("v", nodes["p"], nodes["n"]) if law == "q" else Signal("i", fields.name)
    is_own = fields.dialect[rules.X_IS_ALWAYS_OWN] or not fields.scope.has_parameter("x")
    tree = fields.tree(spaced=True)
    return fields.scope.evaluate(tree, Owner(f"{fields.name}:{law}"), {"x": own} if is_own else {})


def _etched_size(fields: Fields, g: dict[str, Any]) -> tuple[Term, Term]:
    """The length and the width in metres. In ngspice, etching takes from each side of a resistor."""
    scale = float(fields.scope.globals.options.get("scale", 1.0))
    is_all_round = g["narrow"] != 0 and fields.assume(rules.NARROW_TAKES_FROM_LENGTH)
    sides = 2 if "rsh" in g and not is_all_round else 1
    length = (g["l"] * scale if "l" in g else _SIZES["defw"]) - sides * (g["narrow"] if is_all_round else g["short"])
    width = (g["w"] * scale if "w" in g else g["defw"]) - sides * g["narrow"]
    _left_over(min(nominal(length), nominal(width)))
    length, width = (call(_left_over, size) if is_settable([size]) else size for size in (length, width))
    return length, width


def _left_over(size: Num) -> Num:
    """`size`, which is checked wherever it is a number: as it is read, and at each corner."""
    if isinstance(size, float) and size <= 0:
        raise InputError("no length or width is left after `short` and `narrow`; check l and w")
    return size


def _from_geometry(fields: Fields, g: dict[str, Any]) -> Term | None:
    """A film's resistance or a junction's capacitance, if the model has what it takes."""
    if g.get("rsh") is None and g.get("cj") is None:
        return None
    length, width = _etched_size(fields, g)
    value: Term = (
        g["rsh"] * length / width if "rsh" in g else g["cj"] * length * width + 2 * g["cjsw"] * (length + width)
    )
    return value


def _flicker(fields: Fields, p: dict[str, Any], g: dict[str, Any]) -> dict[str, Term]:
    """The parameters of a resistor's flicker noise, kf·i^af / f^ef, with its size taken into `kf`."""
    if p["kf"] == 0:
        return {}
    length, width = _etched_size(fields, g) if "l" in g or "w" in g else (1.0, 1.0)
    area = call(f.power, length, p["lf"]) * call(f.power, width, p["wf"])
    return {"kf": p["kf"] / area, "af": p["af"], "ef": p["ef"]}


def write_linear(element: Element, letter: str, value: float, *words: str, **options: Any) -> None:
    """Writes an R, C or L card. Temperature coefficients stay on it if they count from the circuit's own tnom."""
    p = element.p
    if p["tnom"] == element.deck.tnom and p.get("tce") is None and "higher tc" not in p:
        options |= {key: p[key] for key in ("tc1", "tc2") if p[key]}
    else:
        value = element.at_temperature(value)
        options = options | ({"ac": element.at_temperature(p["ac"])} if "ac" in options else {})
    element.across(letter, value, *words, **options, **element.temperature_fields())
