"""Works out a condition on a loop's counters for any pass, without going through the passes."""

import math
import operator
import re
from collections.abc import Hashable
from typing import NamedTuple

from rlx_mc.netlist.scripts.names import Names
from rlx_mc.netlist.scripts.state import State

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARISONS |= {"==": operator.eq, "!=": operator.ne}
VARYING = re.compile(r"pass#\d+")
_SAMPLES = 4  # passes that must lie on a line


def varying_name(names: Names, key: Hashable) -> str:
    """How formulas read the value that the vector `key` has at the start of a pass."""
    return names.numbered("pass#", key)


class Trend(NamedTuple):
    """A loop's condition as a straight line: in pass k, counted from 0, it compares `first` + k·`step` with 0."""

    comparison: str
    first: float
    step: float

    def _holds(self, number: int) -> bool:
        return bool(COMPARISONS[self.comparison](self.first + number * self.step, 0))

    def _turning_passes(self) -> list[int]:
        """The only passes, but for the first, that can differ from the one before."""
        near = max(math.floor(-self.first / self.step), 0)
        return [near, near + 1, near + 2]

    def first_false(self) -> int | None:
        return next((number for number in (0, *self._turning_passes()) if not self._holds(number)), None)

    def after_first(self) -> bool | None:
        """The condition's truth in every pass but the first, if that is the same."""
        truths = {self._holds(number) for number in (1, *self._turning_passes()) if number}
        return truths.pop() if len(truths) == 1 else None


class Counters:
    """A loop's counters, found from the state at its `entry` and that at the `end` of any pass."""

    def __init__(self, names: Names, entry: State, end: State) -> None:
        self._names = names
        keys = entry.vectors.keys() & end.vectors.keys()
        self._first = {varying_name(names, key): entry.vectors[key] for key in keys}
        self._following = {varying_name(names, key): end.vectors[key].text for key in keys}

    def trend(self, comparison: str, difference: str) -> Trend | None:
        """The trend of a comparison, if its formula moves by the same step in each pass."""
        counters = [name for name in VARYING.findall(difference) if name in self._first]
        numbers = {name: self._names.constant(self._first[name]) for name in counters}
        values = []
        for _ in range(_SAMPLES):
            bound = {name: number for name, number in numbers.items() if number is not None}
            if (value := self._names.number(difference, bound)) is None:
                return None
            values.append(value)
            numbers = {name: self._names.number(self._following[name], bound) for name in counters}
        step = values[1] - values[0]
        formulas = [difference, *[self._following[name] for name in counters]]
        is_line = all(math.isclose(value - values[0], k * step) for k, value in enumerate(values))
        is_arithmetic = not any(re.search(r"[a-z]\w*\(|[%<>=]", formula) for formula in formulas)
        return Trend(comparison, values[0], step) if step and is_line and is_arithmetic else None
