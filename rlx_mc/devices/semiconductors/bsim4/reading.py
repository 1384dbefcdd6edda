"""Checks a BSIM4 card, and settles whatever decides the form of its equations."""

from collections.abc import Mapping
from typing import Any

from rlx_mc.devices.base import model_parameters
from rlx_mc.devices.modes import is_settable, read_fixed
from rlx_mc.devices.semiconductors.bsim.series import series_form
from rlx_mc.devices.semiconductors.bsim.sizing import PREFIXES
from rlx_mc.devices.semiconductors.bsim4 import parameters as tables
from rlx_mc.devices.semiconductors.bsim4.equations import localise
from rlx_mc.devices.semiconductors.bsim4.geometry import Dimensions, diffusion_resistance
from rlx_mc.devices.semiconductors.bsim4.materials import Materials
from rlx_mc.devices.semiconductors.common import require_positive
from rlx_mc.errors import InputError
from rlx_mc.netlist.bins import EDGES
from rlx_mc.netlist.expressions.terms import Formula, nominal
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.models import Model

_LABELS = ("level", "version", "minr", *EDGES)
_DEFAULTS = tables.MODEL | {name: float(values[0]) for name, values in tables.MODES.items()}
# By version: the parameters that came after it.
_LATER = {
    version: {
        prefix + name
        for newer, names in tables.ADDED_IN.items()
        if newer > version
        for name in names.split()
        for prefix in (("", *PREFIXES) if name in tables.SIZED else ("",))
    }
    for version in ("4.5", "4.6", "4.7", "4.8", "4.8.2")
}
_FIRST_VERSION_OF_MODE = {("mobmod", "3"): "4.6", ("tempmod", "3"): "4.6"} | {("mobmod", mode): "4.8" for mode in "456"}
_UNSUPPORTED = {
    "trnqsmod": "the charge-deficit model of non-quasi-static effects; rgatemod=2 or 3 gives them to first order",
    "acnqsmod": "the charge-deficit model of non-quasi-static effects; rgatemod=2 or 3 gives them to first order",
    "rgeomod": "a layout with point or merged contacts; give nrd and nrs",
    "tnoimod": "correlated gate noise; use tnoimod=0 or 1",
}
_POSITIVE = ("l", "w", "nf", "toxe", "toxp", "toxm", "toxref", "eot", "epsrox", "epsrsub", "ngcon", "njs", "njd")

_POSITIVE_AT_SIZE = ("ndep", "nsd", "xj", "phi", "u0", "vsat", "delta", "pclm")


def read_parameters(fields: Fields, model: Model, instance: Mapping[str, Any]) -> dict[str, Any]:
    """All the parameters of one transistor. Those that choose between forms of the equations are strings."""
    version = _version(model)
    p: dict[str, Any] = model_parameters(fields, _of_version(fields, model, version), _DEFAULTS, tables.ALIASES)
    options = fields.scope.globals.options
    p |= tables.INSTANCE | {side: float(options.get(f"def{side}", 1e-4)) for side in "lw"}
    p |= {"delvto" if key == "delvt0" else key: value for key, value in instance.items() if key != "wnflag"}
    _scale_distances(fields, p, version)
    p |= {"version": version, "polarity": model.kind[0]}
    p |= {name: _mode(model, name, p[name], version) for name in tables.MODES}
    p["partition"] = _partition(read_fixed(model, "xpart", 0.0))
    _note_lost_mobility(fields, p)
    # The holistic model puts some of the channel's noise in series with the source.
    needs_nodes = p["rdsmod"] == "1" or (p["tnoimod"] == "1" and ".noise" in fields.scope.globals.analyses)
    p |= {"needs nodes": "yes" if needs_nodes else None, "series d": None, "series s": None}
    warm = p | _temperature(fields, p)
    if not is_settable(warm.values()):  # otherwise it is checked at each corner
        check(_at_nominal(warm))
    return p


def series_forms(p: Mapping[str, Any]) -> dict[str, str | None]:
    """How the resistances of the drain and the source are connected, given the part's final values."""

    def nominal_ohms(end: str) -> float:
        q = tables.with_defaults(_at_nominal(p))
        return float(diffusion_resistance(q, Dimensions(q), end))

    def form(end: str) -> str | None:
        if p["needs nodes"]:
            return "conductance"
        products: list[tuple[Any, ...]] = []
        if p[f"nr{end}"] is not None:
            products = [(p["rsh"], p[f"nr{end}"])]
        elif p["rgeomod"] != "0":
            products = [(p["rsh"], p[key], p["w"]) for key in ("dmcg", "dmdg", "dmcgt") if p[key] is not None]
        return series_form(products, lambda: nominal_ohms(end))

    return {f"series {end}": form(end) for end in "ds"}


def _partition(xpart: float) -> str | None:
    return None if xpart < 0 else "40/60" if xpart < 0.5 else "50/50" if xpart == 0.5 else "0/100"


