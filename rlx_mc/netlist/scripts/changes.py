"""Reads the commands that change the circuit: alter, altermod, alterparam, and the options that do."""

import re
from collections.abc import Callable

from rlx_mc.errors import InputError
from rlx_mc.netlist.scripts.names import Names
from rlx_mc.netlist.scripts.values import AlterTarget, ScriptValue

OPTIONS = ("temp", "tnom", "gmin", "scale", "rshunt", "gshunt", "cshunt")  # those that change a number
_AT = re.compile(r"@([^\s\[\]]+)\[\s*(\w+)\s*\]\s*=?\s*(.+)")
_WITH_EQUALS = re.compile(r"([^\s=]+)(?:\s+(\w+))?\s*=\s*(.+)")
_OLD_STYLE = re.compile(r"(\S+)\s+(?:([a-z]\w*)\s+(?![-+*/^]\s))?(.+)")
_NEXT_SETTING = re.compile(r"\s\w+\s*=")

Translate = Callable[[str, str], ScriptValue]  # takes an expression, and what to name its random variables after


def alteration(names: Names, keyword: str, text: str, translate: Translate) -> tuple[AlterTarget, ScriptValue]:
    """The target and the value of an `alter` or `altermod` command."""
    if not (found := _AT.fullmatch(text) or _WITH_EQUALS.fullmatch(text) or _OLD_STYLE.fullmatch(text)):
        raise InputError("cannot be read")
    name, key, rest = found.groups("")
    if key == "file":
        raise InputError("reads models from a file")
    if _NEXT_SETTING.search(rest):
        raise InputError("sets several parameters, of which ngspice takes one; give each its own command")
    target = names.contents.target(name, key, of_model=keyword == "altermod")
    return target, checked(target, translate(rest, f"alter {target}"))


def parameter(text: str, translate: Translate, known: set[str]) -> tuple[AlterTarget, ScriptValue]:
    """The target and the value of an `alterparam` command."""
    found = _WITH_EQUALS.fullmatch(text)
    if not found or found[2] or found[1] not in known:
        raise InputError("names no top-level parameter")
    target = AlterTarget("param", found[1])
    return target, checked(target, translate(found[3], f"alterparam {target}"))


def checked(target: AlterTarget, value: ScriptValue) -> ScriptValue:
    """`value`, with a fault if one circuit cannot have it."""
    if value.fault:
        return value
    if value.runs or value.is_complex or value.element:
        return value._replace(fault="is not a real number that is known before any analysis")
    if value.parts - {(target, "")}:
        return value._replace(fault="reads another parameter, or one that has been changed already")
    if target.key == "r" and value.text == "0.0":
        return value._replace(fault="makes a resistor a short; use --set for that")
    return value
