"""The conditions under which every draw is solved: each combination of the values of some knobs."""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Any

from rlx_mc import settings
from rlx_mc.errors import InputError
from rlx_mc.netlist.numbers import engineering

MAX_CORNERS = 1000

Corner = dict[str, float]


def read_corners(given: Any) -> dict[str, list[float]]:
    """From a mapping of each name to its values, which may be one text with commas or spaces."""
    lists = {}
    for name, values in settings.pairs(given):
        with settings.about(name):
            items = re.split(r"\s*,\s*|\s+", values.strip()) if isinstance(values, str) else values
            items = items if hasattr(items, "__len__") else [items]
            if not len(items):
                raise InputError(f"the corner {name} needs at least one value")
            lists[str(name).strip().lower()] = list(dict.fromkeys(map(settings.number, items)))
    return lists


def count(lists: Mapping[str, list[float]]) -> int:
    if (total := math.prod(map(len, lists.values()))) > MAX_CORNERS:
        names = ", ".join(name for name, values in lists.items() if len(values) > 1)
        raise InputError(f"{names} make {total:,} corners, and the limit is {MAX_CORNERS:,}; use fewer values")
    return total


def combinations(lists: Mapping[str, list[float]]) -> list[Corner]:
    count(lists)
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def matches(corner: Corner, wanted: Mapping[str, float]) -> bool:
    return {name.lower(): value for name, value in wanted.items()}.items() <= corner.items()


def label(corner: Mapping[str, float]) -> str:
    return ", ".join(f"{name}={engineering(value, 6)}" for name, value in corner.items())
