"""Turns a BSIM3 model and a part's card into the device's parameters, and refuses what is not supported."""

from collections.abc import Mapping
from typing import Any

from rlx_mc.devices.base import model_parameters
from rlx_mc.devices.modes import is_settable, read_fixed, read_mode, without, without_foreign, without_zeros
from rlx_mc.devices.semiconductors.bsim.series import series_form
from rlx_mc.devices.semiconductors.bsim.sizing import PREFIXES, at_size
from rlx_mc.devices.semiconductors.bsim3 import parameters as tables
from rlx_mc.devices.semiconductors.bsim3.diffusions import resistance
from rlx_mc.devices.semiconductors.bsim3.process import Geometry
from rlx_mc.devices.semiconductors.common import require_positive
from rlx_mc.errors import InputError
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f
from rlx_mc.netlist.bins import EDGES
from rlx_mc.netlist.dialects import rules
from rlx_mc.netlist.expressions.terms import Formula, call, nominal
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.models import Model

_VERSIONS = {3.1: "3.1", 3.2: "3.2", 3.21: "3.2", 3.22: "3.2.2", 3.23: "3.2.3", 3.24: "3.2.4", 3.3: "3.3.0"}
_VERSION_OF_LEVEL = {7.0: 3.24, 9.0: 3.22}  # PSpice's and Xyce's, where the card gives none
_AREA_METHOD = ("ldif", "ld", "rd", "rs", "rdc", "rsc")  # they belong to `acm`


def read_parameters(fields: Fields, model: Model, instance: dict[str, Any]) -> dict[str, Any]:
    version = _read_version(model)
    model = _of_version(fields, model, version)
    modes = _read_modes(model, version)
    model = without(model, (*modes, *EDGES, *tables.ONLY_FOR_NQS, "level", "nqsmod", "acnqsmod"))
    model = without(model, [key for key in ("lmlt", "wmlt") if model.parameters.get(key) == 1])
    p: dict[str, Any] = model_parameters(fields, model, tables.MODEL, tables.ALIASES)
    p |= modes | {"polarity": model.kind[0]}
    p |= {key: value for key, value in _fixed_defaults(p).items() if p[key] is None}
    _put_dopings_in_cm(p)
    p |= _read_instance(fields, p, instance)
    if not is_settable(p.values()):  # otherwise it is checked at each corner
        check(p)
    return p | {"series d": None, "series s": None}


def series_forms(p: Mapping[str, Any]) -> dict[str, str | None]:
    """How the resistances of the drain and the source are connected, given the part's final values."""

    def form(end: str) -> str | None:
        products = (p["rsh"], p[f"nr{end}"]), (p[f"r{end}c"],), (p[f"r{end}"], p["ld"] + p["ldif"], p["w"])
        return series_form(products, lambda: nominal(resistance(p, end)))

    return {f"series {end}": form(end) for end in "ds"}


def check(terms: Mapping[str, Any]) -> None:
    """Refuses values for which the equations have none. Most count only as they are at the part's size."""
    require_positive(terms, "l", "w", "tox", "toxm", "nj")
    p = tables.completed({key: nominal(x) if isinstance(x, Formula) else x for key, x in terms.items()})
    geometry = Geometry(p)
    if min(geometry.length, geometry.width, geometry.cv_length, geometry.cv_width) <= 0:
        raise InputError("the model's offsets leave no channel; give a larger l or w, and check their unit")
    positive = ["nch", "nsub", "xj", "u0", "vsat", "pclm", "noff"]
    positive += ["a2"] * (p["paramchk"] == "0") + ["moin"] * (p["capmod"] == "3")
    not_negative = ("delta", "ckappa", "clc")
    sized = at_size(p, [*positive, *not_negative, "k1", "nlx"], geometry.length, geometry.width, p["binunit"] == "1")
    require_positive(sized, *positive)
    if negative := [name for name in not_negative if sized[name] < 0]:
        raise InputError(f"{negative[0]} is below zero at this size; correct the model")
    if sized["nlx"] < -geometry.length:
        raise InputError("nlx takes more than the channel's length; correct the model")
    if (p["version"], p["capmod"]) == ("3.2", "3") and sized["k1"] is not None and sized["k1"] <= 0:
        raise InputError("capmod=3 needs a positive k1 in version 3.2; give the model a later version")


def _read_version(model: Model) -> str:
    """The version as ngspice spells it."""
    level = read_fixed(model, "level", 49.0)
    number = read_fixed(model, "version", _VERSION_OF_LEVEL.get(level, 3.3))
    if number not in _VERSIONS:
        raise model.card.error(
            f"model {model.name}: rlxmc does not support version {number:g} of BSIM3; it takes 3.1, 3.2.x and 3.3"
        )
    return _VERSIONS[number]


