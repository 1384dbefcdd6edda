"""The points of a sweep whose card may read parameters that corners set, as in `.dc V1 0 {top} 0.1`."""

import itertools
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rlx_mc.analyses.outputs import Axis, ByCorner
from rlx_mc.analyses.phase import Draw
from rlx_mc.circuit.circuit import Circuit
from rlx_mc.errors import InputError
from rlx_mc.jit import Num, Table
from rlx_mc.jit import functions as f
from rlx_mc.netlist.expressions.terms import RuntimeParameter, Term, substitute
from rlx_mc.netlist.fields import Fields

T = TypeVar("T")
Reals = NDArray[np.float64]


class _FieldsAtCorner(Fields):
    """The rest of a card, whose numbers may read the parameters in `values`. `names_read` are those they do."""

    def __init__(self, fields: Fields, values: Mapping[str, float]) -> None:
        super().__init__(fields.card, fields.scope, fields.from_control)
        self.position = fields.position
        self.names_read: set[str] = set()
        self._values = values

    def number(self, what: str) -> float:
        value = substitute(self.value(what), self._leaf)
        if not isinstance(value, float):
            raise InputError(f"{what} must be the same in every draw and at every point")
        return value

    def _leaf(self, leaf: Term) -> Term:
        if not isinstance(leaf, RuntimeParameter) or leaf.name not in self._values:
            return leaf
        self.names_read.add(leaf.name)
        return self._values[leaf.name]


def read_at_corners(fields: Fields, circuit: Circuit, read: Callable[[Fields], T]) -> ByCorner[T]:
    """Reads the next fields with `read`, once for each combination of the corner values that they depend on."""
    first = _FieldsAtCorner(fields, {name: values[0] for name, values in circuit.corners.items()})
    read(first)
    names = sorted(first.names_read)
    circuit.shaping.update(names)
    combinations = itertools.product(*[circuit.corners[name] for name in names])
    corners = [dict(zip(names, values, strict=True)) for values in combinations]
    found = [(corner, read(_FieldsAtCorner(fields, corner))) for corner in corners]
    fields.position = first.position
    return found


def axis_of(analysis: str, name: str, unit: str, by_corner: ByCorner[Reals]) -> Axis:
    longest = max((points for _, points in by_corner), key=len)
    return Axis(analysis, name, unit, longest, by_corner if len(by_corner) > 1 else ())


def at_corner(draw: Draw, by_corner: ByCorner[Num]) -> Num:
    """Traces the choice of the value that is listed for the draw's corner."""
    chosen = by_corner[0][1]
    for corner, listed in by_corner[1:]:
        is_here: Num = True
        for name, value in corner.items():
            is_here &= f.equal(draw.equations.inputs.runtime_parameter(RuntimeParameter(name, value)), value)
        chosen = f.where(is_here, listed, chosen)
    return chosen


class Points:
    """A table of the points at the draw's corner. A corner that has fewer than the others repeats its last."""

    def __init__(self, draw: Draw, axis: Axis, arranged: Callable[[Reals], Reals] = lambda points: points) -> None:
        """`arranged` turns the axis's points into those that are solved."""
        variants = axis.by_corner or [({}, axis.points)]
        rows = [arranged(np.pad(points, (0, len(axis.points) - len(points)), "edge")) for _, points in variants]
        self._table = Table(np.concatenate(rows))
        self._count = len(rows[0])
        self._offset = at_corner(draw, [(corner, k * self._count) for k, (corner, _) in enumerate(variants)])

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, point: Num) -> Num:
        return self._table[self._offset + point]
