"""The nodes, parts and models that a script can name, as far as the cards tell before they are read."""

import re
from itertools import takewhile

from rlx_mc.errors import InputError
from rlx_mc.netlist.cards import Card
from rlx_mc.netlist.definitions import Definition
from rlx_mc.netlist.scope import Scope
from rlx_mc.netlist.scripts.values import AlterTarget

_PINS = dict.fromkeys("egstmq", 4) | dict.fromkeys("jz", 3) | {"k": 0}  # other parts have two
_FLATTENED = re.compile(r"^[a-z]\.(?=x)")  # ngspice calls R1 in X1 r.x1.r1
# By a part's letter, rlxmc's name for each parameter that a script can reach. Without a name, it is the part's value.
_SOURCE = {"": "dc", "dc": "dc", "ac": "ac", "acmag": "ac", "acphase": "phase"}
_KEYS = {
    "r": dict.fromkeys(("", "r", "resistance"), "r"),
    "c": dict.fromkeys(("", "c", "cap", "capacitance"), "c"),
    "l": dict.fromkeys(("", "l", "inductance"), "l"),
    "k": dict.fromkeys(("", "k", "coefficient"), "k"),
    "v": _SOURCE,
    "i": _SOURCE,
    "m": {"w": "w", "l": "l"},
    **{letter: dict.fromkeys(("", "gain"), "gain") for letter in "efgh"},
}


def part_name(name: str) -> str:
    return _FLATTENED.sub("", name)


class Contents:
    """An index of the netlist's nodes, parts and models."""

    def __init__(self, scope: Scope) -> None:
        self._main = scope.definition
        self._nodes = {node for card in self._main.parts for node in self._pins(card)}

    def _pins(self, card: Card) -> list[str]:
        words = [*takewhile(lambda word: word != "params:", re.sub(r"\w+\s*=.*", "", card.rest.lower()).split())]
        pins = words[:-1] if card.keyword.startswith("x") else words[: _PINS.get(card.keyword[:1], 2)]
        return [pin.strip("(),") for pin in pins if pin not in self._main.models and not pin.startswith("{")]

    def has_node(self, name: str) -> bool:
        """Whether the circuit has the node `name`. One inside an instance is taken on trust."""
        return name in self._nodes or (
            name.startswith("x") and self.part(name.partition(".")[0]) is not None and "." in name
        )

    def part(self, name: str) -> Card | None:
        """The card of a part, which may be inside instances."""
        definition: Definition | None = self._main
        card = None
        for step in name.split("."):
            if definition is None or not (card := next((c for c in definition.parts if c.keyword == step), None)):
                return None
            known = [
                found
                for home in definition.outward()
                for word in card.words[::-1]
                for found in home.subcircuits.get(word, ())
            ]
            definition = known[0] if known else None
        return card

    def target(self, name: str, key: str, of_model: bool = False) -> AlterTarget:
        """The parameter `@name[key]`. That `of_model` may be named by a part that has the model."""
        name = part_name(name)
        card = self.part(name)
        if of_model and card and "." not in name:
            name = next((word for word in card.words[3:] if word in self._main.models), name)
        if name in self._main.models and key and (of_model or not card):
            return AlterTarget("model", name, key)
        if card is None or of_model:
            raise InputError(f"names {name}, which is no {'top-level model' if of_model else 'part'}")
        if key not in (keys := _KEYS.get(card.keyword[0], {})):
            raise InputError(f"needs {key or 'the value'} of {name}, which rlxmc cannot reach from a script")
        return AlterTarget("part", name, keys[key])
