"""Reads a MOSFET's card, and hands it to the device of its level."""

from typing import Any

from rlx_mc.devices.base import Part, model_parameters
from rlx_mc.devices.semiconductors import fet, mos, vdmos
from rlx_mc.devices.semiconductors.common import optional_node, read_instance, require_level, require_positive
from rlx_mc.devices.semiconductors.mos1 import Level1
from rlx_mc.devices.semiconductors.mos2 import Level2
from rlx_mc.devices.semiconductors.mos3 import Level3
from rlx_mc.errors import InputError
from rlx_mc.netlist.dialects import rules
from rlx_mc.netlist.expressions.terms import nominal
from rlx_mc.netlist.fields import Fields

_LEVELS: dict[int, type[mos.Mosfet]] = {1: Level1, 2: Level2, 3: Level3}
_OTHER_LEVELS = (
    {4: "BSIM1", 13: "BSIM1", 28: "BSIM1", 5: "BSIM2", 39: "BSIM2", 7: "BSIM3", 9: "MOS9, or BSIM3 in Xyce"}
    | dict.fromkeys((8, 47, 49, 53), "BSIM3")
    | dict.fromkeys((14, 54), "BSIM4")
    | dict.fromkeys((10, 55, 56, 57, 58, 59, 70), "BSIM-SOI")
    | dict.fromkeys((72, 107, 108, 110, 111), "BSIM-CMG")
    | {77: "BSIM6", 6: "Sakurai-Newton", 44: "EKV", 68: "HiSIM", 73: "HiSIM-HV", 69: "PSP", 103: "PSP"}
)
# The power of `.option scale` in each size.
_SIZES = {"l": 1, "w": 1, "ad": 2, "as": 2, "pd": 1, "ps": 1}


def read(fields: Fields) -> Part:
    nodes = fields.nodes("d", "g", "s")
    bulk = optional_node(fields)
    _refuse_thermal_nodes(fields)
    model = fields.model("nmos", "pmos", "vdmos")
    if model.kind == "vdmos":
        if bulk not in (None, nodes["s"]):
            raise InputError("a VDMOS has its body on its source; remove the fourth node, or make it the source")
        return vdmos.read(fields, nodes, model)
    device = _LEVELS[require_level(model, _LEVELS, _OTHER_LEVELS)]
    if bulk is None and fields.dialect[rules.BULK_MAY_BE_OMITTED]:
        bulk = nodes["s"]
    if bulk is None:
        raise InputError(f"an {model.kind} has four nodes: drain, gate, source and bulk; add the bulk")
    parameters: dict[str, Any] = model_parameters(fields, model, mos.MODEL | device.model, mos.ALIASES)
    instance = read_instance(fields, (*_SIZES, "nrd", "nrs"), voltages=3)
    options = fields.scope.globals.options
    scale = float(options.get("scale", 1.0))
    for size, power in _SIZES.items():
        if size in instance:
            instance[size] *= scale**power
        elif parameters.get(size) is None:
            instance[size] = float(options.get(f"def{size}", 1e-4 if size in ("l", "w") else 0.0))
    parameters |= {"nrd": 1.0, "nrs": 1.0, "polarity": model.kind[0]} | instance
    if parameters["nlev"] is None and parameters["kf"] != 0:
        parameters["nlev"] = fields.assume(rules.MOS_NLEV, model)
    parameters["nlev"] = fet.read_noise_level(parameters)
    require_positive(parameters, "l", "w", "phi", "pb")
    if min(map(nominal, mos.effective_size(parameters))) <= 0:
        raise InputError("the model's ld or wd leaves no channel; give a larger l or w, and check `.option scale`")
    has_process = parameters["nsub"] is not None and parameters["tox"] != 0
    if has_process and nominal(parameters["nsub"]) * 1e6 <= mos.INTRINSIC:
        raise model.card.error(f"model {model.name}: nsub is below the intrinsic density; it is given in cm⁻³")
    return device.part(fields, nodes | {"b": bulk}, parameters, model)


def _refuse_thermal_nodes(fields: Fields) -> None:
    if "thermal" in fields.rest.lower().split()[1:]:
        raise InputError("rlxmc does not model self-heating; remove the two thermal nodes and the word `thermal`")
