"""The traced numeric LU factorisation in a fixed pivot order, real or complex, and solves with it."""

from typing import Any

import numpy as np

from rlx_mc.jit import Array, Cell, Complex, ComplexArray, ComplexCell, Num, Table, each, span
from rlx_mc.jit.functions import divide
from rlx_mc.linalg.plan import Plan

_LARGEST_MULTIPLIER = 100.0

Vector = Any  # anything with [] for a traced index


def _less_product(total: Num, a: Num, b: Num) -> Num:
    return total.plus_product(-a, b) if isinstance(total, Complex) else total - a * b


class Factors:
    """The LU factors of `matrix`. There is no pivot search, so the caller must check what `solve` gives."""

    def __init__(self, plan: Plan, matrix: Vector, is_complex: bool) -> None:
        self._plan, self._matrix = plan, matrix
        self._array: Any = ComplexArray if is_complex else Array
        self._cell: Any = ComplexCell if is_complex else Cell
        self._entries = entries = self._array(plan.count)
        self._columns = columns = Table(plan.columns)
        sources, pivots, ends = map(Table, (plan.sources, plan.pivots, plan.ends))
        row = self._array(plan.pattern.size)  # the one being eliminated, spread out by column
        for start, pivot, end in each(plan.starts, plan.pivots, plan.ends):
            for entry in span(start, end):
                row[columns[entry]] = matrix[sources[entry]]
            for entry in span(start, pivot):
                step = columns[entry]
                entries[entry] = multiplier = row[step] * entries[pivots[step]]
                for above in span(pivots[step] + 1, ends[step]):
                    column = columns[above]
                    row[column] = _less_product(row[column], multiplier, entries[above])
            entries[pivot] = divide(1.0, row[columns[pivot]])
            for entry in span(pivot + 1, end):
                entries[entry] = row[columns[entry]]

    def are_tame(self) -> Num:
        """Whether no multiplier is large, so that the fixed order did as well as threshold pivoting would have."""
        is_tame = Cell(True)
        for (entry,) in each(np.flatnonzero(self._plan.products)):  # any other changes no entry of the factors
            is_tame.value &= Complex.of(self._entries[entry]).squared_magnitude() <= _LARGEST_MULTIPLIER**2
        return is_tame.value

    def vector(self) -> Vector:
        return self._array(self._plan.pattern.size + 1, 0.0)

    def solve(self, rhs: Vector) -> Vector:
        plan, size = self._plan, self._plan.pattern.size
        y, x = self._array(size), self.vector()

        def less_row(first: Num, start: Num, end: Num) -> Num:
            total = self._cell(first)
            for entry in span(start, end):
                total.value = _less_product(total.value, self._entries[entry], y[self._columns[entry]])
            return total.value

        for step, row, start, pivot in each(np.arange(size), plan.pivot_rows, plan.starts, plan.pivots):
            y[step] = less_row(rhs[row], start, pivot)
        backward = [table[::-1] for table in (np.arange(size), plan.pivot_columns, plan.pivots, plan.ends)]
        for step, column, pivot, end in each(*backward):
            x[column] = y[step] = less_row(y[step], pivot + 1, end) * self._entries[pivot]
        return x

    def correct(self, rhs: Vector, x: Vector) -> Vector:
        """Improves `x` by one step of iterative refinement, and returns that step."""
        pattern = self._plan.pattern
        residual = self._array(pattern.size)
        for k in span(0, pattern.size):
            residual[k] = rhs[k]
        for slot, row, column in each(pattern.slots, pattern.rows, pattern.columns):
            residual[row] = _less_product(residual[row], self._matrix[slot], x[column])
        step = self.solve(residual)
        for k in span(0, pattern.size):
            x[k] += step[k]
        return step
