"""Chooses among the branches of .if blocks, for one instance."""

from rlx_mc.errors import InputError
from rlx_mc.netlist.cards import Card
from rlx_mc.netlist.definitions import CONDITIONS, PARAMETER_CARDS
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.scope import Scope, located


def take_branches(scope: Scope) -> None:
    """Gives `scope` a definition of its own, with the cards of the branches whose conditions hold."""
    entries = scope.definition.conditional
    scope.definition = scope.definition.unconditional()
    blocks: list[_Conditional] = []
    for entry in entries:
        if not isinstance(entry, Card) or entry.keyword not in CONDITIONS:
            if blocks[-1].is_on:
                scope.definition.add(entry)
                if isinstance(entry, Card) and entry.keyword in PARAMETER_CARDS:
                    scope.declare(entry)
                    scope.forget()
            continue
        if entry.keyword == ".if":
            blocks.append(_Conditional(entry, is_decided=bool(blocks) and not blocks[-1].is_on))
        if not blocks:
            raise entry.error(f"{entry.keyword} follows no .if; remove it")
        if entry.keyword == ".endif":
            blocks.pop()
        else:
            blocks[-1].is_on = not blocks[-1].is_decided and _holds(entry, scope)
            blocks[-1].is_decided |= blocks[-1].is_on
    if blocks:
        raise blocks[-1].opening.error(".if has no .endif; add one")


class _Conditional:
    def __init__(self, opening: Card, is_decided: bool) -> None:
        self.opening = opening
        self.is_decided = is_decided
        self.is_on = False


def _holds(card: Card, scope: Scope) -> bool:
    fields = Fields(card, scope)
    with located(card.place, card.keyword):
        condition = 1.0 if card.keyword == ".else" else fields.value(spaced=True)
        fields.finish()
        if not isinstance(condition, float):
            raise InputError("the condition must be the same in every draw and at every step")
    return condition != 0
