"""BSIM4, the MOSFET model of levels 14 and 54. Names of parameters and quantities are those of its manual."""

from typing import Any

from rlx_mc.devices.base import Part
from rlx_mc.devices.semiconductors.bsim4.parameters import INSTANCE_KEYS
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.models import Model

__all__ = ["INSTANCE_KEYS", "read"]


def read(fields: Fields, nodes: dict[str, str], model: Model, instance: dict[str, Any]) -> Part:
    """Ends the reading of a card whose model is BSIM4. `instance` has the card's own values, already scaled."""
    from rlx_mc.devices.semiconductors.bsim4.device import Bsim4
    from rlx_mc.devices.semiconductors.bsim4.reading import read_parameters

    return Bsim4.part(fields, nodes, read_parameters(fields, model, instance), model)
