"""What the tests of the reader share."""

from rlx_mc.circuit.circuit import Circuit
from rlx_mc.devices import read_part
from rlx_mc.netlist.expressions.terms import nominal


def resistances(path, **options):
    """The nominal value of each resistor, by name."""
    parts = Circuit(path, **options).parts
    return {name: nominal(part.parameters["r"]) for name, part in parts.items() if name.split(".")[-1][0] == "r"}


def read_all(deck):
    """Reads the parts, after which a deck's steps and draws are complete."""
    parts = {fields.name: read_part(fields) for fields in deck.parts()}
    assert not deck.errors
    return parts
