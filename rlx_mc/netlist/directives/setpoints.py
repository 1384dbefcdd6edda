"""`.ic` cards in the dialects where they hold the bias point of every analysis, and not only a transient's."""

import re
from collections.abc import Iterator

from rlx_mc.errors import InputError
from rlx_mc.netlist.cards import Card
from rlx_mc.netlist.dialects import rules
from rlx_mc.netlist.fields import Fields

_VOLTAGE = re.compile(r"(?i)v\s*\(\s*\[?([^\s,()\[\]]+)\]?\s*\)\s*=")


def setpoints(directives: list[Fields]) -> Iterator[Fields]:
    """Yields a capacitor of 0 F with `ic=` for each node that is set. Its name escapes patterns like C* and **.C*."""
    for directive in directives:
        shared = directive.scope.globals
        holds_bias = shared.dialect[rules.IC_HOLDS_BIAS]
        if directive.card.keyword == ".ic" and holds_bias and shared.analyses - {".tran", ".dc"}:
            for node, volts in _voltages(directive):
                name = f"c.{node}.ic"
                yield Fields(Card(f"{name} {node} 0 0 ic={volts}", directive.card.place, name), directive.scope)


def _voltages(directive: Fields) -> Iterator[tuple[str, str]]:
    """Each node's name, and the text of its value. What cannot be read is left for the analyses to report."""
    cursor = directive.scope.cursor(directive.card)
    for found in _VOLTAGE.finditer(directive.card.text):
        cursor.position = found.end()
        try:
            cursor.tree()
        except InputError:
            return
        yield found[1].lower(), directive.card.text[found.end() : cursor.position]
