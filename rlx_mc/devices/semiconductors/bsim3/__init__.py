"""The BSIM3v3 MOSFET, in its versions 3.1 to 3.3. The symbols are those of Berkeley's manual."""

from typing import Any

from rlx_mc.devices.base import Part
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.models import Model

INSTANCE_KEYS = ("l", "w", "ad", "as", "pd", "ps", "nrd", "nrs", "delvto", "mulu0")


def read(fields: Fields, nodes: dict[str, str], model: Model, instance: dict[str, Any]) -> Part:
    """Makes the part from its `model`, and from the values on its own card in metres."""
    from rlx_mc.devices.semiconductors.bsim3.device import Bsim3
    from rlx_mc.devices.semiconductors.bsim3.reading import read_parameters

    return Bsim3.part(fields, nodes, read_parameters(fields, model, instance), model)
