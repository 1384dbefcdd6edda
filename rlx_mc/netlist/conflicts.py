"""Finds where a netlist and the libraries that it includes contradict each other."""

import re

from rlx_mc.errors import InputError
from rlx_mc.netlist.declarations import Unparsed, UserFunction, parsed
from rlx_mc.netlist.expressions import meanings
from rlx_mc.netlist.expressions.syntax import Apply, Literal
from rlx_mc.netlist.numbers import engineering, number
from rlx_mc.netlist.scope import Scope

_DEFAULT_SIZE = re.compile(r"(?i)\s[lw]\s*=\s*(\d*\.?\d+(?:e[-+]?\d+)?[a-z]*)(?!\S)")
_LARGEST_IN_METRES = 1e-3  # a default size above this is in some other unit


def check_scale(top: Scope, places_pdk_parts: bool) -> None:
    """Refuses an `.option scale` that is not the PDK's. Its formulas, as of mismatch, read the sizes unscaled."""
    shared = top.globals
    in_pdk = {place: scale for place, scale in shared.scales.items() if shared.files.is_in_pdk(place)}
    own = {place: scale for place, scale in shared.scales.items() if place not in in_pdk}
    for place, scale in own.items():
        start = f".option: scale={engineering(scale)} contradicts the PDK"
        for other, wanted in in_pdk.items():
            if abs(scale / wanted - 1) > 1e-9:
                raise InputError(
                    f"{start}, which sets scale={engineering(wanted)} at {other}; "
                    f"remove the option, and write 1 µm as w={1e-6 / wanted:g}",
                    place,
                )
        if scale != 1 and not in_pdk and places_pdk_parts and _pdk_is_in_metres(top):
            raise InputError(
                f"{start}, whose subcircuits take metres; remove the option, and write 1 µm as w=1u", place
            )


def _pdk_is_in_metres(top: Scope) -> bool:
    """Whether most of the default lengths and widths of the PDK's subcircuits are in metres."""
    inners = [inner for same_name in top.definition.subcircuits.values() for inner in same_name]
    cards = [card for inner in inners for card in (inner.header, *inner.parameters) if card]
    texts = [card.text for card in cards if top.globals.files.is_in_pdk(card.place)]
    sizes = [number(size) for text in texts for size in _DEFAULT_SIZE.findall(text)]
    return sum(0 < size < _LARGEST_IN_METRES for size in sizes) > sum(size >= _LARGEST_IN_METRES for size in sizes)


def note_overridden_parameters(top: Scope) -> None:
    """Warns of each .param in the netlist's own file to which an included file later gives another value."""
    shared = top.globals
    source = str(shared.files.path)
    own = {name: c for c in top.definition.parameters if c.place.source == source for name in shared.declarations[c]}
    for name, card in own.items():
        mine = shared.declarations[card][name]
        if isinstance(mine, UserFunction) or name in top.fixed:
            continue
        last = top.parameters[name]
        if last.card.place.source == source or not last.card.place.line:  # the latter is a --card
            continue
        tree = parsed(top.cursor(card), mine) if isinstance(mine, Unparsed) else mine
        if _unspelt(tree, top) != _unspelt(last.tree, top):
            shared.note(
                f"{card.place}: this value of {name} is not used, because {last.card.place} sets another later; "
                f"move the .param below the .lib or .include card, or use --set {name}=..."
            )


def _unspelt(tree: object, top: Scope) -> object:
    """`tree` in a form in which 1k and 1000 are equal. Evaluating it would count as a use of what it reads."""
    if isinstance(tree, Literal):
        return f"{meanings.literal(tree.text, tree.dialect or top.globals.dialect):.12g}"
    if isinstance(tree, Apply):
        return tree.function, [_unspelt(argument, top) for argument in tree.arguments]
    return tree
