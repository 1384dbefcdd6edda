"""Writes a BSIM transistor for ngspice."""

from collections.abc import Mapping
from typing import Any

from rlx_mc.devices.ngspice.deck import assignments, text_of
from rlx_mc.devices.ngspice.element import Element


def write_transistor(element: Element, model: Mapping[str, Any], instance: Mapping[str, Any]) -> None:
    """Writes a .model card and an M card with these values. None leaves a parameter out."""
    p = element.p
    name = element.deck.model(element.part, f"{p['polarity']}mos", *assignments(model))
    initial = ",".join(map(text_of, p["ic"])) if p["ic"] else None
    nodes = [element.nodes[terminal] for terminal in "dgsb"]
    element.add("m", *nodes, name, p["off"], **instance, **element.copies(), ic=initial)
    if any(value is not None for value in element.temperature_fields().values()):
        element.warn(f"temp or dtemp for a BSIM transistor; {element.name} is at the circuit's temperature")
    element.warn_if_noiseless()