def _scale_distances(fields: Fields, p: dict[str, Any], version: str) -> None:
    """Applies `.option scale` to the distances from the isolation and the well, as ngspice does for BSIM4.5 alone."""
    scale = float(fields.scope.globals.options.get("scale", 1.0))
    for key in "sa", "sb", "sd", "sc", "xgw":
        if version == "4.5" and key != "xgw":
            p[key] = p[key] * scale
            if scale != 1 and 0 < nominal(p[key]) < 1e-10:
                fields.scope.globals.note(
                    f"as in ngspice 39, `.option scale` applies to {key} in BSIM4.5; give it like l"
                )
        elif scale != 1 and nominal(p[key]) > 1e-2:
            fields.scope.globals.note(f"as in ngspice 39, `.option scale` does not apply to {key}; give it in metres")


def _note_lost_mobility(fields: Fields, p: Mapping[str, Any]) -> None:
    def may_exceed(key: str, least: float = 0.0) -> bool:
        return isinstance(p[key], Formula) or (p[key] or 0.0) > least

    is_stressed = may_exceed("sa") and may_exceed("sb") and (p["nf"] == 1 or is_settable([p["nf"]]) or may_exceed("sd"))
    is_near_well = p["wpemod"] == "1" and any(map(may_exceed, ("sc", "sca", "scb", "scc")))
    for name, applies in ("ku0", is_stressed), ("ku0we", is_near_well):
        if applies and p[name]:
            fields.scope.globals.note(
                f"as in ngspice 39, and unlike in BSIM4's manual, {name} does not change the mobility; "
                "mulu0 on a transistor's card does"
            )


def _at_nominal(p: Mapping[str, Any]) -> dict[str, Any]:
    return {key: nominal(value) if isinstance(value, Formula) else value for key, value in p.items()}


def _temperature(fields: Fields, p: Mapping[str, Any]) -> dict[str, Any]:
    return {"temp": p.get("temp", fields.scope.globals.temperature) + p.get("dtemp", 0.0)}


def check(p: Mapping[str, Any]) -> None:
    """Refuses a model that has no meaning at the transistor's size and temperature. `p` has plain numbers."""
    require_positive(p, *_POSITIVE)
    if _partition(p["xpart"]) != p["partition"]:
        raise InputError("xpart chooses between equations, and cannot vary")
    q = tables.with_defaults(dict(p))
    size = Dimensions(q)
    if min(size.leff, size.weff, size.leff_cv, size.weff_cv, size.weff_cj) <= 0:
        raise InputError("the model's offsets leave no channel; give a larger l or w, and check their unit")
    try:
        localise(q, Materials(q), size)
    except ArithmeticError:
        raise InputError("a parameter of the model that may not be zero is zero") from None
    for name in _POSITIVE_AT_SIZE:
        if not q[name] > 0:
            raise InputError(f"the model's {name} is {q[name]:g} at this size and temperature, and must be above zero")


def _version(model: Model) -> str:
    """The release whose equations ngspice uses for the model's `version`."""
    version = read_fixed(model, "version", 4.82)
    if not 4 <= version < 4.9:
        raise model.card.error(f"model {model.name}: BSIM4 has no version {version:g}; use 4.0 to 4.8.2")
    return "4.8.2" if version > 4.8 else next((name for name in ("4.8", "4.7", "4.6") if version >= float(name)), "4.5")


def _of_version(fields: Fields, model: Model, version: str) -> Model:
    """`model` without its labels, and without what its version does not have, of which the user is told."""
    later = _LATER[version]
    if lost := [key for key, value in model.parameters.items() if key in later and value != _DEFAULTS[key]]:
        fields.scope.globals.note(
            f"BSIM{version} has no {', '.join(lost)}, so as in ngspice that has no effect; give a later `version`"
        )
    if "minr" in model.parameters:
        fields.scope.globals.note("as in ngspice, minr has no effect: resistances below it are kept")
    own = {key: value for key, value in model.parameters.items() if key not in later and key not in _LABELS}
    return model._replace(parameters=own)


def _mode(model: Model, name: str, value: Any, version: str) -> str:
    if isinstance(value, Formula):
        raise model.card.error(f"model {model.name}: {name} chooses between equations, and cannot vary")
    mode = f"{value:g}"
    if value not in tables.MODES[name]:
        choices = ", ".join(map(str, sorted(tables.MODES[name])))
        reason = f"which is {_UNSUPPORTED[name]}" if name in _UNSUPPORTED else f"only {choices}"
        raise model.card.error(f"model {model.name}: rlxmc does not support {name}={mode} in BSIM4, {reason}")
    if version < (first := _FIRST_VERSION_OF_MODE.get((name, mode), "")):
        raise model.card.error(f"model {model.name}: {name}={mode} needs version {first} of BSIM4, not {version}")
    return mode
