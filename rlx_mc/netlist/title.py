"""Decides whether a netlist's first line is its title, as in SPICE, or a part whose author left the title out."""

import re

from rlx_mc.netlist.cards import Card
from rlx_mc.netlist.definitions import Definition

_VALUE = re.compile(r"[-+.]*\d|[{']|\w+\s*=|(?:dc|ac)\b\s*(?:[-+.{=\d]|$)|(?:sine?|pulse|pwl|exp|sffm|poly)\s*[(\d]")


def names_two_nodes(first: Card, main: Definition) -> bool:
    """Whether the line has a part's name that no other line has, two of the circuit's nodes, and more."""
    words = first.words
    if len(words) < 4 or words[0][0] not in "bcdefghijklmqrstvwx":
        return False
    if any(card.keyword == first.keyword for card in main.parts):
        return False
    mentioned = {word for card in main.parts + main.directives for word in card.words} | {"0", "gnd"}
    return all(word in mentioned and word not in main.subcircuits for word in words[1:3])


def is_plainly_a_part(first: Card, main: Definition) -> bool:
    """Whether a line that `names_two_nodes` goes on as a part does, rather than as `Lab 1 2 2019` does."""
    name, *fields = first.words
    if any(word in main.models or word in main.subcircuits for word in fields[2:]):
        return True
    if all(word.isdecimal() for word in fields) and name.isalpha() and "0" not in fields[:2]:
        return False
    if fields[2].isdecimal() and name.isalpha() and len(name) > 5 and not {"0", "gnd"} & {*fields[:2]}:
        return False
    skipped = {"e": 5, "g": 5, "f": 4, "h": 4, "t": 5}.get(name[0], 3)
    rests = ("".join(first.text.lower().split(None, count)[count:]) for count in (3, skipped))
    declared = {word for card in main.parameters for word in card.words[1:]}
    return any(_VALUE.match(rest) for rest in rests) or fields[2:] in [[word] for word in declared]
