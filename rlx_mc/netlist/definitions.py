"""Sorts cards into the main circuit and its subcircuits. Nothing in one is read until it is used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rlx_mc.netlist.cards import Card

PARAMETER_CARDS = (".param", ".params", ".parameter", ".parameters", ".global_param", ".csparam", ".func", ".function")
OPENERS = (".subckt", ".macro")
CLOSERS = (".ends", ".eom")
CONDITIONS = (".if", ".elseif", ".elif", ".else", ".endif")
# Blocks whose lines are not cards, by the card that ends each. Their first card is kept, to be judged by its name.
_BLOCKS = {".aliases": ".endaliases", ".data": ".enddata", ".machine": ".endmachine", ".variation": ".end_variation"}


class Definition:
    """A subcircuit, or the main circuit if it has no `header`."""

    def __init__(self, header: Card | None = None, parent: Definition | None = None) -> None:
        self.header = header
        self.parent = parent
        self.original = self
        self.parts: list[Card] = []
        self.directives: list[Card] = []
        self.parameters: list[Card] = []
        self.models: dict[str, list[Card]] = {}  # every card of that name
        self.bins: dict[str, list[str]] = {}  # for each name, the models name.1, name.2 and so on
        self.subcircuits: dict[str, list[Definition]] = {}
        self.conditional: list[Card | Definition] = []  # the .if blocks, which each instance decides for itself
        self._open_conditions = 0

    def outward(self) -> Iterator[Definition]:
        yield self
        if self.parent:
            yield from self.parent.outward()

    def add(self, entry: Card | Definition) -> None:
        keyword = entry.keyword if isinstance(entry, Card) else ""
        if self._open_conditions or keyword in CONDITIONS:
            self._open_conditions = max(0, self._open_conditions + (keyword == ".if") - (keyword == ".endif"))
            self.conditional.append(entry)
        elif isinstance(entry, Definition):
            self.subcircuits.setdefault(entry.name, []).append(entry)
        elif keyword == ".model":
            name = _defined_name(entry)
            binned, _, index = name.rpartition(".")
            if binned and index.isdecimal() and name not in self.models:
                self.bins.setdefault(binned, []).append(name)
            self.models.setdefault(name, []).append(entry)
        elif keyword in PARAMETER_CARDS:
            self.parameters.append(entry)
        else:
            (self.directives if keyword.startswith(".") else self.parts).append(entry)

    @property
    def name(self) -> str:
        return _defined_name(self.header) if self.header else ""

    def has_model(self, name: str) -> bool:
        return name in self.models or name in self.bins

    def unconditional(self) -> Definition:
        """A copy without the .if blocks, to which an instance adds the branches that it takes."""
        copy = Definition(self.header, self.parent)
        copy.original = self
        copy.parts = [*self.parts]
        copy.directives = [*self.directives]
        copy.parameters = [*self.parameters]
        copy.models = {name: [*cards] for name, cards in self.models.items()}
        copy.bins = {name: [*names] for name, names in self.bins.items()}
        copy.subcircuits = {name: [*definitions] for name, definitions in self.subcircuits.items()}
        return copy


def _defined_name(card: Card) -> str:
    name = Card.of(card.rest, card.place).keyword
    if not name:
        raise card.error(f"{card.keyword} needs a name")
    return name


def _block(opening: Card, end: str, cards: Iterator[Card]) -> list[Card]:
    """The cards up to `end`. Only the file's last block may lack it, or the circuit would be swallowed."""
    inside: list[Card] = []
    for card in cards:
        if card.keyword == end:
            return inside
        inside.append(card)
    if any(card.keyword.startswith(".") for card in inside):
        raise opening.error(f"{opening.keyword} has no {end}; add one where the block ends")
    return inside


def gather(cards: Iterable[Card], main: Definition) -> list[Card]:
    """Sorts `cards` into `main`, and returns the commands of their .control blocks."""
    here = main
    commands: list[Card] = []
    remaining = iter(cards)
    for card in remaining:
        if card.keyword == ".control":
            commands += _block(card, ".endc", remaining)
        elif card.keyword in OPENERS:
            inner = Definition(card, here)
            here.add(inner)
            here = inner
        elif card.keyword in CLOSERS and here.parent:
            here = here.parent
        else:
            (main if card.keyword == ".global" else here).add(card)
            if card.keyword in _BLOCKS:
                _block(card, _BLOCKS[card.keyword], remaining)
            elif card.keyword == ".alter":
                break
    if here.header:
        raise here.header.error(f"subcircuit {here.name} has no .ends; add one after its last part")
    return commands
