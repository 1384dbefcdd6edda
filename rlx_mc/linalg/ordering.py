"""Chooses one pivot order for all draws, by Markowitz's rule with a threshold, on sample matrices."""

import heapq
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx_mc.linalg.pattern import Pattern
from rlx_mc.threads import check_cancelled

# The least pivot, against the largest entry of its column. Newton's method mends what a small pivot spoils, so there
# it is enough to compare rows that are scaled alike. A direct solve needs small multipliers as they are.
_THRESHOLD = {False: 1e-3, True: 0.02}
_STEADY_COST = 0.1  # of a product that is the same at every frequency, and so is computed once
# With every pivot so dear and so many left, Python would be too slow.
_DENSE_COST = 30
_DENSE_SIZE = 300
_FEW_PRODUCTS = 6  # a larger pivot that is chosen for being steady costs more in fill-in than it saves
_LONG = 24  # a longer column is not searched until its turn comes


class SingularError(ArithmeticError):
    """The sample matrices have no pivot in `column`."""

    def __init__(self, column: int) -> None:
        super().__init__(f"column {column} has no pivot")
        self.column = column


class _Elimination:
    """The part of the sample matrices that is not yet eliminated. With several samples, each entry is an array."""

    def __init__(self, pattern: Pattern, samples: NDArray[Any], is_direct: bool) -> None:
        scale = np.full((pattern.size, len(samples)), 1e-300)
        np.maximum.at(scale, pattern.rows, abs(samples.T))
        scaled = samples.T if is_direct else samples.T / scale[pattern.rows]
        self.threshold = _THRESHOLD[is_direct]
        self.is_direct = is_direct
        self.many = len(samples) > 1
        self.rows: list[dict[int, Any]] = [{} for _ in range(pattern.size)]
        self.columns: list[set[int]] = [set() for _ in range(pattern.size)]
        values = scaled if self.many else scaled[:, 0].tolist()
        for row, column, value in zip(pattern.rows.tolist(), pattern.columns.tolist(), values, strict=True):
            self.rows[row][column] = value
            self.columns[column].add(row)

    def least_cost(self, column: int) -> float:
        """A lower bound for the cost of a pivot in `column`."""
        rows = self.columns[column]
        shortest = len(rows) // 2 if len(rows) > _LONG else min([len(self.rows[row]) for row in rows], default=1)
        every = (len(rows) - 1) * (shortest - 1)
        return every * (_STEADY_COST if self.is_direct and every <= _FEW_PRODUCTS else 1)

    def products(self, row: int, column: int) -> float:
        """The Markowitz cost of a pivot. In a frequency sweep, real entries are cheap, since they stay the same."""
        every = (len(self.columns[column]) - 1) * (len(self.rows[row]) - 1)
        if not (self.is_direct and self.many and 0 < every <= _FEW_PRODUCTS) or self.rows[row][column].imag.any():
            return every
        beside = sum(not value.imag.any() for value in self.rows[row].values()) - 1
        steady = beside * (sum(not self.rows[other][column].imag.any() for other in self.columns[column]) - 1)
        return steady * _STEADY_COST + (every - steady) / 3

    def best_pivot(self, column: int) -> tuple[float, int]:
        """The cost and the row of the cheapest sound pivot in `column`."""
        sizes = {row: abs(self.rows[row][column]) for row in self.columns[column]}
        largest = reduce(np.maximum if self.many else max, sizes.values(), 1e-300)
        choices = []
        for row, size in sizes.items():
            quality = float((size / largest).min()) if self.many else size / largest
            fill = self.products(row, column)
            if quality > 0:  # a pivot that changes no other entry cannot spoil any
                cost = fill if quality >= self.threshold or not fill else (fill + 1) * (10 - np.log10(quality)) ** 2
                choices.append((cost, -min(quality, 0.1), row != column, row))
        if not choices:
            raise SingularError(column)
        cost, *_, row = min(choices)
        return cost, row

    def eliminate(self, row: int, column: int) -> tuple[set[int], list[int]]:
        """Eliminates with one pivot, and returns the rows and the columns that change."""
        beside = self.rows[row]
        pivot = beside.pop(column)
        below = self.columns[column] - {row}
        for other in below:
            entries = self.rows[other]
            factor = entries.pop(column) / pivot
            for j, value in beside.items():
                entries[j] = entries.get(j, 0.0) - factor * value
        for j in beside:
            self.columns[j] |= below
            self.columns[j].remove(row)
        return below, list(beside)

    def order_rest(self, columns: list[int]) -> list[tuple[int, int]]:
        """Pivots for the `columns` that are left, by SuperLU's minimum degree on one sample."""
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        rows = sorted(set().union(*[self.columns[column] for column in columns]))
        place = {column: k for k, column in enumerate(columns)}
        entries = [
            (k, place[j], value[0] if self.many else value)
            for k, i in enumerate(rows)
            for j, value in self.rows[i].items()
        ]
        i, j, values = zip(*entries, strict=True)
        try:
            factors = splu(
                csc_array((values, (i, j)), (len(columns),) * 2),
                "MMD_AT_PLUS_A",
                self.threshold,
                options={"SymmetricMode": True},
            )
        except RuntimeError:
            raise SingularError(columns[0]) from None
        return [
            (rows[a], columns[b]) for a, b in zip(np.argsort(factors.perm_r), np.argsort(factors.perm_c), strict=True)
        ]


def order_pivots(pattern: Pattern, samples: NDArray[Any], is_direct: bool = False) -> list[tuple[int, int]]:
    """The row and column of each pivot, in an order that suits all `samples`: [matrices, the pattern's entries]."""
    matrix = _Elimination(pattern, samples, is_direct)
    costs: dict[int, float] = {column: matrix.least_cost(column) for column in range(pattern.size)}
    # Of equal pivots, the one that waits for the fewest earlier ones goes first: a processor overlaps those.
    depths = [0] * pattern.size
    queue = sorted((cost, 0, column) for column, cost in costs.items())
    steps: list[tuple[int, int]] = []
    while queue:
        check_cancelled()
        expected, _, column = heapq.heappop(queue)
        if costs.get(column) != expected:
            continue
        if expected > _DENSE_COST and len(costs) > _DENSE_SIZE:
            return steps + matrix.order_rest(sorted(costs))
        cost, row = matrix.best_pivot(column)
        if cost > expected:
            changed: dict[int, float] = {column: cost}
        else:
            del costs[column]
            steps.append((row, column))
            below, beside = matrix.eliminate(row, column)
            for j in beside:
                depths[j] = max(depths[j], depths[column] + 1)
            shortened = [j for i in below if len(matrix.rows[i]) == 1 for j in matrix.rows[i]]
            changed = {j: matrix.least_cost(j) for j in beside + shortened}
        costs |= changed
        for j, cost in changed.items():
            heapq.heappush(queue, (cost, depths[j], j))
    return steps
