"""Reads .param and .func cards. A declaration that cannot be read is an error only where it is used."""

import re
from typing import NamedTuple, TypeAlias

from rlx_mc.errors import InputError
from rlx_mc.netlist.cursor import Cursor
from rlx_mc.netlist.expressions.syntax import Tree

_NAME = re.compile(r"[^\W\d][\w.$#]*")
_NEXT = re.compile(r"(?<=[\s,])[^\W\d]\w*\s*=(?!=)|$")

# A number or one pair of braces, before the next declaration or the end.
_SIMPLE = re.compile(
    r"\s*([a-zA-Z_]\w*)\s*=\s*(?:[-+]?[\d.]+(?:[eE][-+]?\d+)?|\{[^{}]*\})(?=\s+[a-zA-Z_]\w*\s*=[^=]|$)"
)


class Unparsed(NamedTuple):
    """A declaration that starts at `position` in its card. Of a PDK's thousands, a circuit reads a few."""

    position: int


class UserFunction(NamedTuple):
    """A function that a .func or .param card defines."""

    arguments: tuple[str, ...]
    body: Tree | InputError


Declaration: TypeAlias = Tree | Unparsed | UserFunction | InputError


def parsed(cursor: Cursor, declaration: Unparsed) -> Tree | InputError:
    cursor.position = declaration.position
    try:
        return cursor.value_of(cursor.word())
    except InputError as error:
        return cursor.card.error(f"{cursor.card.keyword}: {error.message}")


def declarations(cursor: Cursor, function_names: set[str]) -> dict[str, Declaration]:
    card = cursor.card
    found: dict[str, Declaration] = {}
    previous = ""
    has_functions = card.keyword.startswith(".func")
    while True:
        while not has_functions and (simple := _SIMPLE.match(card.text, cursor.position)):
            found[simple[1].lower()] = Unparsed(cursor.position)
            cursor.position = simple.end()
        if cursor.at_end:
            return found
        start = cursor.position
        is_assigned = cursor.at_key()
        name = ""
        is_function = False
        try:
            name = cursor.word()
            if not _NAME.fullmatch(name):
                raise InputError(f"{name} is no name for a parameter; write a number with a point and no space")
            is_function = card.text.startswith("(", cursor.position) or has_functions
            if is_function:
                function_names.add(name)
                found[name] = UserFunction(_arguments(cursor), cursor.tree(spaced=True))
            else:
                found[name] = cursor.value_of(name)
        except InputError as error:
            fault = card.error(f"{card.keyword}: {error.message}")
            if is_function:
                found[name] = UserFunction((), fault)
            elif is_assigned or not previous:
                found[name] = fault
            # Stray text, as in `r=2.2 k`, may be the end of the declaration before it.
            if previous and not is_assigned:
                found[previous] = UserFunction((), fault) if isinstance(found[previous], UserFunction) else fault
            cursor.position = _NEXT.search(card.text, max(cursor.position, start + 1)).start()  # type: ignore[union-attr]
        previous = name if name in found else ""


def _arguments(cursor: Cursor) -> tuple[str, ...]:
    names = []
    if cursor.accept_mark("("):
        while not cursor.accept_mark(")"):
            names.append(cursor.word("an argument's name"))
    return tuple(names)
