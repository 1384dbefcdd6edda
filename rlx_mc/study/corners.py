"""Corners: the combinations of parameter values at which every draw is solved."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from rlx_mc import settings
from rlx_mc.errors import InputError
from rlx_mc.netlist.numbers import engineering

MAX_CORNERS = 10_000

Corner = dict[str, float]


def read_corners(given: Any) -> dict[str, list[float]]:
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
            lists[key] = list(dict.fromkeys(settings.value_of(key, item) for item in items))
    return lists


def read_values(given: Any) -> Corner:
    """Reads a mapping of each name to one value."""
    return {_key(name): settings.value_of(_key(name), value) for name, value in settings.pairs(given)}


def _key(name: object) -> str:
    return str(name).strip().lower()


def count(lists: Mapping[str, list[float]]) -> int:
    """The number of corners that `lists` make; an error if it is past the limit."""
    if (total := math.prod(map(len, lists.values()))) > MAX_CORNERS:
        names = ", ".join(name for name, values in lists.items() if len(values) > 1)
        raise InputError(f"{names} make {total:,} corners, and the limit is {MAX_CORNERS:,}; use fewer values")
    return total


def combinations(lists: Mapping[str, list[float]]) -> list[Corner]:
    count(lists)
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def matches(corner: Corner, wanted: Mapping[str, float | str]) -> bool:
    """Whether `corner` has the `wanted` values, up to rounding."""
    return all(math.isclose(corner.get(name, math.nan), x, rel_tol=1e-14) for name, x in read_values(wanted).items())


def label(corner: Mapping[str, float]) -> str:
    return ", ".join(f"{name}={engineering(value, 6)}" for name, value in corner.items())
