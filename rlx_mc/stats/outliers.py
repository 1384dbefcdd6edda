"""Counts of the rare values that lie beyond a histogram's bins, such as a comparator that flips once in a million.

An outlier's bin is the leading bits of its deviation from the centre. So these bins cover every double, and only those
that hold a value take memory.
"""

from collections import Counter

import numpy as np

from rlx_mc.stats.distributions import Counts, Reals


def _dropped_bits(resolution: int) -> int:
    return 53 - resolution.bit_length()


class Outliers:
    """Counts by bin, for each row that has outliers. Bins below the centre have negative numbers."""

    def __init__(self, rows: dict[int, Counter[int]] | None = None) -> None:
        self._rows = rows or {}

    @staticmethod
    def of(row: int, deviations: Reals, resolution: int) -> "Outliers":
        finite = deviations[np.isfinite(deviations)]
        distances = abs(finite).view(np.int64) >> _dropped_bits(resolution)
        bins, counts = np.unique(np.where(finite < 0, -distances, distances), return_counts=True)
        return Outliers({row: Counter(dict(zip(bins.tolist(), counts.tolist(), strict=True)))})

    @property
    def nbytes(self) -> int:
        """About how many bytes it takes to send to another process."""
        return 16 * sum(map(len, self._rows.values()))

    def merged(self, other: "Outliers") -> "Outliers":
        shared = {row: self._rows[row] + other._rows[row] for row in self._rows.keys() & other._rows.keys()}
        return Outliers(self._rows | other._rows | shared)

    def extended(self, row: int, edges: Reals, counts: Counts, resolution: int) -> tuple[Reals, Counts]:
        """A histogram of deviations, with the outliers moved out of its outermost bins into their own."""
        for sign in (1, -1) if row in self._rows else ():
            beyond = sorted((sign * number, count) for number, count in self._rows[row].items() if sign * number > 0)
            numbers, amounts = np.array(beyond, np.int64).reshape(-1, 2).T
            # Each comes after an empty bin that spans the gap to it.
            ends = (np.column_stack([numbers, numbers + 1]) << _dropped_bits(resolution)).view(float).ravel()
            gaps_and_amounts = np.column_stack([0 * amounts, amounts]).ravel()
            # The second pass, for the lower side, sees the histogram mirrored, and mirrors it back.
            edges = -np.concatenate([edges, np.maximum(ends, edges[-1])])[::-1]
            counts = np.concatenate([counts[:-1], [counts[-1] - amounts.sum()], gaps_and_amounts])[::-1]
        return edges, counts
