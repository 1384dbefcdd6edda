"""Corners: the combinations of parameter values at which every draw is solved."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from rlx_mc import settings
from rlx_mc.errors import InputError
from rlx_mc.netlist.numbers import engineering
from rlx_mc.netlist.sections import names_sections

MAX_CORNERS = 10_000
_NUMBER = re.compile(r"[-+.]*\d")
_SECTIONS = re.compile(r"[\w.-]+(?:\+[\w.-]+)*")

Corner = dict[str, Any]  # a number by each name, or the name of a section by `lib`


def read_corners(given: Any) -> dict[str, list[Any]]:
    """Reads a mapping of each name to its values, which may be one text with commas or spaces."""
    lists = {}
    for name, values in settings.pairs(given):
        with settings.about(name):
            items = re.split(r"\s*,\s*|\s+", values.strip()) if isinstance(values, str) else values
            if isinstance(items, Mapping):
                raise InputError(f"the corner {name} takes a list of values, like [-40, 27, 85]")
            key = _key(name)
            items = list(items) if isinstance(items, Iterable) else [items]
            if not items:
                raise InputError(f"the corner {name} needs at least one value")
            lists[key] = list(dict.fromkeys(_values(key, items)))
    return lists


def read_values(given: Any) -> Corner:
    """Reads a mapping of each name to one value."""
    return {_key(name): _values(_key(name), [value])[0] for name, value in settings.pairs(given)}


def _values(name: str, items: list[Any]) -> list[float] | list[str]:
    """Reads numbers, or the names of sections. A parameter may be called `lib` too, so numbers stay numbers."""
    texts = [str(item).strip().lower() for item in items]
    if names_sections(name) and not all(_NUMBER.match(text) for text in texts):
        if odd := [text for text in texts if not _SECTIONS.fullmatch(text)]:
            raise InputError(f"`{odd[0]}` is no name of a section; write {name}=tt,ss,ff")
        return texts
    return [settings.value_of(name, item) for item in items]


def _key(name: object) -> str:
    return str(name).strip().lower()


def count(lists: Mapping[str, list[Any]]) -> int:
    """The number of corners that `lists` make; an error if it is past the limit."""
    if (total := math.prod(map(len, lists.values()))) > MAX_CORNERS:
        names = ", ".join(name for name, values in lists.items() if len(values) > 1)
        raise InputError(f"{names} make {total:,} corners, and the limit is {MAX_CORNERS:,}; use fewer values")
    return total


def combinations(lists: Mapping[str, list[Any]]) -> list[Corner]:
    count(lists)
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def matches(corner: Corner, wanted: Mapping[str, float | str]) -> bool:
    """Whether `corner` has the `wanted` values, up to rounding."""
    return all(_is_same(corner.get(name, math.nan), value) for name, value in read_values(wanted).items())


def _is_same(one: float | str, other: float | str) -> bool:
    return one == other if isinstance(one, str) or isinstance(other, str) else math.isclose(one, other, rel_tol=1e-14)


def label(corner: Mapping[str, float | str]) -> str:
    return ", ".join(f"{name}={x if isinstance(x, str) else engineering(x, 6)}" for name, x in corner.items())
