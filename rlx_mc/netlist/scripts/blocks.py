"""Sorts a script's commands into its loops and branches."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from rlx_mc.netlist.cards import Card

LOOPS = ("repeat", "while", "dowhile", "foreach")
MAX_DEPTH = 50
_QUITS = ("quit", "exit")


class Statement(NamedTuple):
    """A command. One that opens a block has a `body`, and `if` may have an `otherwise` too."""

    command: Card
    body: tuple["Statement", ...] = ()
    otherwise: tuple["Statement", ...] = ()

    def keywords(self) -> Iterator[str]:
        """The keywords of this command and of all inside it."""
        yield self.command.keyword
        for inner in (*self.body, *self.otherwise):
            yield from inner.keywords()


def statements(commands: Iterable[Card]) -> tuple[Statement, ...]:
    """Nests `commands` into blocks, up to any `quit`. A missing `end` is supplied, and a spare one ignored."""
    return tuple(takewhile(lambda found: found.command.keyword not in _QUITS, _block(iter(commands), 0)[0]))


def _block(commands: Iterator[Card], depth: int) -> tuple[tuple[Statement, ...], str]:
    """The statements up to the word that ends the block, and that word."""
    found: list[Statement] = []
    for command in commands:
        if command.keyword in ("end", "else") and depth:
            return tuple(found), command.keyword
        if command.keyword not in ("if", *LOOPS):
            found.append(Statement(command))
            continue
        if depth == MAX_DEPTH:
            raise command.error(f"the blocks of this script nest deeper than the limit of {MAX_DEPTH}; simplify it")
        body, ending = _block(commands, depth + 1)
        found.append(Statement(command, body, _block(commands, depth + 1)[0] if ending == "else" else ()))
    return tuple(found), "end"