def _read_modes(model: Model, version: str) -> dict[str, str]:
    """The strings that choose between forms of the equations."""
    for key in "nqsmod", "acnqsmod":
        read_mode(model, key, (0,))
    xpart = read_fixed(model, "xpart", 0.0)
    return {
        "version": version,
        "mobmod": read_mode(model, "mobmod", (1, 2, 3), 1),
        "capmod": read_mode(model, "capmod", *(((0, 1, 2), 2) if version == "3.1" else ((0, 1, 2, 3), 3))),
        "noimod": read_mode(model, "noimod", (1, 2, 3, 4), 1),
        "binunit": read_mode(model, "binunit", (0, 1, 2), 1),
        "paramchk": read_mode(model, "paramchk", (0, 1)),
        "acm": read_mode(model, "acm", (0, 2, 3, 12)),
        "calcacm": read_mode(model, "calcacm", (0, 1)),
        "xpart": "-1" if xpart < 0 else "0" if xpart < 0.5 else "0.5" if xpart == 0.5 else "1",
    }


def _of_version(fields: Fields, model: Model, version: str) -> Model:
    """`model` without the parameters that do nothing in its version, or nothing in any simulator but HSPICE."""
    if model.parameters["level"] == 7 and (ohms := [key for key in ("rd", "rs") if model.parameters.get(key, 0) != 0]):
        raise model.card.error(f"model {model.name}: rlxmc does not support {ohms[0]} at level 7; use a resistor")
    later = [*(tables.NEW_IN_3_2 if version == "3.1" else ()), *(("lintnoi",) if version < "3.3" else ())]
    model = without_foreign(fields, model, later)
    missing = [*tables.HSPICES_OWN, *(_AREA_METHOD if model.parameters.get("acm", 0) == 0 else ())]
    extensions = ("xl", "xw", "acm", "calcacm", *_AREA_METHOD) if version == "3.1" else ()
    model = without_zeros(model, [*missing, *extensions])
    hspices = [key for key in model.parameters if key in missing or key in extensions]
    if hspices and not fields.assume(rules.BSIM3_IS_HSPICES, model):
        return without_foreign(fields, model, hspices)
    if refused := [key for key in hspices if key in missing]:
        raise model.card.error(
            f"model {model.name}: rlxmc does not support HSPICE's {', '.join(refused)} in BSIM3; "
            f"remove what does not matter to you"
        )
    return model


def _fixed_defaults(p: dict[str, Any]) -> dict[str, float]:
    """The defaults that depend on the polarity, on a mode, or on what else the model gives."""
    fixed = dict(tables.BY_POLARITY[p["polarity"]])
    fixed |= {"uc": -0.0465, "uc1": -0.056} if p["mobmod"] == "3" else {"uc": -0.0465e-9, "uc1": -0.056e-9}
    if p["gamma1"] is None:
        fixed["nch"] = 1.7e17
    if p["k1"] is not None or p["k2"] is not None:
        fixed |= {"k1": 0.53, "k2": -0.0186}
    return fixed


def _put_dopings_in_cm(p: dict[str, Any]) -> None:
    """A doping too great to be in cm⁻³ is in m⁻³."""
    for name, greatest in ("nch", 1e20), ("ngate", 1.000001e24):
        for key in (prefix + name for prefix in ("", *PREFIXES)):
            if is_settable([p[key]]):
                p[key] = call(_in_cm, p[key], greatest)
            elif p[key] is not None and nominal(p[key]) > greatest:
                p[key] = p[key] * 1e-6


def _in_cm(doping: Num, greatest: Num) -> Num:
    return f.where(doping > greatest, doping * 1e-6, doping)


def _read_instance(fields: Fields, p: dict[str, Any], instance: dict[str, Any]) -> dict[str, Any]:
    """The part's own values, with their defaults."""
    options = fields.scope.globals.options
    own: dict[str, Any] = {size: float(options.get(f"def{size}", 5e-6)) for size in "lw"}
    own |= {area: float(options.get(f"def{area}", 0.0)) for area in ("ad", "as")}
    own |= {"pd": 0.0, "ps": 0.0, "nrd": 1.0, "nrs": 1.0, "delvto": 0.0, "mulu0": 1.0} | instance
    require_positive(own, "l", "w")
    if p["version"] == "3.1" and (unknown := [key for key in ("delvto", "mulu0") if key in instance]):
        raise InputError(f"version 3.1 of BSIM3 has no {unknown[0]}; give the model a later version")
    width = own["w"] + p["xw"]
    drawn = {}
    if p["acm"] != "0":
        drawn["nr"] = p["hdif"] / width
    if p["acm"] in ("2", "3") or (p["acm"], p["calcacm"]) == ("12", "1") or (p["version"] == "3.1" and p["hdif"] != 0):
        drawn |= {"a": 2 * p["hdif"] * width, "p": 4 * p["hdif"] + (1 if p["acm"] == "3" else 2) * width}
    derived = {kind + end: size for kind, size in drawn.items() for end in "ds" if kind + end not in instance}
    own |= derived
    settled = ["hdif", *(("w", "xw") if p["hdif"] != 0 else ())] if derived else []
    if p["version"] == "3.1":
        own |= {"l": own["l"] + p["xl"], "w": width, "xl": 0.0, "xw": 0.0}
        settled += ["hdif", *[key for size in "lw" if p[f"x{size}"] != 0 for key in (size, f"x{size}")]]
    own["settled"] = " ".join(settled)  # other values follow from these, so a run cannot set them by name
    return own
